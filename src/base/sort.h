/* In-place ascending sorts. Unlike qsort they allocate nothing and notice a cancel. */
#ifndef PG_MINE_SORT_H
#define PG_MINE_SORT_H

#include "base/job.h"

typedef struct Keyed {
    uint64_t key;
    uint32_t value;
} Keyed;

void sort_ids(Worker *worker, uint32_t *elements, size_t count);
void sort_words(Worker *worker, uint64_t *elements, size_t count);
void sort_keyed(Worker *worker, Keyed *elements, size_t count);

/* Also drops repeats and NO_ID, and returns how many ids are left. */
uint32_t sort_distinct_ids(Worker *worker, uint32_t *ids, size_t count);

#endif
