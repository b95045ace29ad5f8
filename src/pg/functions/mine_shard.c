/* mine_shard: a shard's side of protocol.h. It reads as any query of its caller would. */
#include "pg/functions/held.h"

#include "nodes/makefuncs.h"

#include "pg/common/errors.h"
#include "pg/shards/requests.h"
#include "pg/shards/column_types.h"
#include "pg/shards/placement.h"

/*
 * One round trip. `request` is the same for all shards, and `shard` has what is particular to this
 * one. `is_in_place` is false if a call meant for a shard has run on the coordinator.
 */
typedef struct Exchange {
    ChunkReader request;
    ChunkReader shard;
    HeldName name;
    Verb verb;
    Held *held;
    bool is_in_place;
    MemoryContext caller;
    Datum reply;
} Exchange;

/* The shard's table and columns, and the rules that say which ids belong on this shard. */
typedef struct Table {
    Oid id;
    List *columns;
    ChunkReader rules;
} Table;

static Table deserialize_table(ChunkReader *in)
{
    char *schema = deserialize_text(in);
    Table table = {
        RangeVarGetRelid(makeRangeVar(schema, deserialize_text(in), -1), AccessShareLock, false)};

    for (uint32_t left = deserialize_count(in); left > 0; left--)
        table.columns = lappend(table.columns, deserialize_text(in));
    table.rules = message_reader(in->worker, deserialize_bytes(in));
    return table;
}

/*
 * Counts from shards add up only if each list lies whole on one shard. A foreign partition's bounds
 * are not enforced by its server, so every id is checked against them here.
 */
static void check_placement(Input *input, Table *table)
{
    Values *keys = &input->keys;

    while (has_more(&table->rules)) {
        require_sound_chunk(input->space.owner, keys->space.owner != NULL);

        PlacementRule *rule = deserialize_rule(&table->rules, keys->field.type, &keys->order);
        MemoryContext caller = MemoryContextSwitchTo(input->space.scratch);
        for (uint32_t list = 0; list < input->dataset.count; list++) {
            if (!rule_accepts(rule, values_datum(keys, list)))
                FAIL(ERRCODE_CHECK_VIOLATION, "Move those rows, or set pg_mine.shards to off.",
                     "%s holds rows with id %s, which belong on another shard",
                     get_rel_name(table->id), values_text(keys, list));
            MemoryContextReset(input->space.scratch);
            job_tick(input->space.owner, 50);
        }
        MemoryContextSwitchTo(caller);
    }
}

/*
 * The sizes of what was read, and each item with its count. From these the coordinator picks the
 * frequent items, and decides whether the shards ship their lists or count.
 */
static void serialize_summary(MessageWriter *out, Input *input)
{
    const Dataset *dataset = &input->dataset;

    serialize_number(out, input->counts.rows);
    serialize_number(out, input->counts.skipped);
    serialize_number(out, input->counts.width);
    serialize_number(out, dataset->count);
    serialize_number(out, dataset_entries(dataset));
    for (uint32_t id = input->items.first; id < dataset->id_count; id++) {
        if (dataset->id_counts[id] == 0)
            continue;
        serialize_value(out, &input->items, id);
        serialize_number(out, dataset->id_counts[id]);
    }
}

/* Whether the request is for arrays that are whole sequences, or for times with or without ties. */
static bool reads_steps(const ReadRequest *request)
{
    bool has_times = requested_column(request, ROLE_TIME) != NO_COLUMN;
    bool has_ties = requested_column(request, ROLE_TIE) != NO_COLUMN;

    return request->shape == ONE_ITEM &&
           request->attribute_count == has_times + (has_times && has_ties) &&
           (request->form == LISTS_AS_SETS) == has_times;
}

/* No GPU is started for lists that may only be shipped. */
static void open_table(Exchange *exchange, Held *held)
{
    Table table = deserialize_table(&exchange->shard);
    Source source = source_open_relation(table.id);
    ReadRequest request = deserialize_request(&exchange->request, &source, table.columns);
    DeviceChoice device = held->call.job.options.device;

    held->has_steps = reads_steps(&request);
    held->has_sets = request.form == LISTS_AS_SETS && request.attribute_count == 0;
    held->call.job.options.device = DEVICE_CPU;
    read_source(&held->call.input, &source, &request);
    held->call.job.options.device = device;
    source_close();
    check_placement(&held->call.input, &table);
}

/* Takes over the coordinator's numbering of the items, which names each by its text. */
static void select_items(Held *held, ChunkReader *request)
{
    Input *input = &held->call.input;
    Worker *owner = request->worker;
    size_t item_count = deserialize_number(request, NEW_STEP - 1);
    uint32_t *item_of_id = new_id_map(owner, input->dataset.id_count);
    bool *is_taken = NEW_ZEROED(owner, bool, item_count);

    while (has_more(request)) {
        MemoryContext caller = MemoryContextSwitchTo(held->call.scratch);
        uint32_t id = find_id(&input->items, deserialize_text(request));
        uint32_t item = deserialize_index(request, item_count);

        require_sound_chunk(owner, !is_taken[item]);
        is_taken[item] = true;
        if (id != NO_ID)
            item_of_id[id] = item;
        MemoryContextSwitchTo(caller);
        MemoryContextReset(held->call.scratch);
    }
    held->view = view_create(owner, &input->dataset, item_of_id, item_count);
}

/* The answerer is built for the first batch of counting, and kept for the later ones. */
static void answer_questions(Held *held, ChunkReader *request, MessageWriter *out)
{
    Worker *owner = request->worker;
    ChunkReader questions = message_reader(owner, deserialize_bytes(request));

    require_sound_chunk(owner, held->is_shaped || held->has_sets);
    if (!held->answerer && held->is_shaped) {
        held->sequences = sequences_prepare(owner, &held->view, &held->source.scale.limits);
        held->answerer = sequence_answerer(owner, &held->sequences);
    } else if (!held->answerer) {
        held->answerer = basket_answerer(owner, &held->view);
    }
    answer_batch(held->answerer, &questions, out);
}

/* Carries out one verb. SHIP and COUNT need the items selected, and the others come before that. */
static void serve_held(Exchange *exchange, Held *held, MessageWriter *out)
{
    ChunkReader *request = &exchange->request;
    Input *input = &held->call.input;
    Verb verb = exchange->verb;
    bool is_selected = held->view.dataset != NULL;

    require_sound_chunk(out->worker,
                        verb == CLOSE || is_selected == (verb == SHIP || verb == COUNT));
    if (verb == OPEN) {
        open_table(exchange, held);
        serialize_summary(out, input);
    } else if (verb == SHAPE) {
        require_sound_chunk(out->worker, held->has_steps && !held->is_shaped);
        held->is_shaped = true;
        shape_as_requested(&held->call, &held->source, request);
        serialize_summary(out, input);
    } else if (verb == SELECT_ITEMS) {
        select_items(held, request);
    } else if (verb == SHIP) {
        require_sound_chunk(out->worker, !held->is_shaped);
        send_lists(input, &held->view, &held->shipment, request, out);
    } else if (verb == COUNT) {
        answer_questions(held, request, out);
    }
}

/* Without a held shard, this is the first round trip, or one that has no place here. */
static void serve(Call *call, void *argument)
{
    Exchange *exchange = argument;
    MessageWriter out = {exchange->request.worker = exchange->shard.worker = call->owner};
    ListCell *column;

    serialize_text(&out, protocol_version());
    serialize_number(&out, exchange->name.shard);
    serialize_number(&out, exchange->is_in_place);
    if (exchange->held) {
        MemoryContextSwitchTo(call->context);
        serve_held(exchange, exchange->held, &out);
        MemoryContextSwitchTo(exchange->caller);
    } else if (exchange->verb == DESCRIBE && exchange->is_in_place) {
        Table table = deserialize_table(&exchange->shard);

        foreach (column, table.columns)
            serialize_text(&out, describe_column(table.id, lfirst(column)));
    }
    exchange->reply = bytes_datum(message_bytes(&out));
    job_free(call->owner, out.bytes.data);
}

/* The verb stays VERB_COUNT if the request is of another version. */
static void read_heads(Call *call, void *argument)
{
    Exchange *exchange = argument;
    ChunkReader *request = &exchange->request;

    request->worker = exchange->shard.worker = call->owner;
    exchange->name.shard = deserialize_number(&exchange->shard, INT32_MAX);
    if (strcmp(deserialize_text(request), protocol_version()) != 0)
        return;
    exchange->name.coordinator = deserialize_number(request, UINT64_MAX);
    exchange->name.token = deserialize_number(request, UINT64_MAX);
    exchange->verb = deserialize_index(request, VERB_COUNT);
    exchange->is_in_place =
        !deserialize_flag(&exchange->shard) || exchange->name.coordinator != process_mark();
}

PG_FUNCTION_INFO_V1(pg_mine_mine_shard);
Datum pg_mine_mine_shard(PG_FUNCTION_ARGS)
{
    JobOptions options = current_job_options();
    Exchange exchange = {message_reader(NULL, varlena_bytes(PG_GETARG_BYTEA_PP(0))),
                         message_reader(NULL, varlena_bytes(PG_GETARG_BYTEA_PP(1))),
                         {.role = GetUserId()},
                         VERB_COUNT,
                         .caller = CurrentMemoryContext};

    check_stack_depth();
    run_job("mine_shard", &options, read_heads, &exchange);
    if (!exchange.is_in_place || exchange.verb == DESCRIBE) {
        run_job("mine_shard", &options, serve, &exchange);
        return exchange.reply;
    }

    Held *held = held_find(exchange.name);
    if (exchange.verb == OPEN ? held != NULL : held == NULL || held->is_busy)
        FAIL(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             "All rounds of a call must reach one session, once. Check any connection pooler.",
             "the shard's session %s this call",
             held ? "has already read for" : "holds nothing for");
    exchange.held = held = held ? held : held_create(exchange.name);
    held->is_busy = true;
    call_enter_phase(&held->call, exchange.verb == OPEN ? READING : MINING);
    call_resume(&held->call, serve, &exchange);
    call_enter_phase(&held->call, WAITING);
    held->is_busy = false;
    if (exchange.verb == CLOSE)
        held_free(held);
    return exchange.reply;
}
