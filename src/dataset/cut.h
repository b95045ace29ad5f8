/* Cuts lists into shorter ones, such as a visitor's sessions. No entry is copied. */
#pragma once

#include "dataset/dataset.h"

/* A list is cut where `by` changes, unless `stays_whole` is set and says otherwise. */
typedef struct Cut {
    Column by;
    bool (*stays_whole)(const void *context, uint64_t earlier, uint64_t later);
    const void *context;
} Cut;

/*
 * The pieces have no keys. If `origins` is set, it gets the list that each came from, or NULL if
 * none was cut.
 */
Dataset dataset_cut(Worker *owner, const Dataset *dataset, Cut cut, const uint32_t **origins);
