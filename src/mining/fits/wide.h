/*
 * Double-double arithmetic (Dekker; Hida, Li and Bailey): about 104 bits as the sum of two doubles.
 * It relies on exact rounding, so the build forbids contraction and fast math.
 */
#pragma once

#include "mining/fits/kernels.h"

typedef struct Wide {
    double high;
    double low;
} Wide;

ANY_DEVICE Wide wide(double high, double low)
{
    Wide value = {high, low};

    return value;
}

ANY_DEVICE Wide exact_sum(double a, double b)
{
    double sum = a + b;
    double b_part = sum - a;

    return wide(sum, (a - (sum - b_part)) + (b - b_part));
}

ANY_DEVICE Wide wide_normalized(double high, double low)
{
    double sum = high + low;

    return wide(sum, low - (sum - high));
}

ANY_DEVICE Wide wide_add(Wide a, Wide b)
{
    Wide highs = exact_sum(a.high, b.high);
    Wide lows = exact_sum(a.low, b.low);
    Wide sum = exact_sum(highs.high, highs.low + lows.high);

    return wide_normalized(sum.high, sum.low + lows.low);
}

ANY_DEVICE Wide wide_subtract(Wide a, Wide b)
{
    return wide_add(a, wide(-b.high, -b.low));
}

ANY_DEVICE Wide wide_multiply(Wide a, Wide b)
{
    double high = a.high * b.high;

    return wide_normalized(high,
                           fma(a.low, b.high, fma(a.high, b.low, fma(a.high, b.high, -high))));
}

ANY_DEVICE Wide wide_divide(Wide a, Wide b)
{
    double first = a.high / b.high;
    Wide rest = wide_subtract(a, wide_multiply(b, wide(first, 0)));
    double second = rest.high / b.high;

    rest = wide_subtract(rest, wide_multiply(b, wide(second, 0)));
    return wide_add(wide_normalized(first, second), wide(rest.high / b.high, 0));
}

/* Exact when `factor` is a power of two. */
ANY_DEVICE Wide wide_scale(Wide a, double factor)
{
    return wide(a.high * factor, a.low * factor);
}

ANY_DEVICE Wide wide_ldexp(Wide a, int exponent)
{
    return exponent == 0 ? a : wide(ldexp(a.high, exponent), ldexp(a.low, exponent));
}

/* Horner's rule. The lowest power comes first. */
ANY_DEVICE Wide wide_horner(const Wide *coefficients, int degree, Wide x)
{
    Wide sum = coefficients[degree];

    for (int j = degree - 1; j >= 0; j--)
        sum = wide_add(wide_multiply(sum, x), coefficients[j]);
    return sum;
}
