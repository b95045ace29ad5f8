/*
 * Cubes on GPUs. A device fills a batch of cubes, scores them in floats, and sends back only each
 * one's best score. The CPU then searches the few cubes that come close to the best of all, so the
 * answer is the CPU's own.
 *
 * The root's columns stay on the device if they fit. Other rows stream through it in blocks.
 */
#include "device/device.h"
#include "mining/segments/search.h"

/* A launch has at most so many cubes and rows, so that it takes some milliseconds. */
#define MOST_BATCH_CUBES 8192
#define MOST_BLOCK_ROWS (4 * (size_t)ROWS_PER_GROUP)
#define MOST_BATCH_CELLS (32 * MEGABYTE)

/* Rows are padded to a multiple of this, which keeps the kernel's loads aligned. */
#define ROW_ALIGNMENT 256

/* Far more than the rounding of a score in floats. */
#define FLOAT_SLACK 1e-5

/* All devices lay out their pools alike. */
typedef struct CubeDevices {
    size_t batch_cubes;
    size_t batch_cells;
    size_t block_rows;
    PoolOffset ranges;
    PoolOffset root_columns;
    size_t root_stride; /* 0 if they stream */
} CubeDevices;

typedef struct RoughScore {
    size_t cube;
    double score;
} RoughScore;

typedef VECTOR(RoughScore) RoughScores;

typedef struct DeviceSearch {
    const CubeSet *cubes;
    RoughScores *close; /* for each thread, the cubes that were close to the bar at the time */
    RoughScores all_close;
} DeviceSearch;

CUBE_KERNELS(DEFINE_ELEMENTWISE)

static void fill_cubes_on_host(Worker *worker, const void *argument)
{
    const CubeFillLaunch *launch = argument;

    for (const Cube *cube = AT(launch, cubes); cube < AT(launch, cubes) + launch->cube_count;
         cube++) {
        for (size_t row = 0; row < launch->rows; row++, job_tick(worker, 10)) {
            Cell *cell = AT(launch, cells) + cube->first_cell;

            for (int axis = 0; axis < CUBE_AXES; axis++)
                cell += AT(launch, columns)[cube->axes[axis].column * launch->column_stride + row] *
                        axis_stride(cube, axis);
            cell->sum += AT(launch, values)[row];
            cell->count++;
        }
    }
}

const Kernel fill_cubes_kernel = {"fill_cubes", fill_cubes_on_host};

CubeDevices *prepare_devices(Worker *owner, SegmentSearch *search)
{
    Job *job = owner->job;
    CubeSet root = cubes_of(search, &(SegmentNode){0});
    size_t rows = round_up(search->root.count, ROW_ALIGNMENT);
    size_t cell_bytes = (search->root.weights ? 2 : 1) * sizeof(Cell);
    size_t range_bytes = search->columns.ranges.count * sizeof(BinRange);
    size_t row_bytes = root.choices + sizeof(uint32_t);
    size_t limit = devices_limit(job);
    CubeDevices *layout = NEW_ZEROED(owner, CubeDevices, 1);

    if (root.count == 0)
        return layout;

    /* Cells get a quarter of the pool, a block of rows an eighth, and the root's columns half. */
    layout->batch_cubes = MIN(root.count, MOST_BATCH_CUBES);
    layout->batch_cells = MAX(
        MIN(MIN(layout->batch_cubes * root.most_cells, MOST_BATCH_CELLS), limit / 4 / cell_bytes),
        root.most_cells);
    layout->block_rows =
        round_up(CLAMP(limit / 8 / row_bytes, 1, MIN(rows, MOST_BLOCK_ROWS)), ROW_ALIGNMENT);

    size_t bytes = range_bytes + layout->batch_cubes * (sizeof(Cube) + sizeof(uint32_t)) +
                   layout->batch_cells * cell_bytes + layout->block_rows * row_bytes;
    if (bytes + rows * root.choices + POOL_SLACK <= limit)
        layout->root_stride = rows;
    devices_reserve(owner, bytes + layout->root_stride * root.choices);
    for (Device *device = job->devices; device < job->devices + job->device_count; device++) {
        layout->ranges = device_place(owner, device, search->columns.ranges.data, range_bytes);
        layout->root_columns = device_take(owner, device, layout->root_stride * root.choices);
        for (size_t i = 0; layout->root_stride > 0 && i < root.choices; i++)
            device_upload(owner, device, layout->root_columns + (PoolOffset)(i * rows),
                          (HostRows){(const char *)search->root.columns[i], search->root.count, 1});
    }
    return layout;
}

static void fill_layer(Worker *worker, Device *device, CubeFillLaunch launch, PoolOffset cells,
                       const uint32_t *values)
{
    device_upload(worker, device, launch.values.offset,
                  (HostRows){(const char *)values, launch.rows * sizeof *values, 1});
    launch.cells.offset = cells;
    device_launch(worker, device, &fill_cubes_kernel, &launch);
}

/* The weights have cubes of their own, which are filled as those of the residuals are. */
static void fill_batch(Worker *worker, Device *device, const CubeSet *cubes,
                       const CubeScoreLaunch *batch)
{
    const CubeDevices *layout = cubes->search->devices;
    const CubeRows *rows = &cubes->rows;
    bool is_resident = layout->root_stride > 0 && !cubes->node->rows.ids;
    size_t end_column = cubes->first + cubes->choices;
    CubeFillLaunch launch = {
        .cubes = {batch->cubes.offset},
        .columns = {device_take(worker, device, end_column * layout->block_rows)},
        .values = {device_take(worker, device, layout->block_rows * sizeof(uint32_t))},
        .column_stride = is_resident ? layout->root_stride : layout->block_rows,
        .cube_count = (uint32_t)(batch->elements / CUBE_SLOTS)};

    for (size_t row = 0; row < rows->count; row += layout->block_rows) {
        launch.rows = (uint32_t)MIN(layout->block_rows, rows->count - row);
        if (is_resident)
            launch.columns.offset = layout->root_columns + (PoolOffset)row;
        for (size_t i = cubes->first; !is_resident && i < end_column; i++)
            device_upload(worker, device,
                          launch.columns.offset + (PoolOffset)(i * layout->block_rows),
                          (HostRows){(const char *)rows->columns[i] + row, launch.rows, 1});
        fill_layer(worker, device, launch, batch->cells.offset, rows->residuals + row);
        if (rows->weights)
            fill_layer(worker, device, launch, batch->weight_cells.offset, rows->weights + row);
    }
}

static void score_batch(Worker *worker, const CubeSet *cubes, const Cube *batch, size_t count,
                        float *scores)
{
    const SegmentSearch *search = cubes->search;
    size_t cell_bytes =
        (batch[count - 1].first_cell + cube_cells(&batch[count - 1])) * sizeof(Cell);
    Device *device = device_acquire(worker);
    CubeScoreLaunch launch = {.elements = count * CUBE_SLOTS,
                              .ranges = {search->devices->ranges},
                              .total_weight = (uint64_t)search->total_weight,
                              .min_count = search->query->min_count,
                              .max_count = search->root.count - search->query->min_count,
                              .conditions = cubes->conditions,
                              .has_weights = cubes->rows.weights != NULL,
                              .takes_negative_sums = search->query->direction == DIRECTION_BOTH};

    launch.cubes.offset = device_place(worker, device, batch, count * sizeof *batch);
    launch.bests.offset = device_take_zeroed(worker, device, count * sizeof *scores);
    launch.cells.offset = device_take_zeroed(worker, device, cell_bytes);
    if (launch.has_weights)
        launch.weight_cells.offset = device_take_zeroed(worker, device, cell_bytes);
    fill_batch(worker, device, cubes, &launch);
    for (uint32_t layer = 0; layer <= launch.has_weights; layer++)
        for (uint32_t axis = CUBE_AXES - cubes->axis_count; axis < CUBE_AXES; axis++)
            device_launch(worker, device, &cumulate_cubes_kernel,
                          &(CubeScanLaunch){.elements = launch.elements,
                                            .cubes = {launch.cubes.offset},
                                            .cells = {layer == 0 ? launch.cells.offset
                                                                 : launch.weight_cells.offset},
                                            .axis = axis});
    device_launch(worker, device, &score_cubes_kernel, &launch);
    device_fetch(worker, device, scores, launch.bests.offset, count * sizeof *scores);
    device_release(worker, device);
}

static bool is_close(const SegmentSearch *search, double rough_score)
{
    return rough_score > 0 && rough_score * (1 + FLOAT_SLACK) >= search->bar;
}

static void score_cube_range(Worker *worker, void *argument, size_t begin, size_t end)
{
    DeviceSearch *work = argument;
    const CubeSet *cubes = work->cubes;
    SegmentSearch *search = cubes->search;
    Cube *batch = NEW(worker, Cube, end - begin);
    float *scores = NEW(worker, float, end - begin);

    for (size_t count; begin < end; begin += count) {
        CubeCursor cursor = cube_cursor(cubes, begin);
        size_t cells = 0;

        for (count = 0; begin + count < end; count++) {
            batch[count] = next_cube(cubes, &cursor);
            batch[count].first_cell = (uint32_t)cells;
            if ((cells += cube_cells(&batch[count])) > search->devices->batch_cells)
                break;
        }
        score_batch(worker, cubes, batch, count, scores);
        for (size_t i = 0; i < count; i++) {
            double score = scores[i] * search->penalties[cubes->node->segment.length];

            raise_to(&search->bar, score * (1 - FLOAT_SLACK));
            if (is_close(search, score))
                VECTOR_PUSH(worker, &work->close[worker->index], (RoughScore){begin + i, score});
        }
    }
    job_free(worker, batch);
    job_free(worker, scores);
}

static void search_close_cubes(Worker *worker, void *argument, size_t begin, size_t end)
{
    const DeviceSearch *work = argument;

    for (size_t i = begin; i < end; i++)
        search_cubes(worker, (CubeSet *)work->cubes, work->all_close.data[i].cube,
                     work->all_close.data[i].cube + 1);
}

void search_cubes_on_devices(Worker *owner, const CubeSet *cubes)
{
    DeviceSearch work = {cubes, NEW_PER_WORKER(owner, RoughScores)};
    size_t share = divide_up(cubes->count, (size_t)owner->job->device_count);

    parallel_for(owner, cubes->count, MIN(share, cubes->search->devices->batch_cubes),
                 score_cube_range, &work);
    for (RoughScores *close = work.close; close < work.close + owner->job->threads; close++) {
        for (size_t i = 0; i < close->count; i++)
            if (is_close(cubes->search, close->data[i].score))
                VECTOR_PUSH(owner, &work.all_close, close->data[i]);
        job_free(owner, close->data);
    }
    parallel_for_within(owner, cube_search_bytes(cubes), work.all_close.count, 1,
                        search_close_cubes, &work);
    job_free(owner, work.all_close.data);
    job_free(owner, work.close);
}
