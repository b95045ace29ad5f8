/* Reads numerics in their stored form, since the server's own conversions go through text. */
#include "pg/reader/order_keys.h"

#include <math.h>

#include "utils/date.h"

#include "pg/common/numerics.h"
#include "pg/reader/columns.h"

#define ZERO_KEY HIGHEST_BIT

/*
 * A stored numeric is a header, perhaps a weight, and digits to the base 10000, with no zeros at
 * either end. The weight is the power of the first. pg_upgrade relies on this form, so it stays.
 */
#define STORED_FORM 0xC000
#define STORED_NEGATIVE 0x4000
#define STORED_SHORT 0x8000
#define STORED_SPECIAL 0xC000
#define STORED_NAN 0xC000
#define STORED_MINUS_INFINITY 0xF000
#define SHORT_NEGATIVE 0x2000
#define SHORT_WEIGHT_SIGN 0x40
#define SHORT_WEIGHT 0x3F

/* A numeric's key is ZERO_KEY plus or minus its size: a biased exponent above 16 decimal digits. */
#define DIGIT_BITS 54
#define LEAST_DIGITS UINT64CONST(1000000000000000)
#define EXPONENT_BIAS 256
#define INFINITE_SIZE ((uint64_t)511 << DIGIT_BITS)
#define NAN_SIZE (INFINITE_SIZE + 1)

/* A time with a zone sorts by its time in UTC, and then by its zone, which has so many bits. */
#define ZONE_BITS 18

bool has_order_keys(Oid type)
{
    return is_number_type(type) || type == DATEOID || type == TIMEOID || type == TIMETZOID ||
           type == TIMESTAMPOID || type == TIMESTAMPTZOID || type == INTERVALOID ||
           type == MONEYOID;
}

static int stored_part(Bytes bytes, size_t place)
{
    int16 part = 0;

    if (place < bytes.size / sizeof part)
        memcpy(&part, bytes.data + place * sizeof part, sizeof part);
    return part;
}

/* Rounding down makes a negative number's size larger. */
static uint64_t numeric_size(uint64_t digits, int exponent, bool rounds_up)
{
    if (rounds_up && ++digits == 10 * LEAST_DIGITS) {
        digits = LEAST_DIGITS;
        exponent++;
    }
    return (uint64_t)(exponent + EXPONENT_BIAS) << DIGIT_BITS | digits;
}

static uint64_t numeric_key(Bytes bytes)
{
    int header = stored_part(bytes, 0) & UINT16_MAX;
    bool is_short = (header & STORED_FORM) == STORED_SHORT;
    size_t first = is_short ? 1 : 2;

    if ((header & STORED_FORM) == STORED_SPECIAL)
        return header == STORED_MINUS_INFINITY ? ZERO_KEY - INFINITE_SIZE
               : header == STORED_NAN          ? ZERO_KEY + NAN_SIZE
                                               : ZERO_KEY + INFINITE_SIZE;

    uint64_t digits = stored_part(bytes, first);
    if (digits == 0)
        return ZERO_KEY;

    bool is_negative = is_short ? header & SHORT_NEGATIVE : header & STORED_NEGATIVE;
    int weight =
        is_short ? (header & SHORT_WEIGHT) - (header & SHORT_WEIGHT_SIGN) : stored_part(bytes, 1);
    int more = (digits >= 10) + (digits >= 100) + (digits >= 1000);
    int exponent = 4 * weight + more;
    int missing = ((const int[]){1000, 100, 10, 1})[more];

    for (size_t place = first + 1; place < first + 4; place++)
        digits = digits * 10000 + stored_part(bytes, place);

    /* The fifth part gives the digits that the first one lacks. */
    int fifth = stored_part(bytes, first + 4) * missing;
    bool is_inexact = fifth % 10000 != 0 || bytes.size / sizeof(int16) > first + 5;
    uint64_t size =
        numeric_size(digits * missing + fifth / 10000, exponent, is_negative && is_inexact);
    if (exponent <= -EXPONENT_BIAS)
        size = is_negative ? numeric_size(LEAST_DIGITS, 1 - EXPONENT_BIAS, false) : 0;
    else if (exponent >= EXPONENT_BIAS - 2)
        size = is_negative ? INFINITE_SIZE : numeric_size(LEAST_DIGITS, EXPONENT_BIAS - 2, false);
    return is_negative ? ZERO_KEY - size : ZERO_KEY + size;
}

/* The number digits * 10^exponent. Its size tells whether it is one at all. */
typedef struct Decimal {
    uint64_t size;
    int64 digits;
    int exponent;
} Decimal;

static Decimal decimal_of_key(uint64_t key)
{
    uint64_t size = key < ZERO_KEY ? ZERO_KEY - key : key - ZERO_KEY;
    int64 digits = (int64)(size % ((uint64_t)1 << DIGIT_BITS));

    return (Decimal){size, key < ZERO_KEY ? -digits : digits,
                     size == 0 ? 0 : (int)(size >> DIGIT_BITS) - EXPONENT_BIAS - 15};
}

static Datum numeric_of_key(uint64_t key)
{
    Decimal number = decimal_of_key(key);

    if (number.size >= INFINITE_SIZE)
        return parse_numeric(number.size == NAN_SIZE ? "NaN"
                             : key < ZERO_KEY        ? "-Infinity"
                                                     : "Infinity");
    for (; number.digits != 0 && number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    return parse_numeric(psprintf(INT64_FORMAT "e%d", number.digits, number.exponent));
}

/* As the server compares intervals: a month is 30 days. */
static uint64_t interval_key(Interval interval)
{
    int128 span =
        ((int128)interval.month * DAYS_PER_MONTH + interval.day) * USECS_PER_DAY + interval.time;

    return integer_key((uint64_t)CLAMP(span, INT64_MIN, INT64_MAX));
}

uint64_t computed_order_key(Oid type, Datum value, Bytes bytes)
{
    if (type == NUMERICOID)
        return numeric_key(bytes);
    if (type == INTERVALOID)
        return interval_key(*(const Interval *)bytes.data);
    if (type == TIMETZOID) {
        const TimeTzADT *time = (const TimeTzADT *)bytes.data;

        return integer_key((uint64_t)(time->time + time->zone * USECS_PER_SEC) << ZONE_BITS) +
               (time->zone + SECS_PER_DAY);
    }

    double number = type == FLOAT8OID ? DatumGetFloat8(value) : DatumGetFloat4(value);
    return isnan(number) ? UINT64_MAX : ordered_bits(number);
}

double key_number(Oid type, uint64_t key)
{
    if (type == NUMERICOID) {
        Decimal number = decimal_of_key(key);

        if (number.size >= numeric_size(LEAST_DIGITS, EXPONENT_BIAS - 2, false))
            return INFINITY;
        return number.exponent < 0 ? (double)number.digits / pow(10, -number.exponent)
                                   : (double)number.digits * pow(10, number.exponent);
    }
    if (!is_float_type(type))
        return (double)(int64)integer_key(key);

    double number;
    key = key >= ZERO_KEY ? key - ZERO_KEY : ~key;
    memcpy(&number, &key, sizeof number);
    return number;
}

Datum key_datum(Oid type, uint64_t key)
{
    int64 integer = (int64)integer_key(key);

    if (type == NUMERICOID)
        return numeric_of_key(key);
    if (is_float_type(type))
        return type == FLOAT8OID ? Float8GetDatum(key_number(type, key))
                                 : Float4GetDatum((float)key_number(type, key));
    if (type == INTERVALOID) {
        Interval *interval = palloc(sizeof *interval);

        /* All shorter spans share the least key, so it stands for the least interval. */
        *interval = key == 0
                        ? (Interval){INT64_MIN, INT32_MIN, INT32_MIN}
                        : (Interval){integer % USECS_PER_DAY, (int32)(integer / USECS_PER_DAY)};
        return IntervalPGetDatum(interval);
    }
    if (type == TIMETZOID) {
        TimeTzADT *time = palloc(sizeof *time);

        time->zone = (int32)(key % (1 << ZONE_BITS)) - SECS_PER_DAY;
        time->time = (integer >> ZONE_BITS) - time->zone * USECS_PER_SEC;
        return TimeTzADTPGetDatum(time);
    }
    return Int64GetDatum(integer);
}
