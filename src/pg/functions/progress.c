/* mine_progress and mine_totals. */
#include "pg/monitor/slots.h"

#include "catalog/pg_authid.h"
#include "utils/timestamp.h"

#include "pg/output/records.h"

PG_FUNCTION_INFO_V1(pg_mine_progress);
PG_FUNCTION_INFO_V1(pg_mine_totals);

/* The rule of pg_stat_activity. */
static bool may_see(Oid role)
{
    return has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ||
           has_privs_of_role(GetUserId(), role);
}

static void put_slot(FunctionCallInfo fcinfo, const Slot *slot)
{
    Progress progress = slot->progress;
    NullableDatum fields[] = {
        field(Int32GetDatum(slot->pid)),
        text_field(slot->function),
        text_field(phase_names[progress.phase]),
        text_field(progress.is_on_gpu ? "gpu" : "cpu"),
        field(Int32GetDatum(1 + (int32)slot->holdings.of[HELPER_THREADS])),
        field(Int64GetDatum((int64)slot->holdings.of[MEMORY_BYTES])),
        field(Int64GetDatum(progress.rows_read)),
        field(Float8GetDatum(progress.fraction_done)),
        field(Int64GetDatum(progress.results)),
        field(TimestampTzGetDatum(slot->started_at)),
    };

    if (!may_see(slot->role))
        for (size_t i = 1; i < lengthof(fields); i++)
            fields[i] = NULL_FIELD;
    put_record(fcinfo, fields, lengthof(fields));
}

Datum pg_mine_progress(PG_FUNCTION_ARGS)
{
    int count;
    const Slot *slots = slots_read(&count);

    begin_records(fcinfo);
    for (int i = 0; i < count; i++)
        put_slot(fcinfo, &slots[i]);
    return (Datum)0;
}

Datum pg_mine_totals(PG_FUNCTION_ARGS)
{
    const Holdings *total = &shared_ledger()->total;
    NullableDatum fields[] = {
        field(Int32GetDatum((int32)total->of[HELPER_THREADS])),
        field(Int64GetDatum((int64)total->of[MEMORY_BYTES])),
        field(Int32GetDatum((int32)total->of[GPU_LEASES])),
    };

    return make_record(fcinfo, fields, lengthof(fields));
}
