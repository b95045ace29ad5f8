/*
 * A node of the search on the CPU: the baskets of a prefix, cut down to the items still in play.
 * Sparse nodes hold lists, and dense ones bitmaps. Child i adds candidate i; the candidates before
 * it are its own, and those after it become guards.
 */
#ifndef PG_MINE_NODE_H
#define PG_MINE_NODE_H

#include "base/search.h"
#include "itemsets/miner.h"

/* Equal baskets are merged only when one word can tell them apart, and when there are enough. */
#define MERGED_UP_TO_COLUMNS 64
#define MERGED_FROM_BASKETS 512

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

/* Distinct baskets as masks of columns, with how often each occurs. */
typedef struct MaskTable {
    uint64_t *masks; /* 0 is a free slot; an empty basket adds to no count */
    uint32_t *weights;
    size_t slot_mask;
    size_t room;
} MaskTable;

MaskTable mask_table_create(Worker *worker, Arena *arena, size_t baskets, uint32_t columns);

/* Returns false if the baskets are too varied for merging to pay. */
static inline bool mask_table_add(MaskTable *table, uint64_t mask, uint32_t weight)
{
    size_t at = hash_word(mask) & table->slot_mask;

    if (mask == 0)
        return true;
    while (table->masks[at] != mask) {
        if (table->masks[at] == 0) {
            if (table->room == 0)
                return false;
            table->room--;
            table->masks[at] = mask;
            break;
        }
        at = (at + 1) & table->slot_mask;
    }
    table->weights[at] += weight;
    return true;
}

/* Gives the node weighted bitmaps, if they are clearly shorter than `plain_words`. */
bool node_set_merged_bitmaps(Worker *worker, Arena *arena, Node *node, const MaskTable *table,
                             size_t plain_words);

void node_set_bitmaps(Worker *worker, Arena *arena, Node *node, const uint64_t *bitmaps,
                      size_t stride);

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

void list_node_from_root(Worker *owner, Node *node, const Root *root);

/*
 * Sorts a child's columns into perfect items, candidates and guards, and reports the child. `kept`
 * lists columns of the parent with their counts in the child, the child's candidates first, and is
 * cut down to the child's columns. Returns NULL if there is no subtree to search.
 */
Node *node_from_counts(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                       uint32_t child, uint64_t *kept, uint32_t kept_count);

/* A column and its count as one word, which sorts by descending count. */
static inline uint64_t counted_column(uint32_t column, uint32_t count)
{
    return (uint64_t)~count << 32 | column;
}

static inline uint32_t count_of(uint64_t counted)
{
    return ~(uint32_t)(counted >> 32);
}

#endif
