/*
 * Least-squares polynomials from one pass of power sums. Plain doubles lose every digit of a hard
 * fit to the normal equations. So the sums are kept in double-double, about a centre that follows
 * the data's mean, and scaled by powers of two so that no power overflows.
 *
 * A line needs the sums of 1, x, x^2, y and xy. With x near 10^9, as Unix times are, x^2 is near
 * 10^18, where a double cannot tell neighbouring integers apart. About the centre, the same points
 * are small numbers such as -2, 0 and 2. When the centre moves, the binomial theorem moves the
 * sums.
 */
#pragma once

#include "runtime/job.h"
#include "mining/fits/frames.h"
#include "mining/fits/sums.h"

/*
 * All doubles, to live in an aggregate's state. Whatever they hold, no code here leaves its bounds.
 */
typedef struct FitSums {
    double count;
    double is_poisoned; /* a point was NaN or infinite */
    double centered_at; /* the count when the frame was last centred */
    Extent extent;
    PointFrame frame;
    /* Then the power sums, and degree + 1 places for distinct x, NaN where unused. */
    Wide sums[];
} FitSums;

#define FIT_SUMS_DOUBLES(degree)                                                                   \
    (sizeof(FitSums) / sizeof(double) + 2 * (size_t)POWER_SUM_COUNT(degree) + (degree) + 1)
#define MAX_COEFFICIENTS (MAX_POLYNOMIAL_DEGREE + 1)

/* Room for the sums of any degree. */
typedef union FitStorage {
    FitSums sums;
    double doubles[FIT_SUMS_DOUBLES(MAX_POLYNOMIAL_DEGREE)];
} FitStorage;

typedef struct Fit {
    double coefficients[MAX_COEFFICIENTS];
    double std_errors[MAX_COEFFICIENTS];
    double scaled_coefficients[MAX_COEFFICIENTS];
    double r2;
    double residual_sd;
    double center;
    double scale;
    bool has_errors;        /* there are more points than coefficients */
    bool survives_rounding; /* the coefficients as doubles still give the fitted values */
} Fit;

void fit_init(FitSums *fit, int degree);

/* Weights must be positive. */
void fit_add(FitSums *fit, int degree, Points points, SimdLevel level);
void fit_add_on_devices(Worker *owner, FitSums *fit, int degree, Points points);
void fit_merge(FitSums *fit, const FitSums *other, int degree);

/* Returns false if the points do not determine a polynomial of this degree. */
bool fit_solve(const FitSums *sums, int degree, Fit *fit);

/* The sums that the same points would have for a degree that is not higher. */
void fit_lower(const FitSums *sums, int degree, int lower_degree, FitSums *lower);

/* Whether points could have led to these sums, as far as ranges and forms tell. */
bool fit_is_sound(const FitSums *sums, int degree);

/* The fitted value at some x, and the standard errors of that and of a new point there. */
typedef struct Prediction {
    double value;
    double fit_error;
    double point_error;
    bool has_errors;
} Prediction;

/* `weight` is the new point's. Returns false as fit_solve does. */
bool fit_predict(const FitSums *sums, int degree, double x, double weight, Prediction *prediction);

/* The two halves of fit_add. fit_admit returns false if the points need no summing. */
bool fit_admit(FitSums *fit, int degree, Points points, SimdLevel level);
void fit_absorb(FitSums *fit, int degree, const PointFrame *frame, const Wide *sums);

/* Whether any point has a weight other than 1. Ones add up without rounding. */
static inline bool fit_is_weighted(const FitSums *sums)
{
    return sums->is_poisoned == 0 &&
           (sums->extent.weight_max != 1 || sums->extent.weight_total != sums->count);
}

static inline size_t fit_bytes(int degree)
{
    return FIT_SUMS_DOUBLES(degree) * sizeof(double);
}

static inline double *fit_distinct(const FitSums *fit, int degree)
{
    return (double *)(fit->sums + POWER_SUM_COUNT(degree));
}
