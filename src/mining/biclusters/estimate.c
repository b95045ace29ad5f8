/* Estimates what each route would take. The samples are seeded, and affect no result. */
#include "mining/biclusters/bibit.h"

#define FIRST_SAMPLED_RUNS 32
#define MOST_SAMPLED_RUNS 256
#define PAIRS_PER_SAMPLED_ONE 400
#define PAIRS_PER_RUN 64
#define MOST_PROBES 200

/* Seconds per word that is counted or copied, per column of a node, and per node. */
#define WORD_SECONDS 0.35e-9
#define COLUMN_SECONDS 3e-9
#define NODE_SECONDS 100e-9

static void ignore_pair(Worker *worker, void *context, RowPair pair)
{
    (void)worker, (void)context, (void)pair;
}

/* Times evenly spread runs of pairs. A top k is kept meanwhile, since its floor saves most work. */
static double time_sample(Worker *owner, Bibit *bibit, uint64_t runs)
{
    uint64_t pairs = pair_count(bibit->matrix.rows);
    uint64_t run = CLAMP(pairs / runs / 50, 1, PAIRS_PER_RUN);
    uint64_t spacing = MAX(pairs / runs, run);
    PairScratch *scratch = bibit_scratch(owner, bibit);
    PairFunction found = bibit->query->top_k > 0 ? bibit_report_pair : ignore_pair;
    double start = clock_seconds();
    uint64_t sampled = 0;

    for (uint64_t begin = spacing / 3; begin + run <= pairs; begin += spacing, sampled += run)
        search_pairs(owner, &bibit->matrix, scratch, begin, begin + run, found, bibit);
    return (clock_seconds() - start) * (double)pairs / (double)MAX(sampled, 1);
}

/* A small sample runs cold, and takes several times too long. So a larger one follows it. */
double estimate_pair_route(Worker *owner, Bibit *bibit)
{
    MemoryMark mark = job_mark(owner);
    uint64_t runs = pair_count(bibit->matrix.rows) / PAIRS_PER_RUN / PAIRS_PER_SAMPLED_ONE;

    bibit_begin_attempt(owner, bibit);

    double seconds = time_sample(owner, bibit, FIRST_SAMPLED_RUNS);
    if (runs > FIRST_SAMPLED_RUNS)
        seconds = time_sample(owner, bibit, MIN(runs, MOST_SAMPLED_RUNS) | 1);
    job_release(owner, mark);
    return seconds;
}

typedef struct Probe {
    const PairMatrix *matrix;
    uint64_t *rows;
    const uint64_t **columns; /* the candidates, then the guards */
    uint32_t *counts;
    uint64_t draws;
} Probe;

/* Follows one random path of the search for closed column sets, and scales it up (Knuth 1975). */
static double follow_path(Worker *owner, Probe *probe, const ItemView *baskets)
{
    const PairMatrix *matrix = probe->matrix;
    uint32_t min_count = MAX(1, (uint32_t)((uint64_t)matrix->min_rows * matrix->rows /
                                           (matrix->rows + matrix->repeats)));
    double words = matrix->column_words;
    double nodes = 1;
    double seconds = 0;
    uint32_t width = 0;

    for (uint32_t column = 0; column < baskets->item_count; column++)
        if (baskets->item_counts[column] >= matrix->min_rows)
            probe->columns[width++] = matrix->by_column + (size_t)column * matrix->column_words;
    memset(probe->rows, 0xFF, matrix->column_words * sizeof(uint64_t));
    for (uint32_t candidates = width, length = 1; candidates > 0; length++) {
        uint32_t child = (uint32_t)(hash_word(++probe->draws) % candidates);
        uint64_t count = owner->bits->intersect(probe->rows, probe->rows, probe->columns[child],
                                                matrix->column_words);
        uint32_t kept = 0;

        nodes *= candidates;
        seconds += nodes * (NODE_SECONDS + width * (COLUMN_SECONDS + words * WORD_SECONDS));
        owner->bits->count_shared(probe->rows,
                                  (BitmapRange){probe->columns, width, 0, matrix->column_words},
                                  probe->counts);
        job_tick(owner, (size_t)width * matrix->column_words);
        candidates = 0;
        for (uint32_t column = 0; column < width; column++) {
            if (column > child && probe->counts[column] == count)
                return seconds;
            length += column < child && probe->counts[column] == count;
            if (probe->counts[column] < min_count || probe->counts[column] == count)
                continue;
            probe->columns[kept++] = probe->columns[column];
            candidates += column < child;
        }
        if (length >= matrix->min_columns)
            seconds += nodes * (3 * NODE_SECONDS +
                                length * (COLUMN_SECONDS + matrix->column_words * WORD_SECONDS));
        width = kept;
        words = candidates > 8 ? (double)words_for(count) : words;
    }
    return seconds;
}

double estimate_column_route(Worker *owner, const Bibit *bibit, double allowance)
{
    uint32_t width = (uint32_t)bibit->baskets->item_count;
    Probe probe = {&bibit->matrix, NEW(owner, uint64_t, bibit->matrix.column_words),
                   NEW(owner, const uint64_t *, width), NEW(owner, uint32_t, width), 0};
    double end = clock_seconds() + allowance;
    double total = 0;
    int probes = 0;

    do
        total += follow_path(owner, &probe, bibit->baskets);
    while (++probes < MOST_PROBES && clock_seconds() < end);
    job_free(owner, probe.rows);
    job_free(owner, probe.columns);
    job_free(owner, probe.counts);
    return total / probes;
}
