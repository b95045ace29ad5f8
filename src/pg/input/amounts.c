/*
 * Sums must not depend on their order, so values become integers in one unit, a power of ten. It is
 * the largest that loses no digit: 2.5 and 0.04 become 250 and 4 hundredths. Only the distinct
 * values are converted.
 *
 * Floats often have all the digits that they can hold, and a sum of many would need more than an
 * integer has. They then get the finest unit in which their total fits.
 */
#include "pg/input/amounts.h"

#include <ctype.h>
#include <float.h>
#include <math.h>

#include "common/shortest_dec.h"

#include "pg/common/errors.h"
#include "pg/common/numerics.h"

/* Rounding may change the total of an item's floats by this share of it, as a float4's would. */
#define TOLERATED_ROUNDING 1e-6

/* The total of floats is estimated with so many more decimals than the roundest of them has. */
#define MEASURED_DECIMALS 9

#define POWERS_OF_TEN 19 /* that an int64 can hold */

/* The number digits * 10^exponent. The digits end in no 0, unless they are 0. */
typedef struct Decimal {
    int64 digits;
    int exponent;
} Decimal;

void check_valued_shape(const Source *source, int item_column, int value_column)
{
    if (!is_number_type(source->columns[value_column].type))
        fail_on_shape(source, "value_col must name a column of numbers", "Cast it to numeric.");
    if (is_array_column(source, item_column))
        fail_on_shape(source, "a value belongs to one item, but the items are arrays",
                      "Unnest the items, each with its own value.");
}

static _Noreturn void fail_as_too_long(void)
{
    FAIL(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
         "Round the values in the source, as with round(amount::numeric, 4).",
         "the values add up to more than 18 digits, their decimals included");
}

static int64 power_of_ten(int exponent)
{
    int64 power = 1;

    while (exponent-- > 0)
        power *= 10;
    return power;
}

/* Halves go away from 0. */
static int64 without_last_digits(int64 digits, int count)
{
    if (count >= POWERS_OF_TEN)
        return 0;

    int64 power = power_of_ten(count);
    return digits / power + 2 * (digits % power) / power;
}

static Decimal trimmed(Decimal number)
{
    for (; number.digits != 0 && number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    return number;
}

/* Reads a number as PostgreSQL writes it, such as -1200, 0.050 or 1.5e-07. */
static Decimal parse_decimal(const char *text)
{
    Decimal number = {0};
    const char *at = text + (text[0] == '-');
    bool is_fraction = false;
    int zeros = 0; /* they join the digits only if another digit follows */

    if (!isdigit((unsigned char)*at))
        BAD_ARGUMENT("Filter those rows out, or give them NULL.", "a value is NaN or infinite");
    for (; *at && *at != 'e'; at++) {
        if (*at == '.') {
            is_fraction = true;
            continue;
        }
        number.exponent -= is_fraction;
        zeros++;
        if (*at == '0')
            continue;
        for (; zeros > 0; zeros--)
            if (__builtin_mul_overflow(number.digits, 10, &number.digits))
                fail_as_too_long();
        if (__builtin_add_overflow(number.digits, *at - '0', &number.digits))
            fail_as_too_long();
    }
    number.exponent += zeros + (*at ? (int)strtol(at + 1, NULL, 10) : 0);
    number.digits *= text[0] == '-' ? -1 : 1;
    return number;
}

/* A float8 keeps the 15 digits that it is sure of, as in a cast, so that 3 * 19.99 is 59.97. */
static Decimal decimal_of(Oid type, Datum value)
{
    char text[DOUBLE_SHORTEST_DECIMAL_LEN];

    if (is_integer_type(type))
        return trimmed((Decimal){(int64)value});
    if (type == NUMERICOID)
        return parse_decimal(numeric_text(value));
    if (type == FLOAT4OID)
        float_to_shortest_decimal_buf(DatumGetFloat4(value), text);
    else
        double_to_shortest_decimal_buf(DatumGetFloat8(value), text);

    Decimal number = parse_decimal(text);
    int unsure = 0;
    for (int64 rest = number.digits / power_of_ten(DBL_DIG); rest != 0; rest /= 10)
        unsure++;
    return trimmed((Decimal){without_last_digits(number.digits, unsure), number.exponent + unsure});
}

/* The number in units of 10^unit. */
static int64 in_unit(Decimal number, int unit)
{
    int shift = number.exponent - unit;
    int64 units;

    if (number.digits == 0 || shift < 0)
        return without_last_digits(number.digits, -shift);
    if (shift >= POWERS_OF_TEN ||
        __builtin_mul_overflow(number.digits, power_of_ten(shift), &units) || units == INT64_MIN)
        fail_as_too_long();
    return units;
}

/* A float's absolute value, in units of 10^unit. */
static double size_in_unit(Decimal number, int unit)
{
    return number.digits == 0 ? 0 : fabs((double)number.digits) * exp10(number.exponent - unit);
}

/* The finest unit, from `unit` up, in which all lines together have at most 18 digits. */
static int unit_that_fits(Input *input, const Decimal *numbers, int unit)
{
    Worker *owner = input->space.owner;
    Column value_ids = dataset_attribute(&input->dataset, ROLE_VALUE);
    uint32_t id_count = input_values(input, ROLE_VALUE)->end;
    uint64_t *lines = NEW_ZEROED(owner, uint64_t, id_count);
    int coarsest = unit;
    int128 total = 0; /* an integer, so that the order of the lines cannot change the unit */

    for (size_t entry = 0, end = dataset_entries(&input->dataset); entry < end; entry++) {
        lines[column_at(value_ids, entry)]++;
        job_tick(owner, 1);
    }
    for (uint32_t id = 0; id < id_count; id++)
        if (numbers[id].digits != 0)
            coarsest = Max(coarsest, numbers[id].exponent);

    int measure = coarsest - MEASURED_DECIMALS;
    for (uint32_t id = 0; id < id_count; id++) {
        total += lines[id] * (int128)ceil(size_in_unit(numbers[id], measure));
        job_tick(owner, 20);
    }
    job_free(owner, lines);
    return total > 0 ? Max(unit, measure + (int)ceil(log10((double)total)) - 18) : unit;
}

/* Beside a huge value, small ones would be rounded away. That must not pass as a result. */
static void check_rounding(Input *input, const Decimal *numbers, int unit)
{
    Worker *owner = input->space.owner;
    const Dataset *lines = &input->dataset;
    Column value_ids = dataset_attribute(&input->dataset, ROLE_VALUE);
    uint32_t id_count = input_values(input, ROLE_VALUE)->end;
    double *slack_of_value = NEW(owner, double, id_count);
    double *slack_of_item = NEW_ZEROED(owner, double, lines->id_count);

    /* The slack is the error that is tolerated, less that which is made. */
    for (uint32_t id = 0; id < id_count; id++) {
        double size = size_in_unit(numbers[id], unit);

        slack_of_value[id] = TOLERATED_ROUNDING * size - fabs(size - rint(size));
        if (size == 0 && numbers[id].digits != 0)
            slack_of_value[id] = -DBL_MIN;
        job_tick(owner, 20);
    }
    for (size_t entry = 0, end = dataset_entries(lines); entry < end; entry++) {
        slack_of_item[column_at(lines->columns[ITEM_COLUMN], entry)] +=
            slack_of_value[column_at(value_ids, entry)];
        job_tick(owner, 2);
    }
    for (size_t item = NULL_ID + 1; item < lines->id_count; item++)
        if (slack_of_item[item] < 0)
            fail_as_too_long();
    job_free(owner, slack_of_value);
    job_free(owner, slack_of_item);
}

static void check_total(Input *input, LineValues values)
{
    int128 total = 0;

    for (size_t entry = 0, end = dataset_entries(&input->dataset); entry < end; entry++) {
        total += llabs(line_value(values, entry));
        job_tick(input->space.owner, 1);
    }
    if (total >= INT64_MAX)
        fail_as_too_long();
}

LineValues read_amounts(Call *call)
{
    Input *input = &call->input;
    Values *values = input_values(input, ROLE_VALUE);
    Decimal *numbers = NEW_ZEROED(call->owner, Decimal, values->end);
    int64_t *amounts = NEW(call->owner, int64_t, values->end);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    int exact_unit = 0;
    double largest = 0;

    for (uint32_t id = values->first; id < values->end; id++) {
        numbers[id] = decimal_of(values->field.type, values_datum(values, id));
        if (numbers[id].digits != 0)
            exact_unit = Min(exact_unit, numbers[id].exponent);
        MemoryContextReset(call->scratch);
        job_tick(call->owner, 200);
    }
    MemoryContextSwitchTo(caller);

    int unit =
        is_float_type(values->field.type) ? unit_that_fits(input, numbers, exact_unit) : exact_unit;
    if (unit > exact_unit)
        check_rounding(input, numbers, unit);
    for (uint32_t id = 0; id < values->end; id++) {
        amounts[id] = in_unit(numbers[id], unit);
        largest = fmax(largest, fabs((double)amounts[id]));
        job_tick(call->owner, 20);
    }
    job_free(call->owner, numbers);

    call->results->current.decimals = -unit;

    LineValues lines = {dataset_attribute(&input->dataset, ROLE_VALUE), amounts};
    if (largest * (double)dataset_entries(&input->dataset) > 0x1p62)
        check_total(input, lines);
    return lines;
}

int64_t least_amount(const Call *call, Datum numeric)
{
    Datum per_one = parse_numeric(psprintf("1e%d", call->results->current.decimals));
    Datum units = DirectFunctionCall2(numeric_mul, numeric, per_one);

    units = DirectFunctionCall2(numeric_smaller, DirectFunctionCall1(numeric_ceil, units),
                                whole_numeric(INT64_MAX));
    return DatumGetInt64(DirectFunctionCall1(numeric_int8, units));
}
