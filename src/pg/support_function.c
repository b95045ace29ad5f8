/* itemset_support. */
#include "pg/baskets.h"

#include "base/id_counts.h"
#include "base/pool.h"
#include "base/sort.h"
#include "itemsets/support.h"
#include "pg/itemset_functions.h"

PG_FUNCTION_INFO_V1(pg_mine_itemset_support);

#define ITEMSETS_PER_RANGE 16

typedef struct GivenItemsets {
    BasketInput input;
    Values elements; /* for the type of the given items */
    VECTOR(IdList *) lists;
    Arena storage;
    const SupportIndex *index;
} GivenItemsets;

/* Given items join the source's dictionary, so that unknown ones too are sorted and rendered. */
static void read_itemset(void *context, const Datum *values, const bool *nulls)
{
    GivenItemsets *given = context;
    Call *call = given->input.call;
    Values *items = &given->input.reader.items;
    Values *own = &given->elements;

    if (nulls[0])
        return;

    Elements elements = elements_of((ArrayType *)flatten_value(call, values[0]));
    IdList *list = id_list_new(call->owner, &given->storage, elements.count);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    list->length = 0;
    for (int i = 0; i < elements.count; i++) {
        Datum value;

        if (next_element(&elements, own->length, own->by_value, own->alignment, &value))
            list->ids[list->length++] =
                values_add(items, own->type == items->type
                                      ? value
                                      : values_parse(items, value_text(&own->writer, value)));
        job_tick(call->owner, 100);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextReset(call->scratch);
    if (list->length > 0)
        VECTOR_PUSH(call->owner, &given->lists, list);
}

static void read_itemsets(Call *call, GivenItemsets *given)
{
    Source source = source_open(argument_named(call->fcinfo, "itemsets"), "itemsets");
    int column = NO_COLUMN;
    int arrays = 0;

    for (int i = 0; i < source.column_count; i++)
        if (is_array_column(&source, i) && arrays++ == 0)
            column = i;
    if (arrays != 1)
        fail_on_shape(&source, "itemsets must have exactly one array column",
                      "Pass a query that selects just the itemsets.");
    given->input.reader.items.own_count = given->input.reader.items.dictionary.count;
    reader_init_values(&given->input.reader, &given->elements, &source.columns[column], true);
    source_read(&source,
                &(Reading){&column, 1, read_itemset, given, &call->expected_rows, InvalidOid});
    source_close();
}

/* Selects just the items that the given itemsets hold. */
static void select_given_items(Call *call, GivenItemsets *given, const Groups *groups)
{
    Reader *reader = &given->input.reader;
    uint32_t id_count = reader->items.dictionary.count;
    const uint32_t *counts = count_ids(call->owner, groups->values, groups->count, id_count, true);
    Items *items = &given->input.items;

    replace_ids(call->owner, given->lists.data, given->lists.count, reader->lowest_items);
    *items = items_select(
        &reader->items,
        count_ids(call->owner, given->lists.data, given->lists.count, id_count, true), 1);
    replace_ids(call->owner, given->lists.data, given->lists.count, items->item_of_id);
    for (uint32_t item = 0; item < items->ids.count; item++)
        items->counts[item] = counts[items->ids.ids[item]];
    given->input.baskets = items_in_baskets(items, groups);
}

static void count_given(Worker *worker, void *argument, size_t begin, size_t end)
{
    GivenItemsets *given = argument;

    for (size_t i = begin; i < end; i++) {
        IdList *list = given->lists.data[i];

        sort_ids(worker, list->ids, list->length);
        write_itemset(worker, given->input.call, list->ids, list->length,
                      support_count(worker, given->index, list->ids, list->length));
    }
    job_step_done(worker->job);
}

static void itemset_support(Call *call)
{
    GivenItemsets given = {0};

    read_basket_rows(call, &given.input);
    read_itemsets(call, &given);

    Groups groups = reader_finish(&given.input.reader, (Finishing){.repeats = JOIN_LISTS});
    select_given_items(call, &given, &groups);
    call_begin_mining(call, groups.count);
    job_name_algorithm(call->owner, "intersection, on the CPU alone");
    given.index = support_index_build(call->owner, &given.input.baskets);
    job_begin_steps(&call->job, divide_up(given.lists.count, ITEMSETS_PER_RANGE));
    parallel_for(call->owner, given.lists.count, ITEMSETS_PER_RANGE, count_given, &given);
}

Datum pg_mine_itemset_support(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, (MinerFunction){"itemset_support", ITEMSET_COLUMNS, itemset_support,
                                             render_itemset});
}
