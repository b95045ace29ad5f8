/*
 * The chance is an incomplete beta function, whose series has only positive terms (DLMF 8.17.8).
 * It is concave in t, so Newton's method approaches the bound from below.
 */
#include "mining/polyfit/student.h"

#include <float.h>
#include <math.h>

#define MOST_ITERATIONS 200
#define EXPANDED_FROM 1000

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

double student_bound(double level, double freedom)
{
    long double half = freedom / 2;
    long double peak = 2 * gamma_ratio(half) / sqrtl(M_PIl * freedom);
    long double t = 0;

    for (int i = 0; i < MOST_ITERATIONS; i++) {
        long double ratio = t * t / freedom;
        long double density = peak * expl(-(half + 0.5L) * log1pl(ratio));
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
