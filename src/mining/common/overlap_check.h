/* Tests findings against the results that a top k of different ones has kept; see different.h. */
#pragma once

#include "mining/common/finding.h"

typedef struct KeptResults KeptResults;
typedef struct OverlapCheck OverlapCheck;
struct TopK;

OverlapCheck *overlap_check_create(Worker *owner, const KeptResults *kept);

/* What the lister's `open` has made for this check. */
void *overlap_check_lister(const OverlapCheck *check);

/* Earlier passes have dealt with every higher score. It is 0 in the first. `check` may be NULL. */
uint64_t overlap_check_ceiling(const OverlapCheck *check);

/*
 * Whether a kept result overlaps every set of at least `least` of the finding's baskets. That holds
 * for a whole subtree, whose results have only some of its root's baskets.
 */
bool all_within_overlap(Worker *worker, const OverlapCheck *check, const Finding *finding,
                        uint64_t least);

/* The same for just the finding itself. */
bool overlaps_kept(Worker *worker, const OverlapCheck *check, const Finding *finding);

/* Ends a pass. The top k must be sorted, and last until the miner returns. */
void kept_results_take(KeptResults *kept, const struct TopK *shortlist);
