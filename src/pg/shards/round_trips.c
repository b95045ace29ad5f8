/* The engine carries the messages, with its own connections, credentials and cancel. */
#include "pg/shards/round_trips.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "pg/reader/plans.h"
#include "pg/common/errors.h"
#include "pg/shards/column_types.h"

#define SHARD_HINT "Check that shard, or set pg_mine.shards to off."

typedef struct RunningTrip {
    RoundTrips *trips;
    ReplyFunction on_reply;
    void *context;
    MemoryContext scratch;
    bool *has_replied;
    uint32_t replying; /* the shard whose reply is being read, or NO_ID */
} RunningTrip;

MessageWriter *round_trip_begin(RoundTrips *trips, Verb verb)
{
    static uint64_t last_token;
    MessageWriter *out = &trips->request;

    if (trips->token == 0)
        trips->token = ++last_token;
    out->worker = trips->set.owner;
    out->bytes.count = 0;
    serialize_text(out, protocol_version());
    serialize_number(out, process_mark());
    serialize_number(out, trips->token);
    serialize_number(out, verb);
    return out;
}

/*
 * Every reply begins with the protocol's version, the shard's number, and whether it ran on the
 * shard.
 */
static void take_reply(void *context, TupleTableSlot *slot)
{
    RunningTrip *trip = context;
    ShardSet *set = &trip->trips->set;
    MemoryContext caller = MemoryContextSwitchTo(trip->scratch);
    bool is_null;
    Datum reply = slot_getattr(slot, 1, &is_null);

    if (is_null) {
        MemoryContextSwitchTo(caller);
        return;
    }

    ChunkReader in = message_reader(set->owner, varlena_bytes(DatumGetByteaPP(reply)));
    trip->trips->bytes += in.end - in.at;

    const char *version = deserialize_text(&in);
    uint32_t shard = trip->replying = deserialize_index(&in, set->shards.count);
    bool is_in_place = deserialize_flag(&in);
    if (trip->has_replied[shard])
        FAIL(ERRCODE_DATA_EXCEPTION, SHARD_HINT, "it answered twice");
    trip->has_replied[shard] = true;
    if (strcmp(version, protocol_version()) != 0)
        FAIL(ERRCODE_FEATURE_NOT_SUPPORTED, SHARD_HINT, "it has pg_mine %s, not %s", version,
             protocol_version());
    if (!is_in_place)
        FAIL(ERRCODE_FEATURE_NOT_SUPPORTED, SHARD_HINT,
             "postgres_fdw does not send calls there; its server needs the option extensions "
             "'pg_mine'");
    if (trip->on_reply)
        trip->on_reply(trip->context, shard, &in);
    trip->replying = NO_ID;
    MemoryContextSwitchTo(caller);
    MemoryContextReset(trip->scratch);
}

/* One query sends the request to all shards, and returns a row with the reply of each. */
static void send_request(RunningTrip *trip)
{
    RoundTrips *trips = trip->trips;
    ParamListInfo parameters = makeParamList(2);
    int nesting = NewGUCNestLevel();

    /* Citus must see the parameters' values when it plans, and postgres_fdw must not. */
    uint16 flags = trips->set.is_citus ? PARAM_FLAG_CONST : 0;
    parameters->params[0] =
        (ParamExternData){bytes_datum(message_bytes(&trips->request)), false, flags, BYTEAOID};
    parameters->params[1] = (ParamExternData){BoolGetDatum(false), false, flags, BOOLOID};
    trips->count++;
    trips->bytes += (int64)(trips->set.shards.count * trips->request.bytes.count);
    if (trips->set.is_citus)
        set_up_citus_trip(&trips->set);

    Prepared query = prepare_query(trips->set.query.data, NULL, 2, (Oid[]){BYTEAOID, BOOLOID});
    run_plan(query, plan_for_shards(query, parameters), parameters, take_reply, trip);
    AtEOXact_GUC(true, nesting);
    for (uint32_t shard = 0; shard < trips->set.shards.count; shard++) {
        trip->replying = shard;
        if (!trip->has_replied[shard])
            FAIL(ERRCODE_DATA_EXCEPTION, SHARD_HINT, "it did not answer%s",
                 trips->set.is_citus ? "; see mine_prepare_shards" : "");
    }
}

/*
 * Which shard an error came from. postgres_fdw puts the failed remote query into the error's
 * context, ahead of our own query, and it has that shard's literal in it.
 */
static uint32_t shard_in_error(const RunningTrip *trip, const ErrorData *error)
{
    const ShardSet *set = &trip->trips->set;
    const char *end = error->context ? strstr(error->context, set->query.data) : NULL;

    for (uint32_t shard = 0; trip->replying == NO_ID && end && shard < set->shards.count; shard++) {
        const char *found =
            strstr(error->context, psprintf("x%s'", set->shards.data[shard].literal));

        if (found && found < end)
            return shard;
    }
    return trip->replying;
}

/* Raises the current error again, with the shard's name and without the binary request. */
static void rethrow_with_shard(const RunningTrip *trip)
{
    ErrorData *error = CopyErrorData();
    uint32_t shard = shard_in_error(trip, error);

    FlushErrorState();
    if (shard != NO_ID && error->sqlerrcode != ERRCODE_QUERY_CANCELED)
        error->message =
            psprintf("shard %s: %s", trip->trips->set.shards.data[shard].name, error->message);
    if (!error->hint && error->sqlerrcode != ERRCODE_QUERY_CANCELED)
        error->hint = SHARD_HINT;

    /* The query's literals would fill the screen, and say nothing. */
    char *query = error->context ? strstr(error->context, "remote SQL command") : NULL;
    if (query || (error->context && (query = strstr(error->context, "SQL statement \"SELECT"))))
        error->context =
            query == error->context ? NULL : pnstrdup(error->context, query - error->context - 1);
    ReThrowError(error);
}

void round_trip_run(RoundTrips *trips, ReplyFunction on_reply, void *context)
{
    connect_to_spi();

    MemoryContext memory = CurrentMemoryContext;
    RunningTrip *trip = palloc(sizeof *trip);
    *trip = (RunningTrip){trips,
                          on_reply,
                          context,
                          AllocSetContextCreate(memory, "pg_mine reply", ALLOCSET_DEFAULT_SIZES),
                          palloc0(trips->set.shards.count * sizeof(bool)),
                          NO_ID};
    PG_TRY();
    {
        send_request(trip);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        rethrow_with_shard(trip);
    }
    PG_END_TRY();
    SPI_finish();
}

/* A shard must compare and order values as the coordinator does, so its columns must be alike. */
static void compare_columns(void *context, uint32_t shard, ChunkReader *body)
{
    const ShardSet *set = context;

    for (int i = 0; i < set->column_count; i++) {
        Bytes theirs = deserialize_bytes(body);
        const char *ours = describe_column(set->relation, set->columns[i]);

        if (!bytes_equal(theirs, (Bytes){ours, strlen(ours)}))
            FAIL(ERRCODE_FEATURE_NOT_SUPPORTED, SHARD_HINT, "its column %s is not %s",
                 set->columns[i], ours);
    }
}

/* These say that a shard cannot take part, though its rows may still be read. */
static bool shows_unfit_shard(const ShardSet *set, int code)
{
    /* A shard of Citus is silent if it has no row in the helper, and a worker can be full. */
    if (set->is_citus && (code == ERRCODE_DATA_EXCEPTION || code == ERRCODE_CONNECTION_FAILURE))
        return true;
    return code == ERRCODE_FEATURE_NOT_SUPPORTED || code == ERRCODE_UNDEFINED_FUNCTION ||
           code == ERRCODE_UNDEFINED_SCHEMA || code == ERRCODE_INSUFFICIENT_PRIVILEGE;
}

void greet_shards(RoundTrips *trips)
{
    MemoryContext caller = CurrentMemoryContext;
    ResourceOwner resources = CurrentResourceOwner;

    round_trip_begin(trips, DESCRIBE);
    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(caller);
    PG_TRY();
    {
        round_trip_run(trips, compare_columns, &trips->set);
        ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(caller);

        ErrorData *error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
        MemoryContextSwitchTo(caller);
        CurrentResourceOwner = resources;
        if (!shows_unfit_shard(&trips->set, error->sqlerrcode))
            ReThrowError(error);
        shard_set_refuse(&trips->set, "%s", error->message);
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    CurrentResourceOwner = resources;
}
