/*
 * Counted memory. A budget is a list of blocks that count against a quota and are freed together,
 * so that a failure at any point leaks nothing, though the code in between takes no part in the
 * clean-up.
 */
#pragma once

#include "base/status.h"
#include "runtime/quota.h"

/* Blocks of at least this size ask for such pages. */
#define HUGE_PAGE (2 * MEGABYTE)

typedef struct BudgetBlock BudgetBlock;

typedef struct Budget {
    Quota *quota;
    pthread_mutex_t lock;
    BudgetBlock *blocks;
    uint64_t next_serial;
} Budget;

/* After so many bytes have been freed, makes the C library give their pages back to the system. */
void trim_heap(size_t freed_bytes);

void budget_init(Budget *budget, Quota *quota);
void budget_destroy(Budget *budget);

/* Blocks start on a cache line. On failure these return NULL and say why in `status`. */
void *budget_alloc(Budget *budget, size_t size, bool zeroed, MineStatus *status);
void *budget_resize(Budget *budget, void *memory, size_t size, MineStatus *status);
void budget_free(Budget *budget, void *memory);

/* budget_rollback frees the blocks that were first allocated after the mark. */
uint64_t budget_mark(Budget *budget);
void budget_rollback(Budget *budget, uint64_t mark);
void budget_free_between(Budget *budget, uint64_t first, uint64_t end);
