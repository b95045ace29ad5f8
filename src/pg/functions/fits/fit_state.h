/*
 * The state of the fit aggregates. It is a bytea, so that it can be sent between processes and
 * servers as it is: Citus sends a state as text, and that of a float8[] would lose digits under a
 * low extra_float_digits. Its bytes are still those of a float8[], which is the type that it has
 * in the catalogs before 0.3.0. Since anyone can forge one, every function checks it first.
 */
#pragma once

#include "pg/call/call.h"

#include "mining/fits/polyfit.h"

typedef struct FitHeader {
    double format;
    double degree;
    double coordinates; /* 2, or 3 with weights */
    double capacity;    /* rows wait until there are enough to fill vectors */
    double pending;
    double gpu_launches;
    double array_seconds; /* spent on the sums of arrays */
} FitHeader;

/* After the header come the sums, and then `capacity` places for x, for y and for weights. */
typedef struct FitState {
    ArrayType *array;
    FitHeader *header;
    FitSums *sums;
    double *points;
    int degree;
    int coordinates;
    size_t capacity;
    size_t pending;
} FitState;

#define FIT_FORMAT 1
#define MOST_PENDING_ON_CPU 256
#define MOST_PENDING_POINTS 32768

_Noreturn void fail_on_forged_state(void);

/* Only there may a transition function change its state in place. */
static inline bool is_in_aggregate(FunctionCallInfo fcinfo)
{
    return fcinfo->context &&
           (IsA(fcinfo->context, AggState) || IsA(fcinfo->context, WindowAggState));
}

MemoryContext aggregate_memory(FunctionCallInfo fcinfo);
int64 checked_count(double count);

static inline size_t fit_state_doubles(int degree, int coordinates, size_t capacity)
{
    return sizeof(FitHeader) / sizeof(double) + FIT_SUMS_DOUBLES(degree) + coordinates * capacity;
}

static inline FitState fit_state_open(ArrayType *array)
{
    FitHeader *header = (FitHeader *)((char *)array + ARR_OVERHEAD_NONULLS(1));

    if (unlikely(ARR_SIZE(array) < ARR_OVERHEAD_NONULLS(1) + sizeof *header ||
                 ARR_NDIM(array) != 1 || ARR_HASNULL(array) ||
                 !(header->format == FIT_FORMAT && header->degree >= 0 &&
                   header->degree <= MAX_POLYNOMIAL_DEGREE && header->coordinates >= 2 &&
                   header->coordinates <= 3 && header->pending >= 0 &&
                   header->pending + 1 <= header->capacity &&
                   header->capacity <= MOST_PENDING_POINTS)))
        fail_on_forged_state();

    FitState state = {array,
                      header,
                      (FitSums *)(header + 1),
                      NULL,
                      (int)header->degree,
                      (int)header->coordinates,
                      (size_t)(int)header->capacity,
                      (size_t)(int)header->pending};
    if (unlikely(ARR_SIZE(array) !=
                 ARR_OVERHEAD_NONULLS(1) +
                     fit_state_doubles(state.degree, state.coordinates, state.capacity) *
                         sizeof(double)))
        fail_on_forged_state();
    state.points = (double *)state.sums + FIT_SUMS_DOUBLES(state.degree);
    return state;
}

FitState fit_state_create(int degree, int coordinates);

/* Called when the last place for a row has been filled. Returns the state, which may have moved. */
ArrayType *fit_state_make_room(FitState state);

/* Adds the state's waiting rows to `sums`, which may be its own. Returns the GPU launches. */
int64 fit_add_pending(FitSums *sums, const FitState *state);

/* Adds points on the device that pg_mine.device calls for. Returns the GPU launches. */
int64 fit_add_on_best_device(FitSums *sums, int degree, Points points);

/*
 * The choice behind that, for any fit. `avx512_seconds` is what the CPU would take at its best, and
 * `points` what a GPU must be sent, in pairs of numbers. `on_cpu` gets no worker.
 */
int64 sum_where_fastest(const char *function, size_t rows, double avx512_seconds, double points,
                        WorkFunction on_cpu, CallBody in_job, void *argument);
