/* What can be done with a polynomial_sums: its merge, and the functions that solve it. */
#include "pg/functions/fits/stored_sums.h"

#include "mining/fits/student.h"
#include "pg/common/errors.h"
#include "pg/functions/fits/fit_results.h"
#include "pg/output/records.h"

PG_FUNCTION_INFO_V1(pg_mine_polyfit_merge);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_solve);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_degrees);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_interval);

#define DEFAULT_LEVEL 0.95

Datum pg_mine_polyfit_merge(PG_FUNCTION_ARGS)
{
    const StoredSums *first = stored_sums_open(PG_GETARG_DATUM(0));
    const StoredSums *second = stored_sums_open(PG_GETARG_DATUM(1));
    FitStorage merged;

    if (first->degree != second->degree)
        BAD_ARGUMENT(
            "Take all sums with the highest degree that you need, and solve for lower ones.",
            "sums of degree %d and %d cannot be merged", first->degree, second->degree);
    memcpy(&merged, sums_in(first), fit_bytes(first->degree));
    fit_merge(&merged.sums, sums_in(second), first->degree);
    return stored_sums_of(fcinfo, &merged.sums, first->degree);
}

/* Gives the sums of the first argument, for the degree in another. Returns that. */
static int sums_for_degree(FunctionCallInfo fcinfo, int argument, FitSums *sums)
{
    const StoredSums *stored = stored_sums_open(PG_GETARG_DATUM(0));
    int degree = PG_ARGISNULL(argument) ? stored->degree : PG_GETARG_INT32(argument);

    if (degree < 0 || degree > stored->degree)
        BAD_ARGUMENT("A higher degree needs polyfit_sums of that degree, from the points.",
                     "degree must be from 0 to %d for these sums", stored->degree);
    fit_lower(sums_in(stored), stored->degree, degree, sums);
    return degree;
}

Datum pg_mine_polyfit_solve(PG_FUNCTION_ARGS)
{
    FitStorage lower;

    if (PG_ARGISNULL(0))
        PG_RETURN_NULL();
    return model_of(fcinfo, &lower.sums, sums_for_degree(fcinfo, 1, &lower.sums));
}

/*
 * A degree that the points do not determine has no measures, and one that meets them all has few.
 */
static void put_degree(FunctionCallInfo fcinfo, const FitSums *sums, int degree)
{
    Fit fit = {0};
    bool is_determined = fit_solve(sums, degree, &fit);
    double n = sums->count;
    double freedom = n - degree - 1;

    /* Twice the negative logarithm of the likelihood, if the errors are normal. */
    double deviance = n * (log(2 * M_PI * freedom / n) + 2 * log(fit.residual_sd) + 1);
    NullableDatum fields[] = {
        field(Int32GetDatum(degree)),
        {Float8GetDatum(fit.r2), !is_determined},
        {Float8GetDatum(1 - (1 - fit.r2) * (n - 1) / freedom), !fit.has_errors},
        {Float8GetDatum(fit.residual_sd), !fit.has_errors},
        {Float8GetDatum(deviance + 2 * (degree + 1)), !fit.has_errors},
        {Float8GetDatum(deviance + log(n) * (degree + 1)), !fit.has_errors},
    };

    put_record(fcinfo, fields, lengthof(fields));
}

Datum pg_mine_polyfit_degrees(PG_FUNCTION_ARGS)
{
    const StoredSums *stored = stored_sums_open(PG_GETARG_DATUM(0));
    FitStorage lower;

    begin_records(fcinfo);
    for (int degree = 0; degree <= stored->degree; degree++) {
        fit_lower(sums_in(stored), stored->degree, degree, &lower.sums);
        put_degree(fcinfo, &lower.sums, degree);
    }
    return (Datum)0;
}

/* A band asks for the same bound at many x. */
static double remembered_bound(double level, double freedom)
{
    static double last_level, last_freedom, bound;

    if (level != last_level || freedom != last_freedom)
        bound = student_bound(level, freedom);
    last_level = level;
    last_freedom = freedom;
    return bound;
}

Datum pg_mine_polyfit_interval(PG_FUNCTION_ARGS)
{
    double level = PG_ARGISNULL(2) ? DEFAULT_LEVEL : PG_GETARG_FLOAT8(2);
    bool has_weight = PG_NARGS() > 4 && !PG_ARGISNULL(4);
    double weight = has_weight ? PG_GETARG_FLOAT8(4) : 1;
    NullableDatum fields[] = {NULL_FIELD, NULL_FIELD, NULL_FIELD, NULL_FIELD, NULL_FIELD};
    FitStorage lower;
    Prediction at;

    if (!(level > 0 && level < 1))
        BAD_ARGUMENT("For 95% pass 0.95.", "level must lie between 0 and 1, not %g", level);
    if (!(weight > 0))
        BAD_ARGUMENT("Pass the weight that a point at this x would have had in the fit.",
                     "weight must be above 0, not %g", weight);

    int degree = PG_ARGISNULL(0) || PG_ARGISNULL(1) ? -1 : sums_for_degree(fcinfo, 3, &lower.sums);
    if (degree < 0 || !fit_predict(&lower.sums, degree, PG_GETARG_FLOAT8(1), weight, &at))
        return make_record(fcinfo, fields, lengthof(fields));

    double bound = remembered_bound(level, fmax(lower.sums.count - degree - 1, 1));
    double offsets[] = {0, -at.fit_error, at.fit_error, -at.point_error, at.point_error};
    for (size_t i = 0; i < (at.has_errors ? lengthof(fields) : 1); i++)
        fields[i] = field(Float8GetDatum(at.value + bound * offsets[i]));

    /* The weights say how far points scatter, and nothing tells what the new one's would be. */
    if (!has_weight && fit_is_weighted(&lower.sums))
        fields[3] = fields[4] = NULL_FIELD;
    return make_record(fcinfo, fields, lengthof(fields));
}
