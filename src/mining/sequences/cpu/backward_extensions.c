/*
 * Prunes closed and maximal patterns under time limits, as in CloSpan (Yan, Han and Afshar).
 *
 * A pattern's backward extension has one more item just before its last: a -> x -> b is one of
 * a -> b. Suppose that it can end wherever the pattern can. Then whatever follows a -> b follows
 * a -> x -> b too, so nothing that begins with a -> b is maximal. Nothing is closed either, if the
 * extension ends nowhere else, or is as rare as a result may be. Without this, five equal sequences
 * of 30 steps would have a billion patterns to list.
 *
 * The longer patterns absorb whatever the pruned ones would have. Under a limit on gaps, a maximal
 * pattern needs the stricter test too; see ../containment.c.
 */
#include "mining/sequences/cpu/node.h"

/* The pattern is the parent with one extension, and the backward extension takes another one first.
 */
typedef struct BackwardExtension {
    const Spam *spam;
    const SpamNode *parent;
    uint32_t extension;
    uint32_t via;
    uint32_t id; /* what follows `via` */
} BackwardExtension;

/* What a backward extension that ends wherever the pattern does has besides. */
typedef struct Surplus {
    bool has_ends;
    uint32_t count; /* of all its sequences */
} Surplus;

static bool is_tolerable(const Spam *spam, Surplus surplus)
{
    return !surplus.has_ends || tolerates_more_ends(spam, surplus.count);
}

/* The words of the next sequences from `word` on: a word of sections, or one long sequence. */
static uint32_t unit_end(const Sections *sections, uint32_t word, uint32_t *long_index)
{
    return word < sections->short_words ? word + 1 : sections->long_starts[++*long_index];
}

/* Writes where the backward extension ends in these words. It needs as much room again. */
static void backward_ends(Worker *worker, const BackwardExtension *backward, size_t begin,
                          size_t end, uint64_t *ends, uint64_t *room)
{
    const SpamNode *parent = backward->parent;
    const uint64_t *from = backward->via < parent->item_step_count ? parent->ends : parent->later;

    for (size_t word = begin; word < end; word++)
        room[word] = ends[word] = from[word] & parent->bitmaps[backward->via][word];
    if (backward->id & NEW_STEP)
        gap_bitmaps_reach(worker, parent->layout, room, begin, end, ends);
    for (size_t word = begin; word < end; word++)
        ends[word] &= parent->bitmaps[backward->extension][word];
}

/* `live` has the first and the end word of each unit in which the pattern occurs. */
static bool prunes_in_bitmaps(Worker *worker, const BackwardExtension *backward,
                              const uint64_t *own, IdSpan live, uint64_t *ends)
{
    const Layout *layout = backward->parent->layout;
    size_t words = layout->sections.words;

    for (uint32_t i = 0; i < live.count; i += 2) {
        backward_ends(worker, backward, live.ids[i], live.ids[i + 1], ends, ends + words);
        for (size_t word = live.ids[i]; word < live.ids[i + 1]; word++)
            if (own[word] & ~ends[word])
                return false;
    }
    if (backward->spam->listed_for == TARGET_MAXIMAL)
        return true;
    backward_ends(worker, backward, 0, words, ends, ends + words);
    return is_tolerable(backward->spam, (Surplus){memcmp(own, ends, words * sizeof *ends) != 0,
                                                  bitmaps_count_sequences(worker, layout, ends)});
}

/* Lists the first and the end word of each unit in which the pattern occurs. */
static IdSpan live_units(Worker *worker, Arena *arena, const Sections *sections,
                         const uint64_t *ends)
{
    uint32_t *units = ARENA_NEW(worker, arena, uint32_t, 2 * (size_t)sections->words);
    uint32_t count = 0;

    for (uint32_t word = 0, long_index = 0; word < sections->words;) {
        uint64_t any = 0;

        units[count] = word;
        units[count + 1] = unit_end(sections, word, &long_index);
        while (word < units[count + 1])
            any |= ends[word++];
        count += any ? 2 : 0;
    }
    return (IdSpan){units, count};
}

static bool has_backward_extension_in_bitmaps(Worker *worker, Arena *arena,
                                              BackwardExtension backward, const uint64_t *own)
{
    const SpamNode *parent = backward.parent;
    const Sections *sections = &parent->layout->sections;
    uint32_t id = parent->extensions[backward.extension];
    uint64_t *ends = arena_push_words(worker, arena, 2 * (size_t)sections->words);
    IdSpan live = live_units(worker, arena, sections, own);

    for (backward.via = 0; backward.via < parent->extension_count; backward.via++) {
        uint32_t via = parent->extensions[backward.via];

        if (parent->counts[backward.via] < parent->counts[backward.extension])
            continue;
        backward.id = id;
        if (id & NEW_STEP && prunes_in_bitmaps(worker, &backward, own, live, ends))
            return true;
        backward.id = item_of(id);
        if (backward.spam->sequences->has_item_sets && via < id && !((via ^ id) & NEW_STEP) &&
            prunes_in_bitmaps(worker, &backward, own, live, ends))
            return true;
    }
    return false;
}

/* The list's occurrences in one sequence, which may be none. */
static OccurrenceList in_sequence(OccurrenceList list, uint32_t sequence)
{
    for (size_t left = (size_t)(list.end - list.begin); left > 0; left /= 2)
        if (list.begin[left / 2].sequence < sequence)
            list.begin += left - left / 2;

    const Occurrence *end = list.begin;
    while (end < list.end && end->sequence == sequence)
        end++;
    return (OccurrenceList){list.begin, end};
}

/* Whether the backward extension ends wherever the pattern does, with as much of its span left. */
static bool prunes_in_lists(Worker *worker, const BackwardExtension *backward,
                            OccurrenceVector *ends)
{
    const Sequences *sequences = backward->spam->sequences;
    OccurrenceList own = extension_list(backward->parent, backward->extension);
    OccurrenceList via = extension_list(backward->parent, backward->via);
    Surplus surplus = {false, 0};

    for (const Occurrence *at = own.begin; at < own.end;) {
        ends->count = 0;
        scan_follow(worker, sequences, in_sequence(via, at->sequence), backward->id, ends);
        for (size_t i = 0, sequence = at->sequence; at < own.end && at->sequence == sequence;
             at++) {
            while (i < ends->count && ends->data[i].event < at->event)
                i++;
            if (i == ends->count || ends->data[i].event > at->event ||
                ends->data[i].last_step < at->last_step)
                return false;
            surplus.has_ends |= ends->data[i].last_step > at->last_step;
        }
    }
    if (backward->spam->listed_for == TARGET_MAXIMAL)
        return true;
    ends->count = 0;
    surplus.count = scan_follow(worker, sequences, via, backward->id, ends);
    surplus.has_ends |= ends->count > (size_t)(own.end - own.begin);
    return is_tolerable(backward->spam, surplus);
}

/* The same, if `via` is an extension of the parent that is frequent enough. */
static bool prunes_via(Worker *worker, BackwardExtension backward, uint32_t via, uint32_t id,
                       OccurrenceVector *ends)
{
    const SpamNode *parent = backward.parent;

    backward.via = id_set_find((IdSpan){parent->extensions, parent->extension_count}, via);
    backward.id = id;
    return backward.via != NO_ID &&
           parent->counts[backward.via] >= parent->counts[backward.extension] &&
           prunes_in_lists(worker, &backward, ends);
}

/* The item of a backward extension must lie shortly before the pattern's first end. */
static bool has_backward_extension_in_lists(Worker *worker, BackwardExtension backward,
                                            OccurrenceVector *ends)
{
    const Sequences *sequences = backward.spam->sequences;
    const Occurrence *first = extension_list(backward.parent, backward.extension).begin;
    const Window *windows = sequences->windows + sequences->first_steps[first->sequence];
    uint32_t id = backward.parent->extensions[backward.extension];
    uint32_t step = sequences->events[first->event].step;

    for (uint32_t at = first->event; at-- > sequences->first_events[first->sequence];) {
        Event event = sequences->events[at];

        job_tick(worker, 20);
        if (event.step < step && (!(id & NEW_STEP) || windows[event.step].last_next < step))
            break;
        if (event.step == step
                ? prunes_via(worker, backward, event.item | (id & NEW_STEP), item_of(id), ends)
                : prunes_via(worker, backward, event.item | NEW_STEP, id, ends) ||
                      prunes_via(worker, backward, event.item, id, ends))
            return true;
    }
    return false;
}

bool has_backward_extension(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                            const SpamNode *node, uint32_t extension)
{
    BackwardExtension backward = {spam, node->parent, extension};
    ArenaMark mark = arena_mark(arena);
    bool is_found = node->layout
                        ? has_backward_extension_in_bitmaps(worker, arena, backward, node->ends)
                        : has_backward_extension_in_lists(worker, backward, &scratch->followed);

    arena_release(arena, mark);
    return is_found;
}
