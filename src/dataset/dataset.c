/* The transforms that pick lists or entries out of a Dataset. */
#include "dataset/dataset.h"

#include "dataset/tally.h"
#include "runtime/threads.h"

#define LISTS_PER_RANGE 4096

Dataset dataset_assemble(DatasetFormat format, size_t count, Column starts, const Column *columns,
                         const uint32_t *id_counts, size_t id_count)
{
    Dataset dataset = {format, NULL, count, starts, .id_counts = id_counts, .id_count = id_count};

    memcpy(dataset.columns, columns, format.column_count * sizeof *columns);
    assert(dataset_is_sound(&dataset));
    return dataset;
}

Dataset dataset_without(const Dataset *dataset, Role role)
{
    Dataset rest = *dataset;
    int place = attribute_place(&dataset->format, role);

    rest.format.column_count -= place > 0;
    for (int i = place; place > 0 && i < rest.format.column_count; i++) {
        rest.columns[i] = dataset->columns[i + 1];
        rest.format.roles[i] = dataset->format.roles[i + 1];
        rest.format.codings[i] = CODING_RAW;
    }
    return rest;
}

Dataset dataset_with_list_column(Worker *owner, const Dataset *dataset, Role role)
{
    Dataset result = dataset_without(dataset, role);
    Column attribute = dataset_attribute(dataset, role);
    uint32_t *ids = NEW(owner, uint32_t, dataset->count);

    for (size_t list = 0; list < dataset->count; list++) {
        ids[list] = (uint32_t)column_at(attribute, dataset_start(dataset, list));
        job_tick(owner, 3);
    }
    result.list_columns[role] = ids;
    return result;
}

void inherit_list_columns(Worker *owner, Dataset *to, const Dataset *from, const uint32_t *origins)
{
    for (Role role = 0; role < ROLE_COUNT; role++) {
        uint32_t *ids = from->list_columns[role] ? NEW(owner, uint32_t, to->count) : NULL;

        for (size_t list = 0; ids && list < to->count; list++)
            ids[list] = from->list_columns[role][origins[list]];
        to->list_columns[role] = ids;
    }
}

typedef struct Selecting {
    const Dataset *from;
    const Dataset *to;
    IdSpan lists;
} Selecting;

/* The starts of the copy are already known, so threads can fill its lists in any order. */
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
    const StoredBytes **keys = dataset->keys ? NEW(owner, const StoredBytes *, lists.count) : NULL;
    Dataset selected = {
        dataset->format, dataset->dictionaries,
        lists.count,     column_create(owner, (size_t)lists.count + 1, dataset->starts.width),
        .keys = keys,    .id_count = dataset->id_count};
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
        selected.columns[i] = column_create(owner, entries, dataset->columns[i].width);
    parallel_for(owner, lists.count, LISTS_PER_RANGE, copy_lists,
                 &(Selecting){dataset, &selected, lists});
    inherit_list_columns(owner, &selected, dataset, lists.ids);
    selected.id_counts = count_ids(owner, &selected);
    assert(dataset_is_sound(&selected));
    return selected;
}

Dataset dataset_mask(Worker *owner, const Dataset *dataset, const uint64_t *kept)
{
    size_t end = dataset_start(dataset, dataset->count);
    Column ids = dataset->columns[ITEM_COLUMN];

    Dataset masked = *dataset;

    masked.columns[ITEM_COLUMN] = column_create(owner, end, ids.width);
    for (size_t entry = dataset_start(dataset, 0); entry < end; entry++) {
        column_put(masked.columns[ITEM_COLUMN], entry,
                   test_bit(kept, entry) ? column_at(ids, entry) : NULL_ID);
        job_tick(owner, 2);
    }
    masked.id_counts = count_ids(owner, &masked);
    assert(dataset_is_sound(&masked));
    return masked;
}

/* A transform shares with its input the columns that it does not change. */
static void free_unless_kept(Worker *owner, const void *old, const void *new)
{
    if (old != new)
        job_free(owner, old);
}

void dataset_replace(Worker *owner, Dataset *dataset, Dataset result)
{
    free_unless_kept(owner, dataset->starts.data, result.starts.data);
    free_unless_kept(owner, dataset->id_counts, result.id_counts);
    free_unless_kept(owner, dataset->columns[ITEM_COLUMN].data, result.columns[ITEM_COLUMN].data);
    for (Role role = 0; role < ROLE_COUNT; role++) {
        free_unless_kept(owner, dataset_attribute(dataset, role).data,
                         dataset_attribute(&result, role).data);
        free_unless_kept(owner, dataset->list_columns[role], result.list_columns[role]);
    }
    *dataset = result;
}

bool dataset_is_sound(const Dataset *dataset)
{
    bool is_sound = dataset->id_counts[NULL_ID] == 0;

    for (size_t list = 0; list < dataset->count; list++)
        is_sound &= dataset_start(dataset, list) <= dataset_start(dataset, list + 1);
    for (size_t id = 0; id < dataset->id_count; id++)
        is_sound &= dataset->id_counts[id] <= dataset->count;
    for (int i = 0; is_sound && i < (dataset->dictionaries ? dataset->format.column_count : 1); i++)
        for (size_t entry = dataset_start(dataset, 0), end = dataset_start(dataset, dataset->count);
             dataset->format.codings[i] != CODING_RAW && entry < end; entry++)
            is_sound &= column_at(dataset->columns[i], entry) <
                        (i == ITEM_COLUMN ? dataset->id_count : dataset->dictionaries[i].count);
    return is_sound;
}
