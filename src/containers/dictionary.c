/* Open addressing with linear probing, in a table that is at most half full. */
#include "containers/dictionary.h"

#define FIRST_SLOTS 256

/* The index covers words up to this, plus a few for each distinct word, so it stays dense. */
#define ALWAYS_SMALL 4096
#define SMALL_PER_WORD 64

StoredBytes *store_bytes(Worker *worker, Arena *arena, const void *bytes, size_t size)
{
    StoredBytes *stored = arena_push(worker, arena, sizeof *stored + size);

    stored->size = size;
    memcpy(stored->bytes, bytes, size);
    return stored;
}

static void place_word(Dictionary *dictionary, uint64_t word, uint32_t id)
{
    *slot_of_word(dictionary, word) = (DictionarySlot){{word}, sizeof word + 1, id};
}

/* The string must be new to the table. */
static void place_string(Dictionary *dictionary, const StoredBytes *string, uint64_t hash,
                         uint32_t id)
{
    DictionarySlot slot = {.string = string, .check = slot_check(string->size, hash), .id = id};

    if (string->size <= sizeof slot.word)
        slot.word = short_word(string->bytes, string->size);
    while (dictionary->slots[hash & dictionary->slot_mask].check != 0)
        hash++;
    dictionary->slots[hash & dictionary->slot_mask] = slot;
}

/* Makes room for one more value. A larger table is filled from the list of values. */
static void make_room(Worker *worker, Dictionary *dictionary, bool holds_words)
{
    if (RARELY(dictionary->count >= MAX_DISTINCT_VALUES))
        job_fail(worker, MINE_SIZE_LIMIT, "A column may have at most 1000000000 distinct values.");
    if (2 * (size_t)dictionary->count < dictionary->slot_mask)
        return;

    size_t size = MAX(2 * (dictionary->slot_mask + 1), FIRST_SLOTS);
    job_free(worker, dictionary->slots);
    dictionary->slots = NULL;
    dictionary->slots = NEW_ZEROED(worker, DictionarySlot, size);
    dictionary->slot_mask = size - 1;
    for (uint32_t id = dictionary->skips_zero; id < dictionary->count; id++) {
        if (holds_words) {
            place_word(dictionary, dictionary->words.data[id], id);
        } else {
            const StoredBytes *string = dictionary->strings.data[id];

            place_string(dictionary, string, hash_memory(string->bytes, string->size), id);
        }
        job_tick(worker, 40);
    }
}

/*
 * Small integers, as ids often are, also go into a plain array, which spares their look-ups the
 * hashing.
 */
static void index_small_word(Worker *worker, Dictionary *dictionary, uint64_t word, uint32_t id)
{
    size_t dense_limit = ALWAYS_SMALL + (size_t)dictionary->count * SMALL_PER_WORD;

    if (word >= dense_limit && word >= dictionary->small_limit)
        return;
    if (word >= dictionary->small_limit) {
        size_t limit = power_of_two_from(MAX(word + 1, 256));

        dictionary->small_ids = job_resize(worker, dictionary->small_ids, limit, sizeof id);
        memset(dictionary->small_ids + dictionary->small_limit, 0xFF,
               (limit - dictionary->small_limit) * sizeof id);
        dictionary->small_limit = limit;
    }
    dictionary->small_ids[word] = id;
}

/* The word may be in the table already, from before the index reached it. */
uint32_t dictionary_insert_word(Worker *worker, Dictionary *dictionary, uint64_t word)
{
    uint32_t id = dictionary_find_word(dictionary, word);

    if (id == NO_ID) {
        make_room(worker, dictionary, true);
        VECTOR_PUSH(worker, &dictionary->words, word);
        place_word(dictionary, word, id = dictionary->count++);
    }
    index_small_word(worker, dictionary, word, id);
    return id;
}

uint32_t dictionary_insert_string(Worker *worker, Dictionary *dictionary, const void *bytes,
                                  size_t size, uint64_t hash)
{
    make_room(worker, dictionary, false);

    const StoredBytes *string = store_bytes(worker, &dictionary->storage, bytes, size);
    VECTOR_PUSH(worker, &dictionary->strings, string);
    place_string(dictionary, string, hash, dictionary->count);
    return dictionary->count++;
}

void dictionary_add_strings(Worker *worker, Dictionary *dictionary, const Bytes *strings,
                            size_t count, uint32_t *ids)
{
    const DictionarySlot *slots = dictionary->slots;
    size_t mask = dictionary->slot_mask;
    uint64_t hashes[STRINGS_AT_ONCE];

    /*
     * Three passes, so that the cache misses of all strings overlap: slots, then bytes, then
     * look-ups.
     */
    assert(count <= STRINGS_AT_ONCE);
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_memory(strings[i].data, strings[i].size);
        if (slots)
            __builtin_prefetch(&slots[hashes[i] & mask]);
    }

    /* A prefetch never faults, so it does no harm if a slot holds a word and not a pointer. */
    for (size_t i = 0; slots && i < count; i++) {
        const DictionarySlot *slot = &slots[hashes[i] & mask];
        bool is_displaced = slot->check != slot_check(strings[i].size, hashes[i]);

        if (strings[i].size > sizeof slot->word)
            __builtin_prefetch(slots[(hashes[i] + is_displaced) & mask].string);
    }
    for (size_t i = 0; i < count; i++)
        ids[i] =
            dictionary_add_hashed(worker, dictionary, strings[i].data, strings[i].size, hashes[i]);
}

void dictionary_skip_zero(Worker *worker, Dictionary *dictionary)
{
    assert(dictionary->count == 0);
    VECTOR_PUSH(worker, &dictionary->words, 0);
    VECTOR_PUSH(worker, &dictionary->strings, NULL);
    dictionary->skips_zero = true;
    dictionary->count = 1;
}

void dictionary_clear(Dictionary *dictionary)
{
    assert(dictionary->words.count == 0);
    if (dictionary->count > 0)
        memset(dictionary->slots, 0, (dictionary->slot_mask + 1) * sizeof(DictionarySlot));
    dictionary->count = 0;
    dictionary->strings.count = 0;
    arena_release(&dictionary->storage, (ArenaMark){0});
}

void dictionary_free(Worker *worker, Dictionary *dictionary)
{
    job_free(worker, dictionary->slots);
    job_free(worker, dictionary->words.data);
    job_free(worker, dictionary->strings.data);
    job_free(worker, dictionary->small_ids);
    arena_free(worker, &dictionary->storage);
    *dictionary = (Dictionary){0};
}
