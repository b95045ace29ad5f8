/*
 * The sums of a fit in a moving frame. Subtracting those of rows that leave would lose digits, so
 * the frame is a queue of two stacks, which only ever adds. The newer rows have one running sum.
 * When no older row is left, all become older, and get sums from each up to the newest. Those are
 * kept only for the first row of each block, and for every row of the oldest block.
 */
#pragma once

#include "pg/common/compat.h"

#define BLOCK_ROWS 64

/* What a kind of fit does with its sums. `shape` is its degree, or its number of variables. */
typedef struct SumsKind {
    size_t (*bytes)(int shape);
    void (*init)(void *sums, int shape);
    void (*add_rows)(void *sums, int shape, const char *rows, size_t count); /* at most a block */
    void (*merge)(void *sums, const void *other, int shape);
} SumsKind;

typedef struct Stack {
    char *data;
    size_t size; /* of an element */
    size_t count;
    size_t capacity;
} Stack;

typedef struct SlidingSums {
    const SumsKind *kind;
    int shape;
    Stack rows;
    size_t first;
    size_t first_newer;
    Stack block_sums; /* from each later block of older rows on; the nearest is on top */
    Stack row_sums;   /* from each row of the oldest block on */
    void *newer;
} SlidingSums;

SlidingSums *sliding_create(MemoryContext context, const SumsKind *kind, int shape,
                            size_t row_size);
void sliding_add(SlidingSums *window, const void *row);
void sliding_remove_oldest(SlidingSums *window);

/* The sums of the whole frame, in the current context. */
void *sliding_total(const SlidingSums *window);

size_t sliding_memory(const SlidingSums *window);
