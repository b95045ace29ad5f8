/*
 * Stands before a sink, and keeps the k best findings that any thread offers until the search is
 * over. Meanwhile it tells the search what can still enter. Without a k, findings pass straight on.
 *
 * Once it holds k, the worst one's score is its floor. With k = 2 and the scores 9, 7 and 5
 * offered, the floor is 7, and a subtree whose best possible score is 6 is skipped. One that could
 * reach exactly 7 may still win the tie, which top_k_chance and top_k_would_keep decide.
 */
#pragma once

#include "mining/common/overlap_check.h"
#include "mining/common/score.h"

/* Between findings of equal score: negative if `a` is the better one. */
typedef int (*TieOrder)(const Finding *a, const Finding *b);

/* By the findings' ids alone, as a dictionary orders words. */
int id_order(const Finding *a, const Finding *b);

/* The higher count, then the fewer items, then item order, and then the earlier steps. */
int pattern_tie_order(const Finding *a, const Finding *b);

typedef struct Ranked Ranked;

typedef struct TopK {
    uint64_t k;
    TieOrder tie_order;
    Sink sink;
    const OverlapCheck *check; /* if only findings that differ from kept ones may enter */

    pthread_mutex_t lock;
    Ranked **heap; /* the worst is first */
    size_t count;
    size_t capacity;
    char *spare; /* memory for more records */
    size_t spare_bytes;

    /* The score and the count of the worst finding, once there are k. */
    _Alignas(CACHE_LINE) atomic_uint_fast64_t floor;
    atomic_uint_fast64_t floor_count;
} TopK;

/* A `k` of 0 keeps nothing back. An attempt must create its own, as its memory goes with it. */
TopK *top_k_create(Worker *worker, uint64_t k, TieOrder tie_order, Sink sink);

bool top_k_keep(Worker *worker, TopK *top, const Finding *finding);

/*  Returns whether the finding is among the best so far. */
static inline bool top_k_offer(Worker *worker, TopK *top, const Finding *finding)
{
    worker->effort[FINDINGS]++;
    if (top->k > 0)
        return top_k_keep(worker, top, finding);
    sink_put(worker, top->sink, finding);
    return true;
}

/* Passes the kept findings on, the best first. Nothing may be offered afterwards. */
void top_k_finish(Worker *worker, TopK *top);

/* After that, the finding of this rank, which counts from 0. */
const Finding *top_k_finding(const TopK *top, size_t rank);

/* What a search can be bounded by: `top`, or NULL if that has no k. */
static inline const TopK *top_k_bound(const TopK *top)
{
    return top->k > 0 ? top : NULL;
}

/* No finding with a lower score can enter any more. `bound` may be NULL. */
static inline uint64_t top_k_floor(const TopK *bound)
{
    return bound ? atomic_load_explicit(&bound->floor, memory_order_relaxed) : 0;
}

/* The check of a top k of different results, or else NULL. `bound` may be NULL. */
static inline const OverlapCheck *top_k_check(const TopK *bound)
{
    return bound ? bound->check : NULL;
}

typedef enum Chance {
    CANNOT_ENTER,
    MAY_ENTER,
    DEPENDS_ON_ITEMS,
} Chance;

/* What the score and the count of a finding say, under pattern_tie_order. It takes no lock. */
static inline Chance top_k_chance(const TopK *bound, uint64_t score, uint64_t count)
{
    uint64_t floor = bound ? atomic_load_explicit(&bound->floor, memory_order_acquire) : 0;

    if (score != floor || floor == 0)
        return score >= floor ? MAY_ENTER : CANNOT_ENTER;

    /* If this count is a later floor's, the score has lost anyway. */
    uint64_t floor_count = atomic_load_explicit(&bound->floor_count, memory_order_relaxed);
    return count == floor_count ? DEPENDS_ON_ITEMS : count > floor_count ? MAY_ENTER : CANNOT_ENTER;
}

/*
 * Whether the finding would be kept now. A search asks this of a made-up finding that is at least
 * as good as any in a subtree, so that countless ties need not be listed.
 */
bool top_k_would_keep(const TopK *bound, const Finding *finding);
