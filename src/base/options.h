/* What a job may use, and the choices that tests and benchmarks can force. 0 is each default. */
#ifndef PG_MINE_OPTIONS_H
#define PG_MINE_OPTIONS_H

#include "base/util.h"

#define MAX_THREADS 256
#define MAX_LISTED_GPUS 16

typedef enum SimdLevel {
    SIMD_AUTO,
    SIMD_PORTABLE,
    SIMD_AVX2,
    SIMD_AVX512,
} SimdLevel;

typedef enum DeviceChoice {
    DEVICE_AUTO,
    DEVICE_CPU,
    DEVICE_GPU,
} DeviceChoice;

typedef enum ProductKernel {
    PRODUCT_AUTO,
    PRODUCT_TENSOR,
    PRODUCT_POPC,
    PRODUCT_CANDIDATE,
} ProductKernel;

typedef enum Representation {
    REPRESENTATION_AUTO,
    REPRESENTATION_BITMAPS,
    REPRESENTATION_LISTS,
} Representation;

typedef enum AprioriCounting {
    APRIORI_AUTO,
    APRIORI_SLICING,
    APRIORI_BITMAPS,
} AprioriCounting;

typedef enum SpamMode {
    SPAM_AUTO,
    SPAM_CANDIDATE_WISE,
    SPAM_TRANSACTION_WISE,
} SpamMode;

typedef enum BibitRoute {
    ROUTE_AUTO,
    ROUTE_PAIRS,
    ROUTE_COLUMNS,
} BibitRoute;

typedef enum TransferMode {
    TRANSFER_PINNED,
    TRANSFER_PAGEABLE,
    TRANSFER_MAPPED,
} TransferMode;

typedef struct JobOptions {
    int threads;
    size_t memory_limit;
    uint64_t max_results; /* 0 is no limit */

    DeviceChoice device;
    int gpus[MAX_LISTED_GPUS];
    int gpu_count;           /* 0 is all */
    size_t gpu_memory_limit; /* 0 is half of what is free */
    bool emulate_gpu;        /* the CPU stands in for a GPU, behind the same interface */

    SimdLevel simd;
    ProductKernel product_kernel;
    Representation representation;
    AprioriCounting apriori_counting;
    SpamMode spam_mode;
    BibitRoute bibit_route;
    TransferMode transfer;
    bool eager_threads; /* start helpers even for the smallest work */
} JobOptions;

#endif
