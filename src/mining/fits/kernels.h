/* The kernels that sum the powers of points, and the products of variables. */
#pragma once

#include "device/launch.h"

#define MAX_POLYNOMIAL_DEGREE 15
#define POWER_SUM_BLOCKS 256

/* Points are summed as t = (x - x_center) * x_factor, and likewise y. Factors are powers of two. */
typedef struct PointFrame {
    double x_center;
    double x_factor;
    double y_center;
    double y_factor;
    double weight_factor;
} PointFrame;

typedef struct Points {
    GLOBAL const double *x;
    GLOBAL const double *y;
    GLOBAL const double *weights; /* NULL is all 1 */
    size_t count;
} Points;

/* The sums of w t^j for j <= 2 degree, then of w y t^j for j <= degree, then of w y^2. */
#define POWER_SUM_COUNT(degree) (3 * (degree) + 3)

/* Writes the power sums as pairs of a high and a low double. */
typedef struct PowerSumLaunch {
    GLOBAL char *pool;
    IN_POOL(const double) x;
    IN_POOL(const double) y;
    IN_POOL(const double) weights;
    bool has_weights;
    size_t count;
    PointFrame frame;
    int degree;
    IN_POOL(double) partial_sums; /* POWER_SUM_BLOCKS times as large as `sums` */
    IN_POOL(double) sums;
} PowerSumLaunch;

/* A GPU's thread keeps a run of so many sums in registers. */
#define SUMS_PER_RUN 8

ANY_DEVICE int runs_for(int sums)
{
    return (sums + SUMS_PER_RUN - 1) / SUMS_PER_RUN;
}

ANY_DEVICE int power_sum_runs(int degree)
{
    return runs_for(2 * degree + 1) + runs_for(degree + 1) + 1;
}

ANY_DEVICE Points launched_points(const PowerSumLaunch *launch)
{
    Points points = {AT(launch, x), AT(launch, y), launch->has_weights ? AT(launch, weights) : NULL,
                     launch->count};

    return points;
}

DECLARE_KERNEL(power_sums)

#define MAX_VARIABLES 100

/* A column is summed as (value - center) * factor. */
typedef struct Axis {
    double low;
    double high;
    double mean;
    double center;
    double factor;
} Axis;

/* Rows of a linear fit, by column: the variables, then y, then the weights. */
typedef struct Observations {
    GLOBAL const double *values;
    size_t stride;
    size_t count;
    int variables;
} Observations;

ANY_DEVICE GLOBAL const double *observed_column(Observations rows, int column)
{
    return rows.values + column * rows.stride;
}

/* Of the product of terms i and j, with j <= i. Term 0 is 1, and the variables and y follow. */
ANY_DEVICE size_t product_place(size_t i, size_t j)
{
    return i * (i + 1) / 2 + j;
}

ANY_DEVICE size_t product_count(int variables)
{
    return product_place((size_t)variables + 2, 0);
}

/* Writes the sums of the products as pairs of a high and a low double. */
typedef struct ProductSumLaunch {
    GLOBAL char *pool;
    IN_POOL(const double) values;
    size_t stride;
    size_t count;
    IN_POOL(const Axis) axes;
    double weight_factor;
    int variables;
    IN_POOL(double) sums;
} ProductSumLaunch;

ANY_DEVICE Observations launched_rows(const ProductSumLaunch *launch)
{
    Observations rows = {AT(launch, values), launch->stride, launch->count, launch->variables};

    return rows;
}

DECLARE_KERNEL(product_sums)
