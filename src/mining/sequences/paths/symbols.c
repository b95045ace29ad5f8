/* Most logs have few steps of several items, so threads find those, and one thread numbers them. */
#include "mining/sequences/paths/transitions.h"

#include "dataset/steps.h"
#include "runtime/threads.h"

#define LISTS_PER_RANGE 2048

typedef struct Numbering {
    const Dataset *dataset;
    bool *has_ties; /* per list */
    atomic_bool any_has;
    Column symbols;
} Numbering;

static void find_ties(Worker *worker, void *argument, size_t list, size_t end)
{
    Numbering *numbering = argument;

    for (; list < end; list++) {
        TimedList timed = timed_list(numbering->dataset, list);
        uint32_t at = 1;

        while (at < timed.items.length && begins_step(timed, at))
            at++;
        numbering->has_ties[list] = at < timed.items.length;
        if (numbering->has_ties[list])
            atomic_store_explicit(&numbering->any_has, true, memory_order_relaxed);
        job_tick(worker, at);
    }
}

static void copy_items(Worker *worker, void *argument, size_t list, size_t end)
{
    const Numbering *numbering = argument;
    size_t first = dataset_start(numbering->dataset, list);
    size_t last = dataset_start(numbering->dataset, end);

    for (size_t entry = first; entry < last; entry++)
        column_put(numbering->symbols, entry,
                   column_at(numbering->dataset->columns[ITEM_COLUMN], entry));
    job_tick(worker, last - first);
}

static void number_sets(Worker *owner, const Numbering *numbering, size_t list, Dictionary *sets,
                        IdVector *room)
{
    TimedList timed = timed_list(numbering->dataset, list);
    Column symbols = column_from(numbering->symbols, dataset_start(numbering->dataset, list));
    uint32_t *ids = VECTOR_RESERVE(owner, room, timed.items.length);

    for (uint32_t begin = 0, end = 1; begin < timed.items.length; begin = end++) {
        while (end < timed.items.length && !begins_step(timed, end))
            column_put(symbols, end++, NULL_ID);

        uint32_t count = list_step(owner, timed.items, begin, end, ids);
        if (count == 1)
            column_put(symbols, begin, ids[0]);
        else if (count > 1)
            column_put(symbols, begin,
                       numbering->dataset->id_count +
                           dictionary_add_string(owner, sets, ids, count * sizeof *ids));
        job_tick(owner, 20 * (size_t)(end - begin));
    }
}

StepSymbols symbols_of_steps(Worker *owner, const Dataset *dataset)
{
    Numbering numbering = {dataset, NEW(owner, bool, dataset->count)};
    StepSymbols symbols = {*dataset};
    IdVector room = {0};

    parallel_for(owner, dataset->count, LISTS_PER_RANGE, find_ties, &numbering);
    if (numbering.any_has) {
        numbering.symbols =
            column_create(owner, dataset_start(dataset, dataset->count), sizeof(uint32_t));
        parallel_for(owner, dataset->count, LISTS_PER_RANGE, copy_items, &numbering);
        for (size_t list = 0; list < dataset->count; list++)
            if (numbering.has_ties[list])
                number_sets(owner, &numbering, list, &symbols.sets, &room);
        symbols.dataset.columns[ITEM_COLUMN] = numbering.symbols;
        symbols.dataset.id_count += symbols.sets.count;
        symbols.dataset.id_counts = NULL;
    }
    job_free(owner, room.data);
    job_free(owner, numbering.has_ties);
    return symbols;
}
