/* The passes over the points, in one version per SIMD level. */
#pragma once

#include "base/bits.h"
#include "mining/fits/wide.h"

/* The ranges of some points. */
typedef struct Extent {
    double x_min;
    double x_max;
    double y_min;
    double y_max;
    double weight_max;
    double weight_total;
    double x_mean;
} Extent;

static inline Points points_piece(Points points, size_t first, size_t most)
{
    return (Points){points.x + first, points.y + first,
                    points.weights ? points.weights + first : NULL,
                    MIN(most, points.count - first)};
}

/* Returns false if a point is NaN or infinite. There must be at least one. */
bool points_measure(SimdLevel level, Points points, Extent *extent);

void power_sums_add(SimdLevel level, Points points, const PointFrame *frame, int degree,
                    Wide *sums);

/* Adds the weighted products of all pairs of terms, in the order of product_place. */
void products_add(SimdLevel level, Observations rows, const Axis *axes, double weight_factor,
                  Wide *sums);
