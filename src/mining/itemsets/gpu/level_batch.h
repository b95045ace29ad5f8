/*
 * One device's part of the search by levels: a stack of levels, whose newest is worked off first.
 */
#pragma once

#include "device/device.h"
#include "mining/itemsets/gpu/level_data.h"
#include "mining/itemsets/miner.h"

typedef struct LevelFrame {
    uint32_t next_row;
    uint32_t end_row;
    size_t pool_start;
    bool has_bitmaps;
    Sums most; /* of a batch's costs; it falls when a batch's classes prove too large */
} LevelFrame;

typedef struct LevelStack {
    const Miner *miner;
    const Root *root;
    Device *device;
    LevelLaunch launch; /* with the scratch and the root's resident data */
    Sums most;
    PoolOffset cub_scratch;
    VECTOR(LevelData) levels;
    VECTOR(LevelFrame) frames;

    /* The results of the last batch that are still on the device. */
    uint32_t next_result;
    uint32_t result_count;
    uint32_t record_length;
} LevelStack;

/* The scratch for batches of so many cells, and what a root with so many occurrences takes. */
size_t level_scratch_bytes(size_t cells);
size_t level_root_bytes(size_t columns, size_t occurrences);

/* What the conflicts take on a device. They may be NULL. */
size_t level_conflict_bytes(const Conflicts *conflicts, size_t columns);

/* `root_words` is the length of the root's bitmaps, or 0 if `resident` has its entries. */
void level_stack_init(Worker *worker, LevelStack *stack, size_t cells, uint32_t root_words,
                      PoolOffset resident);

/* Begins the subtrees of these columns. The stack must be empty. */
void level_stack_push_root(Worker *worker, LevelStack *stack, uint32_t first, uint32_t end);

/* Runs the next batch. Returns false if the stack has become empty instead. */
bool level_stack_advance(Worker *worker, LevelStack *stack);

/* Replaces `records` by the next few results, and returns the number of their own columns. */
uint32_t level_stack_fetch(Worker *worker, LevelStack *stack, IdVector *records);
