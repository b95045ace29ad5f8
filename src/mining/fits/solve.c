/*
 * Solves the normal equations by building the polynomials that are orthogonal under the sums. The
 * fit, its residual and its standard errors are then plain sums over those.
 */
#include <float.h>

#include "mining/fits/polyfit.h"

/* A norm that cancels to this share of its sum is rounding noise. */
#define NOISE 0x1p-100

/* Rounded coefficients may move the fitted values by this share of y's range. */
#define TOLERATED_ERROR 1e-3

/* They may always move them by so many times the rounding of y itself. */
#define TOLERATED_ROUNDINGS 4

typedef struct Polynomial {
    Wide at[MAX_COEFFICIENTS];
} Polynomial;

static Wide dot(const Polynomial *polynomial, int degree, const Wide *sums)
{
    Wide total = {0, 0};

    for (int j = 0; j <= degree; j++)
        total = wide_add(total, wide_multiply(polynomial->at[j], sums[j]));
    return total;
}

static void add_multiple(Polynomial *to, const Polynomial *from, int degree, Wide factor)
{
    for (int j = 0; j <= degree; j++)
        to->at[j] = wide_add(to->at[j], wide_multiply(from->at[j], factor));
}

/* p(t) as a polynomial in u = t + offset. */
static Polynomial shifted(Polynomial polynomial, int degree, double offset)
{
    for (int done = 0; done < degree; done++)
        for (int j = degree - 1; j >= done; j--)
            polynomial.at[j] = wide_subtract(polynomial.at[j],
                                             wide_multiply(polynomial.at[j + 1], wide(offset, 0)));
    return polynomial;
}

/* Gram-Schmidt. Each polynomial's products with all powers are carried along, as in LDL'. */
static bool orthogonalize(const Wide *sums, int degree, Polynomial *basis, Wide *norms)
{
    Polynomial products[MAX_COEFFICIENTS];

    for (int i = 0; i <= degree; i++) {
        basis[i] = (Polynomial){0};
        basis[i].at[i] = wide(1, 0);
        memcpy(products[i].at, sums + i, (size_t)(degree + 1) * sizeof(Wide));
        for (int k = 0; k < i; k++) {
            Wide factor = wide_scale(wide_divide(products[i].at[k], norms[k]), -1);

            add_multiple(&basis[i], &basis[k], k, factor);
            add_multiple(&products[i], &products[k], degree, factor);
        }
        norms[i] = products[i].at[i];
        if (!(norms[i].high > NOISE * sums[2 * (size_t)i].high))
            return false;
    }
    return true;
}

static void poison(Fit *fit)
{
    *fit = (Fit){.r2 = NAN,
                 .residual_sd = NAN,
                 .center = NAN,
                 .scale = NAN,
                 .has_errors = true,
                 .survives_rounding = true};
    for (int j = 0; j < MAX_COEFFICIENTS; j++)
        fit->coefficients[j] = fit->std_errors[j] = fit->scaled_coefficients[j] = NAN;
}

/*
 * Whether the rounded coefficients give the fitted values within `tolerance`. The difference is a
 * polynomial of the same degree, so twice as many Chebyshev points as that show how large it gets.
 */
static bool stays_near(const FitSums *sums, int degree, const Polynomial *solution,
                       const double *coefficients, double tolerance)
{
    const PointFrame *frame = &sums->frame;
    double middle = sums->extent.x_min / 2 + sums->extent.x_max / 2;
    double radius = sums->extent.x_max / 2 - sums->extent.x_min / 2;
    Polynomial rounded;

    for (int j = 0; j <= degree; j++)
        rounded.at[j] = wide(coefficients[j], 0);
    for (int i = 0; i <= 2 * degree; i++) {
        double x = middle + radius * cos(M_PI * i / MAX(2 * degree, 1));
        Wide t = wide_scale(exact_sum(x, -frame->x_center), frame->x_factor);
        Wide fitted =
            wide_add(wide_scale(wide_horner(solution->at, degree, t), 1 / frame->y_factor),
                     wide(frame->y_center, 0));

        if (!(fabs(wide_subtract(wide_horner(rounded.at, degree, wide(x, 0)), fitted).high) <=
              tolerance))
            return false;
    }
    return true;
}

/*
 * Turns the solution in the frame into plain coefficients, and evaluates what rounding costs them.
 */
static void write_coefficients(const FitSums *sums, int degree, Polynomial solution, Fit *fit)
{
    const PointFrame *frame = &sums->frame;
    const Extent *extent = &sums->extent;
    int x_exponent = exponent_of(frame->x_factor);
    int y_exponent = exponent_of(frame->y_factor);
    Polynomial plain = shifted(solution, degree, frame->x_center * frame->x_factor);
    double reach = MAX(fabs(extent->x_min), fabs(extent->x_max)) * frame->x_factor;
    double worst_error = 0;

    for (int j = degree; j >= 0; j--) {
        int exponent = j * x_exponent - y_exponent;
        Wide constant = wide(j == 0 ? frame->y_center : 0, 0);
        double unscaled = ldexp(plain.at[j].high, exponent);

        fit->coefficients[j] =
            j == 0 ? wide_add(wide_ldexp(plain.at[j], exponent), constant).high : unscaled;
        fit->scaled_coefficients[j] =
            wide_add(wide_ldexp(solution.at[j], -y_exponent), constant).high;
        /* The second term is what overflow or underflow took. */
        worst_error = worst_error * reach + DBL_EPSILON * fabs(plain.at[j].high) +
                      fabs(ldexp(unscaled, -exponent) - plain.at[j].high);
    }

    /* The bound clears most fits at once. Rounding may have been kinder than it assumes. */
    double tolerance =
        MAX(TOLERATED_ERROR * extent->y_max - TOLERATED_ERROR * extent->y_min,
            TOLERATED_ROUNDINGS * DBL_EPSILON * MAX(fabs(extent->y_min), fabs(extent->y_max)));
    fit->survives_rounding = worst_error / frame->y_factor <= tolerance ||
                             stays_near(sums, degree, &solution, fit->coefficients, tolerance);
    fit->center = frame->x_center;
    fit->scale = 1 / frame->x_factor;
}

/* The fit in the frame, as a sum of orthogonal polynomials. */
typedef struct Solution {
    Polynomial basis[MAX_COEFFICIENTS];
    Wide norms[MAX_COEFFICIENTS];
    Polynomial fitted;
    double residual;
    double explained;
} Solution;

static bool solve(const FitSums *sums, int degree, Solution *solution)
{
    const Wide *y_sums = sums->sums + 2 * (size_t)degree + 1;
    Wide residual = y_sums[degree + 1];
    Wide explained = {0, 0};

    if (isnan(fit_distinct(sums, degree)[degree]) ||
        !orthogonalize(sums->sums, degree, solution->basis, solution->norms))
        return false;
    solution->fitted = (Polynomial){0};
    for (int i = 0; i <= degree; i++) {
        Wide projection = dot(&solution->basis[i], i, y_sums);
        Wide weight = wide_divide(projection, solution->norms[i]);

        add_multiple(&solution->fitted, &solution->basis[i], i, weight);
        residual = wide_subtract(residual, wide_multiply(weight, projection));
        if (i > 0)
            explained = wide_add(explained, wide_multiply(weight, projection));
    }
    solution->residual = MAX(residual.high, 0);
    solution->explained = explained.high;
    return true;
}

static double deviation_in_frame(const FitSums *sums, int degree, const Solution *solution)
{
    return sqrt(solution->residual / (sums->count - degree - 1));
}

static void write_errors(const FitSums *sums, int degree, const Solution *solution, Fit *fit)
{
    const PointFrame *frame = &sums->frame;
    double deviation = deviation_in_frame(sums, degree, solution);

    fit->residual_sd = deviation / frame->y_factor / sqrt(frame->weight_factor);
    for (int i = 0; i <= degree; i++) {
        Polynomial plain = shifted(solution->basis[i], i, frame->x_center * frame->x_factor);

        for (int j = 0; j <= i; j++)
            fit->std_errors[j] =
                hypot(fit->std_errors[j], plain.at[j].high / sqrt(solution->norms[i].high));
    }
    for (int j = 0; j <= degree; j++)
        fit->std_errors[j] = ldexp(fit->std_errors[j] * deviation,
                                   j * exponent_of(frame->x_factor) - exponent_of(frame->y_factor));
}

bool fit_solve(const FitSums *sums, int degree, Fit *fit)
{
    Solution solution;

    if (sums->is_poisoned != 0) {
        poison(fit);
        return true;
    }
    if (!solve(sums, degree, &solution))
        return false;

    double variation = solution.explained + solution.residual;
    *fit = (Fit){.r2 = variation > 0 ? solution.explained / variation : 1,
                 .has_errors = sums->count > degree + 1};
    write_coefficients(sums, degree, solution.fitted, fit);
    if (fit->has_errors)
        write_errors(sums, degree, &solution, fit);
    return true;
}

/*
 * The variance of a fitted value is the residuals', times the sum of each polynomial's square over
 * its norm.
 */
bool fit_predict(const FitSums *sums, int degree, double x, double weight, Prediction *prediction)
{
    const PointFrame *frame = &sums->frame;
    Wide t = wide_scale(exact_sum(x, -frame->x_center), frame->x_factor);
    Solution solution;
    double spread = 0;

    *prediction = (Prediction){NAN, NAN, NAN, true};
    if (sums->is_poisoned != 0)
        return true;
    if (!solve(sums, degree, &solution))
        return false;
    for (int i = 0; i <= degree; i++)
        spread = hypot(spread,
                       wide_horner(solution.basis[i].at, i, t).high / sqrt(solution.norms[i].high));

    double deviation = deviation_in_frame(sums, degree, &solution) / frame->y_factor;
    Wide value = wide_scale(wide_horner(solution.fitted.at, degree, t), 1 / frame->y_factor);
    *prediction =
        (Prediction){wide_add(value, wide(frame->y_center, 0)).high, deviation * spread,
                     deviation * hypot(spread, 1 / sqrt(weight) / sqrt(frame->weight_factor)),
                     sums->count > degree + 1};
    return true;
}
