/* What the OpenCL driver does with other kinds of card, for which the one at hand stands in. */
#include "unit_tests.h"

#include "../../opencl/cards.h"
#include "device/startup.h"
#include "device/device.h"
#include "device/hits.h"
#include "mining/fits/polyfit.h"

static const JobOptions options = {.memory_limit = 512 * MEGABYTE, .drivers = opencl_drivers};

static ClCard *first_card(void)
{
    CardList list = gpu_list_cards(&options);

    assert_true(list.count > 0);
    return cl_card(list.cards[0].number);
}

static void fit_a_line(Worker *owner, void *launches)
{
    FitStorage storage;
    Fit fit;

    devices_open_gpus(owner);
    fit_init(&storage.sums, 1);
    fit_add_on_devices(owner, &storage.sums, 1,
                       (Points){(double[]){1, 2, 3}, (double[]){5, 7, 9}, NULL, 3});
    assert_true(fit_solve(&storage.sums, 1, &fit));
    assert_true(fabs(fit.coefficients[0] * fit.coefficients[1] - 6) < 1e-9);
    *(uint64_t *)launches = owner->job->gpu_launches;
}

static void without_doubles_opencl_leaves_fits_to_the_cpu(void **unused)
{
    ClCard *card = first_card();
    bool had_doubles = card->has_doubles;
    uint64_t launches = 1;

    (void)unused;
    gpu_runtime_stop();
    card->has_doubles = false;
    assert_int_equal(run_in_job(&options, fit_a_line, &launches), MINE_OK);
    assert_int_equal(launches, 0);
    gpu_runtime_stop();
    card->has_doubles = had_doubles;
}

static void auto_takes_opencl_for_a_gpu_that_cuda_lacks(void **unused)
{
    ClCard *card = first_card();
    bool was_cpu = card->info.is_cpu;
    int cuda_cards = gpu_list_cards(&(JobOptions){.drivers = cuda_drivers}).count;

    (void)unused;
    for (int is_cpu = 0; is_cpu <= 1; is_cpu++) {
        card->info.is_cpu = is_cpu;

        CardList list = gpu_list_cards(&(JobOptions){0});
        assert_int_equal(list.count, cuda_cards > 0 ? cuda_cards : !is_cpu);
        assert_true(list.count == 0 ||
                    list.cards[0].driver == (cuda_cards > 0 ? &cuda_driver : &opencl_driver));
    }
    card->info.is_cpu = was_cpu;
}

/* The families' cases are too small for a scan of several parts and rounds, or for a full queue. */
static void scan_many(Worker *owner, void *unused)
{
    const size_t count = 5 * MEGABYTE + 3;
    uint32_t *counts = NEW(owner, uint32_t, count);
    Sums *sums = NEW(owner, Sums, count);
    HitVector hits = {0};
    Sums total = {0};

    (void)unused;
    for (size_t i = 0; i < count; i++)
        sums[i] = (Sums){counts[i] = hash_word(i) % 100, i << 20};
    devices_open_gpus(owner);
    devices_reserve(owner, 32 * count);

    Device *device = owner->job->devices;
    SumsLaunch launch = {.sums = {device_place(owner, device, sums, count * sizeof *sums)},
                         (uint32_t)count,
                         {device_take(owner, device, SUMS_SCRATCH_BYTES(count))}};
    for (int i = 0; i < 1000; i++)
        device_zero(owner, device, launch.scratch.offset, (size_t)i);
    device_launch(owner, device, &sums_kernel, &launch);
    device_fetch(owner, device, sums, launch.sums.offset, count * sizeof *sums);
    device_select(owner, device, device_place(owner, device, counts, count * sizeof *counts), count,
                  90, &hits);

    const Hit *hit = hits.data;
    for (size_t i = 0; i < count; i++) {
        assert_true(sums[i].first == total.first && sums[i].second == total.second);
        total = (Sums){total.first + counts[i], total.second + (i << 20)};
        if (counts[i] >= 90) {
            assert_true(hit < hits.data + hits.count && hit->cell == i && hit->count == counts[i]);
            hit++;
        }
    }
    assert_ptr_equal(hit, hits.data + hits.count);
}

static void opencl_scans_millions(void **unused)
{
    (void)unused;
    assert_int_equal(run_in_job(&options, scan_many, NULL), MINE_OK);
}

int run_opencl_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_doubles_opencl_leaves_fits_to_the_cpu),
        cmocka_unit_test(auto_takes_opencl_for_a_gpu_that_cuda_lacks),
        cmocka_unit_test(opencl_scans_millions)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
