/* The sorts, from one template. */
#include "containers/sort.h"

#define INSERTION_SORT_UP_TO 40
#define RANKING_UP_TO 64

#define SORT_NAME sort_ids
#define SORT_ELEMENT uint32_t
#define SORT_KEY(element) (element)
#include "containers/sort_template.h"

#define SORT_NAME sort_words
#define SORT_ELEMENT uint64_t
#define SORT_KEY(element) (element)
#include "containers/sort_template.h"

#define SORT_NAME sort_keyed
#define SORT_ELEMENT Keyed
#define SORT_KEY(element) (element).key
#include "containers/sort_template.h"

/* Moves the words below `pivot` to the front, and returns how many they are. */
static size_t move_smaller_first(uint64_t *words, size_t count, uint64_t pivot)
{
    size_t smaller = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i];

        words[i] = words[smaller];
        words[smaller] = word;
        smaller += word < pivot;
    }
    return smaller;
}

/* Hoare's quickselect. */
uint64_t select_word(Worker *worker, uint64_t *words, size_t count, size_t place)
{
    for (;;) {
        uint64_t pivot = words[hash_word(count) % count];
        size_t cut = move_smaller_first(words, count, pivot);

        job_tick(worker, 2 * count);
        if (place < cut) {
            count = cut;
            continue;
        }
        /* The words equal to the pivot are set apart too, so that many ties cannot stall it. */
        cut = pivot == UINT64_MAX ? count
                                  : cut + move_smaller_first(words + cut, count - cut, pivot + 1);
        if (place < cut)
            return pivot;
        words += cut;
        count -= cut;
        place -= cut;
    }
}

/* Counts the smaller ids for each, which leaves no branch to mispredict. */
void sort_by_ranking(Worker *worker, const uint32_t *ids, size_t count, uint32_t *sorted)
{
    typedef int32_t Lanes __attribute__((vector_size(RANKED_AT_ONCE / 2 * sizeof(int32_t))));
    int32_t ranks[RANKING_UP_TO];

    if (count > RANKING_UP_TO) {
        copy_ids(sorted, ids, count);
        sort_ids(worker, sorted, count);
        return;
    }
    for (size_t first = 0; first < count; first += RANKED_AT_ONCE) {
        Lanes own[2];
        Lanes smaller[2] = {{0}, {0}};

        memcpy(own, ids + first, sizeof own);
        for (size_t i = 0; i < count; i++) {
            /* A true comparison of vectors is -1 in its lane. */
            smaller[0] -= own[0] > (int32_t)ids[i];
            smaller[1] -= own[1] > (int32_t)ids[i];
        }
        memcpy(ranks + first, smaller, sizeof smaller);
    }
    for (size_t i = 0; i < count; i++)
        sorted[ranks[i]] = ids[i];
}

uint32_t *list_cursors(Worker *worker, const uint32_t *lengths, size_t count)
{
    uint32_t *cursors = NEW(worker, uint32_t, count + 2);

    cursors[0] = cursors[1] = 0;
    for (size_t i = 0; i < count; i++)
        cursors[i + 2] = cursors[i + 1] + lengths[i];
    return cursors;
}

uint32_t sort_distinct_ids(Worker *worker, uint32_t *ids, size_t count)
{
    uint32_t kept = 0;

    sort_ids(worker, ids, count);
    for (size_t i = 0; i < count && ids[i] != NO_ID; i++)
        if (kept == 0 || ids[i] != ids[kept - 1])
            ids[kept++] = ids[i];
    return kept;
}
