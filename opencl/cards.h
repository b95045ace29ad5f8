/* The devices of all OpenCL platforms, and what each needs before it can run a kernel. */
#pragma once

#include "api.h"

/* The kernels that need doubles are apart, as not every device has those. */
typedef enum ClProgram {
    INTEGER_PROGRAM,
    DOUBLE_PROGRAM,
    PROGRAM_COUNT,
} ClProgram;

typedef struct ClCard {
    ClHandle device;
    CardInfo info;
    size_t largest_buffer;
    uint32_t units;
    bool has_doubles;
    uint32_t bus_address[4]; /* zeros if it is not known */

    /* From cl_prepare_card until cl_release_cards. */
    ClHandle context;
    ClHandle programs[PROGRAM_COUNT];
    CostProfile costs;
    char failure[DRIVER_MESSAGE_SIZE]; /* if set, why it could not be prepared */
} ClCard;

bool cl_may_have_gpu(void);
int cl_count_cards(char *message);
void cl_describe_card(int number, CardInfo *info);
ClCard *cl_card(int number);

/* The first time, this builds the kernels, which takes seconds. */
MineStatus cl_prepare_card(ClCard *card, char *message);
void cl_release_cards(void);
