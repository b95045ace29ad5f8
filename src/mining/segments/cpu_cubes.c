/*
 * Cubes on the CPU. Filling one costs a single addition a row, as a cell keeps its count and its
 * sum in one word. Then it becomes doubles, in lines along its last axis. Vectors test a whole line
 * of segments against the bar, with no division, and the few lines that may reach it are scored one
 * segment at a time.
 */
#include "mining/segments/kept_cubes.h"

/* A cell's count lies above its sum. Once that reaches the top bit, the cell is set aside. */
#define COUNT_SHIFT 48
#define ONE_ROW ((uint64_t)1 << COUNT_SHIFT)

/*
 * The cubes of a task take turns at so many rows, which stay in the core's cache meanwhile. They
 * may have so many cells together. Cell numbers are worked out for fewer rows at a time.
 */
#define ROWS_PER_TURN 32768
#define CELLS_PER_TASK 65536
#define NUMBERED_ROWS 512

/* The most lanes of any SIMD level. */
#define LINE_ALIGNMENT 8

/*
 * Vectors round differently from segment_score, so they test against a bar that is a little lower.
 */
#define BAR_SLACK (1 - 1e-9)

typedef struct FullCell {
    uint32_t cell;
    uint64_t word;
} FullCell;

typedef struct PackedCube {
    Cube cube;
    uint64_t *words;
    uint64_t *weights; /* NULL if all are 1 */
    FullCell *full;
    size_t full_count;
    KeptCube *kept; /* may be NULL */
} PackedCube;

/*
 * A line has its sums, its counts and perhaps its weights, each padded to `stride`. Along the first
 * two axes, lines are added up from a border of zeros. So are the values within a line, if the last
 * column is ordered.
 */
typedef struct CubeScan {
    Worker *worker;
    const CubeSet *cubes;
    const CubeAxis *axes;
    const BinRange *ranges;
    bool has_weights;
    uint32_t added_bins; /* the first bins of a line, which are added up */
    size_t stride;
    size_t line_size;
    size_t plane_size;
    double *planes;
    double *difference; /* of two planes */
} CubeScan;

static double *line_of(const CubeScan *scan, size_t first, size_t second)
{
    return scan->planes + (first + 1) * scan->plane_size + (second + 1) * scan->line_size;
}

static void set_full_cells_aside(PackedCube *packed, const uint32_t *cells, size_t count)
{
    for (const uint32_t *cell = cells; cell < cells + count; cell++) {
        if (packed->words[*cell] & HIGHEST_BIT) {
            packed->full[packed->full_count++] = (FullCell){*cell, packed->words[*cell]};
            packed->words[*cell] = 0;
        }
    }
}

static void add_full_cells(const CubeScan *scan, const PackedCube *packed)
{
    for (const FullCell *full = packed->full; full < packed->full + packed->full_count; full++) {
        uint32_t line = full->cell / scan->axes[2].bins;
        double *sum = line_of(scan, line / scan->axes[1].bins, line % scan->axes[1].bins) +
                      full->cell % scan->axes[2].bins;
        double count = (double)(full->word >> COUNT_SHIFT);

        sum[0] += (double)(full->word % ONE_ROW) - count * RESIDUAL_BIAS;
        sum[scan->stride] += count;
    }
}

/*
 * Before lines are added up: keeps their cells, or updates them and the kept ones from each other.
 */
static void join_kept_cube(const CubeScan *scan, KeptCube *kept)
{
    const KeptCubes *all = scan->cubes->kept;
    size_t bins = scan->axes[2].bins;
    size_t line_count = scan->axes[0].bins * scan->axes[1].bins;

    if (!kept->sums)
        *kept = (KeptCube){NEW(scan->worker, double, line_count *bins),
                           NEW(scan->worker, uint32_t, line_count * bins)};
    for (size_t line = 0; line < line_count; line++) {
        double *sums = line_of(scan, line / scan->axes[1].bins, line % scan->axes[1].bins);
        double *counts = sums + scan->stride;
        double *kept_sums = kept->sums + line * bins;
        uint32_t *kept_counts = kept->counts + line * bins;

        for (size_t bin = 0; bin < bins; bin++) {
            if (all->is_update) {
                counts[bin] = kept_counts[bin];
                sums[bin] += kept_sums[bin];
                sums[bin] += counts[bin] * all->shift;
            }
            kept_sums[bin] = sums[bin];
            kept_counts[bin] = (uint32_t)counts[bin];
        }
    }
}

static void add_term(const CubeScan *scan, Segment *segment, int axis, BinRange range)
{
    const SearchColumns *columns = &scan->cubes->search->columns;

    if (range.conditions > 0)
        segment->terms[segment->term_count++] =
            (Term){columns->in_table[columns->large_count + scan->axes[axis].column], range.low,
                   range.high};
    segment->length += range.conditions;
}

/* Offers each segment of a line, which is the difference of two. */
static void score_line(const CubeScan *scan, const double *high, const double *low, BinRange first,
                       BinRange second)
{
    const CubeSet *cubes = scan->cubes;
    SegmentSearch *search = cubes->search;
    CubeAxis axis = scan->axes[2];
    size_t weights = (1 + scan->has_weights) * scan->stride;
    uint32_t used = first.conditions + second.conditions;
    Totals before[MOST_BYTE_BINS + 1];

    before[0] = (Totals){0};
    for (uint32_t bin = 0; bin < axis.bins; bin++) {
        Totals base = before[bin < scan->added_bins ? 0 : bin];

        before[bin + 1] =
            (Totals){base.sum + (high[bin] - low[bin]),
                     base.count + (high[scan->stride + bin] - low[scan->stride + bin]),
                     base.weight + (high[weights + bin] - low[weights + bin])};
    }
    for (const BinRange *range = scan->ranges + axis.first_range;
         range < scan->ranges + axis.end_range && used + range->conditions <= cubes->conditions;
         range++) {
        Totals to = before[range->high];
        Totals from = before[range->low];
        Totals totals = {to.sum - from.sum, to.count - from.count, to.weight - from.weight};
        double score =
            segment_score(search, totals, cubes->node->segment.length + used + range->conditions);

        if (score > 0 && score >= search->bar) {
            Candidate candidate = {score, totals.count, cubes->node->segment};

            add_term(scan, &candidate.segment, 0, first);
            add_term(scan, &candidate.segment, 1, second);
            add_term(scan, &candidate.segment, 2, *range);
            offer_segment(scan->worker, search, candidate);
        }
    }
    job_tick(scan->worker, 3 * (size_t)(axis.end_range - axis.first_range));
}

#define NAME(name) name##_portable
#define TARGET
#define LANES 2
#define ANY_LANE(truths) ((truths)[0] | (truths)[1])
#include "mining/segments/cubes_template.h"

#ifdef __x86_64__
#include <immintrin.h>

#define NAME(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 4
#define ANY_LANE(truths) _mm256_movemask_pd((__m256d)(truths))
#include "mining/segments/cubes_template.h"

#define NAME(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,fma")))
#define LANES 8
#define ANY_LANE(truths) _mm512_test_epi64_mask((__m512i)(truths), (__m512i)(truths))
#include "mining/segments/cubes_template.h"
#endif

static void scan_cube(Worker *worker, const CubeSet *cubes, const PackedCube *packed)
{
    const SegmentSearch *search = cubes->search;
    const CubeAxis *axes = packed->cube.axes;
    const BinnedColumn *last =
        &search->table
             ->columns[search->columns.in_table[search->columns.large_count + axes[2].column]];
    Arena *arena = &search->threads[worker->index].arena;
    ArenaMark mark = arena_mark(arena);
    CubeScan scan = {worker,
                     cubes,
                     axes,
                     search->columns.ranges.data,
                     packed->weights != NULL,
                     last->is_ordered ? last->value_bins : 0,
                     round_up(axes[2].bins, LINE_ALIGNMENT)};

    scan.line_size = (2 + scan.has_weights) * scan.stride;
    scan.plane_size = (axes[1].bins + 1) * scan.line_size;
    scan.difference =
        (double *)arena_push_words(worker, arena, (axes[0].bins + 2) * scan.plane_size);
    scan.planes = scan.difference + scan.plane_size;
    AT_SIMD_LEVEL(worker->bits->level, scan_cube)(&scan, packed);
    arena_release(arena, mark);
}

static PackedCube create_cube(Worker *worker, Arena *arena, const CubeRows *rows, Cube cube)
{
    /* A vector may read past the last cell. */
    size_t cells = cube_cells(&cube) + LINE_ALIGNMENT;

    return (PackedCube){cube, arena_push_zeroed_words(worker, arena, cells),
                        rows->weights ? arena_push_zeroed_words(worker, arena, cells) : NULL,
                        ARENA_NEW(worker, arena, FullCell, rows->count >> (63 - COUNT_SHIFT))};
}

void search_cubes(Worker *worker, void *cube_set, size_t begin, size_t end)
{
    const CubeSet *cubes = cube_set;
    const CubeRows *rows = &cubes->rows;
    Arena *arena = &cubes->search->threads[worker->index].arena;
    CubeCursor cursor = cube_cursor(cubes, begin);

    while (begin < end) {
        ArenaMark mark = arena_mark(arena);
        PackedCube packed[CUBES_PER_TASK];
        size_t most = rows->count > ROWS_PER_TURN ? MIN(end - begin, CUBES_PER_TASK) : 1;
        size_t count = 0;

        for (size_t cells = 0; count < most && cells < CELLS_PER_TASK; count++) {
            packed[count] = create_cube(worker, arena, rows, next_cube(cubes, &cursor));
            packed[count].kept = cubes->kept ? &cubes->kept->each[begin + count] : NULL;
            cells += cube_cells(&packed[count].cube);
        }
        for (size_t row = 0; row < rows->count; row += ROWS_PER_TURN) {
            size_t last = MIN(row + ROWS_PER_TURN, rows->count);

            for (size_t i = 0; i < count; i++, job_tick(worker, last - row))
                AT_SIMD_LEVEL(worker->bits->level, fill_cube)(&packed[i], rows, row, last);
        }
        for (size_t i = 0; i < count; i++)
            scan_cube(worker, cubes, &packed[i]);
        arena_release(arena, mark);
        begin += count;
    }
}

size_t cube_search_bytes(const CubeSet *cubes)
{
    return 6 * sizeof(double) * cubes->most_cells + 2 * sizeof(uint64_t) * CELLS_PER_TASK;
}
