/*
 * The memory of one call. Every block is counted against a limit and kept on a list, so that a
 * failure at any point can free everything without the code in between taking part.
 */
#ifndef PG_MINE_BUDGET_H
#define PG_MINE_BUDGET_H

#include <pthread.h>

#include "base/status.h"
#include "base/util.h"

typedef struct BudgetBlock BudgetBlock;

typedef struct Budget {
    pthread_mutex_t lock;
    BudgetBlock *blocks;
    size_t limit;
    size_t used;
    size_t peak;
    uint64_t next_serial;
} Budget;

void budget_init(Budget *budget, size_t limit);
void budget_destroy(Budget *budget);

/* Blocks start on a cache line. On failure these return NULL and say why in `status`. */
void *budget_alloc(Budget *budget, size_t size, bool zeroed, MineStatus *status);
void *budget_resize(Budget *budget, void *memory, size_t size, MineStatus *status);
void budget_free(Budget *budget, void *memory);

size_t budget_room(Budget *budget);

/* Counts memory that lies elsewhere, for as long as the budget lasts. False if it does not fit. */
bool budget_charge(Budget *budget, size_t bytes);

/* budget_rollback frees the blocks that were first allocated after the mark. */
uint64_t budget_mark(Budget *budget);
void budget_rollback(Budget *budget, uint64_t mark);

#endif
