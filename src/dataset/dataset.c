/* The transforms that pick lists or entries out of a Dataset. */
#include "dataset/dataset.h"

#include "dataset/tally.h"
#include "runtime/threads.h"

#define LISTS_PER_RANGE 4096

Dataset dataset_of_columns(size_t count, Column starts, const Column *columns, int column_count,
                           const uint32_t *id_counts, size_t id_count)
{
    static const Coding codings[] = {CODING_WORDS, CODING_RAW, CODING_RAW};
    Dataset dataset = {
        {false, column_count, codings}, NULL, count, starts, columns, id_counts, NULL, id_count};

    assert((size_t)column_count <= sizeof codings / sizeof *codings && dataset_is_sound(&dataset));
    return dataset;
}

typedef struct Selecting {
    const Dataset *from;
    const Dataset *to;
    IdSpan lists;
} Selecting;

static void copy_lists(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Selecting *selecting = argument;

    for (size_t list = begin; list < end; list++) {
        size_t from = dataset_start(selecting->from, selecting->lists.ids[list]);
        size_t to = dataset_start(selecting->to, list);
        size_t length = dataset_start(selecting->to, list + 1) - to;

        for (int i = 0; i < selecting->to->format.column_count; i++) {
            Column source = column_from(selecting->from->columns[i], from);

            memcpy((void *)column_from(selecting->to->columns[i], to).data, source.data,
                   length * source.width);
        }
        job_tick(worker, length + 20);
    }
}

Dataset dataset_select(Worker *owner, const Dataset *dataset, IdSpan lists)
{
    Column *columns = NEW(owner, Column, dataset->format.column_count);
    const StoredBytes **keys = dataset->keys ? NEW(owner, const StoredBytes *, lists.count) : NULL;
    Dataset selected = {dataset->format,
                        dataset->dictionaries,
                        lists.count,
                        column_create(owner, (size_t)lists.count + 1, dataset->starts.width),
                        columns,
                        .keys = keys,
                        .id_count = dataset->id_count};
    size_t entries = 0;

    for (size_t i = 0; i < lists.count; i++) {
        column_put(selected.starts, i, entries);
        entries += dataset_list(dataset, lists.ids[i]).length;
        if (keys)
            keys[i] = dataset->keys[lists.ids[i]];
        job_tick(owner, 5);
    }
    column_put(selected.starts, lists.count, entries);
    for (int i = 0; i < dataset->format.column_count; i++)
        columns[i] = column_create(owner, entries, dataset->columns[i].width);
    parallel_for(owner, lists.count, LISTS_PER_RANGE, copy_lists,
                 &(Selecting){dataset, &selected, lists});
    selected.id_counts = count_ids(owner, &selected);
    assert(dataset_is_sound(&selected));
    return selected;
}

Dataset dataset_mask(Worker *owner, const Dataset *dataset, const uint64_t *kept)
{
    size_t end = dataset_start(dataset, dataset->count);
    Column ids = dataset->columns[ITEM_COLUMN];
    Column *columns = NEW(owner, Column, dataset->format.column_count);
    Dataset masked = *dataset;

    masked.columns =
        memcpy(columns, dataset->columns, dataset->format.column_count * sizeof *columns);
    columns[ITEM_COLUMN] = column_create(owner, end, ids.width);
    for (size_t entry = dataset_start(dataset, 0); entry < end; entry++) {
        column_put(columns[ITEM_COLUMN], entry,
                   test_bit(kept, entry) ? column_at(ids, entry) : NULL_ID);
        job_tick(owner, 2);
    }
    masked.id_counts = count_ids(owner, &masked);
    assert(dataset_is_sound(&masked));
    return masked;
}

void dataset_free_lists(Worker *owner, const Dataset *dataset)
{
    for (int i = 0; i < dataset->format.column_count; i++)
        job_free(owner, dataset->columns[i].data);
    job_free(owner, dataset->columns);
    job_free(owner, dataset->starts.data);
    job_free(owner, dataset->id_counts);
}

bool dataset_is_sound(const Dataset *dataset)
{
    bool is_sound = dataset->id_counts[NULL_ID] == 0;

    for (size_t list = 0; list < dataset->count; list++)
        is_sound &= dataset_start(dataset, list) <= dataset_start(dataset, list + 1);
    for (size_t id = 0; id < dataset->id_count; id++)
        is_sound &= dataset->id_counts[id] <= dataset->count;
    for (int i = 0; is_sound && i < dataset->format.column_count; i++)
        for (size_t entry = dataset_start(dataset, 0), end = dataset_start(dataset, dataset->count);
             dataset->format.codings[i] != CODING_RAW && entry < end; entry++)
            is_sound &= column_at(dataset->columns[i], entry) <
                        (i == ITEM_COLUMN ? dataset->id_count : dataset->dictionaries[i].count);
    return is_sound;
}
