/*
 * Numbers distinct words or byte strings from 0, in the order first seen. Reading a table looks up
 * every value here, so finding a known one is inline, and touches one slot if the value is short.
 */
#pragma once

#include "containers/vector.h"
#include "runtime/arena.h"

#define MAX_DISTINCT_VALUES 1000000000

typedef struct StoredBytes {
    size_t size;
    char bytes[]; /* aligned for any type */
} StoredBytes;

static inline Bytes stored_bytes(const StoredBytes *stored)
{
    return (Bytes){stored->bytes, stored->size};
}

/* A word, or a string of up to 8 bytes, lies in its slot. A longer string is pointed to. */
typedef struct DictionarySlot {
    union {
        uint64_t word;
        const StoredBytes *string;
    };
    uint32_t check; /* 0 if free; else a short value's size plus 1, or some of a long one's hash */
    uint32_t id;
} DictionarySlot;

/* A zeroed dictionary is empty. One dictionary holds either words or strings. */
typedef struct Dictionary {
    DictionarySlot *slots;
    size_t slot_mask;
    uint32_t count;
    bool skips_zero;
    WordVector words;
    VECTOR(const StoredBytes *) strings;
    Arena storage;

    /* Small words, the usual item numbers, are looked up by index. */
    uint32_t *small_ids;
    size_t small_limit;
} Dictionary;

/* Gives number 0 of an empty dictionary to no value, so that it can stand for NULL. */
void dictionary_skip_zero(Worker *worker, Dictionary *dictionary);

/* Empties a dictionary of strings, but keeps its memory for the next use. */
void dictionary_clear(Dictionary *dictionary);
void dictionary_free(Worker *worker, Dictionary *dictionary);

StoredBytes *store_bytes(Worker *worker, Arena *arena, const void *bytes, size_t size);

/* The slow halves of the two functions that add. */
uint32_t dictionary_insert_word(Worker *worker, Dictionary *dictionary, uint64_t word);
uint32_t dictionary_insert_string(Worker *worker, Dictionary *dictionary, const void *bytes,
                                  size_t size, uint64_t hash);

#define LONG_STRING_CHECK 0x80000000U

static inline uint32_t slot_check(size_t size, uint64_t hash)
{
    return size <= sizeof(uint64_t) ? (uint32_t)size + 1
                                    : (uint32_t)(hash >> 32) | LONG_STRING_CHECK;
}

/* These two return the value's slot, or the free one where it belongs. */
static inline DictionarySlot *slot_of_word(const Dictionary *dictionary, uint64_t word)
{
    for (size_t at = hash_word(word);; at++) {
        DictionarySlot *slot = &dictionary->slots[at & dictionary->slot_mask];

        if (slot->word == word || slot->check == 0)
            return slot;
    }
}

ALWAYS_INLINE DictionarySlot *slot_of_string(const Dictionary *dictionary, const void *bytes,
                                             size_t size, uint64_t hash)
{
    uint32_t check = slot_check(size, hash);

    for (size_t at = hash;; at++) {
        DictionarySlot *slot = &dictionary->slots[at & dictionary->slot_mask];

        if (slot->check == check &&
            (size <= sizeof(uint64_t)
                 ? slot->word == short_word(bytes, size)
                 : slot->string->size == size && same_bytes(slot->string->bytes, bytes, size)))
            return slot;
        if (slot->check == 0)
            return slot;
    }
}

static inline uint32_t slot_id(const DictionarySlot *slot)
{
    return slot && slot->check ? slot->id : NO_ID;
}

/* These two return NO_ID for a value that was never added. Threads may share them. */
static inline uint32_t dictionary_find_word(const Dictionary *dictionary, uint64_t word)
{
    return slot_id(dictionary->slots ? slot_of_word(dictionary, word) : NULL);
}

static inline uint32_t dictionary_find_string(const Dictionary *dictionary, const void *bytes,
                                              size_t size)
{
    return slot_id(dictionary->slots
                       ? slot_of_string(dictionary, bytes, size, hash_memory(bytes, size))
                       : NULL);
}

static inline uint32_t dictionary_add_word(Worker *worker, Dictionary *dictionary, uint64_t word)
{
    uint32_t id = word < dictionary->small_limit ? dictionary->small_ids[word]
                                                 : dictionary_find_word(dictionary, word);

    return RARELY(id == NO_ID) ? dictionary_insert_word(worker, dictionary, word) : id;
}

ALWAYS_INLINE uint32_t dictionary_add_hashed(Worker *worker, Dictionary *dictionary,
                                             const void *bytes, size_t size, uint64_t hash)
{
    uint32_t id = slot_id(dictionary->slots ? slot_of_string(dictionary, bytes, size, hash) : NULL);

    return id == NO_ID ? dictionary_insert_string(worker, dictionary, bytes, size, hash) : id;
}

ALWAYS_INLINE uint32_t dictionary_add_string(Worker *worker, Dictionary *dictionary,
                                             const void *bytes, size_t size)
{
    return dictionary_add_hashed(worker, dictionary, bytes, size, hash_memory(bytes, size));
}

/* Whether a look-up is likely to find its slot in the core's own cache. */
static inline bool dictionary_is_small(const Dictionary *dictionary)
{
    return dictionary->count < 2048;
}

#define STRINGS_AT_ONCE 32

/*
 * Adds up to so many strings. In a large dictionary that is faster, as their cache misses overlap.
 */
void dictionary_add_strings(Worker *worker, Dictionary *dictionary, const Bytes *strings,
                            size_t count, uint32_t *ids);
