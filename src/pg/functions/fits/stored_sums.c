/*
 * The input and output functions. Whatever comes in is checked, and whatever goes out passes that
 * check.
 */
#include "pg/functions/fits/stored_sums.h"

#include "common/shortest_dec.h"
#include "libpq/pqformat.h"

#include "pg/common/errors.h"

PG_FUNCTION_INFO_V1(pg_mine_sums_in);
PG_FUNCTION_INFO_V1(pg_mine_sums_out);
PG_FUNCTION_INFO_V1(pg_mine_sums_receive);
PG_FUNCTION_INFO_V1(pg_mine_sums_send);

_Static_assert(sizeof(FitSums) == 15 * sizeof(double), "other fields need another SUMS_FORMAT");

static void require(bool is_valid, int code)
{
    if (!is_valid)
        FAIL(code, "Pass a value just as polyfit_sums returned it.",
             "this is not a valid polynomial_sums");
}

static size_t stored_size(int degree)
{
    return sizeof(StoredSums) + fit_bytes(degree);
}

static void check_header(long format, long degree, int code)
{
    if (format > SUMS_FORMAT)
        FAIL(code, "Install the version of pg_mine that made it, or a later one.",
             "polynomial_sums of format %ld cannot be read by this version", format);
    require(format == SUMS_FORMAT && degree >= 0 && degree <= MAX_POLYNOMIAL_DEGREE, code);
}

static StoredSums *allocate(long format, long degree, int code)
{
    check_header(format, degree, code);

    StoredSums *stored = palloc(stored_size((int)degree));
    SET_VARSIZE(stored, stored_size((int)degree));
    stored->format = (int16)format;
    stored->degree = (int16)degree;
    return stored;
}

StoredSums *stored_sums_open(Datum value)
{
    StoredSums *stored = (StoredSums *)PG_DETOAST_DATUM(value);
    int code = ERRCODE_INVALID_PARAMETER_VALUE;

    require(VARSIZE(stored) >= sizeof *stored, code);
    check_header(stored->format, stored->degree, code);
    require(VARSIZE(stored) == stored_size(stored->degree) &&
                fit_is_sound(sums_in(stored), stored->degree),
            code);
    return stored;
}

/* Sums that have overflowed are stored like those of a point that is not finite. */
Datum stored_sums_of(FunctionCallInfo fcinfo, const FitSums *sums, int degree)
{
    StoredSums *stored = allocate(SUMS_FORMAT, degree, ERRCODE_INVALID_PARAMETER_VALUE);
    FitSums *copy = memcpy(sums_in(stored), sums, fit_bytes(degree));

    if (copy->is_poisoned != 0 || !fit_is_sound(copy, degree)) {
        fit_init(copy, degree);
        copy->count = sums->count;
        copy->is_poisoned = 1;
    }
    require(fit_is_sound(copy, degree), ERRCODE_INVALID_PARAMETER_VALUE);
    PG_RETURN_POINTER(stored);
}

/* Moves past a number that ends at `end`, and past the separator that must follow it. */
static void pass_number(const char **at, const char *end, char separator)
{
    require(end > *at && *end == separator, ERRCODE_INVALID_TEXT_REPRESENTATION);
    *at = end + 1;
}

Datum pg_mine_sums_in(PG_FUNCTION_ARGS)
{
    const char *at = PG_GETARG_CSTRING(0);
    long header[2];
    char *end;

    for (size_t i = 0; i < lengthof(header); i++) {
        header[i] = strtol(at, &end, 10);
        pass_number(&at, end, ':');
    }

    StoredSums *stored = allocate(header[0], header[1], ERRCODE_INVALID_TEXT_REPRESENTATION);
    for (size_t i = 0, count = FIT_SUMS_DOUBLES(stored->degree); i < count; i++) {
        stored->numbers[i] = strtod(at, &end);
        pass_number(&at, end, i + 1 < count ? ',' : '\0');
    }
    require(fit_is_sound(sums_in(stored), stored->degree), ERRCODE_INVALID_TEXT_REPRESENTATION);
    PG_RETURN_POINTER(stored);
}

Datum pg_mine_sums_out(PG_FUNCTION_ARGS)
{
    const StoredSums *stored = stored_sums_open(PG_GETARG_DATUM(0));
    char digits[DOUBLE_SHORTEST_DECIMAL_LEN];
    StringInfoData text;

    initStringInfo(&text);
    appendStringInfo(&text, "%d:%d", stored->format, stored->degree);
    for (size_t i = 0; i < FIT_SUMS_DOUBLES(stored->degree); i++) {
        appendStringInfoChar(&text, i == 0 ? ':' : ',');
        appendBinaryStringInfo(&text, digits,
                               double_to_shortest_decimal_buf(stored->numbers[i], digits));
    }
    PG_RETURN_CSTRING(text.data);
}

Datum pg_mine_sums_receive(PG_FUNCTION_ARGS)
{
    StringInfo message = (StringInfo)PG_GETARG_POINTER(0);
    long format = pq_getmsgint(message, sizeof(int16));
    StoredSums *stored = allocate(format, pq_getmsgint(message, sizeof(int16)),
                                  ERRCODE_INVALID_BINARY_REPRESENTATION);

    for (size_t i = 0; i < FIT_SUMS_DOUBLES(stored->degree); i++)
        stored->numbers[i] = pq_getmsgfloat8(message);
    require(fit_is_sound(sums_in(stored), stored->degree), ERRCODE_INVALID_BINARY_REPRESENTATION);
    PG_RETURN_POINTER(stored);
}

Datum pg_mine_sums_send(PG_FUNCTION_ARGS)
{
    const StoredSums *stored = stored_sums_open(PG_GETARG_DATUM(0));
    StringInfoData message;

    pq_begintypsend(&message);
    pq_sendint16(&message, stored->format);
    pq_sendint16(&message, stored->degree);
    for (size_t i = 0; i < FIT_SUMS_DOUBLES(stored->degree); i++)
        pq_sendfloat8(&message, stored->numbers[i]);
    PG_RETURN_BYTEA_P(pq_endtypsend(&message));
}
