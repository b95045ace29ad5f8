/* Counted allocation. Large blocks are mapped, so that freeing them shrinks the process. */
#include "runtime/budget.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fault.h"

#define TRIMMED_FROM (8 * MEGABYTE)
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MAPPED_FROM SIZE_MAX /* the sanitizers see only what malloc hands out */
#else
#define MAPPED_FROM (128 * KILOBYTE)
#endif

_Thread_local int locks_held;

/*
 * Lies just before the memory that it describes. All blocks are in one list, so that a failure
 * frees them without any clean-up code. `serial` tells which are younger than a mark.
 */
struct BudgetBlock {
    BudgetBlock *previous;
    BudgetBlock *next;
    void *start;
    size_t size;
    size_t charged;
    uint64_t serial;
};

static BudgetBlock *block_of(void *memory)
{
    return (BudgetBlock *)memory - 1;
}

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* What a block really takes, with its header, its alignment and, if it is mapped, its last page. */
static size_t charge_for(size_t size)
{
    size_t padded = size + sizeof(BudgetBlock) + CACHE_LINE;

    return size >= MAPPED_FROM ? round_up(padded, page_size()) : padded;
}

void trim_heap(size_t freed_bytes)
{
#ifdef __GLIBC__
    if (freed_bytes >= TRIMMED_FROM)
        malloc_trim(0);
#endif
}

/* Huge pages must be aligned, so more is mapped at first and the excess returned. */
static void *map_pages(size_t size, bool are_huge)
{
    size_t excess = are_huge ? HUGE_PAGE : 0;
    char *mapped =
        mmap(NULL, size + excess, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (mapped == MAP_FAILED || !are_huge)
        return mapped == MAP_FAILED ? NULL : mapped;

    size_t before = -(uintptr_t)mapped & (HUGE_PAGE - 1);
    if (before > 0)
        munmap(mapped, before);
    munmap(mapped + before + size, excess - before);
    madvise(mapped + before, size, MADV_HUGEPAGE);
    return mapped + before;
}

static void *take_from_system(size_t size, size_t charged, bool zeroed)
{
    if (fault_strikes(FAULT_ALLOCATION))
        return NULL;
    if (size < MAPPED_FROM)
        return zeroed ? calloc(1, charged) : malloc(charged);

    return map_pages(charged, size >= HUGE_PAGE);
}

static void return_to_system(BudgetBlock *block)
{
    if (block->size >= MAPPED_FROM)
        munmap(block->start, block->charged);
    else
        free(block->start);
}

static void unlink_block(Budget *budget, BudgetBlock *block)
{
    if (block->previous)
        block->previous->next = block->next;
    else
        budget->blocks = block->next;
    if (block->next)
        block->next->previous = block->previous;
    quota_refund(budget->quota, block->charged);
}

void budget_init(Budget *budget, Quota *quota)
{
    *budget = (Budget){quota, PTHREAD_MUTEX_INITIALIZER};
}

void budget_destroy(Budget *budget)
{
    budget_rollback(budget, 0);
    pthread_mutex_destroy(&budget->lock);
}

void *budget_alloc(Budget *budget, size_t size, bool zeroed, MineStatus *status)
{
    /* A size beyond the limit is refused as it is, since padding it could overflow. */
    size_t charged = size > budget->quota->limit ? size : charge_for(size);

    if (!quota_charge(budget->quota, charged)) {
        *status = MINE_MEMORY_LIMIT;
        return NULL;
    }

    char *start = take_from_system(size, charged, zeroed);
    char *memory = NULL;

    lock_take(&budget->lock);
    if (start) {
        uintptr_t address = (uintptr_t)start;

        memory = start + (round_up(address + sizeof(BudgetBlock), CACHE_LINE) - address);
        BudgetBlock *block = block_of(memory);
        *block = (BudgetBlock){NULL, budget->blocks, start, size, charged, budget->next_serial++};
        if (block->next)
            block->next->previous = block;
        budget->blocks = block;
    } else {
        quota_refund(budget->quota, charged);
        *status = MINE_OUT_OF_MEMORY;
    }
    lock_release(&budget->lock);
    return memory;
}

void *budget_resize(Budget *budget, void *memory, size_t size, MineStatus *status)
{
    void *resized = budget_alloc(budget, size, false, status);

    if (resized && memory) {
        memcpy(resized, memory, MIN(size, block_of(memory)->size));
        /* It keeps its age, so that growing an old vector does not give it to a later mark. */
        block_of(resized)->serial = block_of(memory)->serial;
        budget_free(budget, memory);
    }
    return resized;
}

void budget_free(Budget *budget, void *memory)
{
    if (!memory)
        return;
    lock_take(&budget->lock);
    unlink_block(budget, block_of(memory));
    lock_release(&budget->lock);
    return_to_system(block_of(memory));
}

uint64_t budget_mark(Budget *budget)
{
    lock_take(&budget->lock);
    uint64_t mark = budget->next_serial;
    lock_release(&budget->lock);
    return mark;
}

void budget_rollback(Budget *budget, uint64_t mark)
{
    budget_free_between(budget, mark, UINT64_MAX);
}

void budget_free_between(Budget *budget, uint64_t first, uint64_t end)
{
    lock_take(&budget->lock);
    for (BudgetBlock *block = budget->blocks, *next; block; block = next) {
        next = block->next;
        if (block->serial >= first && block->serial < end) {
            unlink_block(budget, block);
            return_to_system(block);
        }
    }
    lock_release(&budget->lock);
}
