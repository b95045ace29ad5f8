/* Makes the targets, and splits each segment's change into rate and mix as Kitagawa did. */
#include "mining/segments/change.h"

#include "mining/segments/row_sums.h"

/*
 * Where a serial column has one period end and the next begin, so many of its bins may hold both.
 */
#define MOST_BORDER_BINS 2
#define MOST_BORDER_SHARE 0.15

typedef enum CommonChange {
    COMMON_AMOUNT,
    COMMON_FACTOR,
} CommonChange;

enum {
    COUNT,
    WEIGHT,
    VALUE,
    SIZE, /* the value without its sign */
    SUM_COUNT
};

typedef struct PeriodSums {
    Fixed of[PERIOD_COUNT][SUM_COUNT];
} PeriodSums;

typedef struct Comparison {
    const ChangeInput *input;
    uint32_t row_count;
    Scaled values;
    Scaled weights;
    const uint64_t *rows; /* to be summed; NULL for all */
    PeriodSums whole;

    CommonChange common;
    RowTarget target;
} Comparison;

bool gives_period_away(Worker *worker, const BinnedColumn *column, const double *periods,
                       uint32_t row_count)
{
    uint32_t(*counts)[PERIOD_COUNT] = job_alloc_zeroed(worker, column->bin_count, sizeof *counts);
    uint32_t most_mixed = column->is_ordered ? MOST_BORDER_BINS : 0;
    uint32_t mixed_bins = 0;
    uint32_t mixed_rows = 0;

    for (uint32_t row = 0; row < row_count && mixed_bins <= most_mixed;
         row++, job_tick(worker, 2)) {
        uint32_t *own = counts[bin_at(column, row)];
        int period = (int)periods[row];

        mixed_bins += own[period]++ == 0 && own[!period] > 0;
    }
    for (uint32_t bin = 0; bin < column->bin_count; bin++)
        if (counts[bin][BEFORE] > 0 && counts[bin][AFTER] > 0)
            mixed_rows += counts[bin][BEFORE] + counts[bin][AFTER];
    job_free(worker, counts);
    return mixed_bins <= most_mixed && mixed_rows <= MOST_BORDER_SHARE * row_count;
}

static void sum_by_period(const void *argument, size_t begin, size_t end, Fixed *all_sums)
{
    const Comparison *comparison = argument;

    for (size_t row = begin; row < end; row++) {
        if (comparison->rows && !test_bit(comparison->rows, row))
            continue;

        Fixed *sums = all_sums + (size_t)comparison->input->periods[row] * SUM_COUNT;
        double weight = scaled_at(comparison->weights, row);
        int64_t value = to_fixed(weight * scaled_at(comparison->values, row));

        sums[COUNT]++;
        sums[WEIGHT] += to_fixed(weight);
        sums[VALUE] += value;
        sums[SIZE] += value < 0 ? -value : value;
    }
}

static PeriodSums sums_of(Worker *owner, Comparison comparison, const uint64_t *rows)
{
    PeriodSums sums;

    comparison.rows = rows;
    sum_rows(owner, comparison.row_count, sum_by_period, &comparison, (Fixed *)&sums,
             PERIOD_COUNT * SUM_COUNT);
    return sums;
}

/* It is NaN without weight. */
static double mean_of(const PeriodSums *sums, int period, int sum)
{
    return from_fixed(sums->of[period][sum]) / from_fixed(sums->of[period][WEIGHT]);
}

static void make_targets(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Comparison *comparison = argument;
    const PeriodSums *whole = &comparison->whole;
    double *targets = (double *)comparison->target.values;
    double *weights = (double *)comparison->target.weights;
    double after_share = comparison->target.after_share;
    double means[] = {mean_of(whole, BEFORE, VALUE), mean_of(whole, AFTER, VALUE)};
    double sizes[] = {mean_of(whole, BEFORE, SIZE), mean_of(whole, AFTER, SIZE)};
    bool is_mean = comparison->input->is_mean;

    /* Under a sum, values keep the level that they have in both periods together. */
    double level = is_mean ? 0 : means[BEFORE] + after_share * (means[AFTER] - means[BEFORE]);

    for (size_t row = begin; row < end; row++) {
        int period = (int)comparison->input->periods[row];
        double value = scaled_at(comparison->values, row);
        double weight = scaled_at(comparison->weights, row);
        double size = value - means[period] + level;

        if (comparison->common == COMMON_FACTOR && is_mean) {
            size /= sizes[period];
        } else if (comparison->common == COMMON_FACTOR) {
            size = value < 0 ? -1 : 1;
            weight *= fabs(value) / sizes[period];
        }
        targets[row] = size * (period - after_share);
        if (weights)
            weights[row] = weight;
    }
    job_tick(worker, 5 * (end - begin));
}

static void take_out(Worker *owner, Comparison *comparison, CommonChange common)
{
    const ChangeInput *input = comparison->input;
    RowTarget *target = &comparison->target;

    job_free(owner, target->weights);
    target->weights = NULL;
    if (input->weights || (input->values && !input->is_mean && common == COMMON_FACTOR))
        target->weights = NEW(owner, double, comparison->row_count);
    comparison->common = common;
    parallel_for(owner, comparison->row_count, BLOCK_ROWS, make_targets, comparison);
}

static KeyDrivers find_drivers_of_change(Worker *owner, const BinnedTable *table,
                                         Comparison *comparison, const SegmentQuery *query)
{
    const PeriodSums *whole = &comparison->whole;
    bool may_be_factor = whole->of[BEFORE][SIZE] > 0 && whole->of[AFTER][SIZE] > 0;
    bool is_factor = may_be_factor && !comparison->input->is_mean;

    take_out(owner, comparison, is_factor ? COMMON_FACTOR : COMMON_AMOUNT);

    KeyDrivers drivers = find_key_drivers(owner, table, &comparison->target, query);
    if (drivers.count == 0 || drivers.each[0].p_value == 1 || !may_be_factor ||
        !comparison->input->values)
        return drivers;
    take_out(owner, comparison, is_factor ? COMMON_AMOUNT : COMMON_FACTOR);
    if (first_p_value(owner, table, &comparison->target, query, &drivers.each[0]) < 1)
        return drivers;
    return find_key_drivers(owner, table, &comparison->target, query);
}

/* Also tells how strongly the segment has changed, whatever its size. */
static Change describe_change(const Comparison *comparison, const PeriodSums *sums,
                              double *strength)
{
    const PeriodSums *whole = &comparison->whole;
    bool is_mean = comparison->input->is_mean;
    double unit = 1 / comparison->values.scale;
    double weight_unit = is_mean ? 1 : 1 / comparison->weights.scale;
    double sizes[PERIOD_COUNT]; /* shares under a mean, and else weights */
    double means[PERIOD_COUNT];
    Change change = {0};

    for (int period = BEFORE; period <= AFTER; period++) {
        const Fixed *own = sums->of[period];

        sizes[period] = from_fixed(own[WEIGHT]) * weight_unit /
                        (is_mean ? from_fixed(whole->of[period][WEIGHT]) : 1);
        means[period] = mean_of(sums, period, VALUE) / comparison->values.scale;
        change.counts[period] = (uint32_t)own[COUNT];
        change.values[period] =
            is_mean ? means[period] : from_fixed(own[VALUE]) * unit * weight_unit;
    }
    for (int period = BEFORE; period <= AFTER; period++)
        if (sizes[period] == 0)
            means[period] = means[!period];

    double base = is_mean ? mean_of(whole, BEFORE, VALUE) / comparison->values.scale : 0;
    change.rate_effect = sizes[AFTER] * (means[AFTER] - means[BEFORE]);
    change.mix_effect = (sizes[AFTER] - sizes[BEFORE]) * (means[BEFORE] - base);
    *strength = fabs(change.rate_effect + change.mix_effect) /
                (is_mean ? sizes[BEFORE] + sizes[AFTER]
                         : from_fixed(sums->of[BEFORE][SIZE] + sums->of[AFTER][SIZE]));
    return change;
}

/*
 * If one side of a condition rose against the whole, the other fell. This names the one that moved.
 */
static Change change_of(Worker *owner, const BinnedTable *table, const Comparison *comparison,
                        const KeyDriver *driver)
{
    PeriodSums inside = sums_of(owner, *comparison, driver->rows);
    PeriodSums outside = comparison->whole;
    Segment opposite = driver->segment;
    double strength;
    double other_strength;

    for (int period = BEFORE; period <= AFTER; period++)
        for (int sum = 0; sum < SUM_COUNT; sum++)
            outside.of[period][sum] -= inside.of[period][sum];

    Change change = describe_change(comparison, &inside, &strength);
    Change other = describe_change(comparison, &outside, &other_strength);
    change.segment = driver->segment;
    if (other_strength > strength && flip_segment(table, &opposite)) {
        change = other;
        change.segment = opposite;
    }
    change.p_value = driver->p_value;
    return change;
}

Changes find_changes(Worker *owner, const BinnedTable *table, const ChangeInput *input,
                     SegmentQuery query)
{
    uint32_t row_count = table->row_count;
    Comparison comparison = {input, row_count, scaled_numbers(owner, input->values, row_count),
                             scaled_numbers(owner, input->weights, row_count)};
    PeriodSums whole = comparison.whole = sums_of(owner, comparison, NULL);
    Changes changes = {0};
    double after_share = from_fixed(whole.of[AFTER][WEIGHT]) /
                         from_fixed(whole.of[BEFORE][WEIGHT] + whole.of[AFTER][WEIGHT]);

    if (!(after_share > 0 && after_share < 1))
        return changes;
    comparison.target =
        (RowTarget){NEW(owner, double, row_count), NULL, input->periods, after_share};
    query.direction = DIRECTION_BOTH;

    KeyDrivers drivers = find_drivers_of_change(owner, table, &comparison, &query);
    changes.each = NEW(owner, Change, drivers.count);
    for (; changes.count < drivers.count; changes.count++)
        changes.each[changes.count] =
            change_of(owner, table, &comparison, &drivers.each[changes.count]);
    return changes;
}
