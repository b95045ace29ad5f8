/*
 * Least squares on a constant and several variables, from one pass of sums.
 *
 * The sums are the weighted products of all pairs among 1, the variables and y. They are kept as
 * polyfit.h keeps its powers: in double-double, with each column about a centre that follows its
 * mean, and scaled by a power of two. With one variable x, they lie in the order
 *
 *   1*1    x*1  x*x    y*1  y*x  y*y
 */
#pragma once

#include "mining/fits/sums.h"
#include "runtime/job.h"

/*
 * All doubles, to live in an aggregate's state. Whatever they hold, no code here leaves its bounds.
 */
typedef struct LinearSums {
    double count;
    double is_poisoned; /* a row had a NaN or an infinity */
    double centered_at; /* the count when the axes were last centred */
    double weight_max;
    double weight_total;
    double weight_factor;
    Axis axes[]; /* of the variables and of y; the sums follow */
} LinearSums;

static inline Wide *linear_products(const LinearSums *sums, int variables)
{
    return (Wide *)(sums->axes + variables + 1);
}

static inline size_t linear_bytes(int variables)
{
    return sizeof(LinearSums) + (variables + 1) * sizeof(Axis) +
           product_count(variables) * sizeof(Wide);
}

/* Zeroed sums are those of no rows. Weights must be positive. */
void linear_add(LinearSums *sums, Observations rows, SimdLevel level);
void linear_add_on_device(Worker *owner, LinearSums *sums, Observations rows);
void linear_merge(LinearSums *sums, const LinearSums *other, int variables);

/* The arrays have the constant first. After a NaN or an infinity, all numbers are NaN. */
typedef struct LinearFit {
    bool is_determined[MAX_VARIABLES + 1]; /* by the earlier variables, so that it is left out */
    double coefficients[MAX_VARIABLES + 1];
    double std_errors[MAX_VARIABLES + 1];
    double p_values[MAX_VARIABLES + 1];
    double r2;
    double adjusted_r2;
    double residual_sd;
    bool has_errors; /* there are more rows than coefficients */
} LinearFit;

/* The sums must have rows. `room` is for solving, and has product_count(variables) * 2 numbers. */
void linear_solve(const LinearSums *sums, int variables, Wide *room, LinearFit *fit);
