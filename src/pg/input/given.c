/* An element is read as the source's item type through its text, once for each distinct one. */
#include "pg/input/given.h"

#include "pg/common/errors.h"
#include "catalog/pg_collation.h"
#include "utils/typcache.h"
#include "pg/reader/columns.h"

#define PATTERN_HINT "Pass items and steps as spam_mine returns them, as in '{a,b,c}', '{1,1,2}'."

void given_init(Given *given, Call *call)
{
    Worker *owner = call->owner;

    *given = (Given){call};
    VECTOR_PUSH(owner, &given->starts, 0);
    VECTOR_PUSH(owner, &given->texts, call_keep_text(call, "NULL"));
}

/* The two sides of rules may have different element types, so there are two caches of spellings. */
static KnownElements *known_of_type(Given *given, Oid type)
{
    KnownElements *known = given->known;

    known += OidIsValid(known->type.type) && known->type.type != type;
    if (!OidIsValid(known->type.type)) {
        known->type.type = type;
        get_typlenbyvalalign(type, &known->type.length, &known->type.by_value,
                             &known->type.alignment);
        text_writer_init(&known->writer, type, given->call->context);
    }
    assert(known->type.type == type);
    return known;
}

static uint32_t new_id(Given *given, TextWriter *writer, Datum element)
{
    Call *call = given->call;
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    CachedText cached = call_keep_text(call, value_text(writer, element));

    MemoryContextSwitchTo(caller);
    VECTOR_PUSH(call->owner, &given->texts, cached);
    return (uint32_t)given->texts.count - 1;
}

/* The id of the next element's spelling. A new one is rendered once. */
static uint32_t next_id(Given *given, KnownElements *known, Elements *elements)
{
    Worker *owner = given->call->owner;
    const Field *type = &known->type;
    const char *bytes = elements->next;
    Datum element;

    if (!next_element(elements, type->length, type->by_value, type->alignment, &element))
        return NULL_ID;

    uint32_t spelling = dictionary_add_string(owner, &known->spellings, bytes,
                                              att_addlength_pointer(0, type->length, bytes));
    if (spelling == known->ids.count)
        VECTOR_PUSH(owner, &known->ids, new_id(given, &known->writer, element));
    return known->ids.data[spelling];
}

void given_add(Given *given, ArrayType *items)
{
    Worker *owner = given->call->owner;
    KnownElements *known = known_of_type(given, ARR_ELEMTYPE(items));
    Elements elements = elements_of(items);

    if (given->ids.count + given->starts.count + elements.count > INT32_MAX)
        job_fail(owner, MINE_SIZE_LIMIT, "Given arrays may have at most 2147483647 elements.");
    while (elements.index < elements.count) {
        VECTOR_PUSH(owner, &given->ids, next_id(given, known, &elements));
        job_tick(owner, 20);
    }
    VECTOR_PUSH(owner, &given->starts, (uint32_t)given->ids.count);
}

void check_pattern(ArrayType *items, ArrayType *steps)
{
    if (!items || elements_of(items).count == 0 || array_contains_nulls(items) ||
        (steps && array_contains_nulls(steps)))
        BAD_ARGUMENT(PATTERN_HINT, "a pattern must not be empty or hold NULL");
    if (!steps)
        return;
    if (elements_of(items).count != elements_of(steps).count)
        BAD_ARGUMENT(PATTERN_HINT, "items and steps differ in length");

    const int32 *numbers = (const int32 *)ARR_DATA_PTR(steps);
    for (int i = 0, last = 0; i < elements_of(steps).count; last = numbers[i++])
        if (numbers[i] != last + 1 && (i == 0 || numbers[i] != last))
            BAD_ARGUMENT(PATTERN_HINT, "steps must start at 1 and rise by 0 or 1");
}

void given_add_pattern(Given *given, ArrayType *items, ArrayType *steps)
{
    size_t first = given->ids.count;
    const int32 *numbers = steps ? (const int32 *)ARR_DATA_PTR(steps) : NULL;

    check_pattern(items, steps);
    given_add(given, items);
    for (size_t i = 0; first + i < given->ids.count; i++)
        if (i == 0 || !numbers || numbers[i] != numbers[i - 1])
            given->ids.data[first + i] |= NEW_STEP;
}

/* Passes on the arrays of a row of one or two columns. */
static void take_row(Given *given, TupleTableSlot *slot,
                     void (*take)(Given *, ArrayType *, ArrayType *))
{
    ArrayType *arrays[2] = {0};

    slot_getallattrs(slot);
    for (int i = 0; i < slot->tts_nvalid; i++)
        arrays[i] = slot->tts_isnull[i] ? NULL : DatumGetArrayTypeP(slot->tts_values[i]);
    if (arrays[0])
        take(given, arrays[0], arrays[1]);
    for (int i = 0; i < slot->tts_nvalid; i++)
        if (arrays[i] && PointerGetDatum(arrays[i]) != slot->tts_values[i])
            pfree(arrays[i]);
}

/* A rule is two lists in a row. One with a NULL side is skipped. */
static void add_rule(Given *given, ArrayType *antecedent, ArrayType *consequent)
{
    if (!consequent)
        return;
    given_add(given, antecedent);
    given_add(given, consequent);
}

static void take_rule(void *given, TupleTableSlot *slot)
{
    take_row(given, slot, add_rule);
}

static void take_pattern(void *given, TupleTableSlot *slot)
{
    take_row(given, slot, given_add_pattern);
}

void given_read_rules(Given *given)
{
    StoredRules rules = open_stored_rules(given->call->arguments, RULE_SIDES);

    run_query(prepare_query(rules.query, &rules.rows, 0, NULL), NULL, take_rule, given);
    source_close();
}

void given_read_patterns(Given *given)
{
    const char *hint = "Pass patterns with the columns items and steps, as spam_mine returns them.";
    Source source = source_open(given->call->arguments, &patterns_parameter);
    int columns[] = {column_named(&source, "items", hint), find_column(&source, "steps", hint)};
    bool has_steps = columns[1] != NO_COLUMN;

    if (!is_array_column(&source, columns[0]) ||
        (has_steps && !is_integer_type(source.columns[columns[1]].element_type)))
        fail_on_shape(&source, "items must be an array, and steps an array of integers", hint);

    char *query =
        psprintf("SELECT c0%s FROM (%s) AS source", has_steps ? ", c1::pg_catalog.int4[]" : "",
                 source_select(&source, columns, 1 + has_steps));
    run_query(prepare_query(query, &source.rows, 0, NULL), NULL, take_pattern, given);
    source_close();
}

void given_keep_texts(const Given *given)
{
    Call *call = given->call;

    call->results->current.texts =
        call_keep_copy(call, given->texts.data, given->texts.count, sizeof(CachedText));
}

void given_finish(Given *given)
{
    Input *input = &given->call->input;
    Worker *owner = input->space.owner;
    uint32_t *item_of_id = new_id_map(owner, given->texts.count);
    uint32_t *item_of_source_id = new_id_map(owner, input->dataset.id_count);
    uint32_t item_count = 0;

    /* Spellings of one value of the source share an item. Any other is an item that no list has. */
    for (uint32_t id = NULL_ID + 1; id < given->texts.count; id++) {
        uint32_t source_id = find_id(&input->items, cached_string(given->texts.data[id]));

        if (source_id != NO_ID && item_of_source_id[source_id] == NO_ID)
            item_of_source_id[source_id] = item_count++;
        item_of_id[id] = source_id != NO_ID ? item_of_source_id[source_id] : item_count++;
        MemoryContextReset(input->space.scratch);
    }
    given_keep_texts(given);
    given->lists = (GivenLists){given->starts.count - 1, given->starts.data,
                                VECTOR_RESERVE(owner, &given->ids, 1), item_of_id};
    given->view = view_create(owner, &input->dataset, item_of_source_id, item_count);
}

/* The columns that a source of rules needs. */

#define RULES_HINT "Pass rules with the columns of association_rules."

StoredRules open_stored_rules(Arguments arguments, RuleColumns count)
{
    static const char *const names[] = {"antecedent", "consequent", "confidence", "lift"};
    Source source = source_open(arguments, &rules_parameter);
    int columns[lengthof(names)] = {0};

    for (size_t i = 0; i < count; i++)
        columns[i] = column_named(&source, names[i], RULES_HINT);
    if (!is_array_column(&source, columns[0]) || !is_array_column(&source, columns[1]))
        fail_on_shape(&source, "antecedent and consequent must be arrays", RULES_HINT);

    const SourceColumn *antecedent = &source.columns[columns[0]];
    Oid type = antecedent->element_type;
    const char *query = source_select(&source, columns, (int)count);
    if (type != source.columns[columns[1]].element_type || !OidIsValid(get_array_type(type)) ||
        !OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr))
        return (StoredRules){query, source.rows, TEXTOID, DEFAULT_COLLATION_OID};
    return (StoredRules){query, source.rows, type, antecedent->collation};
}
