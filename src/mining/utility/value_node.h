/*
 * A node of the search for valuable itemsets: an itemset, and its baskets cut down to the columns
 * that it can still gain. This is Zida and others' EFIM.
 *
 * Value, unlike a count, can rise with more items. So a subtree is bounded by what its baskets have
 * left. Take the baskets {a: 5, b: 2, c: 1} and {a: 3, c: 4}. The itemset a is worth 8, and nothing
 * that begins with it more than 8 + 3 + 4. The itemset ab is in the first basket alone, which
 * bounds it and abc by 8. Bounds add up only what is positive, as in Lin and others' FHN.
 *
 * Columns number the items by the worth of their baskets, the least first. A child keeps those
 * after its own.
 */
#pragma once

#include "containers/vector.h"
#include "mining/utility/utility.h"
#include "runtime/search.h"

/* One basket, or several with the same columns. */
typedef struct ValueRow {
    uint32_t *columns; /* ascending */
    int64_t *values;
    uint32_t length;
    uint32_t weight;
    int64_t own;     /* the value of the node's itemset */
    int64_t gain;    /* the sum of the positive values */
    int64_t largest; /* at least the largest of those */
} ValueRow;

/* Where a child's column is, and the row's gain after it. */
typedef struct ValuePlace {
    uint32_t row;
    uint32_t at;
    int64_t gain;
} ValuePlace;

/* The node's itemset with one more column. */
typedef struct Extension {
    uint32_t column;
    uint32_t count;
    int64_t value;
    int64_t bound; /* on the value of any itemset below it */
    size_t first_place;
    size_t end_place;
} Extension;

typedef struct ValueNode {
    SearchNode search;
    IdSpan items; /* ascending */
    ValueRow *rows;
    uint32_t row_count;
    Extension *extensions;
    uint32_t extension_count;
    const ValuePlace *places;
    uint32_t last_column; /* no child adds a later one */
} ValueNode;

typedef struct ColumnTally {
    int64_t worth; /* a bound on any itemset below the node that has the column */
    uint32_t count;
    uint32_t place; /* among the extensions, plus 1 */
} ColumnTally;

typedef struct ValueScratch {
    _Alignas(CACHE_LINE) ColumnTally *tallies; /* zero between nodes */
    uint32_t *touched;
    IdVector items;
} ValueScratch;

/* What an itemset below a node needs. */
typedef struct ValueNeeds {
    int64_t value;
    uint32_t count;
    uint32_t room; /* for so many more items, at least 1 */
} ValueNeeds;

/* Gives the root its items and rows, and returns each column's item. It may raise needs->value. */
const uint32_t *value_root_build(Worker *owner, const ItemView *baskets, LineValues values,
                                 const PatternQuery *query, ValueNeeds *needs, ValueNode *root);

void value_node_project(Worker *worker, Arena *arena, const ValueNode *parent,
                        const Extension *child, ValueNode *node);

/*
 * Drops the columns that no result can have, and lists the others as extensions. Unless
 * `owns_entries`, it first copies what it keeps of the rows' entries.
 */
void value_node_count(Worker *worker, Arena *arena, ValueScratch *scratch, ValueNeeds needs,
                      bool owns_entries, ValueNode *node);

/* Keeps the extensions whose bound reaches `floor` as children, the most promising first. */
void value_node_open(Worker *worker, Arena *arena, ValueScratch *scratch, int64_t floor,
                     ValueNode *node);

/* The first column that adds value in each of the node's `count` baskets, or NO_ID. */
uint32_t first_gainful_column(Worker *worker, const ValueNode *node, uint32_t count);
