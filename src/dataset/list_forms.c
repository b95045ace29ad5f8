/* Each list is sorted and tallied while it is still in its thread's cache. */
#include "dataset/list_forms.h"

#include "containers/sort.h"
#include "runtime/threads.h"

#define LISTS_PER_RANGE 2048

struct SortScratch {
    _Alignas(CACHE_LINE) VECTOR(Keyed) order;
    WordVector moved;
};

ListForming forming_begin(Worker *owner, const Dataset *dataset, ListForm form)
{
    ListForming forming = {dataset, form, .scratch = NEW_PER_WORKER(owner, SortScratch),
                           .tallies = NEW_PER_WORKER(owner, Tally)};

    for (Role role = ROLE_GROUP; role <= ROLE_TIE; role++)
        if (dataset_attribute(dataset, role).data)
            forming.sorting[forming.levels++] = dataset_attribute(dataset, role);
    return forming;
}

/*
 * Negative, 0 or positive as the entry comes before the previous one, ties with it or follows it.
 */
static inline int compare_with_previous(const Column *sorting, int count, size_t entry)
{
    for (int i = 0; i < count; i++) {
        uint64_t previous = column_at(sorting[i], entry - 1);
        uint64_t own = column_at(sorting[i], entry);

        if (own != previous)
            return own < previous ? -1 : 1;
    }
    return 0;
}

/* Sorts places in the list at `first` by one column of the order, and each tie by the next. */
static void sort_places(Worker *worker, const ListForming *forming, size_t first, Keyed *places,
                        uint32_t count, int level)
{
    int levels = forming->levels;

    for (uint32_t i = 0; i < count; i++)
        places[i].key = level < levels ? column_at(forming->sorting[level], first + places[i].value)
                                       : places[i].value;
    sort_keyed(worker, places, count);
    if (level + 1 == levels + (forming->form == LISTS_AS_READ))
        return;
    for (uint32_t begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && places[end].key == places[begin].key)
            end++;
        if (end - begin > 1)
            sort_places(worker, forming, first, places + begin, end - begin, level + 1);
    }
}

ALWAYS_INLINE bool is_in_order(const Column *sorting, int levels, size_t first, uint32_t length)
{
    for (uint32_t ordered = 1; ordered < length; ordered++)
        if (compare_with_previous(sorting, levels, first + ordered) < 0)
            return false;
    return true;
}

/* Sorts one list's entries in all columns alike. */
static void sort_entries(Worker *worker, const ListForming *forming, size_t first, uint32_t length)
{
    SortScratch *scratch = &forming->scratch[worker->index];
    Keyed *order = VECTOR_RESERVE(worker, &scratch->order, length);
    uint64_t *moved = VECTOR_RESERVE(worker, &scratch->moved, length);
    for (uint32_t i = 0; i < length; i++)
        order[i].value = i;
    sort_places(worker, forming, first, order, length, 0);
    for (int number = 0; number < forming->dataset->format.column_count; number++) {
        Column column = column_from(forming->dataset->columns[number], first);

        for (uint32_t i = 0; i < length; i++)
            moved[i] = column_at(column, order[i].value);
        for (uint32_t i = 0; i < length; i++)
            column_put(column, i, moved[i]);
    }
    job_tick(worker, 20 * (size_t)length);
}

/*
 * Sorts a list unless it has come in order, counts its ids, and drops the repeats that its form
 * does not allow.
 */
ALWAYS_INLINE void form_list(Worker *worker, const ListForming *forming, ListForm form, Column ids,
                             const Column *sorting, int levels, size_t first, uint32_t length)
{
    Tally *tally = &forming->tallies[worker->index];
    IdTally *tallies = tally->ids;
    uint32_t first_step = tally->step + 1;
    uint32_t step = first_step;

    if (levels > 0 && !is_in_order(sorting, levels, first, length))
        sort_entries(worker, forming, first, length);
    for (size_t entry = first; entry < first + length; entry++) {
        if (levels > 0 && entry > first)
            step += compare_with_previous(sorting, levels, entry) != 0;
        if (RARELY(tally_id(&tallies[column_at(ids, entry)], first_step, step)) &&
            form != LISTS_AS_READ)
            column_put(ids, entry, NULL_ID);
    }
    tally->step = step;
}

void form_lists(Worker *worker, const ListForming *forming, size_t first, const uint32_t *lengths,
                size_t count)
{
    Tally *tally = &forming->tallies[worker->index];
    ListForm form = forming->form;
    int levels = forming->levels;
    const Column ids = forming->dataset->columns[ITEM_COLUMN];
    const Column narrow = {ids.data, sizeof(uint16_t)};
    const Column times = forming->sorting[0];

    for (size_t list = 0; list < count; first += lengths[list++]) {
        uint32_t length = lengths[list];

        if (RARELY(!tally->ids || (uint64_t)tally->step + length + 1 >= UINT32_MAX))
            tally_prepare(worker, tally, forming->dataset->id_count, (size_t)length + 1);

        /* The usual cases are spelled with constants, so that each gets a loop of its own. */
        if (levels == 0 && form == LISTS_AS_SETS && ids.width == narrow.width)
            form_list(worker, forming, LISTS_AS_SETS, narrow, NULL, 0, first, length);
        else if (levels == 1 && ids.width == narrow.width && times.width == sizeof(uint64_t))
            form_list(worker, forming, form, narrow, &(Column){times.data, sizeof(uint64_t)}, 1,
                      first, length);
        else if (levels == 1)
            form_list(worker, forming, form, ids, &times, 1, first, length);
        else
            form_list(worker, forming, form, ids, forming->sorting, levels, first, length);
        job_tick(worker, 2 * (size_t)length + 2);
    }
}

uint32_t *forming_end(Worker *owner, const ListForming *forming)
{
    for (int i = 0; i < owner->job->threads; i++) {
        job_free(owner, forming->scratch[i].order.data);
        job_free(owner, forming->scratch[i].moved.data);
    }
    job_free(owner, forming->scratch);
    return tallies_sum(owner, forming->tallies, forming->dataset->id_count);
}

static void form_range(Worker *worker, void *argument, size_t begin, size_t end)
{
    const ListForming *forming = argument;
    uint32_t lengths[LISTS_PER_RANGE];

    for (size_t list = begin; list < end; list++)
        lengths[list - begin] = dataset_list(forming->dataset, list).length;
    form_lists(worker, forming, dataset_start(forming->dataset, begin), lengths, end - begin);
}

void form_all_lists(Worker *owner, Dataset *dataset, ListForm form)
{
    ListForming forming = forming_begin(owner, dataset, form);

    parallel_for_within(owner, dataset->id_count * sizeof(IdTally), dataset->count, LISTS_PER_RANGE,
                        form_range, &forming);
    dataset->id_counts = forming_end(owner, &forming);
}
