/* The work that a device can be given. C and CUDA share this; pointers are device addresses. */
#ifndef PG_MINE_KERNELS_H
#define PG_MINE_KERNELS_H

#include <math.h>

#include "base/util.h"

#ifdef __CUDACC__
#define ANY_DEVICE static inline __host__ __device__
#else
#define ANY_DEVICE static inline
#endif

ANY_DEVICE uint32_t lowest_bit(uint64_t bits)
{
#ifdef __CUDA_ARCH__
    return __ffsll((long long)bits) - 1;
#else
    return (uint32_t)__builtin_ctzll(bits);
#endif
}

/* Bitmaps on a device are padded with zeros to whole groups of this many words. */
#define DEVICE_WORD_GROUP 64

#define TENSOR_TILE 32
#define POPC_TILE 8
#define SMALL_TILE 4
#define CANDIDATE_OUTPUT_SLOTS                                                                     \
    1051 /* fills an H200; prime, so that blocks share a triangle evenly */
#define SELECT_SCRATCH_BYTES (128 * KILOBYTE)
#define MAX_SELECT_CELLS (8 * MEGABYTE)
#define MAX_POLYNOMIAL_DEGREE 15
#define POWER_SUM_BLOCKS 256
#define ROW_PAIR_WARPS 4096

typedef enum KernelKind {
    KERNEL_ZERO,
    KERNEL_SELECT,
    KERNEL_TILES,
    KERNEL_CANDIDATE_BLOCKS,
    KERNEL_SLICES,
    KERNEL_SET_BITS,
    KERNEL_EXTENSIONS,
    KERNEL_ROW_PAIRS,
    KERNEL_POWER_SUMS,
} KernelKind;

typedef struct ZeroLaunch {
    void *memory;
    size_t bytes;
} ZeroLaunch;

typedef struct Hit {
    uint32_t cell;
    uint32_t count;
} Hit;

/* Lists the cells whose count reaches the minimum, in order. */
typedef struct SelectLaunch {
    const uint32_t *counts;
    uint32_t cells;
    uint32_t min_count;
    Hit *hits;
    uint32_t *hit_count;
    void *scratch;
} SelectLaunch;

/*
 * A 1-bit matrix product. The ids from `first_id` on name the prefix's bitmaps and then the
 * columns'. The rows are some of the columns. A cell counts the bits that its row, its column and
 * the whole prefix share. A triangular product has cells only where column < row.
 */
typedef struct Product {
    uint32_t first_id;
    uint32_t prefix_length;
    uint32_t columns;
    uint32_t first_row;
    uint32_t rows;
    uint32_t triangular;
    uint32_t first_cell;
} Product;

ANY_DEVICE bool product_has_cell(const Product *product, uint32_t row, uint32_t column)
{
    return row < product->first_row + product->rows && column < product->columns &&
           (!product->triangular || column < row);
}

ANY_DEVICE uint32_t product_cell(const Product *product, uint32_t row, uint32_t column)
{
    return product->first_cell + (row - product->first_row) * product->columns + column;
}

typedef struct Tile {
    uint32_t product;
    uint32_t row;
    uint32_t column;
} Tile;

/* Adds to `counts`, by tiles of `tile_side` or with a block per candidate. */
typedef struct ProductLaunch {
    const uint64_t *bitmaps;
    size_t stride;
    size_t words;
    const Product *products;
    uint32_t product_count;
    const uint32_t *ids;
    uint32_t id_count;
    uint32_t *counts;
    uint32_t cells;

    const Tile *tiles;
    uint32_t tile_count;
    uint32_t tile_side;

    uint64_t *slots; /* for candidate blocks: id_count + CANDIDATE_OUTPUT_SLOTS bitmaps */
} ProductLaunch;

/*
 * Candidate slicing. Item i's sorted basket ids are baskets[starts[i]] up to baskets[starts[i +
 * 1]]. A candidate is `length` items, the rarest first, and has one slice per basket of that item.
 */
typedef struct SliceLaunch {
    const uint32_t *baskets;
    const uint32_t *starts;
    const uint32_t *candidates;
    const uint32_t *first_slices; /* a prefix sum, with the total at the end */
    uint32_t candidate_count;
    uint32_t length;
    uint32_t slice_count;
    uint32_t *counts;
} SliceLaunch;

/* The index of the last element that is at most `value`, or 0 if there is none. */
ANY_DEVICE uint32_t last_at_most(const uint32_t *sorted, uint32_t count, uint32_t value)
{
    uint32_t at = 0;

    for (; count > 1; count -= count / 2)
        at += sorted[at + count / 2] <= value ? count / 2 : 0;
    return at;
}

ANY_DEVICE bool slice_matches(const SliceLaunch *launch, uint32_t candidate, uint32_t slice)
{
    const uint32_t *items = launch->candidates + (size_t)candidate * launch->length;
    uint32_t basket = launch->baskets[launch->starts[items[0]] + slice];

    for (uint32_t i = 1; i < launch->length; i++) {
        const uint32_t *list = launch->baskets + launch->starts[items[i]];
        uint32_t count = launch->starts[items[i] + 1] - launch->starts[items[i]];

        if (list[last_at_most(list, count, basket)] != basket)
            return false;
    }
    return true;
}

/* An item in one step of a sequence. */
typedef struct Event {
    uint32_t item;
    uint32_t step;
} Event;

/*
 * Builds item bitmaps. Sequence s has the events from first_events[s] on, and its step 0 lies at
 * bit first_bits[s].
 */
#define NO_BIT UINT64_MAX /* leaves a sequence out */

typedef struct SetBitsLaunch {
    const Event *events;
    const uint32_t *first_events;
    const uint64_t *first_bits;
    uint32_t sequence_count;
    uint64_t *bitmaps;
    size_t stride;
} SetBitsLaunch;

/* In a pattern or a list of candidates, marks an item that begins a new step. */
#define NEW_STEP 0x80000000U

/* SPAM's S-step: in each section, the bits above the lowest set one. */
ANY_DEVICE uint64_t after_first(uint64_t bits, uint64_t section_ends)
{
    uint64_t fenced = bits | section_ends;

    return ~((fenced - (section_ends << 1 | 1)) ^ fenced);
}

/* The highest bit of each section that has any bit set. */
ANY_DEVICE uint64_t occupied_sections(uint64_t bits, uint64_t section_ends)
{
    return (((bits & ~section_ends) + ~section_ends) | bits) & section_ends;
}

/* One pattern, and some of the items that may extend it. All are indexes into `ids`. */
typedef struct ExtensionTask {
    uint32_t pattern;
    uint32_t length;
    uint32_t candidates;
    uint32_t candidate_count;
    uint32_t first_cell;
} ExtensionTask;

/*
 * Adds to each candidate's cell the sequences that match the extended pattern. The first
 * `short_words` hold sections; long sequence i has the words from long_starts[i] on.
 */
typedef struct ExtensionLaunch {
    const uint64_t *bitmaps;
    size_t stride;
    const uint64_t *section_ends;
    uint32_t short_words;
    const uint32_t *long_starts;
    uint32_t long_count;
    const ExtensionTask *tasks;
    uint32_t task_count;
    const uint32_t *ids;
    bool transaction_wise;
    uint32_t *counts;
} ExtensionLaunch;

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
    PairMatrix matrix;
    uint64_t first_pair;
    uint32_t pair_count;
    uint64_t *scratch; /* ROW_PAIR_WARPS times column_words */
    RowPair *found;
    uint32_t *found_count;
} RowPairLaunch;

/* Points are summed as t = (x - x_center) * x_factor, and likewise y. Factors are powers of two. */
typedef struct PointFrame {
    double x_center;
    double x_factor;
    double y_center;
    double y_factor;
    double weight_factor;
} PointFrame;

typedef struct Points {
    const double *x;
    const double *y;
    const double *weights; /* NULL is all 1 */
    size_t count;
} Points;

/* The sums of w t^j for j <= 2 degree, then of w y t^j for j <= degree, then of w y^2. */
#define POWER_SUM_COUNT(degree) (3 * (degree) + 3)

/* Writes the power sums as pairs of a high and a low double. */
typedef struct PowerSumLaunch {
    Points points;
    PointFrame frame;
    int degree;
    double *partial_sums; /* POWER_SUM_BLOCKS times as large as `sums` */
    double *sums;
} PowerSumLaunch;

typedef struct Launch {
    KernelKind kind;
    union {
        ZeroLaunch zero;
        SelectLaunch select;
        ProductLaunch product;
        SliceLaunch slices;
        SetBitsLaunch set_bits;
        ExtensionLaunch extensions;
        RowPairLaunch row_pairs;
        PowerSumLaunch power_sums;
    };
} Launch;

#endif
