/*
 * Runs every family on every back end, and again with each allocation, thread start and device call
 * failing in turn. Those on OpenCL run only if the pattern names them.
 * Usage: engine-tests [CASES [NAME-PATTERN]]
 */
#include "unit_tests.h"

#include "base/fault.h"
#include "device/choice.h"
#include "device/startup.h"
#include "device/lease.h"
#include "harness.h"
#include "mining/common/plan.h"
#include "runtime/result_queue.h"

#define CASES_PER_FAULT_CASE 40
#define MOST_FAULTS_PER_CASE 300

static int case_count = 300;

static FaultSite armed_site;
static atomic_long calls_until_fault = -1;

bool is_fault_due(FaultSite site)
{
    return site == armed_site && calls_until_fault >= 0 && calls_until_fault-- == 0;
}

typedef struct CaseRun {
    const Family *family;
    uint64_t seed;
    void *input;
    Results expected;
    Results found;
    JobOptions options;

    size_t *found_before; /* for each delivered block */
    size_t blocks;
    uint64_t gpu_launches;
} CaseRun;

static void begin_run(CaseRun *run, const Family *family, uint64_t seed, DeviceChoice device,
                      const Driver *const *drivers)
{
    Random random = {seed};

    *run = (CaseRun){family, seed, NULL, {PTHREAD_MUTEX_INITIALIZER}, {PTHREAD_MUTEX_INITIALIZER}};
    run->input = family->prepare(&random, &run->expected);
    results_keep_best(&run->expected, 0);

    JobOptions *options = &run->options;
    *options = (JobOptions){.memory_limit = 512 * MEGABYTE,
                            .device = device,
                            .drivers = drivers,

                            .eager_threads = true};
    options->threads = (int)pick(&random, 1, 4);
    options->gpu_count = (int)pick(&random, 0, 3);
    options->simd = pick(&random, SIMD_AUTO, SIMD_AVX512);
    for (Choice choice = 0; choice < CHOICE_COUNT; choice++) {
        uint32_t values = 0;

        while (choice_names[choice].values[values])
            values++;
        options->forced[choice] = chance(&random, 60) ? pick(&random, 1, values) : UNDECIDED;
    }

    /* Without this pruning some cases have countless patterns. */
    options->forced[CHOICE_BACKWARD_PRUNING] = UNDECIDED;
    options->yields_at = pick(&random, 1, 4);
    options->gpu_memory_limit = chance(&random, 50) ? 0 : 12 * MEGABYTE;
}

static void end_run(CaseRun *run)
{
    results_clear(&run->expected);
    results_clear(&run->found);
    free(run->input);
    free(run->found_before);
}

static void mine(Worker *owner, void *argument)
{
    CaseRun *run = argument;

    run->family->mine(owner, run->input, &run->found);
    result_queue_flush(owner);
}

static IdSpan widen(RowIds ids, uint32_t *storage)
{
    for (uint32_t i = 0; i < ids.count; i++)
        storage[i] = row_id(ids, i);
    return (IdSpan){storage, ids.count};
}

static void deliver(void *context, const RowBlock *block)
{
    CaseRun *run = context;
    uint32_t storage[2][MAX_RECORD];
    size_t rows = 0;
    Row row;

    run->found_before = reallocarray(run->found_before, run->blocks + 1, sizeof(size_t));
    run->found_before[run->blocks++] = run->found.count;
    for (const char *at = block->bytes; at < block->bytes + block->used; rows++) {
        at = read_row(at, &row);
        run->family->record(run->input,
                            &(Finding){widen(row.ids, storage[0]), row.count, row.antecedent_count,
                                       row.consequent_count, widen(row.other_ids, storage[1]),
                                       .group = row.group, .payload = row.payload},
                            &run->found);
    }
    assert_int_equal(rows, block->rows);
}

static void retract(void *context, uint64_t kept)
{
    CaseRun *run = context;

    results_truncate(&run->found, run->found_before[run->blocks = kept]);
}

/* A run that succeeds must have found just the expected results. */
static MineStatus execute(CaseRun *run)
{
    Job job;
    MineStatus status =
        job_init(&job, &run->options,
                 &(JobHooks){.deliver = deliver, .retract = retract, .context = run}, NULL);

    run->blocks = 0;
    results_clear(&run->found);
    if (status == MINE_OK)
        status = job_attempt(job_owner(&job), mine, run, NULL);
    job_destroy(&job);
    run->gpu_launches = job.gpu_launches;
    assert_int_equal(job.quota.used, 0);
    if (status != MINE_OK)
        return status;

    if (!run->expected.is_ranked)
        results_keep_best(&run->found, 0);
    bool agrees = run->found.count == run->expected.count;
    for (size_t i = 0; agrees && i < run->found.count; i++)
        agrees = compare_ids(run->found.records[i]->ids, run->found.records[i]->length,
                             run->expected.records[i]->ids, run->expected.records[i]->length) == 0;
    if (!agrees)
        fail_msg("seed %llu: %zu results differ from the %zu expected (%s)",
                 (unsigned long long)run->seed, run->found.count, run->expected.count,
                 job.algorithm);
    return status;
}

static void agree_with_brute_force(const Family *family, DeviceChoice device,
                                   const Driver *const *drivers)
{
    size_t results = 0;
    uint64_t launches = 0;

    for (int seed = 0; seed < case_count; seed++) {
        CaseRun run;

        begin_run(&run, family, (uint64_t)seed, device, drivers);

        MineStatus status = execute(&run);
        if (status != MINE_OK)
            fail_msg("seed %d: status %d", seed, (int)status);
        results += run.found.count;
        launches += run.gpu_launches;
        end_run(&run);
    }
    assert_true(results > 0);
    if (device != DEVICE_AUTO)
        assert_int_equal(launches > 0, device == DEVICE_GPU && !family->is_cpu_only);
    else if (family->hands_over)
        assert_true(launches > 0);
}

static bool has_card(const Driver *const *drivers)
{
    return gpu_is_usable(&(JobOptions){.drivers = drivers});
}

static void on_cpu(void **family)
{
    agree_with_brute_force(*family, DEVICE_CPU, NULL);
}

static void on_emulated_gpu(void **family)
{
    agree_with_brute_force(*family, DEVICE_GPU, emulated_drivers);
}

static void on_both(void **family)
{
    agree_with_brute_force(*family, DEVICE_AUTO,
                           has_card(cuda_drivers) ? cuda_drivers : emulated_drivers);
}

static void on_gpu(void **family)
{
    if (!has_card(cuda_drivers))
        skip();
    agree_with_brute_force(*family, DEVICE_GPU, cuda_drivers);
}

static void on_opencl(void **family)
{
    if (((const Family *)*family)->is_cpu_only)
        skip();
    assert_true(has_card(opencl_drivers));
    agree_with_brute_force(*family, DEVICE_GPU, opencl_drivers);
}

/* Returns how many faults struck. Under auto, a device's fault must not even show. */
static long inject_faults(CaseRun *run, FaultSite site)
{
    static const MineStatus statuses[] = {MINE_OUT_OF_MEMORY, MINE_THREAD_FAILED,
                                          MINE_DEVICE_FAILED};
    long struck = 0;

    armed_site = site;
    for (long call = 0;; call += 1 + call / MOST_FAULTS_PER_CASE * 8, struck++) {
        calls_until_fault = call;

        MineStatus status = execute(run);
        if (atomic_exchange(&calls_until_fault, -1) >= 0) {
            assert_int_equal(status, MINE_OK);
            return struck;
        }
        if (run->options.device == DEVICE_AUTO && site == FAULT_DEVICE)
            assert_int_equal(status, MINE_OK);
        else if (status != MINE_OK)
            assert_int_equal(status, statuses[site]);
    }
}

static void with_faults(void **family)
{
    long struck = 0;

    for (int seed = 0; seed < 3 + case_count / CASES_PER_FAULT_CASE; seed++) {
        CaseRun run;

        begin_run(&run, *family, (uint64_t)seed, seed % 3, emulated_drivers);
        for (FaultSite site = FAULT_ALLOCATION; site <= FAULT_DEVICE; site++)
            struck += inject_faults(&run, site);
        end_run(&run);
    }
    assert_true(struck > 0);
}

/* The first pass also fails each call that prepares the card, which it then forgets. */
static void with_opencl_faults(void **family)
{
    long struck = 0;

    if (((const Family *)*family)->is_cpu_only)
        skip();
    if (*family == &itemset_family)
        gpu_runtime_stop();
    armed_site = FAULT_OPENCL;

    /* A case can be empty, or draw a plan that needs no device, so more are drawn if need be. */
    for (int seed = 0; seed < 4 || (struck == 0 && seed < 100); seed++) {
        CaseRun run;

        begin_run(&run, *family, (uint64_t)seed, seed % 2 ? DEVICE_AUTO : DEVICE_GPU,
                  opencl_drivers);
        for (long call = 0; call < MOST_FAULTS_PER_CASE; call += 1 + call / 40, struck++) {
            calls_until_fault = call;

            MineStatus status = execute(&run);
            if (atomic_exchange(&calls_until_fault, -1) >= 0) {
                assert_int_equal(status, MINE_OK);
                break;
            }
            assert_true(status == MINE_OK ||
                        (run.options.device == DEVICE_GPU &&
                         (status == MINE_DEVICE_FAILED || status == MINE_DEVICE_MISSING)));
            gpu_runtime_join();
            if (!gpu_is_usable(&(JobOptions){.gpu_count = 1, .drivers = opencl_drivers}))
                gpu_runtime_stop();
        }
        assert_int_equal(execute(&run), MINE_OK);
        end_run(&run);
    }
    assert_true(struck > 0);
}

/* From an ample limit down to a hopeless one, each run is right or fails for that reason. */
static void with_tight_memory(void **family)
{
    int refusals = 0;

    for (int seed = 0; seed < 3 + case_count / CASES_PER_FAULT_CASE; seed++) {
        CaseRun run;

        begin_run(&run, *family, (uint64_t)seed, seed % 3, emulated_drivers);
        for (size_t limit = 32 * MEGABYTE; limit > 100; limit /= 3) {
            run.options.memory_limit = limit;

            MineStatus status = execute(&run);
            assert_true(status == MINE_OK || status == MINE_MEMORY_LIMIT);
            refusals += status != MINE_OK;
        }
        end_run(&run);
    }
    assert_true(refusals > 0);
}

MineStatus run_in_job(const JobOptions *options, WorkFunction function, void *argument)
{
    Job job;
    MineStatus status = job_init(&job, options, &(JobHooks){0}, NULL);

    if (status == MINE_OK)
        status = job_attempt(job_owner(&job), function, argument, NULL);
    job_destroy(&job);
    return status;
}

int main(int argc, char **argv)
{
    static const Family *const families[] = {&dataset_family,
                                             &itemset_family,
                                             &few_basket_family,
                                             &histogram_family,
                                             &rule_family,
                                             &child_job_family,
                                             &sequence_family,
                                             &many_item_sequence_family,
                                             &sequential_rule_family,
                                             &match_family,
                                             &bicluster_family,
                                             &fit_family,
                                             &related_family,
                                             &utility_family,
                                             &set_contrast_family,
                                             &sequence_contrast_family,
                                             &segment_family,
                                             &episode_family,
                                             &transition_family,
                                             &trend_family,
                                             &linear_family,
                                             &stripe_family};
    static const struct CMUnitTest ways[] = {
        cmocka_unit_test(on_cpu),      cmocka_unit_test(on_emulated_gpu),
        cmocka_unit_test(on_gpu),      cmocka_unit_test(on_both),
        cmocka_unit_test(with_faults), cmocka_unit_test(with_tight_memory),
        cmocka_unit_test(on_opencl),   cmocka_unit_test(with_opencl_faults)};
    enum {
        WAYS = sizeof ways / sizeof *ways,
        TESTS = WAYS * sizeof families / sizeof(Family *)
    };
    struct CMUnitTest engines[TESTS];
    char names[TESTS][64];

    if (argc > 1)
        case_count = (int)strtol(argv[1], NULL, 10);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    else
        cmocka_set_skip_filter("*opencl*");
    for (int i = 0; i < TESTS; i++) {
        snprintf(names[i], sizeof names[i], "%s %s", families[i / WAYS]->name, ways[i % WAYS].name);
        engines[i] = (struct CMUnitTest){names[i], ways[i % WAYS].test_func,
                                         .initial_state = (void *)families[i / WAYS]};
    }
    printf("best SIMD level: %s\n", bit_kernels(SIMD_AUTO)->name);
    atexit(lease_end);
    return run_machine_tests() + run_chunk_tests() + run_total_tests() + run_device_tests() +
           run_opencl_tests() + cmocka_run_group_tests(engines, NULL, NULL);
}
