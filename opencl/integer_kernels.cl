/*
 * The entry points of all kernels that need no doubles. Their work lies in the families' headers.
 */
#include "entry.cl"
#include "geometry.h"
#include "mining/biclusters/pair_kernel.h"
#include "mining/itemsets/gpu/tile_kernel.h"
#include "mining/segments/fill_kernel.h"
#include "mining/sequences/gpu/extension_kernel.h"
#include "scans.cl"

#define DEFINE_ON_GPU(function, Launch)                                                            \
    KERNEL(function##_on_gpu, Launch, GROUP_THREADS)                                               \
    {                                                                                              \
        UNPACK(function##_on_gpu, Launch);                                                         \
        if (get_global_id(0) < launch->elements)                                                   \
            function(launch, get_global_id(0));                                                    \
    }

ELEMENTWISE_KERNELS(DEFINE_ON_GPU)

/*
 * A lane's sums are below 2^16, so two share a word. Each lane writes a column of `room`, and adds
 * up a row. The extra column keeps those accesses in different banks.
 */
typedef uint32_t TileRoom[POPC_TILE * POPC_TILE / 2][WARP_LANES + 1];

ON_GPU void count_tile(const ProductLaunch *launch, size_t slice_words, const uint32_t side,
                       LOCAL TileRoom *rooms)
{
    uint32_t warp = THREAD_IN_GROUP / WARP_LANES;
    uint32_t index = get_group_id(0) * TILE_WARPS + warp;
    TileWork work =
        tile_work(launch, min(index, launch->tile_count - 1), get_group_id(1), slice_words);
    uint32_t sums[POPC_TILE][POPC_TILE] = {{0}};
    uint32_t even = 0;
    uint32_t odd = 0;

    if (index >= launch->tile_count)
        work.length = 0;
    count_tile_share(&work, side, sums);
#pragma unroll
    for (uint32_t cell = 0; cell < POPC_TILE * POPC_TILE; cell += 2)
        if (cell < side * side)
            rooms[warp][cell / 2][OWN_LANE] =
                sums[cell / side][cell % side] | sums[cell / side][cell % side + 1] << 16;
    GROUP_SYNC();

    uint32_t cell = 2 * OWN_LANE;
    for (uint32_t lane = 0; cell < side * side && lane < WARP_LANES; lane++) {
        even += rooms[warp][OWN_LANE][lane] & 0xFFFF;
        odd += rooms[warp][OWN_LANE][lane] >> 16;
    }
    add_to_cell(&work, AT(launch, counts), cell / side, cell % side, even);
    add_to_cell(&work, AT(launch, counts), cell / side, cell % side + 1, odd);
}

KERNEL(large_tiles, ProductLaunch, TILE_THREADS)
{
    UNPACK(large_tiles, ProductLaunch);
    LOCAL TileRoom rooms[TILE_WARPS];

    count_tile(launch, size, POPC_TILE, rooms);
}

KERNEL(small_tiles, ProductLaunch, TILE_THREADS)
{
    UNPACK(small_tiles, ProductLaunch);
    LOCAL TileRoom rooms[TILE_WARPS];

    count_tile(launch, size, SMALL_TILE, rooms);
}

KERNEL(count_slices, SliceLaunch, GROUP_THREADS)
{
    UNPACK(count_slices, SliceLaunch);
    uint32_t candidate;

    if (numbered_slice_matches(launch, get_global_id(0), &candidate))
        shared_add(&AT(launch, counts)[candidate], 1);
}

KERNEL(extend_short, ExtensionLaunch, GROUP_THREADS)
{
    UNPACK(extend_short, ExtensionLaunch);
    LOCAL LiveWords live;

    extend_in_chunks(launch, get_group_id(0), get_group_id(1), get_num_groups(1), &live);
}

KERNEL(find_pairs, RowPairLaunch, WARP_LANES)
{
    UNPACK(find_pairs, RowPairLaunch);
    LOCAL uint32_t total;
    Warp warp = {&total, 0};

    if (OWN_LANE == 0)
        total = 0;
    find_first_pairs(&warp, launch, get_group_id(0));
}

KERNEL(fill_cubes, CubeFillLaunch, GROUP_THREADS)
{
    UNPACK(fill_cubes, CubeFillLaunch);
    LOCAL LocalCells room;

    fill_cube_from_rows(launch, get_group_id(0), get_group_id(1), &room);
}

/* For measuring a card. The result is written so that the work cannot be left out. */
__kernel void count_for_a_while(GLOBAL uint32_t *result, uint32_t rounds)
{
    uint4 sums = (uint4)(1, 2, 3, 4) * (uint32_t)get_global_id(0);

    for (uint32_t round = 0; round < rounds; round++)
        sums += popcount(sums ^ round);
    if (sums.x + sums.y + sums.z + sums.w == 1)
        *result = 1;
}
