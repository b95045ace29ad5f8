/* Idle items are found as in Murakami and Uno's search for minimal hitting sets. */
#include "mining/rules/counterexamples.h"

/* Narrows `baskets` to those with all items. Returns false if one of them has no bitmap. */
static bool intersect_items(Worker *worker, const SupportIndex *index, IdSpan items, size_t words,
                            uint64_t *baskets)
{
    for (uint32_t i = 0; i < items.count; i++) {
        const uint64_t *bitmap = support_bitmap(index, items.ids[i]);

        if (!bitmap)
            return false;
        worker->bits->mask(baskets, baskets, bitmap, words);
        job_tick(worker, words);
    }
    return true;
}

Counterexamples counterexamples_of(Worker *worker, Arena *arena, const SupportIndex *index,
                                   size_t total, const Finding *rule, bool tracks_items)
{
    size_t words = words_for(total);
    uint64_t *baskets =
        memset(arena_push_words(worker, arena, words), 0xFF, words * sizeof *baskets);

    if (!intersect_items(worker, index, rule->other_ids, words, baskets))
        return (Counterexamples){0};

    /* Take the baskets without the consequent. The last word has bits beyond the last basket. */
    for (size_t word = 0; word < words; word++)
        baskets[word] = ~baskets[word];
    baskets[words - 1] &= UINT64_MAX >> (words * WORD_BITS - total);
    if (!intersect_items(worker, index, rule->ids, words, baskets))
        return (Counterexamples){0};
    return (Counterexamples){baskets, words,
                             (uint32_t)worker->bits->intersect(baskets, baskets, baskets, words),
                             tracks_items};
}

Counterexamples counterexamples_with(Worker *worker, Arena *arena, const Counterexamples *from,
                                     const uint64_t *item)
{
    size_t words = from->words;
    size_t item_count = from->item_count + from->tracks_items;
    uint64_t *baskets = arena_push_words(worker, arena, (item_count + 1) * words);
    uint64_t *ruled_out = baskets + words;
    uint32_t count = (uint32_t)worker->bits->intersect(baskets, from->baskets, item, words);

    for (size_t i = 0; i < from->item_count; i++)
        worker->bits->mask(ruled_out + i * words, from->ruled_out + i * words, item, words);
    for (size_t word = 0; from->tracks_items && word < words; word++)
        ruled_out[from->item_count * words + word] = from->baskets[word] & ~item[word];
    job_tick(worker, (item_count + 1) * words);
    return (Counterexamples){baskets,  words, count, from->tracks_items, (uint32_t)item_count,
                             ruled_out};
}

uint32_t count_counterexamples(Worker *worker, const Counterexamples *from, const uint64_t *item)
{
    uint32_t count = 0;

    if (from->count > 0)
        worker->bits->count_shared(from->baskets, (BitmapRange){&item, 1, 0, from->words}, &count);
    job_tick(worker, from->words);
    return count;
}

bool makes_an_item_idle(Worker *worker, const Counterexamples *from, const uint64_t *item)
{
    for (size_t i = 0; i < from->item_count; i++) {
        const uint64_t *ruled_out = from->ruled_out + i * from->words;
        size_t word = 0;

        while (word < from->words && !(ruled_out[word] & item[word]))
            word++;
        job_tick(worker, word);
        if (word == from->words)
            return true;
    }
    return false;
}
