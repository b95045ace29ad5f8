/* What the parts of the search for trends share. */
#pragma once

#include "mining/biclusters/trends/kernels.h"
#include "mining/biclusters/trends/trends.h"
#include "mining/itemsets/gpu/product.h"
#include "runtime/arena.h"

/*
 * Only the order within a row matters, so a cell is its rank there. Equal values share one. For
 * rows that may fall, the matrix has a second half with each row upside down.
 */
typedef struct RankMatrix {
    size_t rows;
    size_t columns;
    size_t words; /* of a bitmap of the rows */
    uint16_t *by_row;
    uint16_t *by_column; /* each is padded to whole words with NO_RANK */
} RankMatrix;

RankMatrix rank_cells(Worker *owner, const ItemView *matrix, bool takes_falling);
RankMatrix copy_ranks(Worker *owner, const RankMatrix *ranks);
void hide_cell(RankMatrix *ranks, size_t row, size_t column);

/* One word of the bitmap of rows in which column `a` is lower than column `b`. */
uint64_t rising_word(const RankMatrix *ranks, size_t a, size_t b, size_t word);

/* An order of columns with its rows. */
typedef struct Trend {
    IdSpan order;
    IdSpan rows;
    double score;
    bool was_climbed; /* from it, or to it */
} Trend;

typedef VECTOR(Trend) Trends;

typedef struct TrendScratch {
    _Alignas(CACHE_LINE) Arena arena; /* for a round's trends */
    IdVector counts;
    WordVector bits;
} TrendScratch;

typedef struct TrendSearch {
    const TrendQuery *query;
    size_t source_rows;
    RankMatrix whole;
    RankMatrix hidden; /* without the cells of what has been found */
    RankMatrix shown;  /* the one of those two that this round searches */
    size_t core_count; /* the orders of 3 that are extended to 5 */
    size_t seed_count;
    TrendScratch *scratch;

    /* Pair (a, b) has the bitmap a * columns + b. Without a counter, the CPU multiplies them. */
    BitMatrix pairs;
    ProductCounter *counter;
    PoolOffset rank_places[MAX_LISTED_GPUS];
} TrendSearch;

/* The rows that rise along an order of at least two columns, in the worker's arena. */
IdSpan rising_rows(Worker *worker, const TrendSearch *search, const RankMatrix *ranks,
                   IdSpan order);

/* -log10 of the chance that at least so many rows have a given order of this length. */
double trend_score(const TrendSearch *search, size_t rows, size_t length);

/* By falling score, and then by columns. It drops repeats and empty ones, and returns the count. */
size_t sort_trends(Trend *trends, size_t count);

/* Makes room for the pair bitmaps, on the job's devices if it has any. */
void prepare_seeds(Worker *owner, TrendSearch *search);

/* These have no rows yet. */
Trends find_seeds(Worker *owner, TrendSearch *search);

/*
 * Returns all results that the beam has had, the best first, with their rows in the shown matrix.
 */
Trends grow_seeds(Worker *owner, const TrendSearch *search, Trends seeds);

/*
 * Goes to the best neighbouring order for as long as that has a higher score in the shown matrix.
 */
Trend climb_from(Worker *worker, const TrendSearch *search, IdSpan order);
