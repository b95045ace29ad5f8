/* Merges a node's equal baskets, so that its bitmaps get shorter. */
#ifndef PG_MINE_MERGING_H
#define PG_MINE_MERGING_H

#include "mining/itemsets/node.h"

/* Equal baskets are merged only when one word can tell them apart, and when there are enough. */
#define MERGED_UP_TO_COLUMNS 64
#define MERGED_FROM_BASKETS 512

/* Distinct baskets as masks of columns, with how often each occurs. */
typedef struct MaskTable {
    uint64_t *masks; /* 0 is a free slot; an empty basket adds to no count */
    uint32_t *weights;
    size_t slot_mask;
    size_t room;
} MaskTable;

MaskTable mask_table_create(Worker *worker, Arena *arena, size_t baskets, uint32_t columns);

/* Returns false if the baskets are too varied for merging to pay. */
static inline bool mask_table_add(MaskTable *table, uint64_t mask)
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
    table->weights[at]++;
    return true;
}

/* Gives the node weighted bitmaps, if they are clearly shorter than `plain_words`. */
bool node_set_merged_bitmaps(Worker *worker, Arena *arena, Node *node, const MaskTable *table,
                             size_t plain_words);

/* The same for the root, from its baskets. */
bool merge_root(Worker *owner, Arena *arena, const Root *root, Node *node);

#endif
