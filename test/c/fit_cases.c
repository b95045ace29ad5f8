/* Points whose noise cancels exactly, so that the fit must return the polynomial behind them. */
#include "device/choice.h"
#include "harness.h"
#include "mining/polyfit/polyfit.h"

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
