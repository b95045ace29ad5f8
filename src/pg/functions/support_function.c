/*
 * itemset_support. The items of its rows are those of the given sets, whether the source has them
 * or not.
 */
#include "pg/input/search.h"

#include "mining/itemsets/support.h"
#include "pg/output/renderers.h"

/* Two spellings that are equal in the given sets' type may differ in the source's. */
static void read_given_sets(Call *call, Input *given)
{
    Source source = source_open(call->arguments, &itemsets_parameter);
    ReadRequest request = {NO_COLUMN, .keeps_spellings = true};
    int arrays = 0;

    for (int i = 0; i < source.column_count; i++)
        if (is_array_column(&source, i) && arrays++ == 0)
            request.item_column = i;
    if (arrays != 1)
        fail_on_shape(&source, "itemsets must have exactly one array column",
                      "Pass a query that selects just the itemsets.");
    read_source(given, &source, &request);
    source_close();
}

/*
 * Fills `wanted` with the given values in the source's type, and returns each given id's id there.
 */
static uint32_t *convert_values(Call *call, Values *given, const Values *source, Values *wanted)
{
    Dictionary *dictionary = NEW_ZEROED(call->owner, Dictionary, 1);
    uint32_t *new_ids = NEW_ZEROED(call->owner, uint32_t, given->end);

    values_init(wanted, call->input.space, source->field.type, source->order.ssup_collation,
                "items");
    dictionary_skip_zero(call->owner, dictionary);

    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    for (uint32_t id = given->first; id < given->end; id++) {
        Datum value = values_datum(given, id);

        if (given->field.type != wanted->field.type)
            value = values_parse(wanted, datum_text(given, value));
        new_ids[id] = values_add(wanted, dictionary, value);
        MemoryContextReset(call->scratch);
        job_tick(call->owner, 100);
    }
    MemoryContextSwitchTo(caller);
    values_bind(wanted, dictionary);
    return new_ids;
}

/*
 * Renders the wanted values in their order, and returns the view of the baskets that has them as
 * items.
 */
static ItemView select_wanted(Call *call, Input *baskets, Values *wanted)
{
    uint32_t *item_of_id = new_id_map(call->owner, baskets->dataset.id_count);
    CachedText *texts = call_keep(call, wanted->by_rank.count, sizeof *texts);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);

    for (uint32_t item = 0; item < wanted->by_rank.count; item++) {
        uint32_t own_id = wanted->by_rank.ids[item];
        uint32_t id = values_find(&baskets->items, values_datum(wanted, own_id));

        if (id != NO_ID)
            item_of_id[id] = item;
        texts[item] = call_keep_text(call, id != NO_ID ? values_text(&baskets->items, id)
                                                       : values_text(wanted, own_id));
    }
    MemoryContextSwitchTo(caller);
    call->results->current.texts = texts;
    return view_create(call->owner, &baskets->dataset, item_of_id, wanted->by_rank.count);
}

static void itemset_support(Call *call)
{
    Input given = {call->input.space};
    Values wanted;

    read_baskets(call, (ShardUse){.may_count = true});
    read_given_sets(call, &given);

    uint32_t *item_of_given = convert_values(call, &given.items, &call->input.items, &wanted);
    const uint32_t *item_of_wanted = values_rank(&wanted);
    for (uint32_t id = 0; id < given.items.end; id++)
        item_of_given[id] = id == NULL_ID ? NO_ID : item_of_wanted[item_of_given[id]];

    ItemView view = select_wanted(call, &call->input, &wanted);
    call_begin_mining(call);
    count_given_sets(call, &view, &given.dataset, item_of_given);
}

DEFINE_MINER(itemset_support, itemset_columns, itemset_support)
