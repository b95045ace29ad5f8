/* Coefficients as an array, and models as records. */
#include "pg/functions/fits/fit_results.h"

#include "pg/call/call.h"
#include "pg/common/errors.h"
#include "pg/output/records.h"

void record_fit(const char *function, double count, size_t bytes)
{
    last_run = (RunRecord){function,
                           false,
                           "power sums",
                           .threads = 1,
                           .rows_read = (int64)count,
                           .total = (int64)count,
                           .results = 1,
                           .peak_bytes = (int64)bytes};
}

static Datum coefficient_array(const double *numbers, int degree)
{
    Datum elements[MAX_COEFFICIENTS];

    for (int i = 0; i <= degree; i++)
        elements[i] = Float8GetDatum(numbers[i] + 0.0); /* -0 becomes 0 */
    return PointerGetDatum(
        construct_array(elements, degree + 1, FLOAT8OID, sizeof(double), true, TYPALIGN_DOUBLE));
}

Datum coefficients_of(FunctionCallInfo fcinfo, const FitSums *sums, int degree)
{
    Fit fit;

    if (!fit_solve(sums, degree, &fit))
        PG_RETURN_NULL();
    if (!fit.survives_rounding)
        FAIL(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
             "Use polyfit_model and polyfit_predict, or subtract an origin from x.",
             "as float8, the coefficients would not give the fitted values; use polyfit_model");
    return coefficient_array(fit.coefficients, degree);
}

Datum model_of(FunctionCallInfo fcinfo, const FitSums *sums, int degree)
{
    Fit fit;

    if (!fit_solve(sums, degree, &fit))
        PG_RETURN_NULL();

    NullableDatum fields[] = {
        fit.survives_rounding ? field(coefficient_array(fit.coefficients, degree)) : NULL_FIELD,
        fit.survives_rounding && fit.has_errors ? field(coefficient_array(fit.std_errors, degree))
                                                : NULL_FIELD,
        field(Float8GetDatum(fit.r2)),
        fit.has_errors ? field(Float8GetDatum(fit.residual_sd)) : NULL_FIELD,
        field(Int64GetDatum((int64)sums->count)),
        field(Float8GetDatum(fit.center)),
        field(Float8GetDatum(fit.scale)),
        field(coefficient_array(fit.scaled_coefficients, degree)),
    };
    return make_record(fcinfo, fields, lengthof(fields));
}
