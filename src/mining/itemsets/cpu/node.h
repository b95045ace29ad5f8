/*
 * A node of the search on the CPU: the baskets of a prefix, cut down to the items still in play.
 * Those items are its columns. Child i adds candidate i; the candidates before it are its own, and
 * those after it become closure items. So each itemset is reached in exactly one way.
 *
 * Sparse nodes hold lists, and dense ones bitmaps. For the baskets ab, a and abc these are:
 *
 *   rows     0: a b   1: a   2: a b c     occurrences  b: 0 2   c: 2
 *   bitmaps  a: 111   b: 101   c: 001
 *
 * A list node may have children of either form. The children of a bitmap node are bitmaps.
 */
#pragma once

#include "runtime/search.h"
#include "containers/sort.h"
#include "mining/itemsets/miner.h"

/* What ends a row: the largest number of its width, which is above every column. */
static inline uint32_t row_end(Column rows)
{
    return UINT32_MAX >> (32 - 8 * rows.width);
}

/* Bitmaps over an ancestor's baskets, and which of those are a node's own. NULL is all. */
typedef struct WideBitmaps {
    const uint64_t **bitmaps;
    const uint64_t *baskets;
    size_t words;
} WideBitmaps;

typedef struct Node {
    SearchNode search;
    Prefix prefix;
    uint32_t candidate_count;
    uint32_t column_count; /* the candidates, then the closure items */
    uint32_t *items;
    uint32_t *counts;

    /*
     * As bitmaps. They may be an ancestor's, and then `baskets` marks the node's own.
     */
    const uint64_t **bitmaps;
    const uint64_t *baskets;
    size_t words;

    /*
     * A closed search asks of a closure item only whether it is perfect, which its first words
     * mostly refute. So where bitmaps are long, closure items stay as an ancestor had them, and
     * their counts are just bounds. Then this has every column, and `bitmaps` only the candidates.
     */
    WideBitmaps wide;

    /*
     * As lists. A row is its columns in ascending order, and then row_end. Candidate c has the
     * rows whose offsets are occurrences[starts[c]] up to occurrences[ends[c]]. Unless closure
     * items are needed, those leave out the rows in which c comes first, as they add to no count.
     */
    Column rows;
    const uint32_t *occurrences;
    const uint32_t *starts;
    const uint32_t *ends;
} Node;

/* One thread's arrays for expanding lists, each as long as the root is wide. */
typedef struct ListScratch {
    uint32_t *tally; /* zero between expansions */

    uint32_t *touched;
} ListScratch;

/* A row of one column holds no pair. It matters only as a basket that a closure item is missing
 * from. */
static inline bool is_useful_row(size_t length, bool tests_closure)
{
    return length > !tests_closure;
}

void node_set_bitmaps(Worker *worker, Arena *arena, Node *node, const uint64_t *bitmaps,
                      size_t stride);

/* Returns the node, or NULL if its subtree is already settled. */
Node *bitmap_node_finish(Worker *worker, Arena *arena, const Miner *miner, Node *node);

/* Searches a node of few candidates and short bitmaps to the end, and refuses any other. */
bool search_if_small(Worker *worker, const Miner *miner, const Node *node);

Node *bitmap_node_expand(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                         uint32_t child);
Node *list_node_expand(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                       uint32_t child, ListScratch *scratch);

/* Gives the root node lists, and searches its children with `expand`. */
void list_root_search(Worker *owner, const Miner *miner, Root *root, Node *node,
                      ExpandFunction expand, void *context);

/*
 * Sorts a child's columns into perfect items, candidates and closure items, and reports the child.
 * `kept` lists columns of the parent with their counts in the child, the child's candidates first,
 * and is cut down to the child's columns. Returns NULL if there is no subtree to search.
 */
Node *node_from_counts(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                       uint32_t child, uint64_t *kept, uint32_t kept_count);
