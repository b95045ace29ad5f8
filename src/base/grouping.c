/* A counting sort within each partition. Dense keys index its counters, and others are hashed. */
#include "base/grouping.h"

#include "base/pool.h"

#define PREFETCH_ROWS 12
/* Up to this many possible keys for each row, a counter for every one costs less than hashing. */
#define DENSE_KEYS_PER_ROW 3
#define MOST_DENSE_KEYS (4 * MEGABYTE)

typedef struct KeySlot {
    int64_t offset;
    uint32_t counter;
} KeySlot;

typedef struct GroupingScratch {
    _Alignas(CACHE_LINE) VECTOR(KeySlot) slots;
    VECTOR(int64_t) offsets; /* by counter, if keys are hashed */
    IdVector counter_of_row;
    IdVector sizes;
    VECTOR(uint32_t *) next_values;
    VECTOR(uint64_t *) next_extras;
    Arena parts;
    Arena output;
} GroupingScratch;

typedef struct Grouping {
    const Partitions *partitions;
    bool keep_keys;
    GroupingScratch *scratch;
    Groups *parts;
} Grouping;

static void index_keys(Worker *worker, GroupingScratch *scratch, size_t slot_count)
{
    KeySlot *slots = VECTOR_RESERVE(worker, &scratch->slots, slot_count);

    scratch->slots.count = slot_count;
    memset(slots, 0xFF, slot_count * sizeof *slots);
    for (uint32_t counter = 0; counter < scratch->offsets.count; counter++) {
        size_t at = hash_word((uint64_t)scratch->offsets.data[counter]) & (slot_count - 1);

        while (slots[at].counter != NO_ID)
            at = (at + 1) & (slot_count - 1);
        slots[at] = (KeySlot){scratch->offsets.data[counter], counter};
    }
}

static inline uint32_t hashed_counter(Worker *worker, GroupingScratch *scratch, int64_t offset)
{
    for (size_t at = hash_word((uint64_t)offset);; at++) {
        KeySlot *slot = &scratch->slots.data[at & (scratch->slots.count - 1)];

        if (slot->counter == NO_ID) {
            uint32_t counter = (uint32_t)scratch->offsets.count;

            *slot = (KeySlot){offset, counter};
            VECTOR_PUSH(worker, &scratch->offsets, offset);
            if (3 * scratch->offsets.count > scratch->slots.count)
                index_keys(worker, scratch, 2 * scratch->slots.count);
            return counter;
        }
        if (slot->offset == offset)
            return slot->counter;
    }
}

static void hash_page(Worker *worker, GroupingScratch *scratch, const RowPage *page, size_t words,
                      uint32_t *counters)
{
    for (size_t i = 0; i < page->rows; i++) {
        const uint32_t *ahead = page->words + MIN(i + PREFETCH_ROWS, page->rows - 1) * words;

        __builtin_prefetch(
            &scratch->slots.data[hash_word((uint64_t)row_offset(page->width, ahead)) &
                                 (scratch->slots.count - 1)]);
        counters[i] =
            hashed_counter(worker, scratch, row_offset(page->width, page->words + i * words));
    }
}

/* Gives each row the number of its key's counter, and returns how many counters there are. */
static size_t number_rows(Worker *worker, const Partitions *partitions, const Partition *partition,
                          GroupingScratch *scratch)
{
    int64_t lowest = partitions->lowest;
    uint64_t range = (uint64_t)partitions->highest - (uint64_t)lowest;
    size_t rows = 0;

    for (const RowPage *page = partition->first_page; page; page = page->next)
        rows += page->rows;
    if (rows > MAX_GROUPS)
        job_fail(worker, MINE_SIZE_LIMIT, "One id may have at most 2000000000 rows.");

    bool is_dense = range < MIN(DENSE_KEYS_PER_ROW * rows, MOST_DENSE_KEYS);
    uint32_t *counters = VECTOR_RESERVE(worker, &scratch->counter_of_row, rows);
    scratch->counter_of_row.count = rows;
    scratch->offsets.count = 0;

    /* Partitions are alike, so the last one's table has about the right size. */
    if (!is_dense)
        index_keys(worker, scratch, MAX(scratch->slots.count, 512));
    for (const RowPage *page = partition->first_page; page;
         counters += page->rows, page = page->next) {
        RowWidth width = page->width;
        size_t words = row_words(partitions, width);

        __builtin_prefetch(page->next);
        if (is_dense)
            for (size_t i = 0, count = page->rows; i < count; i++)
                counters[i] = (uint32_t)(row_offset(width, page->words + i * words) - lowest);
        else
            hash_page(worker, scratch, page, words, counters);
        job_tick(worker, 10 * (size_t)page->rows);
    }
    return is_dense ? range + 1 : scratch->offsets.count;
}

/* Returns how many of the counters are not 0. */
static size_t count_rows(Worker *worker, GroupingScratch *scratch, size_t counters)
{
    uint32_t *sizes = VECTOR_RESERVE(worker, &scratch->sizes, counters);
    const uint32_t *counter_of_row = scratch->counter_of_row.data;
    size_t groups = 0;

    memset(sizes, 0, counters * sizeof *sizes);
    for (size_t row = 0, rows = scratch->counter_of_row.count; row < rows;) {
        for (size_t end = MIN(row + PAGE_WORDS, rows); row < end; row++)
            sizes[counter_of_row[row]]++;
        job_tick(worker, PAGE_WORDS);
    }
    for (size_t counter = 0; counter < counters; counter++)
        groups += sizes[counter] > 0;
    return groups;
}

static Groups new_groups(Worker *worker, const Grouping *grouping, Arena *arena, size_t count)
{
    return (Groups){
        .count = count,
        .values = ARENA_NEW(worker, arena, IdList *, count),
        .extras =
            grouping->partitions->has_extras ? ARENA_NEW(worker, arena, uint64_t *, count) : NULL,
        .keys = grouping->keep_keys ? ARENA_NEW(worker, arena, uint64_t, count) : NULL,
    };
}

static void fill_groups(Worker *worker, const Partitions *partitions, const Partition *partition,
                        const GroupingScratch *scratch)
{
    const uint32_t *counters = scratch->counter_of_row.data;
    uint32_t **next_values = scratch->next_values.data;
    uint64_t **next_extras = scratch->next_extras.data;

    for (const RowPage *page = partition->first_page; page;
         counters += page->rows, page = page->next) {
        RowWidth width = page->width;
        size_t words = row_words(partitions, width);
        size_t rows = page->rows;

        for (size_t i = 0; i < rows; i++)
            *next_values[counters[i]]++ = row_value(width, page->words + i * words);
        for (size_t i = 0; next_extras && i < rows; i++)
            *next_extras[counters[i]]++ = row_extra(width, page->words + i * words);
        job_tick(worker, 5 * rows);
    }
}

static void group_partition(Worker *worker, void *argument, size_t index, size_t end)
{
    const Grouping *grouping = argument;
    const Partitions *partitions = grouping->partitions;
    GroupingScratch *scratch = &grouping->scratch[worker->index];
    size_t counters = number_rows(worker, partitions, &partitions->each[index], scratch);
    Groups part =
        new_groups(worker, grouping, &scratch->parts, count_rows(worker, scratch, counters));

    (void)end;
    VECTOR_RESERVE(worker, &scratch->next_values, counters);
    if (part.extras)
        VECTOR_RESERVE(worker, &scratch->next_extras, counters);
    for (size_t counter = 0, group = 0; counter < counters; counter++) {
        uint32_t size = scratch->sizes.data[counter];

        if (size == 0)
            continue;
        part.values[group] = id_list_new(worker, &scratch->output, size);
        scratch->next_values.data[counter] = part.values[group]->ids;
        if (part.extras)
            scratch->next_extras.data[counter] = part.extras[group] =
                ARENA_NEW(worker, &scratch->output, uint64_t, size);
        if (part.keys)
            part.keys[group] =
                partitions_key(partitions, index,
                               scratch->offsets.count > 0 ? scratch->offsets.data[counter]
                                                          : partitions->lowest + (int64_t)counter);
        job_tick(worker, 10);
        group++;
    }
    fill_groups(worker, partitions, &partitions->each[index], scratch);
    grouping->parts[index] = part;
}

static Groups join_parts(Worker *owner, const Grouping *grouping, size_t part_count)
{
    size_t total = 0;

    for (size_t i = 0; i < part_count; i++)
        total += grouping->parts[i].count;
    if (total > MAX_GROUPS)
        job_fail(owner, MINE_SIZE_LIMIT, "A source may have at most 2000000000 ids.");

    Groups all = {
        .count = total,
        .values = NEW(owner, IdList *, total),
        .extras = grouping->partitions->has_extras ? NEW(owner, uint64_t *, total) : NULL,
        .keys = grouping->keep_keys ? NEW(owner, uint64_t, total) : NULL,
    };
    for (size_t i = 0, at = 0; i < part_count; at += grouping->parts[i++].count) {
        const Groups *part = &grouping->parts[i];

        memcpy(all.values + at, part->values, part->count * sizeof(IdList *));
        if (all.extras)
            memcpy(all.extras + at, part->extras, part->count * sizeof *all.extras);
        if (all.keys)
            memcpy(all.keys + at, part->keys, part->count * sizeof *all.keys);
        job_tick(owner, 5 * part->count);
    }
    return all;
}

Groups group_rows(Worker *owner, Partitions *partitions, bool keep_keys)
{
    size_t part_count = partitions->mask + 1;
    Grouping grouping = {partitions, keep_keys, NEW_PER_WORKER(owner, GroupingScratch),
                         NEW(owner, Groups, part_count)};

    partitions_close_pages(partitions);
    parallel_for(owner, part_count, 1, group_partition, &grouping);
    partitions_free(owner, partitions);

    Groups groups = join_parts(owner, &grouping, part_count);
    for (GroupingScratch *scratch = grouping.scratch;
         scratch < grouping.scratch + owner->job->threads; scratch++) {
        job_free(owner, scratch->slots.data);
        job_free(owner, scratch->offsets.data);
        job_free(owner, scratch->counter_of_row.data);
        job_free(owner, scratch->sizes.data);
        job_free(owner, scratch->next_values.data);
        job_free(owner, scratch->next_extras.data);
        arena_free(owner, &scratch->parts);
    }
    return groups;
}
