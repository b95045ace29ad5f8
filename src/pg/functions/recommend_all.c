/*
 * recommend_all. As in recommend, items are compared as text, and the server sorts the rules. The
 * labels of its rows are the suggested items, and the other labels the baskets' ids.
 */
#include "pg/input/baskets.h"

#include "mining/related/suggestions.h"
#include "pg/common/elements.h"
#include "pg/input/stored_rules.h"
#include "pg/output/renderers.h"

static const Parameter baskets_parameter = {"baskets", ANYOID};
static const Parameter *const parameters[] = {&rules_parameter,    &baskets_parameter,
                                              &k_parameter,        &basket_col_parameter,
                                              &item_col_parameter, NULL};

/*
 * An item's first row here is its best rule, and those first rows come in the order of the ranks.
 */
#define RANKED_SUGGESTIONS                                                                         \
    "SELECT item, c2::pg_catalog.float8, c3::pg_catalog.float8, c0::pg_catalog.text[] AS because"  \
    " FROM (%s) AS source, pg_catalog.unnest(c1::pg_catalog.text[]) AS item"                       \
    " WHERE item IS NOT NULL AND pg_catalog.cardinality(c0) > 0"                                   \
    " ORDER BY 2 DESC NULLS LAST, 3 DESC NULLS LAST, item, pg_catalog.cardinality(c0), source.c0"

/* The columns of that query. */
enum {
    ITEM,
    CONFIDENCE,
    LIFT,
    BECAUSE,
};

/* What a row shows of its suggestion. */
typedef struct Reason {
    uint32_t item;
    NullableDatum confidence;
    NullableDatum lift;
    const ArrayType *because;
} Reason;

typedef struct RuleReading {
    Call *call;
    Dictionary texts; /* of the baskets' items, and then of other suggested ones */
    size_t basket_items;
    Arena antecedents;
    VECTOR(Suggestion) suggestions;
    VECTOR(Reason) reasons;
} RuleReading;

static const Reason *reason_of(const ResultRow *result)
{
    return (const Reason *)result->details + row_id(result->row.ids, SUGGESTED_NUMBER);
}

static RENDERER(render_basket)
{
    return field(label_datum(result->other_labels[row_id(result->row.ids, SUGGESTED_BASKET)]));
}

static RENDERER(render_rank)
{
    return field(Int32GetDatum((int32)row_id(result->row.ids, SUGGESTED_RANK)));
}

static RENDERER(render_item)
{
    return field(label_datum(result->labels[reason_of(result)->item]));
}

static RENDERER(render_stored_confidence)
{
    return reason_of(result)->confidence;
}

static RENDERER(render_stored_lift)
{
    return reason_of(result)->lift;
}

static RENDERER(render_because)
{
    return field(PointerGetDatum(reason_of(result)->because));
}

static const ResultColumn columns[] = {
    {"basket_id", TEXTOID, render_basket},
    {"rank", INT4OID, render_rank},
    {"item", TEXTOID, render_item},
    {"confidence", FLOAT8OID, render_stored_confidence},
    {"lift", FLOAT8OID, render_stored_lift},
    {"because", TEXTARRAYOID, render_because},
    {0},
};

/* Returns false if no basket has one of the items. */
static bool find_antecedent(RuleReading *reading, ArrayType *texts, IdSpan *antecedent)
{
    Elements elements = elements_of(texts);
    uint32_t *items =
        ARENA_NEW(reading->call->owner, &reading->antecedents, uint32_t, elements.count);

    *antecedent = (IdSpan){items, (uint32_t)elements.count};
    for (int i = 0; i < elements.count; i++) {
        Datum element;

        if (!next_text(&elements, &element))
            return false;

        Bytes item = varlena_bytes(DatumGetTextPP(element));
        items[i] = dictionary_find_string(&reading->texts, item.data, item.size);
        if (items[i] >= reading->basket_items)
            return false;
    }
    return true;
}

static void take_suggestion(void *context, TupleTableSlot *slot)
{
    RuleReading *reading = context;
    Call *call = reading->call;
    ArenaMark mark = arena_mark(&reading->antecedents);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    Suggestion suggestion;

    slot_getallattrs(slot);

    const Datum *values = slot->tts_values;
    Bytes item = varlena_bytes(DatumGetTextPP(values[ITEM]));
    ArrayType *because = DatumGetArrayTypeP(values[BECAUSE]);
    if (find_antecedent(reading, because, &suggestion.antecedent)) {
        if (reading->suggestions.count == INT32_MAX)
            job_fail(call->owner, MINE_SIZE_LIMIT, "Rules may suggest at most 2147483647 items.");
        suggestion.item = dictionary_add_string(call->owner, &reading->texts, item.data, item.size);
        VECTOR_PUSH(call->owner, &reading->suggestions, suggestion);
        VECTOR_PUSH(
            call->owner, &reading->reasons,
            (Reason){suggestion.item,
                     {values[CONFIDENCE], slot->tts_isnull[CONFIDENCE]},
                     {values[LIFT], slot->tts_isnull[LIFT]},
                     memcpy(call_keep(call, VARSIZE(because), 1), because, VARSIZE(because))});
    } else {
        arena_release(&reading->antecedents, mark);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextReset(call->scratch);
}

/* The view whose items are the numbers of the baskets' texts. */
static ItemView number_by_text(RuleReading *reading, Input *input)
{
    Call *call = reading->call;
    size_t id_count = input->dataset.id_count;
    uint32_t *item_of_id = new_id_map(call->owner, id_count);

    for (uint32_t id = 0; id < id_count; id++) {
        if (input->dataset.id_counts[id] == 0)
            continue;

        const char *text = values_text(&input->items, id);
        uint32_t known = reading->texts.count;
        uint32_t item = dictionary_add_string(call->owner, &reading->texts, text, strlen(text));
        item_of_id[id] = item == known ? item : NO_ID;
        MemoryContextReset(call->scratch);
        job_tick(call->owner, 200);
    }
    reading->basket_items = reading->texts.count;
    return view_create(call->owner, &input->dataset, item_of_id, reading->basket_items);
}

static void keep_details(const RuleReading *reading, Input *input)
{
    Call *call = reading->call;
    ResultRow *result = &call->results->current;
    Label *items = call_keep(call, reading->texts.count, sizeof *items);
    Reason *reasons = call_keep(call, reading->reasons.count, sizeof *reasons);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);

    for (uint32_t item = 0; item < reading->texts.count; item++) {
        const StoredBytes *text = reading->texts.strings.data[item];

        items[item] = call_keep_label(call, pnstrdup(text->bytes, text->size));
        job_tick(call->owner, 100);
    }
    MemoryContextSwitchTo(caller);
    result->labels = items;
    result->other_labels = label_lists(input, NULL);
    result->details =
        memcpy(reasons, reading->reasons.data, reading->reasons.count * sizeof *reasons);
}

static void recommend_all(Call *call)
{
    uint32_t k = (uint32_t)integer_argument(call->arguments, &k_parameter);
    RuleReading reading = {call};
    Input input;

    read_named_baskets(call, &baskets_parameter, &input);

    ItemView baskets = number_by_text(&reading, &input);
    StoredRules rules = open_stored_rules(call->arguments, RULE_SIDES_AND_MEASURES);
    run_query(prepare_query(psprintf(RANKED_SUGGESTIONS, rules.query), 0, NULL), NULL,
              take_suggestion, &reading);
    source_close();
    call->narrowing_hint = "Lower k, or pass fewer baskets";
    call_begin_mining(call, input.dataset.count);
    if (reading.suggestions.count == 0)
        return;
    keep_details(&reading, &input);
    suggest_for_baskets(call->owner, &baskets,
                        &(SuggestionQuery){reading.suggestions.data,
                                           (uint32_t)reading.suggestions.count, reading.texts.count,
                                           k},
                        call_sink(call));
}

DEFINE_MINER(recommend_all, parameters, columns, recommend_all)
