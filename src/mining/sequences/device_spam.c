/*
 * SPAM on GPUs, after gpuSPAM but in batches. The item bitmaps are resident, and kernels match a
 * pattern as they load them, so that any device can count any pattern's extensions.
 */
#include "containers/sort.h"
#include "device/frontier.h"
#include "device/hits.h"
#include "mining/sequences/sections.h"
#include "mining/sequences/spam.h"

#define MOST_BATCH_CELLS MEGABYTE

/* From this size on, one pattern's bitmap is enough work to spread over the grid. */
#define TRANSACTION_WISE_FROM_WORDS 4096

/* In candidate-wise mode a block has this many candidates of one pattern to itself. */
#define CANDIDATES_PER_BLOCK 64

/* A cost counts cells and this margin, which also bounds the batch's tasks. */
#define MARGIN 8
#define INPUT_BYTES_PER_COST 8

/* A pattern and the extensions to count, as the frontier stores them. */
typedef struct Pending {
    uint32_t length;
    uint32_t count;
    uint32_t prefix_count;
    uint32_t candidate_count;
    uint32_t ids[]; /* the pattern, then the I-steps, then the S-steps */
} Pending;

#define PENDING_HEADER_IDS (sizeof(Pending) / sizeof(uint32_t))

typedef struct BatchScratch {
    _Alignas(CACHE_LINE) VECTOR(ExtensionTask) tasks;
    HitVector hits;
    IdVector pattern;
    IdVector frequent;
} BatchScratch;

typedef struct DeviceSpam {
    const Spam *spam;
    size_t words;
    double batch_words;
    size_t batch_cost;
    ExtensionLaunch *resident; /* per device */
    BatchScratch *scratch;
    Frontier *frontier;
} DeviceSpam;

static const uint32_t *next_pending(const uint32_t *record)
{
    const Pending *pending = (const Pending *)record;

    return pending->ids + pending->length + pending->candidate_count;
}

/* A pattern's share of a batch: by its size, or by the words that it will load. */
static size_t pending_cost(const DeviceSpam *search, const Pending *pending)
{
    double words = (double)search->words;
    double loads =
        2 * words + MIN(words, 4.0 * pending->count) * (pending->candidate_count + pending->length);
    size_t size = (size_t)pending->candidate_count + pending->length + MARGIN;

    return MAX(size, (size_t)(MIN(loads / search->batch_words, 1) * (double)search->batch_cost));
}

/* Queues the pattern that `frequent[extension]` makes, with its candidates. */
static void put_extension(Worker *worker, const DeviceSpam *search, const Finding *pattern,
                          IdSpan frequent, uint32_t first_step, uint32_t extension)
{
    const Spam *spam = search->spam;
    uint32_t joining = joining_count(spam, frequent.count, first_step, extension);
    Pending header = {pattern->ids.count, pattern->count, pattern->antecedent_count,
                      joining + frequent.count - first_step};

    if (header.candidate_count == 0 || !spam_admits(spam, pattern->count, pattern->ids.count + 1) ||
        !spam_may_lead_on(worker, spam, pattern->ids, pattern->count))
        return;
    if (header.length + header.candidate_count + MARGIN > search->batch_cost)
        job_fail(worker, MINE_DEVICE_FULL, "a pattern is too long for a batch");

    Pending *pending = (Pending *)frontier_put(
        worker, search->frontier, PENDING_HEADER_IDS + header.length + header.candidate_count,
        pending_cost(search, &header));
    *pending = header;

    uint32_t *ids = copy_ids(pending->ids, pattern->ids.ids, pattern->ids.count);
    for (uint32_t i = 0; i < joining; i++)
        *ids++ = item_of(frequent.ids[extension + 1 + i]);
    copy_ids(ids, frequent.ids + first_step, frequent.count - first_step);
}

/* Reports a pattern's frequent extensions, and queues each with its own candidates. */
static void extend(Worker *worker, const DeviceSpam *search, const Pending *pending,
                   uint32_t first_cell, const Hit *hits, uint32_t hit_count)
{
    BatchScratch *scratch = &search->scratch[worker->index];
    uint32_t *ids = VECTOR_RESERVE(worker, &scratch->pattern, pending->length + 1);
    uint32_t *frequent = VECTOR_RESERVE(worker, &scratch->frequent, hit_count);
    uint32_t first_step = 0;

    copy_ids(ids, pending->ids, pending->length);
    for (uint32_t i = 0; i < hit_count; i++) {
        frequent[i] = pending->ids[pending->length + hits[i].cell - first_cell];
        first_step += !(frequent[i] & NEW_STEP);
    }

    bool goes_on = spam_can_complete(search->spam, (IdSpan){ids, pending->length},
                                     (IdSpan){frequent, hit_count});

    /* All are reported before any is queued, which lets a threshold rise first. */
    for (int queues = 0; queues <= goes_on; queues++) {
        for (uint32_t i = 0; i < hit_count; i++) {
            Finding pattern = {{ids, pending->length + 1},
                               hits[i].count,
                               i < first_step ? pending->prefix_count : pending->count};

            ids[pending->length] = frequent[i];
            if (queues)
                put_extension(worker, search, &pattern, (IdSpan){frequent, hit_count}, first_step,
                              i);
            else
                spam_report(worker, search->spam, &pattern);
        }
    }
}

/* Counts the candidates of a batch's patterns on a device, and leaves the hits in the scratch. */
static void count_batch(Worker *worker, const DeviceSpam *search, const uint32_t *begin,
                        const uint32_t *end)
{
    BatchScratch *scratch = &search->scratch[worker->index];
    uint32_t width = search->resident[0].transaction_wise ? UINT32_MAX : CANDIDATES_PER_BLOCK;
    uint32_t cells = 0;

    scratch->tasks.count = scratch->hits.count = 0;
    for (const uint32_t *record = begin; record < end; record = next_pending(record)) {
        const Pending *pending = (const Pending *)record;
        uint32_t pattern = (uint32_t)(pending->ids - begin);
        bool is_wanted = spam_admits(search->spam, pending->count, pending->length + 1);

        for (uint32_t done = 0, count; is_wanted && done < pending->candidate_count;
             done += count) {
            count = MIN(width, pending->candidate_count - done);
            VECTOR_PUSH(worker, &scratch->tasks,
                        (ExtensionTask){pattern, pending->length, pattern + pending->length + done,
                                        count, cells + done});
        }
        cells += pending->candidate_count;
    }
    if (scratch->tasks.count == 0)
        return;

    Device *device = device_acquire(worker);
    ExtensionLaunch launch = search->resident[device->index];
    launch.counts.offset = device_take_zeroed(worker, device, cells * sizeof(uint32_t));
    launch.ids.offset =
        device_place(worker, device, begin, (size_t)(end - begin) * sizeof(uint32_t));
    launch.tasks.offset = device_place(worker, device, scratch->tasks.data,
                                       scratch->tasks.count * sizeof(ExtensionTask));
    launch.task_count = (uint32_t)scratch->tasks.count;
    device_launch(worker, device, &extensions_kernel, &launch);
    device_select(worker, device, launch.counts.offset, cells, spam_min_count(search->spam),
                  &scratch->hits);
    device_release(worker, device);
}

static void run_batch(Worker *worker, void *context, const uint32_t *begin, const uint32_t *end)
{
    const DeviceSpam *search = context;
    const HitVector *hits = &search->scratch[worker->index].hits;
    size_t hit = 0;
    uint32_t cell = 0;

    count_batch(worker, search, begin, end);
    for (const uint32_t *record = begin; hit < hits->count; record = next_pending(record)) {
        const Pending *pending = (const Pending *)record;
        size_t first_hit = hit;

        while (hit < hits->count && hits->data[hit].cell < cell + pending->candidate_count)
            hit++;
        extend(worker, search, pending, cell, hits->data + first_hit, (uint32_t)(hit - first_hit));
        cell += pending->candidate_count;
    }
}

/* Events are far smaller than their bitmaps, so they travel, and the device sets the bits. */
static void build_bitmaps(Worker *owner, Device *device, const Sequences *sequences,
                          const uint64_t *first_bits, PoolOffset bitmaps, size_t stride)
{
    size_t resident = device->used;
    SetBitsLaunch launch = {
        .sequence_count = (uint32_t)sequences->count, .bitmaps = {bitmaps}, .stride = stride};

    launch.events.offset = device_place(owner, device, sequences->events,
                                        sequences->first_events[sequences->count] * sizeof(Event));
    launch.first_events.offset = device_place(owner, device, sequences->first_events,
                                              (sequences->count + 1) * sizeof(uint32_t));
    launch.first_bits.offset =
        device_place(owner, device, first_bits, sequences->count * sizeof(uint64_t));
    device_launch(owner, device, &set_bits_kernel, &launch);
    device->used = resident;
}

/* Lays the searched sequences out in sections, and builds the item bitmaps on each device. */
static void make_resident(Worker *owner, DeviceSpam *search)
{
    Job *job = owner->job;
    const Sequences *sequences = search->spam->sequences;
    const IdSpan *searched = &search->spam->searched;
    Arena arena = {0};
    uint64_t *first_bits = arena_push_zeroed_words(owner, &arena, sequences->count);
    uint32_t next = 0;

    for (uint32_t i = 0; i < searched->count; i++) {
        const uint32_t *firsts = sequences->first_events + searched->ids[i];

        first_bits[searched->ids[i]] =
            firsts[0] < firsts[1] ? sequences->events[firsts[1] - 1].step + 1 : 0;
    }

    Sections sections = sections_assign(owner, &arena, first_bits, sequences->count);
    for (uint32_t sequence = 0; sequence < sequences->count; sequence++) {
        if (next < searched->count && searched->ids[next] == sequence)
            next++;
        else
            first_bits[sequence] = NO_BIT;
    }

    size_t stride = round_up(sections.words + 1, DEVICE_WORD_GROUP);
    size_t bitmap_bytes = sequences->item_count * stride * sizeof(uint64_t);
    size_t building_bytes =
        sequences->first_events[sequences->count] * sizeof(Event) + (sequences->count + 1) * 12;
    size_t batch_bytes =
        tally_bytes(search->batch_cost) + INPUT_BYTES_PER_COST * search->batch_cost;
    SpamMode mode = forced_methods(job)->spam_mode;
    ExtensionLaunch launch = {
        .stride = stride,
        .short_words = sections.short_words,
        .long_count = sections.long_count,
        .transaction_wise = mode == SPAM_AUTO ? sections.words >= TRANSACTION_WISE_FROM_WORDS
                                              : mode == SPAM_TRANSACTION_WISE,
    };

    search->words = sections.words;
    devices_reserve(owner,
                    bitmap_bytes + stride * sizeof(uint64_t) + MAX(building_bytes, batch_bytes));
    for (int i = 0; i < job->device_count; i++) {
        Device *device = &job->devices[i];
        PoolOffset bitmaps = device_take_zeroed(owner, device, bitmap_bytes);

        launch.bitmaps.offset = bitmaps;
        launch.section_ends.offset =
            device_place(owner, device, sections.ends, sections.short_words * sizeof(uint64_t));
        launch.long_starts.offset = device_place(owner, device, sections.long_starts,
                                                 (sections.long_count + 1) * sizeof(uint32_t));
        build_bitmaps(owner, device, sequences, first_bits, bitmaps, stride);
        search->resident[i] = launch;
    }
    arena_free(owner, &arena);
    job_name_algorithm(owner, "spam, %s",
                       launch.transaction_wise ? "transaction-wise" : "candidate-wise");
}

/*
 * The most frequent items go first and in growing rounds, so that a threshold rises early. Each
 * queued item lists all others as candidates, so memory also bounds a round.
 */
static void search_in_rounds(Worker *owner, const DeviceSpam *search, IdSpan frequent)
{
    const Spam *spam = search->spam;
    uint64_t *order = NEW(owner, uint64_t, frequent.count);
    size_t most_queued = job_room(owner) / 32 / (frequent.count * sizeof(uint32_t)) + 1;

    for (uint32_t i = 0; i < frequent.count; i++) {
        Finding single = {{frequent.ids + i, 1}, spam->item_counts[item_of(frequent.ids[i])]};

        spam_report(owner, spam, &single);
        order[i] = with_count(i, single.count);
    }
    sort_words(owner, order, frequent.count);
    for (uint32_t i = 0; i < frequent.count; i++) {
        uint32_t at = (uint32_t)order[i];

        put_extension(owner, search, &(Finding){{frequent.ids + at, 1}, count_of(order[i])},
                      frequent, 0, at);
        if (i + 1 == frequent.count || (i + 1) % most_queued == 0 ||
            (spam->bound && (i & (i + 1)) == 0))
            frontier_run(owner, search->frontier);
    }
    job_free(owner, order);
}

void spam_on_devices(Worker *owner, const Spam *spam)
{
    size_t item_count = spam->sequences->item_count;
    uint32_t *frequent = NEW(owner, uint32_t, item_count);
    uint32_t count = 0;
    DeviceSpam search = {
        .spam = spam,
        .batch_words = owner->job->devices[0].driver->costs->extensions.batch_words,
        .batch_cost = MAX(tally_cell_limit(owner, MOST_BATCH_CELLS), 2 * item_count + 4096),
        .resident = NEW(owner, ExtensionLaunch, owner->job->device_count),
        .scratch = NEW_PER_WORKER(owner, BatchScratch),
    };

    for (uint32_t item = 0; item < item_count; item++)
        if (spam->item_counts[item] >= spam->query.pattern.min_count)
            frequent[count++] = item | NEW_STEP;
    job_name_algorithm(owner, "spam");
    if (count == 0)
        return;
    make_resident(owner, &search);
    search.frontier = frontier_create(owner, search.batch_cost, run_batch, &search);
    search_in_rounds(owner, &search, (IdSpan){frequent, count});
    job_free(owner, frequent);
}
