/*
 * Dense nodes: SPAM's vertical bitmaps, which have a bit for each step of each sequence.
 *
 *   the sequence  {a} {b} {a,b} {c}
 *   a              1   0    1    0
 *   after a        0   1    1    1    every step after a's first
 *   b              0   1    1    0
 *   a -> b         0   1    1    0    "after a" and b
 *   {a,b}          0   0    1    0    a and b
 *
 * A count is the number of sequences that have any bit left. An item that fails as an S-step or an
 * I-step is not tried below, and words in which the pattern no longer occurs are dropped on the
 * way.
 */
#include "mining/sequences/cpu/node.h"

/* Fewer candidates than this do not repay the copying of their live words. */
#define COMPACT_FROM_CANDIDATES 3
#define COMPACT_FROM_WORDS 12

/* Counting goes through the words in slices, so that the pattern's own stay in the cache. */
#define SLICE_WORDS 2048

/* Marks each sequence's steps after the pattern's first end: SPAM's S-step transform. */
static void write_later(const Sections *sections, const uint64_t *ends, uint64_t *later)
{
    for (uint32_t word = 0; word < sections->short_words; word++)
        later[word] = after_first(ends[word], sections->ends[word]);
    for (uint32_t i = 0; i < sections->long_count; i++) {
        uint64_t passed = 0;

        for (uint32_t word = sections->long_starts[i]; word < sections->long_starts[i + 1];
             word++) {
            later[word] = passed | bits_above_lowest(ends[word]);
            passed |= ends[word] ? ~0ULL : 0;
        }
    }
}

void bitmaps_write_later(Worker *worker, const Layout *layout, const uint64_t *ends,
                         uint64_t *later)
{
    if (layout->reaches)
        gap_bitmaps_reach(worker, layout, ends, 0, layout->sections.words, later);
    else
        write_later(&layout->sections, ends, later);
}

void bitmaps_set_later(Worker *worker, Arena *arena, SpamNode *node)
{
    uint64_t *later = arena_push_words(worker, arena, node->layout->sections.words);

    bitmaps_write_later(worker, node->layout, node->ends, later);
    node->later = later;
}

void bitmaps_extend(Worker *worker, Arena *arena, const SpamNode *parent, uint32_t extension,
                    SpamNode *node)
{
    size_t words = parent->layout->sections.words;
    uint64_t *ends = arena_push_words(worker, arena, words);

    worker->bits->mask(ends, extension < parent->item_step_count ? parent->ends : parent->later,
                       parent->bitmaps[extension], words);
    job_tick(worker, words);
    node->layout = parent->layout;
    node->ends = ends;
}

static uint32_t first_live_word(const uint64_t *bits, uint32_t word, uint32_t end)
{
    while (word < end && bits[word] == 0)
        word++;
    return word;
}

uint32_t bitmaps_count_sequences(Worker *worker, const Layout *layout, const uint64_t *ends)
{
    const Sections *sections = &layout->sections;
    uint32_t count;

    worker->bits->count_sections(ends, (BitmapRange){&ends, 1, 0, sections->short_words},
                                 sections->ends, &count);
    for (const uint32_t *start = sections->long_starts;
         start < sections->long_starts + sections->long_count; start++)
        count += first_live_word(ends, start[0], start[1]) < start[1];
    job_tick(worker, sections->words);
    return count;
}

void bitmaps_list_sections(const Sections *sections, const uint64_t *bits, uint32_t *numbers)
{
    uint32_t first = 0;

    for (uint32_t word = 0; word < sections->short_words; word++) {
        int width_shift = __builtin_ctz((unsigned)__builtin_ctzll(sections->ends[word]) + 1);

        for (uint64_t rest = occupied_sections(bits[word], sections->ends[word]); rest;
             rest &= rest - 1)
            *numbers++ = first + ((uint32_t)__builtin_ctzll(rest) >> width_shift);
        first += WORD_BITS >> width_shift;
    }
    for (uint32_t i = 0; i < sections->long_count; i++) {
        *numbers = first + i;
        numbers += first_live_word(bits, sections->long_starts[i], sections->long_starts[i + 1]) <
                   sections->long_starts[i + 1];
    }
}

uint32_t bitmaps_list_supporters(const SpamNode *node, uint32_t most, uint32_t *supporters)
{
    uint32_t count = 0;
    const Layout *layout = node->layout;
    const Sections *sections = &layout->sections;

    for (uint32_t word = 0; word < sections->short_words && count < most; word++) {
        int width_shift = __builtin_ctz((unsigned)__builtin_ctzll(sections->ends[word]) + 1);

        const uint32_t *owners = layout->owners + layout->first_owners[word];
        uint64_t rest = occupied_sections(node->ends[word], sections->ends[word]);

        /* Whether a word has one supporter or none cannot be predicted, so that takes no branch. */
        do {
            supporters[count] = owners[__builtin_ctzll(rest | HIGHEST_BIT) >> width_shift];
            count += rest != 0;
        } while (rest &= rest - 1);
    }
    for (uint32_t i = 0; i < sections->long_count && count < most; i++) {
        uint64_t any = 0;

        for (uint32_t word = sections->long_starts[i]; word < sections->long_starts[i + 1]; word++)
            any |= node->ends[word];
        supporters[count] = layout->owners[layout->first_owners[sections->short_words + i]];
        count += any != 0;
    }
    return count;
}

/* Copies the live words of a bitmap, end to end. */
static uint64_t *gather(Worker *worker, Arena *arena, const uint64_t *from, const uint32_t *live,
                        uint32_t count)
{
    uint64_t *to = arena_push_words(worker, arena, count);

    for (uint32_t i = 0; i < count; i++)
        to[i] = from[live[i]];
    job_tick(worker, count);
    return to;
}

/*
 * Moves the node to a layout of just its live words, if they are few. Returns the words' old
 * places, or NULL.
 */
static const uint32_t *compact(Worker *worker, Arena *arena, SpamNode *node)
{
    const Layout *old = node->layout;
    const Sections *from = &old->sections;
    uint32_t *live = ARENA_NEW(worker, arena, uint32_t, from->words + 1);
    uint32_t *long_starts = ARENA_NEW(worker, arena, uint32_t, 2 * from->long_count + 1);
    uint32_t *long_places = long_starts + from->long_count + 1;
    Sections to = {.long_starts = long_starts};

    for (uint32_t word = 0; word < from->short_words; word++) {
        live[to.words] = word;
        to.words += node->ends[word] != 0;
    }
    to.short_words = to.words;
    for (uint32_t i = 0; i < from->long_count; i++) {
        uint32_t word = first_live_word(node->ends, from->long_starts[i], from->long_starts[i + 1]);

        long_places[to.long_count] = from->short_words + i;
        long_starts[to.long_count] = to.words;
        to.long_count += word < from->long_starts[i + 1];
        while (word < from->long_starts[i + 1])
            live[to.words++] = word++;
    }
    long_starts[to.long_count] = to.words;
    if (3 * (size_t)to.words > from->words)
        return NULL;

    Layout *layout = ARENA_NEW(worker, arena, Layout, 1);
    to.ends = gather(worker, arena, from->ends, live, to.short_words);
    *layout = *old;
    layout->sections = to;
    if (old->reaches)
        layout->origins = gather(worker, arena, old->origins, live, to.words);
    if (old->owners) {
        uint32_t *firsts = ARENA_NEW(worker, arena, uint32_t, to.short_words + to.long_count);

        for (uint32_t i = 0; i < to.short_words + to.long_count; i++)
            firsts[i] =
                old->first_owners[i < to.short_words ? live[i] : long_places[i - to.short_words]];
        layout->first_owners = firsts;
    }
    node->layout = layout;
    node->ends = gather(worker, arena, node->ends, live, to.words);
    return live;
}

/* For each bitmap, counts the sequences in which it has a bit among the `allowed` ones. */
static void count_candidates(Worker *worker, Arena *arena, const Sections *sections,
                             const uint64_t *allowed, const uint64_t *const *bitmaps,
                             uint32_t count, uint32_t *counts)
{
    uint32_t *partial = ARENA_NEW(worker, arena, uint32_t, count);

    worker->bits->count_sections(
        allowed, (BitmapRange){bitmaps, count, 0, MIN(sections->short_words, SLICE_WORDS)},
        sections->ends, counts);
    for (size_t word = SLICE_WORDS; word < sections->short_words; word += SLICE_WORDS) {
        worker->bits->count_sections(
            allowed,
            (BitmapRange){bitmaps, count, word, MIN(sections->short_words, word + SLICE_WORDS)},
            sections->ends, partial);
        for (uint32_t i = 0; i < count; i++)
            counts[i] += partial[i];
        job_tick(worker, (size_t)count * SLICE_WORDS);
    }
    job_tick(worker, (size_t)count * MIN(sections->short_words, SLICE_WORDS));
    for (uint32_t sequence = 0; sequence < sections->long_count; sequence++) {
        uint32_t end = sections->long_starts[sequence + 1];
        uint32_t first = first_live_word(allowed, sections->long_starts[sequence], end);

        for (uint32_t i = 0; first < end && i < count; i++) {
            uint64_t shared = allowed[first] & bitmaps[i][first];

            for (uint32_t word = first + 1; word < end && (word == first + 1 || !shared); word++)
                shared |= allowed[word] & bitmaps[i][word];
            counts[i] += shared != 0;
        }
        job_tick(worker, first < end ? 2 * (size_t)count + end - first : 2);
    }
}

/* Sets all_steps. An item is out only if it is too rare at any distance after the pattern. */
static void keep_possible_steps(Worker *worker, Arena *arena, SpamNode *node, IdSpan steps,
                                const uint64_t *const *bitmaps, const uint32_t *counts,
                                uint32_t min_count)
{
    const Sections *sections = &node->layout->sections;
    uint64_t *later = arena_push_words(worker, arena, sections->words);
    const uint64_t **kept = ARENA_NEW(worker, arena, const uint64_t *, steps.count);
    uint32_t *ids = ARENA_NEW(worker, arena, uint32_t, 2 * steps.count);
    uint32_t *unlimited_counts = ids + steps.count;
    uint32_t failed = 0;

    for (uint32_t i = 0; i < steps.count; i++)
        if (counts[i] < min_count)
            kept[failed++] = bitmaps[i];
    write_later(sections, node->ends, later);
    count_candidates(worker, arena, sections, later, kept, failed, unlimited_counts);
    node->all_steps = (IdSpan){ids, 0};
    node->all_bitmaps = kept;
    for (uint32_t i = 0; i < steps.count; i++) {
        ids[node->all_steps.count] = steps.ids[i];
        kept[node->all_steps.count] = bitmaps[i];
        node->all_steps.count += counts[i] >= min_count || *unlimited_counts++ >= min_count;
    }
}

void bitmaps_count(Worker *worker, Arena *arena, const Spam *spam, const SpamNode *parent,
                   uint32_t extension, SpamNode *node)
{
    uint32_t first_step = parent->item_step_count;
    uint32_t joining = joining_count(spam, parent->extension_count, first_step, extension);
    bool has_gaps = parent->layout->reaches != NULL;
    const uint32_t *step_ids = has_gaps ? parent->all_steps.ids : parent->extensions + first_step;
    const uint64_t *const *step_bitmaps =
        has_gaps ? parent->all_bitmaps : parent->bitmaps + first_step;
    uint32_t stepping = has_gaps ? parent->all_steps.count : parent->extension_count - first_step;
    uint32_t total = joining + stepping;
    const uint64_t **bitmaps = ARENA_NEW(worker, arena, const uint64_t *, total);
    uint32_t *ids = ARENA_NEW(worker, arena, uint32_t, 2 * total);
    uint32_t *counts = ids + total;
    bool may_compact = total >= COMPACT_FROM_CANDIDATES &&
                       node->layout->sections.words >= COMPACT_FROM_WORDS &&
                       node->count < node->layout->sections.words;
    const uint32_t *live = may_compact ? compact(worker, arena, node) : NULL;
    uint32_t words = node->layout->sections.words;

    for (uint32_t i = 0; i < stepping; i++) {
        ids[joining + i] = step_ids[i];
        bitmaps[joining + i] =
            live ? gather(worker, arena, step_bitmaps[i], live, words) : step_bitmaps[i];
    }

    /* An item that is tried both ways shares one bitmap. */
    for (uint32_t i = 0, source = extension + 1, step = 0; i < joining; i++, source++) {
        ids[i] = item_of(parent->extensions[source]);
        while (step < stepping && item_of(step_ids[step]) < ids[i])
            step++;
        if (step < stepping && item_of(step_ids[step]) == ids[i])
            bitmaps[i] = bitmaps[joining + step];
        else
            bitmaps[i] = live ? gather(worker, arena, parent->bitmaps[source], live, words)
                              : parent->bitmaps[source];
    }
    bitmaps_set_later(worker, arena, node);
    if (joining > 0)
        count_candidates(worker, arena, &node->layout->sections, node->ends, bitmaps, joining,
                         counts);
    count_candidates(worker, arena, &node->layout->sections, node->later, bitmaps + joining,
                     stepping, counts + joining);

    uint32_t min_count = spam_min_count(spam);
    uint32_t kept = 0;
    if (has_gaps)
        keep_possible_steps(worker, arena, node, (IdSpan){step_ids, stepping}, bitmaps + joining,
                            counts + joining, min_count);
    for (uint32_t i = 0; i < total; i++) {
        bool is_frequent = counts[i] >= min_count;

        ids[kept] = ids[i];
        counts[kept] = counts[i];
        bitmaps[kept] = bitmaps[i];
        kept += is_frequent;
        node->item_step_count += is_frequent && i < joining;
    }
    node->extension_count = kept;
    node->extensions = ids;
    node->counts = counts;
    node->bitmaps = bitmaps;
}
