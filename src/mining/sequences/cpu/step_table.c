/* Numbers the steps, and has all threads write their masks. */
#include "mining/sequences/cpu/step_table.h"

#include <math.h>

#include "mining/sequences/sections.h"
#include "runtime/threads.h"

#define SEQUENCES_PER_RANGE 4096
#define MOST_COPIES_PER_STEP 4

typedef struct TableWriting {
    const Spam *spam;
    StepTable *table;
    const uint32_t *bit_of_item;
    const uint32_t *first_steps; /* by searched sequence */
    uint32_t *cursors;           /* per range and bit: first a count, then a place in the lists */
    WordVector *unions;          /* per worker */
} TableWriting;

static size_t mask_words(uint32_t item_count)
{
    return power_of_two_from(words_for(item_count));
}

double step_table_bytes(Worker *owner, const Spam *spam, uint32_t item_count)
{
    const Sequences *sequences = spam->sequences;
    double events = sequences->first_events[sequences->count];
    double steps = sequences->first_steps ? sequences->first_steps[sequences->count] : events;
    double copies = sequences->has_span ? estimate_bitmap_steps(owner, sequences) / steps : 1;
    size_t step_bytes =
        2 * mask_words(item_count) * sizeof(uint64_t) + sizeof(StepRange) + sizeof(uint32_t);

    if (copies > MOST_COPIES_PER_STEP || copies * MAX(steps, events) > INT32_MAX)
        return INFINITY;
    return copies * (steps * (double)step_bytes + events * sizeof(uint32_t)) *
           spam->searched.count / (double)sequences->count;
}

/*
 * Writes one word of each step's union. Reaches only move forward, so each is the end of a stretch
 * whose unions up to `middle` are stored, and the start of one whose union is running.
 */
static void write_unions(const StepTable *table, StepRange steps, size_t word, uint64_t *unions)
{
    size_t width = 2 * table->words;
    uint64_t *masks = table->masks + word;
    uint32_t middle = steps.first;
    uint32_t end = steps.first;
    uint64_t running = 0;

    for (uint32_t step = steps.first; step < steps.end; step++) {
        StepRange reach = table->reaches[step];

        if (reach.first >= middle) {
            running = 0;
            middle = end = MAX(reach.first, reach.end);
            unions[middle - steps.first] = 0;
            for (uint32_t at = middle; at-- > reach.first;)
                unions[at - steps.first] = unions[at + 1 - steps.first] | masks[at * width];
        }
        for (; end < reach.end; end++)
            running |= masks[end * width];
        masks[step * width + table->words] = unions[reach.first - steps.first] | running;
    }
}

/* Writes a stretch of a sequence from the table's step `first` on. Returns its first event. */
static const Event *write_stretch(const TableWriting *writing, uint32_t sequence, Stretch stretch,
                                  uint32_t first, const Event *event)
{
    const Sequences *sequences = writing->spam->sequences;
    const StepTable *table = writing->table;
    const Event *end = sequences->events + sequences->first_events[sequence + 1];
    uint32_t count = stretch.end - stretch.first;
    size_t width = 2 * table->words;
    uint64_t *masks = memset(table->masks + first * width, 0, count * width * sizeof *masks);

    while (event < end && event->step < stretch.first)
        event++;
    for (const Event *at = event; at < end && at->step < stretch.end; at++)
        if (writing->bit_of_item[at->item] != NO_ID)
            set_bit(masks + (at->step - stretch.first) * width, writing->bit_of_item[at->item]);
    for (uint32_t step = 0; step < count; step++) {
        StepRange reach = {step + 1, count};

        if (sequences->windows) {
            Window window =
                sequences->windows[sequences->first_steps[sequence] + stretch.first + step];

            reach = (StepRange){MIN(window.first_next - stretch.first, count),
                                MIN(window.last_next + 1 - stretch.first, count)};
        }
        table->reaches[first + step] = (StepRange){first + reach.first, first + reach.end};
        if (table->sequences)
            table->sequences[first + step] = sequence;
    }
    return event;
}

/* Counts a sequence's entries in the root's lists, or with `lists` writes them. */
ALWAYS_INLINE void list_steps(const TableWriting *writing, size_t index, uint32_t *cursors,
                              uint32_t *lists)
{
    const StepTable *table = writing->table;
    const Sequences *sequences = writing->spam->sequences;
    uint64_t repeats = later_ends_matter(sequences) ? UINT64_MAX : 0;

    for (size_t word = 0; word < table->words; word++) {
        uint64_t seen = 0;

        for (uint32_t step = writing->first_steps[index]; step < writing->first_steps[index + 1];
             step++) {
            uint64_t bits = table->masks[2 * table->words * step + word];

            for (uint64_t rest = bits & (~seen | repeats); rest; rest &= rest - 1) {
                size_t bit = (size_t)__builtin_ctzll(rest);
                uint32_t place = cursors[word * WORD_BITS + bit]++;

                if (lists)
                    lists[place] = (uint32_t)(~seen >> bit & 1) * FIRST_OF_SEQUENCE | step;
            }
            seen |= bits;
        }
    }
}

static uint32_t *range_cursors(const TableWriting *writing, size_t index)
{
    return writing->cursors + index / SEQUENCES_PER_RANGE * writing->table->ids.count;
}

/* Writes some sequences' masks, and counts their entries in the root's lists. */
static void write_sequences(Worker *worker, void *argument, size_t begin, size_t end)
{
    const TableWriting *writing = argument;
    const Sequences *sequences = writing->spam->sequences;

    for (size_t i = begin; i < end; i++) {
        uint32_t sequence = writing->spam->searched.ids[i];
        StepRange steps = {writing->first_steps[i], writing->first_steps[i + 1]};
        const Event *event = sequences->events + sequences->first_events[sequence];
        Stretch stretch = {0, sequences->windows ? 0 : steps.end - steps.first};
        uint64_t *unions =
            VECTOR_RESERVE(worker, &writing->unions[worker->index], steps.end - steps.first + 1);

        for (uint32_t first = steps.first; first < steps.end;
             first += stretch.end - stretch.first) {
            if (sequences->windows)
                next_stretch(sequences->windows + sequences->first_steps[sequence], NO_ID,
                             &stretch);
            event = write_stretch(writing, sequence, stretch, first, event);
        }
        for (size_t word = 0; word < writing->table->words; word++)
            write_unions(writing->table, steps, word, unions);
        list_steps(writing, i, range_cursors(writing, i), NULL);
        job_tick(worker, 30 * (size_t)(steps.end - steps.first) + 10);
    }
}

static void write_lists(Worker *worker, void *argument, size_t begin, size_t end)
{
    const TableWriting *writing = argument;

    for (size_t i = begin; i < end; i++) {
        list_steps(writing, i, range_cursors(writing, i), writing->table->lists);
        job_tick(worker, 20 * (size_t)(writing->first_steps[i + 1] - writing->first_steps[i]) + 10);
    }
}

/* Turns the counts of each range and bit into places, so that threads can write side by side. */
static void place_lists(Worker *owner, Arena *arena, const TableWriting *writing)
{
    StepTable *table = writing->table;
    uint32_t total = 0;

    table->starts = ARENA_NEW(owner, arena, uint32_t, table->ids.count + 1);
    for (uint32_t bit = 0; bit < table->ids.count; bit++) {
        table->starts[bit] = total;
        for (size_t index = 0; index < writing->spam->searched.count;
             index += SEQUENCES_PER_RANGE) {
            uint32_t *cursor = range_cursors(writing, index) + bit;

            total += *cursor;
            *cursor = total - *cursor;
        }
    }
    table->starts[table->ids.count] = total;
    table->lists = ARENA_NEW(owner, arena, uint32_t, total);
}

const StepTable *step_table_build(Worker *owner, Arena *arena, const Spam *spam, IdSpan ids)
{
    size_t count = spam->searched.count;
    uint32_t *bit_of_item = new_id_map(owner, spam->sequences->item_count);
    uint32_t *firsts = NEW_ZEROED(owner, uint32_t, count + 1);
    StepTable *table = ARENA_NEW(owner, arena, StepTable, 1);
    TableWriting writing = {
        spam,
        table,
        bit_of_item,
        firsts,
        NEW_ZEROED(owner, uint32_t, divide_up(count, SEQUENCES_PER_RANGE) * ids.count),
        NEW_PER_WORKER(owner, WordVector)};
    size_t words = mask_words(ids.count);

    for (uint32_t bit = 0; bit < ids.count; bit++)
        bit_of_item[item_of(ids.ids[bit])] = bit;
    for (size_t i = 0; i < count; i++)
        firsts[i + 1] =
            firsts[i] + (uint32_t)bitmap_steps(owner, spam->sequences, spam->searched.ids[i]);
    *table = (StepTable){words, ids, arena_push_words(owner, arena, 2 * words * firsts[count]),
                         ARENA_NEW(owner, arena, StepRange, firsts[count])};
    if (spam->query.pattern.target != TARGET_ALL)
        table->sequences = ARENA_NEW(owner, arena, uint32_t, firsts[count]);
    parallel_for(owner, count, SEQUENCES_PER_RANGE, write_sequences, &writing);
    place_lists(owner, arena, &writing);
    parallel_for(owner, count, SEQUENCES_PER_RANGE, write_lists, &writing);
    job_free(owner, writing.cursors);
    job_free(owner, bit_of_item);
    job_free(owner, firsts);
    return table;
}
