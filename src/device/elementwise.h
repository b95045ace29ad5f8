/*
 * Kernels that are one function for each element, written once for every kind of device. Such a
 * function takes the launch and an index below its `elements`, and shares memory with the others
 * only through the atomic operations here. The host runs them in turn, so its own need no lock.
 */
#pragma once

#include "device/launch.h"

#ifdef __CUDACC__
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>
#endif

/* A family lists its kernels as X(function, Launch), for these and for each driver's own. */
#define DECLARE_ELEMENTWISE(function, Launch) DECLARE_KERNEL(function)
#define DEFINE_ELEMENTWISE(function, Launch)                                                       \
    static void function##_on_host(Worker *worker, const void *launch)                             \
    {                                                                                              \
        for (size_t index = 0; index < ((const Launch *)launch)->elements; index++) {              \
            function(launch, index);                                                               \
            job_tick(worker, 50);                                                                  \
        }                                                                                          \
    }                                                                                              \
    const Kernel function##_kernel = {#function, function##_on_host};

ANY_DEVICE uint32_t bit_count(uint64_t bits)
{
    return (uint32_t)BY_DEVICE(__popcll(bits), popcount(bits), __builtin_popcountll(bits));
}

/* Returns the value before. */
ANY_DEVICE uint32_t shared_add(GLOBAL uint32_t *sum, uint32_t more)
{
    return BY_DEVICE(atomicAdd(sum, more), atomic_add(sum, more), (*sum += more) - more);
}

/* OpenCL 1.2 has only atomics of 32 bits, so there the sum is right only after the kernel. */
ANY_DEVICE void shared_add_wide(GLOBAL uint64_t *sum, uint64_t more)
{
#ifdef IN_OPENCL_C
    uint32_t carry = (more + shared_add((GLOBAL uint32_t *)sum, (uint32_t)more)) >> 32;

    if (carry > 0)
        shared_add((GLOBAL uint32_t *)sum + 1, carry);
#else
    BY_DEVICE(atomicAdd((unsigned long long *)sum, more), , *sum += more);
#endif
}

ANY_DEVICE void shared_set_bit(GLOBAL uint64_t *word, size_t bit)
{
    BY_DEVICE(atomicOr((unsigned long long *)word, 1ULL << bit),
              atomic_or((GLOBAL uint32_t *)word + bit / 32, 1U << bit % 32), *word |= 1ULL << bit);
}

ANY_DEVICE void shared_raise(GLOBAL uint32_t *highest, uint32_t value)
{
    BY_DEVICE(atomicMax(highest, value), atomic_max(highest, value),
              *highest = MAX(*highest, value));
}

/* Writes the key into a slot of 0. Returns whether the slot now has that key. */
ANY_DEVICE bool shared_claim(GLOBAL uint32_t *slot, uint32_t key)
{
    uint32_t before = BY_DEVICE(atomicCAS(slot, 0, key), atomic_cmpxchg(slot, 0U, key),
                                *slot ? *slot : (*slot = key));

    return before == 0 || before == key;
}

/* shared_add for a counter that all elements use. Neighbours add to it together. */
ANY_DEVICE uint32_t take_places(GLOBAL uint32_t *counter, uint32_t count)
{
#ifdef __CUDA_ARCH__
    auto group = cooperative_groups::coalesced_threads();
    uint32_t end = cooperative_groups::inclusive_scan(group, +count);
    uint32_t first = group.thread_rank() + 1 == group.size() ? atomicAdd(counter, end) : 0;

    return group.shfl(first, group.size() - 1) + end - count;
#else
    return shared_add(counter, count);
#endif
}

/* Adds 1 to one of a few bins. Neighbours with the same bin add together. */
ANY_DEVICE void count_in_bin(GLOBAL uint32_t *bins, uint32_t bin)
{
#ifdef __CUDA_ARCH__
    unsigned same = __match_any_sync(__activemask(), bin);

    if (threadIdx.x % warpSize == __ffs(same) - 1)
        atomicAdd(bins + bin, __popc(same));
#else
    shared_add(bins + bin, 1);
#endif
}
