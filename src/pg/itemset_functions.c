/* frequent_itemsets, apriori_gpu, count_itemsets and itemset_support. */
#include "pg/baskets.h"

#include "utils/numeric.h"

#include "base/id_counts.h"
#include "base/pool.h"
#include "base/sort.h"
#include "itemsets/support.h"

PG_FUNCTION_INFO_V1(pg_mine_frequent_itemsets);
PG_FUNCTION_INFO_V1(pg_mine_apriori_gpu);
PG_FUNCTION_INFO_V1(pg_mine_count_itemsets);
PG_FUNCTION_INFO_V1(pg_mine_itemset_support);

#define ITEMSET_COLUMNS "ailfl"
#define ITEMSETS_PER_RANGE 16

static void write_itemset(Worker *worker, void *call, const uint32_t *items, uint32_t length,
                          uint32_t count)
{
    Outbox *outbox = &((Call *)call)->outbox;
    Row row = row_begin(worker, outbox, length + 2);

    row_put_ids(&row, (IdSet){items, length});
    row_put(&row, count);
    row_end(worker, outbox, row);
}

static void render_itemset(Results *results, Row *row, Datum *values, bool *nulls)
{
    RowIds items = row_take_ids(row);
    uint32_t count = row_take(row);

    values[0] = render_items(&results->buffers[0], results->labels, items);
    values[1] = Int32GetDatum((int32)items.count);
    values[2] = Int64GetDatum(count);
    values[3] = render_support(results, count);
    values[4] = Int64GetDatum(results->total);
}

static void mine_itemsets(Call *call, ItemsetMethod method)
{
    Thresholds thresholds = thresholds_from_arguments(call->fcinfo, false);
    BasketInput input;

    if (method == BY_APRIORI)
        call_warm_gpu(call);
    if (!read_baskets(call, &thresholds, &input))
        return;
    itemsets_mine(call->owner, &input.baskets, &thresholds.query, method,
                  (ItemsetSink){write_itemset, call, call->job.options.max_results});
    if (method == BY_APRIORI && call->job.options.device == DEVICE_AUTO && !call->job.used_gpu)
        ereport(NOTICE, errmsg("apriori_gpu ran on the CPU, as no GPU could be used"),
                errhint("See mine_devices(). Setting pg_mine.device to cpu silences this."));
}

static void frequent_itemsets(Call *call)
{
    mine_itemsets(call, BY_FRONTIER_EXPANSION);
}

Datum pg_mine_frequent_itemsets(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, (MinerFunction){"frequent_itemsets", ITEMSET_COLUMNS,
                                             frequent_itemsets, render_itemset});
}

static void apriori_gpu(Call *call)
{
    mine_itemsets(call, BY_APRIORI);
}

Datum pg_mine_apriori_gpu(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo,
                     (MinerFunction){"apriori_gpu", ITEMSET_COLUMNS, apriori_gpu, render_itemset});
}

/* The numbers can have thousands of digits, so they are kept within the budget. */
static void keep_numeric(Call *call, Numeric *place, Datum value)
{
    Numeric number = DatumGetNumeric(value);

    *place = memcpy(job_resize(call->owner, *place, VARSIZE(number), 1), number, VARSIZE(number));
}

static Datum combine(PGFunction operation, Datum left, int64 right)
{
    return DirectFunctionCall2(operation, left, NumericGetDatum(int64_to_numeric(right)));
}

/* A family has (optional choose picked) members of each length. */
static void add_families(Call *call, CensusEntry entry, uint32_t max_length, Numeric *totals)
{
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    Numeric members = NULL;

    keep_numeric(call, &members, NumericGetDatum(int64_to_numeric((int64)entry.times)));
    for (uint32_t picked = 0; picked <= entry.optional && entry.fixed + picked <= max_length;
         picked++) {
        Numeric *total = &totals[entry.fixed + picked];
        Datum added = NumericGetDatum(members);

        keep_numeric(call, total,
                     *total ? DirectFunctionCall2(numeric_add, NumericGetDatum(*total), added)
                            : added);
        keep_numeric(call, &members,
                     combine(numeric_div_trunc,
                             combine(numeric_mul, added, entry.optional - picked), picked + 1));
        MemoryContextReset(call->scratch);
        job_poll(call->owner);
    }
    job_free(call->owner, members);
    MemoryContextSwitchTo(caller);
}

static void count_itemsets(Call *call)
{
    Thresholds thresholds = thresholds_from_arguments(call->fcinfo, false);
    const PatternQuery *query = &thresholds.query;
    BasketInput input;
    uint32_t longest = 0;

    if (!read_baskets(call, &thresholds, &input))
        return;

    Census census = itemsets_count(call->owner, &input.baskets, query);
    for (size_t i = 0; i < census.count; i++)
        longest =
            Max(longest, Min(census.data[i].fixed + census.data[i].optional, query->max_length));

    Numeric *totals = NEW_ZEROED(call->owner, Numeric, longest + 1);
    for (size_t i = 0; i < census.count; i++)
        add_families(call, census.data[i], longest, totals);
    call->job.options.max_results = 0;
    for (uint32_t length = query->min_length; length <= longest; length++)
        if (totals[length])
            write_values(call->results, &call->outbox,
                         (Datum[]){Int32GetDatum((int32)length), NumericGetDatum(totals[length])});
}

Datum pg_mine_count_itemsets(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo,
                     (MinerFunction){"count_itemsets", "i*", count_itemsets, render_values});
}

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
            list->ids[list->length++] = values_add(
                items, own->type == items->type
                           ? value
                           : values_parse(items, OutputFunctionCall(&own->output, value)));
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
