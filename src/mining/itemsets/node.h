/*
 * A node of the search on the CPU: the baskets of a prefix, cut down to the items still in play.
 * Sparse nodes hold lists, and dense ones bitmaps. Child i adds candidate i; the candidates before
 * it are its own, and those after it become guards.
 */
#ifndef PG_MINE_NODE_H
#define PG_MINE_NODE_H

#include "runtime/search.h"
#include "containers/sort.h"
#include "mining/itemsets/miner.h"

typedef struct Node {
    SearchNode search;
    Trail trail;
    uint32_t candidate_count;
    uint32_t column_count; /* the candidates, then the guards */
    uint32_t *items;
    uint32_t *counts;

    /*
     * As bitmaps. They may be an ancestor's, and then `baskets` marks the node's own. With
     * `shifts`, a bit of word w stands for 2^shifts[w] equal baskets.
     */
    const uint64_t **bitmaps;
    const uint64_t *baskets;
    size_t words;
    const uint8_t *shifts;
    const uint32_t *pair_counts; /* if set: for each candidate, a row of column_count */

    /*
     * As lists. A row is its columns in ascending order, and then NO_ID. Candidate c is in the
     * counts[c] rows whose offsets start at occurrences[starts[c]].
     */
    const uint32_t *rows;
    const uint32_t *occurrences;
    const uint32_t *starts;
} Node;

/* One thread's arrays for expanding lists, each as long as the root is wide. */
typedef struct ListScratch {
    uint32_t *tally; /* zero between expansions */
    uint64_t *masks; /* likewise */
    uint32_t *touched;
} ListScratch;

void node_set_bitmaps(Worker *worker, Arena *arena, Node *node, const uint64_t *bitmaps,
                      size_t stride);

/* Gives the node unset bitmaps, and returns the first. */
uint64_t *node_new_bitmaps(Worker *worker, Arena *arena, Node *node, size_t words, size_t *stride);

/* Whether a node with these columns is searched faster as bitmaps than as lists. */
bool bitmaps_pay(Worker *worker, size_t baskets, size_t columns, uint64_t occurrences);

/* Returns the node, or NULL if its subtree is already settled. */
Node *bitmap_node_finish(Worker *worker, Arena *arena, const Miner *miner, Node *node,
                         bool is_root);

/* These search a node of few candidates and short bitmaps to the end, and refuse any other. */
bool search_if_one_word(Worker *worker, Arena *arena, const Miner *miner, const Node *node);
bool search_if_small(Worker *worker, const Miner *miner, const Node *node);

Node *bitmap_node_expand(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                         uint32_t child);
Node *list_node_expand(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                       uint32_t child, ListScratch *scratch);

/*
 * Gives the root node the lists for as many of its next children as a round should take, and makes
 * those its children. Returns where they end.
 */
uint32_t list_root_write(Worker *owner, Node *node, const Root *root, bool with_guards);
void list_root_free(Worker *owner, const Node *node);

/*
 * Sorts a child's columns into perfect items, candidates and guards, and reports the child. `kept`
 * lists columns of the parent with their counts in the child, the child's candidates first, and is
 * cut down to the child's columns. Returns NULL if there is no subtree to search.
 */
Node *node_from_counts(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                       uint32_t child, uint64_t *kept, uint32_t kept_count);

#endif
