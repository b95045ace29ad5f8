/* Records take more memory than the source, so the partitions are filled and counted in passes. */
#include "mining/sequences/paths/transitions.h"

#include "dataset/steps.h"
#include "runtime/threads.h"

#define PARTITIONS 256
#define RANGES_PER_THREAD 4

/* Another pass reads the lists again, which is little beside this much fresh memory. */
#define MOST_PASS_BYTES (400 * MEGABYTE)

typedef struct Record {
    uint64_t gap;
    uint32_t previous; /* those steps' symbols as the digits of a number, or else their hash */
    uint32_t next;
    uint32_t sequence;
    uint32_t entry; /* of the next step, within the sequence */
} Record;

/* One distinct transition of a partition. */
typedef struct Tally {
    uint32_t count;
    uint32_t record; /* its first */
    uint32_t last_sequence;
    uint32_t sequences;
    uint32_t gaps_end;
} Tally;

typedef struct TransitionScratch {
    _Alignas(CACHE_LINE) IdVector symbols;
    IdVector contexts; /* for each distinct run of previous steps, the transitions after it */
    VECTOR(Tally) transitions;
    WordVector gaps;
} TransitionScratch;

typedef struct Counting {
    const Dataset *dataset;
    const TransitionQuery *query;
    Sink sink;
    uint32_t radix;
    bool is_exact; /* the digits fit a record */
    TransitionScratch *scratch;

    size_t range_lists;
    size_t (*places)[PARTITIONS]; /* per range: first counts, and then where its records go */
    size_t starts[PARTITIONS + 1];
    uint32_t begin; /* the partitions of this pass */
    uint32_t end;
    Keyed order[PARTITIONS]; /* those, the largest first */
    Record *records;         /* NULL while they are only counted */
} Counting;

static inline uint32_t partition_of_previous(uint32_t previous)
{
    return previous * 0x9E3779B1U / (uint32_t)(((uint64_t)1 << 32) / PARTITIONS);
}

static inline uint32_t key_of(const Counting *counting, const uint32_t *symbols, uint32_t count)
{
    uint32_t key = 0;

    for (uint32_t i = count - MIN(count, counting->query->depth); i < count; i++)
        key = key * counting->radix + symbols[i];
    return key;
}

/* Counts a range's transitions by partition, or writes those of this pass. */
static void list_transitions(Worker *worker, void *argument, size_t sequence, size_t last)
{
    const Counting *counting = argument;
    size_t *places = counting->places[sequence / counting->range_lists];

    for (; sequence < last; sequence++) {
        TimedList list = timed_list(counting->dataset, sequence);
        uint32_t length = list.items.length;
        uint32_t *symbols =
            VECTOR_RESERVE(worker, &counting->scratch[worker->index].symbols, length + 1);

        for (uint32_t at = 0, count = 0, before = 0; at <= length; at++) {
            uint32_t next = at < length ? list_id(list.items, at) : NULL_ID;

            if (next == NULL_ID && (at < length || count == 0))
                continue;

            uint32_t previous = key_of(counting, symbols, count);
            uint32_t partition = partition_of_previous(previous);
            if (!counting->records) {
                places[partition]++;
            } else if (partition - counting->begin < counting->end - counting->begin) {
                uint64_t gap = count == 0 || next == NULL_ID
                                   ? 0
                                   : gap_key(&counting->query->measure, time_of(list, before),
                                             time_of(list, at));

                counting->records[places[partition]++] =
                    (Record){gap, previous, next, (uint32_t)sequence, at};
            }
            symbols[count++] = next;
            before = at;
            job_tick(worker, 4 + MIN(count, counting->query->depth));
        }
    }
}

/* The symbols of a record's previous steps. */
static IdSpan previous_steps(Worker *worker, const Counting *counting, const Record *record)
{
    uint32_t room = MIN(counting->query->depth, record->entry);
    uint32_t *end = VECTOR_RESERVE(worker, &counting->scratch[worker->index].symbols, room) + room;
    uint32_t *first = end;

    if (counting->is_exact) {
        for (uint32_t key = record->previous; key > 0; key /= counting->radix)
            *--first = key % counting->radix;
    } else {
        IdList list = dataset_list(counting->dataset, record->sequence);

        for (uint32_t at = record->entry; at > 0 && end - first < room; at--)
            if (list_id(list, at - 1) != NULL_ID)
                *--first = list_id(list, at - 1);
        job_tick(worker, 50 + room);
    }
    return (IdSpan){first, (uint32_t)(end - first)};
}

/* Tallies a partition, and leaves the number of each record's transition in its `next`. */
static void tally_records(Worker *worker, const Counting *counting, Record *records, uint32_t count,
                          Dictionary *transitions)
{
    TransitionScratch *scratch = &counting->scratch[worker->index];
    Dictionary contexts = {0};

    scratch->contexts.count = scratch->transitions.count = 0;
    for (uint32_t at = 0; at < count; at++) {
        Record *record = &records[at];
        IdSpan steps = counting->is_exact ? (IdSpan){0} : previous_steps(worker, counting, record);

        /* The marker keeps the dictionary from making an index of small words. */
        uint32_t context =
            counting->is_exact
                ? dictionary_add_word(worker, &contexts, id_pair(1, record->previous))
                : dictionary_add_string(worker, &contexts, steps.ids,
                                        steps.count * sizeof(uint32_t));
        uint32_t number = dictionary_add_word(worker, transitions, id_pair(context, record->next));

        if (context == scratch->contexts.count)
            VECTOR_PUSH(worker, &scratch->contexts, 0);
        if (number == scratch->transitions.count)
            VECTOR_PUSH(worker, &scratch->transitions, (Tally){0, at, NO_ID});

        Tally *tally = &scratch->transitions.data[number];
        scratch->contexts.data[context]++;
        tally->count++;
        tally->sequences += tally->last_sequence != record->sequence;
        tally->last_sequence = record->sequence;
        record->next = number;
        job_tick(worker, 10);
    }
    dictionary_free(worker, &contexts);
}

static void count_partition(Worker *worker, void *argument, size_t index, size_t end)
{
    const Counting *counting = argument;
    TransitionScratch *scratch = &counting->scratch[worker->index];
    size_t partition = counting->order[index].value;
    Record *records = counting->records + counting->starts[partition];
    uint32_t count = (uint32_t)(counting->starts[partition + 1] - counting->starts[partition]);
    Dictionary transitions = {0};

    (void)end;
    tally_records(worker, counting, records, count, &transitions);

    Tally *tallies = scratch->transitions.data;
    uint64_t *gaps = VECTOR_RESERVE(worker, &scratch->gaps, count);
    for (uint32_t number = 0, used = 0; number < transitions.count; used += tallies[number++].count)
        tallies[number].gaps_end = used;
    for (uint32_t at = 0; at < count; at++)
        gaps[tallies[records[at].next].gaps_end++] = records[at].gap;
    job_tick(worker, 3 * (size_t)count);

    for (uint32_t number = 0; number < transitions.count; number++) {
        Tally tally = tallies[number];
        uint64_t pair = transitions.words.data[number];

        if (tally.count < counting->query->min_count)
            continue;

        IdSpan previous = previous_steps(worker, counting, &records[tally.record]);
        TransitionPayload payload = {NAN, (uint32_t)pair, tally.sequences};
        if (previous.count > 0 && payload.next != NULL_ID)
            payload.median_gap = median_gap(worker, &counting->query->measure,
                                            gaps + tally.gaps_end - tally.count, tally.count);
        sink_put(worker, counting->sink,
                 &(Finding){previous, tally.count, scratch->contexts.data[pair >> 32],
                            .payload = PAYLOAD(payload)});
    }
    dictionary_free(worker, &transitions);
    job_step_done(worker->job);
}

static size_t partition_size(const Counting *counting, size_t ranges, uint32_t partition)
{
    size_t size = 0;

    for (size_t range = 0; range < ranges; range++)
        size += counting->places[range][partition];
    return size;
}

/* Takes as many partitions as fit `room`, and gives each range its places in them. */
static void plan_pass(Worker *owner, Counting *counting, size_t ranges, size_t room)
{
    size_t used = 0;

    for (counting->begin = counting->end; counting->end < PARTITIONS; counting->end++) {
        uint32_t partition = counting->end;
        size_t size = partition_size(counting, ranges, partition);

        if (used + size > room)
            break;
        counting->starts[partition] = used;
        counting->order[partition - counting->begin] = (Keyed){SIZE_MAX - size, partition};
        for (size_t range = 0; range < ranges; range++) {
            size_t own = counting->places[range][partition];

            counting->places[range][partition] = used;
            used += own;
        }
    }
    counting->starts[counting->end] = used;
    sort_keyed(owner, counting->order, counting->end - counting->begin);
}

void transitions_count(Worker *owner, const StepSymbols *symbols, const TransitionQuery *query,
                       Sink sink)
{
    const Dataset *dataset = &symbols->dataset;
    size_t range_lists = dataset->count / (RANGES_PER_THREAD * (size_t)owner->job->threads) + 1;
    size_t ranges = divide_up(dataset->count, range_lists);
    Counting counting = {dataset, query, sink, (uint32_t)MAX(dataset->id_count, 2)};
    size_t largest = 0;
    size_t total = 0;

    job_name_algorithm(owner, "transitions by partition");
    counting.is_exact = pow(counting.radix, query->depth) <= UINT32_MAX;
    if (!counting.is_exact)
        counting.radix = 0x01000193; /* any large odd number mixes the symbols */
    counting.scratch = NEW_PER_WORKER(owner, TransitionScratch);
    counting.range_lists = range_lists;
    counting.places = job_alloc_zeroed(owner, ranges, sizeof *counting.places);
    parallel_for(owner, dataset->count, range_lists, list_transitions, &counting);
    for (uint32_t partition = 0; partition < PARTITIONS; partition++) {
        largest = MAX(largest, partition_size(&counting, ranges, partition));
        total += partition_size(&counting, ranges, partition);
    }
    if (largest >= NO_ID)
        job_fail(owner, MINE_SIZE_LIMIT,
                 "The same steps may come before at most 4294967294 others.");

    size_t room = CLAMP(MIN(job_room(owner) / 3, MOST_PASS_BYTES) / sizeof(Record), largest, total);
    counting.records = NEW(owner, Record, room);
    touch_pages(owner, counting.records, room * sizeof(Record));
    job_begin_steps(owner->job, PARTITIONS);
    while (counting.end < PARTITIONS) {
        plan_pass(owner, &counting, ranges, room);
        parallel_for_within(owner, query->measure.needs_owner ? ON_OWNER_ALONE : 0, dataset->count,
                            range_lists, list_transitions, &counting);
        parallel_for(owner, counting.end - counting.begin, 1, count_partition, &counting);
    }
}
