/* The pair route's inner loops on the CPU. */
#include "mining/biclusters/pairs.h"

#include "device/driver.h"

#define PARTNERS_AT_ONCE 256
#define MOST_SEEN (256 * KILOBYTE)

static const uint64_t *row_bits(const PairMatrix *matrix, uint32_t row)
{
    return matrix->by_row + (size_t)row * matrix->row_words;
}

PairScratch pair_scratch_create(Worker *worker, const PairMatrix *matrix, Membership membership)
{
    size_t affordable = job_room(worker) / 16 / sizeof(RowPair) / (size_t)worker->job->threads;
    size_t seen = power_of_two_from(MIN(MIN(pair_count(matrix->rows) / 8, affordable), MOST_SEEN));
    uint64_t *rows = NEW(worker, uint64_t, 2 * (size_t)matrix->column_words);

    return (PairScratch){
        .columns = NEW(worker, uint64_t, matrix->row_words),
        .rows = rows,
        .members = membership.allowed_misses ? rows + matrix->column_words : rows,
        .membership = membership,
        .row_list = NEW(worker, uint32_t, matrix->rows),
        .seen = (RowPair *)new_id_map(worker, 2 * seen),
        .seen_mask = seen - 1,
    };
}

static void pair_scratch_free(Worker *worker, PairScratch *scratch)
{
    job_free(worker, scratch->columns);
    job_free(worker, scratch->rows);
    job_free(worker, scratch->row_list);
    job_free(worker, scratch->seen);
    job_free(worker, scratch->bitmaps.data);
}

void meet_rows(Worker *worker, const PairMatrix *matrix, PairScratch *scratch, RowPair pair)
{
    worker->bits->mask(scratch->columns, row_bits(matrix, pair.first),
                       row_bits(matrix, pair.second), matrix->row_words);
}

/* Whether the columns that both rows have are exactly these. */
static inline bool meet_exactly(const PairMatrix *matrix, RowPair pair, const uint64_t *columns)
{
    const uint64_t *a = row_bits(matrix, pair.first);
    const uint64_t *b = row_bits(matrix, pair.second);

    for (uint32_t word = 0; word < matrix->row_words; word++)
        if ((a[word] & b[word]) != columns[word])
            return false;
    return true;
}

void set_pattern(const PairMatrix *matrix, PairScratch *scratch, IdSpan columns)
{
    memset(scratch->columns, 0, matrix->row_words * sizeof(uint64_t));
    for (size_t i = 0; i < columns.count; i++)
        set_bit(scratch->columns, columns.ids[i]);
}

uint32_t shared_repeats(const PairMatrix *matrix, const uint64_t *a, const uint64_t *b)
{
    uint32_t repeats = 0;

    for (uint32_t word = 0; word < words_for(matrix->repeated_rows); word++)
        repeats += repeats_in_word(matrix, word, a[word] & b[word]);
    return repeats;
}

/*
 * Counts the distinct rows that have the pattern. It may give up if all rows are fewer than
 * `min_rows`.
 */
static uint64_t find_rows(Worker *worker, const PairMatrix *matrix, PairScratch *scratch,
                          uint64_t min_rows)
{
    const uint64_t *so_far = NULL;
    uint64_t count = 0;

    for (size_t word = 0; word < matrix->row_words; word++) {
        for (uint64_t rest = scratch->columns[word]; rest; rest &= rest - 1) {
            const uint64_t *column =
                matrix->by_column +
                (word * WORD_BITS + (size_t)__builtin_ctzll(rest)) * matrix->column_words;

            job_tick(worker, matrix->column_words + 5);
            if (!so_far) {
                so_far = column;
                continue;
            }
            count = worker->bits->intersect(scratch->rows, so_far, column, matrix->column_words);
            so_far = scratch->rows;
            if (count + matrix->repeats < min_rows)
                return 0;
        }
    }
    if (so_far != scratch->rows)
        count = worker->bits->intersect(scratch->rows, so_far, so_far, matrix->column_words);
    return count;
}

/* Counts the distinct members, in one pass over the rows. */
static uint64_t find_members(Worker *worker, const PairMatrix *matrix, PairScratch *scratch,
                             uint32_t width)
{
    const uint32_t *allowed = scratch->membership.allowed_misses;
    const uint64_t **columns = VECTOR_RESERVE(worker, &scratch->bitmaps, width);

    for (size_t word = 0, count = 0; word < matrix->row_words; word++)
        for (uint64_t rest = scratch->columns[word]; rest; rest &= rest - 1)
            columns[count++] =
                matrix->by_column + (word * WORD_BITS + lowest_bit(rest)) * matrix->column_words;
    job_tick(worker, (size_t)width * (matrix->column_words + 5));
    return worker->bits->mostly_set(scratch->members,
                                    (BitmapRange){columns, width, 0, matrix->column_words},
                                    allowed ? allowed[width] : 0);
}

/*
 * Finds the rows of the pattern in the scratch, and returns whether they are enough. Equal rows are
 * stored once, so their repeats are added at the end. Intersecting column by column can stop early,
 * which pays only if many rows are needed and no noise is allowed.
 */
static bool complete_of_width(Worker *worker, const PairMatrix *matrix, PairScratch *scratch,
                              uint32_t width, uint64_t min_cells)
{
    uint64_t least = MAX(scratch->membership.min_members, divide_up(min_cells, width));
    bool may_give_up = !scratch->membership.allowed_misses && least > matrix->repeats + 2;
    uint64_t distinct = may_give_up ? find_rows(worker, matrix, scratch, least)
                                    : find_members(worker, matrix, scratch, width);

    if (distinct == 0 || distinct + matrix->repeats < least)
        return false;
    scratch->height =
        (uint32_t)distinct + shared_repeats(matrix, scratch->members, scratch->members);
    return scratch->height >= least;
}

bool complete_pattern(Worker *worker, const PairMatrix *matrix, PairScratch *scratch,
                      uint64_t min_cells)
{
    uint64_t *columns = scratch->columns;

    return complete_of_width(
        worker, matrix, scratch,
        (uint32_t)worker->bits->intersect(columns, columns, columns, matrix->row_words), min_cells);
}

RowPair first_exact_pair(Worker *worker, const PairMatrix *matrix, PairScratch *scratch)
{
    uint32_t *rows = scratch->row_list;
    size_t count = 0;

    if (scratch->members != scratch->rows)
        find_rows(worker, matrix, scratch, 0);
    for (uint32_t word = 0; word < matrix->column_words; word++) {
        for (uint64_t rest = scratch->rows[word]; rest; rest &= rest - 1) {
            uint32_t row = rows[count++] = word * WORD_BITS + (uint32_t)__builtin_ctzll(rest);

            for (size_t other = 0; other < count - (row >= matrix->repeated_rows); other++)
                if (meet_exactly(matrix, (RowPair){row, rows[other]}, scratch->columns))
                    return (RowPair){row, rows[other]};
            job_tick(worker, 4 * count);
        }
    }
    return (RowPair){NO_ID, NO_ID};
}

/*
 * Many pairs meet in the same pattern, and only the first of them in the order of pairs reports it.
 * So threads need no shared set of patterns. `seen` is a small private cache of recent patterns,
 * which rules out most repeats before their rows are found.
 */
static bool reports_bicluster(Worker *worker, const PairMatrix *matrix, PairScratch *scratch,
                              RowPair pair, uint32_t width)
{
    meet_rows(worker, matrix, scratch, pair);

    RowPair *seen =
        &scratch->seen[hash_memory(scratch->columns, matrix->row_words * sizeof(uint64_t)) &
                       scratch->seen_mask];
    if (seen->first != NO_ID && meet_exactly(matrix, *seen, scratch->columns))
        return false;
    *seen = pair;
    if (!complete_of_width(worker, matrix, scratch, width, scratch->min_cells))
        return false;
    if (scratch->may_repeat)
        return true;

    RowPair first = first_exact_pair(worker, matrix, scratch);
    return first.first == pair.first && first.second == pair.second;
}

void search_pairs(Worker *worker, const PairMatrix *matrix, PairScratch *scratch, uint64_t begin,
                  uint64_t end, PairFunction found, void *context)
{
    const uint64_t *partners[PARTNERS_AT_ONCE];
    uint32_t shared[PARTNERS_AT_ONCE];

    while (begin < end) {
        RowPair pair = pair_numbered(begin);
        uint32_t count =
            (uint32_t)MIN(MIN(end - begin, pair.first + 1 - pair.second), PARTNERS_AT_ONCE);

        for (uint32_t i = 0; i < count; i++)
            partners[i] = row_bits(matrix, pair.second + i);
        worker->bits->count_shared(row_bits(matrix, pair.first),
                                   (BitmapRange){partners, count, 0, matrix->row_words}, shared);
        job_tick(worker, count * (3 * (size_t)matrix->row_words + 2));
        for (uint32_t i = 0; i < count; i++, pair.second++)
            if (shared[i] >= matrix->min_columns && is_pair(matrix, pair) &&
                reports_bicluster(worker, matrix, scratch, pair, shared[i]))
                found(worker, context, pair);
        begin += count;
    }
}

static void append_pair(Worker *worker, void *context, RowPair pair)
{
    const RowPairLaunch *launch = context;

    (void)worker;
    AT(launch, found)[(*AT(launch, found_count))++] = pair;
}

/* What the GPU's kernel does, for the CPU that stands in for one. */
static void find_row_pairs(Worker *worker, const void *argument)
{
    const RowPairLaunch *launch = argument;
    PairMatrix matrix = launched_matrix(launch);
    PairScratch scratch = pair_scratch_create(worker, &matrix, (Membership){NULL, matrix.min_rows});

    search_pairs(worker, &matrix, &scratch, launch->first_pair,
                 launch->first_pair + launch->pair_count, append_pair, (void *)launch);
    pair_scratch_free(worker, &scratch);
}

const Kernel row_pairs_kernel = {"row_pairs", find_row_pairs};

NOISE_KERNELS(DEFINE_ELEMENTWISE)
