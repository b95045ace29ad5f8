/*
 * SPAM's bitmaps under limits on gaps. Every step has a bit, and knows the steps that may follow
 * it. An S-step then allows the union of those over the pattern's ends, which is found once a node,
 * and candidates are counted as without limits. A span would need each match's start, so it takes
 * lists.
 */
#include "mining/sequences/spam_node.h"

static uint32_t step_count(const Sequences *sequences, uint32_t sequence)
{
    return sequences->first_steps[sequence + 1] - sequences->first_steps[sequence];
}

static void write_reaches(const Sequences *sequences, uint32_t sequence, size_t first_bit,
                          Reach *reaches, uint64_t *unlimited)
{
    const Window *windows = sequences->windows + sequences->first_steps[sequence];

    for (uint32_t step = 0; step < step_count(sequences, sequence); step++) {
        uint32_t end = windows[step].last_next + 1;

        if (windows[step].first_next == step + 1 && end == step_count(sequences, sequence))
            set_bit(unlimited, first_bit + step);
        reaches[first_bit + step] = windows[step].first_next < end
                                        ? (Reach){windows[step].first_next - step, end - step}
                                        : (Reach){0, 0};
    }
}

void gap_bitmaps_build(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                       SpamNode *root)
{
    const Sequences *sequences = spam->sequences;
    IdSpan searched = spam->searched;
    uint64_t *first_bits = ARENA_NEW(worker, arena, uint64_t, searched.count);
    Layout *layout = ARENA_NEW(worker, arena, Layout, 1);

    for (uint32_t i = 0; i < searched.count; i++)
        first_bits[i] = step_count(sequences, searched.ids[i]);

    Sections sections = sections_assign(worker, arena, first_bits, searched.count);
    size_t stride = bitmap_stride(sections.words);
    uint64_t *all = arena_push_zeroed_words(worker, arena, (root->extension_count + 2) * stride);
    uint64_t *bitmaps = all + stride; /* row 0 takes the items that are not frequent */
    uint64_t *origins = ARENA_NEW(worker, arena, uint64_t, sections.words);
    uint64_t *unlimited = arena_push_zeroed_words(worker, arena, sections.words);
    Reach *reaches = ARENA_NEW(worker, arena, Reach, (size_t)sections.words * WORD_BITS);

    root->bitmaps = ARENA_NEW(worker, arena, const uint64_t *, root->extension_count);
    for (uint32_t i = 0; i < root->extension_count; i++) {
        scratch->item_rows[item_of(root->extensions[i])] = i + 1;
        root->bitmaps[i] = bitmaps + (i + 1) * stride;
    }
    for (uint32_t i = 0; i < searched.count; i++) {
        const uint32_t *firsts = sequences->first_events + searched.ids[i];

        for (const Event *event = sequences->events + firsts[0];
             event < sequences->events + firsts[1]; event++)
            set_bit(bitmaps + scratch->item_rows[event->item] * stride,
                    first_bits[i] + event->step);
        if (firsts[0] < firsts[1])
            write_reaches(sequences, searched.ids[i], first_bits[i], reaches, unlimited);
        job_tick(worker,
                 6 * (size_t)step_count(sequences, searched.ids[i]) + firsts[1] - firsts[0]);
    }
    for (uint32_t i = 0; i < root->extension_count; i++)
        scratch->item_rows[item_of(root->extensions[i])] = 0;
    for (uint32_t word = 0; word < sections.words; word++)
        origins[word] = word;
    *layout = (Layout){sections, .reaches = reaches, .origins = origins, .unlimited = unlimited};
    root->layout = layout;
    root->ends = root->later = memset(all, 0xFF, sections.words * sizeof *all);
    root->all_steps = (IdSpan){root->extensions, root->extension_count};
    root->all_bitmaps = root->bitmaps;
}

/* The bits of a word below `end`, which is at most WORD_BITS. */
static inline uint64_t bits_below(size_t end)
{
    return end < WORD_BITS ? (1ULL << end) - 1 : UINT64_MAX;
}

static void set_range(uint64_t *bitmap, size_t begin, size_t end)
{
    for (size_t word = begin / WORD_BITS; begin < end; begin = ++word * WORD_BITS)
        bitmap[word] |= bits_below(end - word * WORD_BITS) & ~bits_below(begin % WORD_BITS);
}

void gap_bitmaps_reach(Worker *worker, const Layout *layout, const uint64_t *ends, uint64_t *later)
{
    const Sections *sections = &layout->sections;
    size_t reached = 0;

    for (size_t word = 0; word < sections->short_words; word++) {
        const Reach *reaches = layout->reaches + WORD_BITS * layout->origins[word];
        uint64_t unlimited = ends[word] & layout->unlimited[layout->origins[word]];
        uint64_t allowed = after_first(unlimited, sections->ends[word]);

        /* An end after an unlimited one reaches nothing more. */
        for (uint64_t rest = ends[word] & ~unlimited & ~allowed; rest; rest &= rest - 1) {
            size_t bit = (size_t)__builtin_ctzll(rest);

            allowed |= bits_below(bit + reaches[bit].end) & ~bits_below(bit + reaches[bit].first);
        }
        later[word] = allowed;
    }

    /* Reaches only move forward, so in long sequences no bit is set twice. */
    memset(later + sections->short_words, 0,
           (sections->words - sections->short_words) * sizeof *later);
    for (size_t word = sections->short_words; word < sections->words; word++) {
        for (uint64_t rest = ends[word]; rest; rest &= rest - 1) {
            size_t bit = (size_t)__builtin_ctzll(rest);
            Reach reach = layout->reaches[WORD_BITS * layout->origins[word] + bit];
            size_t at = word * WORD_BITS + bit;

            set_range(later, MAX(at + reach.first, reached), at + reach.end);
            reached = MAX(reached, at + reach.end);
        }
    }
    job_tick(worker, 10 * (size_t)sections->words);
}
