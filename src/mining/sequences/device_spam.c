/* SPAM on GPUs, after gpuSPAM but in batches. */
#include "device/frontier.h"
#include "mining/sequences/pending.h"

#define MOST_BATCH_CELLS MEGABYTE

/* In candidate-wise mode a block has this many candidates of one pattern to itself. */
#define CANDIDATES_PER_BLOCK 64

/* A cost counts cells and this margin, which also bounds the batch's tasks. */
#define MARGIN 8
#define INPUT_BYTES_PER_COST 8

#define PENDING_HEADER_IDS (sizeof(Pending) / sizeof(uint32_t))

typedef struct BatchScratch {
    _Alignas(CACHE_LINE) VECTOR(ExtensionTask) tasks;
    HitVector hits;
    VECTOR(Counted) counted;
    IdVector pattern;
    IdVector frequent;
    DetourScratch detours;
    Arena followers;
} BatchScratch;

typedef struct DeviceSpam {
    const Spam *spam;
    ExtensionCounter counter;
    double batch_words;
    size_t batch_cost;
    BatchScratch *scratch;
    Frontier *frontier;

    /*
     * Under time limits an S-step that fails at one node may succeed below it. But it must be a
     * frequent S-step of the last item alone, and a first pass finds those for each item.
     */
    IdSpan *followers;
    bool finds_followers;
} DeviceSpam;

/* A pattern's share of a batch: by its size, or by the words that it will load. */
static size_t pending_cost(const DeviceSpam *search, const Pending *pending)
{
    double words = (double)search->counter.words;
    double loads =
        2 * words + MIN(words, 4.0 * pending->count) * (pending->candidate_count + pending->length);
    size_t size = (size_t)pending->candidate_count + pending->length + MARGIN;

    return MAX(size, (size_t)(MIN(loads / search->batch_words, 1) * (double)search->batch_cost));
}

/* The `joining` ids may be S-steps, but are tried as I-steps. */
static void put_pending(Worker *worker, const DeviceSpam *search, const Finding *pattern,
                        IdSpan joining, IdSpan steps)
{
    Pending header = {pattern->ids.count, pattern->count, pattern->antecedent_count,
                      joining.count + steps.count};

    if (header.candidate_count == 0)
        return;
    if (header.length + header.candidate_count + MARGIN > search->batch_cost)
        job_fail(worker, MINE_DEVICE_FULL, "a pattern is too long for a batch");

    Pending *pending = (Pending *)frontier_put(
        worker, search->frontier, PENDING_HEADER_IDS + header.length + header.candidate_count,
        pending_cost(search, &header));
    *pending = header;

    uint32_t *ids = copy_ids(pending->ids, pattern->ids.ids, pattern->ids.count);
    for (uint32_t i = 0; i < joining.count; i++)
        *ids++ = item_of(joining.ids[i]);
    copy_ids(ids, steps.ids, steps.count);
}

/* Queues the pattern that `frequent[extension]` makes, with its candidates. */
static void put_extension(Worker *worker, const DeviceSpam *search, const Finding *pattern,
                          IdSpan frequent, uint32_t first_step, uint32_t extension)
{
    const Spam *spam = search->spam;

    if (spam_admits(spam, pattern->count, pattern->ids.count + 1) &&
        spam_may_lead_on(worker, spam, pattern->ids, pattern->count))
        put_pending(worker, search, pattern,
                    (IdSpan){frequent.ids + extension + 1,
                             joining_count(spam, frequent.count, first_step, extension)},
                    search->followers
                        ? search->followers[item_of(frequent.ids[extension])]
                        : (IdSpan){frequent.ids + first_step, frequent.count - first_step});
}

/* Reports a pattern's frequent extensions, and queues each with its own candidates. */
static void extend(Worker *worker, const DeviceSpam *search, const Counted *counted)
{
    const Pending *pending = counted->pending;
    BatchScratch *scratch = &search->scratch[worker->index];
    uint32_t *ids = VECTOR_RESERVE(worker, &scratch->pattern, pending->length + 1);
    uint32_t *room = search->finds_followers
                         ? ARENA_NEW(worker, &scratch->followers, uint32_t, counted->hit_count)
                         : VECTOR_RESERVE(worker, &scratch->frequent, counted->hit_count);
    IdSpan frequent = {room, counted->hit_count};
    uint32_t first_step = 0;

    copy_ids(ids, pending->ids, pending->length);
    for (uint32_t i = 0; i < frequent.count; i++) {
        room[i] = hit_id(counted, i);
        first_step += !(room[i] & NEW_STEP);
    }
    if (search->finds_followers) {
        search->followers[item_of(ids[0])] = frequent;
        return;
    }

    /* All are reported before any is queued, which lets a threshold rise first. */
    bool goes_on = spam_can_complete(search->spam, (IdSpan){ids, pending->length}, frequent);
    for (int queues = 0; queues <= goes_on; queues++) {
        for (uint32_t i = 0; i < frequent.count; i++) {
            Finding pattern = {{ids, pending->length + 1},
                               counted->hits[i].count,
                               i < first_step ? pending->prefix_count : pending->count};

            ids[pending->length] = frequent.ids[i];
            if (queues)
                put_extension(worker, search, &pattern, frequent, first_step, i);
            else
                spam_report(worker, search->spam, &pattern);
        }
    }
}

/*
 * Counts the candidates of a batch's patterns on a device, and leaves each one's hits in the
 * scratch.
 */
static void count_batch(Worker *worker, const DeviceSpam *search, IdSpan records)
{
    BatchScratch *scratch = &search->scratch[worker->index];
    uint32_t width = search->counter.transaction_wise ? UINT32_MAX : CANDIDATES_PER_BLOCK;
    uint32_t cells = 0;

    scratch->tasks.count = scratch->counted.count = 0;
    for (const uint32_t *record = records.ids; record < records.ids + records.count;) {
        const Pending *pending = (const Pending *)record;
        uint32_t pattern = (uint32_t)(pending->ids - records.ids);

        record = pending->ids + pending->length + pending->candidate_count;
        if (!spam_admits(search->spam, pending->count, pending->length + 1))
            continue;
        for (uint32_t done = 0, count; done < pending->candidate_count; done += count) {
            count = MIN(width, pending->candidate_count - done);
            VECTOR_PUSH(worker, &scratch->tasks,
                        (ExtensionTask){pattern, pending->length, pattern + pending->length + done,
                                        count, cells + done});
        }
        VECTOR_PUSH(worker, &scratch->counted, (Counted){pending, cells});
        cells += pending->candidate_count;
    }
    count_extensions(worker, &search->counter,
                     (TaskBatch){scratch->tasks.data, scratch->tasks.count, records, cells},
                     spam_min_count(search->spam), &scratch->hits);
    for (size_t i = 0, hit = 0; hit < scratch->hits.count; i++) {
        Counted *counted = &scratch->counted.data[i];
        uint32_t end = counted->first_cell + counted->pending->candidate_count;

        counted->hits = scratch->hits.data + hit;
        for (; hit < scratch->hits.count && scratch->hits.data[hit].cell < end; hit++)
            counted->hit_count++;
    }
}

static void run_batch(Worker *worker, void *context, const uint32_t *begin, const uint32_t *end)
{
    const DeviceSpam *search = context;
    BatchScratch *scratch = &search->scratch[worker->index];

    count_batch(worker, search, (IdSpan){begin, (uint32_t)(end - begin)});
    if (search->spam->listed_for != TARGET_ALL && !search->finds_followers &&
        plan_switch(worker->job, CHOICE_BACKWARD_PRUNING, true))
        prune_detours(worker, search->spam, &search->counter, &scratch->detours,
                      scratch->counted.data, scratch->counted.count, search->batch_cost);
    for (size_t i = 0; i < scratch->counted.count; i++)
        if (scratch->counted.data[i].hit_count > 0 && !scratch->counted.data[i].is_pruned)
            extend(worker, search, &scratch->counted.data[i]);
}

/*
 * The most frequent items go first and in growing rounds, so that a threshold rises early. Each
 * queued item lists all others as candidates, so memory also bounds a round.
 */
static void search_in_passes(Worker *owner, const DeviceSpam *search, IdSpan frequent,
                             IdSpan firsts)
{
    const Spam *spam = search->spam;
    uint64_t *order = NEW(owner, uint64_t, firsts.count);
    size_t most_queued = job_room(owner) / 32 / (frequent.count * sizeof(uint32_t)) + 1;

    for (uint32_t i = 0; i < firsts.count; i++)
        order[i] = with_count(firsts.ids[i], spam->item_counts[item_of(firsts.ids[i])]);
    sort_words(owner, order, firsts.count);
    for (uint32_t i = 0; i < firsts.count; i++) {
        uint32_t id = (uint32_t)order[i];
        Finding single = {{&id, 1}, count_of(order[i])};

        if (search->finds_followers)
            put_pending(owner, search, &single, (IdSpan){0}, frequent);
        else if (id_set_has(frequent, id))
            put_extension(owner, search, &single, frequent, 0, id_set_find(frequent, id));
        if (i + 1 == firsts.count || (i + 1) % most_queued == 0 ||
            (spam->bound && !search->finds_followers && (i & (i + 1)) == 0))
            frontier_run(owner, search->frontier);
    }
    job_free(owner, order);
}

void spam_on_devices(Worker *owner, const Spam *spam, const IdSpan *unsearched)
{
    size_t item_count = spam->sequences->item_count;
    uint32_t *ids = NEW(owner, uint32_t, item_count);
    IdSpan frequent = {ids, 0};
    DeviceSpam search = {
        .spam = spam,
        .batch_words = owner->job->devices[0].lane.costs->extensions.batch_words,
        .batch_cost = MAX(tally_cell_limit(owner, MOST_BATCH_CELLS), 2 * item_count + 4096),
        .scratch = NEW_PER_WORKER(owner, BatchScratch),
    };

    for (uint32_t id = NEW_STEP; !unsearched && item_of(id) < item_count; id++)
        if (spam->item_counts[item_of(id)] >= spam->query.pattern.min_count)
            spam_report(owner, spam, &(Finding){{&id, 1}, spam->item_counts[item_of(id)]});
    for (uint32_t item = 0; item < item_count; item++)
        if (spam->item_counts[item] >= spam_min_count(spam))
            ids[frequent.count++] = item | NEW_STEP;
    job_name_algorithm(owner, "spam");
    if (frequent.count == 0 || spam->query.pattern.max_length == 1)
        return;
    search.counter = extension_counter_create(
        owner, spam, tally_bytes(search.batch_cost) + INPUT_BYTES_PER_COST * search.batch_cost);
    job_name_algorithm(owner, "spam%s, %s", spam->sequences->has_limits ? " with time limits" : "",
                       search.counter.transaction_wise ? "transaction-wise" : "candidate-wise");
    search.frontier = frontier_create(owner, search.batch_cost, run_batch, &search);
    if (spam->sequences->windows) {
        search.followers = NEW_ZEROED(owner, IdSpan, item_count);
        search.finds_followers = true;
        search_in_passes(owner, &search, frequent, frequent);
        search.finds_followers = false;
    }
    search_in_passes(owner, &search, frequent, unsearched ? *unsearched : frequent);
    job_free(owner, ids);
}
