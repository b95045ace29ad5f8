/* pattern_support, pattern_matches and sequence_matches. */
#include "pg/input/search.h"

#include "mining/sequences/pattern_counter.h"
#include "mining/sequences/matches.h"
#include "pg/input/given.h"
#include "pg/output/renderers.h"

static RENDERER(render_sequence_id)
{
    return stored_value(result, 0);
}

static RENDERER(render_times)
{
    return stored_value(result, 1);
}

static const ResultColumn match_columns[] = {
    PATTERN_COLUMNS,
    {"sequence_id", TEXTOID, render_sequence_id},
    {"times", TEXTARRAYOID, render_times},
    {0},
};

/* Reads the source, and the one pattern or the source of patterns that the function takes. */
static void read_both(Call *call, SequenceSource *source, Given *given, bool for_matches)
{
    ArrayType *items = array_argument(call->arguments, &items_parameter);
    ArrayType *steps = array_argument(call->arguments, &steps_parameter);
    bool has_many = has_parameter(call->arguments, &patterns_parameter);

    if (!has_many)
        check_pattern(items, steps);
    read_sequences(call, source, for_matches, (ShardUse){.may_count = !for_matches});
    given_init(given, call);
    if (has_many)
        given_read_patterns(given);
    else
        given_add_pattern(given, items, steps);
    given_finish(given);
    call_quote_texts(call, given->texts.count);
    call_begin_mining(call);
    call->narrowing_hint = has_many ? "Pass fewer patterns" : NULL;
}

static void pattern_support(Call *call)
{
    SequenceSource source;
    Given given;

    read_both(call, &source, &given, false);
    count_given_patterns(call, &given.view, &given.lists, &source.scale.limits);
}

DEFINE_MINER(pattern_support, pattern_columns, pattern_support)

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
static void write_match(Call *call, SequenceSource *source, IdSpan pattern, const uint64_t *match,
                        uint32_t step_count)
{
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    Datum *times = palloc(step_count * sizeof *times);
    const char *id = list_key_text(&call->input, source->origins ? source->origins[match[0]]
                                                                 : (uint32_t)match[0]);

    for (uint32_t step = 0; step < step_count; step++)
        times[step] =
            CStringGetTextDatum(source->times ? order_text(source->times, match[1 + step])
                                              : position_text(call->input.space, match[1 + step]));

    ArrayType *array = construct_array(times, (int)step_count, TEXTOID, -1, false, TYPALIGN_INT);
    write_values(call->owner, pattern, (Datum[]){CStringGetTextDatum(id), PointerGetDatum(array)},
                 (Oid[]){TEXTOID, TEXTARRAYOID}, 2);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(call->scratch);
}

static void find_matches(Call *call)
{
    WordVector *matches = NEW_PER_WORKER(call->owner, WordVector);
    IdVector room = {0};
    SequenceSource source;
    Given given;

    read_both(call, &source, &given, true);

    Sequences sequences = sequences_prepare(call->owner, &given.view, &source.scale.limits, true);
    InvertedIndex tids = view_invert(call->owner, &given.view);
    job_begin_steps(&call->job, given.lists.count);
    for (size_t index = 0; index < given.lists.count; index++) {
        IdSpan pattern = given_pattern(call->owner, &given.lists, index, &room);
        IdSpan among = lists_holding(&tids, rarest_in_pattern(&sequences, pattern));
        uint32_t step_count = count_steps(pattern);

        sequences_match(call->owner, &sequences,
                        &(MatchQuery){pattern, &among, false, note_match, matches});
        for (int i = 0; i < call->job.threads; matches[i++].count = 0)
            for (size_t at = 0; at < matches[i].count; at += step_count + 1)
                write_match(call, &source, given_ids(&given.lists, index, 1), matches[i].data + at,
                            step_count);
        job_step_done(&call->job);
    }
}

DEFINE_MINER(pattern_matches, match_columns, find_matches)
DEFINE_MINER(sequence_matches, match_columns, find_matches)
