/* The kernels that this driver has, under the names that their families give them. */
#include "launch.cuh"

namespace
{

cudaError_t launch_zero(const ZeroLaunch &launch, cudaStream_t stream)
{
    return cudaMemsetAsync(AT(&launch, memory), 0, launch.bytes, stream);
}

template <typename Launch, cudaError_t (*LAUNCHER)(const Launch &, cudaStream_t)>
cudaError_t launch_as(const void *launch, cudaStream_t stream)
{
    return LAUNCHER(*static_cast<const Launch *>(launch), stream);
}

const struct {
    const char *name;
    cudaError_t (*launcher)(const void *launch, cudaStream_t stream);
} kernels[] = {
    {"zero", launch_as<ZeroLaunch, launch_zero>},
    {"select", launch_as<SelectLaunch, launch_select>},
    {"tiles", launch_as<ProductLaunch, launch_tiles>},
    {"candidate_blocks", launch_as<ProductLaunch, launch_candidate_blocks>},
    {"slices", launch_as<SliceLaunch, launch_slices>},
    {"set_bits", launch_as<SetBitsLaunch, launch_set_bits>},
    {"extensions", launch_as<ExtensionLaunch, launch_extensions>},
    {"row_pairs", launch_as<RowPairLaunch, launch_row_pairs>},
    {"power_sums", launch_as<PowerSumLaunch, launch_power_sums>},
};

} // namespace

cudaError_t launch_by_name(const char *name, const void *launch, cudaStream_t stream)
{
    for (const auto &kernel : kernels)
        if (strcmp(kernel.name, name) == 0)
            return kernel.launcher(launch, stream);
    return cudaErrorInvalidDeviceFunction;
}
