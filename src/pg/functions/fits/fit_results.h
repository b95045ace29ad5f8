/* What the fit functions make of power sums. */
#pragma once

#include "pg/common/compat.h"

#include "mining/fits/polyfit.h"

/* Each returns the function's value, which may be NULL. */
typedef Datum (*FitResult)(FunctionCallInfo fcinfo, const FitSums *sums, int degree);

Datum coefficients_of(FunctionCallInfo fcinfo, const FitSums *sums, int degree);
Datum model_of(FunctionCallInfo fcinfo, const FitSums *sums, int degree);

/* Tells mine_last_run() of an aggregate that has summed so many points, on the CPU. */
void record_fit(const char *function, double count, size_t bytes);
