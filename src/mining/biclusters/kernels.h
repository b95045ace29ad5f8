/* The kernel of BiBit's pair route, and the matrix that it shares with the CPU's version. */
#pragma once

#include "device/elementwise.h"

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
    GLOBAL const uint64_t *by_row;
    GLOBAL const uint64_t *by_column;
    GLOBAL const uint32_t *weights;
    uint32_t rows;
    uint32_t repeated_rows;
    uint32_t repeats; /* how many more rows they stand for, in all */
    uint32_t row_words;
    uint32_t column_words;
    uint32_t min_rows; /* that have all of a pattern */
    uint32_t min_columns;
} PairMatrix;

/* Pair (a, b) with b <= a has the number pair_count(a) + b. */
ANY_DEVICE uint64_t pair_count(uint64_t rows)
{
    return rows * (rows + 1) / 2;
}

ANY_DEVICE RowPair pair_numbered(uint64_t number)
{
    /* Not every device has doubles, so this errs upwards by more than a float's rounding. */
    float twice = 2 * (float)number;
    uint32_t first = (uint32_t)(1.000001F * BY_DEVICE(sqrtf, sqrt, sqrtf)(twice)) + 1;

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
    GLOBAL char *pool;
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

DECLARE_KERNEL(row_pairs)

/*
 * With noise, the patterns of the pairs that were found are multiplied with all rows, as 1-bit
 * matrices. No cell of that product is stored: each is compared at once with what a member needs.
 */
#define ROWS_AT_ONCE 8
#define ROWS_PER_ELEMENT 256

typedef struct NoisyPattern {
    uint32_t width;
    uint32_t members;
} NoisyPattern;

typedef struct NoiseLaunch {
    GLOBAL char *pool;
    size_t elements;
    PairMatrix shape;
    IN_POOL(const uint64_t) by_row;
    IN_POOL(const uint32_t) weights;
    IN_POOL(const uint32_t) allowed_misses; /* by width */
    uint32_t min_members;
    uint64_t min_cells;

    IN_POOL(const RowPair) pairs;
    uint32_t pattern_count;
    IN_POOL(uint64_t) words; /* word w of pattern p is at w * pattern_count + p */
    IN_POOL(NoisyPattern) patterns;
    IN_POOL(RowPair) kept;
    IN_POOL(uint32_t) kept_count;
} NoiseLaunch;

ANY_DEVICE void write_pattern(const NoiseLaunch *launch, size_t index)
{
    RowPair pair = AT(launch, pairs)[index];
    size_t row_words = launch->shape.row_words;
    NoisyPattern pattern = {0, 0};

    for (size_t word = 0; word < row_words; word++) {
        uint64_t bits = AT(launch, by_row)[pair.first * row_words + word] &
                        AT(launch, by_row)[pair.second * row_words + word];

        AT(launch, words)[word * launch->pattern_count + index] = bits;
        pattern.width += bit_count(bits);
    }
    AT(launch, patterns)[index] = pattern;
}

/* An element is one pattern and some rows. Its neighbours have the same rows. */
ANY_DEVICE void count_members(const NoiseLaunch *launch, size_t index)
{
    const PairMatrix *shape = &launch->shape;
    GLOBAL NoisyPattern *pattern = AT(launch, patterns) + index % launch->pattern_count;
    GLOBAL const uint64_t *words = AT(launch, words) + index % launch->pattern_count;
    uint32_t needed = pattern->width - AT(launch, allowed_misses)[pattern->width];
    uint32_t first = (uint32_t)(index / launch->pattern_count) * ROWS_PER_ELEMENT;
    uint32_t members = 0;

    for (uint32_t row = first; row < MIN(first + ROWS_PER_ELEMENT, shape->rows);
         row += ROWS_AT_ONCE) {
        uint32_t shared[ROWS_AT_ONCE] = {0};

        for (size_t word = 0; word < shape->row_words; word++) {
            uint64_t bits = words[word * launch->pattern_count];

            for (uint32_t i = 0; i < ROWS_AT_ONCE; i++)
                shared[i] += bit_count(
                    bits &
                    AT(launch,
                       by_row)[(size_t)MIN(row + i, shape->rows - 1) * shape->row_words + word]);
        }
        for (uint32_t i = 0; i < ROWS_AT_ONCE; i++)
            if (shared[i] >= needed && row + i < shape->rows)
                members += row + i < shape->repeated_rows ? AT(launch, weights)[row + i] : 1;
    }
    if (members > 0)
        shared_add(&pattern->members, members);
}

ANY_DEVICE void keep_pattern(const NoiseLaunch *launch, size_t index)
{
    NoisyPattern pattern = AT(launch, patterns)[index];

    if (pattern.members >= launch->min_members &&
        (uint64_t)pattern.members * pattern.width >= launch->min_cells)
        AT(launch, kept)[take_places(AT(launch, kept_count), 1)] = AT(launch, pairs)[index];
}

#define NOISE_KERNELS(X)                                                                           \
    X(write_pattern, NoiseLaunch) X(count_members, NoiseLaunch) X(keep_pattern, NoiseLaunch)

NOISE_KERNELS(DECLARE_ELEMENTWISE)
