/*
 * Nodes with many sequences over few items: each extension lists the steps at which it ends. The
 * masks of one sequence's ends are joined, and all their bits are counted at once.
 */
#include "mining/sequences/cpu/node.h"

#define PREFETCH_STEPS 48
#define PREFETCH_RANGES 12

/* Counters of four bits and of a byte take so many masks. */
#define MASKS_PER_NIBBLE 15
#define MASKS_AT_ONCE 255

typedef uint64_t WordPair __attribute__((vector_size(16)));

static inline size_t step_of(uint32_t listed)
{
    return listed & ~FIRST_OF_SEQUENCE;
}

/*
 * Adds up each bit of some masks, which have an even number of words. One addition serves every
 * fourth bit, as a word is 16 counters of four bits. They move on to counters of a byte before they
 * overflow.
 */
ALWAYS_INLINE void count_bits(const uint64_t *masks, size_t count, size_t width, uint32_t *counts)
{
    for (size_t word = 0; word < width; word += 2) {
        WordPair bytes[8] = {0};

        for (size_t first = 0; first < count; first += MASKS_PER_NIBBLE) {
            WordPair nibbles[4] = {0};

            for (size_t i = first; i < MIN(first + MASKS_PER_NIBBLE, count); i++) {
                WordPair bits;

                memcpy(&bits, masks + i * width + word, sizeof bits);
#pragma GCC unroll 4
                for (int bit = 0; bit < 4; bit++)
                    nibbles[bit] += bits >> bit & 0x1111111111111111;
            }
#pragma GCC unroll 8
            for (int bit = 0; bit < 8; bit++)
                bytes[bit] += nibbles[bit % 4] >> (bit & 4) & 0x0F0F0F0F0F0F0F0F;
        }
#pragma GCC unroll 8
        for (size_t bit = 0; bit < 8; bit++)
#pragma GCC unroll 16
            for (size_t byte = 0; byte < sizeof(WordPair); byte++)
                counts[word * WORD_BITS + 8 * byte + bit] +=
                    bytes[bit][byte / 8] >> byte % 8 * 8 & 0xFF;
    }
}

/* Counts the sequences with each bit: first of the steps' own masks, then of those that follow. */
ALWAYS_INLINE void count_sequences(Worker *worker, const StepTable *table, IdSpan steps,
                                   size_t width, uint32_t *counts)
{
    uint64_t joined[(MASKS_AT_ONCE + 1) * 2 * MOST_MASK_WORDS];
    uint64_t running[2 * MOST_MASK_WORDS] = {0};
    size_t last = 0; /* the first place takes no sequence, or one that is counted already */

    for (uint32_t i = 0; i < steps.count; i++) {
        const uint64_t *masks = table->masks + step_of(steps.ids[i]) * width;
        uint64_t is_first = steps.ids[i] / FIRST_OF_SEQUENCE;

        if (i + PREFETCH_STEPS < steps.count)
            __builtin_prefetch(table->masks + step_of(steps.ids[i + PREFETCH_STEPS]) * width);
        if (RARELY(last + is_first > MASKS_AT_ONCE)) {
            count_bits(joined + width, last, width, counts);
            job_tick(worker, 20 * last);
            last = 0;
        }
        last += is_first;
        for (size_t word = 0; word < width; word++)
            joined[last * width + word] = running[word] =
                (running[word] & (is_first - 1)) | masks[word];
    }
    count_bits(joined + width, last, width, counts);
    job_tick(worker, 20 * last);
}

void steps_count(Worker *worker, Arena *arena, const Spam *spam, IdSpan steps, SpamNode *node)
{
    const StepTable *table = node->table;
    uint32_t counts[2 * MOST_MASK_WORDS * WORD_BITS] = {0};
    uint32_t min_count = spam_min_count(spam);
    size_t half = table->words * WORD_BITS;

    if (table->words == 1)
        count_sequences(worker, table, steps, 2, counts);
    else if (table->words == 2)
        count_sequences(worker, table, steps, 4, counts);
    else
        count_sequences(worker, table, steps, 8, counts);
    node->extensions = ARENA_NEW(worker, arena, uint32_t, 4 * (size_t)table->ids.count);
    node->counts = node->extensions + 2 * (size_t)table->ids.count;
    for (int is_step = 0; is_step <= 1; is_step++) {
        node->item_step_count = node->extension_count;
        for (uint32_t bit = 0; bit < table->ids.count; bit++) {
            uint32_t id = is_step ? table->ids.ids[bit] : item_of(table->ids.ids[bit]);

            node->extensions[node->extension_count] = id;
            node->counts[node->extension_count] = counts[is_step * half + bit];
            node->extension_count +=
                counts[is_step * half + bit] >= min_count && (is_step || id > item_of(node->id));
        }
    }
}

/* The extensions of one kind: their mask, their numbers by bit, and the steps that hold any. */
typedef struct Wanted {
    uint64_t mask[MOST_MASK_WORDS];
    uint32_t extensions[MOST_MASK_WORDS * WORD_BITS];
    size_t first;
    size_t end;
} Wanted;

/* Steps that hold a wanted item, with those items. They are copied, as two passes read them. */
typedef struct Found {
    uint32_t *steps;
    uint64_t *masks;
    size_t count;
    uint32_t mark; /* for the next one */
} Found;

static void mark_wanted(const SpamNode *node, uint32_t begin, uint32_t end, Wanted *wanted)
{
    memset(wanted->mask, 0, sizeof wanted->mask);
    for (uint32_t extension = begin; extension < end; extension++) {
        uint32_t bit = id_set_find(node->table->ids, node->extensions[extension] | NEW_STEP);

        set_bit(wanted->mask, bit);
        wanted->extensions[bit] = extension;
    }
}

/* Masks are padded to pairs of words. */
static inline size_t padded(size_t words)
{
    return MAX(words, 2);
}

ALWAYS_INLINE void keep_if_wanted(Found *found, const uint64_t *masks, const uint64_t *wanted,
                                  size_t words, uint32_t step)
{
    uint64_t any = 0;

    for (size_t word = 0; word < padded(words); word++)
        any |= found->masks[found->count * padded(words) + word] =
            masks[2 * words * step + word] & wanted[word];
    found->steps[found->count] = step | found->mark;
    found->count += any != 0;
    found->mark &= -(uint32_t)(any == 0);
}

/* Appends the wanted ones among these steps, or with `goes_on` among those that may follow. */
ALWAYS_INLINE void find_steps(Worker *worker, const StepTable *table, IdSpan steps, bool goes_on,
                              size_t words, SpamScratch *scratch, Wanted *wanted)
{
    Found found = {.count = wanted->first = scratch->found_steps.count};
    uint64_t mask[MOST_MASK_WORDS];
    size_t room = 0;
    uint32_t done = 0;

    memcpy(mask, wanted->mask, sizeof mask);
    for (uint32_t i = 0; i < steps.count; i++) {
        uint32_t step = (uint32_t)step_of(steps.ids[i]);
        StepRange range = {step, step + 1};
        uint64_t any = !goes_on;

        if (i + PREFETCH_RANGES < steps.count) {
            size_t ahead = step_of(steps.ids[i + PREFETCH_RANGES]);

            for (size_t line = 0; line < 4; line++)
                __builtin_prefetch(table->masks + 2 * words * ahead +
                                   line * goes_on * CACHE_LINE / sizeof(uint64_t));
            __builtin_prefetch(table->reaches + ahead * goes_on);
        }
        found.mark |= steps.ids[i] & FIRST_OF_SEQUENCE;
        for (size_t word = 0; goes_on && word < words; word++)
            any |= table->masks[2 * words * step + words + word] & mask[word];
        job_tick(worker, 20);
        if (!any)
            continue;
        if (goes_on) {
            range = (StepRange){MAX(table->reaches[step].first, done), table->reaches[step].end};
            done = range.end;
            job_tick(worker, range.end - range.first);
        }
        if (RARELY(found.count + range.end - range.first >= room)) {
            found.steps = VECTOR_RESERVE(worker, &scratch->found_steps,
                                         found.count + range.end - range.first + 1);
            room = scratch->found_steps.capacity;
            found.masks = VECTOR_RESERVE(worker, &scratch->found_masks, room * padded(words));
        }
        for (step = range.first; step < range.end; step++)
            keep_if_wanted(&found, table->masks, mask, words, step);
    }
    scratch->found_steps.count = wanted->end = found.count;
}

/* Sets the lengths of the wanted extensions' lists. */
static void count_ends(Worker *worker, const StepTable *table, const SpamScratch *scratch,
                       const Wanted *wanted, uint32_t *lengths)
{
    uint32_t counts[MOST_MASK_WORDS * WORD_BITS] = {0};
    size_t width = padded(table->words);

    for (size_t first = wanted->first; first < wanted->end; first += MASKS_AT_ONCE) {
        count_bits(scratch->found_masks.data + first * width,
                   MIN(MASKS_AT_ONCE, wanted->end - first), width, counts);
        job_tick(worker, (size_t)10 * MASKS_AT_ONCE);
    }
    for (size_t bit = 0; bit < table->ids.count; bit++)
        if (test_bit(wanted->mask, bit))
            lengths[wanted->extensions[bit]] = counts[bit];
}

/* Appends each found step to the lists of its items. A word at a time, loops end less often. */
static void write_ends(Worker *worker, size_t words, const SpamScratch *scratch,
                       const Wanted *wanted, bool keeps_all, uint32_t *cursors, uint32_t *lists)
{
    for (size_t word = 0; word < words; word++) {
        const uint32_t *extensions = wanted->extensions + word * WORD_BITS;
        uint64_t seen = 0;

        for (size_t i = wanted->first; wanted->mask[word] && i < wanted->end; i++) {
            uint32_t listed = scratch->found_steps.data[i];
            uint64_t bits = scratch->found_masks.data[i * padded(words) + word];

            seen &= (uint64_t)(listed / FIRST_OF_SEQUENCE) - 1;
            for (uint64_t rest = keeps_all ? bits : bits & ~seen; rest; rest &= rest - 1) {
                size_t bit = (size_t)__builtin_ctzll(rest);

                lists[cursors[extensions[bit]]++] =
                    (uint32_t)((~seen >> bit & 1) * FIRST_OF_SEQUENCE | step_of(listed));
            }
            seen |= bits;
            if (i % MASKS_AT_ONCE == 0)
                job_tick(worker, (size_t)10 * MASKS_AT_ONCE);
        }
    }
}

void steps_deliver(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                   IdSpan steps, SpamNode *node)
{
    const StepTable *table = node->table;
    bool keeps_all = later_ends_matter(spam->sequences);
    uint32_t kind_starts[] = {0, node->item_step_count, node->extension_count};
    uint32_t *starts = ARENA_NEW(worker, arena, uint32_t, node->extension_count + 1);
    size_t total = starts[0] = 0;
    Wanted wanted[2];

    /* One place up, each is a length, then a cursor, and at last the next one's start. */
    copy_ids(starts + 1, node->counts, node->extension_count);
    scratch->found_steps.count = 0;
    for (int kind = 0; kind < 2; kind++) {
        IdSpan from = kind_starts[kind] < kind_starts[kind + 1] ? steps : (IdSpan){0};
        bool goes_on = kind == 1;

        mark_wanted(node, kind_starts[kind], kind_starts[kind + 1], &wanted[kind]);
        if (table->words == 1)
            find_steps(worker, table, from, goes_on, 1, scratch, &wanted[kind]);
        else if (table->words == 2)
            find_steps(worker, table, from, goes_on, 2, scratch, &wanted[kind]);
        else
            find_steps(worker, table, from, goes_on, 4, scratch, &wanted[kind]);
        if (keeps_all)
            count_ends(worker, table, scratch, &wanted[kind], starts + 1);
    }
    for (uint32_t i = 1; i <= node->extension_count; i++) {
        total += starts[i];
        starts[i] = (uint32_t)total - starts[i];
    }

    uint32_t *lists = ARENA_NEW(worker, arena, uint32_t, total);
    for (int kind = 0; kind < 2; kind++)
        write_ends(worker, table->words, scratch, &wanted[kind], keeps_all, starts + 1, lists);
    node->starts = starts;
    node->steps = lists;
}
