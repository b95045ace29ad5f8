/* Pages, their widths, and the step from one partition to many. */
#include "base/partitions.h"

/* Small inputs stay in one partition, which costs them no setup. */
#define SPREAD_FROM_ROWS 65536
#define MOST_PARTITIONS 256
#define MEMORY_PER_PARTITION MEGABYTE

static Partitions new_partitions(Worker *worker, size_t count, bool has_extras)
{
    return (Partitions){
        .each = NEW_ZEROED(worker, Partition, count),
        .mask = count - 1,
        .shift = __builtin_ctzll(count),
        .has_extras = has_extras,
        .width = ONE_WORD,
        .spread_at = SIZE_MAX,
    };
}

void partitions_init(Worker *worker, Partitions *partitions, bool has_extras)
{
    *partitions = new_partitions(worker, 1, has_extras);
    partitions->spread_at = SPREAD_FROM_ROWS;
}

void partitions_free(Worker *worker, Partitions *partitions)
{
    arena_free(worker, &partitions->pages);
    job_free(worker, partitions->each);
}

void partitions_close_pages(Partitions *partitions)
{
    for (Partition *partition = partitions->each; partition <= partitions->each + partitions->mask;
         partition++) {
        RowPage *page = partition->last_page;

        if (page)
            page->rows = (uint32_t)((size_t)(partition->next - page->words) /
                                    row_words(partitions, page->width));
        partition->end = partition->next;
    }
}

static void scatter_anew(Worker *worker, Partitions *partitions, size_t count,
                         const uint32_t *new_keys)
{
    Partitions old = *partitions;

    partitions_close_pages(&old);
    *partitions = new_partitions(worker, count, old.has_extras);
    partitions->origin =
        partitions_key(&old, 0, old.lowest / 2 + old.highest / 2) >> partitions->shift;
    for (size_t index = 0; index <= old.mask; index++) {
        for (const RowPage *page = old.each[index].first_page; page; page = page->next) {
            for (size_t i = 0; i < page->rows; i++) {
                const uint32_t *row = page->words + i * row_words(&old, page->width);
                uint64_t key = partitions_key(&old, index, row_offset(page->width, row));

                partitions_add(worker, partitions, new_keys ? new_keys[key] : key,
                               row_value(page->width, row),
                               old.has_extras ? row_extra(page->width, row) : 0);
            }
        }
    }
    partitions_free(worker, &old);
}

void partitions_rekey(Worker *worker, Partitions *partitions, const uint32_t *new_keys)
{
    scatter_anew(worker, partitions, partitions->mask + 1, new_keys);
}

static void widen_bounds(Partitions *partitions, int64_t offset, uint32_t value)
{
    RowWidth width = offset != (int32_t)offset                            ? THREE_WORDS
                     : offset != (int16_t)offset || !fits_one_word(value) ? TWO_WORDS
                                                                          : ONE_WORD;

    partitions->lowest = MIN(partitions->lowest, offset);
    partitions->highest = MAX(partitions->highest, offset);
    if (width > partitions->width) {
        partitions_close_pages(partitions);
        partitions->width = width;
    }
}

static void add_page(Worker *worker, Partitions *partitions, Partition *partition)
{
    size_t words = row_words(partitions, partitions->width);
    RowPage *page = ARENA_NEW(worker, &partitions->pages, RowPage, 1);

    page->next = NULL;
    page->width = partitions->width;
    page->rows = (uint32_t)(PAGE_WORDS / words);
    *(partition->last_page ? &partition->last_page->next : &partition->first_page) = page;
    *partition =
        (Partition){page->words, page->words + page->rows * words, partition->first_page, page};
    partitions->capacity += page->rows;
    job_tick(worker, 10 * (size_t)page->rows);
}

void partitions_add_slowly(Worker *worker, Partitions *partitions, uint64_t key, uint32_t value,
                           uint64_t extra)
{
    if (partitions->capacity == 0 && partitions->mask == 0)
        partitions->origin = key;
    if (partitions->capacity >= partitions->spread_at) {
        size_t affordable = power_of_two_from(job_room(worker) / MEMORY_PER_PARTITION);

        scatter_anew(worker, partitions, MIN(affordable, MOST_PARTITIONS), NULL);
    }

    uint64_t high = key >> partitions->shift;
    int64_t offset = (int64_t)(high - partitions->origin);
    Partition *partition = &partitions->each[partitions_mix(partitions, high, key)];
    widen_bounds(partitions, offset, value);
    if (partition->next == partition->end)
        add_page(worker, partitions, partition);
    partition_append(partitions, partition, offset, value, extra);
}

void partitions_add_all(Worker *worker, Partitions *partitions, const uint64_t *keys,
                        const uint32_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Partitions local = *partitions; /* which stores to rows cannot change */

        local.has_extras = false;
        while (i < count && partitions_try(&local, keys[i], values[i], 0))
            i++;
        if (i < count)
            partitions_add_slowly(worker, partitions, keys[i], values[i], 0);
    }
}
