/*
 * BiBit's pair route, on any GPU. Each lane meets one pair of rows. The whole warp then takes each
 * pair that shares enough columns: it completes the pattern, and checks that no earlier pair had
 * it.
 */
#pragma once

#include "device/warp.h"
#include "mining/biclusters/kernels.h"

/* Words of a column that a lane intersects at once. */
#define WORDS_AT_ONCE 4

ON_GPU uint64_t shared_word(const PairMatrix *matrix, RowPair pair, uint32_t word)
{
    return READ_ONLY(matrix->by_row + (size_t)pair.first * matrix->row_words + word) &
           READ_ONLY(matrix->by_row + (size_t)pair.second * matrix->row_words + word);
}

ON_GPU bool shares_enough(const PairMatrix *matrix, RowPair pair)
{
    uint32_t columns = 0;

    for (uint32_t word = 0; word < matrix->row_words && columns < matrix->min_columns; word++)
        columns += bit_count(shared_word(matrix, pair, word));
    return columns >= matrix->min_columns && is_pair(matrix, pair);
}

/* Intersects the pattern's columns, for this lane's words from `first` on. */
ON_GPU void intersect_columns(const PairMatrix *matrix, RowPair pair, uint32_t first,
                              uint64_t rows[WORDS_AT_ONCE])
{
    uint64_t left = UINT64_MAX;

#pragma unroll
    for (uint32_t i = 0; i < WORDS_AT_ONCE; i++)
        rows[i] = first + i * WARP_LANES < matrix->column_words ? UINT64_MAX : 0;
    for (uint32_t word = 0; left && word < matrix->row_words; word++) {
        for (uint64_t rest = shared_word(matrix, pair, word); left && rest; rest &= rest - 1) {
            GLOBAL const uint64_t *column =
                matrix->by_column + (size_t)(word * 64 + lowest_bit(rest)) * matrix->column_words +
                first;

            left = 0;
#pragma unroll
            for (uint32_t i = 0; i < WORDS_AT_ONCE; i++) {
                if (rows[i] != 0)
                    rows[i] &= READ_ONLY(column + i * WARP_LANES);
                left |= rows[i];
            }
        }
    }
}

ON_GPU bool has_enough_rows(Warp *warp, const PairMatrix *matrix, RowPair pair)
{
    uint32_t total = 0;

    for (uint32_t begin = 0; begin < matrix->column_words && total < matrix->min_rows;
         begin += WORDS_AT_ONCE * WARP_LANES) {
        uint32_t first = begin + OWN_LANE;
        uint64_t rows[WORDS_AT_ONCE];
        uint32_t count = 0;

        intersect_columns(matrix, pair, first, rows);
#pragma unroll
        for (uint32_t i = 0; i < WORDS_AT_ONCE; i++)
            count += bit_count(rows[i]) + repeats_in_word(matrix, first + i * WARP_LANES, rows[i]);
        total += warp_sum(warp, count);
    }
    return total >= matrix->min_rows;
}

/* Writes this lane's share of the first `words` of the rows that have the pattern. */
ON_GPU void write_rows(const PairMatrix *matrix, RowPair pair, uint32_t words, GLOBAL uint64_t *out)
{
    for (uint32_t first = OWN_LANE; first < words; first += WORDS_AT_ONCE * WARP_LANES) {
        uint64_t rows[WORDS_AT_ONCE];

        intersect_columns(matrix, pair, first, rows);
#pragma unroll
        for (uint32_t i = 0; i < WORDS_AT_ONCE; i++)
            if (first + i * WARP_LANES < words)
                out[first + i * WARP_LANES] = rows[i];
    }
}

ON_GPU bool meets_alike(const PairMatrix *matrix, RowPair other, RowPair pair)
{
    for (uint32_t word = 0; word < matrix->row_words; word++)
        if (shared_word(matrix, other, word) != shared_word(matrix, pair, word))
            return false;
    return true;
}

/* Whether `row` and one of this lane's completed rows below `end` meet as the pair does. */
ON_GPU bool has_alike_partner(const PairMatrix *matrix, RowPair pair, GLOBAL const uint64_t *rows,
                              uint32_t row, uint32_t end)
{
    bool found = false;

    /* Half-words keep more lanes busy when the matrix has few rows. */
    for (uint32_t at = OWN_LANE; at * 32 < end && !found; at += WARP_LANES) {
        for (uint32_t rest = (uint32_t)(rows[at / 2] >> at % 2 * 32); rest && !found;
             rest &= rest - 1) {
            RowPair other = {row, at * 32 + lowest_bit(rest)};

            found = other.second < end && meets_alike(matrix, other, pair);
        }
    }
    return found;
}

/* The first completed row from `row` on. There is one, as the pair's own are among them. */
ON_GPU uint32_t next_row(GLOBAL const uint64_t *rows, uint32_t row)
{
    uint64_t rest = rows[row / 64] >> row % 64;

    for (; rest == 0; rest = rows[row / 64])
        row += 64 - row % 64;
    return row + lowest_bit(rest);
}

ON_GPU bool is_first_pair(Warp *warp, const PairMatrix *matrix, RowPair pair, GLOBAL uint64_t *rows)
{
    bool is_first = true;

    warp_sync(warp);
    write_rows(matrix, pair, pair.first / 64 + 1, rows);
    warp_sync(warp);
    for (uint32_t row = 0; is_first && row <= pair.first; row++) {
        row = next_row(rows, row);

        uint32_t end = row == pair.first ? pair.second : row + (row < matrix->repeated_rows);
        is_first = warp_votes(warp, has_alike_partner(matrix, pair, rows, row, end)) == 0;
    }
    return is_first;
}

/* One of the ROW_PAIR_WARPS. Its pairs lie far apart, so that a small batch still reaches all. */
ON_GPU void find_first_pairs(Warp *warp, const RowPairLaunch *launch, uint32_t number)
{
    const PairMatrix matrix = launched_matrix(launch);
    GLOBAL uint64_t *rows = AT(launch, scratch) + (size_t)number * matrix.column_words;

    for (uint32_t begin = number; begin < launch->pair_count;
         begin += ROW_PAIR_WARPS * WARP_LANES) {
        uint32_t index = begin + OWN_LANE * ROW_PAIR_WARPS;
        RowPair own = pair_numbered(launch->first_pair + min(index, launch->pair_count - 1));

        for (uint32_t rest =
                 warp_votes(warp, index < launch->pair_count && shares_enough(&matrix, own));
             rest; rest &= rest - 1) {
            RowPair pair;

            pair.first = warp_value(warp, own.first, lowest_bit(rest));
            pair.second = warp_value(warp, own.second, lowest_bit(rest));

            bool is_found =
                has_enough_rows(warp, &matrix, pair) && is_first_pair(warp, &matrix, pair, rows);

            /* PoCL miscompiles a branch of one lane unless it has barriers of its own. */
            warp_sync(warp);
            if (is_found && OWN_LANE == 0)
                AT(launch, found)[shared_add(AT(launch, found_count), 1)] = pair;
            warp_sync(warp);
        }
    }
}
