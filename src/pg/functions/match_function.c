/* sequence_matches. */
#include "pg/input/sequence_source.h"

#include "pg/common/errors.h"
#include "pg/output/renderers.h"

static const Parameter items_parameter = {"items", TEXTARRAYOID};
static const Parameter steps_parameter = {"steps", INT4ARRAYOID};
static const Parameter *const parameters[] = {SEQUENCE_PARAMETERS, &items_parameter,
                                              &steps_parameter, NULL};

static RENDERER(render_sequence_id)
{
    return stored_value(result, 0);
}

static RENDERER(render_times)
{
    return stored_value(result, 1);
}

static const ResultColumn columns[] = {
    {"sequence_id", TEXTOID, render_sequence_id},
    {"times", TEXTARRAYOID, render_times},
    {0},
};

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
static IdSpan find_pattern(Call *call, const Items *known, ArrayType *items, ArrayType *steps)
{
    Elements elements = elements_of(items);
    const int32 *numbers = (const int32 *)ARR_DATA_PTR(steps);
    uint32_t *ids = NEW(call->owner, uint32_t, elements.count);
    uint32_t length = 0;

    for (int i = 0, first = 0; i < elements.count; i++) {
        Datum element = 0;

        next_text(&elements, &element);
        ids[length] = items_find(known, TextDatumGetCString(element));
        if (ids[length++] == NO_ID)
            return (IdSpan){NULL, 0};
        if (i + 1 < elements.count && numbers[i + 1] == numbers[i])
            continue;
        length = first + sort_distinct_ids(call->owner, ids + first, length - first);
        ids[first] |= NEW_STEP;
        first = (int)length;
    }
    return (IdSpan){ids, length};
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
static void write_match(SequenceSource *source, const uint64_t *match, uint32_t step_count)
{
    Call *call = source->input.call;
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    Datum *times = palloc(step_count * sizeof *times);
    const char *id = list_key_text(&source->input, (uint32_t)match[0]);

    for (uint32_t step = 0; step < step_count; step++)
        times[step] = CStringGetTextDatum(source->times ? order_text(source->times, match[1 + step])
                                                        : position_text(call, match[1 + step]));

    ArrayType *array = construct_array(times, (int)step_count, TEXTOID, -1, false, TYPALIGN_INT);
    write_values(call->owner, (Datum[]){CStringGetTextDatum(id), PointerGetDatum(array)},
                 (Oid[]){TEXTOID, TEXTARRAYOID}, 2);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(call->scratch);
}

static void sequence_matches(Call *call)
{
    ArrayType *items = array_argument(call->arguments, &items_parameter);
    ArrayType *steps = array_argument(call->arguments, &steps_parameter);
    WordVector *matches = NEW_PER_WORKER(call->owner, WordVector);
    SequenceSource source;

    check_pattern(items, steps);
    read_sequences(call, &source, true);
    source.items = items_select(&source.input, source.input.dataset.id_counts, 1);
    prepare_sequences(&source, true);

    IdSpan pattern = find_pattern(call, &source.items, items, steps);
    uint32_t step_count = ((const int32 *)ARR_DATA_PTR(steps))[elements_of(steps).count - 1];
    if (pattern.count > 0)
        sequences_match(call->owner, &source.sequences, pattern, note_match, matches);
    for (int i = 0; i < call->job.threads; i++)
        for (size_t at = 0; at < matches[i].count; at += step_count + 1)
            write_match(&source, matches[i].data + at, step_count);
}

DEFINE_MINER(sequence_matches, parameters, columns, sequence_matches)
