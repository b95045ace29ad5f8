/* Numbers distinct byte strings or words from 0, in the order first seen. */
#ifndef PG_MINE_DICTIONARY_H
#define PG_MINE_DICTIONARY_H

#include "base/arena.h"
#include "base/vector.h"

#define MAX_DISTINCT_VALUES 1000000000

typedef struct DictionaryString {
    size_t size;
    char bytes[]; /* aligned for any type */
} DictionaryString;

typedef struct DictionarySlot {
    uint64_t tag; /* the word, or the string's hash */
    uint32_t id;
} DictionarySlot;

/* A zeroed dictionary is empty. One dictionary holds either words or strings. */
typedef struct Dictionary {
    DictionarySlot *slots;
    size_t slot_mask;
    uint32_t count;
    WordVector words;
    VECTOR(const DictionaryString *) strings;
    Arena storage;

    /* Small words, the usual item numbers, are looked up by index. */
    uint32_t *small_ids;
    size_t small_limit;
} Dictionary;

uint32_t dictionary_add_any_word(Worker *worker, Dictionary *dictionary, uint64_t word);
uint32_t dictionary_add_string(Worker *worker, Dictionary *dictionary, const void *bytes,
                               size_t size);

/* These return NO_ID for a value that was never added. Threads may share them. */
uint32_t dictionary_find_word(const Dictionary *dictionary, uint64_t word);
uint32_t dictionary_find_string(const Dictionary *dictionary, const void *bytes, size_t size);

void dictionary_free(Worker *worker, Dictionary *dictionary);

static inline uint32_t dictionary_add_word(Worker *worker, Dictionary *dictionary, uint64_t word)
{
    if (word < dictionary->small_limit && dictionary->small_ids[word] != NO_ID)
        return dictionary->small_ids[word];
    return dictionary_add_any_word(worker, dictionary, word);
}

#endif
