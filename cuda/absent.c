/* Stands in for the driver in a build without CUDA. */
#include <stdio.h>

#include "device/driver.h"

static int count_no_cards(char *message)
{
    snprintf(message, DRIVER_MESSAGE_SIZE, "this build has no CUDA support");
    return 0;
}

const Driver cuda_driver = {&hopper_costs, .count_cards = count_no_cards};
