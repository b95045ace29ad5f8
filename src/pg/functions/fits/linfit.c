/* The support functions of linfit, and linfit_predict. */
#include "pg/functions/fits/linear_state.h"

#include "pg/common/elements.h"
#include "pg/common/settings.h"
#include "pg/functions/fits/fit_results.h"
#include "pg/functions/fits/fit_rows.h"
#include "pg/functions/fits/sliding_sums.h"
#include "pg/output/records.h"
#include "pg/output/run_record.h"

PG_FUNCTION_INFO_V1(pg_mine_linfit_add);
PG_FUNCTION_INFO_V1(pg_mine_linfit_combine);
PG_FUNCTION_INFO_V1(pg_mine_linfit_final);
PG_FUNCTION_INFO_V1(pg_mine_linfit_window_add);
PG_FUNCTION_INFO_V1(pg_mine_linfit_window_remove);
PG_FUNCTION_INFO_V1(pg_mine_linfit_window_final);
PG_FUNCTION_INFO_V1(pg_mine_linfit_predict);

#define ROW_WEIGHT_ARGUMENT 3

/* A row that is skipped has the weight 0. */
typedef struct Observation {
    int variables;
    const double *x;
    double y;
    double weight;
} Observation;

static void require_length(int expected, int length)
{
    if (unlikely(length != expected))
        BAD_ARGUMENT("Give every row the same variables, with NULL for a missing one.",
                     "the arrays differ in length: %d and %d", expected, length);
}

/* Its array must not be NULL. */
static inline Observation observation_from(FunctionCallInfo fcinfo)
{
    ArrayType *array = PG_GETARG_ARRAYTYPE_P(X_ARGUMENT);
    bool is_weighted = PG_NARGS() > ROW_WEIGHT_ARGUMENT;
    Observation row = {elements_of(array).count, (const double *)ARR_DATA_PTR(array)};

    if (unlikely(row.variables > MAX_VARIABLES))
        BAD_ARGUMENT("The array holds one row's variables, as in linfit(ARRAY[a, b], y).",
                     "linfit takes at most %d variables, not %d", MAX_VARIABLES, row.variables);
    if (PG_ARGISNULL(Y_ARGUMENT) || (is_weighted && PG_ARGISNULL(ROW_WEIGHT_ARGUMENT)) ||
        (ARR_HASNULL(array) && array_contains_nulls(array)))
        return row;
    row.y = PG_GETARG_FLOAT8(Y_ARGUMENT);
    row.weight = is_weighted ? PG_GETARG_FLOAT8(ROW_WEIGHT_ARGUMENT) : 1;
    return row;
}

Datum pg_mine_linfit_add(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(X_ARGUMENT)) {
        fcinfo->isnull = PG_ARGISNULL(STATE_ARGUMENT);
        return PG_GETARG_DATUM(STATE_ARGUMENT);
    }

    Observation row = observation_from(fcinfo);
    LinearState *state = PG_ARGISNULL(STATE_ARGUMENT)
                             ? linear_state_create(row.variables)
                             : linear_state_open(fcinfo, STATE_ARGUMENT, true);
    require_length((int)state->variables, row.variables);
    PG_RETURN_POINTER(has_weight(row.weight) ? linear_state_add(state, row.x, row.y, row.weight)
                                             : state);
}

Datum pg_mine_linfit_combine(PG_FUNCTION_ARGS)
{
    LinearState *state = linear_state_open(fcinfo, STATE_ARGUMENT, true);
    const LinearState *other = linear_state_open(fcinfo, 1, false);

    require_length((int)state->variables, (int)other->variables);
    PG_RETURN_POINTER(linear_state_merge(state, other));
}

static NullableDatum numbers_field(const LinearFit *fit, const double *numbers, int variables)
{
    Datum elements[MAX_VARIABLES + 1];

    for (int i = 0; i <= variables; i++)
        elements[i] = Float8GetDatum(numbers[i]);
    return field(PointerGetDatum(construct_md_array(elements, (bool *)fit->is_determined, 1,
                                                    (int[]){variables + 1}, (int[]){1}, FLOAT8OID,
                                                    sizeof(double), true, TYPALIGN_DOUBLE)));
}

static Datum model_from(FunctionCallInfo fcinfo, const LinearSums *sums, int variables,
                        size_t bytes)
{
    LinearFit fit;

    record_fit("linfit", (double)checked_count(sums->count), bytes);
    strlcpy(last_run.algorithm, "sums of products", sizeof last_run.algorithm);
    if (sums->count == 0)
        PG_RETURN_NULL();
    linear_solve(sums, variables, palloc(2 * product_count(variables) * sizeof(Wide)), &fit);

    NullableDatum fields[] = {
        numbers_field(&fit, fit.coefficients, variables),
        fit.has_errors ? numbers_field(&fit, fit.std_errors, variables) : NULL_FIELD,
        fit.has_errors ? numbers_field(&fit, fit.p_values, variables) : NULL_FIELD,
        field(Float8GetDatum(fit.r2)),
        {Float8GetDatum(fit.adjusted_r2), !fit.has_errors},
        {Float8GetDatum(fit.residual_sd), !fit.has_errors},
        field(Int64GetDatum((int64)sums->count)),
    };
    return make_record(fcinfo, fields, lengthof(fields));
}

Datum pg_mine_linfit_final(PG_FUNCTION_ARGS)
{
    const LinearState *state = linear_state_open(fcinfo, STATE_ARGUMENT, false);
    int64 launches;
    Datum model = model_from(fcinfo, linear_state_total(state, &launches), (int)state->variables,
                             VARSIZE(state));

    last_run.gpu_launches = launches;
    last_run.used_gpu = launches > 0;
    return model;
}

static void init_sums(void *sums, int variables)
{
    memset(sums, 0, linear_bytes(variables));
}

static void add_rows(void *sums, int variables, const char *rows, size_t count)
{
    double columns[(MAX_VARIABLES + 2) * BLOCK_ROWS];
    Observations kept = {columns, count, 0, variables};

    for (const double *row = (const double *)rows; count > 0; count--, row += variables + 2) {
        for (int i = 0; i < variables + 2; i++)
            columns[i * kept.stride + kept.count] = row[i];
        kept.count += row[variables + 1] != 0;
    }
    linear_add(sums, kept, current_simd_level());
}

static void merge_sums(void *sums, const void *other, int variables)
{
    linear_merge(sums, other, variables);
}

static const SumsKind linear_sums = {linear_bytes, init_sums, add_rows, merge_sums};

/* The first array tells how many variables there are, so the rows before it are only counted. */
typedef struct LinearWindow {
    int64 shapeless_rows;
    SlidingSums *sliding;
} LinearWindow;

Datum pg_mine_linfit_window_add(PG_FUNCTION_ARGS)
{
    MemoryContext frame = aggregate_memory(fcinfo);
    LinearWindow *window = PG_ARGISNULL(STATE_ARGUMENT)
                               ? MemoryContextAllocZero(frame, sizeof *window)
                               : (LinearWindow *)PG_GETARG_POINTER(STATE_ARGUMENT);
    double numbers[MAX_VARIABLES + 2] = {0};

    if (!PG_ARGISNULL(X_ARGUMENT)) {
        Observation row = observation_from(fcinfo);

        if (!window->sliding)
            window->sliding = sliding_create(frame, &linear_sums, row.variables,
                                             (row.variables + 2) * sizeof(double));
        require_length(window->sliding->shape, row.variables);
        if (has_weight(row.weight))
            memcpy(numbers, row.x, row.variables * sizeof(double));
        numbers[row.variables] = row.y;
        numbers[row.variables + 1] = row.weight;
    }
    if (window->sliding)
        sliding_add(window->sliding, numbers);
    else
        window->shapeless_rows++;
    PG_RETURN_POINTER(window);
}

Datum pg_mine_linfit_window_remove(PG_FUNCTION_ARGS)
{
    LinearWindow *window = (LinearWindow *)PG_GETARG_POINTER(STATE_ARGUMENT);

    if (window->shapeless_rows > 0)
        window->shapeless_rows--;
    else
        sliding_remove_oldest(window->sliding);
    PG_RETURN_POINTER(window);
}

Datum pg_mine_linfit_window_final(PG_FUNCTION_ARGS)
{
    const SlidingSums *sliding = ((LinearWindow *)PG_GETARG_POINTER(STATE_ARGUMENT))->sliding;

    if (!sliding)
        PG_RETURN_NULL();
    return model_from(fcinfo, sliding_total(sliding), sliding->shape, sliding_memory(sliding));
}

/*
 * The terms are added in double-double, so that a large constant cancels without an error of its
 * own.
 */
Datum pg_mine_linfit_predict(PG_FUNCTION_ARGS)
{
    bool is_null;
    Datum stored = GetAttributeByNum(PG_GETARG_HEAPTUPLEHEADER(0), 1, &is_null);
    Elements coefficients = is_null ? (Elements){0} : elements_of(DatumGetArrayTypeP(stored));
    Elements x = elements_of(PG_GETARG_ARRAYTYPE_P(1));
    Wide sum = {0, 0};
    double plain = 0;

    if (coefficients.count != x.count + 1)
        BAD_ARGUMENT("Pass a model as linfit returns it, and the same variables in the same order.",
                     "the model has %d variables, but x has %d", Max(coefficients.count - 1, 0),
                     x.count);
    while (coefficients.index < coefficients.count) {
        Datum value = Float8GetDatum(1);
        Datum coefficient;

        if (coefficients.index > 0 && !next_float8(&x, &value))
            PG_RETURN_NULL();
        if (!next_float8(&coefficients, &coefficient))
            continue;
        sum = wide_add(sum, wide_multiply(wide(DatumGetFloat8(coefficient), 0),
                                          wide(DatumGetFloat8(value), 0)));
        plain += DatumGetFloat8(coefficient) * DatumGetFloat8(value);
    }
    PG_RETURN_FLOAT8(isfinite(sum.high) ? sum.high : plain);
}
