/* Decides whether shards can do the work, has them read, and chooses between ship and count. */
#include "pg/input/gathering.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "parser/parse_func.h"

#include "pg/common/errors.h"
#include "pg/common/settings.h"
#include "pg/input/requests.h"
#include "pg/input/shipping.h"
#include "pg/input/thresholds.h"

/*
 * What a call takes for a shipped list, and for each column of an entry, until it has mined them.
 */
#define SHIPPED_LIST_BYTES 32
#define SHIPPED_FIELD_BYTES 20

static void set_note(Call *call, const char *note)
{
    strlcpy(call->record.shards, note,
            pg_mbcliplen(note, (int)strlen(note), SHARD_NOTE_BYTES - 1) + 1);
}

void note_refusal(Call *call, const Source *source, const char *refusal)
{
    if (source->is_main && call->has_read_shards)
        set_note(call, psprintf("off, as %s", refusal));
}

/* Returns NULL if the extension has not been updated, or the role may not run the function. */
static const char *find_shard_function(const Call *call)
{
    char *schema = get_namespace_name(get_func_namespace(call->arguments.fcinfo->flinfo->fn_oid));
    Oid function = LookupFuncName(list_make2(makeString(schema), makeString("mine_shard")), 3,
                                  (Oid[]){BYTEAOID, BYTEAOID, INT8OID}, true);

    return OidIsValid(function) && may_execute(function)
               ? quote_qualified_identifier(schema, "mine_shard")
               : NULL;
}

static const char *find_shards(Gathering *gathering, const Source *source,
                               const ReadRequest *request)
{
    Call *call = gathering->input->call;
    const char **columns;
    ShardSet *set = &gathering->rounds.set;

    *set = (ShardSet){
        call->owner, source->id, .column_count = request_columns(source, request, &columns),
        .has_key = request->key_column != NO_COLUMN, .function = find_shard_function(call)};
    set->columns = columns;
    if (!set->function)
        return "mine_shard is not installed here, or the role may not run it";
    if (request->keeps_keys && !set->has_key)
        return "rows without an id are numbered in their order";
    if (shard_way == SHARDS_COUNT && !request->shards.may_count)
        return "this call needs the baskets or sequences themselves, so shards cannot count for it";
    if (IsInParallelMode())
        return "the call is a part of a parallel query";
    shard_set_find(set);
    if (!set->refusal)
        greet_shards(&gathering->rounds);
    return set->refusal;
}

static void add_census(void *context, uint32_t shard, ChunkReader *body)
{
    Gathering *gathering = context;
    Input *input = gathering->input;
    RowCounts counts = {(int64)hear_number(body, MAX_TOTAL)};

    counts.skipped = (int64)hear_number(body, counts.rows);
    counts.width = (uint32_t)hear_number(body, INT32_MAX);
    add_row_counts(&input->counts, counts);

    uint64_t lists = hear_number(body, MAX_LISTS);
    gathering->entries += hear_number(body, MAX_TOTAL);
    if ((gathering->total += lists) > MAX_TOTAL)
        job_fail(body->worker, MINE_SIZE_LIMIT,
                 "All shards together may have 2^40 - 1 baskets or sequences.");
    while (has_more(body)) {
        uint32_t id = hear_value(body, &input->items, &gathering->dictionaries[ITEM_COLUMN]);

        while (gathering->id_counts.count <= id)
            VECTOR_PUSH(body->worker, &gathering->id_counts, 0);
        gathering->id_counts.data[id] += hear_number(body, lists);
    }
}

void take_census(Gathering *gathering)
{
    Input *input = gathering->input;
    const Dictionary *items = &gathering->dictionaries[ITEM_COLUMN];
    Worker *owner = input->call->owner;

    input->counts = (RowCounts){0};
    gathering->total = gathering->entries = gathering->id_counts.count = 0;
    round_run(&gathering->rounds, add_census, gathering);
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
    MessageWriter *request = round_begin(&gathering->rounds, SELECT_ITEMS);

    say_number(request, item_count);
    for (uint32_t id = items->first; id < items->end; id++) {
        if (item_of_id[id] == NO_ID)
            continue;
        say_value(request, items, id);
        say_number(request, item_of_id[id]);
    }
    round_run(&gathering->rounds, NULL, NULL);
}

/* After counting, this runs when the miner has returned, and its Input is gone. */
static void close_shards(Call *call, void *context)
{
    Gathering *gathering = context;
    Rounds *rounds = &gathering->rounds;

    round_begin(rounds, CLOSE);
    round_run(rounds, NULL, NULL);
    set_note(call, psprintf("%s, %zu shards, " INT64_FORMAT " rounds, " INT64_FORMAT " bytes",
                            call->close_shards ? "count" : "ship", rounds->set.shards.count,
                            rounds->count, rounds->bytes));
}

/* The count below which an item cannot matter. An excluded item leaves a place in a top k. */
static uint64_t least_to_ship(const Gathering *gathering, const ReadRequest *request)
{
    Call *call = gathering->input->call;

    if (!request->shards.drops_rare_by)
        return 0;

    Thresholds thresholds = *request->shards.drops_rare_by;
    ArrayType *excluded = array_argument(call->arguments, &excluding_parameter);
    if (excluded && thresholds.query.top_k > 0)
        thresholds.query.top_k += elements_of(excluded).count;
    return needed_sum(call->owner, &thresholds, gathering->id_counts.data,
                      gathering->id_counts.count, gathering->total);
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
               (double)job_room(gathering->input->call->owner);
}

static void gather(Gathering *gathering, const ReadRequest *request, const RowLayout *layout,
                   DatasetBuilder *builder)
{
    Input *input = gathering->input;
    Call *call = input->call;
    DatasetFormat format = format_of_rows(call->owner, layout);

    /* Only a key can hold entries together whose attributes differ, so those lists get numbers. */
    format.has_keys = request->keeps_keys || format.column_count > FIRST_ATTRIBUTE;
    builder_init(call->owner, builder, format, 1);
    input->census = gathering;
    gathering->dictionaries = builder->dictionaries;
    say_request(round_begin(&gathering->rounds, OPEN), request);
    take_census(gathering);

    uint64_t least = least_to_ship(gathering, request);
    if (shard_way == SHARDS_COUNT || (shard_way == SHARDS_AUTO && request->shards.may_count &&
                                      !fits_here(gathering, least, format.column_count))) {
        input->gathering = call->shards = gathering;
        call->close_shards = close_shards;
        return;
    }
    receive_lists(gathering, least, request->keeps_keys, builder);
    close_shards(call, gathering);
}

const char *gather_from_shards(Input *input, const Source *source, const ReadRequest *request,
                               const RowLayout *layout, DatasetBuilder *builder)
{
    const char *refusal =
        !source->is_table ? "the source is a query or a view" : "the source is not a sharded table";

    if (!source->is_main || shard_way == SHARDS_OFF)
        return "pg_mine.shards says";
    if (source->is_table && is_sharded(source->id)) {
        MemoryContext caller = MemoryContextSwitchTo(input->call->context);
        Gathering *gathering = palloc0(sizeof *gathering);

        gathering->input = input;
        refusal = find_shards(gathering, source, request);
        if (!refusal)
            gather(gathering, request, layout, builder);
        MemoryContextSwitchTo(caller);
    }
    if (refusal && shard_way != SHARDS_AUTO)
        FAIL(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "Mend that, or set pg_mine.shards to auto.",
             "cannot mine on shards, as %s", refusal);
    return refusal;
}
