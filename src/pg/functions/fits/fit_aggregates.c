/* The support functions of polyfit, polyfit_model and polyfit_sums. */
#include "pg/functions/fits/fit_rows.h"

#include "pg/call/call.h"
#include "pg/functions/fits/fit_results.h"
#include "pg/functions/fits/stored_sums.h"

PG_FUNCTION_INFO_V1(pg_mine_polyfit_add_row);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_add_arrays);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_combine);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_coefficients);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_model);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_sums);

/* A bytea within a tuple need not be aligned for doubles, but a copy is. */
static FitState copied_state(FunctionCallInfo fcinfo, int argument)
{
    return fit_state_open(PG_GETARG_ARRAYTYPE_P_COPY(argument));
}

/* Outside an aggregate the state belongs to the caller, and so is copied. */
static inline FitState own_state(FunctionCallInfo fcinfo)
{
    struct varlena *stored = PG_GETARG_RAW_VARLENA_P(STATE_ARGUMENT);

    if (is_in_aggregate(fcinfo) && !VARATT_IS_EXTENDED(stored) && PointerIsAligned(stored, double))
        return fit_state_open((ArrayType *)stored);
    return copied_state(fcinfo, STATE_ARGUMENT);
}

/* The first row makes the state, and every later one must agree with it. */
static inline FitState state_for_row(FunctionCallInfo fcinfo)
{
    int degree = degree_argument(fcinfo);
    int coordinates = coordinate_count(fcinfo);
    FitState state =
        PG_ARGISNULL(STATE_ARGUMENT) ? fit_state_create(degree, coordinates) : own_state(fcinfo);
    if (unlikely(state.degree != degree))
        fail_on_degrees(state.degree, degree);
    if (unlikely(state.coordinates != coordinates))
        fail_on_forged_state();
    return state;
}

Datum pg_mine_polyfit_add_row(PG_FUNCTION_ARGS)
{
    FitState state = state_for_row(fcinfo);
    double *place = state.points + state.pending;

    if (lacks_coordinate(fcinfo) ||
        (state.coordinates == 3 && !has_weight(PG_GETARG_FLOAT8(WEIGHT_ARGUMENT))))
        PG_RETURN_ARRAYTYPE_P(state.array);
    /* Points wait in the state, one array for each coordinate, until SIMD can sum many at once. */
    place[0] = PG_GETARG_FLOAT8(X_ARGUMENT);
    place[state.capacity] = PG_GETARG_FLOAT8(Y_ARGUMENT);
    if (state.coordinates == 3)
        place[2 * state.capacity] = PG_GETARG_FLOAT8(WEIGHT_ARGUMENT);
    state.header->pending = (int)++state.pending;
    PG_RETURN_ARRAYTYPE_P(likely(state.pending < state.capacity) ? state.array
                                                                 : fit_state_make_room(state));
}

Datum pg_mine_polyfit_add_arrays(PG_FUNCTION_ARGS)
{
    FitState state = state_for_row(fcinfo);

    fit_add_arrays(fcinfo, &state);
    PG_RETURN_ARRAYTYPE_P(state.array);
}

Datum pg_mine_polyfit_combine(PG_FUNCTION_ARGS)
{
    FitState state = own_state(fcinfo);
    FitState other = copied_state(fcinfo, 1);

    if (state.degree != other.degree)
        fail_on_degrees(state.degree, other.degree);
    fit_merge(state.sums, other.sums, state.degree);
    state.header->gpu_launches +=
        other.header->gpu_launches + (double)fit_add_pending(state.sums, &other);
    state.header->array_seconds += other.header->array_seconds;
    PG_RETURN_ARRAYTYPE_P(state.array);
}

/* Leaves the state as it is, since a window goes on adding to it. */
static Datum finish(FunctionCallInfo fcinfo, const char *function, FitResult result)
{
    FitState state = own_state(fcinfo);
    FitStorage copy;

    memcpy(&copy, state.sums, fit_bytes(state.degree));

    int64 launches =
        checked_count(state.header->gpu_launches) + fit_add_pending(&copy.sums, &state);
    record_fit(function, (double)checked_count(copy.sums.count), ARR_SIZE(state.array));
    last_run.mine_ms = last_run.total_ms = 1e3 * state.header->array_seconds;
    last_run.gpu_launches = launches;
    last_run.used_gpu = launches > 0;
    return result(fcinfo, &copy.sums, state.degree);
}

Datum pg_mine_polyfit_coefficients(PG_FUNCTION_ARGS)
{
    return finish(fcinfo, "polyfit", coefficients_of);
}

Datum pg_mine_polyfit_model(PG_FUNCTION_ARGS)
{
    return finish(fcinfo, "polyfit_model", model_of);
}

Datum pg_mine_polyfit_sums(PG_FUNCTION_ARGS)
{
    return finish(fcinfo, "polyfit_sums", stored_sums_of);
}
