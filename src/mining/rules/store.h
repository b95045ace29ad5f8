/*
 * Holds mined itemsets, and finds the count of one by its items.
 *
 * The rule ab => c needs the counts of abc and ab. Every subset of a frequent itemset is frequent,
 * so once all are stored, each rule costs one look-up.
 */
#pragma once

#include "mining/itemsets/itemsets.h"

/* What a stored itemset of ordinary length takes, with its share of the index. */
#define STORED_ITEMSET_BYTES 96

typedef struct StoredItemset {
    uint32_t count;
    uint32_t length;
    uint32_t items[];
} StoredItemset;

typedef struct StorePart {
    _Alignas(CACHE_LINE) Arena storage;
    VECTOR(const StoredItemset *) itemsets;
    VECTOR(const StoredItemset *) subsets; /* those that may lie within a longer one */
    double work;                           /* of splitting its itemsets */
} StorePart;

/* Pairs aside, an itemset is one unit of work, and more if it has many consequents. */
typedef struct StoreLimit {
    double work_per_thread;
    double work_of_pair;
    uint32_t consequent_length; /* at most */
} StoreLimit;

typedef struct ItemsetStore {
    StorePart *parts;                    /* per worker */
    const StoredItemset *_Atomic *slots; /* NULL where free */
    atomic_uint *longest;                /* for each item, the length of an itemset with it */
    size_t slot_count;
    size_t count;
    StoreLimit limit;
    atomic_bool is_full; /* a thread has stored more than the limit allows */
} ItemsetStore;

/* The sink takes itemsets even when it is full. Its caller then abandons the search. */
Sink store_sink(Worker *owner, ItemsetStore *store, size_t item_count, StoreLimit limit);

/* Ends the filling. */
void store_index(Worker *owner, ItemsetStore *store);

/* The itemset must be stored, and so must one that contains it. */
uint32_t store_count(const ItemsetStore *store, const uint32_t *items, uint32_t length);
