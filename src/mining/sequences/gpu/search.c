/*
 * SPAM on GPUs, after gpuSPAM but in batches.
 *
 * Patterns wait in a frontier with their candidates. A thread takes thousands at once, has a device
 * count all their extensions, reports the frequent ones, and queues each of those with candidates
 * of its own. If a -> b, a -> c and a -> d are frequent, a -> b waits with b, c and d as its
 * S-steps.
 */
#include "device/frontier.h"
#include "containers/sort.h"
#include "mining/sequences/gpu/extension_counter.h"

#define MOST_BATCH_CELLS MEGABYTE

/* In candidate-wise mode a block has this many candidates of one pattern to itself. */
#define CANDIDATES_PER_BLOCK 64

/* A cost counts cells and this margin, which also bounds the batch's tasks. */
#define MARGIN 8
#define INPUT_BYTES_PER_COST 8

#define PENDING_HEADER_IDS (sizeof(Pending) / sizeof(uint32_t))

/* A pattern with the extensions that are to be counted, as the frontier stores it. */
typedef struct Pending {
    uint32_t length;
    uint32_t count;
    uint32_t prefix_count;
    uint32_t candidate_count;
    uint32_t ids[]; /* the pattern, then the I-steps, then the S-steps */
} Pending;

/* A pending pattern and its frequent extensions. */
typedef struct Counted {
    const Pending *pending;
    uint32_t first_cell;
    const Hit *hits;
    uint32_t hit_count;
    bool is_pruned;
} Counted;

static inline uint32_t hit_id(const Counted *counted, uint32_t hit)
{
    return counted->pending
        ->ids[counted->pending->length + counted->hits[hit].cell - counted->first_cell];
}

/* A pattern that may have a backward extension, as backward_extensions.c defines it, of this count.
 */
typedef struct BackwardCheck {
    Counted *pattern;
    uint32_t count;
} BackwardCheck;

typedef struct BackwardScratch {
    VECTOR(Keyed) siblings;
    VECTOR(BackwardCheck) checks;
    VECTOR(ExtensionTask) tasks;
    IdVector ids;
    IdVector last_ids;
    HitVector verdicts;
} BackwardScratch;

#define MOST_CHECKS_PER_PATTERN 4
#define TASK_IDS (sizeof(ExtensionTask) / sizeof(uint32_t))

static uint32_t last_id(const Counted *counted)
{
    return counted->pending->ids[counted->pending->length - 1];
}

static bool are_siblings(const Pending *a, const Pending *b)
{
    return compare_ids(a->ids, a->length - 1, b->ids, b->length - 1) == 0;
}

static void add_check(Worker *worker, BackwardScratch *scratch, Counted *pattern,
                      const Counted *via, uint32_t hit)
{
    uint32_t length = pattern->pending->length;
    uint32_t first = (uint32_t)scratch->ids.count;
    uint32_t cell = (uint32_t)scratch->checks.count;
    uint32_t *ids = VECTOR_EXTEND(worker, &scratch->ids, 2 * length + 1);

    *copy_ids(copy_ids(ids, pattern->pending->ids, length), via->pending->ids, length) =
        hit_id(via, hit);
    VECTOR_PUSH(worker, &scratch->tasks, (ExtensionTask){first, length, .first_cell = cell});
    VECTOR_PUSH(worker, &scratch->tasks, (ExtensionTask){first + length, length + 1});
    VECTOR_PUSH(worker, &scratch->checks, (BackwardCheck){pattern, via->hits[hit].count});
}

/* Pairs each pattern with the siblings that have its last item as a frequent extension. */
static void find_checks(Worker *worker, const Spam *spam, BackwardScratch *scratch,
                        Counted *siblings, uint32_t count, size_t room)
{
    Keyed *by_id = VECTOR_RESERVE(worker, &scratch->siblings, count);
    uint32_t *ids = VECTOR_RESERVE(worker, &scratch->last_ids, 2 * (size_t)count);
    uint32_t *checked = memset(ids + count, 0, count * sizeof *checked);

    for (uint32_t i = 0; i < count; i++)
        by_id[i] = (Keyed){last_id(&siblings[i]), i};
    sort_keyed(worker, by_id, count);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = (uint32_t)by_id[i].key;
    for (const Counted *via = siblings; via < siblings + count; via++) {
        for (uint32_t hit = 0; hit < via->hit_count; hit++) {
            uint32_t at =
                id_set_find((IdSpan){ids, count}, hit_id(via, hit) | (last_id(via) & NEW_STEP));
            Counted *pattern = at == NO_ID ? NULL : &siblings[by_id[at].value];
            uint32_t backward_count = via->hits[hit].count;

            job_tick(worker, 30);
            if (!pattern || pattern == via || pattern->hit_count == 0 ||
                backward_count < pattern->pending->count ||
                (spam->listed_for == TARGET_CLOSED && backward_count > pattern->pending->count) ||
                checked[at]++ >= MOST_CHECKS_PER_PATTERN)
                continue;
            if (scratch->ids.count + (scratch->tasks.count + 2) * TASK_IDS +
                    2 * (size_t)via->pending->length >=
                room)
                return;
            add_check(worker, scratch, pattern, via, hit);
        }
    }
}

/*
 * Marks the patterns that have a backward extension. That extends one of their siblings, so the
 * batch has just counted it. Only where it is frequent enough does the device compare their ends,
 * and it is sent at most `room` ids.
 */
static void prune_by_backward_extensions(Worker *worker, const Spam *spam,
                                         const ExtensionCounter *counter, BackwardScratch *scratch,
                                         Counted *batch, size_t count, size_t room)
{
    scratch->checks.count = scratch->tasks.count = scratch->ids.count = 0;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && are_siblings(batch[first].pending, batch[end].pending))
            end++;
        find_checks(worker, spam, scratch, batch + first, (uint32_t)(end - first), room);
    }
    compare_task_ends(worker, counter,
                      (TaskBatch){scratch->tasks.data,
                                  scratch->tasks.count,
                                  {scratch->ids.data, (uint32_t)scratch->ids.count},
                                  scratch->checks.count},
                      &scratch->verdicts);
    for (size_t cell = 0, next = 0; cell < scratch->checks.count; cell++) {
        BackwardCheck check = scratch->checks.data[cell];
        bool differs = next < scratch->verdicts.count && scratch->verdicts.data[next].cell == cell;
        EndsVerdict verdict = differs ? scratch->verdicts.data[next++].count : SAME_ENDS;

        check.pattern->is_pruned |=
            verdict == SAME_ENDS ||
            (verdict == SECOND_HAS_MORE && tolerates_more_ends(spam, check.count));
    }
}

typedef struct BatchScratch {
    _Alignas(CACHE_LINE) VECTOR(ExtensionTask) tasks;
    HitVector hits;
    VECTOR(Counted) counted;
    IdVector pattern;
    IdVector frequent;
    BackwardScratch backward;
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
            if (!queues)
                spam_report(worker, search->spam, &pattern);
            else if (!spam_subtree_repeats(worker, search->spam, pattern.ids, pattern.count,
                                           pending->count))
                put_extension(worker, search, &pattern, frequent, first_step, i);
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

/* Counts a batch on a device, prunes it, and extends what is left. */
static void run_batch(Worker *worker, void *context, const uint32_t *begin, const uint32_t *end)
{
    const DeviceSpam *search = context;
    BatchScratch *scratch = &search->scratch[worker->index];

    count_batch(worker, search, (IdSpan){begin, (uint32_t)(end - begin)});
    if (search->spam->listed_for != TARGET_ALL && !search->finds_followers &&
        plan_switch(worker->job, CHOICE_BACKWARD_PRUNING, true))
        prune_by_backward_extensions(worker, search->spam, &search->counter, &scratch->backward,
                                     scratch->counted.data, scratch->counted.count,
                                     search->batch_cost);
    for (size_t i = 0; i < scratch->counted.count; i++)
        if (scratch->counted.data[i].hit_count > 0 && !scratch->counted.data[i].is_pruned)
            extend(worker, search, &scratch->counted.data[i]);
}

/*
 * The most frequent items go first and in growing passes, so that a threshold rises early. Each
 * queued item lists all others as candidates, so memory also bounds a pass.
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
