/* Key drivers, by trying every segment in every round. */
#include "harness.h"
#include "mining/segments/segments.h"

#define MOST_COLUMNS 6
#define MOST_ROUNDS 5
#define MOST_CONDITIONS 1000

/* The bins that one condition selects. An interval is two of these. */
typedef Term Condition;

typedef struct SegmentCase {
    BinnedTable table;
    BinnedColumn columns[MOST_COLUMNS];
    SegmentQuery query;
    RowTarget target;
    double total_weight;
    Condition conditions[MOST_CONDITIONS];
    uint32_t condition_count;

    /* Segments may tie, so the engine's are judged by their scores and by what they explain. */
    double *residuals[MOST_ROUNDS + 1];
    double best_scores[MOST_ROUNDS];
    double explained[MOST_ROUNDS];
    double room[];
} SegmentCase;

static double weight_of(const SegmentCase *input, uint32_t row)
{
    return input->target.weights ? input->target.weights[row] : 1;
}

static double product(const SegmentCase *input, const double *a, const double *b)
{
    long double sum = 0;

    for (uint32_t row = 0; row < input->table.row_count; row++)
        sum += weight_of(input, row) * a[row] * b[row];
    return (double)sum;
}

static void take_out(const SegmentCase *input, double *from, const double *direction)
{
    double times = product(input, from, direction) / product(input, direction, direction);

    for (uint32_t row = 0; row < input->table.row_count; row++)
        from[row] -= times * direction[row];
}

static uint32_t keep_rows(const SegmentCase *input, Term term, IdSpan rows, uint32_t *kept)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < rows.count; i++) {
        uint32_t bin = bin_at(&input->columns[term.column], rows.ids[i]);

        if (bin >= term.low && bin < term.high)
            kept[count++] = rows.ids[i];
    }
    return count;
}

static double score_of(const SegmentCase *input, const double *residuals, IdSpan rows,
                       uint32_t length)
{
    const SegmentQuery *query = &input->query;
    double sum = 0;
    double weight = 0;

    for (uint32_t i = 0; i < rows.count; i++) {
        sum += weight_of(input, rows.ids[i]) * residuals[rows.ids[i]];
        weight += weight_of(input, rows.ids[i]);
    }
    sum = query->direction == DIRECTION_BOTH  ? fabs(sum)
          : query->direction == DIRECTION_LOW ? -sum
                                              : sum;
    if (rows.count < query->min_count || input->table.row_count - rows.count < query->min_count ||
        sum < 1e-7)
        return 0;
    return sum * sum / (weight * (1 - weight / input->total_weight)) * pow(0.9, length - 1);
}

typedef struct Best {
    double score;
    double *indicator;
} Best;

static void try_conditions(const SegmentCase *input, const double *residuals, IdSpan rows,
                           uint32_t first, uint32_t length, Best *best)
{
    uint32_t *kept = malloc(rows.count * sizeof *kept);

    for (uint32_t i = first; i < input->condition_count; i++) {
        IdSpan segment = {kept, keep_rows(input, input->conditions[i], rows, kept)};
        double score = score_of(input, residuals, segment, length);

        if (score > best->score) {
            best->score = score;
            memset(best->indicator, 0, input->table.row_count * sizeof(double));
            for (uint32_t row = 0; row < segment.count; row++)
                best->indicator[kept[row]] = 1;
        }
        if (length < input->query.max_length && segment.count >= input->query.min_count)
            try_conditions(input, residuals, segment, i + 1, length + 1, best);
    }
    free(kept);
}

/* Gram and Schmidt's method gives the residuals. */
static void expect_rounds(SegmentCase *input, Results *expected)
{
    uint32_t count = input->table.row_count;
    double *basis = malloc((size_t)(MOST_ROUNDS + 1) * count * sizeof *basis);
    uint32_t *rows = malloc(count * sizeof *rows);

    fill_with_indexes(rows, count);
    for (uint32_t row = 0; row < count; row++)
        basis[row] = 1;
    input->total_weight = product(input, basis, basis);
    memcpy(input->residuals[0], input->target.values, count * sizeof(double));
    take_out(input, input->residuals[0], basis);
    for (uint32_t round = 0; round < input->query.top_k; round++) {
        Best best = {0, basis + (size_t)(round + 1) * count};
        double *next = input->residuals[round + 1];

        try_conditions(input, input->residuals[round], (IdSpan){rows, count}, 0, 1, &best);
        if (best.score == 0)
            break;
        for (size_t earlier = 0; earlier <= round; earlier++)
            take_out(input, best.indicator, basis + earlier * count);
        memcpy(next, input->residuals[round], count * sizeof(double));
        take_out(input, next, best.indicator);
        input->best_scores[round] = best.score;
        input->explained[round] = 1 - product(input, next, next) /
                                          product(input, input->residuals[0], input->residuals[0]);
        results_add(expected, &(Record){4, {round, true, true, true}});
    }
    free(basis);
    free(rows);
}

static void add_conditions(SegmentCase *input, uint32_t index)
{
    const BinnedColumn *column = &input->columns[index];
    Condition *next = input->conditions + input->condition_count;

    for (uint32_t bin = 0; bin < column->value_bins; bin++) {
        *next++ = (Condition){index, bin, column->is_ordered ? column->value_bins : bin + 1};
        if (column->is_ordered)
            *next++ = (Condition){index, 0, bin};
    }
    if (column->has_nulls)
        *next++ = (Condition){index, column->value_bins, column->value_bins + 1};
    input->condition_count = (uint32_t)(next - input->conditions);
}

/* Low bins are more frequent. A tall table has cells that overflow the kernels' packed counts. */
static void fill_column(Random *random, SegmentCase *input, uint32_t index, void *room,
                        bool is_tall)
{
    BinnedColumn *column = &input->columns[index];
    uint32_t most_bins = input->query.max_length > 3 ? 3 : 9;
    bool is_large = index < 2 && chance(random, 25);

    column->is_ordered = !is_large && !is_tall && chance(random, 60);
    column->has_nulls = chance(random, 30);
    column->value_bins = is_large  ? PICK_FROM(random, ((uint32_t[]){35, 60, 270}))
                         : is_tall ? PICK_FROM(random, ((uint32_t[]){2, 20, 25}))
                                   : pick(random, 1, most_bins);
    column->bin_count =
        column->value_bins + column->has_nulls + (!column->is_ordered && chance(random, 30));
    column->bytes = column->bin_count <= MOST_BYTE_BINS ? room : NULL;
    column->words = column->bytes ? NULL : room;
    for (uint32_t row = 0; row < input->table.row_count; row++) {
        uint32_t bin = chance(random, is_tall ? 85 : 20)
                           ? 0
                           : pick(random, 0, pick(random, 0, column->bin_count - 1));

        if (column->bytes)
            column->bytes[row] = (uint8_t)bin;
        else
            column->words[row] = bin;
    }
    add_conditions(input, index);
}

static void *prepare(Random *random, Results *expected)
{
    bool is_tall = chance(random, 4);
    uint32_t rows = is_tall ? pick(random, 110000, 130000) : pick(random, 2, 250);
    SegmentCase *input =
        calloc(1, sizeof *input + (size_t)rows * (MOST_ROUNDS + 3 + MOST_COLUMNS) * sizeof(double));
    double *values = input->room;
    double *weights = values + rows;
    double *next = weights + rows;

    input->table = (BinnedTable){rows, pick(random, 1, is_tall ? 3 : MOST_COLUMNS), input->columns};
    input->query.top_k = pick(random, 1, is_tall ? 2 : MOST_ROUNDS);
    input->query.max_length = is_tall ? 3 : PICK_FROM(random, ((uint32_t[]){1, 2, 3, 3, 3, 4, 5}));
    input->query.min_count = pick(random, 1, 8);
    input->query.alpha = 1;
    input->query.direction = pick(random, DIRECTION_HIGH, DIRECTION_BOTH);
    for (int round = 0; round <= MOST_ROUNDS; round++, next += rows)
        input->residuals[round] = next;
    for (uint32_t i = 0; i < input->table.column_count; i++, next += rows)
        fill_column(random, input, i, next, is_tall);

    /* The target is noise, and more in the rows whose bins are all low. */
    for (uint32_t row = 0; row < rows; row++) {
        bool is_planted = true;

        for (uint32_t i = 0; i < input->table.column_count; i++)
            is_planted &= 2 * bin_at(&input->columns[i], row) < input->columns[i].bin_count;
        values[row] = pick(random, 0, 1000000) / 1e6 + 0.5 * is_planted;
        weights[row] = pick(random, 1, 1000) / 100.0;
    }
    input->target = (RowTarget){values, chance(random, 35) ? weights : NULL};
    expect_rounds(input, expected);
    return input;
}

static void judge(const SegmentCase *input, uint32_t round, const KeyDriver *driver,
                  Results *results)
{
    const Segment *segment = &driver->segment;
    uint32_t *kept = malloc(input->table.row_count * sizeof *kept);
    IdSpan rows = {kept, input->table.row_count};
    uint32_t length = 0;

    fill_with_indexes(kept, rows.count);
    for (const Term *term = segment->terms; term < segment->terms + segment->term_count; term++) {
        const BinnedColumn *column = &input->columns[term->column];

        rows.count = keep_rows(input, *term, rows, kept);
        length += 1 + (column->is_ordered && term->low > 0 && term->high < column->value_bins);
    }

    double score = score_of(input, input->residuals[round], rows, length);
    results_add(results, &(Record){4,
                                   {round, fabs(score / input->best_scores[round] - 1) < 1e-6,
                                    fabs(driver->explained - input->explained[round]) < 1e-9,
                                    rows.count == driver->count && length == segment->length &&
                                        length <= input->query.max_length}});
    free(kept);
}

static void mine(Worker *owner, const void *argument, Results *results)
{
    const SegmentCase *input = argument;
    KeyDrivers drivers = find_key_drivers(owner, &input->table, &input->target, &input->query);

    for (uint32_t round = 0; round < drivers.count; round++)
        judge(input, round, &drivers.each[round], results);
}

const Family segment_family = {"key drivers", prepare, mine};
