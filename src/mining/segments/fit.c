/* A new segment adds one row to the factor, so that no round solves the whole system again. */
#include "mining/segments/fit.h"

#include "containers/sort.h"

/* Below these shares, what is left of a target or of a segment is taken for rounding. */
#define SOLVING_ERROR 1e-11
#define VALUE_ERROR 0x1p-50

static double centred_value(const Fit *fit, size_t row)
{
    return (scaled_at(fit->values, row) - fit->mean) * fit->gain;
}

enum {
    COUNT,
    WEIGHT,
    VALUE,
    CENTRED,
    SQUARES,
    FIRST_OVERLAP
};

static inline void add_row(const Fit *fit, size_t row, Fixed *sums)
{
    double weight = scaled_at(fit->weights, row);
    double centred = centred_value(fit, row);

    sums[COUNT]++;
    sums[WEIGHT] += to_fixed(weight);
    sums[VALUE] += to_fixed(weight * scaled_at(fit->values, row));
    sums[CENTRED] += to_fixed(weight * centred);
    sums[SQUARES] += to_fixed(weight * centred * centred);
}

static void sum_all_rows(const void *argument, size_t begin, size_t end, Fixed *sums)
{
    const Fit fit = *(const Fit *)argument;

    for (size_t row = begin; row < end; row++)
        add_row(&fit, row, sums);
}

/* Solves for the coefficients, from the last to the first. */
static void solve(Worker *owner, Fit *fit)
{
    size_t count = fit->parts.count;
    double *coefficients = VECTOR_RESERVE(owner, &fit->coefficients, count);

    memcpy(coefficients, fit->parts.data, count * sizeof *coefficients);
    for (size_t i = count; i-- > 0;) {
        const double *row = fit->factor.data + i * (i + 1) / 2;

        coefficients[i] /= row[i];
        for (size_t j = 0; j < i; j++)
            coefficients[j] -= row[j] * coefficients[i];
        job_tick(owner, i);
    }
}

Fit fit_create(Worker *owner, const RowTarget *target, uint32_t row_count)
{
    Fit fit = {target,
               row_count,
               scaled_numbers(owner, target->values, row_count),
               scaled_numbers(owner, target->weights, row_count),
               .residuals = NEW(owner, double, row_count),
               .strata = NEW(owner, uint8_t, row_count)};
    Fixed sums[FIRST_OVERLAP];

    sum_rows(owner, row_count, sum_all_rows, &fit, sums, FIRST_OVERLAP);
    fit.total_weight = sums[WEIGHT];
    fit.total_value = sums[VALUE];
    if (fit.total_weight == 0)
        return fit;
    fit.mean = from_fixed(fit.total_value) / from_fixed(fit.total_weight);

    /* With a constant of 0, the residuals tell how far the values lie from their mean. */
    fit.gain = 1;
    VECTOR_PUSH(owner, &fit.coefficients, 0);
    fit_update_residuals(owner, &fit);
    fit.gain = scale_for(fit.largest_residual);

    sum_rows(owner, row_count, sum_all_rows, &fit, sums, FIRST_OVERLAP);
    VECTOR_PUSH(owner, &fit.factor, sqrt(from_fixed(fit.total_weight)));
    VECTOR_PUSH(owner, &fit.parts, from_fixed(sums[CENTRED]) / fit.factor.data[0]);
    fit.variation = from_fixed(sums[SQUARES]) - fit.parts.data[0] * fit.parts.data[0];
    solve(owner, &fit);
    return fit;
}

typedef struct Updating {
    const Fit *fit;
    const Keyed *by_strength; /* the drivers, from the least coefficient to the greatest */
    _Atomic double largest;
    _Atomic double largest_weighted;
} Updating;

static void update_rows(Worker *worker, void *argument, size_t begin, size_t end)
{
    Updating *updating = argument;
    const Fit fit = *updating->fit;
    double constant = fit.coefficients.data[0];
    double largest = 0;
    double largest_weighted = 0;

    memset(fit.strata + begin, 0, end - begin);
    for (size_t row = begin; row < end; row++)
        fit.residuals[row] = centred_value(&fit, row) - constant;
    for (size_t i = 0; i < fit.drivers.count; i++) {
        uint32_t index = updating->by_strength[i].value;
        const uint64_t *rows = fit.drivers.data[index].rows;
        double coefficient = fit.coefficients.data[index + 1];
        uint8_t stratum = (uint8_t)MIN(fit.drivers.count - i, MOST_STRATA - 1);

        for (size_t word = begin / WORD_BITS; word < words_for(end); word++)
            FOR_ROWS_IN_WORD (row, word, rows[word]) {
                fit.residuals[row] -= coefficient;
                fit.strata[row] = stratum;
            }
        job_tick(worker, (end - begin) / 2);
    }
    for (size_t row = begin; row < end; row++) {
        double size = fabs(fit.residuals[row]);

        largest = MAX(largest, size);
        largest_weighted = MAX(largest_weighted, size * scaled_at(fit.weights, row));
    }
    raise_to(&updating->largest, largest);
    raise_to(&updating->largest_weighted, largest_weighted);
    job_tick(worker, 3 * (end - begin));
}

bool fit_update_residuals(Worker *owner, Fit *fit)
{
    if (fit->total_weight == 0)
        return false;

    size_t count = fit->drivers.count;
    Keyed *by_strength = NEW(owner, Keyed, count);
    Updating updating = {fit, by_strength};
    for (uint32_t i = 0; i < count; i++)
        by_strength[i] = (Keyed){ordered_bits(fabs(fit->coefficients.data[i + 1])), i};
    sort_keyed(owner, by_strength, count);
    parallel_for(owner, fit->row_count, BLOCK_ROWS, update_rows, &updating);
    job_free(owner, by_strength);

    fit->stratum_count = (uint32_t)MIN(count + 1, MOST_STRATA);
    fit->largest_residual = updating.largest;
    fit->largest_weighted = updating.largest_weighted;
    return fit->largest_weighted > SOLVING_ERROR + VALUE_ERROR * fit->gain;
}

typedef struct NewSegment {
    const Fit *fit;
    const uint64_t *rows;
} NewSegment;

static void sum_segment_rows(const void *argument, size_t begin, size_t end, Fixed *sums)
{
    const Fit fit = *((const NewSegment *)argument)->fit;
    const uint64_t *rows = ((const NewSegment *)argument)->rows;

    for (size_t word = begin / WORD_BITS; word < words_for(end); word++) {
        FOR_ROWS_IN_WORD (row, word, rows[word])
            add_row(&fit, row, sums);
        for (size_t i = 0; i < fit.drivers.count; i++)
            FOR_ROWS_IN_WORD (row, word, rows[word] & fit.drivers.data[i].rows[word])
                sums[FIRST_OVERLAP + i] += to_fixed(scaled_at(fit.weights, row));
    }
}

/* Returns false, and leaves the factor as it was, if nothing of the segment is new. */
static bool extend_factor(Worker *owner, Fit *fit, const Fixed *sums)
{
    size_t count = fit->parts.count;
    double *new_row =
        VECTOR_RESERVE(owner, &fit->factor, fit->factor.count + count + 1) + fit->factor.count;
    double weight = from_fixed(sums[WEIGHT]);
    double new_weight = weight;
    double part = from_fixed(sums[CENTRED]);

    for (size_t i = 0; i < count; i++) {
        const double *row = fit->factor.data + i * (i + 1) / 2;
        double overlap = i == 0 ? weight : from_fixed(sums[FIRST_OVERLAP + i - 1]);

        for (size_t j = 0; j < i; j++)
            overlap -= row[j] * new_row[j];
        new_row[i] = overlap / row[i];
        new_weight -= new_row[i] * new_row[i];
        part -= new_row[i] * fit->parts.data[i];
        job_tick(owner, i);
    }
    if (new_weight <= SOLVING_ERROR * weight)
        return false;
    new_row[count] = sqrt(new_weight);
    fit->factor.count += count + 1;
    VECTOR_PUSH(owner, &fit->parts, part / new_row[count]);
    return true;
}

static double mean_of(const Fit *fit, Fixed value, Fixed weight)
{
    return from_fixed(value) / from_fixed(weight) / fit->values.scale;
}

bool fit_add_driver(Worker *owner, Fit *fit, KeyDriver driver)
{
    size_t earlier = fit->drivers.count;
    Fixed *sums = NEW(owner, Fixed, FIRST_OVERLAP + earlier);

    sum_rows(owner, fit->row_count, sum_segment_rows, &(NewSegment){fit, driver.rows}, sums,
             FIRST_OVERLAP + earlier);
    driver.count = (uint32_t)sums[COUNT];
    driver.share = from_fixed(sums[WEIGHT]) / from_fixed(fit->total_weight);
    driver.mean = mean_of(fit, sums[VALUE], sums[WEIGHT]);
    driver.other_mean =
        mean_of(fit, fit->total_value - sums[VALUE], fit->total_weight - sums[WEIGHT]);

    bool is_new = extend_factor(owner, fit, sums);
    job_free(owner, sums);
    if (!is_new)
        return false;

    double part = fit->parts.data[earlier + 1];
    double explained_before = earlier > 0 ? fit->drivers.data[earlier - 1].explained : 0;
    driver.explained = MIN(explained_before + part * part / fit->variation, 1);
    VECTOR_PUSH(owner, &fit->drivers, driver);
    solve(owner, fit);
    for (size_t i = 0; i <= earlier; i++)
        fit->drivers.data[i].effect = fit->coefficients.data[i + 1] / fit->gain / fit->values.scale;
    return true;
}
