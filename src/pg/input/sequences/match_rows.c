/*
 * Only the backend can render ids and times, so matches are listed first, and written afterwards.
 */
#include "pg/input/sequences/match_rows.h"

RENDERER(render_sequence_id)
{
    return stored_value(result, 0);
}

RENDERER(render_times)
{
    return stored_value(result, 1);
}

typedef struct MatchList {
    uint32_t least_steps;
    WordVector *matches; /* per worker: each is its sequence, its steps and then their times */
} MatchList;

static void note_match(Worker *worker, void *context, const Match *match)
{
    const MatchList *list = context;

    if (match->reached < list->least_steps)
        return;

    uint64_t *words = VECTOR_EXTEND(worker, &list->matches[worker->index], match->reached + 1);
    words[0] = id_pair((uint32_t)match->sequence, match->reached);
    memcpy(words + 1, match->times, match->reached * sizeof *match->times);
}

static void write_match(Call *call, const SequenceSource *source, IdSpan shown,
                        const uint64_t *match)
{
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    uint32_t sequence = (uint32_t)(match[0] >> 32);
    uint32_t step_count = (uint32_t)match[0];
    Datum *times = palloc(step_count * sizeof *times);
    const char *id =
        list_key_text(&call->input, source->origins ? source->origins[sequence] : sequence);

    for (uint32_t step = 0; step < step_count; step++)
        times[step] =
            CStringGetTextDatum(source->times ? order_text(source->times, match[1 + step])
                                              : position_text(call->input.space, match[1 + step]));

    ArrayType *array = construct_array(times, (int)step_count, TEXTOID, -1, false, TYPALIGN_INT);
    write_values(call->owner, shown, (Datum[]){CStringGetTextDatum(id), PointerGetDatum(array)},
                 (Oid[]){TEXTOID, TEXTARRAYOID}, 2);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(call->scratch);
}

void write_matches(Call *call, const SequenceSource *source, const ItemView *view, MatchQuery query,
                   IdSpan shown, bool takes_beginnings)
{
    MatchList list = {takes_beginnings ? 1 : count_steps(query.pattern),
                      NEW_PER_WORKER(call->owner, WordVector)};

    query.emit = note_match;
    query.context = &list;
    sequences_match(call->owner, view, &query);
    for (WordVector *own = list.matches; own < list.matches + call->job.threads; own++) {
        for (size_t at = 0; at < own->count; at += (uint32_t)own->data[at] + 1) {
            if (takes_beginnings)
                shown.count = (uint32_t)own->data[at];
            write_match(call, source, shown, own->data + at);
        }
        job_free(call->owner, own->data);
    }
    job_free(call->owner, list.matches);
}
