/* The support functions of polyfit and polyfit_model. */
#include "pg/functions/fit_state.h"

#include "access/xact.h"

#include "pg/call/call.h"
#include "pg/common/elements.h"
#include "pg/common/errors.h"
#include "pg/output/records.h"

PG_FUNCTION_INFO_V1(pg_mine_polyfit_add_row);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_add_arrays);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_combine);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_coefficients);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_model);

enum {
    STATE_ARGUMENT,
    X_ARGUMENT,
    Y_ARGUMENT,
    DEGREE_ARGUMENT,
    WEIGHT_ARGUMENT
};

#define POINTS_PER_COPY 65536

static _Noreturn void fail_on_degrees(int a, int b)
{
    BAD_ARGUMENT("Pass a constant degree, or add it to GROUP BY.",
                 "degree is both %d and %d within one group", a, b);
}

/* Outside an aggregate the state belongs to the caller, and so is copied. */
static inline FitState writable_state(FunctionCallInfo fcinfo)
{
    struct varlena *stored = PG_GETARG_RAW_VARLENA_P(STATE_ARGUMENT);
    bool is_own =
        fcinfo->context && (IsA(fcinfo->context, AggState) || IsA(fcinfo->context, WindowAggState));

    return fit_state_open(is_own && !VARATT_IS_EXTENDED(stored)
                              ? (ArrayType *)stored
                              : PG_GETARG_ARRAYTYPE_P_COPY(STATE_ARGUMENT));
}

static inline FitState state_for_row(FunctionCallInfo fcinfo)
{
    int degree = PG_ARGISNULL(DEGREE_ARGUMENT) ? -1 : PG_GETARG_INT32(DEGREE_ARGUMENT);
    int coordinates = PG_NARGS() > WEIGHT_ARGUMENT ? 3 : 2;

    if (unlikely(degree < 0 || degree > MAX_POLYNOMIAL_DEGREE))
        BAD_ARGUMENT("The degree is the third argument, as in polyfit(x, y, 2).",
                     "degree must be from 0 to %d", MAX_POLYNOMIAL_DEGREE);

    FitState state = PG_ARGISNULL(STATE_ARGUMENT) ? fit_state_create(degree, coordinates)
                                                  : writable_state(fcinfo);
    if (unlikely(state.degree != degree))
        fail_on_degrees(state.degree, degree);
    if (unlikely(state.coordinates != coordinates))
        fail_on_forged_state();
    return state;
}

static inline bool lacks_coordinate(FunctionCallInfo fcinfo)
{
    return PG_ARGISNULL(X_ARGUMENT) || PG_ARGISNULL(Y_ARGUMENT) ||
           (PG_NARGS() > WEIGHT_ARGUMENT && PG_ARGISNULL(WEIGHT_ARGUMENT));
}

/* A point of weight 0 is no part of the fit, nor of its degrees of freedom. */
static inline bool has_weight(double weight)
{
    if (unlikely(weight < 0))
        BAD_ARGUMENT("A weight multiplies a squared residual. Pass 0 to leave a point out.",
                     "weight must not be negative, but is %g", weight);
    return weight != 0;
}

Datum pg_mine_polyfit_add_row(PG_FUNCTION_ARGS)
{
    FitState state = state_for_row(fcinfo);
    double *place = state.points + state.pending;

    if (lacks_coordinate(fcinfo) ||
        (state.coordinates == 3 && !has_weight(PG_GETARG_FLOAT8(WEIGHT_ARGUMENT))))
        PG_RETURN_ARRAYTYPE_P(state.array);
    place[0] = PG_GETARG_FLOAT8(X_ARGUMENT);
    place[state.capacity] = PG_GETARG_FLOAT8(Y_ARGUMENT);
    if (state.coordinates == 3)
        place[2 * state.capacity] = PG_GETARG_FLOAT8(WEIGHT_ARGUMENT);
    state.header->pending = (int)++state.pending;
    PG_RETURN_ARRAYTYPE_P(likely(state.pending < state.capacity) ? state.array
                                                                 : fit_state_make_room(state));
}

static void add_points(const FitState *state, Points points)
{
    double start = clock_seconds();

    state->header->gpu_launches +=
        (double)fit_add_on_best_device(state->sums, state->degree, points);
    state->header->array_seconds += clock_seconds() - start;
}

/* Copies the points that count, a part at a time. */
static void add_with_gaps(const FitState *state, Elements *coordinates)
{
    size_t room = Min(coordinates[0].count, POINTS_PER_COPY);
    double *copies = palloc(3 * room * sizeof(double));
    Points points = {copies, copies + room, state->coordinates == 3 ? copies + 2 * room : NULL, 0};

    while (coordinates[0].index < coordinates[0].count) {
        bool is_whole = true;

        for (int i = 0; i < state->coordinates; i++) {
            Datum value = 0;

            is_whole &= next_float8(&coordinates[i], &value);
            copies[i * room + points.count] = DatumGetFloat8(value);
        }
        points.count += is_whole && (!points.weights || has_weight(points.weights[points.count]));
        if (points.count == room || coordinates[0].index == coordinates[0].count) {
            add_points(state, points);
            points.count = 0;
        }
    }
}

Datum pg_mine_polyfit_add_arrays(PG_FUNCTION_ARGS)
{
    static const int arguments[] = {X_ARGUMENT, Y_ARGUMENT, WEIGHT_ARGUMENT};
    FitState state = state_for_row(fcinfo);
    Elements coordinates[lengthof(arguments)] = {0};
    bool has_gaps = false;

    if (lacks_coordinate(fcinfo))
        PG_RETURN_ARRAYTYPE_P(state.array);
    for (int i = 0; i < state.coordinates; i++) {
        coordinates[i] = elements_of(PG_GETARG_ARRAYTYPE_P(arguments[i]));
        has_gaps |= coordinates[i].present != NULL;
        if (coordinates[i].count != coordinates[0].count)
            BAD_ARGUMENT("Give each point an element in every array, NULL if need be.",
                         "the arrays differ in length: %d and %d", coordinates[0].count,
                         coordinates[i].count);
    }

    Points points = {(const double *)coordinates[0].next, (const double *)coordinates[1].next,
                     (const double *)coordinates[2].next, coordinates[0].count};
    for (size_t i = 0; points.weights && !has_gaps && i < points.count; i++)
        has_gaps = points.weights[i] <= 0;
    if (has_gaps)
        add_with_gaps(&state, coordinates);
    else
        add_points(&state, points);
    PG_RETURN_ARRAYTYPE_P(state.array);
}

Datum pg_mine_polyfit_combine(PG_FUNCTION_ARGS)
{
    FitState state = writable_state(fcinfo);
    FitState other = fit_state_open(PG_GETARG_ARRAYTYPE_P(1));

    if (state.degree != other.degree)
        fail_on_degrees(state.degree, other.degree);
    fit_merge(state.sums, other.sums, state.degree);
    state.header->gpu_launches +=
        other.header->gpu_launches + (double)fit_add_pending(state.sums, &other);
    state.header->array_seconds += other.header->array_seconds;
    PG_RETURN_ARRAYTYPE_P(state.array);
}

static int64 checked_count(double count)
{
    if (!(count >= 0 && count < 0x1p62))
        fail_on_forged_state();
    return (int64)count;
}

/* Leaves the state as it is, since a window goes on adding to it. */
static bool solve(const FitState *state, const char *function, Fit *fit, int64 *count)
{
    FitStorage copy;

    memcpy(&copy, state->sums, FIT_SUMS_DOUBLES(state->degree) * sizeof(double));

    int64 launches =
        checked_count(state->header->gpu_launches) + fit_add_pending(&copy.sums, state);
    double sum_ms = 1e3 * state->header->array_seconds;
    *count = checked_count(copy.sums.count);
    last_run = (RunRecord){function,
                           launches > 0,
                           "power sums",
                           .threads = 1,
                           .rows_read = *count,
                           .total = *count,
                           .results = 1,
                           .mine_ms = sum_ms,
                           .total_ms = sum_ms,
                           .peak_bytes = ARR_SIZE(state->array),
                           .gpu_launches = launches};
    return fit_solve(&copy.sums, state->degree, fit);
}

static Datum coefficient_array(const double *numbers, int degree)
{
    Datum elements[MAX_COEFFICIENTS];

    for (int i = 0; i <= degree; i++)
        elements[i] = Float8GetDatum(numbers[i] + 0.0); /* -0 becomes 0 */
    return PointerGetDatum(
        construct_array(elements, degree + 1, FLOAT8OID, sizeof(double), true, TYPALIGN_DOUBLE));
}

static TimestampTz warned_statement;

static void forget_warning(void *unused)
{
    warned_statement = 0;
}

/* Statements sent together share a start time, so the mark also goes with this one's memory. */
static void warn_once(FunctionCallInfo fcinfo)
{
    if (warned_statement == GetCurrentStatementStartTimestamp())
        return;

    MemoryContextCallback *callback =
        MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof *callback);
    callback->func = forget_warning;
    MemoryContextRegisterResetCallback(fcinfo->flinfo->fn_mcxt, callback);
    warned_statement = GetCurrentStatementStartTimestamp();
    ereport(
        WARNING,
        errmsg("as float8, these coefficients no longer give the fitted values; use polyfit_model"),
        errhint("Evaluate the model with polyfit_predict, or subtract an origin from x."));
}

Datum pg_mine_polyfit_coefficients(PG_FUNCTION_ARGS)
{
    FitState state = fit_state_open(PG_GETARG_ARRAYTYPE_P(STATE_ARGUMENT));
    int64 count;
    Fit fit;

    if (!solve(&state, "polyfit", &fit, &count))
        PG_RETURN_NULL();
    if (!fit.survives_rounding)
        warn_once(fcinfo);
    return coefficient_array(fit.coefficients, state.degree);
}

Datum pg_mine_polyfit_model(PG_FUNCTION_ARGS)
{
    FitState state = fit_state_open(PG_GETARG_ARRAYTYPE_P(STATE_ARGUMENT));
    int64 count;
    Fit fit;

    if (!solve(&state, "polyfit_model", &fit, &count))
        PG_RETURN_NULL();

    NullableDatum fields[] = {
        field(coefficient_array(fit.coefficients, state.degree)),
        fit.has_errors ? field(coefficient_array(fit.std_errors, state.degree)) : NULL_FIELD,
        field(Float8GetDatum(fit.r2)),
        fit.has_errors ? field(Float8GetDatum(fit.residual_sd)) : NULL_FIELD,
        field(Int64GetDatum(count)),
        field(Float8GetDatum(fit.center)),
        field(Float8GetDatum(fit.scale)),
        field(coefficient_array(fit.scaled_coefficients, state.degree)),
    };
    return make_record(fcinfo, fields, lengthof(fields));
}
