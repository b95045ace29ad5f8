/*
 * Sums over rows that come out the same in any order, and so on any number of threads. Each number
 * is brought within [-1, 1] by a power of two, which is exact, and added as a long integer.
 */
#pragma once

#include "runtime/threads.h"

/* The rows that a thread takes at a time: whole words of a bitmap. */
#define BLOCK_ROWS 8192

#define FIXED_ONE 0x1p62

typedef __int128 Fixed;

static inline int64_t to_fixed(double number)
{
    return (int64_t)(number * FIXED_ONE);
}

static inline double from_fixed(Fixed sum)
{
    return (double)sum / FIXED_ONE;
}

/* The power of two that brings numbers of at most this size below 1. */
static inline double scale_for(double largest)
{
    int exponent;

    frexp(largest, &exponent);
    return ldexp(1, -MAX(exponent, -1000));
}

static inline void raise_to(_Atomic double *highest, double value)
{
    for (double seen = *highest; seen < value;)
        if (atomic_compare_exchange_weak(highest, &seen, value))
            return;
}

/* A number for each row, with its scale. Without an array, all are 1. */
typedef struct Scaled {
    const double *numbers;
    double scale;
} Scaled;

Scaled scaled_numbers(Worker *owner, const double *numbers, size_t count);

static inline double scaled_at(Scaled scaled, size_t row)
{
    return scaled.numbers ? scaled.numbers[row] * scaled.scale : 1;
}

/* Adds what the rows from `begin` to `end` give to each of the sums. */
typedef void (*RowSummer)(const void *argument, size_t begin, size_t end, Fixed *sums);

void sum_rows(Worker *owner, size_t row_count, RowSummer summer, const void *argument, Fixed *sums,
              size_t sum_count);

/* Begins a loop whose `row` is each set bit of a word. Rows count from the word at `index`. */
#define FOR_ROWS_IN_WORD(row, index, word)                                                         \
    for (uint64_t rest_ = (word), (row);                                                           \
         rest_ && ((row) = (index)*WORD_BITS + __builtin_ctzll(rest_), true); rest_ &= rest_ - 1)
