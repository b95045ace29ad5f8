/* Decides whether shards can do the work, has them read, and chooses between ship and count. */
#include "pg/shards/gathering.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "parser/parse_func.h"

#include "pg/common/errors.h"
#include "pg/common/settings.h"
#include "pg/shards/requests.h"
#include "pg/shards/shipping.h"

/*
 * What a call takes for a shipped list, and for each column of an entry, until it has mined them.
 */
#define SHIPPED_LIST_BYTES 32
#define SHIPPED_FIELD_BYTES 20

/* Returns NULL if the extension has not been updated, or the role may not run the function. */
static const char *find_shard_function(Oid namespace)
{
    char *schema = get_namespace_name(namespace);
    Oid function = LookupFuncName(list_make2(makeString(schema), makeString("mine_shard")), 3,
                                  (Oid[]){BYTEAOID, BYTEAOID, INT8OID}, true);

    return OidIsValid(function) && may_execute(function)
               ? quote_qualified_identifier(schema, "mine_shard")
               : NULL;
}

static const char *find_shards(Gathering *gathering, const Reading *reading, ShardUse use,
                               Oid schema)
{
    const Source *source = reading->source;
    const ReadRequest *request = reading->request;
    const char **columns;
    ShardSet *set = &gathering->trips.set;

    *set = (ShardSet){gathering->input->space.owner, source->id,
                      .column_count = request_columns(source, request, &columns),
                      .has_key = request->key_column != NO_COLUMN,
                      .function = find_shard_function(schema)};
    set->columns = columns;
    if (!set->function)
        return "mine_shard is not installed here, or the role may not run it";
    if (request->keeps_keys && !set->has_key)
        return "rows without an id are numbered in their order";
    if (shard_way == SHARDS_COUNT && !use.may_count)
        return "this call needs the baskets or sequences themselves, so shards cannot count for it";
    if (IsInParallelMode())
        return "the call is a part of a parallel query";
    shard_set_find(set);
    if (!set->refusal)
        greet_shards(&gathering->trips);
    return set->refusal;
}

static void add_summary(void *context, uint32_t shard, ChunkReader *body)
{
    Gathering *gathering = context;
    Input *input = gathering->input;
    RowCounts counts = {(int64)deserialize_number(body, MAX_TOTAL)};

    counts.skipped = (int64)deserialize_number(body, counts.rows);
    counts.width = (uint32_t)deserialize_number(body, INT32_MAX);
    add_row_counts(&input->counts, counts);

    uint64_t lists = deserialize_number(body, MAX_LISTS);
    gathering->entries += deserialize_number(body, MAX_TOTAL);
    if ((gathering->total += lists) > MAX_TOTAL)
        job_fail(body->worker, MINE_SIZE_LIMIT,
                 "All shards together may have 2^40 - 1 baskets or sequences.");
    while (has_more(body)) {
        uint32_t id = deserialize_value(body, &input->items, &gathering->dictionaries[ITEM_COLUMN]);

        while (gathering->id_counts.count <= id)
            VECTOR_PUSH(body->worker, &gathering->id_counts, 0);
        gathering->id_counts.data[id] += deserialize_number(body, lists);
    }
}

void take_summary(Gathering *gathering)
{
    Input *input = gathering->input;
    const Dictionary *items = &gathering->dictionaries[ITEM_COLUMN];
    Worker *owner = input->space.owner;

    input->counts = (RowCounts){0};
    gathering->total = gathering->entries = gathering->id_counts.count = 0;
    round_trip_run(&gathering->trips, add_summary, gathering);
    while (gathering->id_counts.count < items->count)
        VECTOR_PUSH(owner, &gathering->id_counts, 0);
    values_bind(&input->items, items);

    const uint32_t *lowest = values_merge(&input->items);
    uint64_t *counts = gathering->id_counts.data;
    for (uint32_t id = input->items.first; lowest && id < items->count; id++) {
        if (lowest[id] != id) {
            counts[lowest[id]] += counts[id];
            counts[id] = 0;
        }
    }
    job_free(owner, lowest);
    input->dataset.id_count = items->count;
    input->dataset.id_counts = NEW_ZEROED(owner, uint32_t, items->count);
}

void select_on_shards(Gathering *gathering, const uint32_t *item_of_id, size_t item_count)
{
    Values *items = &gathering->input->items;
    MessageWriter *request = round_trip_begin(&gathering->trips, SELECT_ITEMS);

    serialize_number(request, item_count);
    for (uint32_t id = items->first; id < items->end; id++) {
        if (item_of_id[id] == NO_ID)
            continue;
        serialize_value(request, items, id);
        serialize_number(request, item_of_id[id]);
    }
    round_trip_run(&gathering->trips, NULL, NULL);
}

void close_shards(Gathering *gathering)
{
    RoundTrips *trips = &gathering->trips;

    round_trip_begin(trips, CLOSE);
    round_trip_run(trips, NULL, NULL);
    gathering->note = psprintf("%s, %zu shards, " INT64_FORMAT " rounds, " INT64_FORMAT " bytes",
                               gathering->is_counting ? "count" : "ship", trips->set.shards.count,
                               trips->count, trips->bytes);
}

static bool fits_here(const Gathering *gathering, uint64_t least, int columns)
{
    double all = 1;
    double kept = 0;

    for (size_t id = 0; id < gathering->id_counts.count; id++) {
        all += (double)gathering->id_counts.data[id];
        kept += gathering->id_counts.data[id] >= least ? (double)gathering->id_counts.data[id] : 0;
    }
    return gathering->total <= MAX_LISTS &&
           (double)gathering->total * SHIPPED_LIST_BYTES +
                   (double)gathering->entries * kept / all * columns * SHIPPED_FIELD_BYTES <
               (double)job_room(gathering->input->space.owner);
}

static void gather(Gathering *gathering, Reading *reading, ShardUse use)
{
    Worker *owner = gathering->input->space.owner;
    bool keeps_keys = reading->request->keeps_keys;
    DatasetFormat format = format_of_rows(reading->layout);
    uint64_t least = 0;

    /* Shards send keys only if they are wanted, and each has joined and checked its own. */
    reading->has_keys = keeps_keys;

    /* Only a key can hold entries together whose attributes differ, so those lists get numbers. */
    format.has_keys = keeps_keys || format.column_count > FIRST_ATTRIBUTE;
    builder_init(owner, &reading->builder, format, 1);
    gathering->dictionaries = reading->builder.dictionaries;
    serialize_request(round_trip_begin(&gathering->trips, OPEN), reading->request);
    take_summary(gathering);
    if (use.drops_rare_by)
        least = needed_sum(owner, use.drops_rare_by, gathering->id_counts.data,
                           gathering->id_counts.count, gathering->total);
    gathering->is_counting =
        shard_way == SHARDS_COUNT || (shard_way == SHARDS_AUTO && use.may_count &&
                                      !fits_here(gathering, least, format.column_count));
    if (gathering->is_counting)
        return;
    receive_lists(gathering, least, keeps_keys, &reading->builder);
    close_shards(gathering);
}

Gathering *gather_from_shards(Reading *reading, ShardUse use, Oid schema, const char **refusal)
{
    const Source *source = reading->source;
    Gathering *gathering = NULL;

    *refusal =
        source->is_table ? "the source is not a sharded table" : "the source is a query or a view";
    if (!source->is_main || shard_way == SHARDS_OFF) {
        *refusal = "pg_mine.shards says";
        return NULL;
    }
    if (source->filter && shard_way == SHARDS_AUTO) {
        *refusal = "only some groups are wanted";
        return NULL;
    }
    if (source->is_table && is_sharded(source->id)) {
        MemoryContext caller = MemoryContextSwitchTo(reading->input->space.context);

        gathering = palloc0(sizeof *gathering);
        gathering->input = reading->input;
        *refusal = find_shards(gathering, reading, use, schema);
        if (!*refusal)
            gather(gathering, reading, use);
        assert(CurrentMemoryContext == reading->input->space.context);
        MemoryContextSwitchTo(caller);
    }
    if (*refusal && shard_way != SHARDS_AUTO)
        FAIL(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "Mend that, or set pg_mine.shards to auto.",
             "cannot mine on shards, as %s", *refusal);
    return *refusal ? NULL : gathering;
}

static void add_answer(void *batch, uint32_t shard, ChunkReader *body)
{
    batch_add_answer(batch, body);
}

static void ask_shards(void *trips, Batch *batch)
{
    serialize_bytes(round_trip_begin(trips, COUNT), message_bytes(&batch->questions));
    round_trip_run(trips, add_answer, batch);
}

const CountedSource *count_on_shards(Gathering *gathering, const ItemView *view)
{
    Worker *owner = gathering->input->space.owner;
    uint64_t *counts = NEW_ZEROED(owner, uint64_t, view->item_count);
    CountedSource *counted = NEW(owner, CountedSource, 1);

    for (size_t id = 0; id < gathering->id_counts.count; id++)
        if (view->item_of_id[id] != NO_ID)
            counts[view->item_of_id[id]] = gathering->id_counts.data[id];
    select_on_shards(gathering, view->item_of_id, view->item_count);
    *counted = (CountedSource){
        {gathering->total, (uint32_t)view->item_count, counts, ask_shards, &gathering->trips},
        gathering->least,
        gathering->singles_are_results};
    return counted;
}
