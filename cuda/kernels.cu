/* The kernels that this driver has, under the names that their families give them. */
#include "launch.cuh"
#include "mining/kernels/elementwise_list.h"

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

constexpr unsigned ELEMENTS_PER_BLOCK = 256;

#define DEFINE_ON_GPU(function, Launch)                                                            \
    __global__ void function##_on_gpu(const __grid_constant__ Launch launch)                       \
    {                                                                                              \
        size_t index = (size_t)blockIdx.x * ELEMENTS_PER_BLOCK + threadIdx.x;                      \
        if (index < launch.elements)                                                               \
            function(&launch, index);                                                              \
    }                                                                                              \
    cudaError_t launch_##function(const Launch &launch, cudaStream_t stream)                       \
    {                                                                                              \
        if (launch.elements > 0)                                                                   \
            function##_on_gpu<<<divide_up(launch.elements, ELEMENTS_PER_BLOCK),                    \
                                ELEMENTS_PER_BLOCK, 0, stream>>>(launch);                          \
        return cudaGetLastError();                                                                 \
    }
#define LIST_ON_GPU(function, Launch) {#function, launch_as<Launch, launch_##function>},

ELEMENTWISE_KERNELS(DEFINE_ON_GPU)

const struct {
    const char *name;
    cudaError_t (*launcher)(const void *launch, cudaStream_t stream);
} kernels[] = {{"zero", launch_as<ZeroLaunch, launch_zero>},
               {"select", launch_as<SelectLaunch, launch_select>},
               {"sums", launch_as<SumsLaunch, launch_sums>},
               {"tiles", launch_as<ProductLaunch, launch_tiles>},
               {"candidate_blocks", launch_as<ProductLaunch, launch_candidate_blocks>},
               {"slices", launch_as<SliceLaunch, launch_slices>},
               {"extensions", launch_as<ExtensionLaunch, launch_extensions>},
               {"row_pairs", launch_as<RowPairLaunch, launch_row_pairs>},
               {"power_sums", launch_as<PowerSumLaunch, launch_power_sums>},
               {"product_sums", launch_as<ProductSumLaunch, launch_product_sums>},
               {"fill_cubes", launch_as<CubeFillLaunch, launch_cube_fill>},
               ELEMENTWISE_KERNELS(LIST_ON_GPU)};

} // namespace

cudaError_t launch_by_name(const char *name, const void *launch, cudaStream_t stream)
{
    for (const auto &kernel : kernels)
        if (strcmp(kernel.name, name) == 0)
            return kernel.launcher(launch, stream);
    return cudaErrorInvalidDeviceFunction;
}
