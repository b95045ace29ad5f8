/* The choice of device, and jobs on several cards of which some are busy. */
#include "unit_tests.h"

#include "device/choice.h"
#include "device/device.h"

#include <math.h>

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
        assert_int_equal(
            run_in_job(&(JobOptions){.memory_limit = MEGABYTE, .drivers = emulated_drivers},
                       run_race, race),
            MINE_OK);
        assert_int_equal(race->ended_on_gpu, race->nodes == 0);
        assert_int_equal(race->ended_on_cpu, race->nodes > 0);
    }
}

static void a_forecast_takes_the_faster_device(void **unused)
{
    JobOptions options = {.drivers = emulated_drivers};

    (void)unused;
    assert_int_equal(forecast_device(&options, 2, 1).prospect, GPU_PREFERRED);
    assert_int_equal(forecast_device(&options, 1, 2).prospect, GPU_LOSES);
    options.device = DEVICE_CPU;
    assert_int_equal(forecast_device(&options, 2, 1).prospect, GPU_LOSES);
}

/* One card is taken, one nearly full, one fills up once it is open, and the last is free. */
enum {
    TAKEN_CARD,
    FULL_CARD,
    FILLING_CARD,
    BUSY_CARDS
};

static int count_busy_cards(char *message)
{
    message[0] = '\0';
    return BUSY_CARDS + 1;
}

static MineStatus open_busy_card(Lane *lane)
{
    host_driver.open(lane);
    if (lane->card == FULL_CARD)
        lane->free_bytes = KILOBYTE;
    return lane->card == TAKEN_CARD ? MINE_DEVICE_FAILED : MINE_OK;
}

static MineStatus reserve_on_busy_card(Lane *lane, size_t bytes)
{
    return lane->card < BUSY_CARDS ? MINE_DEVICE_FULL : host_driver.reserve(lane, bytes);
}

static void use_devices(Worker *owner, void *count)
{
    Job *job = owner->job;

    devices_open_gpus(owner);
    devices_reserve(owner, MEGABYTE);
    for (int i = 0; i < job->device_count; i++) {
        assert_int_equal(job->devices[i].index, i);
        device_take_zeroed(owner, &job->devices[i], MEGABYTE);
    }
    *(int *)count = job->device_count;
    devices_close(job);
}

static void busy_cards_are_left_out_while_others_remain(void **unused)
{
    Driver busy = host_driver;
    const Driver *const drivers[] = {&busy, NULL};
    JobOptions options = {.memory_limit = 8 * MEGABYTE, .drivers = drivers};
    int count = 0;

    (void)unused;
    busy.count_cards = count_busy_cards;
    busy.open = open_busy_card;
    busy.reserve = reserve_on_busy_card;
    assert_int_equal(run_in_job(&options, use_devices, &count), MINE_OK);
    assert_int_equal(count, 1);
    options.gpu_count = 1;
    for (int *card = options.gpus; *card < BUSY_CARDS; ++*card)
        assert_int_equal(run_in_job(&options, use_devices, &count),
                         *card == TAKEN_CARD ? MINE_DEVICE_FAILED : MINE_DEVICE_FULL);
}

int run_device_tests(void)
{
    const struct CMUnitTest devices[] = {
        cmocka_unit_test(auto_follows_the_effort),
        cmocka_unit_test(a_forecast_takes_the_faster_device),
        cmocka_unit_test(busy_cards_are_left_out_while_others_remain)};

    return cmocka_run_group_tests(devices, NULL, NULL);
}
