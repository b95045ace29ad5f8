/*
 * Passing rows one by one through Gather is slower than scanning them. So each process packs its
 * rows into a chunk, and only full chunks travel as tuples. A process cannot tell which row is its
 * last, so the chunks being filled lie in shared memory, where the leader collects the remainders.
 * Unlike the state of a packing aggregate, this needs little memory and has no size limit.
 */
#include "pg/parallel_read.h"

#include "access/parallel.h"
#include "access/tupmacs.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "port/atomics.h"
#include "storage/dsm.h"
#include "parser/parsetree.h"
#include "parser/parse_func.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/plancache.h"

#include "pg/errors.h"

PG_FUNCTION_INFO_V1(pg_mine_pack_row);

#define MOST_PACKED_COLUMNS 3
#define MOST_SLOTS 64
#define PLANNED_GROWTH 9
#define EXCHANGE_MAGIC UINT64CONST(0x70675F6D696E6531)

/* Several fit the queue between a worker and the leader, so the worker seldom waits. */
#define CHUNK_BYTES 16000

/* A row is a byte of NULL flags and its values. Those passed by reference are aligned. */
typedef struct Chunk {
    int32 varlena_header;
    uint32 used;
    char rows[CHUNK_BYTES];
    char gap[PG_CACHE_LINE_SIZE]; /* keeps two processes' slots off one cache line */
} Chunk;

typedef struct RowFormat {
    int count;
    int16 lengths[MOST_PACKED_COLUMNS];
    bool by_value[MOST_PACKED_COLUMNS];
} RowFormat;

typedef struct Exchange {
    uint64 magic;
    uint64 secret; /* anyone may call the packing function, but not with this */
    RowFormat format;
    uint32 slot_count;
    pg_atomic_uint32 claimed;
    _Alignas(MAXIMUM_ALIGNOF) Chunk slots[];
} Exchange;

typedef struct Packer {
    RowFormat format;
    Chunk *chunk; /* NULL if no slot was left */
    bool has_only_words;
} Packer;

/* The packing function's first argument, as a bytea. */
typedef struct Ticket {
    uint64 secret;
    dsm_handle handle;
} Ticket;

static Exchange *find_exchange(const bytea *argument)
{
    Ticket ticket;

    if (VARSIZE_ANY_EXHDR(argument) != sizeof ticket)
        return NULL;
    memcpy(&ticket, VARDATA_ANY(argument), sizeof ticket);

    dsm_segment *segment = dsm_find_mapping(ticket.handle);
    if (!segment && IsParallelWorker() && (segment = dsm_attach(ticket.handle)) != NULL)
        dsm_pin_mapping(segment);
    if (!segment || dsm_segment_map_length(segment) < sizeof(Exchange))
        return NULL;

    Exchange *exchange = dsm_segment_address(segment);
    return exchange->magic == EXCHANGE_MAGIC && exchange->secret == ticket.secret ? exchange : NULL;
}

static Packer *create_packer(FunctionCallInfo fcinfo)
{
    Exchange *exchange = PG_ARGISNULL(0) ? NULL : find_exchange(PG_GETARG_BYTEA_PP(0));
    Packer *packer = MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof *packer);

    if (!exchange)
        BAD_ARGUMENT("Only pg_mine's miners call this function.", "no parallel read is under way");
    packer->format = exchange->format;

    uint32 slot = pg_atomic_fetch_add_u32(&exchange->claimed, 1);
    packer->chunk = slot < exchange->slot_count ? &exchange->slots[slot] : NULL;
    packer->has_only_words = true;
    for (int i = 0; i < packer->format.count; i++)
        packer->has_only_words &= packer->format.by_value[i];
    return packer;
}

/* Flattens toasted values, and returns the most bytes that the row can take. */
static size_t measure_row(const RowFormat *format, NullableDatum *values)
{
    size_t size = 1;

    for (int i = 0; i < format->count; i++) {
        size += sizeof(Datum);
        if (format->by_value[i] || values[i].isnull)
            continue;
        if (format->lengths[i] == -1)
            values[i].value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(values[i].value));
        size = att_addlength_datum(size, format->lengths[i], values[i].value);
    }
    return size;
}

static pg_attribute_always_inline void
append_row(const RowFormat *format, const NullableDatum *values, Chunk *chunk, bool has_only_words)
{
    char *rows = (char *)chunk + offsetof(Chunk, rows);
    size_t at = chunk->used + 1;
    int nulls = 0;

    for (int i = 0; i < format->count; i++) {
        if (values[i].isnull) {
            nulls |= 1 << i;
        } else if (has_only_words || format->by_value[i]) {
            uint32 narrow = (uint32)values[i].value;

            if (format->lengths[i] <= (int)sizeof narrow)
                memcpy(rows + at, &narrow, sizeof narrow);
            else
                memcpy(rows + at, &values[i].value, sizeof(Datum));
            at += Max(format->lengths[i], (int)sizeof narrow);
        } else {
            size_t size = att_addlength_datum(0, format->lengths[i], values[i].value);

            memcpy(rows + MAXALIGN(at), DatumGetPointer(values[i].value), size);
            at = MAXALIGN(at) + size;
        }
    }
    rows[chunk->used] = (char)nulls;
    chunk->used = (uint32)at;
}

static pg_noinline Datum pack_any_row(FunctionCallInfo fcinfo)
{
    if (!fcinfo->flinfo->fn_extra)
        fcinfo->flinfo->fn_extra = create_packer(fcinfo);

    const Packer *packer = fcinfo->flinfo->fn_extra;
    NullableDatum values[MOST_PACKED_COLUMNS];
    Chunk *chunk = packer->chunk;
    for (int i = 0; i < packer->format.count; i++)
        values[i] = fcinfo->args[1 + i];

    size_t size = measure_row(&packer->format, values);
    if (likely(chunk && chunk->used + size <= CHUNK_BYTES)) {
        append_row(&packer->format, values, chunk, false);
        PG_RETURN_NULL();
    }

    Chunk *full = palloc0(sizeof(Chunk) + size);
    if (chunk) {
        memcpy(full, chunk, offsetof(Chunk, rows) + chunk->used);
        chunk->used = 0;
    }
    append_row(&packer->format, values, full, false);
    SET_VARSIZE(full, offsetof(Chunk, rows) + full->used);
    PG_RETURN_POINTER(full);
}

/* Returns NULL, or all rows since the last chunk. */
Datum pg_mine_pack_row(PG_FUNCTION_ARGS)
{
    const Packer *packer = fcinfo->flinfo->fn_extra;

    if (!packer || !packer->has_only_words || !packer->chunk ||
        packer->chunk->used + 1 + MOST_PACKED_COLUMNS * sizeof(Datum) > CHUNK_BYTES)
        return pack_any_row(fcinfo);
    append_row(&packer->format, fcinfo->args + 1, packer->chunk, true);
    PG_RETURN_NULL();
}

typedef struct Unpacker {
    RowFormat format;
    const Reading *reading;
} Unpacker;

static inline Datum take_value(const char *rows, size_t *at, int16 length)
{
    int32 narrow;
    Datum wide;

    if (length > (int)sizeof narrow) {
        memcpy(&wide, rows + *at, sizeof wide);
        *at += sizeof wide;
        return wide;
    }
    memcpy(&narrow, rows + *at, sizeof narrow);
    *at += sizeof narrow;
    return Int32GetDatum(narrow);
}

/* These return where the next row begins. */
static size_t unpack_row(const Unpacker *unpacker, const char *rows, size_t at)
{
    const RowFormat *format = &unpacker->format;
    Datum values[MOST_PACKED_COLUMNS] = {0};
    bool nulls[MOST_PACKED_COLUMNS];
    int flags = (unsigned char)rows[at++];

    for (int i = 0; i < format->count; i++) {
        nulls[i] = flags >> i & 1;
        if (nulls[i])
            continue;
        if (format->by_value[i]) {
            values[i] = take_value(rows, &at, format->lengths[i]);
        } else {
            values[i] = PointerGetDatum(rows + MAXALIGN(at));
            at = att_addlength_datum(MAXALIGN(at), format->lengths[i], values[i]);
        }
    }
    unpacker->reading->on_row(unpacker->reading->context, values, nulls);
    return at;
}

static size_t unpack_pairs(const Unpacker *unpacker, const char *rows, size_t at, size_t size)
{
    RowFormat format = unpacker->format;
    Datum firsts[PAIRS_AT_ONCE];
    Datum seconds[PAIRS_AT_ONCE];
    size_t count = 0;

    for (; count < PAIRS_AT_ONCE && at < size && rows[at] == 0; count++) {
        at++;
        firsts[count] = take_value(rows, &at, format.lengths[0]);
        seconds[count] = take_value(rows, &at, format.lengths[1]);
    }
    unpacker->reading->on_pairs(unpacker->reading->context, firsts, seconds, count);
    return at;
}

static void unpack(const Unpacker *unpacker, const char *rows, size_t size)
{
    for (size_t at = 0; at < size;)
        at = unpacker->reading->on_pairs && rows[at] == 0 ? unpack_pairs(unpacker, rows, at, size)
                                                          : unpack_row(unpacker, rows, at);
}

/* A chunk is aligned, being a tuple's only value. One with a short header is copied. */
static void receive_chunk(void *unpacker, const Datum *values, const bool *nulls)
{
    char *chunk = (char *)PG_DETOAST_DATUM(values[0]);

    unpack(unpacker, chunk + offsetof(Chunk, rows), VARSIZE(chunk) - offsetof(Chunk, rows));
    if (chunk != DatumGetPointer(values[0]))
        pfree(chunk);
}

/* Packing is volatile, so the planner runs it once a row, after all of the source's own filters. */
static SPIPlanPtr prepare_packing(const Source *source, const Reading *reading)
{
    StringInfoData query;

    initStringInfo(&query);
    appendStringInfo(
        &query, "SELECT chunk FROM (SELECT %s($1",
        quote_qualified_identifier(get_namespace_name(reading->packing_schema), "mine_pack_row"));
    for (int i = 0; i < reading->column_count; i++)
        appendStringInfo(&query, ", c%d", i);
    /* The second test only tells the planner that few rows pass, which the first does not. */
    appendStringInfo(&query,
                     ") AS chunk FROM %s) AS packed WHERE chunk IS NOT NULL"
                     " AND (chunk IS NULL)::pg_catalog.int4 OPERATOR(pg_catalog.=) 0",
                     source_from_item(source, reading->columns, reading->column_count));
    return prepare_query(query.data, 1, &(Oid){BYTEAOID}, CURSOR_OPT_GENERIC_PLAN);
}

/* Whoever may create functions in the extension's schema could outbid it, and forge chunks. */
static bool calls_own_packer(SPIPlanPtr plan)
{
    const CachedPlanSource *prepared = linitial(SPI_plan_get_plan_sources(plan));
    const Query *packing =
        rt_fetch(1, linitial_node(Query, prepared->query_list)->rtable)->subquery;
    const Expr *call = linitial_node(TargetEntry, packing->targetList)->expr;

    return IsA(call, FuncExpr) && function_runs(((const FuncExpr *)call)->funcid, pg_mine_pack_row);
}

/*
 * The planner adds a worker each time that a table triples, however much work its rows are. Packing
 * a row is several times the work of scanning it, so it is planned as if for a larger table.
 */
static bool plan_has_workers(SPIPlanPtr plan)
{
    int nesting = NewGUCNestLevel();

    set_config_option("min_parallel_table_scan_size",
                      psprintf("%d", min_parallel_table_scan_size / PLANNED_GROWTH), PGC_USERSET,
                      PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);

    bool is_gathered = summarize_plan(plan).is_gathered;
    AtEOXact_GUC(true, nesting);
    return is_gathered;
}

static bool describe_rows(const Source *source, const Reading *reading, RowFormat *format)
{
    format->count = reading->column_count;
    for (int i = 0; i < format->count; i++) {
        const SourceColumn *column = &source->columns[reading->columns[i]];

        /* Arrays are few and large, so sending them costs more than scanning them. */
        if (OidIsValid(column->element_type) || get_typtype(column->type) == TYPTYPE_PSEUDO)
            return false;
        get_typlenbyval(column->type, &format->lengths[i], &format->by_value[i]);
    }
    return true;
}

static bool may_call_packer(Oid schema)
{
    Oid types[] = {BYTEAOID, ANYOID};

    if (DatumGetBool(DirectFunctionCall2(has_schema_privilege_id, ObjectIdGetDatum(schema),
                                         CStringGetTextDatum("USAGE")))) {
        Oid packer = LookupFuncName(
            list_make2(makeString(get_namespace_name(schema)), makeString("mine_pack_row")),
            lengthof(types), types, true);

        return OidIsValid(packer) &&
               DatumGetBool(DirectFunctionCall2(has_function_privilege_id, ObjectIdGetDatum(packer),
                                                CStringGetTextDatum("EXECUTE")));
    }
    return false;
}

bool read_in_parallel(const Source *source, const Reading *reading)
{
    Unpacker unpacker = {.reading = reading};
    uint32 slot_count = Min(max_parallel_workers_per_gather + 1, MOST_SLOTS);
    Ticket ticket = {0};

    if (!OidIsValid(reading->packing_schema) || slot_count == 1 ||
        !may_call_packer(reading->packing_schema) || reading->column_count > MOST_PACKED_COLUMNS ||
        !describe_rows(source, reading, &unpacker.format) ||
        !pg_strong_random(&ticket.secret, sizeof ticket.secret))
        return false;

    SPIPlanPtr plan = prepare_packing(source, reading);
    dsm_segment *segment = calls_own_packer(plan) && plan_has_workers(plan)
                               ? dsm_create(sizeof(Exchange) + slot_count * sizeof(Chunk),
                                            DSM_CREATE_NULL_IF_MAXSEGMENTS)
                               : NULL;
    if (!segment)
        return false;

    Exchange *exchange =
        memset(dsm_segment_address(segment), 0, sizeof(Exchange) + slot_count * sizeof(Chunk));
    *exchange = (Exchange){EXCHANGE_MAGIC, ticket.secret, unpacker.format, slot_count};
    pg_atomic_init_u32(&exchange->claimed, 0);

    ParamListInfo parameters = makeParamList(1);
    ticket.handle = dsm_segment_handle(segment);
    parameters->params[0] = (ParamExternData){
        PointerGetDatum(cstring_to_text_with_len((const char *)&ticket, sizeof ticket)), false, 0,
        BYTEAOID};
    run_plan(plan, parameters,
             &(Reading){.column_count = 1, .on_row = receive_chunk, .context = &unpacker});
    for (uint32 slot = 0; slot < slot_count; slot++)
        unpack(&unpacker, exchange->slots[slot].rows, exchange->slots[slot].used);
    dsm_detach(segment);
    return true;
}
