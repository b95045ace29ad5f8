/*
 * Makes a Dataset of the selected rows of some stripes.
 *
 * Each row is given a slot, and the rows of one slot become a list. Usually the slot is the row's
 * run, or an earlier run with the same key in another stripe. A first scan counts each slot's
 * entries, which tells where its list goes, and a second one copies them there. Lists come in the
 * order of their slots, so a single stripe of which all rows are selected is copied straight
 * through.
 */
#pragma once

#include "dataset/builder.h"
#include "index/stripe.h"

typedef enum Grouping {
    BY_STRIPE_KEY,
    BY_OTHER_KEY,
    EACH_ROW_ALONE,
} Grouping;

typedef struct GatherPart {
    const Stripe *stripe;
    Mapping key;                 /* for BY_OTHER_KEY: it gives the ids of `other_keys` */
    Mapping columns[ROLE_COUNT]; /* for each of the Dataset's: they give its final numbers */
} GatherPart;

typedef struct GatherRequest {
    const GatherPart *parts;
    size_t part_count;
    Grouping grouping;
    const Dictionary *other_keys;
    bool has_arrays; /* the items are the elements of the stripes' arrays */

    /* As for the builder. The options' new ids only tell which columns have become raw. */
    DatasetFormat format;
    const Dictionary *dictionaries;
    BuildOptions options;
} GatherRequest;

/* No selected row may have a NULL key. The stripes, and all that was made for them, may then go. */
Dataset stripes_gather(Worker *owner, const GatherRequest *request);
