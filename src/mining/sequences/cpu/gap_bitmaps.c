/*
 * SPAM's bitmaps under time limits. Every step has a bit, and knows the steps that may follow it,
 * which are its reach. An S-step then allows the union of the reaches of the pattern's ends.
 *
 * With steps at the times 1, 2, 6 and 7 and a max_gap of 2, ends at 1010 allow 0101, where without
 * limits they would allow 0111. That union is found once a node, and candidates are then counted as
 * without limits.
 */
#include "mining/sequences/cpu/node.h"

typedef struct GapWriting {
    const Sequences *sequences;
    const uint32_t *item_rows;
    uint64_t *bitmaps; /* row 0 takes the items that are not frequent */
    size_t stride;
    Reach *reaches;
    uint64_t *unlimited;
    uint64_t *run_ends;
} GapWriting;

/* Goes backwards, so that each step knows where its run ends. `first_bit` is that of step 0. */
static void write_reaches(const GapWriting *writing, const Window *windows, Stretch stretch,
                          size_t first_bit)
{
    uint32_t run_end = stretch.end;

    for (uint32_t step = stretch.end; step-- > stretch.first;) {
        uint32_t end = MIN(windows[step].last_next + 1, stretch.end);
        size_t bit = first_bit + step;

        if (end == step + 1) {
            run_end = end;
            set_bit(writing->run_ends, bit);
        }
        if (end == step + 1 || (windows[step].first_next == step + 1 && end == run_end &&
                                (first_bit + end - 1) / WORD_BITS == bit / WORD_BITS))
            set_bit(writing->unlimited, bit);
        writing->reaches[bit] = reach_in_stretch(windows, step, stretch);
    }
}

static void write_sequence(Worker *worker, const GapWriting *writing, uint32_t sequence, size_t bit)
{
    const Sequences *sequences = writing->sequences;
    const Event *first = sequences->events + sequences->first_events[sequence];
    const Event *end = sequences->events + sequences->first_events[sequence + 1];
    const uint32_t *firsts = sequences->first_steps + sequence;
    const Window *windows = sequences->windows + firsts[0];

    for (Stretch stretch = {0}; next_stretch(windows, firsts[1] - firsts[0], &stretch);
         bit += stretch.end - stretch.first) {
        while (first < end && first->step < stretch.first)
            first++;

        const Event *event = first;
        for (; event < end && event->step < stretch.end; event++)
            set_bit(writing->bitmaps + writing->item_rows[event->item] * writing->stride,
                    bit + event->step - stretch.first);
        write_reaches(writing, windows, stretch, bit - stretch.first);
        job_tick(worker, 6 * (size_t)(stretch.end - stretch.first) + (size_t)(event - first));
    }
}

void gap_bitmaps_build(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                       SpamNode *root)
{
    IdSpan searched = spam->searched;
    uint64_t *first_bits = ARENA_NEW(worker, arena, uint64_t, searched.count);
    Layout *layout = ARENA_NEW(worker, arena, Layout, 1);

    for (uint32_t i = 0; i < searched.count; i++)
        first_bits[i] = bitmap_steps(worker, spam->sequences, searched.ids[i]);

    Sections sections = sections_assign(worker, arena, first_bits, searched.count);
    size_t stride = bitmap_stride(sections.words);
    uint64_t *all = arena_push_zeroed_words(worker, arena, (root->extension_count + 4) * stride);
    uint64_t *origins = ARENA_NEW(worker, arena, uint64_t, sections.words);
    GapWriting writing = {spam->sequences,
                          scratch->item_rows,
                          all + 3 * stride,
                          stride,
                          ARENA_NEW(worker, arena, Reach, (size_t)sections.words * WORD_BITS),
                          all + stride,
                          all + 2 * stride};

    root->bitmaps = ARENA_NEW(worker, arena, const uint64_t *, root->extension_count);
    for (uint32_t i = 0; i < root->extension_count; i++) {
        scratch->item_rows[item_of(root->extensions[i])] = i + 1;
        root->bitmaps[i] = writing.bitmaps + (i + 1) * stride;
    }
    for (uint32_t i = 0; i < searched.count; i++)
        write_sequence(worker, &writing, searched.ids[i], first_bits[i]);
    for (uint32_t i = 0; i < root->extension_count; i++)
        scratch->item_rows[item_of(root->extensions[i])] = 0;
    for (uint32_t word = 0; word < sections.words; word++) {
        origins[word] = word;
        writing.run_ends[word] |= HIGHEST_BIT;
    }
    *layout = (Layout){sections, .reaches = writing.reaches, .origins = origins,
                       .unlimited = writing.unlimited, .run_ends = writing.run_ends};
    root->layout = layout;
    root->ends = root->later = memset(all, 0xFF, sections.words * sizeof *all);
    root->all_steps = (IdSpan){root->extensions, root->extension_count};
    root->all_bitmaps = root->bitmaps;
}

void gap_bitmaps_reach(Worker *worker, const Layout *layout, const uint64_t *ends, size_t begin,
                       size_t end, uint64_t *later)
{
    size_t reached = 0; /* reaches only move forward, so no later word is filled twice */

    memset(later + begin, 0, (end - begin) * sizeof *later);
    for (size_t word = begin; word < end; word++) {
        if (ends[word] == 0)
            continue;

        size_t origin = layout->origins[word];
        const Reach *reaches = layout->reaches + WORD_BITS * origin;
        uint64_t unlimited = ends[word] & layout->unlimited[origin];
        uint64_t allowed = after_first(unlimited, layout->run_ends[origin]);

        /* An end after an unlimited one of its run reaches nothing more. */
        for (uint64_t rest = ends[word] & ~unlimited & ~allowed; rest; rest &= rest - 1) {
            size_t bit = (size_t)__builtin_ctzll(rest);
            size_t first = bit + reaches[bit].first;
            size_t last = bit + reaches[bit].end;

            allowed |= bits_below(last) & ~bits_below(first);
            if (!RARELY(last > WORD_BITS))
                continue;
            first = MAX(word * WORD_BITS + MAX(first, WORD_BITS), reached);
            reached = last += word * WORD_BITS;
            set_bit_range(later, first, last);
        }
        later[word] |= allowed;
    }
    job_tick(worker, 10 * (end - begin));
}
