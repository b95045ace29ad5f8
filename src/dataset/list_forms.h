/* Brings lists that are laid out into their order and their form, and counts their ids. */
#pragma once

#include "dataset/builder.h"
#include "dataset/tally.h"

typedef struct SortScratch SortScratch;

typedef struct ListForming {
    const Dataset *dataset; /* it needs its columns, but no starts yet */
    ListForm form;
    int levels;
    Column sorting[ROLE_COUNT];
    SortScratch *scratch; /* per worker, like the next */
    Tally *tallies;
} ListForming;

ListForming forming_begin(Worker *owner, const Dataset *dataset, ListForm form);

/* For neighbouring lists from entry `first` on. Any thread may call it. */
void form_lists(Worker *worker, const ListForming *forming, size_t first, const uint32_t *lengths,
                size_t count);

/* Returns the Dataset's id_counts. */
uint32_t *forming_end(Worker *owner, const ListForming *forming);

/* All three of those, for a Dataset that has its starts but is still being built. */
void form_all_lists(Worker *owner, Dataset *dataset, ListForm form);
