/* Define NAME(), TARGET, LANES, FMA(), MINIMUM() and MAXIMUM() before each inclusion. */
#define Doubles NAME(Doubles)
#define Unaligned NAME(Unaligned)
#define Wides NAME(Wides)
#define INLINE static inline __attribute__((always_inline)) TARGET

typedef double Doubles __attribute__((vector_size(LANES * sizeof(double))));

typedef struct Wides {
    Doubles high;
    Doubles low;
} Wides;

typedef double Unaligned
    __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double))));

static __attribute__((noinline)) TARGET Doubles NAME(load_last)(const double *values, size_t count,
                                                                double padding)
{
    Doubles lanes = (Doubles){0} + padding;

    for (size_t i = 0; i < count; i++)
        lanes[i] = values[i];
    return lanes;
}

/* Lanes past the end get `padding`. */
INLINE Doubles NAME(load)(const double *values, size_t at, size_t count, double padding)
{
    if (RARELY(at + LANES > count))
        return NAME(load_last)(values + at, count - at, padding);
    return *(const Unaligned *)(values + at);
}

INLINE Doubles NAME(load_weights)(Points points, size_t at)
{
    static const double ones[] = {1, 1, 1, 1, 1, 1, 1, 1};

    return points.weights ? NAME(load)(points.weights, at, points.count, 0)
                          : NAME(load)(ones, 0, points.count - at, 0);
}

static TARGET bool NAME(measure)(Points points, Extent *extent)
{
    Doubles zero = {0};
    Doubles x_min = zero + points.x[0], x_max = x_min, y_min = zero + points.y[0], y_max = y_min;
    Doubles weight_max = zero, weight_total = zero, moment = zero, poison = zero;

    for (size_t at = 0; at < points.count; at += LANES) {
        Doubles x = NAME(load)(points.x, at, points.count, points.x[0]);
        Doubles y = NAME(load)(points.y, at, points.count, points.y[0]);
        Doubles weight = NAME(load_weights)(points, at);

        x_min = MINIMUM(x_min, x);
        x_max = MAXIMUM(x_max, x);
        y_min = MINIMUM(y_min, y);
        y_max = MAXIMUM(y_max, y);
        weight_max = MAXIMUM(weight_max, weight);
        weight_total += weight;
        moment += weight * (x - points.x[0]);
        poison += x * 0 + y * 0 + weight * 0;
    }
    *extent = (Extent){x_min[0], x_max[0], y_min[0], y_max[0], 0, 0, 0};
    for (int i = 0; i < LANES; i++) {
        *extent = (Extent){MIN(extent->x_min, x_min[i]),
                           MAX(extent->x_max, x_max[i]),
                           MIN(extent->y_min, y_min[i]),
                           MAX(extent->y_max, y_max[i]),
                           MAX(extent->weight_max, weight_max[i]),
                           extent->weight_total + weight_total[i],
                           extent->x_mean + moment[i]};
        if (poison[i] != 0)
            return false;
    }
    extent->x_mean = points.x[0] + extent->x_mean / extent->weight_total;
    return true;
}

INLINE Wides NAME(exact_sum)(Doubles a, Doubles b)
{
    Doubles sum = a + b;
    Doubles b_part = sum - a;

    return (Wides){sum, (a - (sum - b_part)) + (b - b_part)};
}

INLINE Wides NAME(centered)(Doubles values, double center, double factor)
{
    Wides difference = NAME(exact_sum)(values, (Doubles){0} - center);

    return (Wides){difference.high * factor, difference.low * factor};
}

/* Products and sums are left unnormalized. A block is short, so their low parts stay small. */
INLINE Wides NAME(multiply)(Wides a, Wides b)
{
    Doubles high = a.high * b.high;

    return (Wides){high, FMA(a.low, b.high, FMA(a.high, b.low, FMA(a.high, b.high, -high)))};
}

INLINE void NAME(accumulate)(Wides *sum, Wides term)
{
    Wides added = NAME(exact_sum)(sum->high, term.high);

    sum->high = added.high;
    sum->low += added.low + term.low;
}

INLINE void NAME(add_block)(Points points, size_t begin, size_t end, const PointFrame *frame,
                            int degree, Wides *sums)
{
    Wides *y_sums = sums + 2 * (size_t)degree + 1;

    for (size_t at = begin; at < end; at += LANES) {
        Wides t = NAME(centered)(NAME(load)(points.x, at, points.count, frame->x_center),
                                 frame->x_center, frame->x_factor);
        Wides y = NAME(centered)(NAME(load)(points.y, at, points.count, frame->y_center),
                                 frame->y_center, frame->y_factor);
        Wides power = {NAME(load_weights)(points, at) * frame->weight_factor, {0}};

        NAME(accumulate)(&y_sums[degree + 1], NAME(multiply)(NAME(multiply)(power, y), y));
        for (int j = 0; j <= degree; j++) {
            if (j > 0)
                power = NAME(multiply)(power, t);
            NAME(accumulate)(&sums[j], power);
            NAME(accumulate)(&y_sums[j], NAME(multiply)(power, y));
        }
        for (int j = degree + 1; j <= 2 * degree; j++) {
            power = NAME(multiply)(power, t);
            NAME(accumulate)(&sums[j], power);
        }
    }
}

static TARGET void NAME(add_sums)(Points points, const PointFrame *frame, int degree, Wide *totals)
{
    Wides sums[POWER_SUM_COUNT(MAX_POLYNOMIAL_DEGREE)];
    size_t count = POWER_SUM_COUNT((size_t)degree);
    size_t block = (size_t)LANES * VECTORS_PER_BLOCK;

    memset(sums, 0, count * sizeof *sums);
    for (size_t begin = 0; begin < points.count; begin += block) {
        NAME(add_block)(points, begin, MIN(begin + block, points.count), frame, degree, sums);
        for (size_t j = 0; j < count; j++) {
            Wides normalized = NAME(exact_sum)(sums[j].high, sums[j].low);

            sums[j].high = normalized.high;
            sums[j].low = normalized.low;
        }
    }
    for (size_t j = 0; j < count; j++) {
        Wide total = totals[j];

        for (size_t i = 0; i < MIN(LANES, points.count); i++) {
            Wide added = exact_sum(total.high, sums[j].high[i]);

            total = wide(added.high, total.low + (added.low + sums[j].low[i]));
        }
        totals[j] = exact_sum(total.high, total.low);
    }
}

#undef Doubles
#undef Unaligned
#undef Wides
#undef INLINE
#undef NAME
#undef TARGET
#undef LANES
#undef FMA
#undef MINIMUM
#undef MAXIMUM
