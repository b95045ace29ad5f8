/* Biclusters of a binary matrix, as BiBit defines them (Rodríguez-Baena and others). */
#pragma once

#include "mining/itemsets/itemsets.h"

typedef struct BiclusterQuery {
    uint32_t min_rows;    /* at least 1 */
    uint32_t min_columns; /* at least 1 */
    bool complete;        /* every maximal all-ones submatrix, not only those of two rows */
    uint64_t top_k;       /* 0 is all */
    double
        noise; /* the share of the columns that a row may lack; below 1, and not with `complete` */
    bool limits_overlap; /* it needs top_k */
    double
        max_overlap; /* the share of its cells that a bicluster may have in better ones; below 1 */
} BiclusterQuery;

/* The count that a column needs to matter. Rarer ones than min_rows still shape intersections. */
static inline uint32_t bicluster_column_floor(const BiclusterQuery *query)
{
    return query->complete ? query->min_rows : 2;
}

/* Each list is a row, and its items are the columns that hold ones. */
void biclusters_mine(Worker *owner, const ItemView *matrix, const BiclusterQuery *query, Sink sink);
