/* The types and macros that C, CUDA and OpenCL C all get. The build defines IN_OPENCL_C. */
#pragma once

/* OpenCL C must be told which memory a pointer leads to: the pool, or a work-group's own. */
#ifdef IN_OPENCL_C
#define GLOBAL __global
#define LOCAL __local
#define uint8_t uchar
#define uint16_t ushort
#define uint32_t uint
#define uint64_t ulong
#define int64_t long
#define UINT32_MAX UINT_MAX
#define UINT64_MAX ULONG_MAX
#define NULL 0
#else
#define GLOBAL
#define LOCAL
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __CUDACC__
#define ANY_DEVICE static inline __host__ __device__
#else
#define ANY_DEVICE static inline
#endif

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

#define KILOBYTE ((size_t)1 << 10)
#define MEGABYTE ((size_t)1 << 20)

/* Stands where there is no id: for a dropped item, a missing entry or the end of a list. */
#define NO_ID UINT32_MAX

ANY_DEVICE size_t divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

/*
 * The bits above a word's lowest set bit, or 0 if it has none. Negating a word flips exactly those:
 * 00101000 becomes 11011000, and the two differ in 11110000.
 */
ANY_DEVICE uint64_t bits_above_lowest(uint64_t word)
{
    return word ^ -word;
}

ANY_DEVICE size_t round_up(size_t value, size_t multiple)
{
    return divide_up(value, multiple) * multiple;
}
