/* Open addressing with linear probing, at most half full. */
#include "base/dictionary.h"

/* The index covers words up to this, plus a few for each distinct word, so it stays dense. */
#define ALWAYS_SMALL 4096
#define SMALL_PER_WORD 64

static void grow(Worker *worker, Dictionary *dictionary)
{
    DictionarySlot *old = dictionary->slots;
    size_t old_size = old ? dictionary->slot_mask + 1 : 0;
    size_t size = MAX(2 * old_size, 256);
    DictionarySlot *slots = NEW(worker, DictionarySlot, size);

    for (size_t i = 0; i < size; i++) {
        slots[i].id = NO_ID;
        job_tick(worker, 2);
    }
    for (size_t i = 0; i < old_size; i++) {
        if (old[i].id == NO_ID)
            continue;

        size_t at = hash_word(old[i].tag) & (size - 1);
        while (slots[at].id != NO_ID)
            at = (at + 1) & (size - 1);
        slots[at] = old[i];
        job_tick(worker, 20);
    }
    job_free(worker, old);
    dictionary->slots = slots;
    dictionary->slot_mask = size - 1;
}

static inline void make_room(Worker *worker, Dictionary *dictionary)
{
    if (RARELY(2 * (size_t)dictionary->count >= dictionary->slot_mask))
        grow(worker, dictionary);
    if (RARELY(dictionary->count == MAX_DISTINCT_VALUES))
        job_fail(worker, MINE_SIZE_LIMIT, "A column may have at most 1000000000 distinct values.");
}

static void index_small_word(Worker *worker, Dictionary *dictionary, uint64_t word, uint32_t id)
{
    if (word >= dictionary->small_limit) {
        if (word >= ALWAYS_SMALL + (size_t)dictionary->count * SMALL_PER_WORD)
            return;

        size_t limit = power_of_two_from(MAX(word + 1, 256));
        dictionary->small_ids = job_resize(worker, dictionary->small_ids, limit, sizeof id);
        memset(dictionary->small_ids + dictionary->small_limit, 0xFF,
               (limit - dictionary->small_limit) * sizeof id);
        dictionary->small_limit = limit;
    }
    dictionary->small_ids[word] = id;
}

static DictionarySlot *slot_of_word(const Dictionary *dictionary, uint64_t word)
{
    size_t at = hash_word(word) & dictionary->slot_mask;

    while (dictionary->slots[at].id != NO_ID && dictionary->slots[at].tag != word)
        at = (at + 1) & dictionary->slot_mask;
    return &dictionary->slots[at];
}

uint32_t dictionary_add_any_word(Worker *worker, Dictionary *dictionary, uint64_t word)
{
    make_room(worker, dictionary);

    DictionarySlot *slot = slot_of_word(dictionary, word);
    if (slot->id == NO_ID) {
        VECTOR_PUSH(worker, &dictionary->words, word);
        *slot = (DictionarySlot){word, dictionary->count++};
    }
    index_small_word(worker, dictionary, word, slot->id);
    return slot->id;
}

uint32_t dictionary_find_word(const Dictionary *dictionary, uint64_t word)
{
    return dictionary->slots ? slot_of_word(dictionary, word)->id : NO_ID;
}

static DictionarySlot *slot_of_string(const Dictionary *dictionary, uint64_t hash,
                                      const void *bytes, size_t size)
{
    for (size_t at = hash_word(hash);; at++) {
        DictionarySlot *slot = &dictionary->slots[at & dictionary->slot_mask];

        if (slot->id == NO_ID)
            return slot;
        if (slot->tag == hash) {
            const DictionaryString *string = dictionary->strings.data[slot->id];

            if (string->size == size && memcmp(string->bytes, bytes, size) == 0)
                return slot;
        }
    }
}

uint32_t dictionary_add_string(Worker *worker, Dictionary *dictionary, const void *bytes,
                               size_t size)
{
    uint64_t hash = hash_memory(bytes, size);

    make_room(worker, dictionary);

    DictionarySlot *slot = slot_of_string(dictionary, hash, bytes, size);
    if (slot->id == NO_ID) {
        DictionaryString *string = arena_push(worker, &dictionary->storage, sizeof *string + size);

        string->size = size;
        memcpy(string->bytes, bytes, size);
        VECTOR_PUSH(worker, &dictionary->strings, string);
        *slot = (DictionarySlot){hash, dictionary->count++};
    }
    return slot->id;
}

uint32_t dictionary_find_string(const Dictionary *dictionary, const void *bytes, size_t size)
{
    return dictionary->slots ? slot_of_string(dictionary, hash_memory(bytes, size), bytes, size)->id
                             : NO_ID;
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
