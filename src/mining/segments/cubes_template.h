/*
 * The loops of cpu_cubes.c that vectors speed up. Each SIMD level defines NAME, TARGET, LANES and
 * ANY_LANE before including this.
 */
#define INLINE static inline __attribute__((always_inline)) TARGET
#define Doubles NAME(Doubles)
#define Words NAME(Words)
#define Bar NAME(Bar)

typedef double Doubles __attribute__((vector_size(8 * LANES), aligned(8)));
typedef int64_t Words __attribute__((vector_size(8 * LANES), aligned(8)));

#define DOUBLES(pointer) (*(Doubles *)(pointer))

static TARGET void NAME(fill_cube)(PackedCube *packed, const CubeRows *rows, size_t begin,
                                   size_t end)
{
    const CubeAxis *axes = packed->cube.axes;
    uint16_t lines_per_plane = axes[0].bins > 1 ? axes[1].bins : 0;
    uint16_t has_lines = axes[1].bins > 1;
    uint16_t line_cells = axes[2].bins;
    uint64_t *words = packed->words;
    uint64_t *weights = packed->weights;
    uint32_t cells[NUMBERED_ROWS];

    for (; begin < end; begin += NUMBERED_ROWS) {
        const uint8_t *first = rows->columns[axes[0].column] + begin;
        const uint8_t *second = rows->columns[axes[1].column] + begin;
        const uint8_t *third = rows->columns[axes[2].column] + begin;
        const uint32_t *residuals = rows->residuals + begin;
        size_t count = MIN(end - begin, NUMBERED_ROWS);
        uint64_t any_word = 0;

        for (size_t i = 0; i < count; i++)
            cells[i] = (uint32_t)(uint16_t)(first[i] * lines_per_plane + second[i] * has_lines) *
                           line_cells +
                       third[i];
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            any_word |= words[cells[i]] += residuals[i] + ONE_ROW;
        if (RARELY(any_word & HIGHEST_BIT))
            set_full_cells_aside(packed, cells, count);
        for (size_t i = 0; weights && i < count; i++)
            weights[cells[i]] += rows->weights[begin + i];
    }
}

/* A number below 2^52 is the fraction of 2^52 plus that number, so it needs no conversion. */
INLINE Doubles NAME(as_doubles)(Words numbers)
{
    return (Doubles)(numbers | (Words)((Doubles){0} + 0x1p52)) - 0x1p52;
}

/* The lanes past a line's end get 0. */
INLINE void NAME(unpack_line)(const CubeScan *scan, const PackedCube *packed, size_t cell,
                              double *line)
{
    static const int64_t lane_numbers[LINE_ALIGNMENT] = {0, 1, 2, 3, 4, 5, 6, 7};

    for (size_t bin = 0; bin < scan->stride; bin += LANES) {
        Words is_bin = *(const Words *)lane_numbers < (int64_t)scan->axes[2].bins - (int64_t)bin;
        Words words = *(const Words *)(packed->words + cell + bin) & is_bin;
        Doubles counts = NAME(as_doubles)(words >> COUNT_SHIFT);

        DOUBLES(line + bin) =
            NAME(as_doubles)(words & (int64_t)(ONE_ROW - 1)) - counts * (double)RESIDUAL_BIAS;
        DOUBLES(line + scan->stride + bin) = counts;
        if (scan->has_weights)
            DOUBLES(line + 2 * scan->stride + bin) =
                NAME(as_doubles)(*(const Words *)(packed->weights + cell + bin) & is_bin);
    }
}

INLINE void NAME(add_up_cube)(const CubeScan *scan, const PackedCube *packed)
{
    const CubeAxis *axes = scan->axes;
    size_t line_size = scan->line_size;

    memset(scan->planes, 0, scan->plane_size * sizeof(double));
    for (size_t a = 0, cell = 0; a < axes[0].bins; a++) {
        memset(line_of(scan, a, 0) - line_size, 0, line_size * sizeof(double));
        for (size_t b = 0; b < axes[1].bins; b++, cell += axes[2].bins)
            NAME(unpack_line)(scan, packed, cell, line_of(scan, a, b));
    }
    add_full_cells(scan, packed);
    if (packed->kept)
        join_kept_cube(scan, packed->kept);
    for (size_t a = 0; a < axes[0].bins; a++) {
        double *begin = line_of(scan, a, 0);
        double *end = begin + axes[1].bins * line_size;

        for (double *part = begin; scan->added_bins > 1 && part < end; part += scan->stride) {
            double total = part[0];

#pragma GCC unroll 4
            for (size_t bin = 1; bin < scan->added_bins; bin++)
                part[bin] = total += part[bin];
        }
        for (double *at = begin; at < end; at += LANES)
            DOUBLES(at) += DOUBLES(at - line_size);
        for (double *at = begin; at < end; at += LANES)
            DOUBLES(at) += DOUBLES(at - scan->plane_size);
        job_tick(scan->worker, scan->plane_size);
    }
}

typedef struct Bar {
    double score; /* before the penalty */
    double total_weight;
    double min_count;
    int64_t sign_mask; /* it drops the sign of a sum, unless negative sums count too */
} Bar;

/* It may also say so of a lane that is no segment. That only costs a closer look. */
INLINE Words NAME(may_reach)(Bar bar, Doubles sum, Doubles count, Doubles weight)
{
    Doubles square = sum * (Doubles)((Words)sum & bar.sign_mask);

    return (square > bar.score * weight * (bar.total_weight - weight)) & (count >= bar.min_count);
}

/*
 * Tests the segments that add one condition. If the line is added up, its total less a lane is one.
 */
INLINE bool NAME(line_may_reach)(const CubeScan *scan, Bar bar, const double *high,
                                 const double *low, bool has_weights)
{
    size_t counts = scan->stride;
    size_t weights = (1 + has_weights) * counts;
    size_t last = scan->added_bins - (scan->added_bins > 0);
    Totals total = {high[last] - low[last], high[counts + last] - low[counts + last],
                    high[weights + last] - low[weights + last]};
    Words reached = {0};

    for (size_t bin = 0; bin < scan->axes[2].bins; bin += LANES) {
        Doubles sum = DOUBLES(high + bin) - DOUBLES(low + bin);
        Doubles count = DOUBLES(high + counts + bin) - DOUBLES(low + counts + bin);
        Doubles weight = DOUBLES(high + weights + bin) - DOUBLES(low + weights + bin);

        reached |= NAME(may_reach)(bar, sum, count, weight);
        if (scan->added_bins > 0)
            reached |=
                NAME(may_reach)(bar, total.sum - sum, total.count - count, total.weight - weight);
    }
    return ANY_LANE(reached);
}

INLINE void NAME(scan_plane)(const CubeScan *scan, const double *plane, BinRange first)
{
    const CubeSet *cubes = scan->cubes;
    const SegmentSearch *search = cubes->search;
    const CubeAxis *axes = scan->axes;
    uint32_t least_last = scan->ranges[axes[2].first_range].conditions;
    uint32_t tested = 0; /* the conditions for which `bar` is set, plus 1 */
    Bar bar = {0, search->total_weight, search->query->min_count,
               search->query->direction == DIRECTION_BOTH ? -1 : INT64_MAX};

    for (uint32_t b = axes[1].first_range; b < axes[1].end_range; b++) {
        BinRange second = scan->ranges[b];
        uint32_t used = first.conditions + second.conditions;
        const double *high = plane + second.high * scan->line_size;
        const double *low = plane + second.low * scan->line_size;

        if (used + least_last > cubes->conditions)
            break;

        /* Few lines have segments with no condition on the last axis, or with two. */
        if (least_last > 0 && (scan->added_bins == 0 || used + 1 == cubes->conditions)) {
            if (tested != used + 1)
                bar.score = search->bar * BAR_SLACK /
                            search->penalties[cubes->node->segment.length + used + 1];
            tested = used + 1;
            if (scan->has_weights ? !NAME(line_may_reach)(scan, bar, high, low, true)
                                  : !NAME(line_may_reach)(scan, bar, high, low, false))
                continue;
        }
        score_line(scan, high, low, first, second);
        tested = 0;
    }
}

static TARGET void NAME(scan_cube)(const CubeScan *given, const PackedCube *packed)
{
    const CubeScan scan = *given;
    const CubeAxis *axes = scan.axes;
    uint32_t least_later =
        scan.ranges[axes[1].first_range].conditions + scan.ranges[axes[2].first_range].conditions;

    NAME(add_up_cube)(&scan, packed);
    for (uint32_t a = axes[0].first_range; a < axes[0].end_range; a++) {
        BinRange first = scan.ranges[a];
        const double *plane = scan.planes + first.high * scan.plane_size;
        const double *below = scan.planes + first.low * scan.plane_size;

        if (first.conditions + least_later > scan.cubes->conditions)
            break;
        for (size_t i = 0; first.low > 0 && i < scan.plane_size; i += LANES)
            DOUBLES(scan.difference + i) = DOUBLES(plane + i) - DOUBLES(below + i);
        NAME(scan_plane)(&scan, first.low > 0 ? scan.difference : plane, first);
        job_tick(scan.worker, scan.plane_size);
    }
}

#undef INLINE
#undef Doubles
#undef Words
#undef Bar
#undef DOUBLES
#undef NAME
#undef TARGET
#undef LANES
#undef ANY_LANE
