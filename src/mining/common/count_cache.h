/* One thread's memory of the counts of id lists. It starts afresh when it has had its share. */
#pragma once

#include "containers/dictionary.h"

#define CACHED_COUNT_BYTES 256

typedef struct CountCache {
    _Alignas(CACHE_LINE) Dictionary lists;
    IdVector counts;
    size_t capacity;
} CountCache;

/* Returns the list's count, or the place for it if that is NO_ID. */
static inline uint32_t *count_cache_slot(Worker *worker, CountCache *cache, const uint32_t *ids,
                                         size_t length)
{
    if (cache->counts.count >= cache->capacity) {
        dictionary_free(worker, &cache->lists);
        cache->counts.count = 0;
        cache->capacity =
            MIN(job_room(worker) / 4 / (size_t)worker->job->threads / CACHED_COUNT_BYTES, MEGABYTE);
    }

    uint32_t index = dictionary_add_string(worker, &cache->lists, ids, length * sizeof *ids);
    if (index == cache->counts.count)
        VECTOR_PUSH(worker, &cache->counts, NO_ID);
    return &cache->counts.data[index];
}
