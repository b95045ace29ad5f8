/* Takes the points out of the arguments of a transition function. */
#pragma once

#include "pg/common/errors.h"
#include "pg/functions/fits/fit_state.h"

enum {
    STATE_ARGUMENT,
    X_ARGUMENT,
    Y_ARGUMENT,
    DEGREE_ARGUMENT,
    WEIGHT_ARGUMENT
};

static inline _Noreturn void fail_on_degrees(int a, int b)
{
    BAD_ARGUMENT("Pass a constant degree, or add it to GROUP BY.",
                 "degree is both %d and %d within one group", a, b);
}

static inline int degree_argument(FunctionCallInfo fcinfo)
{
    int degree = PG_ARGISNULL(DEGREE_ARGUMENT) ? -1 : PG_GETARG_INT32(DEGREE_ARGUMENT);

    if (unlikely(degree < 0 || degree > MAX_POLYNOMIAL_DEGREE))
        BAD_ARGUMENT("The degree is the third argument, as in polyfit(x, y, 2).",
                     "degree must be from 0 to %d", MAX_POLYNOMIAL_DEGREE);
    return degree;
}

static inline int coordinate_count(FunctionCallInfo fcinfo)
{
    return PG_NARGS() > WEIGHT_ARGUMENT ? 3 : 2;
}

static inline bool lacks_coordinate(FunctionCallInfo fcinfo)
{
    return PG_ARGISNULL(X_ARGUMENT) || PG_ARGISNULL(Y_ARGUMENT) ||
           (PG_NARGS() > WEIGHT_ARGUMENT && PG_ARGISNULL(WEIGHT_ARGUMENT));
}

/* A point of weight 0 is no part of the fit, nor of its degrees of freedom. */
static inline bool has_weight(double weight)
{
    if (unlikely(weight < 0))
        BAD_ARGUMENT("A weight multiplies a squared residual. Pass 0 to leave a point out.",
                     "weight must not be negative, but is %g", weight);
    return weight != 0;
}

/* Adds the points of a row whose coordinates are arrays. */
void fit_add_arrays(FunctionCallInfo fcinfo, const FitState *state);
