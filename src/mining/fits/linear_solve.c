/*
 * Solves the normal equations by Gram-Schmidt under the sums. Each column in turn loses its fit on
 * the earlier ones, and what is left of it is a combination of the columns up to it. If next to
 * nothing is left, the earlier ones determine it. What is left of y is the residual, and its
 * combination holds the coefficients.
 */
#include "mining/fits/linear.h"

#include "mining/fits/frames.h"
#include "mining/fits/student.h"

/* A variable is determined if what is left has this share of its spread, as in R's lm, ... */
#define DETERMINED_SHARE 1e-7

/* ... or no more than rounding the numbers of its combination would leave. */
#define ROUNDING_SHARE 0x1p-46

typedef struct Solving {
    const LinearSums *sums;
    const Wide *products;
    Wide *combinations; /* a triangle like the products: what is left of each column */
    Wide *projections;  /* another: a column's product with what is left of each up to itself */
    bool *is_determined;
} Solving;

static Wide norm_of(const Solving *solving, int column)
{
    return solving->projections[product_place(column, column)];
}

static void orthogonalize(const Solving *solving, int column)
{
    Wide *combination = solving->combinations + product_place(column, 0);
    Wide *projections = solving->projections + product_place(column, 0);

    memcpy(projections, solving->products + product_place(column, 0), (column + 1) * sizeof(Wide));
    memset(combination, 0, column * sizeof(Wide));
    combination[column] = wide(1, 0);
    for (int k = 0; k < column; k++) {
        if (solving->is_determined[k])
            continue;

        Wide share = wide_scale(wide_divide(projections[k], norm_of(solving, k)), -1);
        for (int j = 0; j <= k; j++)
            combination[j] = wide_add(
                combination[j], wide_multiply(share, solving->combinations[product_place(k, j)]));
        for (int j = k + 1; j <= column; j++)
            projections[j] = wide_add(
                projections[j], wide_multiply(share, solving->projections[product_place(j, k)]));
    }
}

/* A column's sum of squares about its own mean. */
static double spread_of(const Solving *solving, int column)
{
    Wide sum = solving->products[product_place(column, 0)];

    return wide_subtract(solving->products[product_place(column, column)],
                         wide_multiply(sum, wide_divide(sum, solving->products[0])))
        .high;
}

static bool is_left_out(const Solving *solving, int column)
{
    double size = 0;

    for (int j = 1; j <= column; j++) {
        Axis axis = solving->sums->axes[j - 1];

        size += fabs(solving->combinations[product_place(column, j)].high) *
                (fabs(axis.center) * axis.factor * sqrt(solving->products[0].high) +
                 sqrt(solving->products[product_place(j, j)].high));
    }
    return !(sqrt(norm_of(solving, column).high) >
             fmax(DETERMINED_SHARE * sqrt(spread_of(solving, column)), ROUNDING_SHARE * size));
}

/* The constant of a combination once its columns are no longer centred. */
static Wide plain_constant(const Solving *solving, int column)
{
    const Wide *combination = solving->combinations + product_place(column, 0);
    Wide constant = combination[0];

    for (int j = 1; j <= column; j++) {
        Axis axis = solving->sums->axes[j - 1];

        constant = wide_subtract(constant,
                                 wide_multiply(combination[j], wide(axis.center * axis.factor, 0)));
    }
    return constant;
}

/* From a coefficient of the scaled columns to that of the plain ones. */
static double unscaled(const Solving *solving, int variables, int column, double number)
{
    const Axis *axes = solving->sums->axes;

    return ldexp(number, (column > 0 ? exponent_of(axes[column - 1].factor) : 0) -
                             exponent_of(axes[variables].factor));
}

static void write_errors(const Solving *solving, int variables, double freedom, double residual,
                         LinearFit *fit)
{
    const LinearSums *sums = solving->sums;
    double deviation = sqrt(residual / freedom);

    fit->residual_sd = deviation / sums->axes[variables].factor / sqrt(sums->weight_factor);
    for (int i = 0; i <= variables; i++) {
        double length = sqrt(norm_of(solving, i).high);

        for (int j = 0; j <= i && !fit->is_determined[i]; j++) {
            Wide part =
                j > 0 ? solving->combinations[product_place(i, j)] : plain_constant(solving, i);

            fit->std_errors[j] = hypot(fit->std_errors[j], part.high / length);
        }
    }
    for (int j = 0; j <= variables; j++) {
        fit->std_errors[j] = unscaled(solving, variables, j, fit->std_errors[j] * deviation);

        /* A coefficient of 0 is no evidence of anything, even in a perfect fit. */
        fit->p_values[j] = fit->coefficients[j] == 0
                               ? 1
                               : student_tails(fit->coefficients[j] / fit->std_errors[j], freedom);
    }
}

void linear_solve(const LinearSums *sums, int variables, Wide *room, LinearFit *fit)
{
    Solving solving = {sums, linear_products(sums, variables), room,
                       room + product_count(variables), fit->is_determined};
    int y = variables + 1;
    double freedom = sums->count;

    *fit = (LinearFit){.r2 = NAN, .adjusted_r2 = NAN, .residual_sd = NAN, .has_errors = true};
    for (int j = 0; sums->is_poisoned != 0 && j <= variables; j++)
        fit->coefficients[j] = fit->std_errors[j] = fit->p_values[j] = NAN;
    if (sums->is_poisoned != 0)
        return;
    for (int column = 0; column <= variables; column++) {
        orthogonalize(&solving, column);
        fit->is_determined[column] = column > 0 && (freedom < 1 || is_left_out(&solving, column));
        freedom -= !fit->is_determined[column];
    }
    orthogonalize(&solving, y);
    for (int j = 0; j <= variables; j++) {
        Wide part = j > 0 ? solving.combinations[product_place(y, j)] : plain_constant(&solving, y);

        fit->coefficients[j] =
            unscaled(&solving, variables, j, -part.high) + 0.0; /* -0 becomes 0 */
    }

    double residual = fmax(norm_of(&solving, y).high, 0);
    double variation = spread_of(&solving, y);
    bool varies = sums->axes[variables].high > sums->axes[variables].low && variation > 0;
    double unexplained = varies ? fmin(residual / variation, 1) : 0;
    fit->r2 = 1 - unexplained;
    fit->has_errors = freedom >= 1;
    if (!fit->has_errors)
        return;
    fit->adjusted_r2 = 1 - unexplained * (sums->count - 1) / freedom;
    write_errors(&solving, variables, freedom, residual, fit);
}
