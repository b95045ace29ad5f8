/* The block-per-candidate kernel is only a baseline, and CUDA's alone. */
#include "launches.h"

#include "device/warp.h"
#include "geometry.h"
#include "mining/fits/kernels.h"

static Passes one_thread_each(const char *function, size_t elements)
{
    return (Passes){{{function, GROUP_THREADS, {divide_up(elements, GROUP_THREADS), 1}}}};
}

/* Even no elements have one part, so that a total is written. */
static Passes in_parts(const char *first, const char *second, size_t elements, size_t per_thread)
{
    size_t size = round_up(elements / MOST_PARTS + 1, GROUP_THREADS * per_thread);
    size_t parts = MAX(divide_up(elements, size), 1);

    return (Passes){{{first, GROUP_THREADS, {parts > 1 ? parts : 0, 1}, size},
                     {second, GROUP_THREADS, {parts, 1}, size}}};
}

static Passes plan_select(const void *launch)
{
    return in_parts("count_hits", "write_hits", ((const SelectLaunch *)launch)->cells,
                    CELLS_PER_THREAD);
}

static Passes plan_sums(const void *launch)
{
    return in_parts("add_up_parts", "write_sums", ((const SumsLaunch *)launch)->count,
                    SUMS_PER_THREAD);
}

static Passes plan_tiles(const void *argument)
{
    const ProductLaunch *launch = argument;
    size_t slice_words = tile_slice_words(launch);

    return (Passes){
        {{launch->tile_side == POPC_TILE ? "large_tiles" : "small_tiles",
          TILE_THREADS,
          {divide_up(launch->tile_count, TILE_WARPS), divide_up(launch->words, slice_words)},
          slice_words}}};
}

static Passes plan_slices(const void *launch)
{
    return one_thread_each("count_slices", ((const SliceLaunch *)launch)->slice_count);
}

static Passes plan_extensions(const void *argument)
{
    const ExtensionLaunch *launch = argument;

    return (Passes){
        {{"extend_short", GROUP_THREADS, {launch->task_count, groups_per_task(launch)}}}};
}

static Passes plan_row_pairs(const void *launch)
{
    size_t warps = MIN(((const RowPairLaunch *)launch)->pair_count, ROW_PAIR_WARPS);

    return (Passes){{{"find_pairs", WARP_LANES, {warps, 1}}}};
}

static Passes plan_power_sums(const void *launch)
{
    int degree = ((const PowerSumLaunch *)launch)->degree;

    return (Passes){{{"sum_points", WARP_LANES, {POWER_SUM_BLOCKS, (size_t)power_sum_runs(degree)}},
                     {"sum_blocks", WARP_LANES, {(size_t)POWER_SUM_COUNT(degree), 1}}}};
}

static Passes plan_product_sums(const void *launch)
{
    size_t terms = (size_t)((const ProductSumLaunch *)launch)->variables + 2;

    return (Passes){{{"sum_products", WARP_LANES, {terms, terms}}}};
}

static Passes plan_cube_fill(const void *argument)
{
    const CubeFillLaunch *launch = argument;

    return (Passes){{{"fill_cubes",
                      GROUP_THREADS,
                      {launch->cube_count, divide_up(launch->rows, ROWS_PER_GROUP)}}}};
}

#define DEFINE_PLAN(function, Launch)                                                              \
    static Passes plan_##function(const void *launch)                                              \
    {                                                                                              \
        return one_thread_each(#function "_on_gpu", ((const Launch *)launch)->elements);           \
    }
#define LIST_PLAN(function, Launch) {#function, sizeof(Launch), plan_##function},

ELEMENTWISE_KERNELS(DEFINE_PLAN)

static const Launcher launchers[] = {
    {"select", sizeof(SelectLaunch), plan_select},
    {"sums", sizeof(SumsLaunch), plan_sums},
    {"tiles", sizeof(ProductLaunch), plan_tiles},
    {"slices", sizeof(SliceLaunch), plan_slices},
    {"extensions", sizeof(ExtensionLaunch), plan_extensions},
    {"row_pairs", sizeof(RowPairLaunch), plan_row_pairs},
    {"power_sums", sizeof(PowerSumLaunch), plan_power_sums, DOUBLE_PROGRAM},
    {"product_sums", sizeof(ProductSumLaunch), plan_product_sums, DOUBLE_PROGRAM},
    {"fill_cubes", sizeof(CubeFillLaunch), plan_cube_fill},
    ELEMENTWISE_KERNELS(LIST_PLAN)};

const Launcher *find_launcher(const Kernel *kernel)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (strcmp(launchers[i].kernel, kernel->name) == 0)
            return &launchers[i];
    return NULL;
}
