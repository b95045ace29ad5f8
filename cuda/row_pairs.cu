/*
 * BiBit's pair route. Each lane meets one pair of rows. The whole warp then takes each pair that
 * shares enough columns: it completes the pattern, and checks that no earlier pair had it.
 */
#include "launch.cuh"

namespace
{

constexpr unsigned THREADS = 256;

/* Words of a column that a lane intersects at once. */
constexpr int DEPTH = 4;

__device__ uint64_t shared_word(const PairMatrix &matrix, RowPair pair, uint32_t word)
{
    return __ldg(matrix.by_row + (size_t)pair.first * matrix.row_words + word) &
           __ldg(matrix.by_row + (size_t)pair.second * matrix.row_words + word);
}

__device__ bool shares_enough(const PairMatrix &matrix, RowPair pair)
{
    uint32_t columns = 0;

    for (uint32_t word = 0; word < matrix.row_words && columns < matrix.min_columns; word++)
        columns += __popcll(shared_word(matrix, pair, word));
    return columns >= matrix.min_columns && is_pair(&matrix, pair);
}

/* Intersects the pattern's columns, for this lane's words from `first` on. */
__device__ void intersect_columns(const PairMatrix &matrix, RowPair pair, uint32_t first,
                                  uint64_t (&rows)[DEPTH])
{
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        rows[i] = first + i * WARP < matrix.column_words ? ~0ULL : 0;
    for (uint32_t word = 0; word < matrix.row_words; word++) {
        for (uint64_t rest = shared_word(matrix, pair, word); rest; rest &= rest - 1) {
            const uint64_t *column = matrix.by_column +
                                     (size_t)(word * 64 + lowest_bit(rest)) * matrix.column_words +
                                     first;
            uint64_t any = 0;

#pragma unroll
            for (int i = 0; i < DEPTH; i++) {
                if (rows[i] != 0)
                    rows[i] &= __ldg(column + i * WARP);
                any |= rows[i];
            }
            if (!__any_sync(ALL_LANES, any != 0))
                return;
        }
    }
}

/* With `out`, writes the rows that have the pattern. Without, stops once they are enough. */
__device__ bool complete(const PairMatrix &matrix, RowPair pair, uint32_t words, uint64_t *out)
{
    uint32_t total = 0;

    for (uint32_t begin = 0; begin < words && (out || total < matrix.min_rows);
         begin += DEPTH * WARP) {
        uint32_t first = begin + threadIdx.x % WARP;
        uint64_t rows[DEPTH];
        uint32_t count = 0;

        intersect_columns(matrix, pair, first, rows);
#pragma unroll
        for (int i = 0; i < DEPTH; i++) {
            count += __popcll(rows[i]) + repeats_in_word(&matrix, first + i * WARP, rows[i]);
            if (out && first + i * WARP < words)
                out[first + i * WARP] = rows[i];
        }
        total += warp_sum(count);
    }
    return total >= matrix.min_rows;
}

__device__ bool meets_alike(const PairMatrix &matrix, RowPair other, RowPair pair)
{
    for (uint32_t word = 0; word < matrix.row_words; word++)
        if (shared_word(matrix, other, word) != shared_word(matrix, pair, word))
            return false;
    return true;
}

/* Whether `row` and one of the completed rows below `end` meet as the pair does. */
__device__ bool has_alike_partner(const PairMatrix &matrix, RowPair pair, const uint64_t *rows,
                                  uint32_t row, uint32_t end)
{
    bool found = false;

    /* Half-words keep more lanes busy when the matrix has few rows. */
    for (uint32_t half = threadIdx.x % WARP; half * 32 < end && !found; half += WARP) {
        for (uint32_t rest = rows[half / 2] >> half % 2 * 32; rest && !found; rest &= rest - 1) {
            uint32_t partner = half * 32 + lowest_bit(rest);

            found = partner < end && meets_alike(matrix, RowPair{row, partner}, pair);
        }
    }
    return __any_sync(ALL_LANES, found);
}

__device__ bool is_first_pair(const PairMatrix &matrix, RowPair pair, uint64_t *rows)
{
    uint32_t words = pair.first / 64 + 1;

    __syncwarp();
    complete(matrix, pair, words, rows);
    __syncwarp();
    for (uint32_t word = 0; word < words; word++) {
        for (uint64_t rest = rows[word]; rest; rest &= rest - 1) {
            uint32_t row = word * 64 + lowest_bit(rest);

            if (row == pair.first)
                return !has_alike_partner(matrix, pair, rows, row, pair.second);
            if (has_alike_partner(matrix, pair, rows, row, row + (row < matrix.repeated_rows)))
                return false;
        }
    }
    return false;
}

/* Each lane screens one pair, and the whole warp completes those that share enough columns. */
__global__ void __launch_bounds__(THREADS) find_pairs(RowPairLaunch launch)
{
    const PairMatrix matrix = launched_matrix(&launch);
    const uint32_t warp = (blockIdx.x * THREADS + threadIdx.x) / WARP;
    const uint32_t lane = threadIdx.x % WARP;
    uint64_t *rows = AT(&launch, scratch) + (size_t)warp * matrix.column_words;

    /* A warp's pairs lie far apart, so that a small batch still reaches every warp. */
    for (uint32_t begin = warp; begin < launch.pair_count; begin += ROW_PAIR_WARPS * WARP) {
        uint32_t index = begin + lane * ROW_PAIR_WARPS;
        RowPair own = pair_numbered(launch.first_pair + min(index, launch.pair_count - 1));

        for (unsigned rest =
                 __ballot_sync(ALL_LANES, index < launch.pair_count && shares_enough(matrix, own));
             rest; rest &= rest - 1) {
            int holder = __ffs(rest) - 1;
            RowPair pair = {__shfl_sync(ALL_LANES, own.first, holder),
                            __shfl_sync(ALL_LANES, own.second, holder)};

            if (complete(matrix, pair, matrix.column_words, nullptr) &&
                is_first_pair(matrix, pair, rows) && lane == 0)
                AT(&launch, found)[atomicAdd(AT(&launch, found_count), 1)] = pair;
        }
    }
}

} // namespace

cudaError_t launch_row_pairs(const RowPairLaunch &launch, cudaStream_t stream)
{
    find_pairs<<<ROW_PAIR_WARPS * WARP / THREADS, THREADS, 0, stream>>>(launch);
    return cudaGetLastError();
}
