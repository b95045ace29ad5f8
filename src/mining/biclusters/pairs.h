/*
 * Pairs of rows and the columns in which they meet. Many pairs may meet in the same columns, and
 * only the first of them reports the bicluster. That removes duplicates with no shared table, so
 * memory does not grow with the number of pairs.
 */
#ifndef PG_MINE_PAIRS_H
#define PG_MINE_PAIRS_H

#include "containers/vector.h"
#include "mining/biclusters/kernels.h"

typedef struct PairScratch {
    _Alignas(CACHE_LINE) uint64_t *columns; /* the pattern in hand */
    uint64_t *rows;                         /* the distinct rows that have it */
    uint32_t *row_list;
    RowPair *seen; /* by a pattern's hash, an earlier pair that had it */
    size_t seen_mask;
    uint64_t min_cells; /* smaller biclusters may be skipped; it only ever rises */
} PairScratch;

PairScratch pair_scratch_create(Worker *worker, const PairMatrix *matrix);
void pair_scratch_free(Worker *worker, PairScratch *scratch);

void meet_rows(Worker *worker, const PairMatrix *matrix, PairScratch *scratch, RowPair pair);

/* Finds the rows that have the pattern. */
void complete_pattern(Worker *worker, const PairMatrix *matrix, PairScratch *scratch);

/* The first pair of the completed rows that meets in just the pattern; NO_ID twice if none does. */
RowPair first_exact_pair(Worker *worker, const PairMatrix *matrix, PairScratch *scratch);

typedef void (*PairFunction)(Worker *worker, void *context, RowPair pair);

/*
 * Calls `found`, with the pattern completed, for each pair in the range that reports a bicluster.
 * One scratch must see its ranges in ascending order.
 */
void search_pairs(Worker *worker, const PairMatrix *matrix, PairScratch *scratch, uint64_t begin,
                  uint64_t end, PairFunction found, void *context);

#endif
