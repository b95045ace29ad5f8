/*
 * Cubes, as the CPU and the GPUs share them. A cube is a histogram over three columns: each cell
 * has the count and the sum of the rows with one combination of bins. Once the cells are added up
 * along each axis, any box of them is a sum of its eight corners, with signs. Every segment on
 * those columns is such a box, so one pass over the rows scores them all.
 *
 * All sums are integers, and so the same on every device.
 */
#pragma once

#include "device/elementwise.h"

#define CUBE_AXES 3

/* A residual is stored with this added, so that none is negative. */
#define RESIDUAL_BIAS 0x80000000U

/* Each condition after the first costs a segment a tenth of its score. */
#define LENGTH_PENALTY_TENTHS 9

/* The bins from `low` up to `high`, which so many conditions select. */
typedef struct BinRange {
    uint16_t low;
    uint16_t high;
    uint32_t conditions;
} BinRange;

/* A cube of fewer columns has first axes of one bin, which every row is in. */
typedef struct CubeAxis {
    uint32_t column;
    uint32_t bins;
    uint32_t first_range; /* its ranges come in the order of their conditions */
    uint32_t end_range;
} CubeAxis;

typedef struct Cube {
    CubeAxis axes[CUBE_AXES];
    uint32_t first_cell; /* in a batch */
} Cube;

ANY_DEVICE uint32_t cube_cells(GLOBAL const Cube *cube)
{
    return cube->axes[0].bins * cube->axes[1].bins * cube->axes[2].bins;
}

/* The distance between neighbours along an axis. It is 0 for one bin, whatever its column holds. */
ANY_DEVICE uint32_t axis_stride(GLOBAL const Cube *cube, int axis)
{
    uint32_t stride = cube->axes[axis].bins > 1;

    for (int later = axis + 1; later < CUBE_AXES; later++)
        stride *= cube->axes[later].bins;
    return stride;
}

typedef struct __attribute__((aligned(16))) Cell {
    uint64_t sum;
    uint64_t count;
} Cell;

/* A group of threads fills one cube from so many rows. */
#define ROWS_PER_GROUP (1U << 19)

/* Adds the values of some rows to the cells of some cubes. */
typedef struct CubeFillLaunch {
    GLOBAL char *pool;
    IN_POOL(const Cube) cubes;
    IN_POOL(Cell) cells;
    IN_POOL(const uint8_t) columns;
    IN_POOL(const uint32_t) values;
    uint64_t column_stride; /* a multiple of 4, up to which the arrays may be read */
    uint32_t cube_count;
    uint32_t rows;
} CubeFillLaunch;

DECLARE_KERNEL(fill_cubes)

/* The other two kernels have so many elements for each cube, which share its work. */
#define CUBE_LANES 32U
#define CUBE_SLOTS 256U

typedef struct CubeScanLaunch {
    GLOBAL char *pool;
    size_t elements;
    IN_POOL(const Cube) cubes;
    IN_POOL(Cell) cells;
    uint32_t axis;
} CubeScanLaunch;

/* Adds to each cell those before it on one axis. */
ANY_DEVICE void cumulate_cubes(const CubeScanLaunch *launch, size_t index)
{
    GLOBAL const Cube *cube = AT(launch, cubes) + index / CUBE_SLOTS;
    uint32_t bins = cube->axes[launch->axis].bins;
    uint32_t stride = axis_stride(cube, (int)launch->axis);
    uint32_t lines = bins > 1 ? cube_cells(cube) / bins : 0;

    for (uint32_t line = index % CUBE_SLOTS; line < lines; line += CUBE_SLOTS) {
        GLOBAL Cell *cell =
            AT(launch, cells) + cube->first_cell + line / stride * stride * bins + line % stride;
        Cell total = {0, 0};

        for (uint32_t bin = 0; bin < bins; bin++, cell += stride) {
            total.sum += cell->sum;
            total.count += cell->count;
            *cell = total;
        }
    }
}

typedef struct CubeScoreLaunch {
    GLOBAL char *pool;
    size_t elements;
    IN_POOL(const Cube) cubes;
    IN_POOL(const Cell) cells;
    IN_POOL(const Cell) weight_cells;
    IN_POOL(const BinRange) ranges;
    IN_POOL(uint32_t) bests; /* the bits of a float for each cube */
    uint64_t total_weight;
    uint32_t min_count;
    uint32_t max_count;
    uint32_t conditions;
    uint32_t has_weights;
    uint32_t takes_negative_sums;
} CubeScoreLaunch;

/* A range that begins at bin 0 has no lower corners. */
ANY_DEVICE Cell box_total(GLOBAL const Cell *cells, GLOBAL const Cube *cube, BinRange first,
                          BinRange second, BinRange third)
{
    Cell total = {0, 0};

    for (uint32_t corner = 0; corner < 8; corner++) {
        uint32_t a = corner & 1 ? first.low : first.high;
        uint32_t b = corner & 2 ? second.low : second.high;
        uint32_t c = corner & 4 ? third.low : third.high;
        bool is_negative = (corner ^ corner >> 1 ^ corner >> 2) & 1;

        if (a > 0 && b > 0 && c > 0) {
            Cell cell = cells[cube->first_cell +
                              ((a - 1) * cube->axes[1].bins + b - 1) * cube->axes[2].bins + c - 1];

            total.sum += is_negative ? -cell.sum : cell.sum;
            total.count += is_negative ? -cell.count : cell.count;
        }
    }
    return total;
}

/* The score of segment_score, before its penalty, and only to a float's precision. */
ANY_DEVICE float rough_score(const CubeScoreLaunch *launch, GLOBAL const Cube *cube, BinRange first,
                             BinRange second, BinRange third)
{
    Cell box = box_total(AT(launch, cells), cube, first, second, third);
    int64_t sum = (int64_t)(box.sum - box.count * RESIDUAL_BIAS);

    if (launch->takes_negative_sums && sum < 0)
        sum = -sum;
    if (box.count < launch->min_count || box.count > launch->max_count || sum <= (int64_t)box.count)
        return 0;

    uint64_t weight = launch->has_weights
                          ? box_total(AT(launch, weight_cells), cube, first, second, third).sum
                          : box.count;
    if (weight == 0 || weight == launch->total_weight)
        return 0;
    return (float)sum * (float)sum / ((float)weight * (float)(launch->total_weight - weight));
}

/* Finds each cube's best score. Neighbouring elements take neighbouring ranges of the last axis. */
ANY_DEVICE void score_cubes(const CubeScoreLaunch *launch, size_t index)
{
    GLOBAL const Cube *cube = AT(launch, cubes) + index / CUBE_SLOTS;
    GLOBAL const CubeAxis *axes = cube->axes;
    GLOBAL const BinRange *ranges = AT(launch, ranges);
    uint32_t least_last = ranges[axes[2].first_range].conditions;
    union {
        float score;
        uint32_t bits;
    } best = {0};

    for (uint32_t a = axes[0].first_range + index % CUBE_SLOTS / CUBE_LANES; a < axes[0].end_range;
         a += CUBE_SLOTS / CUBE_LANES) {
        for (uint32_t b = axes[1].first_range; b < axes[1].end_range; b++) {
            uint32_t used = ranges[a].conditions + ranges[b].conditions;

            if (used + least_last > launch->conditions)
                break;
            for (uint32_t c = axes[2].first_range + index % CUBE_LANES;
                 c < axes[2].end_range && used + ranges[c].conditions <= launch->conditions;
                 c += CUBE_LANES) {
                float score = rough_score(launch, cube, ranges[a], ranges[b], ranges[c]);

                for (uint32_t i = used + ranges[c].conditions; i > 0; i--)
                    score *= LENGTH_PENALTY_TENTHS / 10.0F;
                best.score = MAX(best.score, score);
            }
        }
    }
    /* Positive floats sort as their bits do. */
    if (best.bits > 0)
        shared_raise(AT(launch, bests) + index / CUBE_SLOTS, best.bits);
}

#define CUBE_KERNELS(X) X(cumulate_cubes, CubeScanLaunch) X(score_cubes, CubeScoreLaunch)

CUBE_KERNELS(DECLARE_ELEMENTWISE)
