/*
 * recommend_all. The rules' items and the baskets' are compared as values of one type. The texts
 * of its rows are the items as the rules spell them, and the other texts the baskets' ids.
 */
#include "pg/input/input.h"

#include "catalog/pg_collation.h"
#include "utils/float.h"

#include "mining/related/suggestions.h"
#include "pg/input/given.h"
#include "pg/output/renderers.h"

#define RULES_QUERY "SELECT c0, c1, c2::pg_catalog.float8, c3::pg_catalog.float8 FROM (%s) AS rules"

/* The columns of that query. */
enum {
    ANTECEDENT,
    CONSEQUENT,
    CONFIDENCE,
    LIFT,
};

/* A rule with one item of its consequent. Its ids are those of spellings. */
typedef struct Reason {
    NullableDatum confidence;
    NullableDatum lift;
    uint32_t id;
    uint32_t first; /* of the antecedent, among all given ids */
    uint32_t length;
} Reason;

/* What the rows need of the rules. */
typedef struct Reasons {
    const Reason *each;
    const uint32_t *ids;
} Reasons;

typedef struct Rules {
    Given given;
    VECTOR(Reason) reasons;

    /* Items are numbered in their order, and equal spellings have the same one. */
    Values items;
    uint32_t *item_of_id;
    uint32_t item_count;
} Rules;

static const Reason *reason_of(const ResultRow *result)
{
    return ((const Reasons *)result->details)->each +
           ROW_PAYLOAD(Suggested, result->row).suggestion;
}

static RENDERER(render_basket)
{
    return cached_field(result->other_texts[ROW_PAYLOAD(Suggested, result->row).basket]);
}

static RENDERER(render_rank)
{
    return field(Int32GetDatum((int32)ROW_PAYLOAD(Suggested, result->row).rank));
}

static RENDERER(render_item)
{
    return cached_field(result->texts[reason_of(result)->id]);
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
    const Reason *reason = reason_of(result);
    const uint32_t *ids = ((const Reasons *)result->details)->ids + reason->first;

    return field(items_array(buffer, result->texts,
                             (RowIds){(const char *)ids, reason->length, LIST_IS_WIDE}));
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

/* Returns how many ids it has added. */
static uint32_t add_side(Given *given, Datum stored)
{
    ArrayType *side = DatumGetArrayTypeP(stored);
    size_t before = given->ids.count;

    given_add(given, side);
    if (PointerGetDatum(side) != stored)
        pfree(side);
    return (uint32_t)(given->ids.count - before);
}

static void take_rule(void *context, TupleTableSlot *slot)
{
    Rules *rules = context;
    Given *given = &rules->given;

    slot_getallattrs(slot);

    const Datum *values = slot->tts_values;
    const bool *nulls = slot->tts_isnull;
    if (nulls[ANTECEDENT] || nulls[CONSEQUENT])
        return;

    Reason reason = {{values[CONFIDENCE], nulls[CONFIDENCE]},
                     {values[LIFT], nulls[LIFT]},
                     .first = (uint32_t)given->ids.count};
    reason.length = add_side(given, values[ANTECEDENT]);
    add_side(given, values[CONSEQUENT]);
    for (size_t at = reason.first + reason.length; reason.length > 0 && at < given->ids.count;
         at++) {
        reason.id = given->ids.data[at];
        if (reason.id != NULL_ID)
            VECTOR_PUSH(given->call->owner, &rules->reasons, reason);
    }
}

/*
 * Numbers the spellings that have no item yet and are values of this type, after the items so far.
 * `values` then has those values.
 */
static void number_as(Rules *rules, Values *values, Oid type, Oid collation)
{
    Call *call = rules->given.call;
    size_t id_count = rules->given.texts.count;
    Dictionary *dictionary = NEW_ZEROED(call->owner, Dictionary, 1);
    uint32_t *value_of_id = NEW_ZEROED(call->owner, uint32_t, id_count);

    values_init(values, call->input.space, type, collation, "antecedent");
    dictionary_skip_zero(call->owner, dictionary);

    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    for (uint32_t id = NULL_ID + 1; id < id_count; id++) {
        Datum value;

        if (rules->item_of_id[id] == NO_ID &&
            try_to_parse(type, cached_string(rules->given.texts.data[id]), &value))
            value_of_id[id] = values_add(values, dictionary, value);
        MemoryContextReset(call->scratch);
        job_tick(call->owner, 500);
    }
    MemoryContextSwitchTo(caller);
    values_bind(values, dictionary);

    const uint32_t *rank_of_value = values_rank(values);
    for (uint32_t id = NULL_ID + 1; id < id_count; id++)
        if (value_of_id[id] != NULL_ID)
            rules->item_of_id[id] = rules->item_count + rank_of_value[value_of_id[id]];
    rules->item_count += values->by_rank.count;
}

/*
 * Rules that were mined and stored hold text, so it is the baskets that know the items' type. Only
 * if those hold plain text do the rules decide, as they do in recommend.
 */
static void number_items(Rules *rules, const StoredRules *stored)
{
    const Values *baskets = &rules->given.call->input.items;
    Oid type = baskets->field.type;
    Values others;

    rules->item_of_id = new_id_map(baskets->space.owner, rules->given.texts.count);
    if ((type == TEXTOID || type == VARCHAROID) && baskets->has_one_spelling)
        number_as(rules, &rules->items, stored->item_type, stored->collation);
    else
        number_as(rules, &rules->items, type, baskets->order.ssup_collation);

    /* What is no such value is in no basket, but it can still be suggested. */
    number_as(rules, &others, TEXTOID, DEFAULT_COLLATION_OID);
}

/* The baskets, with the rules' items. */
static ItemView view_baskets(Rules *rules)
{
    Input *input = &rules->given.call->input;
    Call *call = rules->given.call;
    const Dataset *baskets = &input->dataset;
    Values *items = &rules->items;
    uint32_t *item_of_value = new_id_map(call->owner, items->end);
    uint32_t *item_of_id = new_id_map(call->owner, baskets->id_count);
    uint32_t *counts = NEW_ZEROED(call->owner, uint32_t, rules->item_count);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);

    for (uint32_t item = 0; item < items->by_rank.count; item++)
        item_of_value[items->by_rank.ids[item]] = item;
    for (uint32_t id = input->items.first; id < baskets->id_count; id++) {
        Datum value = values_datum(&input->items, id);
        bool is_value = items->field.type == input->items.field.type ||
                        try_to_parse(items->field.type, datum_text(&input->items, value), &value);
        uint32_t found = is_value ? values_find(items, value) : NO_ID;

        /* Several texts can be one value of the rules' type. The counts only guide the search. */
        if (found != NO_ID) {
            item_of_id[id] = item_of_value[found];
            counts[item_of_id[id]] = Max(counts[item_of_id[id]], baskets->id_counts[id]);
        }
        MemoryContextReset(call->scratch);
        job_tick(call->owner, 500);
    }
    MemoryContextSwitchTo(caller);
    return (ItemView){baskets, item_of_id, rules->item_count, counts};
}

/* Drops the reasons whose antecedent has an item that is in no basket. */
static void keep_applicable(Rules *rules, const ItemView *baskets)
{
    size_t kept = 0;

    for (size_t i = 0; i < rules->reasons.count; i++) {
        Reason reason = rules->reasons.data[i];
        bool applies = true;

        for (uint32_t at = reason.first; applies && at < reason.first + reason.length; at++) {
            uint32_t item = rules->item_of_id[rules->given.ids.data[at]];

            applies = item != NO_ID && baskets->item_counts[item] > 0;
        }
        if (applies)
            rules->reasons.data[kept++] = reason;
        job_tick(rules->items.space.owner, 10);
    }
    rules->reasons.count = kept;
}

/* The higher first, and NULL last. */
static int compare_measures(NullableDatum a, NullableDatum b)
{
    if (a.isnull || b.isnull)
        return a.isnull - b.isnull;
    return float8_cmp_internal(DatumGetFloat8(b.value), DatumGetFloat8(a.value));
}

static int compare_items(const Rules *rules, uint32_t a, uint32_t b)
{
    return (rules->item_of_id[a] > rules->item_of_id[b]) -
           (rules->item_of_id[a] < rules->item_of_id[b]);
}

/* The order of recommend: by the measures, the item, and then the shorter or first antecedent. */
static int compare_reasons(const void *first, const void *second, void *context)
{
    const Rules *rules = context;
    const Reason *a = first;
    const Reason *b = second;
    const uint32_t *ids = rules->given.ids.data;
    int order = compare_measures(a->confidence, b->confidence);

    if (order == 0)
        order = compare_measures(a->lift, b->lift);
    if (order == 0)
        order = compare_items(rules, a->id, b->id);
    if (order == 0)
        order = (a->length > b->length) - (a->length < b->length);
    for (uint32_t i = 0; order == 0 && i < a->length; i++)
        order = compare_items(rules, ids[a->first + i], ids[b->first + i]);
    return order;
}

static void keep_details(const Rules *rules)
{
    Call *call = rules->given.call;
    Reasons reasons = {
        call_keep_copy(call, rules->reasons.data, rules->reasons.count, sizeof(Reason)),
        call_keep_copy(call, rules->given.ids.data, rules->given.ids.count, sizeof(uint32_t))};

    given_keep_texts(&rules->given);
    call->results->current.other_texts = call_keep_keys(call, NULL);
    call->results->current.details = call_keep_copy(call, &reasons, 1, sizeof reasons);
}

/* This turns the given ids into items, in place. */
static const Suggestion *list_suggestions(Rules *rules)
{
    Worker *owner = rules->items.space.owner;
    uint32_t *ids = rules->given.ids.data;
    Suggestion *suggestions = NEW(owner, Suggestion, rules->reasons.count);

    for (size_t at = 0; at < rules->given.ids.count; at++)
        ids[at] = rules->item_of_id[ids[at]];
    for (size_t i = 0; i < rules->reasons.count; i++) {
        const Reason *reason = &rules->reasons.data[i];

        suggestions[i] =
            (Suggestion){{ids + reason->first, reason->length}, rules->item_of_id[reason->id]};
        job_tick(owner, 10);
    }
    return suggestions;
}

static void recommend_all(Call *call)
{
    uint32_t k = (uint32_t)integer_argument(call->arguments, &k_parameter);
    Rules rules = {0};

    read_named_baskets(call, &baskets_parameter);
    given_init(&rules.given, call);

    StoredRules stored = open_stored_rules(call->arguments, RULE_SIDES_AND_MEASURES);
    run_query(prepare_query(psprintf(RULES_QUERY, stored.query), &stored.rows, 0, NULL), NULL,
              take_rule, &rules);
    source_close();
    number_items(&rules, &stored);

    ItemView baskets = view_baskets(&rules);
    keep_applicable(&rules, &baskets);
    call->narrowing_hint = "Lower k, or pass fewer baskets";
    call_begin_mining(call);
    if (rules.reasons.count == 0)
        return;
    qsort_interruptible(rules.reasons.data, rules.reasons.count, sizeof(Reason), compare_reasons,
                        &rules);
    keep_details(&rules);
    suggest_for_baskets(call->owner, &baskets,
                        &(SuggestionQuery){list_suggestions(&rules), (uint32_t)rules.reasons.count,
                                           rules.item_count, k},
                        call_sink(call));
}

DEFINE_MINER(recommend_all, columns, recommend_all)
