/*
 * Prunes closed and maximal patterns under time limits. A pattern's detour has one more item just
 * before its last. If the detour can end wherever the pattern can, then whatever follows the
 * pattern follows the detour too, and nothing that begins with the pattern is maximal. Nothing is
 * closed either, if the detour ends nowhere else or is as rare as a result may be. The same longer
 * patterns absorb whatever the pruned ones would have. Under a limit on gaps, a maximal pattern
 * needs the stricter test too; see containment.c.
 */
#include "mining/sequences/spam_node.h"

/* The pattern is the parent with one extension, and the detour takes another one first. */
typedef struct Detour {
    const Spam *spam;
    const SpamNode *parent;
    uint32_t extension;
    uint32_t via;
    uint32_t id; /* what follows `via` */
} Detour;

/* What a detour that ends wherever the pattern does has besides. */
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

/* Writes where the detour ends in these words. It needs as much room again. */
static void detour_ends(Worker *worker, const Detour *detour, size_t begin, size_t end,
                        uint64_t *ends, uint64_t *room)
{
    const SpamNode *parent = detour->parent;
    const uint64_t *from = detour->via < parent->item_step_count ? parent->ends : parent->later;

    for (size_t word = begin; word < end; word++)
        room[word] = ends[word] = from[word] & parent->bitmaps[detour->via][word];
    if (detour->id & NEW_STEP)
        gap_bitmaps_reach(worker, parent->layout, room, begin, end, ends);
    for (size_t word = begin; word < end; word++)
        ends[word] &= parent->bitmaps[detour->extension][word];
}

/* `live` has the first and the end word of each unit in which the pattern occurs. */
static bool prunes_in_bitmaps(Worker *worker, const Detour *detour, const uint64_t *own,
                              IdSpan live, uint64_t *ends)
{
    const Layout *layout = detour->parent->layout;
    size_t words = layout->sections.words;

    for (uint32_t i = 0; i < live.count; i += 2) {
        detour_ends(worker, detour, live.ids[i], live.ids[i + 1], ends, ends + words);
        for (size_t word = live.ids[i]; word < live.ids[i + 1]; word++)
            if (own[word] & ~ends[word])
                return false;
    }
    if (detour->spam->listed_for == TARGET_MAXIMAL)
        return true;
    detour_ends(worker, detour, 0, words, ends, ends + words);
    return is_tolerable(detour->spam, (Surplus){memcmp(own, ends, words * sizeof *ends) != 0,
                                                bitmaps_count_sequences(worker, layout, ends)});
}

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

static bool has_detour_in_bitmaps(Worker *worker, Arena *arena, Detour detour, const uint64_t *own)
{
    const SpamNode *parent = detour.parent;
    const Sections *sections = &parent->layout->sections;
    uint32_t id = parent->extensions[detour.extension];
    uint64_t *ends = arena_push_words(worker, arena, 2 * (size_t)sections->words);
    IdSpan live = live_units(worker, arena, sections, own);

    for (detour.via = 0; detour.via < parent->extension_count; detour.via++) {
        uint32_t via = parent->extensions[detour.via];

        if (parent->counts[detour.via] < parent->counts[detour.extension])
            continue;
        detour.id = id;
        if (id & NEW_STEP && prunes_in_bitmaps(worker, &detour, own, live, ends))
            return true;
        detour.id = item_of(id);
        if (detour.spam->sequences->has_item_sets && via < id && !((via ^ id) & NEW_STEP) &&
            prunes_in_bitmaps(worker, &detour, own, live, ends))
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

static bool prunes_in_lists(Worker *worker, const Detour *detour, OccurrenceVector *ends)
{
    const Sequences *sequences = detour->spam->sequences;
    OccurrenceList own = extension_list(detour->parent, detour->extension);
    OccurrenceList via = extension_list(detour->parent, detour->via);
    Surplus surplus = {false, 0};

    for (const Occurrence *at = own.begin; at < own.end;) {
        ends->count = 0;
        scan_follow(worker, sequences, in_sequence(via, at->sequence), detour->id, ends);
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
    if (detour->spam->listed_for == TARGET_MAXIMAL)
        return true;
    ends->count = 0;
    surplus.count = scan_follow(worker, sequences, via, detour->id, ends);
    surplus.has_ends |= ends->count > (size_t)(own.end - own.begin);
    return is_tolerable(detour->spam, surplus);
}

static bool prunes_via(Worker *worker, Detour detour, uint32_t via, uint32_t id,
                       OccurrenceVector *ends)
{
    const SpamNode *parent = detour.parent;

    detour.via = id_set_find((IdSpan){parent->extensions, parent->extension_count}, via);
    detour.id = id;
    return detour.via != NO_ID && parent->counts[detour.via] >= parent->counts[detour.extension] &&
           prunes_in_lists(worker, &detour, ends);
}

/* The item of a detour must lie shortly before the pattern's first end. */
static bool has_detour_in_lists(Worker *worker, Detour detour, OccurrenceVector *ends)
{
    const Sequences *sequences = detour.spam->sequences;
    const Occurrence *first = extension_list(detour.parent, detour.extension).begin;
    const Window *windows = sequences->windows + sequences->first_steps[first->sequence];
    uint32_t id = detour.parent->extensions[detour.extension];
    uint32_t step = sequences->events[first->event].step;

    for (uint32_t at = first->event; at-- > sequences->first_events[first->sequence];) {
        Event event = sequences->events[at];

        job_tick(worker, 20);
        if (event.step < step && (!(id & NEW_STEP) || windows[event.step].last_next < step))
            break;
        if (event.step == step
                ? prunes_via(worker, detour, event.item | (id & NEW_STEP), item_of(id), ends)
                : prunes_via(worker, detour, event.item | NEW_STEP, id, ends) ||
                      prunes_via(worker, detour, event.item, id, ends))
            return true;
    }
    return false;
}

bool has_detour(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                const SpamNode *node, uint32_t extension)
{
    Detour detour = {spam, node->parent, extension};
    ArenaMark mark = arena_mark(arena);
    bool is_found = node->layout ? has_detour_in_bitmaps(worker, arena, detour, node->ends)
                                 : has_detour_in_lists(worker, detour, &scratch->followed);

    arena_release(arena, mark);
    return is_found;
}
