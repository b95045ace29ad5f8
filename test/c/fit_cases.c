/* Points whose noise cancels exactly, so that a fit must return the coefficients behind them. */
#include "device/choice.h"
#include "harness.h"
#include "mining/fits/linear.h"
#include "mining/fits/polyfit.h"

#define MAX_POINTS 140000
#define PRECISION 1e3

typedef struct FitCase {
    int degree;
    size_t split;
    Points points;
    double x[MAX_POINTS];
    double y[MAX_POINTS];
    double weights[MAX_POINTS];
} FitCase;

static void *prepare_fit(Random *random, Results *expected)
{
    static const uint32_t pair_counts[] = {16, 17, 31, 64, 100, 2049, 5000, MAX_POINTS / 2};
    FitCase *input = calloc(1, sizeof *input);
    size_t pairs = PICK_FROM(random, pair_counts);
    int32_t coefficients[MAX_COEFFICIENTS] = {0};
    Record record = {0};

    input->degree = (int)pick(random, 0, MAX_POLYNOMIAL_DEGREE);
    input->points =
        (Points){input->x, input->y, chance(random, 50) ? input->weights : NULL, 2 * pairs};
    input->split = pick(random, 0, 2 * (uint32_t)pairs);
    for (int j = 0; j <= input->degree; j++) {
        coefficients[j] = (int32_t)pick(random, 0, 6) - 3;
        put(&record, (uint32_t)(coefficients[j] * (int32_t)PRECISION));
    }
    for (size_t pair = 0; pair < pairs; pair++) {
        size_t level = pair * 16 / pairs;
        double x = (double)level - 8;
        double y = 0;
        double noise = pick(random, 0, 100);

        for (int j = input->degree; j >= 0; j--)
            y = y * x + coefficients[j];
        input->x[2 * pair] = input->x[2 * pair + 1] = x;
        input->y[2 * pair] = y + noise;
        input->y[2 * pair + 1] = y - noise;
        input->weights[2 * pair] = input->weights[2 * pair + 1] = pick(random, 1, 9) / 4.0;
    }
    results_add(expected, &record);
    return input;
}

typedef struct Piece {
    int degree;
    Points points;
    FitStorage storage;
} Piece;

static void sum_part(Worker *owner, void *argument)
{
    Piece *part = argument;

    fit_init(&part->storage.sums, part->degree);
    if (owner->job->device_count > 0)
        fit_add_on_devices(owner, &part->storage.sums, part->degree, part->points);
    else
        fit_add(&part->storage.sums, part->degree, part->points, owner->bits->level);
}

static void fit_points(Worker *owner, const void *argument, Results *results)
{
    const FitCase *input = argument;
    Piece parts[] = {{input->degree, points_piece(input->points, 0, input->split)},
                     {input->degree, points_piece(input->points, input->split, SIZE_MAX)}};
    Record record = {0};
    Fit fit;

    for (int i = 0; i < 2; i++)
        run_on_best_device(owner, (DevicePlan){sum_part, sum_part, &parts[i], GPU_PREFERRED, 0});
    fit_merge(&parts[0].storage.sums, &parts[1].storage.sums, input->degree);
    if (fit_solve(&parts[0].storage.sums, input->degree, &fit))
        for (int j = 0; j <= input->degree; j++)
            put(&record, (uint32_t)lround(fit.coefficients[j] * PRECISION));
    results_add(results, &record);
}

const Family fit_family = {"fits", prepare_fit, fit_points};

typedef struct LinearCase {
    Observations rows;
    size_t split;
    double values[];
} LinearCase;

static void *prepare_linear(Random *random, Results *expected)
{
    int variables = (int)pick(random, 1, chance(random, 5) ? MAX_VARIABLES : 12);
    size_t count = 2 * (size_t)pick(random, variables + 20, chance(random, 10) ? 3000 : 150);
    LinearCase *input = calloc(1, sizeof *input + count * (variables + 2) * sizeof(double));
    double *y = input->values + variables * count;
    Record record = {0};

    input->rows = (Observations){input->values, count, count, variables};
    input->split = pick(random, 0, (uint32_t)count);
    for (int term = 0; term <= variables; term++) {
        int32_t coefficient = (int32_t)pick(random, 0, 6) - 3;
        double offset = chance(random, 20) ? 1e6 : 0;

        put(&record, (uint32_t)(coefficient * (int32_t)PRECISION));
        for (size_t row = 0; row < count; row += 2) {
            double x = term > 0 ? offset + pick(random, 0, 99) : 1;

            if (term > 0)
                input->values[(term - 1) * count + row] =
                    input->values[(term - 1) * count + row + 1] = x;
            y[row] = y[row + 1] += coefficient * x;
        }
    }
    for (size_t row = 0; row < count; row += 2) {
        double noise = pick(random, 0, 100);

        y[row] += noise;
        y[row + 1] -= noise;
        y[count + row] = y[count + row + 1] = pick(random, 1, 9) / 4.0;
    }
    results_add(expected, &record);
    return input;
}

typedef struct LinearPiece {
    Observations rows;
    LinearSums *sums;
} LinearPiece;

static void sum_linear_part(Worker *owner, void *argument)
{
    const LinearPiece *part = argument;

    memset(part->sums, 0, linear_bytes(part->rows.variables));
    if (owner->job->device_count > 0)
        linear_add_on_device(owner, part->sums, part->rows);
    else
        linear_add(part->sums, part->rows, owner->bits->level);
}

static void fit_rows(Worker *owner, const void *argument, Results *results)
{
    const LinearCase *input = argument;
    int variables = input->rows.variables;
    LinearPiece parts[] = {{input->rows}, {input->rows}};
    Record record = {0};
    LinearFit fit;

    parts[0].rows.count = input->split;
    parts[1].rows.values += input->split;
    parts[1].rows.count -= input->split;
    for (int i = 0; i < 2; i++) {
        parts[i].sums = job_alloc(owner, linear_bytes(variables), 1);
        run_on_best_device(
            owner, (DevicePlan){sum_linear_part, sum_linear_part, &parts[i], GPU_PREFERRED, 0});
    }
    linear_merge(parts[0].sums, parts[1].sums, variables);
    linear_solve(parts[0].sums, variables, NEW(owner, Wide, 2 * product_count(variables)), &fit);
    for (int term = 0; term <= variables; term++)
        put(&record, (uint32_t)lround(fit.coefficients[term] * PRECISION));
    results_add(results, &record);
}

const Family linear_family = {"linear fits", prepare_linear, fit_rows};
