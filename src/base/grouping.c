/* Hash partitioning and the counting sort within a partition. */
#include "base/grouping.h"

#include "base/pool.h"

/* Small inputs stay in one partition, which costs them no setup. */
#define SPREAD_FROM_ROWS 65536
#define MOST_PARTITIONS 512
#define MEMORY_PER_PARTITION MEGABYTE
#define PAGE_ROWS 512
#define PREFETCH_ROWS 12

struct RowPage {
    RowPage *older;
    uint32_t rows[];
};

static void init_partitions(Worker *worker, Grouper *grouper, RowShape shape, size_t count)
{
    *grouper = (Grouper){
        .shape = shape,
        .row_ids = 2 + shape.has_wide_keys + 2 * shape.has_extras,
        .partitions = NEW_ZEROED(worker, Partition, count),
        .partition_mask = count - 1,
        .spread_at = SIZE_MAX,
    };
}

void grouper_init(Worker *worker, Grouper *grouper, RowShape shape)
{
    init_partitions(worker, grouper, shape, 1);
    grouper->spread_at = SPREAD_FROM_ROWS;
}

static const uint32_t *page_end(const Grouper *grouper, const Partition *partition,
                                const RowPage *page)
{
    return page == partition->pages ? partition->next : page->rows + PAGE_ROWS * grouper->row_ids;
}

static inline uint64_t key_in(RowShape shape, const uint32_t *row)
{
    return shape.has_wide_keys ? (uint64_t)row[2] << 32 | row[1] : row[1];
}

static inline uint64_t extra_in(RowShape shape, const uint32_t *row)
{
    uint64_t extra = 0;

    if (shape.has_extras)
        memcpy(&extra, row + 2 + shape.has_wide_keys, sizeof extra);
    return extra;
}

static void free_rows(Worker *worker, Grouper *grouper)
{
    arena_free(worker, &grouper->slabs);
    job_free(worker, grouper->partitions);
}

static void scatter_anew(Worker *worker, Grouper *grouper, size_t partitions,
                         const uint32_t *new_keys)
{
    Grouper old = *grouper;

    init_partitions(worker, grouper, old.shape, partitions);
    for (const Partition *partition = old.partitions;
         partition <= old.partitions + old.partition_mask; partition++) {
        for (const RowPage *page = partition->pages; page; page = page->older) {
            const uint32_t *end = page_end(&old, partition, page);

            for (const uint32_t *row = page->rows; row < end; row += old.row_ids)
                grouper_add(worker, grouper,
                            new_keys ? new_keys[key_in(old.shape, row)] : key_in(old.shape, row),
                            row[0], extra_in(old.shape, row));
        }
    }
    free_rows(worker, &old);
}

void grouper_rekey(Worker *worker, Grouper *grouper, const uint32_t *new_keys)
{
    scatter_anew(worker, grouper, grouper->partition_mask + 1, new_keys);
}

void grouper_add_page(Worker *worker, Grouper *grouper, Partition *partition)
{
    if (grouper->rows >= grouper->spread_at) {
        size_t affordable = power_of_two_from(job_room(worker) / MEMORY_PER_PARTITION);

        scatter_anew(worker, grouper, MIN(affordable, MOST_PARTITIONS), NULL);
        return;
    }

    size_t ids = PAGE_ROWS * grouper->row_ids;
    RowPage *page = arena_push(worker, &grouper->slabs, sizeof *page + ids * sizeof(uint32_t));

    page->older = partition->pages;
    *partition = (Partition){page->rows, page->rows + ids, page};
    grouper->rows += PAGE_ROWS;
    job_tick(worker, 10 * (size_t)PAGE_ROWS);
}

typedef struct KeySlot {
    uint64_t key;
    uint32_t group;
} KeySlot;

typedef struct GroupingScratch {
    _Alignas(CACHE_LINE) VECTOR(KeySlot) slots;
    WordVector keys;
    IdVector sizes;
    IdVector group_of_row;
    Arena output;
} GroupingScratch;

typedef struct Grouping {
    const Grouper *grouper;
    bool keep_keys;
    GroupingScratch *scratch;
    Groups *parts;
} Grouping;

static void index_keys(Worker *worker, GroupingScratch *scratch, size_t slot_count)
{
    KeySlot *slots = VECTOR_RESERVE(worker, &scratch->slots, slot_count);

    scratch->slots.count = slot_count;
    memset(slots, 0xFF, slot_count * sizeof *slots);
    for (uint32_t group = 0; group < scratch->keys.count; group++) {
        size_t at = hash_word(scratch->keys.data[group]) & (slot_count - 1);

        while (slots[at].group != NO_ID)
            at = (at + 1) & (slot_count - 1);
        slots[at] = (KeySlot){scratch->keys.data[group], group};
    }
}

static inline uint32_t group_of(Worker *worker, GroupingScratch *scratch, uint64_t key)
{
    for (size_t at = hash_word(key);; at++) {
        KeySlot *slot = &scratch->slots.data[at & (scratch->slots.count - 1)];

        if (slot->group == NO_ID) {
            uint32_t group = (uint32_t)scratch->keys.count;

            *slot = (KeySlot){key, group};
            VECTOR_PUSH(worker, &scratch->keys, key);
            VECTOR_PUSH(worker, &scratch->sizes, 0);
            if (3 * scratch->keys.count > scratch->slots.count)
                index_keys(worker, scratch, 2 * scratch->slots.count);
            return group;
        }
        if (slot->key == key)
            return slot->group;
    }
}

static void number_groups(Worker *worker, const Grouper *grouper, const Partition *partition,
                          GroupingScratch *scratch)
{
    scratch->keys.count = scratch->sizes.count = scratch->group_of_row.count = 0;
    /* Partitions are alike, so the last one's table has about the right size. */
    index_keys(worker, scratch, MAX(scratch->slots.count, 512));
    for (const RowPage *page = partition->pages; page; page = page->older) {
        const uint32_t *end = page_end(grouper, partition, page);
        uint32_t *groups = VECTOR_EXTEND(worker, &scratch->group_of_row, PAGE_ROWS);

        if (scratch->group_of_row.count > MAX_GROUPS)
            job_fail(worker, MINE_SIZE_LIMIT, "One id may have at most 2000000000 rows.");
        size_t rows = (size_t)(end - page->rows) / grouper->row_ids;
        for (size_t i = 0; i < rows; i++) {
            const uint32_t *row = page->rows + i * grouper->row_ids;

            if (i + PREFETCH_ROWS < rows)
                __builtin_prefetch(
                    &scratch->slots.data[hash_word(key_in(grouper->shape,
                                                          row + PREFETCH_ROWS * grouper->row_ids)) &
                                         (scratch->slots.count - 1)]);
            groups[i] = group_of(worker, scratch, key_in(grouper->shape, row));
        }
        for (size_t i = 0; i < rows; i++)
            scratch->sizes.data[groups[i]]++;
        job_tick(worker, 10 * (size_t)PAGE_ROWS);
    }
}

static Groups new_groups(Worker *worker, const Grouping *grouping, size_t count)
{
    return (Groups){
        .count = count,
        .values = NEW(worker, IdList *, count),
        .extras = grouping->grouper->shape.has_extras ? NEW(worker, uint64_t *, count) : NULL,
        .keys = grouping->keep_keys ? NEW(worker, uint64_t, count) : NULL,
    };
}

static void group_partition(Worker *worker, void *argument, size_t index, size_t end)
{
    const Grouping *grouping = argument;
    const Grouper *grouper = grouping->grouper;
    const Partition *partition = &grouper->partitions[index];
    GroupingScratch *scratch = &grouping->scratch[worker->index];

    (void)end;
    number_groups(worker, grouper, partition, scratch);

    Groups part = new_groups(worker, grouping, scratch->keys.count);
    uint32_t *sizes = scratch->sizes.data;
    for (size_t group = 0; group < part.count; group++) {
        part.values[group] = id_list_new(worker, &scratch->output, sizes[group]);
        if (part.extras)
            part.extras[group] = ARENA_NEW(worker, &scratch->output, uint64_t, sizes[group]);
        if (part.keys)
            part.keys[group] = scratch->keys.data[group];
    }

    /* Filling from the back keeps rows in their order of arrival, which is often sorted. */
    const uint32_t *groups = scratch->group_of_row.data;
    for (const RowPage *page = partition->pages; page; page = page->older, groups += PAGE_ROWS) {
        size_t rows = (size_t)(page_end(grouper, partition, page) - page->rows) / grouper->row_ids;

        while (rows-- > 0) {
            const uint32_t *row = page->rows + rows * grouper->row_ids;
            uint32_t at = --sizes[groups[rows]];

            part.values[groups[rows]]->ids[at] = row[0];
            if (part.extras)
                part.extras[groups[rows]][at] = extra_in(grouper->shape, row);
        }
        job_tick(worker, 5 * (size_t)PAGE_ROWS);
    }
    grouping->parts[index] = part;
}

static Groups join_parts(Worker *owner, const Grouping *grouping, size_t part_count)
{
    size_t total = 0;

    if (part_count == 1)
        return grouping->parts[0];
    for (size_t i = 0; i < part_count; i++)
        total += grouping->parts[i].count;
    if (total > MAX_GROUPS)
        job_fail(owner, MINE_SIZE_LIMIT, "A source may have at most 2000000000 ids.");

    Groups all = new_groups(owner, grouping, total);
    for (size_t i = 0, at = 0; i < part_count; at += grouping->parts[i++].count) {
        const Groups *part = &grouping->parts[i];

        memcpy(all.values + at, part->values, part->count * sizeof(IdList *));
        if (all.extras)
            memcpy(all.extras + at, part->extras, part->count * sizeof *all.extras);
        if (all.keys)
            memcpy(all.keys + at, part->keys, part->count * sizeof *all.keys);
        job_free(owner, part->values);
        job_free(owner, part->extras);
        job_free(owner, part->keys);
        job_tick(owner, 5 * part->count);
    }
    return all;
}

Groups grouper_finish(Worker *owner, Grouper *grouper, bool keep_keys)
{
    size_t part_count = grouper->partition_mask + 1;
    Grouping grouping = {grouper, keep_keys, NEW_PER_WORKER(owner, GroupingScratch),
                         NEW(owner, Groups, part_count)};

    parallel_for(owner, part_count, 1, group_partition, &grouping);
    free_rows(owner, grouper);
    for (int i = 0; i < owner->job->threads; i++) {
        job_free(owner, grouping.scratch[i].slots.data);
        job_free(owner, grouping.scratch[i].keys.data);
        job_free(owner, grouping.scratch[i].sizes.data);
        job_free(owner, grouping.scratch[i].group_of_row.data);
    }
    return join_parts(owner, &grouping, part_count);
}

uint32_t *list_cursors(Worker *worker, const uint32_t *lengths, size_t count)
{
    uint32_t *cursors = NEW(worker, uint32_t, count + 2);

    cursors[0] = cursors[1] = 0;
    for (size_t i = 0; i < count; i++)
        cursors[i + 2] = cursors[i + 1] + lengths[i];
    return cursors;
}

void replace_ids(Worker *worker, IdList *const *lists, size_t count, const uint32_t *new_ids)
{
    for (size_t index = 0; new_ids && index < count; index++) {
        IdList *list = lists[index];

        for (uint32_t i = 0; i < list->length; i++)
            list->ids[i] = list->ids[i] == NO_ID ? NO_ID : new_ids[list->ids[i]];
        job_tick(worker, list->length + 5);
    }
}
