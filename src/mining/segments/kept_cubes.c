/* Rows are compared one by one, so the sums are exact whatever has made the residuals change. */
#include "mining/segments/kept_cubes.h"

#include "mining/common/plan.h"

/* Keeping pays if a cell has so many rows, and updating while at most this share of rows moves. */
#define ROWS_PER_KEPT_CELL 8
#define MOST_MOVED_SHARE 0.75

static size_t most_moved_rows(const SegmentSearch *search)
{
    return (size_t)(MOST_MOVED_SHARE * search->root.count);
}

/* The cells of all cubes together, counted as in count_segments. */
static double count_cells(const CubeSet *cubes)
{
    double cells[CUBE_AXES + 1] = {1};

    for (uint32_t i = 0; i < cubes->choices; i++)
        for (int axes = CUBE_AXES; axes > 0; axes--)
            cells[axes] += cells[axes - 1] * cubes->search->columns.axes[i].bins;
    return cells[cubes->axis_count];
}

/* With weights, the shift differs from row to row. */
KeptCubes *keep_cubes(Worker *owner, SegmentSearch *search)
{
    CubeSet cubes = cubes_of(search, &(SegmentNode){0});
    double rows = search->root.count;
    double cells = count_cells(&cubes);
    double bytes = cells * (sizeof(double) + sizeof(uint32_t)) +
                   (double)cubes.count * 4 * CACHE_LINE +
                   rows * (cubes.choices + 4 * sizeof(uint32_t));
    bool pays =
        cubes.axis_count == CUBE_AXES && cells * ROWS_PER_KEPT_CELL < rows * (double)cubes.count;

    if (search->root.weights || search->query->top_k == 1 || bytes > (double)job_room(owner) / 2 ||
        !plan_switch(owner->job, CHOICE_KEPT_CUBES, pays))
        return NULL;

    KeptCubes *kept = NEW(owner, KeptCubes, 1);
    *kept = (KeptCubes){NEW_ZEROED(owner, KeptCube, cubes.count),
                        NEW_ZEROED(owner, uint32_t, search->root.count), NAN,
                        .moved_rows = NEW(owner, uint32_t, most_moved_rows(search)),
                        .moves = NEW(owner, uint32_t, most_moved_rows(search))};
    return kept;
}

/* A move that is too large to be summed exactly counts as if all rows had moved. */
static void compare_rows(Worker *worker, void *argument, size_t begin, size_t end)
{
    const SegmentSearch *search = argument;
    KeptCubes *kept = search->kept;
    const uint32_t *residuals = search->root.residuals;
    double largest = 2 * integer_limit(search->root.count);
    uint32_t rows[BLOCK_ROWS];
    uint32_t moves[BLOCK_ROWS];
    size_t count = 0;

    for (size_t row = begin; kept->is_update && row < end; row++) {
        double move = (double)residuals[row] - kept->residuals[row] - kept->shift;

        if (RARELY(fabs(move) >= largest)) {
            kept->moved_count += search->root.count;
            break;
        }
        rows[count] = (uint32_t)row;
        moves[count] = (uint32_t)(move + RESIDUAL_BIAS);
        count += move != 0;
    }

    size_t place = atomic_fetch_add(&kept->moved_count, count);
    if (place + count <= most_moved_rows(search)) {
        copy_ids(kept->moved_rows + place, rows, count);
        copy_ids(kept->moves + place, moves, count);
    }
    copy_ids(kept->residuals + begin, residuals + begin, end - begin);
    job_tick(worker, 2 * (end - begin));
}

void find_moved_rows(Worker *owner, SegmentSearch *search)
{
    KeptCubes *kept = search->kept;

    kept->is_update = !isnan(kept->offset);
    kept->shift = kept->offset - search->offset;
    kept->offset = search->offset;
    kept->moved_count = 0;
    parallel_for(owner, search->root.count, BLOCK_ROWS, compare_rows, search);
    kept->is_update &= kept->moved_count <= most_moved_rows(search);
}
