/*
 * For kernels whose threads work together, written once for CUDA and OpenCL. A group of threads has
 * LOCAL memory, and consists of warps. CUDA runs each of those in step. OpenCL 1.2 does not, so
 * there the functions that take a Warp need a group of just that one. All lanes must call them.
 */
#pragma once

#include "device/elementwise.h"

#define WARP_LANES 32U

/* Every device must run groups of so many threads. */
#define GROUP_THREADS 256U
#define GROUP_WARPS (GROUP_THREADS / WARP_LANES)

#if defined(__CUDACC__)

#define ON_GPU static __forceinline__ __device__
#define ALL_LANES 0xFFFFFFFFU
#define THREAD_IN_GROUP threadIdx.x
#define READ_ONLY(pointer) __ldg(pointer)
#define GROUP_SYNC() __syncthreads()
#define ALL_BITS make_uint4(~0U, ~0U, ~0U, ~0U)

struct Warp {
};

ON_GPU uint4 operator&(uint4 a, uint4 b)
{
    return make_uint4(a.x & b.x, a.y & b.y, a.z & b.z, a.w & b.w);
}

ON_GPU uint32_t count_bits(uint4 bits)
{
    return __popc(bits.x) + __popc(bits.y) + __popc(bits.z) + __popc(bits.w);
}

ON_GPU uint32_t warp_sum(Warp *, uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    for (unsigned distance = WARP_LANES / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
#endif
}

/* A bit for each lane. */
ON_GPU uint32_t warp_votes(Warp *, bool vote)
{
    return __ballot_sync(ALL_LANES, vote);
}

ON_GPU uint32_t warp_value(Warp *, uint32_t value, uint32_t of_lane)
{
    return __shfl_sync(ALL_LANES, value, of_lane);
}

/* Lets the lanes see what the others have written to the pool. */
ON_GPU void warp_sync(Warp *)
{
    __syncwarp();
}

/* Adds the values of all of a warp's lanes to one sum. */
ON_GPU void add_together(uint32_t *sum, uint32_t value)
{
    value = warp_sum(nullptr, value);
    if (threadIdx.x % WARP_LANES == 0 && value > 0)
        atomicAdd(sum, value);
}

/* Returns the value before. */
ON_GPU uint32_t local_add(uint32_t *sum, uint32_t more)
{
    return atomicAdd(sum, more);
}

/* Gives each of a warp's lanes that want one its own place. */
ON_GPU uint32_t take_local_place(uint32_t *count, bool wants)
{
    const unsigned lane = threadIdx.x % WARP_LANES;
    unsigned found = __ballot_sync(ALL_LANES, wants);
    uint32_t first = lane == 0 && found ? atomicAdd(count, __popc(found)) : 0;

    return __shfl_sync(ALL_LANES, first, 0) + __popc(found & ((1U << lane) - 1));
}

#elif defined(IN_OPENCL_C)

#define ON_GPU static inline __attribute__((always_inline))
#define THREAD_IN_GROUP ((uint32_t)get_local_id(0))
#define READ_ONLY(pointer) (*(pointer))
#define GROUP_SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#define ALL_BITS ((uint4)(~0U))

/* The total only grows, which saves the barrier that clearing it would need. Both begin as 0. */
typedef struct Warp {
    LOCAL uint32_t *total;
    uint32_t last_total;
} Warp;

ON_GPU uint32_t count_bits(uint4 bits)
{
    return popcount(bits.x) + popcount(bits.y) + popcount(bits.z) + popcount(bits.w);
}

ON_GPU uint32_t warp_sum(Warp *warp, uint32_t value)
{
    uint32_t before = warp->last_total;

    GROUP_SYNC();
    if (value > 0)
        atomic_add(warp->total, value);
    GROUP_SYNC();
    warp->last_total = *warp->total;
    return warp->last_total - before;
}

ON_GPU uint32_t warp_votes(Warp *warp, bool vote)
{
    return warp_sum(warp, (uint32_t)vote << THREAD_IN_GROUP);
}

ON_GPU uint32_t warp_value(Warp *warp, uint32_t value, uint32_t of_lane)
{
    return warp_sum(warp, THREAD_IN_GROUP == of_lane ? value : 0);
}

ON_GPU void warp_sync(Warp *warp)
{
    barrier(CLK_GLOBAL_MEM_FENCE);
}

ON_GPU void add_together(GLOBAL uint32_t *sum, uint32_t value)
{
    if (value > 0)
        atomic_add(sum, value);
}

ON_GPU uint32_t local_add(LOCAL uint32_t *sum, uint32_t more)
{
    return atomic_add(sum, more);
}

ON_GPU uint32_t take_local_place(LOCAL uint32_t *count, bool wants)
{
    return wants ? atomic_inc(count) : 0;
}

#endif

#define OWN_LANE (THREAD_IN_GROUP % WARP_LANES)
