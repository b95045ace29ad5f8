/* The sorts, from one template. */
#include "base/sort.h"

#define INSERTION_SORT_UP_TO 40

#define SORT_NAME sort_ids
#define SORT_ELEMENT uint32_t
#define SORT_KEY(element) (element)
#include "base/sort_template.h"

#define SORT_NAME sort_words
#define SORT_ELEMENT uint64_t
#define SORT_KEY(element) (element)
#include "base/sort_template.h"

#define SORT_NAME sort_keyed
#define SORT_ELEMENT Keyed
#define SORT_KEY(element) (element).key
#include "base/sort_template.h"

uint32_t sort_distinct_ids(Worker *worker, uint32_t *ids, size_t count)
{
    uint32_t kept = 0;

    sort_ids(worker, ids, count);
    for (size_t i = 0; i < count && ids[i] != NO_ID; i++)
        if (kept == 0 || ids[i] != ids[kept - 1])
            ids[kept++] = ids[i];
    return kept;
}
