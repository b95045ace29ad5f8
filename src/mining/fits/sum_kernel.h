/*
 * Power sums in double-double, on any GPU: per thread, then per warp, then over the warps. Each of
 * POWER_SUM_BLOCKS warps takes a share of the points, once for each run of sums. The products of a
 * linear fit are summed likewise, with a warp for each.
 */
#pragma once

#include "device/warp.h"
#include "mining/fits/wide.h"

/* Returns the sum to lane 0. `room` has a place for each lane. */
ON_GPU Wide warp_total(LOCAL Wide *room, Wide value)
{
    for (uint32_t distance = WARP_LANES / 2; distance > 0; distance /= 2) {
        room[OWN_LANE] = value;
        GROUP_SYNC();
        value = wide_add(value, room[OWN_LANE ^ distance]);
        GROUP_SYNC();
    }
    return value;
}

ON_GPU Wide times_power(Wide value, Wide base, int exponent)
{
    for (; exponent > 0; exponent /= 2, base = wide_multiply(base, base))
        if (exponent % 2 == 1)
            value = wide_multiply(value, base);
    return value;
}

/* Sums w y^y_power t^j for some j from `first_power` on. */
typedef struct Run {
    int y_power;
    int first_power;
    int count;
    int first_sum;
} Run;

ON_GPU Run run_numbered(int degree, int number)
{
    for (int y_power = 0, first_sum = 0;; y_power++) {
        int sums = (2 - y_power) * degree + 1;
        int first = number * SUMS_PER_RUN;
        Run run = {y_power, first, min(SUMS_PER_RUN, sums - first), first_sum + first};

        if (first < sums)
            return run;
        number -= runs_for(sums);
        first_sum += sums;
    }
}

/* In these two, a group is one warp. */
ON_GPU void sum_share_of_points(const PowerSumLaunch *launch, uint32_t share, int run_number,
                                LOCAL Wide *room)
{
    const Points points = launched_points(launch);
    const PointFrame frame = launch->frame;
    const Run run = run_numbered(launch->degree, run_number);
    GLOBAL Wide *partial = (GLOBAL Wide *)AT(launch, partial_sums) + share;
    Wide sums[SUMS_PER_RUN] = {{0, 0}};

    for (size_t at = share * WARP_LANES + OWN_LANE; at < points.count;
         at += POWER_SUM_BLOCKS * WARP_LANES) {
        Wide t = wide_scale(exact_sum(points.x[at], -frame.x_center), frame.x_factor);
        Wide term = wide((points.weights ? points.weights[at] : 1) * frame.weight_factor, 0);

        if (run.y_power > 0)
            term = times_power(term,
                               wide_scale(exact_sum(points.y[at], -frame.y_center), frame.y_factor),
                               run.y_power);
        term = times_power(term, t, run.first_power);
#pragma unroll
        for (int j = 0; j < SUMS_PER_RUN; j++) {
            sums[j] = wide_add(sums[j], term);
            term = wide_multiply(term, t);
        }
    }
#pragma unroll
    for (int j = 0; j < SUMS_PER_RUN; j++) {
        Wide total = warp_total(room, sums[j]);

        if (OWN_LANE == 0 && j < run.count)
            partial[(run.first_sum + j) * POWER_SUM_BLOCKS] = total;
    }
}

ON_GPU void sum_shares(const PowerSumLaunch *launch, uint32_t sum, LOCAL Wide *room)
{
    GLOBAL const Wide *partial =
        (GLOBAL const Wide *)AT(launch, partial_sums) + sum * POWER_SUM_BLOCKS;
    Wide total = {0, 0};

    for (uint32_t share = OWN_LANE; share < POWER_SUM_BLOCKS; share += WARP_LANES)
        total = wide_add(total, partial[share]);
    total = warp_total(room, total);
    if (OWN_LANE == 0)
        ((GLOBAL Wide *)AT(launch, sums))[sum] = total;
}

ON_GPU Wide term_of(const ProductSumLaunch *launch, uint32_t term, size_t row)
{
    if (term == 0)
        return wide(1, 0);

    Axis axis = AT(launch, axes)[term - 1];
    return wide_scale(
        exact_sum(observed_column(launched_rows(launch), (int)term - 1)[row], -axis.center),
        axis.factor);
}

/* A group is one warp. Those with j above i have nothing to do. */
ON_GPU void sum_product(const ProductSumLaunch *launch, uint32_t i, uint32_t j, LOCAL Wide *room)
{
    GLOBAL const double *weights = observed_column(launched_rows(launch), launch->variables + 1);
    Wide total = {0, 0};

    for (size_t row = OWN_LANE; j <= i && row < launch->count; row += WARP_LANES) {
        Wide weighted =
            wide_multiply(wide(weights[row] * launch->weight_factor, 0), term_of(launch, i, row));

        total = wide_add(total, wide_multiply(weighted, term_of(launch, j, row)));
    }
    total = warp_total(room, total);
    if (OWN_LANE == 0 && j <= i)
        ((GLOBAL Wide *)AT(launch, sums))[product_place(i, j)] = total;
}
