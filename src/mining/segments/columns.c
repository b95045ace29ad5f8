/* The conditions that each column has, and the cubes that the columns make. */
#include "containers/sort.h"
#include "dataset/wide/cuts.h"
#include "mining/segments/search.h"

/* A cube may have a cell for every few rows, up to what a thread can afford. */
#define ROWS_PER_CELL 2
#define MOST_CELLS (1 << 20)

/* An ordered column is always small. */
#define ALWAYS_SMALL_BINS (MOST_ORDERED_BINS + 1)

/* The first range of all is that of an axis without a column. */
static const CubeAxis no_axis = {.bins = 1, .end_range = 1};

/* With NULLs, even the first cut is a condition: it selects the rows that have a value. */
static void add_ranges(Worker *owner, SearchColumns *columns, const BinnedColumn *column)
{
    uint32_t values = column->value_bins;

    VECTOR_PUSH(owner, &columns->ranges, (BinRange){0, column->bin_count, 0});
    for (uint32_t bin = 0; bin < values; bin++) {
        if (!column->is_ordered)
            VECTOR_PUSH(owner, &columns->ranges, (BinRange){bin, bin + 1, 1});
        else if (bin > 0 || column->has_nulls)
            VECTOR_PUSH(owner, &columns->ranges, (BinRange){bin, values, 1});
    }
    for (uint32_t high = 1; column->is_ordered && high < values; high++)
        VECTOR_PUSH(owner, &columns->ranges, (BinRange){0, high, 1});
    if (column->has_nulls)
        VECTOR_PUSH(owner, &columns->ranges, (BinRange){values, values + 1, 1});
    for (uint32_t low = 1; column->is_ordered && low < values; low++)
        for (uint32_t high = low + 1; high < values; high++)
            VECTOR_PUSH(owner, &columns->ranges, (BinRange){low, high, 2});
}

/*
 * Each column multiplies a polynomial, in which the coefficient of x^n counts segments of length n.
 */
double count_segments(const BinnedTable *table, uint32_t length)
{
    double counts[MAX_CONDITIONS + 1] = {1};

    for (const BinnedColumn *column = table->columns; column < table->columns + table->column_count;
         column++) {
        double cuts = column->value_bins - 1.0;
        double singles = column->is_ordered ? 2 * (cuts + column->has_nulls)
                                            : column->value_bins + column->has_nulls;
        double pairs = column->is_ordered ? cuts * (cuts - 1) / 2 : 0;

        for (uint32_t n = length; n > 0 && column->bin_count > 1; n--)
            counts[n] += singles * counts[n - 1] + (n > 1 ? pairs * counts[n - 2] : 0);
    }
    return counts[length];
}

/* Of columns by ascending bins, the first so many are small. */
static uint32_t count_small(const uint64_t *by_bins, uint32_t count, uint32_t rows)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t bins = by_bins[i] >> 32;
        uint64_t cells = bins;

        for (uint32_t before = 1; before < CUBE_AXES && before <= i; before++)
            cells *= by_bins[i - before] >> 32;
        if (bins > MOST_BYTE_BINS ||
            (bins > ALWAYS_SMALL_BINS && cells > MIN(rows / ROWS_PER_CELL, MOST_CELLS)))
            return i;
    }
    return count;
}

SearchColumns arrange_columns(Worker *owner, const BinnedTable *table)
{
    uint64_t *by_bins = NEW(owner, uint64_t, table->column_count);
    SearchColumns columns = {.in_table = NEW(owner, uint32_t, table->column_count),
                             .axes = NEW(owner, CubeAxis, table->column_count)};

    for (uint32_t i = 0; i < table->column_count; i++)
        if (table->columns[i].bin_count > 1)
            by_bins[columns.count++] = id_pair(table->columns[i].bin_count, i);
    sort_words(owner, by_bins, columns.count);

    uint32_t small_count = count_small(by_bins, columns.count, table->row_count);
    columns.large_count = columns.count - small_count;
    for (uint32_t i = 0; i < columns.large_count; i++)
        columns.in_table[i] = (uint32_t)by_bins[columns.count - 1 - i];

    VECTOR_PUSH(owner, &columns.ranges, (BinRange){0, 1, 0});
    for (uint32_t i = 0; i < small_count; i++) {
        const BinnedColumn *column = &table->columns[(uint32_t)by_bins[i]];
        uint32_t first_range = (uint32_t)columns.ranges.count;

        add_ranges(owner, &columns, column);
        columns.in_table[columns.large_count + i] = (uint32_t)by_bins[i];
        columns.axes[i] =
            (CubeAxis){i, column->bin_count, first_range, (uint32_t)columns.ranges.count};
    }
    job_free(owner, by_bins);
    return columns;
}

static size_t combinations(size_t choices, size_t picked)
{
    size_t count = 1;

    for (size_t i = 0; i < picked; i++)
        count = count * (choices - i) / (i + 1);
    return count;
}

CubeSet cubes_of(SegmentSearch *search, const SegmentNode *node)
{
    const SearchColumns *columns = &search->columns;
    uint32_t first = MAX(node->first_column, columns->large_count);
    CubeSet cubes = {search,
                     node,
                     .first = first - columns->large_count,
                     .choices = columns->count - first,
                     .conditions = search->query->max_length - node->segment.length,
                     .most_cells = 1};

    cubes.axis_count = MIN(MIN(cubes.choices, cubes.conditions), CUBE_AXES);
    cubes.count = cubes.axis_count > 0 ? combinations(cubes.choices, cubes.axis_count) : 0;
    for (uint32_t i = 1; i <= cubes.axis_count; i++)
        cubes.most_cells *= columns->axes[cubes.first + cubes.choices - i].bins;
    return cubes;
}

CubeCursor cube_cursor(const CubeSet *cubes, size_t number)
{
    CubeCursor cursor = {0};

    for (uint32_t axis = 0, pick = 0; axis < cubes->axis_count; pick++) {
        size_t with_pick = combinations(cubes->choices - pick - 1, cubes->axis_count - axis - 1);

        if (number < with_pick)
            cursor.picks[axis++] = pick;
        else
            number -= with_pick;
    }
    return cursor;
}

/*
 * A segment on fewer columns lies in many cubes, and one of them is enough. So an axis may go
 * without a condition only if no earlier column could stand in its place.
 */
Cube next_cube(const CubeSet *cubes, CubeCursor *cursor)
{
    Cube cube = {{no_axis, no_axis, no_axis}};
    uint32_t unused = CUBE_AXES - cubes->axis_count;

    for (uint32_t i = 0; i < unused; i++)
        cube.axes[i].column = cubes->first + cursor->picks[0];
    for (uint32_t i = 0; i < cubes->axis_count; i++) {
        cube.axes[unused + i] = cubes->search->columns.axes[cubes->first + cursor->picks[i]];
        cube.axes[unused + i].first_range += cursor->picks[i] != i;
    }
    next_combination(cursor->picks, cubes->axis_count, cubes->choices);
    return cube;
}
