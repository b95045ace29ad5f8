/* The kernels' launchers. Each queues work on a stream; kernels.cu lists them by name. */
#pragma once

#include <cuda_runtime.h>

#include "base/util.h"
#include "device/warp.h"
#include "mining/biclusters/kernels.h"
#include "mining/itemsets/gpu/kernels.h"
#include "mining/fits/kernels.h"
#include "mining/segments/kernels.h"
#include "mining/sequences/kernels.h"

/* Ampere to Hopper multiply 1-bit matrices in hardware. Blackwell emulates that, slowly. */
#define HAS_BIT_TENSORS(architecture) ((architecture) >= 80 && (architecture) < 100)

/* The architecture, such as 80, that the current card's tensor kernel was compiled for. */
cudaError_t tensor_kernel_architecture(int *architecture);

/* Launches the kernel of that name, whose launch has its pool filled in. */
cudaError_t launch_by_name(const char *name, const void *launch, cudaStream_t stream);

cudaError_t launch_select(const SelectLaunch &launch, cudaStream_t stream);
cudaError_t launch_sums(const SumsLaunch &launch, cudaStream_t stream);
cudaError_t launch_tiles(const ProductLaunch &launch, cudaStream_t stream);
cudaError_t launch_candidate_blocks(const ProductLaunch &launch, cudaStream_t stream);
cudaError_t launch_slices(const SliceLaunch &launch, cudaStream_t stream);
cudaError_t launch_extensions(const ExtensionLaunch &launch, cudaStream_t stream);
cudaError_t launch_row_pairs(const RowPairLaunch &launch, cudaStream_t stream);
cudaError_t launch_power_sums(const PowerSumLaunch &launch, cudaStream_t stream);
cudaError_t launch_product_sums(const ProductSumLaunch &launch, cudaStream_t stream);
cudaError_t launch_cube_fill(const CubeFillLaunch &launch, cudaStream_t stream);
