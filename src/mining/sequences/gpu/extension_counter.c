/* Lays the searched sequences out in sections, and launches a batch's kernels. */
#include "mining/sequences/gpu/extension_counter.h"

#include "mining/sequences/sections.h"

/* From this size on, one pattern's bitmap is enough work to spread over the grid. */
#define TRANSACTION_WISE_FROM_WORDS 4096

#define MOST_LONG_MATCH_BYTES (64 * MEGABYTE)

/* The sections, and each sequence's first bit. A sequence that is not searched gets none. */
static Sections lay_out(Worker *owner, Arena *arena, const Spam *spam, uint64_t *first_bits)
{
    const Sequences *sequences = spam->sequences;
    IdSpan searched = spam->searched;

    for (uint32_t i = 0; i < searched.count; i++)
        first_bits[searched.ids[i]] = bitmap_steps(owner, sequences, searched.ids[i]);

    Sections sections = sections_assign(owner, arena, first_bits, sequences->count);
    for (uint32_t sequence = 0, next = 0; sequence < sequences->count; sequence++) {
        if (next < searched.count && searched.ids[next] == sequence)
            next++;
        else
            first_bits[sequence] = NO_BIT;
    }
    return sections;
}

static size_t window_bytes(const Sequences *sequences)
{
    return sequences->windows ? sequences->first_steps[sequences->count] * sizeof(Window) : 0;
}

static size_t event_bytes(const Sequences *sequences)
{
    return sequences->first_events[sequences->count] * sizeof(Event);
}

/* Events are far smaller than their bitmaps, so they travel, and the device sets the bits. */
static void build_bitmaps(Worker *owner, Device *device, const Sequences *sequences,
                          const uint64_t *first_bits, SequenceBitmaps bitmaps)
{
    size_t resident = device->used;
    size_t firsts_bytes = (sequences->count + 1) * sizeof(uint32_t);
    SetBitsLaunch launch = {NULL, sequences->count * LANES_PER_SEQUENCE, bitmaps};

    launch.events.offset =
        device_place_large(owner, device, sequences->events, event_bytes(sequences));
    launch.first_events.offset = device_place(owner, device, sequences->first_events, firsts_bytes);
    launch.first_bits.offset =
        device_place(owner, device, first_bits, sequences->count * sizeof(uint64_t));
    if (sequences->windows) {
        launch.windows.offset =
            device_place_large(owner, device, sequences->windows, window_bytes(sequences));
        launch.first_steps.offset =
            device_place(owner, device, sequences->first_steps, firsts_bytes);
    }
    device_launch(owner, device, &set_sequence_bits_kernel, &launch);
    device->used = resident;
}

ExtensionCounter extension_counter_create(Worker *owner, const Spam *spam, size_t batch_bytes)
{
    Job *job = owner->job;
    const Sequences *sequences = spam->sequences;
    Arena arena = {0};
    uint64_t *first_bits = arena_push_zeroed_words(owner, &arena, sequences->count);
    Sections sections = lay_out(owner, &arena, spam, first_bits);
    SpamMode mode =
        plan_choose(job, CHOICE_SPAM_MODE,
                    sections.words >= TRANSACTION_WISE_FROM_WORDS ? SPAM_TRANSACTION_WISE
                                                                  : SPAM_CANDIDATE_WISE);
    SequenceBitmaps bitmaps = {.stride = round_up(sections.words + 1, DEVICE_WORD_GROUP),

                               .short_words = sections.short_words,
                               .long_count = sections.long_count,
                               .long_words = sections.words - sections.short_words,
                               .has_reaches = sequences->windows};
    size_t match_bytes =
        2 * sizeof(uint64_t) * bitmaps.long_words + bitmaps.long_count * sizeof(uint32_t);
    size_t match_room = MIN(MIN(MOST_LONG_MATCH_BYTES, devices_limit(job) / 16), batch_bytes * 4);
    ExtensionCounter counter = {sections.words, mode == SPAM_TRANSACTION_WISE,
                                2 * (match_room / 2 / MAX(match_bytes, 1) + 1),
                                NEW(owner, ExtensionLaunch, job->device_count)};
    size_t building_bytes =
        event_bytes(sequences) + window_bytes(sequences) + (sequences->count + 1) * 16;
    size_t item_bytes = bitmaps.stride * sizeof(uint64_t);
    size_t reach_bits = bitmaps.has_reaches ? WORD_BITS : 0;
    size_t short_reach_bytes = reach_bits * bitmaps.short_words * sizeof(uint16_t);
    size_t long_reach_bytes = reach_bits * bitmaps.long_words * sizeof(Reach);

    /* The sections' ends take one more bitmap. Batches reuse the room in which all are built. */
    devices_reserve(owner, (sequences->item_count + 1) * item_bytes + short_reach_bytes +
                               long_reach_bytes +
                               MAX(building_bytes, batch_bytes + counter.long_tasks * match_bytes));
    for (int i = 0; i < job->device_count; i++) {
        Device *device = &job->devices[i];

        bitmaps.items.offset =
            device_take_zeroed(owner, device, sequences->item_count * item_bytes);
        bitmaps.short_reaches.offset = device_take(owner, device, short_reach_bytes);
        bitmaps.long_reaches.offset = device_take(owner, device, long_reach_bytes);
        bitmaps.section_ends.offset =
            device_place(owner, device, sections.ends, sections.short_words * sizeof(uint64_t));
        bitmaps.long_starts.offset = device_place(owner, device, sections.long_starts,
                                                  (sections.long_count + 1) * sizeof(uint32_t));
        build_bitmaps(owner, device, sequences, first_bits, bitmaps);
        counter.resident[i] =
            (ExtensionLaunch){.bitmaps = bitmaps, .transaction_wise = counter.transaction_wise};
    }
    arena_free(owner, &arena);
    return counter;
}

/*
 * Matches the tasks in the long sequences, as many at once as fit. After each such slice, `kernel`
 * runs with so many elements for each pair of tasks, or for a last one alone.
 */
static void run_in_slices(Worker *worker, Device *device, const ExtensionCounter *counter,
                          ExtensionLaunch launch, const Kernel *kernel, size_t elements_per_pair)
{
    size_t before = device->used;
    size_t most = MIN(counter->long_tasks, launch.task_count);

    launch.long_matches.offset =
        device_take(worker, device, 2 * most * launch.bitmaps.long_words * sizeof(uint64_t));
    launch.first_live_words.offset =
        device_take(worker, device, most * launch.bitmaps.long_count * sizeof(uint32_t));
    for (size_t left = launch.task_count, count; left > 0; left -= count) {
        count = MIN(left, most);
        launch.elements = count * launch.bitmaps.long_count;
        device_launch(worker, device, &match_long_sequence_kernel, &launch);
        launch.elements = count * elements_per_pair / 2;
        device_launch(worker, device, kernel, &launch);
        launch.tasks.offset += (PoolOffset)(count * sizeof(ExtensionTask));
    }
    device->used = before;
}

/* Uploads a batch's tasks, and returns a launch that points at them and at the device's bitmaps. */
static ExtensionLaunch place_batch(Worker *worker, Device *device, const ExtensionCounter *counter,
                                   TaskBatch batch)
{
    ExtensionLaunch launch = counter->resident[device->index];

    launch.counts.offset = device_take_zeroed(worker, device, batch.cells * sizeof(uint32_t));
    launch.ids.offset =
        device_place(worker, device, batch.ids.ids, batch.ids.count * sizeof(uint32_t));
    launch.tasks.offset =
        device_place(worker, device, batch.tasks, batch.task_count * sizeof(ExtensionTask));
    launch.task_count = (uint32_t)batch.task_count;
    return launch;
}

void count_extensions(Worker *worker, const ExtensionCounter *counter, TaskBatch batch,
                      uint32_t min_count, HitVector *hits)
{
    hits->count = 0;
    if (batch.task_count == 0)
        return;

    Device *device = device_acquire(worker);
    ExtensionLaunch launch = place_batch(worker, device, counter, batch);
    if (launch.bitmaps.short_words > 0)
        device_launch(worker, device, &extensions_kernel, &launch);
    if (launch.bitmaps.long_count > 0)
        run_in_slices(worker, device, counter, launch, &extend_long_match_kernel,
                      (size_t)2 * LANES_PER_LONG_MATCH * launch.bitmaps.long_count);
    device_select(worker, device, launch.counts.offset, batch.cells, min_count, hits);
    device_release(worker, device);
}

void compare_task_ends(Worker *worker, const ExtensionCounter *counter, TaskBatch batch,
                       HitVector *hits)
{
    hits->count = 0;
    if (batch.task_count == 0)
        return;

    Device *device = device_acquire(worker);
    ExtensionLaunch launch = place_batch(worker, device, counter, batch);
    run_in_slices(worker, device, counter, launch, &compare_ends_kernel,
                  (size_t)launch.bitmaps.short_words + launch.bitmaps.long_count);
    device_select(worker, device, launch.counts.offset, batch.cells, SECOND_HAS_MORE, hits);
    device_release(worker, device);
}
