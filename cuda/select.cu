/* Picks the frequent cells on the device, so that the host never reads the many that are not. */
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "launch.cuh"

namespace
{

struct CellAsHit {
    const uint32_t *counts;

    __host__ __device__ Hit operator()(uint32_t cell) const
    {
        return Hit{cell, counts[cell]};
    }
};

struct IsFrequent {
    uint32_t min_count;

    __host__ __device__ bool operator()(const Hit &hit) const
    {
        return hit.count >= min_count;
    }
};

} // namespace

cudaError_t launch_select(const SelectLaunch &launch, cudaStream_t stream)
{
    auto cells = thrust::make_transform_iterator(thrust::counting_iterator<uint32_t>(0),
                                                 CellAsHit{AT(&launch, counts)});
    size_t scratch_bytes = SELECT_SCRATCH_BYTES;

    return cub::DeviceSelect::If(AT(&launch, scratch), scratch_bytes, cells, AT(&launch, hits),
                                 AT(&launch, hit_count), launch.cells, IsFrequent{launch.min_count},
                                 stream);
}
