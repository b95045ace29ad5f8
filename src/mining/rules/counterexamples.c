/* Idle items are found as in Murakami and Uno's search for minimal hitting sets. */
#include "mining/rules/counterexamples.h"

/* Testing one bit takes as long as intersecting so many words. */
#define WORDS_PER_BIT 4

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

static Counterexamples listed_with(Worker *worker, Arena *arena, Counterexamples from,
                                   const uint64_t *item)
{
    uint32_t *list = ARENA_NEW(worker, arena, uint32_t, from.count);

    copy_ids(list, from.list, from.count);
    from.count = keep_in_bitmap(list, from.count, item);
    from.list = list;
    return from;
}

Counterexamples counterexamples_with(Worker *worker, Arena *arena, const Counterexamples *from,
                                     const uint64_t *item)
{
    if (from->list)
        return listed_with(worker, arena, *from, item);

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

    bool are_few = !from->tracks_items && (size_t)count * WORDS_PER_BIT <= words;
    uint32_t *list = are_few ? ARENA_NEW(worker, arena, uint32_t, count + 1) : NULL;
    if (list)
        list_bits(baskets, words, list);
    return (Counterexamples){baskets,   words, count, from->tracks_items, (uint32_t)item_count,
                             ruled_out, list};
}

uint32_t count_counterexamples(Worker *worker, const Counterexamples *from, const uint64_t *item)
{
    uint32_t count = 0;

    for (uint32_t i = 0; from->list && i < from->count; i++)
        count += test_bit(item, from->list[i]);
    if (from->count > 0 && !from->list)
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
