/*
 * Order-preserving submatrices (Ben-Dor, Chor, Karp and Yakhini 2003): rows whose values all rise
 * along one order of some columns. In the matrix
 *
 *        a  b  c
 *   r1   1  9  4
 *   r2   2  7  3
 *   r3   5  1  8
 *
 * the order a, c, b has the rows r1 and r2. There are far too many orders to try, so a round of the
 * search has three steps:
 *
 * 1. seeds.c finds the orders of 3 and of 5 columns that have the most rows. With a bitmap of rows
 *    for each pair of columns, "a < b", an order's rows are the AND of its neighbouring pairs. So
 *    all ways to add a column at both ends of an order are one product of bit matrices. That is
 *    nearly all of the work, and is what a GPU does.
 * 2. beam.c grows those seeds by a column at a time, at any place, and keeps ever fewer of them.
 * 3. The best orders that differ enough are improved by hill climbing: a column is added, dropped
 *    or exchanged for as long as the score rises. So a, b, d may become a, b, c, d.
 *
 * One strong bicluster fills all seeds with parts of itself. So the next round hides the cells of
 * the biclusters that are kept so far. What it finds is judged on the whole matrix again.
 */
#pragma once

#include "dataset/view.h"
#include "mining/common/finding.h"

/* The products grow with the cube of the columns. */
#define MAX_TREND_COLUMNS 2000

typedef struct TrendQuery {
    uint32_t min_rows;    /* at least 1 */
    uint32_t min_columns; /* at least 2 */
    uint64_t top_k;
    double max_overlap; /* the share of its cells that a bicluster may have in better ones */
    bool takes_falling; /* rows that fall along an order belong to it too */
    double effort;      /* it multiplies the number of seeds */
} TrendQuery;

/* The most columns whose pair bitmaps fit the job's memory, beside a matrix of so many rows. */
size_t most_trend_columns(Worker *owner, size_t rows, const TrendQuery *query);

/*
 * Each list is a row, whose items are columns and whose ROLE_CELL are their values. A finding's ids
 * are its columns in their order, its other ids its rows, and its payload its score as a double.
 */
void trends_mine(Worker *owner, const ItemView *matrix, const TrendQuery *query, Sink sink);
