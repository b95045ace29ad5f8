/* Selection and running sums, by CUB. The host never reads the many cells that are not frequent. */
#include <cub/device/device_scan.cuh>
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

struct AddSums {
    __host__ __device__ Sums operator()(const Sums &a, const Sums &b) const
    {
        return Sums{a.first + b.first, a.second + b.second};
    }
};

} // namespace

cudaError_t launch_select(const SelectLaunch &launch, cudaStream_t stream)
{
    auto cells = thrust::make_transform_iterator(thrust::counting_iterator<uint32_t>(0),
                                                 CellAsHit{AT(&launch, counts)});
    size_t scratch_bytes = SCRATCH_BYTES(launch.cells);

    return cub::DeviceSelect::If(AT(&launch, scratch), scratch_bytes, cells, AT(&launch, hits),
                                 AT(&launch, hit_count), launch.cells, IsFrequent{launch.min_count},
                                 stream);
}

cudaError_t launch_sums(const SumsLaunch &launch, cudaStream_t stream)
{
    size_t scratch_bytes = SUMS_SCRATCH_BYTES(launch.count);

    return cub::DeviceScan::ExclusiveScan(AT(&launch, scratch), scratch_bytes, AT(&launch, sums),
                                          AT(&launch, sums), AddSums{}, Sums{0, 0}, launch.count,
                                          stream);
}
