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

/* Only the first `used` lanes can hold anything. */
INLINE void NAME(add_lanes)(Wide *sum, Wides lanes, size_t used)
{
    Wide total = *sum;

    for (size_t i = 0; i < MIN(LANES, used); i++) {
        Wide added = exact_sum(total.high, lanes.high[i]);

        total = wide(added.high, total.low + (added.low + lanes.low[i]));
    }
    *sum = exact_sum(total.high, total.low);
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
    for (size_t j = 0; j < count; j++)
        NAME(add_lanes)(&totals[j], sums[j], points.count);
}

/* Each block's terms are centred once. Then each product is one short loop over two of those. */
static TARGET void NAME(add_products)(Observations rows, const Axis *axes, double weight_factor,
                                      Wide *totals)
{
    size_t terms = (size_t)rows.variables + 2;
    size_t most = MIN(MOST_TERM_VECTORS / terms, MOST_VECTORS_PER_TERM);
    const double *weights = observed_column(rows, rows.variables + 1);
    Wides centered[MOST_TERM_VECTORS];
    Wides weighted[MOST_VECTORS_PER_TERM];

    for (size_t first = 0; first < rows.count; first += most * LANES) {
        size_t vectors = MIN(divide_up(rows.count - first, LANES), most);
        Wide *total = totals;

        for (size_t i = 0; i < terms; i++) {
            for (size_t v = 0, at = first; v < vectors; v++, at += LANES) {
                Wides term = {(Doubles){0} + 1, {0}};

                if (i > 0)
                    term = NAME(centered)(NAME(load)(observed_column(rows, (int)i - 1), at,
                                                     rows.count, axes[i - 1].center),
                                          axes[i - 1].center, axes[i - 1].factor);
                centered[i * vectors + v] = term;
                weighted[v] = NAME(multiply)(
                    (Wides){NAME(load)(weights, at, rows.count, 0) * weight_factor, {0}}, term);
            }
            for (size_t j = 0; j <= i; j++) {
                Wides sum = {{0}, {0}};

                for (size_t v = 0; v < vectors; v++)
                    NAME(accumulate)(&sum, NAME(multiply)(weighted[v], centered[j * vectors + v]));
                NAME(add_lanes)(total++, sum, rows.count - first);
            }
        }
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
