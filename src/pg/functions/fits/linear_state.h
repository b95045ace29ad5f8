/*
 * The state of linfit. It is a bytea for the reasons that fit_state.h gives, and is checked
 * likewise. Rows wait in it until there are enough to fill vectors, or a GPU. The sums of many
 * variables take far more memory than a few rows, so a state gets them only once its rows are as
 * large.
 */
#pragma once

#include "pg/common/compat.h"

#include "mining/fits/linear.h"

typedef struct LinearState {
    int32 varlena_header;
    uint32 format;
    uint32 variables;
    uint32 has_sums;
    uint32 capacity;
    uint32 pending;
    int64 gpu_launches;
    double numbers[]; /* any sums, and then `capacity` places for each variable, y and the weight */
} LinearState;

LinearState *linear_state_create(int variables);

/* Fails unless it is sound. The result is a copy, unless the state is an aggregate's own. */
LinearState *linear_state_open(FunctionCallInfo fcinfo, int argument, bool may_change);

/* These two return the state, which may have moved. A row is its variables, y and its weight. */
LinearState *linear_state_add(LinearState *state, const double *x, double y, double weight);
LinearState *linear_state_merge(LinearState *state, const LinearState *other);

/* The sums of all its rows, in the current context. It adds to `gpu_launches`. */
LinearSums *linear_state_total(const LinearState *state, int64 *gpu_launches);
