/* Measures the gaps between a source's times, and compares those with the bounds. */
#include "pg/input/sequences/time_limits.h"

#include "utils/date.h"
#include "utils/float.h"
#include "utils/timestamp.h"

#include "pg/common/numerics.h"

bool counts_microseconds(Oid type)
{
    return type == TIMESTAMPOID || type == TIMESTAMPTZOID || type == TIMEOID || type == INTERVALOID;
}

bool times_have_unit(Oid type)
{
    return is_number_type(type) || counts_microseconds(type) || type == DATEOID;
}

Datum microseconds_in(Datum value)
{
    const Interval *interval = DatumGetIntervalP(value);

    if (is_infinite_interval(interval))
        return parse_numeric(interval->time > 0 ? "Infinity" : "-Infinity");

    Datum days = whole_numeric((int64)interval->month * DAYS_PER_MONTH + interval->day);
    return DirectFunctionCall2(numeric_add,
                               DirectFunctionCall2(numeric_mul, days, whole_numeric(USECS_PER_DAY)),
                               whole_numeric(interval->time));
}

/* Times that are integers, dates or timestamps are stored so that a subtraction gives their gap. */
static bool difference_allows(const void *context, TimeBound bound, uint64_t earlier,
                              uint64_t later)
{
    uint64_t limit = ((const TimeScale *)context)->differences[bound];

    return bound == MIN_GAP ? later - earlier >= limit : later - earlier <= limit;
}

/*
 * Whole times have whole gaps, so a minimum rounds up and a maximum rounds down without changing
 * any verdict.
 */
static uint64_t whole_difference(Datum bound, bool rounds_up)
{
    Datum rounded = DirectFunctionCall1(rounds_up ? numeric_ceil : numeric_floor, bound);

    /* strtoull saturates, which is what a bound beyond all differences needs. */
    return numeric_is_inf(DatumGetNumeric(rounded)) ? UINT64_MAX
                                                    : strtoull(numeric_text(rounded), NULL, 10);
}

/*
 * Other times are stored as ranks, and only the server can subtract them. find_edges has asked it
 * beforehand, so that threads compare ranks alone.
 */
static bool rank_allows(const void *context, TimeBound bound, uint64_t earlier, uint64_t later)
{
    const TimeScale *scale = context;

    if (later == earlier)
        return difference_allows(context, bound, earlier, later);
    return (later >= scale->edges[bound][earlier]) == (bound == MIN_GAP);
}

static double float_gap(Oid type, Datum earlier, Datum later)
{
    return type == FLOAT4OID ? DatumGetFloat4(later) - DatumGetFloat4(earlier)
                             : DatumGetFloat8(later) - DatumGetFloat8(earlier);
}

static Datum numeric_gap(Oid type, Datum earlier, Datum later)
{
    return type == INTERVALOID
               ? DirectFunctionCall2(numeric_sub, microseconds_in(later), microseconds_in(earlier))
               : DirectFunctionCall2(numeric_sub, later, earlier);
}

/* Compares later - earlier with the bound, as SQL would. For float times the bound is a float8. */
static int compare_gap(Oid type, Datum earlier, Datum later, Datum bound)
{
    return is_float_type(type)
               ? float8_cmp_internal(float_gap(type, earlier, later), DatumGetFloat8(bound))
               : compare_numerics(numeric_gap(type, earlier, later), bound);
}

static double keys_per_unit(Oid type)
{
    return counts_microseconds(type) ? USECS_PER_SEC : 1;
}

/* For times that are keyed by rank. */
static double time_between(void *context, uint64_t earlier, uint64_t later)
{
    Values *times = context;
    Oid type = times->field.type;

    if (later == earlier)
        return 0;

    Datum from = values_datum(times, times->by_rank.ids[earlier]);
    Datum to = values_datum(times, times->by_rank.ids[later]);
    if (is_float_type(type))
        return float_gap(type, from, to);

    MemoryContext caller = MemoryContextSwitchTo(times->space.scratch);
    double gap = numeric_as_double(numeric_gap(type, from, to));
    MemoryContextSwitchTo(caller);
    MemoryContextReset(times->space.scratch);
    job_tick(times->space.owner, 300);
    return gap / keys_per_unit(type);
}

GapMeasure gap_measure(Values *times)
{
    Oid type = times ? times->field.type : INT4OID;

    if (!times_have_unit(type))
        return (GapMeasure){NAN};
    if (times && !times->is_integer)
        return (GapMeasure){1, .between = time_between, times, !times->field.by_value};

    /* The infinities are stored as the extreme integers. */
    if (type == DATEOID)
        return (GapMeasure){1, true, integer_key((int64)DATEVAL_NOBEGIN),
                            integer_key(DATEVAL_NOEND)};
    return (GapMeasure){keys_per_unit(type), counts_microseconds(type), integer_key(DT_NOBEGIN),
                        integer_key(DT_NOEND)};
}

/*
 * For each rank of time, the first rank that is on the other side of the bound. That edge never
 * moves back as the rank rises, so one pass with two cursors finds all of them.
 */
static uint32_t *find_edges(const TimeScale *scale, Values *times, TimeBound bound)
{
    Workspace space = times->space;
    uint32_t ranks = times->by_rank.count;
    Datum limit = is_float_type(times->field.type)
                      ? Float8GetDatum(numeric_as_double(scale->bounds[bound]))
                      : scale->bounds[bound];
    uint32_t *edges = NEW(space.owner, uint32_t, ranks);
    MemoryContext caller = MemoryContextSwitchTo(space.scratch);

    for (uint32_t rank = 0, edge = 0; rank < ranks; edges[rank++] = edge) {
        Datum earlier = values_datum(times, times->by_rank.ids[rank]);

        for (edge = Max(edge, rank + 1); edge < ranks; edge++) {
            int order = compare_gap(times->field.type, earlier,
                                    values_datum(times, times->by_rank.ids[edge]), limit);

            MemoryContextReset(space.scratch);
            job_tick(space.owner, 100);
            if (order > 0 || (order == 0 && bound == MIN_GAP))
                break;
        }
    }
    MemoryContextSwitchTo(caller);
    return edges;
}

void time_scale_apply(TimeScale *scale, Values *times)
{
    bool is_ranked = times && !times->is_integer;

    scale->limits.allows = is_ranked ? rank_allows : difference_allows;
    for (int bound = 0; bound < TIME_BOUND_COUNT; bound++) {
        if (scale->limits.given[bound] && is_ranked)
            scale->edges[bound] = find_edges(scale, times, bound);
        if (scale->limits.given[bound])
            scale->differences[bound] = whole_difference(scale->bounds[bound], bound == MIN_GAP);
    }
}
