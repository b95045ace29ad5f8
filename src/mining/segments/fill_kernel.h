/*
 * Fills cubes on a GPU. A group counts in its local memory, where atomic additions are many times
 * as fast as in the pool, and adds what it has to the pool at the end. A cube that is too large for
 * that takes several passes. One that is small is kept in several copies, so that the lanes of a
 * warp seldom meet in one cell.
 */
#pragma once

#include "device/warp.h"
#include "mining/segments/kernels.h"

/* These fill the local memory that CUDA and OpenCL guarantee. */
#ifdef IN_OPENCL_C
#define LOCAL_CELLS 4096U
#else
#define LOCAL_CELLS 6144U
#endif

/* Beyond so many passes, it is faster to add each row to the pool. */
#define MOST_FILL_PASSES 8U

/*
 * Local memory adds 32 bits at a time. One word of a cell has the low bits of its sum. The other
 * has the count in its upper half, and the carries from the sum in its lower half.
 */
typedef struct LocalCells {
    uint32_t lows[LOCAL_CELLS];
    uint32_t highs[LOCAL_CELLS];
} LocalCells;

#define HALF_WORD 0xFFFFU

ON_GPU void add_to_pool(GLOBAL Cell *cell, uint64_t sum, uint64_t count)
{
    shared_add_wide(&cell->sum, sum);
    shared_add_wide(&cell->count, count);
}

/* When either half wraps around, the pool gets what the word has lost by that. */
ON_GPU void add_locally(LOCAL LocalCells *room, uint32_t place, uint32_t value, GLOBAL Cell *cell)
{
    uint32_t carry = local_add(&room->lows[place], value) + value < value;
    uint32_t before = local_add(&room->highs[place], HALF_WORD + 1 + carry);

    if (before >> 16 == HALF_WORD || (before & HALF_WORD) == HALF_WORD) {
        uint32_t after = before + HALF_WORD + 1 + carry;

        add_to_pool(cell, ((uint64_t)carry + (before & HALF_WORD) - (after & HALF_WORD)) << 32,
                    (uint64_t)1 + (before >> 16) - (after >> 16));
    }
}

/* Takes the rows that lie in so many cells from `first` on. With no copies, it adds to the pool. */
ON_GPU void add_rows(const CubeFillLaunch *launch, GLOBAL const Cube *cube, uint32_t begin,
                     uint32_t end, uint32_t first, uint32_t count, uint32_t copies,
                     LOCAL LocalCells *room)
{
    GLOBAL Cell *cells = AT(launch, cells) + cube->first_cell + first;
    GLOBAL const uint32_t *columns[CUBE_AXES];
    uint32_t strides[CUBE_AXES];
    uint32_t copy = THREAD_IN_GROUP & (copies - 1);

    for (int axis = 0; axis < CUBE_AXES; axis++) {
        columns[axis] = (GLOBAL const uint32_t *)(AT(launch, columns) +
                                                  cube->axes[axis].column * launch->column_stride);
        strides[axis] = axis_stride(cube, axis);
    }

    /* A thread loads four rows at once. */
    for (uint32_t row = begin + 4 * THREAD_IN_GROUP; row < end; row += 4 * GROUP_THREADS) {
        uint4 loaded = READ_ONLY((GLOBAL const uint4 *)(AT(launch, values) + row));
        uint32_t values[] = {loaded.x, loaded.y, loaded.z, loaded.w};
        uint32_t a = READ_ONLY(columns[0] + row / 4);
        uint32_t b = READ_ONLY(columns[1] + row / 4);
        uint32_t c = READ_ONLY(columns[2] + row / 4);

#pragma unroll
        for (uint32_t i = 0; i < 4; i++) {
            uint32_t cell = (a >> 8 * i & 0xFF) * strides[0] + (b >> 8 * i & 0xFF) * strides[1] +
                            (c >> 8 * i & 0xFF) - first;

            if (row + i >= end || cell >= count)
                continue;
            if (copies > 0)
                add_locally(room, cell * copies + copy, values[i], cells + cell);
            else
                add_to_pool(cells + cell, values[i], 1);
        }
    }
}

ON_GPU void fill_cube_from_rows(const CubeFillLaunch *launch, uint32_t index, uint32_t part,
                                LOCAL LocalCells *room)
{
    GLOBAL const Cube *cube = AT(launch, cubes) + index;
    uint32_t begin = part * ROWS_PER_GROUP;
    uint32_t end = MIN(begin + ROWS_PER_GROUP, launch->rows);
    uint32_t cells = cube_cells(cube);
    uint32_t copies = cells <= MIN(MOST_FILL_PASSES * LOCAL_CELLS, end - begin);

    while (copies > 0 && copies < WARP_LANES && 2 * copies * cells <= LOCAL_CELLS)
        copies *= 2;
    for (uint32_t first = 0, count; first < cells; first += count) {
        count = copies > 0 ? MIN(cells - first, LOCAL_CELLS) : cells;
        for (uint32_t place = THREAD_IN_GROUP; place < count * copies; place += GROUP_THREADS)
            room->lows[place] = room->highs[place] = 0;
        GROUP_SYNC();
        add_rows(launch, cube, begin, end, first, count, copies, room);
        GROUP_SYNC();
        for (uint32_t cell = THREAD_IN_GROUP; copies > 0 && cell < count; cell += GROUP_THREADS) {
            Cell total = {0, 0};

            for (uint32_t place = cell * copies; place < (cell + 1) * copies; place++) {
                total.sum += room->lows[place] + ((uint64_t)(room->highs[place] & HALF_WORD) << 32);
                total.count += room->highs[place] >> 16;
            }
            if (total.sum > 0 || total.count > 0)
                add_to_pool(AT(launch, cells) + cube->first_cell + first + cell, total.sum,
                            total.count);
        }
        GROUP_SYNC();
    }
}
