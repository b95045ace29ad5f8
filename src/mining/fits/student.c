/*
 * The chance is an incomplete beta function, whose series has only positive terms (DLMF 8.17.8).
 * It is concave in t, so Newton's method approaches the bound from below.
 */
#include "mining/fits/student.h"

#include <float.h>
#include <math.h>

#define MOST_ITERATIONS 200
#define EXPANDED_FROM 1000
#define MOST_FRACTION_TERMS 10000

/* Below this t the tails are large, and so lose nothing as 1 less the middle. */
#define TAIL_FROM 3

/* Gamma(b + 1/2) / Gamma(b) */
static long double gamma_ratio(long double b)
{
    if (b < EXPANDED_FROM)
        return tgammal(b + 0.5L) / tgammal(b);
    return sqrtl(b) * (1 - (1 - (1 + (5 - 21 / (32 * b)) / (8 * b)) / (16 * b)) / (8 * b));
}

static long double beta_series(long double a, long double b, long double x)
{
    long double term = 1;
    long double sum = 1;

    for (int n = 0; term > LDBL_EPSILON * sum; n++) {
        term *= (a + b + n) * x / (a + 1 + n);
        sum += term;
    }
    return sum / a;
}

/*
 * The same by a continued fraction (DLMF 8.17.22), which is quick where x is near 1 and a is large.
 */
static long double beta_fraction(long double a, long double b, long double x)
{
    long double numerators = 1;
    long double denominators = 0;
    long double value = 1;

    for (int n = 1; n < MOST_FRACTION_TERMS; n++) {
        long double m = (long double)(n >> 1);
        long double term =
            x * (n % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m)) / ((a + n - 1) * (a + n));

        denominators = 1 / (1 + term * denominators);
        numerators = 1 + term / numerators;
        value *= numerators * denominators;
        if (n % 2 == 1 && fabsl(numerators * denominators - 1) < DBL_EPSILON / 4)
            break;
    }
    return 1 / value / a;
}

/* Of |T|. */
static long double density_at(long double t, long double freedom)
{
    return 2 * gamma_ratio(freedom / 2) / sqrtl(M_PIl * freedom) *
           expl(-(freedom + 1) / 2 * log1pl(t * t / freedom));
}

double student_tails(double t, double freedom)
{
    long double ratio = (long double)t * t / freedom;
    long double factor = fabsl(t) * density_at(t, freedom) / 2;

    if (!isfinite(t))
        return isnan(t) ? NAN : 0;
    return (double)(fabs(t) < TAIL_FROM
                        ? 1 - factor * beta_series(0.5L, freedom / 2, ratio / (1 + ratio))
                        : factor * beta_fraction(freedom / 2, 0.5L, 1 / (1 + ratio)));
}

double student_bound(double level, double freedom)
{
    long double half = freedom / 2;
    long double t = 0;

    for (int i = 0; i < MOST_ITERATIONS; i++) {
        long double ratio = t * t / freedom;
        long double density = density_at(t, freedom);
        long double lack =
            ratio <= 1 ? level - t * density / 2 * beta_series(0.5L, half, ratio / (1 + ratio))
                       : t * density / 2 * beta_series(half, 0.5L, 1 / (1 + ratio)) -
                             (1 - (long double)level);

        t += lack / density;
        if (lack / density <= DBL_EPSILON * t)
            break;
    }
    return (double)t;
}
