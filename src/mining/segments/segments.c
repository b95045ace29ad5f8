/* The rounds, and the choice of device for all of them. */
#include <endian.h>

#include "device/choice.h"
#include "device/device.h"
#include "mining/common/plan.h"
#include "mining/segments/chance.h"
#include "mining/segments/kept_cubes.h"

/* How many rounds a forecast expects at most. Lists often end before their top k is full. */
#define EXPECTED_ROUNDS 5

/* The residuals' integers may be so many times as coarse as they could be. */
#define MOST_COARSENESS 8

typedef struct Rounds {
    const BinnedTable *table;
    const RowTarget *target;
    const SegmentQuery *query;
    KeyDrivers found;
} Rounds;

typedef struct Rounding {
    const Fit *fit;
    double factor;
    uint32_t *integers;
    double fraction; /* is added before rounding */
    atomic_uint_fast64_t total;
} Rounding;

static void round_residuals(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Rounding *rounding = argument;
    const double *residuals = rounding->fit->residuals;
    Scaled weights = rounding->fit->weights;
    double factor = rounding->factor;
    double addend = RESIDUAL_BIAS + 0.5 + rounding->fraction;
    uint32_t *integers = rounding->integers;

    for (size_t row = begin; row < end; row++)
        integers[row] = (uint32_t)(residuals[row] * scaled_at(weights, row) * factor + addend);
    job_tick(worker, end - begin);
}

/*
 * The scale stays while it loses few bits, and the fit's constant is in effect rounded by itself.
 * So from one round to the next, the rows that only the constant moves all move by the same
 * integer.
 */
static void give_residuals(Worker *owner, const Fit *fit, SegmentSearch *search)
{
    double finest = scale_for(fit->largest_weighted);

    if (search->scale > finest || search->scale * MOST_COARSENESS < finest)
        search->scale = finest;

    double sign = search->query->direction == DIRECTION_LOW ? -1 : 1;
    double factor = sign * integer_limit(fit->row_count) * search->scale;
    double constant = fit->weights.numbers ? 0 : fit->coefficients.data[0] * factor;

    search->offset = round(constant);
    parallel_for(
        owner, fit->row_count, BLOCK_ROWS, round_residuals,
        &(Rounding){fit, factor, (uint32_t *)search->root.residuals, constant - search->offset});
}

/* No weight becomes 0 unless it is. */
static void round_weights(Worker *worker, void *argument, size_t begin, size_t end)
{
    Rounding *rounding = argument;
    uint64_t total = 0;

    for (size_t row = begin; row < end; row++) {
        double weight = scaled_at(rounding->fit->weights, row) * rounding->factor;

        total += rounding->integers[row] = MAX((uint32_t)(weight + 0.5), weight > 0);
    }
    rounding->total += total;
    job_tick(worker, 2 * (end - begin));
}

typedef struct Selecting {
    const BinnedTable *table;
    const Segment *segment;
    uint64_t *rows;
} Selecting;

static void select_rows(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Selecting *selecting = argument;
    const Segment *segment = selecting->segment;
    uint8_t meets[BLOCK_ROWS] = {0};

    memset(meets, 1, end - begin);
    for (uint32_t i = 0; i < segment->term_count; i++) {
        Term term = segment->terms[i];
        BinnedColumn column = selecting->table->columns[term.column];

        for (size_t row = begin; row < end; row++)
            meets[row - begin] &= bin_at(&column, row) - term.low < term.high - term.low;
    }

    /* This product moves the lowest bit of each of eight bytes into the highest byte. */
    for (size_t word = begin / WORD_BITS; word < words_for(end); word++) {
        const uint8_t *bytes = meets + (word * WORD_BITS - begin);
        uint64_t bits = 0;

        for (size_t at = 0; at < WORD_BITS; at += 8)
            bits |= le64toh(load_word(bytes + at)) * 0x0102040810204080 >> 56 << at;
        selecting->rows[word] = bits;
    }
    job_tick(worker, (end - begin) * segment->term_count);
}

bool flip_segment(const BinnedTable *table, Segment *segment)
{
    Term *term = segment->terms;
    const BinnedColumn *column = &table->columns[term->column];
    uint32_t bins = column->bin_count;
    Term other = {term->column, term->low > 0 ? 0 : term->high, term->low > 0 ? term->low : bins};
    bool has_two_sides = column->is_ordered
                             ? !column->has_nulls || term->low == column->value_bins ||
                                   term->high - term->low == column->value_bins
                             : bins == 2 && column->value_bins + column->has_nulls == bins;

    if (segment->length > 1 || !has_two_sides)
        return false;
    *term = other;
    return true;
}

/*
 * Any of the segments could have come out best. As in Webb's layered critical values, those of one
 * condition share half of the risk, those of two a quarter, and so on.
 */
static double p_value_of(Worker *owner, const Rounds *rounds, const Fit *fit,
                         const KeyDriver *driver)
{
    uint32_t length = driver->segment.length;
    double sides = rounds->query->direction == DIRECTION_BOTH ? 2 : 1;
    double trials = ldexp(sides * count_segments(rounds->table, length), (int)length);

    return fmin(exp(log_chance(owner, fit, driver->rows) + log(trials)), 1);
}

/* Returns false if the list ends here. */
static bool run_round(Worker *owner, const Rounds *rounds, Fit *fit, SegmentSearch *search)
{
    const BinnedTable *table = rounds->table;
    Direction direction = rounds->query->direction;

    if (!fit_update_residuals(owner, fit))
        return false;
    give_residuals(owner, fit, search);

    Candidate best = search_best_segment(owner, search);
    if (best.score == 0)
        return false;

    /* A segment ties with its opposite, and the smaller of the two says more. */
    if (direction == DIRECTION_BOTH && 2 * best.count > table->row_count)
        flip_segment(table, &best.segment);

    KeyDriver driver = {best.segment, NEW(owner, uint64_t, words_for(table->row_count))};
    parallel_for(owner, table->row_count, BLOCK_ROWS, select_rows,
                 &(Selecting){table, &driver.segment, driver.rows});
    driver.p_value = p_value_of(owner, rounds, fit, &driver);
    return driver.p_value <= rounds->query->alpha && fit_add_driver(owner, fit, driver);
}

static KeyDrivers copy_drivers(Worker *owner, const Fit *fit)
{
    KeyDrivers drivers = {NEW(owner, KeyDriver, fit->drivers.count), fit->drivers.count};
    size_t words = words_for(fit->row_count);

    for (size_t i = 0; i < drivers.count; i++) {
        drivers.each[i] = fit->drivers.data[i];
        drivers.each[i].rows =
            memcpy(NEW(owner, uint64_t, words), drivers.each[i].rows, words * sizeof(uint64_t));
    }
    return drivers;
}

static void run_rounds(Worker *owner, void *argument)
{
    Rounds *rounds = argument;
    Job *job = owner->job;
    uint32_t row_count = rounds->table->row_count;
    MemoryMark mark = job_mark(owner);
    Fit fit = fit_create(owner, rounds->target, row_count);
    SegmentSearch *search = search_create(owner, rounds->table, rounds->query);

    search->root.residuals = NEW(owner, uint32_t, row_count);
    search->total_weight = row_count;
    if (fit.weights.numbers) {
        Rounding weights = {&fit, integer_limit(row_count), NEW(owner, uint32_t, row_count)};

        parallel_for(owner, row_count, BLOCK_ROWS, round_weights, &weights);
        search->root.weights = weights.integers;
        search->total_weight = (double)weights.total;
    }

    if (job->device_count > 0)
        search->devices = prepare_devices(owner, search);
    else
        search->kept = keep_cubes(owner, search);
    job_name_algorithm(owner, "segments from cubes of sums");
    job_begin_steps(job, rounds->query->top_k);
    while (fit.drivers.count < rounds->query->top_k && run_round(owner, rounds, &fit, search)) {
        job_step_done(job);
        owner->effort[FINDINGS]++;
    }
    devices_close(job);

    MemoryMark end = job_mark(owner);
    rounds->found = copy_drivers(owner, &fit);
    job_release_between(owner, mark, end);
}

/* Only the root's cubes are priced. What its children cost goes much the same way. */
static GpuProspect forecast_rounds(Worker *owner, const Rounds *rounds)
{
    const Job *job = owner->job;
    const CostProfile *costs = gpu_costs(&job->options);
    MemoryMark mark = job_mark(owner);
    SegmentSearch search = {rounds->table, rounds->query, arrange_columns(owner, rounds->table)};
    CubeSet cubes = cubes_of(&search, &(SegmentNode){0});
    double rows = rounds->table->row_count * (rounds->target->weights ? 2.0 : 1);
    double segments = count_segments(rounds->table, cubes.axis_count);
    double times = (double)MIN(rounds->query->top_k, EXPECTED_ROUNDS);
    double cube_rows = rows * (double)cubes.count;

    job_release(owner, mark);
    for (uint32_t length = CUBE_AXES + 1; length <= MIN(cubes.conditions, cubes.choices); length++)
        times *= count_segments(rounds->table, 1) / length / 2;

    double on_cpu = (cube_rows * CUBE_ROW_SECONDS + segments * SEGMENT_SECONDS) / job->threads;
    double on_gpu = cube_rows * costs->cubes.row + segments * costs->cubes.segment +
                    rows * (CUBE_ROW_SECONDS + sizeof(uint32_t) * costs->upload_byte);
    return forecast_device(&job->options, times * on_cpu,
                           costs->search + rows * cubes.choices * costs->upload_byte +
                               times * on_gpu)
        .prospect;
}

KeyDrivers find_key_drivers(Worker *owner, const BinnedTable *table, const RowTarget *target,
                            const SegmentQuery *query)
{
    Rounds rounds = {table, target, query};

    if (table->row_count / 2 >= query->min_count)
        run_on_best_device(
            owner, (DevicePlan){run_rounds, run_rounds, &rounds, forecast_rounds(owner, &rounds)});
    return rounds.found;
}

double first_p_value(Worker *owner, const BinnedTable *table, const RowTarget *target,
                     const SegmentQuery *query, const KeyDriver *driver)
{
    MemoryMark mark = job_mark(owner);
    Fit fit = fit_create(owner, target, table->row_count);
    double p_value = fit_update_residuals(owner, &fit)
                         ? p_value_of(owner, &(Rounds){table, target, query}, &fit, driver)
                         : 1;

    job_release(owner, mark);
    return p_value;
}
