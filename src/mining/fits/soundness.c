/* Checks sums that come from outside. */
#include "mining/fits/polyfit.h"

static bool is_within(double value, double low, double high)
{
    return isfinite(low) && isfinite(high) && value >= low && value <= high;
}

static bool is_power_of_two(double factor)
{
    return factor == ldexp(1, exponent_of(factor));
}

static bool has_sound_distinct(const FitSums *sums, int degree)
{
    const double *distinct = fit_distinct(sums, degree);
    bool is_sound = true;

    for (int i = 0; i <= degree; i++) {
        if (isnan(distinct[i]) && (i > 0 || sums->count == 0))
            continue;
        is_sound &=
            i < sums->count && is_within(distinct[i], sums->extent.x_min, sums->extent.x_max);
        for (int j = 0; j < i; j++)
            is_sound &= !isnan(distinct[j]) && distinct[j] != distinct[i];
    }
    return is_sound;
}

bool fit_is_sound(const FitSums *sums, int degree)
{
    const Extent *extent = &sums->extent;
    const PointFrame *frame = &sums->frame;

    if (!is_within(sums->count, 0, 0x1p61) || sums->count != floor(sums->count))
        return false;
    if (sums->is_poisoned != 0)
        return sums->is_poisoned == 1;
    for (int j = 0; j < POWER_SUM_COUNT(degree); j++)
        if (!isfinite(sums->sums[j].high) || !isfinite(sums->sums[j].low))
            return false;
    if (sums->count == 0)
        return sums->sums[0].high == 0 && has_sound_distinct(sums, degree);
    return is_within(sums->centered_at, 1, sums->count) && sums->sums[0].high > 0 &&
           is_within(extent->x_mean, extent->x_min, extent->x_max) &&
           is_within(extent->y_min, extent->y_min, extent->y_max) && isfinite(frame->x_center) &&
           isfinite(frame->y_center) && extent->weight_max > 0 && isfinite(extent->weight_max) &&
           extent->weight_total > 0 && is_power_of_two(frame->x_factor) &&
           is_power_of_two(frame->y_factor) && is_power_of_two(frame->weight_factor) &&
           has_sound_distinct(sums, degree);
}
