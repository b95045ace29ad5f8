/* Asks the CUDA runtime about cards. Nothing here launches work, so tests can fake the runtime. */
#include "cards.cuh"

#include <stdio.h>

#include "launch.cuh"

namespace
{

constexpr int OLDEST_CAPABILITY = 75;

/* After these, every later call of the process fails. Older headers lack a name for some. */
constexpr int STICKY_ERRORS[] = {
    cudaErrorECCUncorrectable,
    226, /* Contained */
    cudaErrorIllegalAddress,
    cudaErrorLaunchTimeout,
    cudaErrorAssert,
    cudaErrorHardwareStackError,
    cudaErrorIllegalInstruction,
    cudaErrorMisalignedAddress,
    cudaErrorInvalidAddressSpace,
    cudaErrorInvalidPc,
    cudaErrorLaunchFailure,
    721, /* TensorMemoryLeak */
    cudaErrorMpsClientTerminated,
    cudaErrorExternalDevice,
};

int sticky_error;

/* A bit for each card on which this process has a context. */
uint64_t taken_cards;

void refuse(CardInfo *info, const char *format, const char *reason)
{
    info->usable = false;
    snprintf(info->detail, sizeof info->detail, format, reason);
    cudaGetLastError();
}

void describe_hardware(int card, CardInfo *info)
{
    cudaDeviceProp properties;
    cudaError_t error = cudaGetDeviceProperties(&properties, card);

    *info = CardInfo{};
    if (error != cudaSuccess)
        return refuse(info, "%s", cudaGetErrorString(error));
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->memory_bytes = properties.totalGlobalMem;
    info->usable = 10 * properties.major + properties.minor >= OLDEST_CAPABILITY;
    snprintf(info->detail, sizeof info->detail, "compute capability %d.%d%s", properties.major,
             properties.minor, info->usable ? "" : " is older than 7.5");
}

/* An exclusive card serves one process. Only taking it shows whether that can be this one. */
void check_compute_mode(int card, CardInfo *info)
{
    int mode = cudaComputeModeDefault;
    cudaError_t error = cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, card);

    if (error != cudaSuccess)
        refuse(info, "%s", cudaGetErrorString(error));
    else if (mode == cudaComputeModeProhibited)
        refuse(info, "its compute mode is %s", "prohibited");
    else if (mode != cudaComputeModeDefault && (error = take_card(card)) != cudaSuccess)
        refuse(info, "its compute mode is exclusive, and this session cannot have it (%s)",
               cudaGetErrorString(error));
}

} // namespace

cudaError_t take_card(int card)
{
    cudaError_t error = cudaSetDevice(card);

    if (error == cudaSuccess && card < 64)
        taken_cards |= uint64_t{1} << card;
    return error;
}

void release_cards()
{
    for (; taken_cards != 0; taken_cards &= taken_cards - 1) {
        if (cudaSetDevice(__builtin_ctzll(taken_cards)) == cudaSuccess)
            cudaDeviceReset();
        cudaGetLastError();
    }
}

int count_cards(char *message)
{
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);

    if (error == cudaSuccess)
        return count;
    cudaGetLastError();
    snprintf(message, DRIVER_MESSAGE_SIZE, "%s",
             error == cudaErrorInsufficientDriver
                 ? "no NVIDIA driver, or one too old for this build"
                 : cudaGetErrorString(error));
    return 0;
}

void describe_card(int card, CardInfo *info)
{
    /* Asking about the hardware takes milliseconds, and the answer never changes. */
    static CardInfo known[MAX_LISTED_GPUS];

    if (card >= MAX_LISTED_GPUS) {
        describe_hardware(card, info);
    } else {
        if (!known[card].usable)
            describe_hardware(card, &known[card]);
        *info = known[card];
    }
    if (int error = __atomic_load_n(&sticky_error, __ATOMIC_RELAXED))
        refuse(info, "it failed in this session (%s); reconnect to use it again",
               cudaGetErrorString((cudaError_t)error));
    else if (info->usable)
        check_compute_mode(card, info);
}

MineStatus status_of(Lane *lane, cudaError_t error)
{
    if (error == cudaSuccess)
        return MINE_OK;
    for (int sticky : STICKY_ERRORS)
        if (error == sticky)
            __atomic_store_n(&sticky_error, sticky, __ATOMIC_RELAXED);
    cudaGetLastError();
    snprintf(lane->message, sizeof lane->message, "GPU %d: %s", lane->card,
             cudaGetErrorString(error));
    return error == cudaErrorMemoryAllocation ? MINE_DEVICE_FULL : MINE_DEVICE_FAILED;
}

/*
 * The card must have the 1-bit instruction, and the kernel that it was given must use it. A card
 * can run code that was compiled for an older architecture, in which that kernel is empty.
 */
cudaError_t find_tensor_cores(Lane *lane)
{
    int major = 0;
    int compiled_for = 0;
    cudaError_t error =
        cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, lane->card);

    if (error == cudaSuccess)
        error = tensor_kernel_architecture(&compiled_for);
    lane->has_tensor_cores = HAS_BIT_TENSORS(10 * major) && HAS_BIT_TENSORS(compiled_for);
    return error;
}
