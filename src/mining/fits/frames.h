/* When and where the centre and the scale of a column move, for both kinds of fit. */
#pragma once

#include "base/util.h"

/* The centre follows the mean whenever the count has grown by this factor, so moves become rare. */
#define RECENTER_AT_GROWTH 1.5
#define LARGEST_EXPONENT 1000

/* The power of two that brings `reach` into [0.5, 1). */
static inline double factor_for(double reach)
{
    int exponent;

    frexp(reach, &exponent);
    return ldexp(1, -CLAMP(exponent, -LARGEST_EXPONENT, LARGEST_EXPONENT));
}

/* Of a power of two. Forged factors give a harmless value. */
static inline int exponent_of(double factor)
{
    return isnormal(factor) ? ilogb(factor) : 0;
}

static inline double reach_from(double center, double low, double high)
{
    return MAX(high - center, center - low);
}

/*
 * Whether the factor brings the reach into [0.25, 1]. A reach may also be too small for its factor,
 * since one that was chosen for a reach of 0 says nothing.
 */
static inline bool suits(double factor, double reach)
{
    return reach == 0 || (reach * factor <= 1 && reach * factor >= 0.25);
}

/* The mean once some points have been added that have this share of all weight. */
static inline double joined_mean(double mean, double added, double share, double low, double high)
{
    mean += (added - mean) * share;
    return mean >= low && mean <= high ? mean : low / 2 + high / 2; /* the moments overflowed */
}
