/*
 * The cards of all GPU drivers, and the drivers' start. Starting takes a quarter of a second,
 * and cannot be interrupted. So it happens on a thread of its own, while the caller
 * reads its source or mines on the CPU.
 */
#ifndef PG_MINE_CARDS_H
#define PG_MINE_CARDS_H

#include "device/driver.h"
#include "runtime/job.h"

/* For a thread that starts or stops the drivers. */
#define DRIVER_STACK (8 * MEGABYTE)

/*
 * For JobOptions.drivers, whose default is CUDA and then OpenCL. A job takes its cards from the
 * first driver that has any usable, so it meets none twice. The last lets the CPU stand in for a
 * GPU.
 */
extern const Driver *const cuda_drivers[], *const opencl_drivers[], *const emulated_drivers[];

/* What a plan is priced by: the costs of the first card, or until that is known of the first
 * driver. */
const CostProfile *gpu_costs(const JobOptions *options);

/* It does nothing if there is no lease to be had. No card is then listed. */
void gpu_runtime_start(const JobOptions *options);
bool gpu_runtime_is_starting(void);
bool gpu_runtime_is_ready(const JobOptions *options);
void gpu_runtime_await(Worker *owner);

/* For lease.c. Stopping frees all that the process holds on its cards. */
void gpu_runtime_join(void);
void gpu_runtime_stop(void);

/* A card's id counts through the cards of all drivers, and its number through its driver's. */
typedef struct Card {
    int id;
    const Driver *driver;
    int number;
} Card;

typedef struct CardList {
    int count;
    Card cards[MAX_LISTED_GPUS];
    char problem[DRIVER_MESSAGE_SIZE]; /* why there is none */
} CardList;

/*
 * The runtime must be ready for the functions below. This one needs `surveys_gpus`. It passes on
 * each card of each driver, and with an id of -1 why the first driver has none.
 */
void gpu_survey(const JobOptions *options,
                void (*take)(void *context, int id, const CardInfo *info), void *context);

/* The usable cards among those that the options list. */
CardList gpu_list_cards(const JobOptions *options);
bool gpu_is_usable(const JobOptions *options);

/* Waits for the runtime, and fails the job if no card is usable. */
CardList gpu_require_cards(Worker *owner);

#endif
