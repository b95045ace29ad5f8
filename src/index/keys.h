/*
 * Finds the runs that have the same key: those of different stripes, which belong to one list, or a
 * run and the row of another table that it is joined to. Keys are equal if their bytes are.
 *
 * The table is a hash table that all threads fill at once. A thread claims a free slot with one
 * compare-and-swap, so the first to bring a key wins, and the others learn its number.
 */
#pragma once

#include "index/stripe.h"
#include "runtime/arena.h"

typedef struct NumberedKey {
    uint64_t hash;
    uint32_t number;
    uint32_t size;
    char bytes[];
} NumberedKey;

typedef struct KeyTable {
    _Atomic(const NumberedKey *) *slots;
    size_t mask;
    struct KeyScratch *scratch; /* per worker */
} KeyTable;

const NumberedKey *numbered_key(Worker *worker, Arena *arena, Bytes key, uint32_t number);

KeyTable key_table_create(Worker *owner, size_t most_keys);
void key_table_free(Worker *owner, KeyTable *table);

/* Returns whether all keys were distinct. */
bool key_table_add_all(Worker *owner, const KeyTable *table, const NumberedKey *const *keys,
                       size_t count);

/*
 * For each run with selected rows, the number that the table has for its key, or else NO_ID. Unless
 * `first_number` is NO_ID, a missing key is added, with the number of its run counted from there.
 */
uint32_t *stripe_match_keys(Worker *owner, const Stripe *stripe, const KeyTable *table,
                            uint32_t first_number);
