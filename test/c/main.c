/*
 * Runs every family on every back end, and again with each allocation, thread start and device call
 * failing in turn. Usage: engine-tests [CASES [NAME-PATTERN]]
 */
#include "unit_tests.h"

#include "base/fault.h"
#include "device/choice.h"
#include "device/runtime.h"
#include "harness.h"

#define CASES_PER_FAULT_CASE 40
#define MOST_FAULTS_PER_CASE 300

static int case_count = 300;

static FaultSite armed_site;
static atomic_long calls_until_fault = -1;

bool fault_strikes(FaultSite site)
{
    return site == armed_site && calls_until_fault >= 0 && calls_until_fault-- == 0;
}

typedef struct Run {
    const Family *family;
    uint64_t seed;
    void *input;
    Results expected;
    Results found;
    JobOptions options;
    uint64_t gpu_launches;
} Run;

static void begin_run(Run *run, const Family *family, uint64_t seed, DeviceChoice device,
                      bool emulates)
{
    Random random = {seed};

    *run = (Run){family, seed, NULL, {PTHREAD_MUTEX_INITIALIZER}, {PTHREAD_MUTEX_INITIALIZER}};
    run->input = family->prepare(&random, &run->expected);
    results_keep_best(&run->expected, 0);

    JobOptions *options = &run->options;
    *options = (JobOptions){.memory_limit = 512 * MEGABYTE,
                            .device = device,
                            .emulate_gpu = emulates,
                            .eager_threads = true};
    options->threads = (int)pick(&random, 1, 4);
    options->gpu_count = (int)pick(&random, 0, 3);
    options->simd = pick(&random, SIMD_AUTO, SIMD_AVX512);
    options->product_kernel = pick(&random, PRODUCT_AUTO, PRODUCT_CANDIDATE);
    options->representation = pick(&random, REPRESENTATION_AUTO, REPRESENTATION_LISTS);
    options->apriori_counting = pick(&random, APRIORI_AUTO, APRIORI_BITMAPS);
    options->spam_mode = pick(&random, SPAM_AUTO, SPAM_TRANSACTION_WISE);
    options->bibit_route = pick(&random, ROUTE_AUTO, ROUTE_COLUMNS);
    options->transfer = pick(&random, TRANSFER_PINNED, TRANSFER_MAPPED);
    options->gpu_memory_limit = chance(&random, 50) ? 0 : 12 * MEGABYTE;
}

static void end_run(Run *run)
{
    results_clear(&run->expected);
    results_clear(&run->found);
    free(run->input);
}

static void mine(Worker *owner, void *argument)
{
    Run *run = argument;

    run->family->mine(owner, run->input, &run->found);
}

static void discard(void *run)
{
    results_clear(&((Run *)run)->found);
}

/* A run that succeeds must have found just the expected results. */
static MineStatus execute(Run *run)
{
    Job job;
    MineStatus status =
        job_init(&job, &run->options, &(JobHooks){.discard = discard, .context = run});

    results_clear(&run->found);
    if (status == MINE_OK)
        status = job_attempt(job_owner(&job), mine, run, NULL);
    job_destroy(&job);
    run->gpu_launches = job.gpu_launches;
    assert_int_equal(job.budget.used, 0);
    if (status != MINE_OK)
        return status;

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

static void agree_with_brute_force(const Family *family, DeviceChoice device, bool emulates)
{
    size_t results = 0;
    uint64_t launches = 0;

    for (int seed = 0; seed < case_count; seed++) {
        Run run;

        begin_run(&run, family, (uint64_t)seed, device, emulates);

        MineStatus status = execute(&run);
        if (status != MINE_OK)
            fail_msg("seed %d: status %d", seed, (int)status);
        results += run.found.count;
        launches += run.gpu_launches;
        end_run(&run);
    }
    assert_true(results > 0);
    assert_int_equal(launches > 0, device == DEVICE_GPU && !family->is_cpu_only);
}

static void on_cpu(void **family)
{
    agree_with_brute_force(*family, DEVICE_CPU, false);
}

static void on_emulated_gpu(void **family)
{
    agree_with_brute_force(*family, DEVICE_GPU, true);
}

static void on_gpu(void **family)
{
    if (!gpu_is_usable(&(JobOptions){0}))
        skip();
    agree_with_brute_force(*family, DEVICE_GPU, false);
}

/* Returns how many faults struck. Under auto, a device's fault must not even show. */
static long inject_faults(Run *run, FaultSite site)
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
        Run run;

        begin_run(&run, *family, (uint64_t)seed, seed % 3, true);
        for (FaultSite site = FAULT_ALLOCATION; site <= FAULT_DEVICE; site++)
            struck += inject_faults(&run, site);
        end_run(&run);
    }
    assert_true(struck > 0);
}

/* From an ample limit down to a hopeless one, each run is right or fails for that reason. */
static void with_tight_memory(void **family)
{
    int refusals = 0;

    for (int seed = 0; seed < 3 + case_count / CASES_PER_FAULT_CASE; seed++) {
        Run run;

        begin_run(&run, *family, (uint64_t)seed, seed % 3, true);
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

typedef struct Race {
    size_t nodes; /* that the CPU gets through at once, each a second on the GPU */
    double cpu_seconds;
    bool ended_on_cpu;
    bool ended_on_gpu;
} Race;

static void race_on_cpu(Worker *owner, void *argument)
{
    Race *race = argument;

    job_note_nodes(owner, race->nodes, 0);
    for (double end = clock_seconds() + race->cpu_seconds; clock_seconds() < end;)
        job_poll(owner);
    race->ended_on_cpu = true;
}

static void race_on_gpu(Worker *owner, void *race)
{
    ((Race *)race)->ended_on_gpu = owner->job->device_count > 0;
}

static void run_race(Worker *owner, void *race)
{
    run_on_best_device(owner,
                       (DevicePlan){race_on_cpu, race_on_gpu, race, GPU_MAY_WIN, 0, {[NODES] = 1}});
}

static void auto_follows_the_effort(void **unused)
{
    Race races[] = {{0, INFINITY}, {1000000, 0.1}};

    (void)unused;
    for (Race *race = races; race < races + 2; race++) {
        Job job;

        job_init(&job, &(JobOptions){.memory_limit = MEGABYTE, .emulate_gpu = true},
                 &(JobHooks){0});
        assert_int_equal(job_attempt(job_owner(&job), run_race, race, NULL), MINE_OK);
        job_destroy(&job);
        assert_int_equal(race->ended_on_gpu, race->nodes == 0);
        assert_int_equal(race->ended_on_cpu, race->nodes > 0);
    }
}

int main(int argc, char **argv)
{
    static const Family *const families[] = {
        &grouping_family,        &itemset_family, &census_family,    &rule_family, &sequence_family,
        &sequential_rule_family, &match_family,   &bicluster_family, &fit_family};
    static const struct CMUnitTest ways[] = {
        cmocka_unit_test(on_cpu), cmocka_unit_test(on_emulated_gpu), cmocka_unit_test(on_gpu),
        cmocka_unit_test(with_faults), cmocka_unit_test(with_tight_memory)};
    enum {
        WAYS = sizeof ways / sizeof *ways,
        TESTS = WAYS * sizeof families / sizeof(Family *)
    };
    struct CMUnitTest engines[TESTS + 1] = {[TESTS] = cmocka_unit_test(auto_follows_the_effort)};
    char names[TESTS][64];

    if (argc > 1)
        case_count = (int)strtol(argv[1], NULL, 10);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    for (int i = 0; i < TESTS; i++) {
        snprintf(names[i], sizeof names[i], "%s %s", families[i / WAYS]->name, ways[i % WAYS].name);
        engines[i] = (struct CMUnitTest){names[i], ways[i % WAYS].test_func,
                                         .initial_state = (void *)families[i / WAYS]};
    }
    printf("best SIMD level: %s\n", bit_kernels(SIMD_AUTO)->name);
    return run_machine_tests() + cmocka_run_group_tests(engines, NULL, NULL);
}
