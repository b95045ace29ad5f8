/* polyval and polyfit_predict. */
#include "pg/common/elements.h"

#include "executor/executor.h"

#include "pg/common/errors.h"
#include "mining/polyfit/wide.h"

PG_FUNCTION_INFO_V1(pg_mine_polyval);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_predict);

#define MODEL_HINT "Pass a model as polyfit_model returns it."

enum {
    CENTER_FIELD = 6,
    SCALE_FIELD,
    SCALED_COEFFICIENTS_FIELD
};

/* Horner's rule in double-double, so that cancellation adds no error of its own. */
static double evaluate(ArrayType *coefficients, Wide x)
{
    const double *numbers = (const double *)ARR_DATA_PTR(coefficients);
    int last = elements_of(coefficients).count - 1;
    double plain = last < 0 ? 0 : numbers[last];
    Wide sum = {plain, 0};

    for (int i = last - 1; i >= 0; i--) {
        sum = wide_add(wide_multiply(sum, x), wide(numbers[i], 0));
        plain = plain * x.high + numbers[i];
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
    PG_RETURN_FLOAT8(evaluate(coefficients, wide(PG_GETARG_FLOAT8(1), 0)));
}

static Datum model_field(HeapTupleHeader model, AttrNumber number)
{
    bool is_null;
    Datum value = GetAttributeByNum(model, number, &is_null);

    if (is_null)
        BAD_ARGUMENT(MODEL_HINT, "the model lacks its center, scale or scaled_coefficients");
    return value;
}

Datum pg_mine_polyfit_predict(PG_FUNCTION_ARGS)
{
    HeapTupleHeader model = PG_GETARG_HEAPTUPLEHEADER(0);
    double center = DatumGetFloat8(model_field(model, CENTER_FIELD));
    double scale = DatumGetFloat8(model_field(model, SCALE_FIELD));
    ArrayType *coefficients = DatumGetArrayTypeP(model_field(model, SCALED_COEFFICIENTS_FIELD));
    Wide offset = exact_sum(PG_GETARG_FLOAT8(1), -center);

    if (scale <= 0 || isinf(scale) || isinf(center) || ARR_NDIM(coefficients) != 1 ||
        array_contains_nulls(coefficients) || ARR_DIMS(coefficients)[0] > MAX_POLYNOMIAL_DEGREE + 1)
        BAD_ARGUMENT(MODEL_HINT, "this is not a valid polynomial_fit");
    PG_RETURN_FLOAT8(evaluate(coefficients, wide(offset.high / scale, offset.low / scale)));
}
