/* The engine carries the messages, with its own connections, credentials and cancel. */
#include "pg/shards/rounds.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "pg/reader/plans.h"
#include "pg/common/errors.h"
#include "pg/shards/column_types.h"

#define SHARD_HINT "Check that shard, or set pg_mine.shards to off."

typedef struct RunningRound {
    Rounds *rounds;
    ReplyFunction on_reply;
    void *context;
    MemoryContext scratch;
    bool *has_replied;
    uint32_t replying; /* the shard whose reply is being read, or NO_ID */
} RunningRound;

MessageWriter *round_begin(Rounds *rounds, Verb verb)
{
    static uint64_t last_token;
    MessageWriter *out = &rounds->request;

    if (rounds->token == 0)
        rounds->token = ++last_token;
    out->worker = rounds->set.owner;
    out->bytes.count = 0;
    say_text(out, protocol_version());
    say_number(out, process_mark());
    say_number(out, rounds->token);
    say_number(out, verb);
    return out;
}

static void take_reply(void *context, TupleTableSlot *slot)
{
    RunningRound *round = context;
    ShardSet *set = &round->rounds->set;
    MemoryContext caller = MemoryContextSwitchTo(round->scratch);
    bool is_null;
    Datum reply = slot_getattr(slot, 1, &is_null);

    if (is_null) {
        MemoryContextSwitchTo(caller);
        return;
    }

    ChunkReader in = message_reader(set->owner, varlena_bytes(DatumGetByteaPP(reply)));
    round->rounds->bytes += in.end - in.at;

    const char *version = hear_text(&in);
    uint32_t shard = round->replying = hear_index(&in, set->shards.count);
    bool is_in_place = hear_flag(&in);
    if (round->has_replied[shard])
        FAIL(ERRCODE_DATA_EXCEPTION, SHARD_HINT, "it answered twice");
    round->has_replied[shard] = true;
    if (strcmp(version, protocol_version()) != 0)
        FAIL(ERRCODE_FEATURE_NOT_SUPPORTED, SHARD_HINT, "it has pg_mine %s, not %s", version,
             protocol_version());
    if (!is_in_place)
        FAIL(ERRCODE_FEATURE_NOT_SUPPORTED, SHARD_HINT,
             "postgres_fdw does not send calls there; its server needs the option extensions "
             "'pg_mine'");
    if (round->on_reply)
        round->on_reply(round->context, shard, &in);
    round->replying = NO_ID;
    MemoryContextSwitchTo(caller);
    MemoryContextReset(round->scratch);
}

static void send_request(RunningRound *round)
{
    Rounds *rounds = round->rounds;
    ParamListInfo parameters = makeParamList(2);
    int nesting = NewGUCNestLevel();

    /* Citus must see the parameters' values when it plans, and postgres_fdw must not. */
    uint16 flags = rounds->set.is_citus ? PARAM_FLAG_CONST : 0;
    parameters->params[0] =
        (ParamExternData){bytes_datum(message_bytes(&rounds->request)), false, flags, BYTEAOID};
    parameters->params[1] = (ParamExternData){BoolGetDatum(false), false, flags, BOOLOID};
    rounds->count++;
    rounds->bytes += (int64)(rounds->set.shards.count * rounds->request.bytes.count);
    if (rounds->set.is_citus)
        set_up_citus_round(&rounds->set);

    SPIPlanPtr query = prepare_query(rounds->set.query.data, 2, (Oid[]){BYTEAOID, BOOLOID});
    run_plan(query, plan_for_shards(query, parameters), parameters, take_reply, round);
    AtEOXact_GUC(true, nesting);
    for (uint32_t shard = 0; shard < rounds->set.shards.count; shard++) {
        round->replying = shard;
        if (!round->has_replied[shard])
            FAIL(ERRCODE_DATA_EXCEPTION, SHARD_HINT, "it did not answer%s",
                 rounds->set.is_citus ? "; see mine_prepare_shards" : "");
    }
}

/* postgres_fdw quotes the remote query of an error, and only that quotes a literal so early. */
static uint32_t shard_in_error(const RunningRound *round, const ErrorData *error)
{
    const ShardSet *set = &round->rounds->set;
    const char *end = error->context ? strstr(error->context, set->query.data) : NULL;

    for (uint32_t shard = 0; round->replying == NO_ID && end && shard < set->shards.count;
         shard++) {
        const char *found =
            strstr(error->context, psprintf("x%s'", set->shards.data[shard].literal));

        if (found && found < end)
            return shard;
    }
    return round->replying;
}

static void rethrow_with_shard(const RunningRound *round)
{
    ErrorData *error = CopyErrorData();
    uint32_t shard = shard_in_error(round, error);

    FlushErrorState();
    if (shard != NO_ID && error->sqlerrcode != ERRCODE_QUERY_CANCELED)
        error->message =
            psprintf("shard %s: %s", round->rounds->set.shards.data[shard].name, error->message);
    if (!error->hint && error->sqlerrcode != ERRCODE_QUERY_CANCELED)
        error->hint = SHARD_HINT;

    /* The query's literals would fill the screen, and say nothing. */
    char *query = error->context ? strstr(error->context, "remote SQL command") : NULL;
    if (query || (error->context && (query = strstr(error->context, "SQL statement \"SELECT"))))
        error->context =
            query == error->context ? NULL : pnstrdup(error->context, query - error->context - 1);
    ReThrowError(error);
}

void round_run(Rounds *rounds, ReplyFunction on_reply, void *context)
{
    connect_to_spi();

    MemoryContext memory = CurrentMemoryContext;
    RunningRound *round = palloc(sizeof *round);
    *round = (RunningRound){rounds,
                            on_reply,
                            context,
                            AllocSetContextCreate(memory, "pg_mine reply", ALLOCSET_DEFAULT_SIZES),
                            palloc0(rounds->set.shards.count * sizeof(bool)),
                            NO_ID};
    PG_TRY();
    {
        send_request(round);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        rethrow_with_shard(round);
    }
    PG_END_TRY();
    SPI_finish();
}

static void compare_columns(void *context, uint32_t shard, ChunkReader *body)
{
    const ShardSet *set = context;

    for (int i = 0; i < set->column_count; i++) {
        Bytes theirs = hear_bytes(body);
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

void greet_shards(Rounds *rounds)
{
    MemoryContext caller = CurrentMemoryContext;
    ResourceOwner resources = CurrentResourceOwner;

    round_begin(rounds, DESCRIBE);
    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(caller);
    PG_TRY();
    {
        round_run(rounds, compare_columns, &rounds->set);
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
        if (!shows_unfit_shard(&rounds->set, error->sqlerrcode))
            ReThrowError(error);
        shard_set_refuse(&rounds->set, "%s", error->message);
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    CurrentResourceOwner = resources;
}
