/*
 * Counts batches of 1-bit matrix products on the job's devices. Only the item bitmaps are resident:
 * kernels intersect a prefix as they load it. A product therefore depends on no earlier one, any
 * device can take it, and bitmaps that do not fit can pass through in blocks of baskets.
 */
#pragma once

#include "dataset/view.h"
#include "device/hits.h"
#include "mining/common/plan.h"
#include "mining/itemsets/gpu/kernels.h"

typedef struct BitMatrix {
    uint64_t *words; /* NULL if only the devices have them */
    size_t rows;
    size_t stride; /* in words; a multiple of DEVICE_WORD_GROUP */
} BitMatrix;

typedef struct ProductBatch {
    _Alignas(CACHE_LINE) VECTOR(Product) products;
    IdVector ids;
    VECTOR(Tile) tiles[2]; /* large and small */
    size_t cells;
    size_t cost;
    HitVector hits;
} ProductBatch;

typedef struct ProductCounter {
    BitMatrix bitmaps;
    ProductKernel kernel;
    size_t batch_cost;
    size_t slot_count;  /* the intersections that the block-per-candidate kernel can hold */
    size_t block_words; /* of each bitmap that are on a device at once */
    bool streams;       /* that is not all of them */
    PoolOffset resident[MAX_THREADS]; /* per device, unless it streams */
    ProductBatch *batches;            /* per worker */
} ProductCounter;

/* Reserves the open devices' pools, with `spare_bytes` more for the caller, and uploads. */
ProductCounter *product_counter_create(Worker *owner, const ItemView *columns, size_t spare_bytes);

/*
 * The same for bitmaps that the caller makes: resident ones, or on the host if the counter streams.
 */
ProductCounter *product_counter_reserve(Worker *owner, size_t bitmap_count, size_t bits,
                                        size_t spare_bytes);

/* A batch holds products whose costs add up to batch_cost. One row always fits. */
size_t product_cost(const ProductCounter *counter, Product shape);

/* Cuts `shape` down to as many of its leading rows as fit a batch. */
Product product_piece(const ProductCounter *counter, Product shape);

ProductBatch *product_batch_begin(Worker *worker, const ProductCounter *counter);

bool product_fits(const Worker *worker, const ProductCounter *counter, Product shape);

/* Returns room for the ids of the prefix and the members. */
uint32_t *product_add(Worker *worker, const ProductCounter *counter, Product shape);

/* Fills the batch's hits with the cells that reach `min_count`. */
void product_batch_count(Worker *worker, const ProductCounter *counter, uint32_t min_count);

const char *product_kernel_name(const ProductCounter *counter);
