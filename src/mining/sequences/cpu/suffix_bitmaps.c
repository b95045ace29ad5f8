/* Turns a sparse node into a dense one, with bitmaps over only what its subtree can use. */
#include "mining/sequences/cpu/node.h"

/* The part of a sequence that a node's subtree can use: from the pattern's first end on. */
typedef struct Suffix {
    uint32_t sequence;
    uint32_t first_event;
    const Occurrence *occurrence;
} Suffix;

/*
 * Walks a suffix, giving a bit only to the steps that hold one of the node's items or begin it.
 * Returns the number of steps. With `bitmaps` it also sets their bits; row 0 takes other items.
 */
ALWAYS_INLINE uint32_t walk_suffix(const Sequences *sequences, const uint32_t *item_rows,
                                   Suffix suffix, const Occurrence *list_end, uint64_t *bitmaps,
                                   size_t stride, uint64_t *ends, uint64_t first_bit)
{
    const Event *events = sequences->events;
    uint32_t end = sequences->first_events[suffix.sequence + 1];
    uint32_t steps = 0;
    uint32_t last_step = NO_ID;

    for (uint32_t at = suffix.first_event; at < end; at++) {
        uint32_t row = item_rows[events[at].item];
        bool is_end = suffix.occurrence < list_end && suffix.occurrence->event == at;
        bool counts = row > 0 || is_end;

        steps += counts && events[at].step != last_step;
        last_step = counts ? events[at].step : last_step;
        suffix.occurrence += is_end;
        if (bitmaps)
            set_bit(bitmaps + row * stride, first_bit + steps - (steps > 0));
        if (bitmaps && is_end)
            set_bit(ends, first_bit + steps - 1);
    }
    return steps;
}

/* One for each of the node's sequences. The root has them whole. */
static Suffix *list_suffixes(Worker *worker, Arena *arena, const Spam *spam, OccurrenceList list,
                             const SpamNode *node)
{
    Suffix *suffixes = ARENA_NEW(worker, arena, Suffix, node->count);
    Suffix *suffix = suffixes;

    for (uint32_t i = 0; node->length == 0 && i < node->count; i++)
        suffixes[i] = (Suffix){spam->searched.ids[i],
                               spam->sequences->first_events[spam->searched.ids[i]], list.end};
    for (const Occurrence *at = list.begin; at != list.end; at++)
        if (at == list.begin || at[-1].sequence != at->sequence)
            *suffix++ = (Suffix){at->sequence, at->event, at};
    return suffixes;
}

/* Notes which sequence each section holds, so that a node can list its supporters. */
static void record_owners(Worker *worker, Arena *arena, Layout *layout, const Suffix *suffixes,
                          const uint64_t *first_bits, const uint32_t *steps, uint32_t count)
{
    const Sections *sections = &layout->sections;
    uint32_t *firsts =
        ARENA_NEW(worker, arena, uint32_t, sections->short_words + sections->long_count);
    uint32_t total = 0;

    for (uint32_t word = 0; word < sections->short_words + sections->long_count; word++) {
        firsts[word] = total;
        total +=
            word < sections->short_words ? (uint32_t)__builtin_popcountll(sections->ends[word]) : 1;
    }

    uint32_t *owners = ARENA_NEW(worker, arena, uint32_t, total);
    for (uint32_t i = 0, next_long = total - sections->long_count; i < count; i++) {
        size_t word = first_bits[i] / WORD_BITS;

        if (steps[i] > WORD_BITS)
            owners[next_long++] = suffixes[i].sequence;
        else if (steps[i] > 0)
            owners[firsts[word] +
                   first_bits[i] % WORD_BITS / (__builtin_ctzll(sections->ends[word]) + 1U)] =
                suffixes[i].sequence;
    }
    layout->first_owners = firsts;
    layout->owners = owners;
}

void bitmaps_from_list(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                       OccurrenceList list, SpamNode *node)
{
    const Suffix *suffixes = list_suffixes(worker, arena, spam, list, node);
    uint64_t *first_bits = ARENA_NEW(worker, arena, uint64_t, node->count);
    uint32_t *steps = ARENA_NEW(worker, arena, uint32_t, node->count);
    Layout *layout = ARENA_NEW(worker, arena, Layout, 1);
    uint32_t *rows = scratch->item_rows;
    size_t row_count = 1;

    for (uint32_t i = 0; i < node->extension_count; i++)
        if (rows[item_of(node->extensions[i])] == 0)
            rows[item_of(node->extensions[i])] = (uint32_t)row_count++;
    for (uint32_t i = 0; i < node->count; i++) {
        first_bits[i] = steps[i] =
            walk_suffix(spam->sequences, rows, suffixes[i], list.end, NULL, 0, NULL, 0);
        job_tick(worker, 4 * (size_t)steps[i] + 20);
    }
    *layout = (Layout){.sections = sections_assign(worker, arena, first_bits, node->count)};
    if (spam->query.pattern.target != TARGET_ALL)
        record_owners(worker, arena, layout, suffixes, first_bits, steps, node->count);

    size_t words = layout->sections.words;
    size_t stride = bitmap_stride(words);
    uint64_t *ends = arena_push_zeroed_words(worker, arena, (row_count + 1) * stride);
    uint64_t *bitmaps = ends + stride;
    for (uint32_t i = 0; i < node->count; i++) {
        if (steps[i] > 0)
            walk_suffix(spam->sequences, rows, suffixes[i], list.end, bitmaps, stride, ends,
                        first_bits[i]);
        job_tick(worker, 4 * (size_t)steps[i] + 20);
    }

    node->layout = layout;
    node->ends = ends;
    node->bitmaps = ARENA_NEW(worker, arena, const uint64_t *, node->extension_count);
    for (uint32_t i = 0; i < node->extension_count; i++)
        node->bitmaps[i] = bitmaps + rows[item_of(node->extensions[i])] * stride;
    for (uint32_t i = 0; i < node->extension_count; i++)
        rows[item_of(node->extensions[i])] = 0;
    if (node->length > 0)
        bitmaps_set_later(worker, arena, node);
    else
        node->later = memset(ends, 0xFF, words * sizeof *ends);
}
