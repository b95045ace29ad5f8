/* The cards of all GPU drivers, and those among them that a job gets. */
#pragma once

#include "device/driver.h"
#include "runtime/job.h"

/*
 * For JobOptions.drivers, whose default is CUDA and then OpenCL. A job takes its cards from the
 * first driver that has any usable, so it meets none twice. The last lets the CPU stand in for a
 * GPU.
 */
extern const Driver *const cuda_drivers[], *const opencl_drivers[], *const emulated_drivers[];

const Driver *const *drivers_of(const JobOptions *options);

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
 * The drivers must have started for the functions below. This one needs `surveys_gpus`. It passes
 * on each card of each driver, and with an id of -1 why the first driver has none.
 */
void gpu_survey(const JobOptions *options,
                void (*take)(void *context, int id, const CardInfo *info), void *context);

/* The usable cards among those that the options list. */
CardList gpu_list_cards(const JobOptions *options);
bool gpu_is_usable(const JobOptions *options);

void gpu_stop_drivers(void);
