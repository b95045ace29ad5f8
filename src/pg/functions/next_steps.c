/* next_steps. A row's ids are the symbols of its previous steps, and each symbol has a text. */
#include "pg/input/sequences/sequence_source.h"

#include "mining/sequences/paths/transitions.h"
#include "pg/output/renderers.h"

static RENDERER(render_previous)
{
    return result->row.ids.count > 0 ? render_ids_as_items(result, buffer)
                                     : field(PointerGetDatum(construct_empty_array(TEXTOID)));
}

static RENDERER(render_next)
{
    uint32_t next = ROW_PAYLOAD(TransitionPayload, result->row).next;

    return next == NULL_ID ? NULL_FIELD : cached_field(result->texts[next]);
}

static RENDERER(render_sequences)
{
    return field(Int64GetDatum(ROW_PAYLOAD(TransitionPayload, result->row).sequences));
}

static RENDERER(render_median_gap)
{
    return measure_field(ROW_PAYLOAD(TransitionPayload, result->row).median_gap);
}

static const ResultColumn columns[] = {
    {"previous", TEXTARRAYOID, render_previous},
    {"next", TEXTOID, render_next},
    {"count", INT8OID, render_count},
    {"sequences", INT8OID, render_sequences},
    {"probability", FLOAT8OID, render_confidence},
    {"median_gap", FLOAT8OID, render_median_gap},
    {0},
};

/* As in "a + b", in item order. */
static CachedText text_of_set(const Items *items, const StoredBytes *set)
{
    Call *call = items->call;
    size_t count = set->size / sizeof(uint32_t);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    uint32_t *members = memcpy(palloc(set->size), set->bytes, set->size);
    StringInfoData text;

    initStringInfo(&text);
    MemoryContextSwitchTo(caller);
    for (size_t i = 0; i < count; i++)
        members[i] = items->view.item_of_id[members[i]];
    sort_ids(call->owner, members, count);
    for (size_t i = 0; i < count; i++) {
        appendStringInfoString(&text, i > 0 ? " + " : "");
        appendStringInfoString(&text, cached_string(items->texts[members[i]]));
    }
    job_tick(call->owner, 50 * count);
    return call_keep_text(call, text.data);
}

static void name_symbols(const Items *items, const StepSymbols *symbols)
{
    size_t id_count = items->view.dataset->id_count;
    CachedText *texts = call_keep(items->call, symbols->dataset.id_count, sizeof *texts);

    for (size_t id = 0; id < id_count; id++)
        if (items->view.item_of_id[id] != NO_ID)
            texts[id] = items->texts[items->view.item_of_id[id]];
    for (size_t set = 0; set < symbols->sets.count; set++)
        texts[id_count + set] = text_of_set(items, symbols->sets.strings.data[set]);
    items->call->results->current.texts = texts;
}

static void next_steps(Call *call)
{
    TransitionQuery query = {(uint32_t)integer_argument(call->arguments, &depth_parameter),
                             integer_argument(call->arguments, &min_count_parameter)};
    SequenceSource source;

    read_paths(call, &source, (PathShape){0});

    Items items = items_select(call, call->input.dataset.id_counts, 1);
    call->narrowing_hint = "Raise min_count, or lower depth";
    call_begin_mining(call);

    StepSymbols symbols = symbols_of_steps(call->owner, &call->input.dataset);
    name_symbols(&items, &symbols);
    query.measure = gap_measure(source.times);
    transitions_count(call->owner, &symbols, &query, call_sink(call));
}

DEFINE_MINER(next_steps, columns, next_steps)
