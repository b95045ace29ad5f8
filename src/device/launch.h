/*
 * What a kernel is given. C, CUDA and OpenCL C share this header, and the families' own
 * `kernels.h`.
 *
 * A launch is a plain struct whose arrays lie in the device's one pool of memory. It names them by
 * their offsets there, because not every kind of device has addresses that the host could compute
 * with. Its first member is `pool`, which the driver fills in, and kernels read through AT.
 */
#pragma once

#include "base/basics.h"

#if defined(IN_OPENCL_C)
#define BY_DEVICE(in_cuda, in_opencl, on_host) in_opencl
#elif defined(__CUDA_ARCH__)
#define BY_DEVICE(in_cuda, in_opencl, on_host) in_cuda
#else
#define BY_DEVICE(in_cuda, in_opencl, on_host) on_host
#endif

/* Only the host knows a Kernel. */
#ifdef IN_OPENCL_C
#define DECLARE_KERNEL(name)
#else
#define DECLARE_KERNEL(name) extern const struct Kernel name##_kernel;
#endif

/* It is signed, since a device that reads the host's memory in place gets offsets to that too. */
typedef int64_t PoolOffset;

/* A field of a launch. The host sets its `offset`; `element` only carries the type. */
#define IN_POOL(type)                                                                              \
    union {                                                                                        \
        PoolOffset offset;                                                                         \
        GLOBAL type *element;                                                                      \
    }

#define AT(launch, field)                                                                          \
    ((__typeof__(&*(launch)->field.element))((launch)->pool + (launch)->field.offset))

ANY_DEVICE uint32_t lowest_bit(uint64_t bits)
{
    return (uint32_t)BY_DEVICE(__ffsll((long long)bits) - 1, popcount((bits & -bits) - 1),
                               __builtin_ctzll(bits));
}

/* Bitmaps on a device are padded with zeros to whole groups of this many words. */
#define DEVICE_WORD_GROUP 64

/* The kernels that every family needs. */
typedef struct ZeroLaunch {
    GLOBAL char *pool;
    IN_POOL(char) memory;
    size_t bytes;
} ZeroLaunch;

/* The scratch for selecting among so many cells, or for summing so many elements. */
#define SCRATCH_BYTES(elements) MAX((size_t)(elements) / 64, 128 * KILOBYTE)
#define SUMS_SCRATCH_BYTES(elements) SCRATCH_BYTES(16 * (size_t)(elements))
#define MAX_SELECT_CELLS (8 * MEGABYTE)
#define SELECT_SCRATCH_BYTES SCRATCH_BYTES(MAX_SELECT_CELLS)

/* A cell is one count of a batch, and a hit is a cell whose count is high enough. */
typedef struct Hit {
    uint32_t cell;
    uint32_t count;
} Hit;

/* Lists the cells whose count reaches the minimum, in order. */
typedef struct SelectLaunch {
    GLOBAL char *pool;
    IN_POOL(const uint32_t) counts;
    uint32_t cells;
    uint32_t min_count;
    IN_POOL(Hit) hits;
    IN_POOL(uint32_t) hit_count;
    IN_POOL(char) scratch;
} SelectLaunch;

typedef struct Sums {
    uint64_t first;
    uint64_t second;
} Sums;

/* Replaces each element by the sums of those before it. */
typedef struct SumsLaunch {
    GLOBAL char *pool;
    IN_POOL(Sums) sums;
    uint32_t count;
    IN_POOL(char) scratch;
} SumsLaunch;

DECLARE_KERNEL(select)
DECLARE_KERNEL(sums)
