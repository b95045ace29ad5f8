/* Takes entries out of a Dataset, as a condition on its source would have. */
#pragma once

#include "dataset/builder.h"

/*
 * A copy without the entries whose ids are marked, in this form. `is_dropped` may be NULL. With
 * `joins_lists`, all other entries become a single list, in the order of their times.
 */
Dataset dataset_filter(Worker *owner, const Dataset *dataset, const bool *is_dropped,
                       bool joins_lists, ListForm form);
