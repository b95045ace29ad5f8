/*
 * Draws and stakes are counted in cells that grow with their size, eight to each doubling. A cell's
 * numbers are then moved out to its two edges, so that their mean stays. The exponential function
 * is convex, so that can only raise the bound, and it does so by under 1% of the variance.
 */
#include "mining/segments/chance.h"

/* Numbers within [-1, 1] are counted as integers of up to this size. */
#define UNIT 0x1p30
#define CELLS_PER_SIGN 226
#define CELL_COUNT (2 * CELLS_PER_SIGN)

/* The best tilt is sought between these powers of two times that of a normal distribution. */
#define LEAST_TILT (-34.0)
#define MOST_TILT 10.0
#define TILT_STEPS 24
#define GOLDEN_RATIO 0.6180339887498949

/*
 * Clipping takes in this share of the rows. It is tried if that shrinks the largest draw so much.
 */
#define CLIPPED_SHARE 0.01
#define LEAST_CLIPPING 4

enum {
    OUTSIDE,
    INSIDE,
    SIDES
};

typedef enum Shuffle {
    SHUFFLE_ROWS,
    SHUFFLE_TARGETS,
    SHUFFLE_PERIODS,
} Shuffle;

typedef struct Tally {
    uint64_t counts[CELL_COUNT];
    uint64_t sums[CELL_COUNT];
} Tally;

/* One thread's counts. They are all integers, so threads are added up word by word. */
typedef struct Tallies {
    uint64_t rows[MOST_STRATA][SIDES];
    int64_t products[SIDES]; /* of stake and draw */
    Tally stakes[SIDES];
    Tally draws[]; /* for each stratum */
} Tallies;

typedef struct Counting {
    const Fit *fit;
    const uint64_t *rows;
    Shuffle shuffle;
    double draw_scale;
    double stake_scale;
    Tallies **tallies; /* for each thread that has taken part */
} Counting;

/* The least size in a cell: 0, 1, ... 15, 16, 18, ... 30, 32, 36 and so on. */
static double edge(uint32_t cell)
{
    return cell < 16 ? cell : ldexp(8 + cell % 8, (int)(cell / 8) - 1);
}

static inline void tally_add(Tally *tally, double number)
{
    uint32_t size = (uint32_t)(fabs(number) * UNIT) + 1;
    int shift = 28 - __builtin_clz(size | 8);
    size_t cell = 8 * shift + (size >> shift) + (number < 0) * CELLS_PER_SIGN;

    tally->counts[cell]++;
    tally->sums[cell] += size;
}

static size_t tally_words(const Fit *fit)
{
    return (sizeof(Tallies) + fit->stratum_count * sizeof(Tally)) / sizeof(uint64_t);
}

static void count_rows(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Counting counting = *(const Counting *)argument;
    const Fit fit = *counting.fit;
    const RowTarget target = *fit.target;

    if (!counting.tallies[worker->index])
        counting.tallies[worker->index] =
            (Tallies *)NEW_ZEROED(worker, uint64_t, tally_words(&fit));

    Tallies *tallies = counting.tallies[worker->index];
    for (size_t row = begin; row < end; row++) {
        bool side = test_bit(counting.rows, row);
        double weight = scaled_at(fit.weights, row);
        double draw = fit.residuals[row];
        double stake = weight;

        if (counting.shuffle == SHUFFLE_ROWS) {
            draw *= weight;
            stake = 1;
        } else if (counting.shuffle == SHUFFLE_PERIODS) {
            draw = target.periods[row];
            stake *= scaled_at(fit.values, row) * fit.gain / (draw - target.after_share);
        }
        draw = CLAMP(draw * counting.draw_scale, -1, 1);
        stake *= counting.stake_scale;
        tallies->rows[fit.strata[row]][side]++;
        tallies->products[side] += (int64_t)(stake * draw * UNIT);
        tally_add(&tallies->draws[fit.strata[row]], draw);
        tally_add(&tallies->stakes[side], stake);
    }
    job_tick(worker, 6 * (end - begin));
}

typedef struct Point {
    double number;
    double mass;
} Point;

/* The points are ascending, once those without mass are dropped. */
typedef struct Distribution {
    size_t count;
    Point points[CELL_COUNT];
} Distribution;

static void add_tally(Distribution *distribution, const Tally *tally, double times)
{
    for (uint32_t cell = 0; cell < CELL_COUNT; cell++) {
        if (tally->counts[cell] == 0)
            continue;

        uint32_t step = cell % CELLS_PER_SIGN;
        int outward = cell < CELLS_PER_SIGN ? 1 : -1;
        double count = (double)tally->counts[cell];
        double outer =
            ((double)tally->sums[cell] - count * edge(step)) / (edge(step + 1) - edge(step));
        Point *inner = distribution->points + CELLS_PER_SIGN + outward * (int)step;

        inner[0].number = outward * edge(step) / UNIT;
        inner[0].mass += times * (count - outer);
        inner[outward].number = outward * edge(step + 1) / UNIT;
        inner[outward].mass += times * outer;
    }
}

static void drop_empty_points(Distribution *distribution)
{
    for (size_t i = 0; i < CELL_COUNT; i++)
        if (distribution->points[i].mass > 0)
            distribution->points[distribution->count++] = distribution->points[i];
}

static double moment(const Distribution *distribution, int power)
{
    double sum = 0;

    for (size_t i = 0; i < distribution->count; i++)
        sum += distribution->points[i].mass * pow(distribution->points[i].number, power);
    return sum;
}

/* The rows on one side of the segment. A stake's mass is its rows, and a draw's its probability. */
typedef struct Side {
    Distribution stakes;
    Distribution draws; /* about their mean */
} Side;

/* Returns by how much the side's stakes times draws exceed what they would be on average. */
static double describe_side(const Fit *fit, const Tallies *tallies, int index, double stake_factor,
                            Side *side)
{
    add_tally(&side->stakes, &tallies->stakes[index], 1);
    drop_empty_points(&side->stakes);
    for (size_t i = 0; i < side->stakes.count; i++)
        side->stakes.points[i].number *= stake_factor;

    double side_rows = moment(&side->stakes, 0);
    for (uint32_t stratum = 0; stratum < fit->stratum_count; stratum++) {
        const uint64_t *rows = tallies->rows[stratum];

        if (rows[index] > 0)
            add_tally(&side->draws, &tallies->draws[stratum],
                      (double)rows[index] / (double)(rows[INSIDE] + rows[OUTSIDE]) / side_rows);
    }
    drop_empty_points(&side->draws);

    double mean = moment(&side->draws, 1);
    for (size_t i = 0; i < side->draws.count; i++)
        side->draws.points[i].number -= mean;
    return stake_factor * (double)tallies->products[index] / UNIT - mean * moment(&side->stakes, 1);
}

/*
 * The logarithm of the mean of exp(tilt * draw). The largest term is taken out, lest it overflow.
 */
static double cumulant(const Distribution *draws, double tilt)
{
    double largest = tilt * draws->points[tilt > 0 ? draws->count - 1 : 0].number;
    double sum = 0;

    for (size_t i = 0; i < draws->count; i++)
        sum += draws->points[i].mass * exp(tilt * draws->points[i].number - largest);
    return largest + log(sum);
}

/* Any positive tilt gives a valid bound. This is its logarithm. */
static double bound_at(Worker *owner, const Side *sides, double excess, double tilt)
{
    double bound = -tilt * excess;

    for (const Side *side = sides; side < sides + SIDES; side++) {
        for (const Point *stake = side->stakes.points;
             stake < side->stakes.points + side->stakes.count; stake++)
            bound += stake->mass * cumulant(&side->draws, tilt * stake->number);
        job_tick(owner, 10 * side->stakes.count * side->draws.count);
    }
    return bound;
}

/* The bound is convex in the tilt, so a golden-section search finds its least value. */
static double least_bound(Worker *owner, const Side *sides, double excess)
{
    double variance = 0;

    for (const Side *side = sides; side < sides + SIDES; side++)
        variance += moment(&side->stakes, 2) * moment(&side->draws, 2);
    if (!(variance > 0 && excess > 0))
        return 0;

    double normal_tilt = excess / variance;
    double near = LEAST_TILT;
    double far = MOST_TILT;
    double best = near + GOLDEN_RATIO * (far - near);
    double least = bound_at(owner, sides, excess, normal_tilt * exp2(best));

    /* `best` always lies nearer to `far`, and each step probes the longer part beside it. */
    for (int step = 0; step < TILT_STEPS; step++) {
        double probe = near + GOLDEN_RATIO * (best - near);
        double bound = bound_at(owner, sides, excess, normal_tilt * exp2(probe));

        if (bound < least) {
            far = best;
            best = probe;
            least = bound;
        } else {
            near = far;
            far = probe;
        }
    }
    return MIN(least, 0);
}

static const Tallies *count_all_rows(Worker *owner, Counting counting)
{
    const Fit *fit = counting.fit;
    uint64_t *total = NEW_ZEROED(owner, uint64_t, tally_words(fit));

    counting.tallies = NEW_PER_WORKER(owner, Tallies *);
    parallel_for(owner, fit->row_count, BLOCK_ROWS, count_rows, &counting);
    for (int thread = 0; thread < owner->job->threads; thread++)
        for (size_t i = 0; counting.tallies[thread] && i < tally_words(fit); i++)
            total[i] += ((const uint64_t *)counting.tallies[thread])[i];
    return (const Tallies *)total;
}

/* `sign` is that of the segment's excess. Returns the excess that the tallies themselves show. */
static double describe_sides(const Fit *fit, const Tallies *tallies, double sign, double share,
                             Side *sides)
{
    memset(sides, 0, SIDES * sizeof *sides);
    return describe_side(fit, tallies, INSIDE, sign * (1 - share), &sides[INSIDE]) +
           describe_side(fit, tallies, OUTSIDE, sign * -share, &sides[OUTSIDE]);
}

/* The size that only the largest few draws pass. */
static double clipping_size(const Fit *fit, const Tallies *tallies)
{
    uint32_t cell = CELLS_PER_SIGN;

    for (uint64_t rows = 0; (double)rows <= CLIPPED_SHARE * fit->row_count;) {
        cell--;
        for (const Tally *draws = tallies->draws; draws < tallies->draws + fit->stratum_count;
             draws++)
            rows += draws->counts[cell] + draws->counts[CELLS_PER_SIGN + cell];
    }
    return edge(cell + 1) / UNIT;
}

static double log_chance_under(Worker *owner, Counting counting, double excess, double share)
{
    const Fit *fit = counting.fit;
    MemoryMark mark = job_mark(owner);
    const Tallies *tallies = count_all_rows(owner, counting);
    Side *sides = NEW(owner, Side, SIDES);
    double sign = excess < 0 ? -1 : 1;
    double size = clipping_size(fit, tallies);

    describe_sides(fit, tallies, sign, share, sides);

    double bound =
        least_bound(owner, sides, fabs(excess) * counting.draw_scale * counting.stake_scale);
    if (size * LEAST_CLIPPING < 1 && !fit->target->periods) {
        counting.draw_scale /= size;
        excess = describe_sides(fit, count_all_rows(owner, counting), sign, share, sides);
        bound = M_LN2 + fmin(bound, least_bound(owner, sides, excess));
    }
    job_release(owner, mark);
    return bound;
}

enum {
    COUNT,
    WEIGHT,
    EXCESS,
    SUM_COUNT
};

static void sum_excess(const void *argument, size_t begin, size_t end, Fixed *sums)
{
    const Counting *counting = argument;
    const Fit fit = *counting->fit;

    for (size_t word = begin / WORD_BITS; word < words_for(end); word++)
        FOR_ROWS_IN_WORD (row, word, counting->rows[word]) {
            double weight = scaled_at(fit.weights, row);

            sums[COUNT]++;
            sums[WEIGHT] += to_fixed(weight);
            sums[EXCESS] += to_fixed(weight * fit.residuals[row] * counting->draw_scale);
        }
}

double log_chance(Worker *owner, const Fit *fit, const uint64_t *rows)
{
    const RowTarget *target = fit->target;
    Counting whole_rows = {fit, rows, SHUFFLE_ROWS, scale_for(fit->largest_weighted), 1};
    Fixed sums[SUM_COUNT];

    sum_rows(owner, fit->row_count, sum_excess, &whole_rows, sums, SUM_COUNT);

    double excess = from_fixed(sums[EXCESS]) / whole_rows.draw_scale;
    double bound =
        log_chance_under(owner, whole_rows, excess, (double)sums[COUNT] / fit->row_count);
    if (!target->weights && !target->periods)
        return bound;

    Counting other = {fit, rows, SHUFFLE_TARGETS, scale_for(fit->largest_residual), 1};
    if (target->periods)
        other =
            (Counting){fit, rows, SHUFFLE_PERIODS, 1,
                       scale_for(fit->gain / MIN(target->after_share, 1 - target->after_share))};
    return fmax(bound, log_chance_under(owner, other, excess,
                                        from_fixed(sums[WEIGHT]) / from_fixed(fit->total_weight)));
}
