/* Reads the bounds. They stay numeric until they meet the times, so no comparison is rounded. */
#include "pg/input/sequences/time_limits.h"

#include "common/shortest_dec.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#include "pg/common/errors.h"
#include "pg/common/numerics.h"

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
        value = is_number ? parse_numeric(text)
                          : DirectFunctionCall3(interval_in, CStringGetDatum(text),
                                                ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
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
    if (DatumGetIntervalP(value)->month != 0 && !is_infinite_interval(DatumGetIntervalP(value)))
        BAD_ARGUMENT("Months and years vary in length. Pass days, as in '30 days'.",
                     "%s has months or years", name);

    Datum microseconds = microseconds_in(value);
    if (time_type != DATEOID)
        return microseconds;

    /* Only the whole days, and whether there is a rest, can matter. */
    Datum days = DirectFunctionCall2(numeric_div_trunc, microseconds, whole_numeric(USECS_PER_DAY));
    int rest = compare_numerics(
        microseconds, DirectFunctionCall2(numeric_mul, days, whole_numeric(USECS_PER_DAY)));
    return rest == 0
               ? days
               : DirectFunctionCall2(numeric_add, days, parse_numeric(rest > 0 ? "0.5" : "-0.5"));
}

/* A float is taken as the shortest decimal that reads back as it. */
static Datum exact_numeric(Oid type, Datum number)
{
    char digits[DOUBLE_SHORTEST_DECIMAL_LEN];

    switch (type) {
    case FLOAT4OID:
        float_to_shortest_decimal_buf(DatumGetFloat4(number), digits);
        return parse_numeric(digits);
    case FLOAT8OID:
        double_to_shortest_decimal_buf(DatumGetFloat8(number), digits);
        return parse_numeric(digits);
    case NUMERICOID:
        return number;
    default:
        return whole_numeric((int64)sign_extended(number, get_typlen(type)));
    }
}

/* A bound of any accepted type, as a numeric in the times' own unit. */
static Datum read_bound(const char *name, Argument argument, Oid time_type)
{
    const char *text = string_of(argument.type, argument.value);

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

    /* Infinity is the same in any unit. */
    Datum number = exact_numeric(argument.type, argument.value);
    if (counts_microseconds(time_type) && !numeric_is_inf(DatumGetNumeric(number)))
        BAD_ARGUMENT("Give it a unit, as in '30 minutes'.",
                     "%s is a bare number, but the times have type %s", name,
                     format_type_be(time_type));
    return number;
}

static const Parameter *const bound_parameters[TIME_BOUND_COUNT] = {
    &min_gap_parameter, &max_gap_parameter, &max_span_parameter, &session_gap_parameter};

static void set_bound(TimeScale *scale, Call *call, TimeBound bound, Argument argument,
                      Oid time_type)
{
    const char *name = bound_parameters[bound]->name;

    if (!argument.is_given)
        return;

    MemoryContext caller = MemoryContextSwitchTo(call->context);
    Datum value = read_bound(name, argument, time_type);
    if (numeric_is_nan(DatumGetNumeric(value)) || numeric_sign_of(value) < 0)
        BAD_ARGUMENT("Pass 0 or more, or leave it out.", "%s must not be negative or NaN", name);
    scale->bounds[bound] = value;
    scale->limits.given[bound] = true;
    MemoryContextSwitchTo(caller);
}

static void init_from_bound(TimeScale *scale, Call *call, Oid time_type, TimeBound first)
{
    *scale = (TimeScale){
        .limits = {.max_skip = (uint32_t)integer_argument(call->arguments, &max_skip_parameter),
                   .context = scale}};
    for (TimeBound bound = first; bound < TIME_BOUND_COUNT; bound++)
        set_bound(scale, call, bound, any_argument(call->arguments, bound_parameters[bound]),
                  time_type);
}

void time_scale_init(TimeScale *scale, Call *call, Oid time_type)
{
    init_from_bound(scale, call, time_type, MIN_GAP);
}

/*
 * The argument as an array, or NULL if it is a single bound. Text such as '{1 day, 2 days}' is one.
 */
static ArrayType *bounds_array(Call *call, TimeBound bound, int gaps)
{
    Argument argument = any_argument(call->arguments, bound_parameters[bound]);
    const char *text = argument.is_given ? string_of(argument.type, argument.value) : NULL;

    if (text && text[strspn(text, " ")] == '{')
        argument.value = OidInputFunctionCall(F_ARRAY_IN, (char *)text, TEXTOID, -1);
    else if (!argument.is_given || !type_is_array(argument.type))
        return NULL;

    ArrayType *array = DatumGetArrayTypeP(argument.value);
    if (elements_of(array).count != gaps)
        BAD_ARGUMENT("Pass one bound for each step after the first, with NULL for none.",
                     "%s has %d bounds, but the funnel needs %d", bound_parameters[bound]->name,
                     elements_of(array).count, gaps);
    return array;
}

TimeScale *funnel_scales_init(TimeScale *scale, Call *call, Oid time_type, int steps)
{
    ArrayType *arrays[] = {[MIN_GAP] = bounds_array(call, MIN_GAP, steps - 1),
                           [MAX_GAP] = bounds_array(call, MAX_GAP, steps - 1)};
    bool has_arrays = arrays[MIN_GAP] || arrays[MAX_GAP];

    init_from_bound(scale, call, time_type, has_arrays ? MAX_SPAN : MIN_GAP);
    if (!has_arrays)
        return NULL;

    TimeScale *scales = NEW_ZEROED(call->owner, TimeScale, steps - 1);
    for (TimeBound bound = MIN_GAP; bound <= MAX_GAP; bound++) {
        Argument argument = any_argument(call->arguments, bound_parameters[bound]);
        Elements elements = {0};
        int16 length = 0;
        bool by_value = false;
        char alignment = 0;

        if (arrays[bound]) {
            elements = elements_of(arrays[bound]);
            argument.type = getBaseType(ARR_ELEMTYPE(arrays[bound]));
            get_typlenbyvalalign(argument.type, &length, &by_value, &alignment);
        }
        for (TimeScale *own = scales; own < scales + steps - 1; own++) {
            if (arrays[bound])
                argument.is_given =
                    next_element(&elements, length, by_value, alignment, &argument.value);
            own->limits.context = own;
            set_bound(own, call, bound, argument, time_type);
        }
    }
    return scales;
}

void serialize_time_scale(MessageWriter *out, const TimeScale *scale)
{
    serialize_number(out, scale->limits.max_skip);
    for (int bound = 0; bound < TIME_BOUND_COUNT; bound++) {
        serialize_number(out, scale->limits.given[bound]);
        if (scale->limits.given[bound])
            serialize_text(out, numeric_text(scale->bounds[bound]));
    }
}

void deserialize_time_scale(ChunkReader *in, TimeScale *scale, Oid time_type)
{
    *scale = (TimeScale){
        .limits = {.max_skip = (uint32_t)deserialize_number(in, UINT32_MAX), .context = scale}};
    for (int bound = 0; bound < TIME_BOUND_COUNT; bound++) {
        if (!deserialize_flag(in))
            continue;

        Datum value = parse_numeric(deserialize_text(in));
        require_sound_chunk(in->worker, times_have_unit(time_type) &&
                                            !numeric_is_nan(DatumGetNumeric(value)) &&
                                            numeric_sign_of(value) >= 0);
        scale->bounds[bound] = value;
        scale->limits.given[bound] = true;
    }
}
