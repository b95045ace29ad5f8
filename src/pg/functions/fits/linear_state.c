/* Grows the state of linfit, and chooses where its sums are taken. */
#include "pg/functions/fits/linear_state.h"

#include "device/choice.h"
#include "pg/call/call.h"
#include "pg/common/settings.h"
#include "pg/functions/fits/fit_state.h"

#define LINEAR_FORMAT 0x4C494E01
#define FIRST_CAPACITY 4

/*
 * With so many variables, a row takes the CPU far longer than its upload, so batches may be this
 * large.
 */
#define VARIABLES_FOR_GPU 20
#define MOST_PENDING_BYTES (2 * MEGABYTE)

/* What one thread takes for each product of a row, from `bench/run linfit`. */
#define AVX512_PRODUCT_SECONDS 0.8e-9

static size_t row_bytes(size_t variables)
{
    return (variables + 2) * sizeof(double);
}

static size_t sums_bytes(const LinearState *state)
{
    return state->has_sums ? linear_bytes((int)state->variables) : 0;
}

static size_t state_bytes(const LinearState *state)
{
    return sizeof *state + sums_bytes(state) + state->capacity * row_bytes(state->variables);
}

static Observations pending_rows(const LinearState *state)
{
    return (Observations){state->numbers + sums_bytes(state) / sizeof(double), state->capacity,
                          state->pending, (int)state->variables};
}

static LinearState *allocate_state(const LinearState *header)
{
    LinearState *state = palloc0(state_bytes(header));

    *state = *header;
    SET_VARSIZE(state, state_bytes(header));
    return state;
}

LinearState *linear_state_create(int variables)
{
    return allocate_state(&(LinearState){0, LINEAR_FORMAT, variables, false, FIRST_CAPACITY});
}

LinearState *linear_state_open(FunctionCallInfo fcinfo, int argument, bool may_change)
{
    LinearState *state = (LinearState *)PG_GETARG_RAW_VARLENA_P(argument);

    if (VARATT_IS_EXTENDED(state) || !PointerIsAligned(state, double) ||
        (may_change && !is_in_aggregate(fcinfo)))
        state = (LinearState *)PG_GETARG_BYTEA_P_COPY(argument);
    if (unlikely(VARSIZE(state) < sizeof *state || state->format != LINEAR_FORMAT ||
                 state->variables > MAX_VARIABLES || state->pending >= state->capacity ||
                 VARSIZE(state) != state_bytes(state) || state->gpu_launches >> 60 != 0))
        fail_on_forged_state();
    return state;
}

typedef struct Summing {
    LinearSums *sums;
    Observations rows;
} Summing;

static void sum_on_cpu(Worker *unused, void *argument)
{
    const Summing *summing = argument;

    linear_add(summing->sums, summing->rows, current_simd_level());
}

/* Works on a copy, so that the CPU can start over if the GPU fails half way. */
static void sum_on_gpu(Worker *owner, void *argument)
{
    const Summing *summing = argument;
    size_t size = linear_bytes(summing->rows.variables);
    LinearSums *copy = memcpy(job_alloc(owner, size, 1), summing->sums, size);

    linear_add_on_device(owner, copy, summing->rows);
    memcpy(summing->sums, copy, size);
}

static void sum_in_job(Call *call, void *summing)
{
    run_on_best_device(call->owner,
                       (DevicePlan){sum_on_cpu, sum_on_gpu, summing, GPU_PREFERRED, 0});
}

/* Returns the GPU launches. */
static int64 add_on_best_device(LinearSums *sums, Observations rows)
{
    double products = (double)(rows.count * product_count(rows.variables));
    double points = (double)rows.count * (rows.variables + 2) / 2; /* a point is two numbers */

    return sum_where_fastest("linfit", rows.count, products * AVX512_PRODUCT_SECONDS, points,
                             sum_on_cpu, sum_in_job, &(Summing){sums, rows});
}

/* A state with the same sums and rows, but with this room. */
static LinearState *resized(const LinearState *state, bool has_sums, size_t capacity)
{
    LinearState header = *state;

    header.has_sums = has_sums;
    header.capacity = (uint32)capacity;

    LinearState *larger = allocate_state(&header);
    memcpy(larger->numbers, state->numbers, sums_bytes(state));
    for (int i = 0; i < (int)state->variables + 2; i++)
        memcpy((double *)observed_column(pending_rows(larger), i),
               observed_column(pending_rows(state), i), state->pending * sizeof(double));
    return larger;
}

static LinearState *make_room(LinearState *state)
{
    size_t doubled = 2 * (size_t)state->capacity;
    bool may_use_gpu = current_device() == DEVICE_GPU ||
                       (current_device() == DEVICE_AUTO && state->variables >= VARIABLES_FOR_GPU);
    size_t most =
        may_use_gpu ? MOST_PENDING_BYTES / row_bytes(state->variables) : MOST_PENDING_ON_CPU;

    if (!state->has_sums &&
        doubled * row_bytes(state->variables) < linear_bytes((int)state->variables))
        return resized(state, false, doubled);
    if (!state->has_sums)
        state = resized(state, true, state->capacity);

    LinearSums *sums = (LinearSums *)state->numbers;
    state->gpu_launches += add_on_best_device(sums, pending_rows(state));
    state->pending = 0;

    /* A group's buffer stays smaller than the rows that it has had. */
    return doubled <= most && sums->count >= 2 * (double)doubled ? resized(state, true, doubled)
                                                                 : state;
}

LinearState *linear_state_add(LinearState *state, const double *x, double y, double weight)
{
    double *place = (double *)pending_rows(state).values + state->pending;
    size_t capacity = state->capacity;

    for (size_t i = 0; i < state->variables; i++, place += capacity)
        *place = x[i];
    place[0] = y;
    place[capacity] = weight;
    return likely(++state->pending < capacity) ? state : make_room(state);
}

LinearState *linear_state_merge(LinearState *state, const LinearState *other)
{
    Observations rows = pending_rows(other);
    double row[MAX_VARIABLES + 2];

    if (other->has_sums) {
        state = state->has_sums ? state : resized(state, true, state->capacity);
        linear_merge((LinearSums *)state->numbers, (const LinearSums *)other->numbers,
                     rows.variables);
    }
    state->gpu_launches += other->gpu_launches;
    for (size_t at = 0; at < rows.count; at++) {
        for (int i = 0; i < rows.variables + 2; i++)
            row[i] = observed_column(rows, i)[at];
        state = linear_state_add(state, row, row[rows.variables], row[rows.variables + 1]);
    }
    return state;
}

LinearSums *linear_state_total(const LinearState *state, int64 *gpu_launches)
{
    LinearSums *sums = palloc0(linear_bytes((int)state->variables));

    memcpy(sums, state->numbers, sums_bytes(state));
    *gpu_launches = state->gpu_launches + add_on_best_device(sums, pending_rows(state));
    return sums;
}
