/* Grows the aggregate's state, and chooses where its sums are taken. */
#include "pg/functions/fits/fit_state.h"

#include "device/choice.h"
#include "device/startup.h"
#include "pg/common/errors.h"
#include "pg/common/settings.h"

#define LEAST_CAPACITY 4
#define CAPACITY_GROWTH 4
#define POINTS_BETWEEN_CHECKS (256 * KILOBYTE)

/* What one thread takes for each power sum of a point, from `bench/run gpu_polyfit`. */
#define AVX512_SUM_SECONDS 0.45e-9

void fail_on_forged_state(void)
{
    BAD_ARGUMENT(
        "Call the aggregates, such as polyfit and linfit, and not their support functions.",
        "this is not a valid state of a fit");
}

MemoryContext aggregate_memory(FunctionCallInfo fcinfo)
{
    MemoryContext memory;

    if (!AggCheckCallContext(fcinfo, &memory))
        fail_on_forged_state();
    return memory;
}

int64 checked_count(double count)
{
    if (!(count >= 0 && count < 0x1p62))
        fail_on_forged_state();
    return (int64)count;
}

/* The state is laid out as an array of float8: the header, the sums and the pending points. */
static FitState allocate_state(FitHeader header)
{
    size_t count =
        fit_state_doubles((int)header.degree, (int)header.coordinates, (size_t)header.capacity);
    size_t size = ARR_OVERHEAD_NONULLS(1) + count * sizeof(double);
    ArrayType *array = palloc0(size);

    SET_VARSIZE(array, size);
    array->ndim = 1;
    array->elemtype = FLOAT8OID;
    ARR_DIMS(array)[0] = (int)count;
    ARR_LBOUND(array)[0] = 1;
    memcpy(ARR_DATA_PTR(array), &header, sizeof header);
    return fit_state_open(array);
}

FitState fit_state_create(int degree, int coordinates)
{
    /* palloc rounds up to a power of two, so rows get what would be left over. */
    size_t least = ARR_OVERHEAD_NONULLS(1) +
                   fit_state_doubles(degree, coordinates, LEAST_CAPACITY) * sizeof(double);
    size_t capacity =
        LEAST_CAPACITY + (power_of_two_from(least) - least) / (coordinates * sizeof(double));
    FitState state = allocate_state((FitHeader){FIT_FORMAT, degree, coordinates, (double)capacity});

    fit_init(state.sums, degree);
    return state;
}

int64 fit_add_pending(FitSums *sums, const FitState *state)
{
    const double *x = state->points;

    return fit_add_on_best_device(sums, state->degree,
                                  (Points){x, x + state->capacity,
                                           state->coordinates == 3 ? x + 2 * state->capacity : NULL,
                                           state->pending});
}

ArrayType *fit_state_make_room(FitState state)
{
    size_t most = current_device() == DEVICE_GPU ? MOST_PENDING_POINTS : MOST_PENDING_ON_CPU;
    size_t grown = Min(CAPACITY_GROWTH * state.capacity, most);

    state.header->gpu_launches += (double)fit_add_pending(state.sums, &state);
    state.header->pending = 0;

    /* A group's buffer stays smaller than the rows that it has had. */
    if (grown <= state.capacity || !(state.sums->count >= 2 * (double)grown))
        return state.array;

    FitHeader header = *state.header;
    header.capacity = (double)grown;

    FitState larger = allocate_state(header);
    memcpy(larger.sums, state.sums, fit_bytes(state.degree));
    return larger.array;
}

typedef struct Summing {
    FitSums *sums;
    int degree;
    Points points;
} Summing;

static void sum_on_cpu(Worker *unused, void *argument)
{
    const Summing *summing = argument;
    SimdLevel level = current_simd_level();

    for (size_t first = 0; first < summing->points.count; first += POINTS_BETWEEN_CHECKS) {
        fit_add(summing->sums, summing->degree,
                points_piece(summing->points, first, POINTS_BETWEEN_CHECKS), level);
        CHECK_FOR_INTERRUPTS();
    }
}

/* Works on a copy, so that the CPU can start over if the GPU fails half way. */
static void sum_on_gpu(Worker *owner, void *argument)
{
    const Summing *summing = argument;
    size_t size = fit_bytes(summing->degree);
    FitStorage copy;

    memcpy(&copy, summing->sums, size);
    fit_add_on_devices(owner, &copy.sums, summing->degree, summing->points);
    memcpy(summing->sums, &copy, size);
}

/* A job is made only for the GPU, as it needs one for its memory and its failures. */
static void sum_in_job(Call *call, void *summing)
{
    JobOptions *options = &call->job.options;

    gpu_runtime_await(call->owner);

    /* Two lanes on a card let one piece be copied while another is summed. */
    CardList list = gpu_list_cards(options);
    for (int i = 0; i < Min(2 * list.count, MAX_LISTED_GPUS); i++) {
        options->gpus[i] = list.cards[i % list.count].id;
        options->gpu_count = i + 1;
    }
    run_on_best_device(call->owner,
                       (DevicePlan){sum_on_cpu, sum_on_gpu, summing, GPU_PREFERRED, 0});
}

static bool gpu_wins(double avx512_seconds, double points)
{
    JobOptions options = current_job_options();
    const CostProfile *costs = gpu_costs(&options);
    SimdLevel level = current_simd_level();
    double slowdown = level == SIMD_AVX512 ? 1 : level == SIMD_AVX2 ? 1.5 : 10;
    double on_gpu = costs->power_sums.call + points * costs->power_sums.point;

    return forecast_device(&options, avx512_seconds * slowdown, on_gpu).prospect == GPU_PREFERRED;
}

/*
 * Most rows come in pieces too small for any GPU, and those must not pay for a look at the
 * settings.
 */
int64 sum_where_fastest(const char *function, size_t rows, double avx512_seconds, double points,
                        WorkFunction on_cpu, CallBody in_job, void *argument)
{
    DeviceChoice device = current_device();

    if (rows == 0 || device == DEVICE_CPU ||
        (device == DEVICE_AUTO &&
         (rows <= MOST_PENDING_ON_CPU || !gpu_wins(avx512_seconds, points)))) {
        on_cpu(NULL, argument);
        return 0;
    }

    JobOptions options = current_job_options();
    options.threads = 1;
    return run_job(function, &options, in_job, argument);
}

int64 fit_add_on_best_device(FitSums *sums, int degree, Points points)
{
    double count = (double)points.count;

    return sum_where_fastest("polyfit", points.count,
                             count * POWER_SUM_COUNT(degree) * AVX512_SUM_SECONDS, count,
                             sum_on_cpu, sum_in_job, &(Summing){sums, degree, points});
}
