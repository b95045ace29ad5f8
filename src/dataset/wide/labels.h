/*
 * Bins a column of labels, in two steps. Between them the caller, who knows the labels' type,
 * decides which are equal and in which order they come.
 */
#pragma once

#include "dataset/wide/column_chunks.h"

typedef struct Labels {
    Dictionary dictionary;
    IdVector counts;    /* of each id's rows */
    IdVector chunk_ids; /* the id of each label of each chunk in turn, or NO_ID */
    uint64_t row_count; /* that are not NULL */
} Labels;

/* Labels of fewer than `min_count` rows may get no id. */
Labels count_labels(Worker *worker, PackedColumn packed, uint32_t min_count);

/* An id whose bin is NO_ID is rare. It frees all of the labels but their dictionary. */
BinnedColumn bin_by_labels(Worker *worker, PackedColumn packed, const Labels *labels,
                           const uint32_t *bin_of_id, uint32_t value_bins);
