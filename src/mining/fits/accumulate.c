/* Adds points and other sums to a fit, moving its frame as the data moves. */
#include "mining/fits/polyfit.h"

/* Long inputs are admitted piece by piece, so that the second pass finds them in the cache. */
#define POINTS_PER_PIECE 4096

void fit_init(FitSums *fit, int degree)
{
    memset(fit, 0, fit_bytes(degree));
    for (int i = 0; i <= degree; i++)
        fit_distinct(fit, degree)[i] = NAN;
}

/*
 * Remembers the first degree + 1 distinct values of x, as a fit needs that many. NaN marks a free
 * place.
 */
static void note_distinct(FitSums *fit, int degree, const double *x, size_t count)
{
    double *distinct = fit_distinct(fit, degree);

    for (size_t i = 0; i < count && isnan(distinct[degree]); i++) {
        int at = 0;

        while (!isnan(distinct[at]) && distinct[at] != x[i])
            at++;
        distinct[at] = x[i];
    }
}

/*
 * Turns sums of powers of t into those of t * 2^exponent + shift. The nested loop is Pascal's
 * triangle, which applies the binomial coefficients without computing them.
 */
static void shift_powers(Wide *sums, int highest, int exponent, Wide shift)
{
    for (int j = 1; j <= highest; j++)
        sums[j] = wide_ldexp(sums[j], j * exponent);
    for (int done = 1; done <= highest && shift.high != 0; done++)
        for (int j = highest; j >= done; j--)
            sums[j] = wide_add(sums[j], wide_multiply(sums[j - 1], shift));
}

/*
 * Restates the sums about other centres and scales, by the binomial theorem. They lie in the order:
 * the weighted powers of x, those times y, and y squared. Scales are powers of two, so rescaling is
 * exact.
 */
static void reframe(Wide *sums, int degree, const PointFrame *from, const PointFrame *to)
{
    Wide *y_sums = sums + 2 * (size_t)degree + 1;
    Wide *squares = y_sums + degree + 1;
    int x_exponent = exponent_of(to->x_factor) - exponent_of(from->x_factor);
    int y_exponent = exponent_of(to->y_factor) - exponent_of(from->y_factor);
    int weight_exponent = exponent_of(to->weight_factor) - exponent_of(from->weight_factor);
    Wide x_shift = wide_scale(exact_sum(from->x_center, -to->x_center), to->x_factor);
    Wide y_shift = wide_scale(exact_sum(from->y_center, -to->y_center), to->y_factor);

    for (int j = 0; j < POWER_SUM_COUNT(degree); j++)
        sums[j] = wide_ldexp(sums[j], weight_exponent +
                                          y_exponent * ((j > 2 * degree) + (sums + j == squares)));
    shift_powers(sums, 2 * degree, x_exponent, x_shift);
    shift_powers(y_sums, degree, x_exponent, x_shift);
    if (y_shift.high == 0)
        return;
    /* (y + s)^2 = y^2 + s * (2y + s), summed over the points. */
    *squares =
        wide_add(*squares, wide_multiply(y_shift, wide_add(wide_scale(y_sums[0], 2),
                                                           wide_multiply(y_shift, sums[0]))));
    for (int j = 0; j <= degree; j++)
        y_sums[j] = wide_add(y_sums[j], wide_multiply(y_shift, sums[j]));
}

static Extent join_extents(Extent a, Extent b)
{
    double total = a.weight_total + b.weight_total;

    return (Extent){MIN(a.x_min, b.x_min),
                    MAX(a.x_max, b.x_max),
                    MIN(a.y_min, b.y_min),
                    MAX(a.y_max, b.y_max),
                    MAX(a.weight_max, b.weight_max),
                    total,
                    a.x_mean + (b.x_mean - a.x_mean) * (b.weight_total / total)};
}

/* Extends the fit to new points, and moves its frame if they no longer suit it. */
static void widen(FitSums *fit, int degree, Extent added, double count)
{
    bool is_first = fit->count == 0;
    const Extent *extent = &fit->extent;
    PointFrame frame = fit->frame;

    fit->extent = is_first ? added : join_extents(fit->extent, added);
    fit->count += count;
    if (!(extent->x_mean >= extent->x_min && extent->x_mean <= extent->x_max))
        fit->extent.x_mean = extent->x_min / 2 + extent->x_max / 2; /* the moments overflowed */
    if (fit->count < RECENTER_AT_GROWTH * fit->centered_at &&
        suits(frame.x_factor, reach_from(frame.x_center, extent->x_min, extent->x_max)) &&
        suits(frame.y_factor, reach_from(frame.y_center, extent->y_min, extent->y_max)) &&
        suits(frame.weight_factor, extent->weight_max))
        return;

    frame.x_center = extent->x_mean;
    if (is_first)
        frame.y_center = extent->y_min / 2 + extent->y_max / 2;
    frame.x_factor = factor_for(reach_from(frame.x_center, extent->x_min, extent->x_max));
    frame.y_factor = factor_for(reach_from(frame.y_center, extent->y_min, extent->y_max));
    frame.weight_factor = factor_for(extent->weight_max);
    if (!is_first)
        reframe(fit->sums, degree, &fit->frame, &frame);
    fit->frame = frame;
    fit->centered_at = fit->count;
}

bool fit_admit(FitSums *fit, int degree, Points points, SimdLevel level)
{
    Extent extent;

    if (points.count == 0)
        return false;
    if (fit->is_poisoned != 0 || !points_measure(level, points, &extent)) {
        fit->is_poisoned = 1;
        fit->count += (double)points.count;
        return false;
    }
    note_distinct(fit, degree, points.x, points.count);
    widen(fit, degree, extent, (double)points.count);
    return true;
}

void fit_absorb(FitSums *fit, int degree, const PointFrame *frame, const Wide *sums)
{
    Wide moved[POWER_SUM_COUNT(MAX_POLYNOMIAL_DEGREE)];

    memcpy(moved, sums, POWER_SUM_COUNT(degree) * sizeof *sums);
    reframe(moved, degree, frame, &fit->frame);
    for (int j = 0; j < POWER_SUM_COUNT(degree); j++)
        fit->sums[j] = wide_add(fit->sums[j], moved[j]);
}

void fit_add(FitSums *fit, int degree, Points points, SimdLevel level)
{
    for (size_t first = 0; first < points.count; first += POINTS_PER_PIECE) {
        Points piece = points_piece(points, first, POINTS_PER_PIECE);

        if (fit_admit(fit, degree, piece, level))
            power_sums_add(level, piece, &fit->frame, degree, fit->sums);
    }
}

void fit_merge(FitSums *fit, const FitSums *other, int degree)
{
    if (fit->is_poisoned != 0 || other->is_poisoned != 0) {
        fit->is_poisoned = 1;
        fit->count += other->count;
    } else if (other->count > 0) {
        note_distinct(fit, degree, fit_distinct(other, degree), (size_t)degree + 1);
        widen(fit, degree, other->extent, other->count);
        fit_absorb(fit, degree, &other->frame, other->sums);
    }
}

void fit_lower(const FitSums *sums, int degree, int lower_degree, FitSums *lower)
{
    const Wide *y_sums = sums->sums + 2 * (size_t)degree + 1;
    size_t count = (size_t)lower_degree + 1;

    memcpy(lower, sums, sizeof *sums + (2 * count - 1) * sizeof(Wide));
    memcpy(lower->sums + 2 * count - 1, y_sums, count * sizeof(Wide));
    lower->sums[3 * count - 1] = y_sums[degree + 1];
    memcpy(fit_distinct(lower, lower_degree), fit_distinct(sums, degree), count * sizeof(double));
}
