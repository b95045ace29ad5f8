/* Sorts the baskets or sequences of a contrast into those with the label and those without. */
#pragma once

#include "pg/input/input.h"

typedef struct Outcomes {
    const uint64_t *labelled; /* a bit for each list */
    uint32_t label_total;
    uint32_t distinct_items;
} Outcomes;

/*
 * This changes the input's lists. Those whose labels are all NULL go, since their outcome is not
 * known. Where an item is the label, it cannot explain itself, and neither can what follows it: a
 * basket loses that item, and a sequence ends before its first step with it.
 */
Outcomes find_outcomes(Call *call, bool has_sequences);
