/* polyval, polyfit_predict and polyfit_slope. */
#include "pg/common/elements.h"

#include "executor/executor.h"

#include "pg/common/errors.h"
#include "mining/fits/wide.h"

PG_FUNCTION_INFO_V1(pg_mine_polyval);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_predict);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_slope);

#define MODEL_HINT "Pass a model as polyfit_model returns it."

enum {
    CENTER_FIELD = 6,
    SCALE_FIELD,
    SCALED_COEFFICIENTS_FIELD
};

/*
 * The nth derivative, by Horner's rule in double-double, so that cancellation adds no error of its
 * own.
 */
static double evaluate(ArrayType *coefficients, int nth, Wide x)
{
    const double *numbers = (const double *)ARR_DATA_PTR(coefficients);
    int last = elements_of(coefficients).count - 1;
    double plain = 0;
    Wide sum = {0, 0};

    for (int i = last; i >= nth; i--) {
        double factor = 1;

        for (int j = 0; j < nth; j++)
            factor *= i - j;

        Wide term =
            nth > 0 ? wide_multiply(wide(numbers[i], 0), wide(factor, 0)) : wide(numbers[i], 0);
        sum = i < last ? wide_add(wide_multiply(sum, x), term) : term;
        plain = (i < last ? plain * x.high : 0) + factor * numbers[i];
    }
    return isfinite(sum.high) ? sum.high : plain;
}

Datum pg_mine_polyval(PG_FUNCTION_ARGS)
{
    ArrayType *coefficients = PG_GETARG_ARRAYTYPE_P(0);

    if (ARR_NDIM(coefficients) > 1)
        BAD_ARGUMENT("Pass them as polyfit returns them, the lowest power first.",
                     "coefficients must be a one-dimensional array");
    if (array_contains_nulls(coefficients))
        PG_RETURN_NULL();
    PG_RETURN_FLOAT8(evaluate(coefficients, 0, wide(PG_GETARG_FLOAT8(1), 0)));
}

static Datum model_field(HeapTupleHeader model, AttrNumber number)
{
    bool is_null;
    Datum value = GetAttributeByNum(model, number, &is_null);

    if (is_null)
        BAD_ARGUMENT(MODEL_HINT, "the model lacks its center, scale or scaled_coefficients");
    return value;
}

static double evaluate_model(FunctionCallInfo fcinfo, int nth)
{
    HeapTupleHeader model = PG_GETARG_HEAPTUPLEHEADER(0);
    double center = DatumGetFloat8(model_field(model, CENTER_FIELD));
    double scale = DatumGetFloat8(model_field(model, SCALE_FIELD));
    ArrayType *coefficients = DatumGetArrayTypeP(model_field(model, SCALED_COEFFICIENTS_FIELD));
    Wide offset = exact_sum(PG_GETARG_FLOAT8(1), -center);

    if (scale <= 0 || isinf(scale) || isinf(center) || ARR_NDIM(coefficients) != 1 ||
        array_contains_nulls(coefficients) || ARR_DIMS(coefficients)[0] > MAX_POLYNOMIAL_DEGREE + 1)
        BAD_ARGUMENT(MODEL_HINT, "this is not a valid polynomial_fit");

    double value = evaluate(coefficients, nth, wide(offset.high / scale, offset.low / scale));
    for (int i = 0; i < Min(nth, MAX_POLYNOMIAL_DEGREE); i++)
        value /= scale;
    return value;
}

Datum pg_mine_polyfit_predict(PG_FUNCTION_ARGS)
{
    PG_RETURN_FLOAT8(evaluate_model(fcinfo, 0));
}

Datum pg_mine_polyfit_slope(PG_FUNCTION_ARGS)
{
    if (PG_GETARG_INT32(2) < 0)
        BAD_ARGUMENT("Pass 1 for the slope, or 2 for its change.", "nth must not be negative");
    PG_RETURN_FLOAT8(evaluate_model(fcinfo, PG_GETARG_INT32(2)));
}
