/* Each of these is one scan, in which threads change the bits of different granules. */
#include "index/selection.h"

/* Looking at the verdicts on so many bits' numbers is far less work than testing a granule. */
#define MOST_SURVEYED_BITS 12

typedef struct Marking {
    atomic_bool *is_used;
    size_t code_count;
    atomic_size_t
        *unseen; /* usually the first granules have every code, and the rest are not read */
} Marking;

static void mark_codes(Worker *worker, void *context, const GranuleData *data)
{
    const Marking marking = *(const Marking *)context;
    const Numbers codes = data->streams[0];
    const uint32_t *elements = data->element_starts;
    size_t found = 0;

    for (Stretch rows = {0}; next_stretch(data->granule, &rows);) {
        size_t end = elements ? elements[rows.end] : rows.end;

        for (size_t at = elements ? elements[rows.begin] : rows.begin; at < end; at++) {
            uint64_t code = number_at(codes, at);

            /* A store would take the cache line from all other threads, so it is made only once. */
            require_sound_stripe(worker, data->stripe, code < marking.code_count);
            if (RARELY(!atomic_load_explicit(&marking.is_used[code], memory_order_relaxed)))
                found += !atomic_exchange(&marking.is_used[code], true);
        }
    }
    *marking.unseen -= found;
}

bool *stripe_used_codes(Worker *owner, const Stripe *stripe, const StripeColumn *column)
{
    size_t count = column->header.code_count;
    bool *is_used = NEW_ZEROED(owner, bool, count);
    atomic_size_t unseen = count - (!column->is_joined && !column->header.has_nulls);
    bool has_elements = stripe->header.array_column != NO_STRIPE_COLUMN &&
                        column == &stripe->columns[stripe->header.array_column];

    if (column->is_joined || stripe_selected_rows(stripe) < stripe->rows)
        stripe_scan(owner, stripe,
                    (StripeScan){has_elements ? WITH_ARRAYS : 0, &column->values, 1, mark_codes,
                                 &(Marking){(atomic_bool *)is_used, count, &unseen},
                                 .left_to_find = &unseen});
    else
        for (size_t code = 0; code < count; code++)
            is_used[code] = code != NULL_CODE || column->header.has_nulls;
    return is_used;
}

/* With verdicts, the range is that of the numbers that have one. */
typedef struct RowTest {
    const bool *verdicts;
    uint64_t lowest;
    uint64_t spread;
} RowTest;

static void count_selected(Granule *granule)
{
    granule->selected_rows = 0;
    for (size_t word = 0; word < words_for(granule->rows); word++)
        granule->selected_rows += (uint32_t)__builtin_popcountll(granule->selected[word]);
}

/* Whether all numbers that a piece could hold have the same verdict, as its frame alone shows. */
static bool has_one_verdict(RowTest test, Numbers numbers, bool *verdict)
{
    uint64_t first = numbers.base - test.lowest;

    *verdict = first <= test.spread && (!test.verdicts || test.verdicts[first]);
    if (!test.verdicts)
        return *verdict && numbers.mask <= test.spread - first;
    if (numbers.bits > MOST_SURVEYED_BITS)
        return false;
    for (uint64_t number = first; number <= MIN(first + numbers.mask, test.spread); number++)
        if (test.verdicts[number] != *verdict)
            return false;
    return true;
}

static void test_rows(Worker *worker, void *context, const GranuleData *data)
{
    const RowTest test = *(const RowTest *)context;
    const Numbers numbers = data->streams[0];
    Granule *granule = data->granule;
    bool is_kept;

    if (has_one_verdict(test, numbers, &is_kept)) {
        granule->selected_rows *= is_kept;
        return;
    }
    for (size_t word = 0; word < words_for(granule->rows); word++) {
        size_t first = word * WORD_BITS;
        size_t count = granule->selected[word] ? MIN(WORD_BITS, granule->rows - first) : 0;
        uint64_t kept = 0;

        for (size_t bit = 0; bit < count; bit++) {
            uint64_t number = number_at(numbers, first + bit) - test.lowest;

            if (test.verdicts)
                require_sound_stripe(worker, data->stripe, number <= test.spread);
            kept |= (uint64_t)(test.verdicts ? test.verdicts[number] : number <= test.spread)
                    << bit;
        }
        granule->selected[word] &= kept;
    }
    count_selected(granule);
}

void stripe_select_range(Worker *owner, const Stripe *stripe, Stream stream, uint64_t lowest,
                         uint64_t highest)
{
    for (size_t i = 0; lowest > highest && i < stripe->header.granule_count; i++)
        stripe->granules[i].selected_rows = 0;
    stripe_scan(owner, stripe,
                (StripeScan){0, &stream, 1, test_rows, &(RowTest){NULL, lowest, highest - lowest}});
}

/* Verdicts are bytes, which are quicker to look up than bits, and fit a cache better than words. */
static void select_by_verdicts(Worker *owner, const Stripe *stripe, Stream stream, bool *verdicts,
                               size_t count)
{
    require_sound_stripe(owner, stripe, count > 0);
    stripe_scan(owner, stripe,
                (StripeScan){0, &stream, 1, test_rows, &(RowTest){verdicts, 0, count - 1}});
    job_free(owner, verdicts);
}

void stripe_select(Worker *owner, const Stripe *stripe, Mapping mapping)
{
    if (!mapping.table) {
        stripe_select_range(owner, stripe, mapping.stream, 1, UINT64_MAX);
        return;
    }

    bool *verdicts = NEW(owner, bool, mapping.table_size);
    for (size_t i = 0; i < mapping.table_size; i++)
        verdicts[i] = mapping.table[i] != 0;
    select_by_verdicts(owner, stripe, mapping.stream, verdicts, mapping.table_size);
}

void stripe_select_pages(Worker *owner, const Stripe *stripe, const uint64_t *is_kept)
{
    bool *verdicts = NEW(owner, bool, stripe->header.page_count);

    for (size_t i = 0; i < stripe->header.page_count; i++)
        verdicts[i] = test_bit(is_kept, i);
    select_by_verdicts(owner, stripe, stripe->streams[STREAM_PAGES], verdicts,
                       stripe->header.page_count);
}

typedef struct Matches {
    const uint32_t *of_run;
    bool keeps_matched;
    const uint32_t *codes;
    Stream spread;
} Matches;

static void test_runs(Worker *worker, void *context, const GranuleData *data)
{
    const Matches *matches = context;
    Granule *granule = data->granule;

    (void)worker;
    for (uint32_t run = 0; run < granule->runs; run++) {
        uint32_t end = data->run_starts[run + 1];

        if ((matches->of_run[granule->first_run + run] != NO_ID) == matches->keeps_matched)
            continue;
        for (uint32_t row = data->run_starts[run], count; row < end; row += count) {
            count = MIN(end - row, WORD_BITS - row % WORD_BITS);
            granule->selected[row / WORD_BITS] &=
                ~(UINT64_MAX >> (WORD_BITS - count) << row % WORD_BITS);
        }
    }
    count_selected(granule);
}

void stripe_select_runs(Worker *owner, const Stripe *stripe, const uint32_t *matches,
                        bool keeps_matched)
{
    stripe_scan(owner, stripe,
                (StripeScan){WITH_RUNS, NULL, 0, test_runs, &(Matches){matches, keeps_matched}});
}

static void spread_codes(Worker *worker, void *context, const GranuleData *data)
{
    const Matches *matches = context;
    const Granule *granule = data->granule;

    for (uint32_t run = 0; run < granule->runs; run++) {
        uint32_t match = matches->of_run[granule->first_run + run];

        for (uint32_t row = data->run_starts[run]; row < data->run_starts[run + 1]; row++)
            data->numbers[row] = match == NO_ID ? NULL_CODE : matches->codes[match];
    }
    stream_put(worker, matches->spread, granule, data->numbers);
}

Stream stripe_spread(Worker *owner, const Stripe *stripe, const uint32_t *matches,
                     const uint32_t *codes)
{
    Matches spreading = {matches, true, codes, stream_create(owner, stripe)};

    stripe_scan(owner, stripe,
                (StripeScan){WITH_RUNS | WITH_ROOM, NULL, 0, spread_codes, &spreading});
    return spreading.spread;
}
