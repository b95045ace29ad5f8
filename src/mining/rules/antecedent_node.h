/*
 * A node of the search for antecedents: a rule, and the items that its antecedent can still gain.
 * Those are columns, which number the items from the most frequent on. Child i adds candidate i,
 * and keeps the candidates before it. Sparse nodes list each candidate's baskets; dense ones have
 * bitmaps.
 */
#pragma once

#include "mining/rules/counterexamples.h"
#include "runtime/search.h"

typedef struct AntecedentNode {
    SearchNode search;
    IdSpan antecedent;
    IdSpan consequent;
    uint32_t consequent_count;
    uint32_t count;       /* of the baskets with both sides */
    uint32_t unavoidable; /* at least so many counterexamples have every candidate too */
    Counterexamples counterexamples;

    uint32_t candidate_count;
    uint32_t *columns; /* ascending */
    uint32_t *counts;  /* of the baskets with the candidate and both sides */

    /* As bitmaps. They may be an ancestor's, and then `baskets` marks the node's own. */
    const uint64_t **bitmaps;
    const uint64_t *baskets;
    size_t words;

    /* As lists: candidate c has counts[c] baskets from lists[starts[c]] on. */
    const uint32_t *lists;
    const size_t *starts;
} AntecedentNode;

/* For dropping candidates, before their lists are written. */
static inline void move_candidate(AntecedentNode *node, uint32_t from, uint32_t to)
{
    node->columns[to] = node->columns[from];
    node->counts[to] = node->counts[from];
    if (node->bitmaps)
        node->bitmaps[to] = node->bitmaps[from];
}

/* One thread's arrays over all columns, for counting baskets that come as lists. */
typedef struct ColumnScratch {
    _Alignas(CACHE_LINE) uint32_t *tally; /* zero between uses */
    uint32_t *touched;
    uint32_t *row;
} ColumnScratch;

/* These two give the node its candidates: the columns before `end` with at least `min_count`. */
void count_in_lists(Worker *worker, Arena *arena, const ItemView *columns, ColumnScratch *scratch,
                    IdSpan baskets, uint32_t end, uint32_t min_count, AntecedentNode *node);
void count_in_bitmaps(Worker *worker, Arena *arena, const AntecedentNode *parent,
                      const uint64_t *baskets, uint32_t end, uint32_t min_count,
                      AntecedentNode *node);

/*
 * Gives a node that was counted in lists its own lists or bitmaps, for the candidates that remain.
 */
void write_candidates(Worker *worker, Arena *arena, const ItemView *columns, ColumnScratch *scratch,
                      IdSpan baskets, AntecedentNode *node);
