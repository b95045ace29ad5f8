/* Only the distinct values are converted. Their unit is the largest that loses no digit. */
#include "pg/input/amounts.h"

#include <math.h>

#include "pg/common/errors.h"
#include "pg/common/numerics.h"

#define MOST_DECIMALS 4
#define FINEST_PER_ONE 10000

/* Up to here a float8 is so exact that only near halves need the cast to numeric. */
#define QUICK_UP_TO 1e8

void check_valued_shape(const Source *source, int item_column, int value_column)
{
    if (!is_number_type(source->columns[value_column].type))
        fail_on_shape(source, "value_col must name a column of numbers", "Cast it to numeric.");
    if (is_array_column(source, item_column))
        fail_on_shape(source, "a value belongs to one item, but the items are arrays",
                      "Unnest the items, each with its own value.");
}

static _Noreturn void fail_as_too_large(void)
{
    FAIL(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "Round the values, or give them in a larger unit.",
         "the values add up to more than 18 digits");
}

static int128 in_finest_unit(Oid type, Datum value)
{
    if (is_integer_type(type))
        return (int128)(int64)value * FINEST_PER_ONE;

    double number = type == FLOAT8OID ? DatumGetFloat8(value) * FINEST_PER_ONE : NAN;
    if (fabs(number) < QUICK_UP_TO * FINEST_PER_ONE && fabs(number - rint(number)) < 0.49)
        return (int64)rint(number);
    if (type != NUMERICOID)
        value = DirectFunctionCall1(type == FLOAT4OID ? float4_numeric : float8_numeric, value);
    if (numeric_is_nan(DatumGetNumeric(value)) || numeric_is_inf(DatumGetNumeric(value)))
        BAD_ARGUMENT("Filter those rows out, or give them NULL.", "a value is NaN or infinite");

    bool is_too_large = false;
    value = DirectFunctionCall2(numeric_round, value, Int32GetDatum(MOST_DECIMALS));

    /* Its text has just that many decimals. */
    const char *text = numeric_text(value);
    int128 units = 0;
    for (const char *at = text; *at && !is_too_large; at++) {
        if (*at >= '0' && *at <= '9')
            units = 10 * units + (*at - '0');
        is_too_large = units / FINEST_PER_ONE > INT64_MAX;
    }
    if (is_too_large)
        fail_as_too_large();
    return text[0] == '-' ? -units : units;
}

static void check_total(Input *input, LineValues values)
{
    int128 total = 0;

    for (size_t entry = 0, end = dataset_entries(&input->dataset); entry < end; entry++) {
        total += llabs(line_value(values, entry));
        job_tick(input->call->owner, 1);
    }
    if (total >= INT64_MAX)
        fail_as_too_large();
}

LineValues read_amounts(Input *input)
{
    Call *call = input->call;
    Values *values = input->aside.values;
    int128 *finest = NEW_ZEROED(call->owner, int128, values->end);
    int64_t *amounts = NEW(call->owner, int64_t, values->end);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    int unit = FINEST_PER_ONE;
    int decimals = 0;
    double largest = 0;

    for (uint32_t id = values->first; id < values->end; id++) {
        finest[id] = in_finest_unit(values->field.type, values_datum(values, id));
        for (; finest[id] % unit != 0; unit /= 10)
            decimals++;
        MemoryContextReset(call->scratch);
        job_tick(call->owner, 200);
    }
    MemoryContextSwitchTo(caller);
    for (uint32_t id = 0; id < values->end; id++) {
        if (finest[id] / unit >= INT64_MAX || finest[id] / unit <= -INT64_MAX)
            fail_as_too_large();
        amounts[id] = (int64_t)(finest[id] / unit);
        largest = fmax(largest, fabs((double)amounts[id]));
    }
    job_free(call->owner, finest);
    call->results->has_values = true;
    call->results->current.decimals = decimals;

    LineValues lines = {input->aside.ids, amounts};
    if (largest * (double)dataset_entries(&input->dataset) > 0x1p62)
        check_total(input, lines);
    return lines;
}

int64_t least_amount(const Call *call, Datum numeric)
{
    Datum scaled = numeric;

    for (int i = 0; i < call->results->current.decimals; i++)
        scaled = DirectFunctionCall2(numeric_mul, scaled, whole_numeric(10));
    scaled = DirectFunctionCall2(numeric_smaller, DirectFunctionCall1(numeric_ceil, scaled),
                                 whole_numeric(INT64_MAX));
    return DatumGetInt64(DirectFunctionCall1(numeric_int8, scaled));
}
