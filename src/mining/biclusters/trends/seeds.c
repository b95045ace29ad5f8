/*
 * For a core, such as the order b, c, d, the bitmaps "x < b" for all x are the rows of a product,
 * and "d < y" for all y its columns. Its prefix is "b < c" and "c < d". Then each cell counts the
 * rows of one order x, b, c, d, y. One that would repeat a column has no rows, as nothing is below
 * itself.
 */
#include "mining/biclusters/trends/search.h"

#include "mining/common/top_k.h"
#include "runtime/threads.h"

#define MOST_SEED_COLUMNS 5
#define SHORT_SEEDS 15

/* The first cores go in small batches, which raise the count that all later hits need. */
#define WARM_UP_GROWTH 4

TREND_KERNELS(DEFINE_ELEMENTWISE)

typedef struct Extending {
    const TrendSearch *search;
    const Trend *cores;
    size_t first; /* of the cores of a parallel loop */
    TopK *top;
} Extending;

static uint32_t pair_of(const TrendSearch *search, size_t lower, size_t higher)
{
    return (uint32_t)(lower * search->shown.columns + higher);
}

static const uint64_t *pair_bitmap(const TrendSearch *search, size_t lower, size_t higher)
{
    return search->pairs.words + pair_of(search, lower, higher) * search->pairs.stride;
}

static void write_pairs(Worker *worker, void *argument, size_t pair, size_t end)
{
    const TrendSearch *search = argument;
    const RankMatrix *ranks = &search->shown;

    for (; pair < end; pair++) {
        for (size_t word = 0; word < ranks->words; word++)
            search->pairs.words[pair * search->pairs.stride + word] =
                rising_word(ranks, pair / ranks->columns, pair % ranks->columns, word);
        job_tick(worker, 15 * ranks->words);
    }
}

static size_t rank_bytes(const RankMatrix *ranks)
{
    return ranks->columns * ranks->words * WORD_BITS * sizeof(uint16_t);
}

void prepare_seeds(Worker *owner, TrendSearch *search)
{
    Job *job = owner->job;
    const RankMatrix *ranks = &search->whole;
    BitMatrix *pairs = &search->pairs;

    *pairs = (BitMatrix){NULL, ranks->columns * ranks->columns, bitmap_stride(ranks->words)};
    if (job->device_count > 0) {
        search->counter =
            product_counter_reserve(owner, pairs->rows, ranks->rows, rank_bytes(ranks));
        pairs = &search->counter->bitmaps;
    }
    if (!search->counter || search->counter->streams)
        pairs->words = NEW_ZEROED(owner, uint64_t, pairs->rows * pairs->stride);
    search->pairs = *pairs;
    for (Device *device = job->devices; !pairs->words && device < job->devices + job->device_count;
         device++) {
        search->rank_places[device->index] = device_take(owner, device, rank_bytes(ranks));
        search->counter->resident[device->index] =
            device_take(owner, device, pairs->rows * pairs->stride * sizeof(uint64_t));
    }
}

static void compare_all_columns(Worker *owner, TrendSearch *search)
{
    const RankMatrix *ranks = &search->shown;
    size_t bytes = rank_bytes(ranks);

    if (search->pairs.words) {
        parallel_for(owner, search->pairs.rows, ranks->columns, write_pairs, search);
        return;
    }
    for (int i = 0; i < owner->job->device_count; i++) {
        Device *device = &owner->job->devices[i];
        ComparisonLaunch launch = {.elements = search->pairs.rows * search->pairs.stride,
                                   .ranks = {search->rank_places[i]},
                                   .columns = ranks->columns,
                                   .words = ranks->words,
                                   .bitmaps = {search->counter->resident[i]},
                                   .stride = search->pairs.stride};

        device_upload(owner, device, launch.ranks.offset,
                      (HostRows){(const char *)ranks->by_column, bytes, 1, bytes});
        device_launch(owner, device, &compare_columns_kernel, &launch);
    }
}

/* Among equal counts the earlier core wins, so countless ties end with the first cores. */
static uint64_t seed_score(uint32_t count, size_t core)
{
    return id_pair(count, ~(uint32_t)core);
}

static uint32_t needed_count(const Extending *extending, size_t core)
{
    uint64_t floor = top_k_floor(extending->top);
    uint32_t count = (uint32_t)(floor >> 32);

    return MAX(count + (seed_score(count, core) < floor), extending->search->query->min_rows);
}

static void offer_seed(Worker *worker, const Extending *extending, size_t core, uint32_t before,
                       uint32_t after, uint32_t count)
{
    IdSpan inner = extending->cores[core].order;
    uint32_t order[MOST_SEED_COLUMNS] = {before};

    /* If rows may fall, an order is the same as its reverse. A longer core has chosen its way. */
    if (count < needed_count(extending, core) ||
        (extending->search->query->takes_falling && inner.count == 1 && before > after))
        return;
    *copy_ids(order + 1, inner.ids, inner.count) = after;
    top_k_keep(worker, extending->top,
               &(Finding){{order, inner.count + 2}, count, .score = seed_score(count, core)});
}

static void extend_on_cpu(Worker *worker, const Extending *extending, size_t core)
{
    const TrendSearch *search = extending->search;
    TrendScratch *scratch = &search->scratch[worker->index];
    IdSpan order = extending->cores[core].order;
    size_t words = search->shown.words;
    uint32_t columns = (uint32_t)search->shown.columns;
    uint64_t *prefix = VECTOR_RESERVE(worker, &scratch->bits, 2 * search->pairs.stride);
    uint64_t *begun = prefix + search->pairs.stride;
    uint32_t *counts = VECTOR_RESERVE(worker, &scratch->counts, columns);
    const uint64_t *endings[MAX_TREND_COLUMNS];

    memset(prefix, 0xFF, words * sizeof *prefix);
    for (uint32_t i = 1; i < order.count; i++)
        worker->bits->mask(prefix, prefix, pair_bitmap(search, order.ids[i - 1], order.ids[i]),
                           words);
    for (uint32_t after = 0; after < columns; after++)
        endings[after] = pair_bitmap(search, order.ids[order.count - 1], after);
    for (uint32_t before = 0; before < columns; before++) {
        uint32_t needed = needed_count(extending, core);

        job_tick(worker, columns * (words / 4 + 2));
        if (worker->bits->intersect(begun, prefix, pair_bitmap(search, before, order.ids[0]),
                                    words) < needed)
            continue;
        worker->bits->count_shared(begun, (BitmapRange){endings, columns, 0, words}, counts);
        for (uint32_t after = 0; after < columns; after++)
            if (RARELY(counts[after] >= needed))
                offer_seed(worker, extending, core, before, after, counts[after]);
    }
}

static Product product_for(const Extending *extending)
{
    uint32_t columns = (uint32_t)extending->search->shown.columns;

    return (Product){.prefix_length = extending->cores[0].order.count - 1,
                     .columns = columns,
                     .first_row = columns,
                     .rows = columns};
}

static void extend_on_device(Worker *worker, const Extending *extending, size_t first, size_t end)
{
    const TrendSearch *search = extending->search;
    ProductBatch *batch = product_batch_begin(worker, search->counter);
    uint32_t columns = (uint32_t)search->shown.columns;

    for (size_t core = first; core < end; core++) {
        IdSpan order = extending->cores[core].order;
        uint32_t *ids = product_add(worker, search->counter, product_for(extending));

        for (uint32_t i = 1; i < order.count; i++)
            *ids++ = pair_of(search, order.ids[i - 1], order.ids[i]);
        for (uint32_t other = 0; other < columns; other++) {
            ids[other] = pair_of(search, order.ids[order.count - 1], other);
            ids[columns + other] = pair_of(search, other, order.ids[0]);
        }
    }
    product_batch_count(worker, search->counter, needed_count(extending, first));
    for (size_t i = 0; i < batch->hits.count; i++) {
        Hit hit = batch->hits.data[i];

        offer_seed(worker, extending, first + hit.cell / columns / columns,
                   hit.cell / columns % columns, hit.cell % columns, hit.count);
        job_tick(worker, 10);
    }
}

static void extend_cores(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Extending *extending = argument;

    if (extending->search->counter)
        extend_on_device(worker, extending, extending->first + begin, extending->first + end);
    else
        extend_on_cpu(worker, extending, extending->first + begin);
}

static void take_seed(Worker *worker, void *seeds, const Finding *finding)
{
    VECTOR_PUSH(worker, (Trends *)seeds, (Trend){finding->ids});
}

/* The `wanted` orders with the most rows, among all that add a column at both ends of a core. */
static Trends extend_at_both_ends(Worker *owner, const TrendSearch *search, Trends cores,
                                  size_t wanted)
{
    Trends best = {0};
    Extending extending = {search, cores.data, 0,
                           top_k_create(owner, wanted, id_order, (Sink){take_seed, &best})};
    size_t per_batch = 1;

    if (search->counter && cores.count > 0)
        per_batch = MAX(search->counter->batch_cost /
                            product_cost(search->counter, product_for(&extending)),
                        1);
    for (size_t count = 1; extending.first < cores.count; count *= WARM_UP_GROWTH) {
        count = count > per_batch ? cores.count - extending.first
                                  : MIN(count, cores.count - extending.first);
        parallel_for(owner, count, per_batch, extend_cores, &extending);
        extending.first += count;
    }
    top_k_finish(owner, extending.top);
    return best;
}

/* With fewer than three columns, or no order of three that has enough rows, only pairs are left. */
static Trends list_pairs(Worker *owner, const TrendSearch *search)
{
    uint32_t columns = (uint32_t)search->shown.columns;
    Trends pairs = {0};

    for (uint32_t pair = 0; search->query->min_columns == 2 && pair < columns * columns; pair++) {
        uint32_t *order = ARENA_NEW(owner, &search->scratch[0].arena, uint32_t, 2);

        order[0] = pair / columns;
        order[1] = pair % columns;
        VECTOR_PUSH(owner, &pairs, (Trend){{order, 2}});
    }
    return pairs;
}

Trends find_seeds(Worker *owner, TrendSearch *search)
{
    uint32_t *columns = NEW(owner, uint32_t, search->shown.columns);
    Trends singles = {0};

    compare_all_columns(owner, search);
    fill_with_indexes(columns, (uint32_t)search->shown.columns);
    for (size_t column = 0; column < search->shown.columns; column++)
        VECTOR_PUSH(owner, &singles, (Trend){{columns + column, 1}});

    Trends threes = extend_at_both_ends(owner, search, singles, search->core_count);
    Trends seeds = extend_at_both_ends(owner, search, threes, search->seed_count);

    /* Some orders of three lead to the biclusters that have fewer than five columns. */
    for (size_t i = 0; i < MIN(threes.count, SHORT_SEEDS * search->query->effort + 1); i++)
        VECTOR_PUSH(owner, &seeds, threes.data[i]);
    return seeds.count > 0 ? seeds : list_pairs(owner, search);
}
