/* A large table misses the cache twice for each key, so both places are fetched well ahead. */
#include "index/keys.h"

#include "runtime/threads.h"

#define KEYS_AHEAD 16
#define KEYS_PER_RANGE 8192

typedef struct KeyScratch {
    _Alignas(CACHE_LINE) Arena keys;
    IdVector runs;
    WordVector hashes;
} KeyScratch;

const NumberedKey *numbered_key(Worker *worker, Arena *arena, Bytes key, uint32_t number)
{
    NumberedKey *numbered = arena_push(worker, arena, sizeof *numbered + key.size);

    *numbered = (NumberedKey){hash_memory(key.data, key.size), number, (uint32_t)key.size};
    copy_bytes(numbered->bytes, key.data, key.size);
    return numbered;
}

KeyTable key_table_create(Worker *owner, size_t most_keys)
{
    size_t size = power_of_two_from(2 * most_keys + 1);
    KeyTable table = {job_alloc_zeroed(owner, size, sizeof(void *)), size - 1,
                      NEW_PER_WORKER(owner, KeyScratch)};

    touch_pages(owner, (void *)table.slots, size * sizeof(void *));
    return table;
}

void key_table_free(Worker *owner, KeyTable *table)
{
    for (int i = 0; i < owner->job->threads; i++) {
        arena_free(owner, &table->scratch[i].keys);
        job_free(owner, table->scratch[i].runs.data);
        job_free(owner, table->scratch[i].hashes.data);
    }
    job_free(owner, table->scratch);
    job_free(owner, table->slots);
}

/* The table's number for a key. If it lacks the key, it gains `added`, unless that is NULL. */
static inline uint32_t look_up(const KeyTable *table, Bytes key, uint64_t hash,
                               const NumberedKey *added)
{
    for (size_t at = hash;; at++) {
        _Atomic(const NumberedKey *) *slot = &table->slots[at & table->mask];
        const NumberedKey *held = atomic_load_explicit(slot, memory_order_acquire);

        if (!held && !added)
            return NO_ID;
        if (!held && atomic_compare_exchange_strong(slot, &held, added))
            return added->number;
        if (held->hash == hash && bytes_equal(key, (Bytes){held->bytes, held->size}))
            return held->number;
    }
}

typedef struct Adding {
    const KeyTable *table;
    const NumberedKey *const *keys;
    atomic_bool has_repeats;
} Adding;

static void add_range(Worker *worker, void *argument, size_t begin, size_t end)
{
    Adding *adding = argument;
    const KeyTable *table = adding->table;

    for (size_t i = begin; i < end; i++) {
        const NumberedKey *key = adding->keys[i];

        __builtin_prefetch(
            &table->slots[adding->keys[MIN(i + KEYS_AHEAD, end - 1)]->hash & table->mask]);
        if (look_up(table, (Bytes){key->bytes, key->size}, key->hash, key) != key->number)
            atomic_store_explicit(&adding->has_repeats, true, memory_order_relaxed);
    }
    job_tick(worker, 20 * (end - begin));
}

bool key_table_add_all(Worker *owner, const KeyTable *table, const NumberedKey *const *keys,
                       size_t count)
{
    Adding adding = {table, keys};

    parallel_for(owner, count, KEYS_PER_RANGE, add_range, &adding);
    return !adding.has_repeats;
}

typedef struct Matching {
    const KeyTable *table;
    uint32_t first_number;
    uint32_t *matches;
} Matching;

static void match_runs(Worker *worker, void *context, const GranuleData *data)
{
    const Matching *matching = context;
    const KeyTable *table = matching->table;
    const Granule *granule = data->granule;
    KeyScratch *scratch = &table->scratch[worker->index];
    uint32_t *matches = matching->matches + granule->first_run;
    uint32_t *runs = VECTOR_RESERVE(worker, &scratch->runs, granule->runs);
    uint64_t *hashes = VECTOR_RESERVE(worker, &scratch->hashes, granule->runs);
    size_t count = 0;

    for (uint32_t run = 0, selected = next_row(granule, 0, true); run < granule->runs; run++) {
        matches[run] = NO_ID;
        if (selected >= data->run_starts[run + 1])
            continue;
        selected = next_row(granule, data->run_starts[run + 1], true);
        if (data->keys[run].data) {
            hashes[count] = hash_memory(data->keys[run].data, data->keys[run].size);
            runs[count++] = run;
        }
    }
    for (size_t i = 0; i < count; i++) {
        Bytes key = data->keys[runs[i]];
        uint32_t own = (uint32_t)(matching->first_number + granule->first_run + runs[i]);
        size_t near = hashes[MIN(i + KEYS_AHEAD / 2, count - 1)] & table->mask;

        __builtin_prefetch(&table->slots[hashes[MIN(i + KEYS_AHEAD, count - 1)] & table->mask]);
        __builtin_prefetch(atomic_load_explicit(&table->slots[near], memory_order_relaxed));
        matches[runs[i]] = look_up(table, key, hashes[i], NULL);
        if (matches[runs[i]] == NO_ID && matching->first_number != NO_ID)
            matches[runs[i]] =
                look_up(table, key, hashes[i], numbered_key(worker, &scratch->keys, key, own));
    }
    job_tick(worker, 20 * count);
}

uint32_t *stripe_match_keys(Worker *owner, const Stripe *stripe, const KeyTable *table,
                            uint32_t first_number)
{
    Matching matching = {table, first_number, NEW(owner, uint32_t, stripe->runs)};

    touch_pages(owner, matching.matches, stripe->runs * sizeof(uint32_t));
    stripe_scan(owner, stripe, (StripeScan){WITH_RUNS | WITH_KEYS, NULL, 0, match_runs, &matching});
    return matching.matches;
}
