/* sequence_matches. */
#include "pg/sequence_source.h"

#include "base/id_counts.h"
#include "base/sort.h"
#include "pg/errors.h"

PG_FUNCTION_INFO_V1(pg_mine_sequence_matches);

static void check_pattern(ArrayType *items, ArrayType *steps)
{
    const char *hint =
        "Pass items and steps as spam_mine returns them, as in '{a,b,c}', '{1,1,2}'.";

    if (!items || !steps || elements_of(items).count == 0 || array_contains_nulls(items) ||
        array_contains_nulls(steps))
        BAD_ARGUMENT(hint, "items and steps must not be empty or hold NULL");
    if (elements_of(items).count != elements_of(steps).count)
        BAD_ARGUMENT(hint, "items and steps differ in length");

    const int32 *numbers = (const int32 *)ARR_DATA_PTR(steps);
    for (int i = 0, last = 0; i < elements_of(steps).count; last = numbers[i++])
        if (numbers[i] != last + 1 && (i == 0 || numbers[i] != last))
            BAD_ARGUMENT(hint, "steps must start at 1 and rise by 0 or 1");
}

/* Returns an empty pattern if the source lacks one of its items. */
static IdSet find_pattern(const SequenceSource *input, ArrayType *items, ArrayType *steps)
{
    Elements elements = elements_of(items);
    const int32 *numbers = (const int32 *)ARR_DATA_PTR(steps);
    uint32_t *ids = NEW(input->call->owner, uint32_t, elements.count);
    uint32_t length = 0;

    for (int i = 0, first = 0; i < elements.count; i++) {
        Datum element = 0;

        next_text(&elements, &element);
        ids[length] = items_find(&input->items, TextDatumGetCString(element));
        if (ids[length++] == NO_ID)
            return (IdSet){NULL, 0};
        if (i + 1 < elements.count && numbers[i + 1] == numbers[i])
            continue;
        length = first + sort_distinct_ids(input->call->owner, ids + first, length - first);
        ids[first] |= NEW_STEP;
        first = (int)length;
    }
    return (IdSet){ids, length};
}

/* Each worker lists a match as its sequence's number and then its steps' times. */
static void note_match(Worker *worker, void *matches, size_t sequence, const uint64_t *times,
                       uint32_t step_count)
{
    uint64_t *match =
        VECTOR_EXTEND(worker, &((WordVector *)matches)[worker->index], step_count + 1);

    match[0] = sequence;
    memcpy(match + 1, times, step_count * sizeof *times);
}

/* Only the backend can render ids and times, so matches are written after the search. */
static void write_match(SequenceSource *input, const uint64_t *match, uint32_t step_count)
{
    Call *call = input->call;
    Reader *reader = &input->reader;
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    Datum *times = palloc(step_count * sizeof *times);
    const char *id = reader->has_keys ? values_key_text(&reader->keys, input->groups.keys[match[0]])
                                      : position_text(call, match[0]);

    for (uint32_t step = 0; step < step_count; step++)
        times[step] = CStringGetTextDatum(time_text(&input->scale, reader, match[1 + step]));

    ArrayType *array = construct_array(times, (int)step_count, TEXTOID, -1, false, TYPALIGN_INT);
    write_values(call->results, &call->outbox,
                 (Datum[]){CStringGetTextDatum(id), PointerGetDatum(array)});
    MemoryContextSwitchTo(caller);
    MemoryContextReset(call->scratch);
}

static void sequence_matches(Call *call)
{
    ArrayType *items = array_argument(call->fcinfo, "items");
    ArrayType *steps = array_argument(call->fcinfo, "steps");
    SequenceSource input;
    Values *values = &input.reader.items;
    WordVector *matches = NEW_PER_WORKER(call->owner, WordVector);

    check_pattern(items, steps);
    read_sequences(call, &input, true);
    input.items = items_select(values,
                               count_ids(call->owner, input.groups.values, input.groups.count,
                                         values->dictionary.count, false),
                               1);
    prepare_sequences(&input, true);

    IdSet pattern = find_pattern(&input, items, steps);
    uint32_t step_count = ((const int32 *)ARR_DATA_PTR(steps))[elements_of(steps).count - 1];
    if (pattern.count > 0)
        sequences_match(call->owner, &input.sequences, pattern.ids, pattern.count, note_match,
                        matches);
    for (int i = 0; i < call->job.threads; i++)
        for (size_t at = 0; at < matches[i].count; at += step_count + 1)
            write_match(&input, matches[i].data + at, step_count);
}

Datum pg_mine_sequence_matches(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo,
                     (MinerFunction){"sequence_matches", "ta", sequence_matches, render_values});
}
