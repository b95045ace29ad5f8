/* Bounds are kept as numeric until they meet the times, so that no comparison is rounded. */
#include "pg/input/time_limits.h"

#include "common/shortest_dec.h"
#include "datatype/timestamp.h"
#include "utils/date.h"
#include "utils/float.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "pg/common/errors.h"

const Parameter time_bound_parameters[] = {[MIN_GAP] = {"min_gap", ANYOID},
                                           [MAX_GAP] = {"max_gap", ANYOID},
                                           [MAX_SPAN] = {"max_span", ANYOID},
                                           [SESSION_GAP] = {"session_gap", ANYOID}};
const Parameter max_skip_parameter = {"max_skip", INT4OID, .fallback = UINT32_MAX};

static bool counts_microseconds(Oid type)
{
    return type == TIMESTAMPOID || type == TIMESTAMPTZOID || type == TIMEOID || type == INTERVALOID;
}

bool times_have_unit(Oid type)
{
    return is_number_type(type) || counts_microseconds(type) || type == DATEOID;
}

static Datum whole(int64 value)
{
    return NumericGetDatum(int64_to_numeric(value));
}

static int compare_numerics(Datum a, Datum b)
{
    return DatumGetInt32(DirectFunctionCall2(numeric_cmp, a, b));
}

static Datum microseconds_in(Datum value)
{
    const Interval *interval = DatumGetIntervalP(value);
    Datum days = whole((int64)interval->month * DAYS_PER_MONTH + interval->day);

    return DirectFunctionCall2(numeric_add,
                               DirectFunctionCall2(numeric_mul, days, whole(USECS_PER_DAY)),
                               whole(interval->time));
}

static Datum parse_as(PGFunction input, const char *text)
{
    return DirectFunctionCall3(input, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid),
                               Int32GetDatum(-1));
}

static bool looks_like_number(const char *text)
{
    char *end;

    (void)strtod(text, &end);
    return end != text && end[strspn(end, " ")] == '\0';
}

/* Text that is neither a number nor an interval gets the same error as any other bad argument. */
static Argument parse_bound(const char *name, const char *text)
{
    MemoryContext caller = CurrentMemoryContext;
    volatile bool is_number = looks_like_number(text);
    volatile Datum value = 0;

    PG_TRY();
    {
        value = parse_as(is_number ? numeric_in : interval_in, text);
    }
    PG_CATCH();
    {
        if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
            PG_RE_THROW();
        MemoryContextSwitchTo(caller);
        FlushErrorState();
        BAD_ARGUMENT("Pass a number, or an interval such as '30 minutes'.", "cannot read %s \"%s\"",
                     name, text);
    }
    PG_END_TRY();
    return (Argument){true, value, is_number ? NUMERICOID : INTERVALOID};
}

/* An interval as a numeric in the times' own unit: microseconds, or days for dates. */
static Datum interval_bound(const char *name, Datum value, Oid time_type)
{
    if (!counts_microseconds(time_type) && time_type != DATEOID)
        BAD_ARGUMENT("The times are numbers or positions, so pass a number.", "%s is an interval",
                     name);
    if (DatumGetIntervalP(value)->month != 0)
        BAD_ARGUMENT("Months and years vary in length. Pass days, as in '30 days'.",
                     "%s has months or years", name);

    Datum microseconds = microseconds_in(value);
    if (time_type != DATEOID)
        return microseconds;

    /* Only the whole days, and whether there is a rest, can matter. */
    Datum days = DirectFunctionCall2(numeric_div_trunc, microseconds, whole(USECS_PER_DAY));
    int rest = compare_numerics(microseconds,
                                DirectFunctionCall2(numeric_mul, days, whole(USECS_PER_DAY)));
    return rest == 0 ? days
                     : DirectFunctionCall2(numeric_add, days,
                                           parse_as(numeric_in, rest > 0 ? "0.5" : "-0.5"));
}

/* A bound of any accepted type, as a numeric in the times' own unit. */
static Datum read_bound(const char *name, Argument argument, Oid time_type)
{
    const char *text = argument_as_string(argument);

    if (!times_have_unit(time_type))
        BAD_TYPE("Use max_skip, or cast the times to numbers or timestamps.",
                 "%s cannot measure times of type %s", name, format_type_be(time_type));
    if (text)
        argument = parse_bound(name, text);
    if (argument.type == INTERVALOID)
        return interval_bound(name, argument.value, time_type);
    if (!is_number_type(argument.type))
        BAD_TYPE("Pass a number or an interval.", "%s has type %s", name,
                 format_type_be(argument.type));
    if (counts_microseconds(time_type))
        BAD_ARGUMENT("Give it a unit, as in '30 minutes'.",
                     "%s is a bare number, but the times have type %s", name,
                     format_type_be(time_type));

    /* A float is taken as the shortest decimal that reads back as it. */
    char digits[DOUBLE_SHORTEST_DECIMAL_LEN];
    switch (argument.type) {
    case FLOAT4OID:
        float_to_shortest_decimal_buf(DatumGetFloat4(argument.value), digits);
        return parse_as(numeric_in, digits);
    case FLOAT8OID:
        double_to_shortest_decimal_buf(DatumGetFloat8(argument.value), digits);
        return parse_as(numeric_in, digits);
    case NUMERICOID:
        return argument.value;
    default:
        return whole(argument.type == INT8OID ? DatumGetInt64(argument.value)
                                              : DatumGetInt32(argument.value));
    }
}

void time_scale_init(TimeScale *scale, Call *call, Oid time_type)
{
    MemoryContext caller = MemoryContextSwitchTo(call->context);

    *scale = (TimeScale){
        .limits = {.max_skip = (uint32_t)integer_argument(call->arguments, &max_skip_parameter),
                   .context = scale}};
    for (int bound = 0; bound < TIME_BOUND_COUNT; bound++) {
        const Parameter *parameter = &time_bound_parameters[bound];
        Argument argument = any_argument(call->arguments, parameter);

        if (!argument.is_given)
            continue;

        Datum value = read_bound(parameter->name, argument, time_type);
        if (numeric_is_nan(DatumGetNumeric(value)) || compare_numerics(value, whole(0)) < 0)
            BAD_ARGUMENT("Pass 0 or more, or leave it out.", "%s must not be negative or NaN",
                         parameter->name);
        scale->bounds[bound] = value;
        scale->limits.given[bound] = true;
    }
    MemoryContextSwitchTo(caller);
}

void say_time_scale(MessageWriter *out, const TimeScale *scale)
{
    say_number(out, scale->limits.max_skip);
    for (int bound = 0; bound < TIME_BOUND_COUNT; bound++) {
        say_number(out, scale->limits.given[bound]);
        if (scale->limits.given[bound])
            say_text(out, DatumGetCString(DirectFunctionCall1(numeric_out, scale->bounds[bound])));
    }
}

void hear_time_scale(ChunkReader *in, TimeScale *scale, Oid time_type)
{
    *scale = (TimeScale){
        .limits = {.max_skip = (uint32_t)hear_number(in, UINT32_MAX), .context = scale}};
    for (int bound = 0; bound < TIME_BOUND_COUNT; bound++) {
        if (!hear_flag(in))
            continue;

        Datum value = DirectFunctionCall3(numeric_in, CStringGetDatum(hear_text(in)),
                                          ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
        require_sound_chunk(in->worker, times_have_unit(time_type) &&
                                            !numeric_is_nan(DatumGetNumeric(value)) &&
                                            compare_numerics(value, whole(0)) >= 0);
        scale->bounds[bound] = value;
        scale->limits.given[bound] = true;
    }
}

static bool difference_allows(const void *context, TimeBound bound, uint64_t earlier,
                              uint64_t later)
{
    uint64_t limit = ((const TimeScale *)context)->differences[bound];

    return bound == MIN_GAP ? later - earlier >= limit : later - earlier <= limit;
}

static uint64_t whole_difference(Datum bound, bool rounds_up)
{
    Datum rounded = DirectFunctionCall1(rounds_up ? numeric_ceil : numeric_floor, bound);

    /* strtoull saturates, which is what a bound beyond all differences needs. */
    return numeric_is_inf(DatumGetNumeric(rounded))
               ? UINT64_MAX
               : strtoull(DatumGetCString(DirectFunctionCall1(numeric_out, rounded)), NULL, 10);
}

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

static bool is_endless(Oid type, uint64_t key)
{
    int64 time = (int64)integer_key(key);

    return type == DATEOID ? DATE_NOT_FINITE(time)
                           : counts_microseconds(type) && TIMESTAMP_NOT_FINITE(time);
}

double time_between(Values *times, uint64_t earlier, uint64_t later)
{
    Oid type = times ? times->field.type : INT4OID;
    double unit = counts_microseconds(type) ? USECS_PER_SEC : 1;

    if (later == earlier)
        return 0;
    if (!times || times->is_integer)
        return is_endless(type, earlier) || is_endless(type, later)
                   ? INFINITY
                   : (double)(later - earlier) / unit;

    Datum from = values_datum(times, times->by_rank.ids[earlier]);
    Datum to = values_datum(times, times->by_rank.ids[later]);
    if (is_float_type(type))
        return float_gap(type, from, to);

    MemoryContext caller = MemoryContextSwitchTo(times->call->scratch);
    Datum gap = DirectFunctionCall1(numeric_float8_no_overflow, numeric_gap(type, from, to));
    MemoryContextSwitchTo(caller);
    MemoryContextReset(times->call->scratch);
    job_tick(times->call->owner, 300);
    return DatumGetFloat8(gap) / unit;
}

/* For each rank of time, the first rank that is on the other side of the bound. */
static uint32_t *find_edges(const TimeScale *scale, Values *times, TimeBound bound)
{
    Call *call = times->call;
    uint32_t ranks = times->by_rank.count;
    Datum limit = is_float_type(times->field.type)
                      ? DirectFunctionCall1(numeric_float8_no_overflow, scale->bounds[bound])
                      : scale->bounds[bound];
    uint32_t *edges = NEW(call->owner, uint32_t, ranks);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);

    for (uint32_t rank = 0, edge = 0; rank < ranks; edges[rank++] = edge) {
        Datum earlier = values_datum(times, times->by_rank.ids[rank]);

        for (edge = Max(edge, rank + 1); edge < ranks; edge++) {
            int order = compare_gap(times->field.type, earlier,
                                    values_datum(times, times->by_rank.ids[edge]), limit);

            MemoryContextReset(call->scratch);
            job_tick(call->owner, 100);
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
