/* The driver's verdicts on cards that no test machine has, from a fake CUDA runtime. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
#include <cmocka.h>
}

#include "cards.cuh"

static struct {
    int major;
    int compiled_for;
    cudaComputeMode mode;
    cudaError_t taking;
} fake;

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int)
{
    *properties = cudaDeviceProp{};
    properties->major = 9;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int)
{
    *value = attribute == cudaDevAttrComputeMode ? fake.mode : fake.major;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int)
{
    return fake.taking;
}

cudaError_t cudaDeviceReset()
{
    return cudaSuccess;
}

cudaError_t tensor_kernel_architecture(int *architecture)
{
    *architecture = fake.compiled_for;
    return fake.compiled_for > 0 ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}

static bool is_usable(cudaComputeMode mode, cudaError_t taking)
{
    CardInfo info;

    fake.mode = mode;
    fake.taking = taking;
    describe_card(0, &info);
    return info.usable;
}

static void compute_modes(void **)
{
    assert_true(is_usable(cudaComputeModeDefault, cudaSuccess));
    assert_false(is_usable(cudaComputeModeProhibited, cudaSuccess));
    assert_false(is_usable(cudaComputeModeExclusiveProcess, cudaErrorDevicesUnavailable));
    assert_true(is_usable(cudaComputeModeExclusiveProcess, cudaSuccess));
}

static bool takes_tensor_tiles(int major, int compiled_for)
{
    Lane lane = {};

    fake.major = major;
    fake.compiled_for = compiled_for;
    assert_int_equal(find_tensor_cores(&lane) == cudaSuccess, compiled_for > 0);
    return lane.has_tensor_cores;
}

static void tensor_tiles_need_the_card_and_the_kernel(void **)
{
    assert_true(takes_tensor_tiles(8, 80));
    assert_true(takes_tensor_tiles(9, 80));
    assert_true(takes_tensor_tiles(9, 90));
    assert_false(takes_tensor_tiles(7, 75));
    assert_false(takes_tensor_tiles(9, 75));
    assert_false(takes_tensor_tiles(10, 90));
    assert_false(takes_tensor_tiles(12, 120));
    assert_false(takes_tensor_tiles(8, 0));
}

/* A sticky error lasts as long as its process does. */
static bool is_usable_after(int error)
{
    Lane lane = {};
    int status;

    if (fork() == 0) {
        status_of(&lane, (cudaError_t)error);
        _exit(is_usable(cudaComputeModeDefault, cudaSuccess));
    }
    wait(&status);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void sticky_errors(void **)
{
    const int fatal[] = {214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};

    for (int error : fatal)
        assert_false(is_usable_after(error));
    assert_true(is_usable_after(cudaErrorMemoryAllocation));
    assert_true(is_usable_after(cudaErrorDevicesUnavailable));
}

int main()
{
    const CMUnitTest cards[] = {cmocka_unit_test(compute_modes),
                                cmocka_unit_test(tensor_tiles_need_the_card_and_the_kernel),
                                cmocka_unit_test(sticky_errors)};

    return cmocka_run_group_tests(cards, NULL, NULL);
}
