/*
 * Counts candidates by slicing (CSFPM): a thread takes one basket id of a candidate's rarest item
 * and looks it up in the lists of the others.
 *
 * For the candidate ab, with a in the baskets 2 and 7 and b in 1, 2, 5 and 9, two threads look for
 * 2 and for 7 among b's. One succeeds, so the count is 1.
 */
#pragma once

#include "device/hits.h"
#include "mining/itemsets/gpu/kernels.h"
#include "mining/itemsets/miner.h"

typedef struct SliceBatch {
    _Alignas(CACHE_LINE) IdVector candidates; /* the root's columns, the rarest first */
    IdVector first_slices;
    HitVector hits;
} SliceBatch;

typedef struct SliceCounter {
    const Root *root;
    size_t batch_ids;
    size_t pool_bytes;     /* for the caller to reserve */
    SliceLaunch *resident; /* per device, once the lists are uploaded */
    SliceBatch *batches;   /* per worker */
    InvertedIndex tids;    /* once they are built */
} SliceCounter;

SliceCounter *slice_counter_create(Worker *owner, const Root *root);

/* Each column's baskets, which are built only once. */
InvertedIndex slice_counter_tids(Worker *owner, SliceCounter *counter);

/* Builds and uploads the lists, unless that is done. */
void slice_counter_upload(Worker *owner, SliceCounter *counter);

/* Fills the batch's hits with the candidates that reach `min_count`. */
void slice_batch_count(Worker *worker, const SliceCounter *counter, uint32_t length,
                       uint32_t min_count);
