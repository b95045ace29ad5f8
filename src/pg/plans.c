/* A receiver of its own, so that no query's rows are ever held in a table. */
#include "pg/plans.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "utils/plancache.h"

#define PREFETCH_BYTES 512

SPIPlanPtr prepare_query(const char *query, int parameter_count, Oid *parameter_types, int options)
{
    SPIPlanPtr plan = SPI_prepare_cursor(query, parameter_count, parameter_types,
                                         options | CURSOR_OPT_PARALLEL_OK);

    if (!plan)
        elog(ERROR, "could not prepare the source: %s", SPI_result_code_string(SPI_result));
    return plan;
}

/* Where a column lies in a tuple without NULLs. The offset is -1 if that varies. */
typedef struct FixedPlace {
    int offset;
    int length;
} FixedPlace;

typedef struct Receiver {
    DestReceiver base;
    const Reading *reading;
    int *columns;
    int needed_columns;
    Datum *values;
    bool *nulls;
    Datum *firsts;
    Datum *seconds;
    size_t pair_count;
    FixedPlace places[2];
} Receiver;

static bool receive_row(TupleTableSlot *slot, DestReceiver *self)
{
    const Receiver *receiver = (Receiver *)self;
    const Reading *reading = receiver->reading;

    slot_getsomeattrs(slot, receiver->needed_columns);
    for (int i = 0; i < reading->column_count; i++) {
        receiver->values[i] = slot->tts_values[receiver->columns[i]];
        receiver->nulls[i] = slot->tts_isnull[receiver->columns[i]];
    }
    reading->on_row(reading->context, receiver->values, receiver->nulls);
    return true;
}

static void pass_on_pairs(Receiver *receiver)
{
    if (receiver->pair_count > 0)
        receiver->reading->on_pairs(receiver->reading->context, receiver->firsts, receiver->seconds,
                                    receiver->pair_count);
    receiver->pair_count = 0;
}

static inline bool add_pair(Receiver *receiver, Datum first, Datum second)
{
    size_t at = receiver->pair_count++;

    receiver->firsts[at] = first;
    receiver->seconds[at] = second;
    if (unlikely(at + 1 == PAIRS_AT_ONCE))
        pass_on_pairs(receiver);
    return true;
}

static pg_noinline bool receive_pair(TupleTableSlot *slot, DestReceiver *self)
{
    Receiver *receiver = (Receiver *)self;
    const int *columns = receiver->columns;

    slot_getsomeattrs(slot, receiver->needed_columns);
    if (unlikely(slot->tts_isnull[columns[0]] || slot->tts_isnull[columns[1]]))
        return receive_row(slot, self);
    return add_pair(receiver, slot->tts_values[columns[0]], slot->tts_values[columns[1]]);
}

/* A plain scan passes on the table's own tuples, which are read faster in place. */
static bool receive_fixed_pair(TupleTableSlot *slot, DestReceiver *self)
{
    Receiver *receiver = (Receiver *)self;
    const FixedPlace *places = receiver->places;
    HeapTuple tuple = TTS_IS_BUFFERTUPLE(slot) ? ((HeapTupleTableSlot *)slot)->tuple : NULL;

    if (!tuple || HeapTupleHasNulls(tuple) ||
        HeapTupleHeaderGetNatts(tuple->t_data) < receiver->needed_columns)
        return receive_pair(slot, self);

    const char *data = (const char *)tuple->t_data + tuple->t_data->t_hoff;
    __builtin_prefetch(data - PREFETCH_BYTES); /* a page fills downwards */
    return add_pair(receiver, fetch_att(data + places[0].offset, true, places[0].length),
                    fetch_att(data + places[1].offset, true, places[1].length));
}

static FixedPlace fixed_place(TupleDesc description, int column)
{
    FixedPlace place = {0, 0};

    for (int i = 0; i <= column; i++) {
        Form_pg_attribute attribute = TupleDescAttr(description, i);

        if (attribute->attlen < 0)
            return (FixedPlace){-1, 0};
        place =
            (FixedPlace){(int)att_align_nominal(place.offset + place.length, attribute->attalign),
                         attribute->attlen};
    }
    return place;
}

static void start_receiver(DestReceiver *self, int operation, TupleDesc description)
{
    Receiver *receiver = (Receiver *)self;

    if (!receiver->reading->on_pairs)
        return;
    for (int i = 0; i < 2; i++)
        receiver->places[i] = fixed_place(description, receiver->columns[i]);
    self->receiveSlot = receiver->places[0].offset >= 0 && receiver->places[1].offset >= 0
                            ? receive_fixed_pair
                            : receive_pair;
}

static void stop_receiver(DestReceiver *self)
{
}

void run_plan(SPIPlanPtr plan, ParamListInfo parameters, const Reading *reading)
{
    Datum firsts[PAIRS_AT_ONCE];
    Datum seconds[PAIRS_AT_ONCE];
    Receiver receiver = {
        {receive_row, start_receiver, stop_receiver, stop_receiver, DestNone},
        .reading = reading,
        .columns = palloc(reading->column_count * sizeof(int)),
        .values = palloc(reading->column_count * sizeof(Datum)),
        .nulls = palloc(reading->column_count),
        .firsts = firsts,
        .seconds = seconds,
    };
    SPIExecuteOptions options = {.params = parameters, .read_only = true, .dest = &receiver.base};
    bool was_read_only = XactReadOnly;

    for (int i = 0; i < reading->column_count; i++) {
        receiver.columns[i] = reading->columns ? reading->columns[i] : i;
        receiver.needed_columns = Max(receiver.needed_columns, receiver.columns[i] + 1);
    }

    /* This stops writes by the functions that the query calls, too. */
    XactReadOnly = true;
    PG_TRY();
    {
        int result = SPI_execute_plan_extended(plan, &options);

        if (result < 0)
            elog(ERROR, "could not read the source: %s", SPI_result_code_string(result));
    }
    PG_FINALLY();
    {
        XactReadOnly = was_read_only;
    }
    PG_END_TRY();
    pass_on_pairs(&receiver);
}

PlanSummary summarize_plan(SPIPlanPtr plan)
{
    CachedPlan *cached = SPI_plan_get_cached_plan(plan);
    const Plan *top = linitial_node(PlannedStmt, cached->stmt_list)->planTree;
    PlanSummary summary = {top->plan_rows, IsA(top, Gather)};

    ReleaseCachedPlan(cached, NULL);
    return summary;
}
