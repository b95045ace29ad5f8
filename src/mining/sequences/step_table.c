/* Numbers the steps, and has all threads write their masks. */
#include "mining/sequences/step_table.h"

#include "runtime/threads.h"

#define SEQUENCES_PER_RANGE 1024

typedef struct TableWriting {
    const Spam *spam;
    StepTable *table;
    const uint32_t *bit_of_item;
    const uint32_t *first_steps; /* by searched sequence */
    WordVector *unions;          /* per worker */
} TableWriting;

static size_t mask_words(uint32_t item_count)
{
    return power_of_two_from(words_for(item_count));
}

double step_table_bytes(const Spam *spam, uint32_t item_count)
{
    const Sequences *sequences = spam->sequences;
    double events = sequences->first_events[sequences->count];
    double steps = sequences->first_steps ? sequences->first_steps[sequences->count] : events;
    size_t step_bytes =
        2 * mask_words(item_count) * sizeof(uint64_t) + sizeof(StepRange) + 2 * sizeof(uint32_t);

    return (steps * (double)step_bytes + events * sizeof(uint32_t)) * spam->searched.count /
           (double)sequences->count;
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

static void write_sequences(Worker *worker, void *argument, size_t begin, size_t end)
{
    const TableWriting *writing = argument;
    const Sequences *sequences = writing->spam->sequences;
    const StepTable *table = writing->table;
    size_t width = 2 * table->words;

    for (size_t i = begin; i < end; i++) {
        uint32_t sequence = writing->spam->searched.ids[i];
        uint32_t first = writing->first_steps[i];
        uint32_t count = writing->first_steps[i + 1] - first;
        uint64_t *masks = memset(table->masks + first * width, 0, count * width * sizeof *masks);
        const Window *windows =
            sequences->windows ? sequences->windows + sequences->first_steps[sequence] : NULL;

        for (const Event *event = sequences->events + sequences->first_events[sequence];
             event < sequences->events + sequences->first_events[sequence + 1]; event++)
            if (writing->bit_of_item[event->item] != NO_ID)
                set_bit(masks + event->step * width, writing->bit_of_item[event->item]);
        for (uint32_t step = 0; step < count; step++) {
            table->reaches[first + step] =
                windows ? (StepRange){first + MIN(windows[step].first_next, count),
                                      first + MIN(windows[step].last_next + 1, count)}
                        : (StepRange){first + step + 1, first + count};
            table->all_steps[first + step] = (first + step) | (step == 0 ? FIRST_OF_SEQUENCE : 0);
            if (table->sequences)
                table->sequences[first + step] = sequence;
        }
        for (size_t word = 0; word < table->words; word++)
            write_unions(table, (StepRange){first, first + count}, word,
                         VECTOR_RESERVE(worker, &writing->unions[worker->index], count + 1));
        job_tick(worker, 20 * (size_t)count + 10);
    }
}

const StepTable *step_table_build(Worker *owner, Arena *arena, const Spam *spam, IdSpan ids)
{
    StepTable *table = ARENA_NEW(owner, arena, StepTable, 1);
    uint32_t *bit_of_item = new_id_map(owner, spam->sequences->item_count);
    uint32_t *firsts = NEW(owner, uint32_t, spam->searched.count + 1);
    size_t words = mask_words(ids.count);

    for (uint32_t bit = 0; bit < ids.count; bit++)
        bit_of_item[item_of(ids.ids[bit])] = bit;
    firsts[0] = 0;
    for (uint32_t i = 0; i < spam->searched.count; i++) {
        firsts[i + 1] = firsts[i] + steps_with_events(spam->sequences, spam->searched.ids[i]);
        job_tick(owner, 5);
    }

    uint32_t steps = firsts[spam->searched.count];
    *table = (StepTable){words, ids, steps, arena_push_words(owner, arena, 2 * words * steps),
                         ARENA_NEW(owner, arena, StepRange, steps)};
    table->all_steps = ARENA_NEW(owner, arena, uint32_t, steps);
    if (spam->query.pattern.target != TARGET_ALL)
        table->sequences = ARENA_NEW(owner, arena, uint32_t, steps);
    parallel_for(
        owner, spam->searched.count, SEQUENCES_PER_RANGE, write_sequences,
        &(TableWriting){spam, table, bit_of_item, firsts, NEW_PER_WORKER(owner, WordVector)});
    job_free(owner, bit_of_item);
    job_free(owner, firsts);
    return table;
}
