/* The kernel of BiBit's pair route, and the matrix that it shares with the CPU's version. */
#ifndef PG_MINE_BICLUSTER_KERNELS_H
#define PG_MINE_BICLUSTER_KERNELS_H

#include <math.h>

#include "device/launch.h"

#define ROW_PAIR_WARPS 4096

typedef struct RowPair {
    uint32_t first;
    uint32_t second;
} RowPair;

/*
 * A binary matrix of distinct rows, both ways round. The first `repeated_rows` rows stand for
 * several equal ones each.
 */
typedef struct PairMatrix {
    const uint64_t *by_row;
    const uint64_t *by_column;
    const uint32_t *weights;
    uint32_t rows;
    uint32_t repeated_rows;
    uint32_t repeats; /* how many more rows they stand for, in all */
    uint32_t row_words;
    uint32_t column_words;
    uint32_t min_rows;
    uint32_t min_columns;
} PairMatrix;

/* Pair (a, b) with b <= a has the number pair_count(a) + b. */
ANY_DEVICE uint64_t pair_count(uint64_t rows)
{
    return rows * (rows + 1) / 2;
}

ANY_DEVICE RowPair pair_numbered(uint64_t number)
{
    uint32_t first = (uint32_t)sqrt(2 * (double)number) + 1;

    while (pair_count(first) > number)
        first--;

    RowPair pair = {first, (uint32_t)(number - pair_count(first))};
    return pair;
}

/* A row pairs with itself only if it stands for several. */
ANY_DEVICE bool is_pair(const PairMatrix *matrix, RowPair pair)
{
    return pair.second < pair.first || pair.first < matrix->repeated_rows;
}

/* How many more rows the distinct rows in one word of a bitmap stand for. */
ANY_DEVICE uint32_t repeats_in_word(const PairMatrix *matrix, uint32_t word, uint64_t bits)
{
    uint32_t repeats = 0;

    for (; bits && word * 64 + lowest_bit(bits) < matrix->repeated_rows; bits &= bits - 1)
        repeats += matrix->weights[word * 64 + lowest_bit(bits)] - 1;
    return repeats;
}

/* Lists, in any order, the pairs that are the first to meet in a bicluster's columns. */
typedef struct RowPairLaunch {
    char *pool;
    PairMatrix shape; /* without its arrays */
    IN_POOL(const uint64_t) by_row;
    IN_POOL(const uint64_t) by_column;
    IN_POOL(const uint32_t) weights;
    uint64_t first_pair;
    uint32_t pair_count;
    IN_POOL(uint64_t) scratch; /* ROW_PAIR_WARPS times column_words */
    IN_POOL(RowPair) found;
    IN_POOL(uint32_t) found_count;
} RowPairLaunch;

ANY_DEVICE PairMatrix launched_matrix(const RowPairLaunch *launch)
{
    PairMatrix matrix = launch->shape;

    matrix.by_row = AT(launch, by_row);
    matrix.by_column = AT(launch, by_column);
    matrix.weights = AT(launch, weights);
    return matrix;
}

extern const struct Kernel row_pairs_kernel;

#endif
