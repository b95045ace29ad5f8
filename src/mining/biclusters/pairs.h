/*
 * Pairs of rows and the columns in which they meet. Many pairs may meet in the same columns, and
 * only the first of them reports the bicluster. That removes duplicates with no shared table, so
 * memory does not grow with the number of pairs.
 *
 * With the rows 110, 111 and 110, all three pairs meet in 110. Each finds the same three rows, and
 * then looks for the first two among them that share nothing else. Only that pair goes on.
 */
#pragma once

#include "containers/vector.h"
#include "mining/biclusters/kernels.h"

/* Which rows belong to a pattern's bicluster, and how many it needs. */
typedef struct Membership {
    const uint32_t *allowed_misses; /* by the pattern's width; NULL without noise */
    uint32_t min_members;
} Membership;

typedef struct PairScratch {
    _Alignas(CACHE_LINE) uint64_t *columns; /* the pattern in hand */
    uint64_t *rows;                         /* the distinct rows that have it */
    uint64_t *members;                      /* those that belong; without noise, the same memory */
    uint32_t height;                        /* how many rows those stand for */
    Membership membership;
    VECTOR(const uint64_t *) bitmaps;
    uint32_t *row_list;
    RowPair *seen; /* by a pattern's hash, an earlier pair that had it */
    size_t seen_mask;
    uint64_t min_cells; /* smaller biclusters may be skipped; it only ever rises */
    bool may_repeat;    /* a bicluster may be reported more than once */
} PairScratch;

PairScratch pair_scratch_create(Worker *worker, const PairMatrix *matrix, Membership membership);

void meet_rows(Worker *worker, const PairMatrix *matrix, PairScratch *scratch, RowPair pair);

void set_pattern(const PairMatrix *matrix, PairScratch *scratch, IdSpan columns);

/* Finds the pattern's members. Returns false, and may stop early, if they are too few. */
bool complete_pattern(Worker *worker, const PairMatrix *matrix, PairScratch *scratch,
                      uint64_t min_cells);

/* How many more rows the distinct rows in both bitmaps stand for. */
uint32_t shared_repeats(const PairMatrix *matrix, const uint64_t *a, const uint64_t *b);

/* The first pair of rows that meets in just the completed pattern; NO_ID twice if none does. */
RowPair first_exact_pair(Worker *worker, const PairMatrix *matrix, PairScratch *scratch);

typedef void (*PairFunction)(Worker *worker, void *context, RowPair pair);

/*
 * Calls `found`, with the pattern completed, for each pair in the range that reports a bicluster.
 * One scratch must see its ranges in ascending order.
 */
void search_pairs(Worker *worker, const PairMatrix *matrix, PairScratch *scratch, uint64_t begin,
                  uint64_t end, PairFunction found, void *context);
