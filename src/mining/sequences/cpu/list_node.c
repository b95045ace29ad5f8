/*
 * Sparse nodes: projection onto the pattern's own sequences, as in Pei and others' PrefixSpan.
 *
 * A node lists its occurrences, and scans each sequence on from there. If {a} ends at the first
 * event of a b c b, one pass tallies b and c, each once for this sequence. A second pass delivers
 * the places of the frequent ones to their children.
 *
 * Every item that can follow is counted. So this is right under time limits too, where an item that
 * fails at one node may succeed below it: c may be too far from a, and yet near enough to a -> b.
 */
#include "containers/sort.h"
#include "mining/sequences/cpu/node.h"

#define PREFETCH_OCCURRENCES 6

typedef struct Scan {
    const Sequences *sequences;
    ExtensionTally *tallies;
    uint32_t *touched;
    uint32_t touched_count;
    size_t events;
    bool keeps_all; /* else only a sequence's first occurrence can matter */
    bool skips_item_steps;
    Occurrence *out;
    uint32_t followed_id;
} Scan;

typedef enum Pass {
    TALLY,   /* counts every extension */
    DELIVER, /* writes the occurrences of the frequent ones */
    FOLLOW,  /* appends those of one */
} Pass;

/* Rotates NEW_STEP into the lowest bit, so that an item's two tallies lie side by side. */
static inline size_t tally_slot(uint32_t id)
{
    return (uint32_t)(id << 1 | id >> 31);
}

/*
 * Handles one extension at one occurrence. The pass is a constant, so each gets a loop of its own.
 */
ALWAYS_INLINE void meet(Scan *scan, Pass pass, uint32_t id, Occurrence occurrence)
{
    if (pass == FOLLOW) {
        *scan->out = occurrence;
        scan->out += id == scan->followed_id;
        return;
    }

    ExtensionTally *tally = &scan->tallies[tally_slot(id)];
    bool is_first = tally->last_sequence != occurrence.sequence + 1;

    if (pass == TALLY) {
        scan->touched[scan->touched_count] = id;
        scan->touched_count += tally->count == 0;
        *tally =
            (ExtensionTally){occurrence.sequence + 1, tally->count + is_first, tally->places + 1};
    } else if (tally->count > 0 && (is_first || scan->keeps_all)) {
        tally->last_sequence = occurrence.sequence + 1;
        scan->out[tally->places++] = occurrence;
    }
}

/*
 * Windows and spans only move forward. So of the occurrences from which a step can be reached, the
 * last one leaves the most span, and each occurrence scans only up to where the next one takes
 * over.
 */
ALWAYS_INLINE void scan_sequence(Scan *scan, Pass pass, const Occurrence *first,
                                 const Occurrence *last)
{
    const Sequences *sequences = scan->sequences;
    const Event *events = sequences->events;
    uint32_t sequence = first->sequence;
    uint32_t end = sequences->first_events[sequence + 1];
    uint32_t at = first->event + 1;

    /* I-steps: the rest of each step at which the pattern ends. */
    for (const Occurrence *from = first;
         sequences->has_item_sets && !scan->skips_item_steps && from <= last; from++)
        for (uint32_t next = from->event + 1;
             next < end && events[next].step == events[from->event].step; next++)
            meet(scan, pass, events[next].item, (Occurrence){sequence, next, from->last_step});

    /* S-steps: without limits, all that follows the first end. */
    if (!sequences->windows) {
        while (at < end && events[at].step == events[first->event].step)
            at++;
        for (; at < end; at++)
            meet(scan, pass, events[at].item | NEW_STEP, (Occurrence){sequence, at, 0});
        scan->events += end - first->event;
        return;
    }

    const Window *windows = sequences->windows + sequences->first_steps[sequence];
    for (const Occurrence *from = first; from <= last; from++) {
        const Window *window = &windows[events[from->event].step];
        uint32_t last_step = MIN(window->last_next, from->last_step);
        uint32_t begin = at = MAX(at, from->event + 1);

        if (from < last)
            last_step = MIN(last_step, windows[events[from[1].event].step].first_next - 1);
        while (at < end && events[at].step < window->first_next)
            at++;
        for (; at < end && events[at].step <= last_step; at++)
            meet(scan, pass, events[at].item | NEW_STEP,
                 (Occurrence){sequence, at, from->last_step});
        scan->events += at - begin + 1;
    }
}

/* Scans from each sequence's occurrences, which lie together in the list. */
ALWAYS_INLINE void scan_list(Worker *worker, Scan *scan, Pass pass, OccurrenceList list)
{
    for (const Occurrence *first = list.begin, *last; first < list.end; first = last + 1) {
        size_t before = scan->events;

        if (list.end - first > PREFETCH_OCCURRENCES) {
            __builtin_prefetch(&scan->sequences->events[first[PREFETCH_OCCURRENCES].event]);
            __builtin_prefetch(
                &scan->sequences->first_events[first[PREFETCH_OCCURRENCES].sequence]);
        }
        for (last = first; last + 1 < list.end && last[1].sequence == first->sequence;)
            last++;
        scan_sequence(scan, pass, first, last);
        job_tick(worker, 2 * (scan->events - before) + 10);
    }
}

uint32_t scan_follow(Worker *worker, const Sequences *sequences, OccurrenceList list, uint32_t id,
                     OccurrenceVector *followed)
{
    Scan scan = {sequences, .followed_id = id};
    bool keeps_all = later_ends_matter(sequences);
    uint32_t count = 0;

    for (const Occurrence *first = list.begin, *last; first < list.end; first = last + 1) {
        size_t events = sequences->first_events[first->sequence + 1] - first->event;
        Occurrence *begin =
            VECTOR_RESERVE(worker, followed, followed->count + events) + followed->count;

        for (last = first; last + 1 < list.end && last[1].sequence == first->sequence;)
            last++;
        scan.out = begin;
        scan_sequence(&scan, FOLLOW, first, last);
        count += scan.out > begin;
        followed->count += keeps_all ? (size_t)(scan.out - begin) : scan.out > begin;
        job_tick(worker, events + 10);
    }
    return count;
}

/* Meets every event as the first item of a pattern. */
ALWAYS_INLINE void scan_root(Worker *worker, const Spam *spam, Scan *scan, Pass pass)
{
    const Sequences *sequences = spam->sequences;

    for (uint32_t i = 0; i < spam->searched.count; i++) {
        uint32_t sequence = spam->searched.ids[i];

        for (uint32_t at = sequences->first_events[sequence];
             at < sequences->first_events[sequence + 1]; at++) {
            const Event *event = &sequences->events[at];
            uint32_t last_step =
                sequences->windows
                    ? sequences->windows[sequences->first_steps[sequence] + event->step]
                          .last_in_span
                    : 0;

            meet(scan, pass, event->item | NEW_STEP, (Occurrence){sequence, at, last_step});
            job_tick(worker, 4);
        }
    }
}

static Scan new_scan(const Spam *spam, const SpamScratch *scratch)
{
    const Sequences *sequences = spam->sequences;

    return (Scan){sequences, scratch->tallies, scratch->touched,
                  .keeps_all = later_ends_matter(sequences)};
}

void scan_count_root(Worker *worker, Arena *arena, const Spam *spam, SpamNode *root)
{
    *root = (SpamNode){.count = spam->searched.count};
    root->extensions = ARENA_NEW(worker, arena, uint32_t, spam->sequences->item_count);
    root->counts = ARENA_NEW(worker, arena, uint32_t, spam->sequences->item_count);
    for (uint32_t item = 0; item < spam->sequences->item_count; item++) {
        root->extensions[root->extension_count] = item | NEW_STEP;
        root->counts[root->extension_count] = spam->item_counts[item];
        root->extension_count += spam->item_counts[item] >= spam->query.pattern.min_count;
    }
}

void scan_count_given(Worker *worker, const Spam *spam, SpamScratch *scratch, OccurrenceList list,
                      IdSpan ids, uint32_t *counts)
{
    Scan scan = new_scan(spam, scratch);

    scan_list(worker, &scan, TALLY, list);
    for (uint32_t i = 0; i < ids.count; i++)
        counts[i] = scan.tallies[tally_slot(ids.ids[i])].count;
    for (uint32_t i = 0; i < scan.touched_count; i++)
        scan.tallies[tally_slot(scan.touched[i])] = (ExtensionTally){0};
    job_tick(worker, 3 * (size_t)ids.count);
}

/* Where steps are wide and few, this takes far less than counting the I-steps too. */
static bool has_frequent_step(Worker *worker, const Spam *spam, SpamScratch *scratch,
                              OccurrenceList list)
{
    Scan scan = new_scan(spam, scratch);
    uint32_t highest = 0;

    scan.skips_item_steps = true;
    scan_list(worker, &scan, TALLY, list);
    for (uint32_t i = 0; i < scan.touched_count; i++) {
        highest = MAX(highest, scan.tallies[tally_slot(scan.touched[i])].count);
        scan.tallies[tally_slot(scan.touched[i])] = (ExtensionTally){0};
    }
    return highest >= spam_min_count(spam);
}

size_t scan_count(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                  OccurrenceList list, SpamNode *node)
{
    Scan scan = new_scan(spam, scratch);
    uint32_t min_count = spam_min_count(spam);
    uint32_t frequent = 0;

    if (node->needs_step && spam->sequences->has_item_sets &&
        !has_frequent_step(worker, spam, scratch, list))
        return 0;
    scan_list(worker, &scan, TALLY, list);
    for (uint32_t i = 0; i < scan.touched_count; i++) {
        ExtensionTally *tally = &scan.tallies[tally_slot(scan.touched[i])];

        if (tally->count >= min_count)
            scan.touched[frequent++] = scan.touched[i];
        else
            *tally = (ExtensionTally){0};
    }
    sort_ids(worker, scan.touched, frequent);
    node->extension_count = frequent;
    node->extensions = ARENA_NEW(worker, arena, uint32_t, 2 * frequent);
    node->counts = node->extensions + frequent;
    for (uint32_t i = 0; i < frequent; i++) {
        node->extensions[i] = scan.touched[i];
        node->counts[i] = scan.tallies[tally_slot(scan.touched[i])].count;
        node->item_step_count += !(scan.touched[i] & NEW_STEP);
    }
    return scan.events;
}

void scan_forget(SpamScratch *scratch, const SpamNode *node)
{
    for (uint32_t i = 0; i < node->extension_count; i++)
        scratch->tallies[tally_slot(node->extensions[i])] = (ExtensionTally){0};
}

/* The root's counts are known without a scan, but not its numbers of occurrences. */
static void tally_root(Worker *worker, const Spam *spam, Scan *scan, const SpamNode *root)
{
    if (scan->keeps_all)
        scan_root(worker, spam, scan, TALLY);
    for (uint32_t item = 0; item < spam->sequences->item_count; item++)
        scan->tallies[tally_slot(item | NEW_STEP)].count = 0;
    for (uint32_t i = 0; i < root->extension_count; i++)
        scan->tallies[tally_slot(root->extensions[i])].count = root->counts[i];
}

void scan_deliver(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                  OccurrenceList list, SpamNode *node)
{
    Scan scan = new_scan(spam, scratch);
    uint32_t *starts = ARENA_NEW(worker, arena, uint32_t, node->extension_count + 1);

    if (node->length == 0)
        tally_root(worker, spam, &scan, node);
    starts[0] = 0;
    for (uint32_t i = 0; i < node->extension_count; i++) {
        ExtensionTally *tally = &scan.tallies[tally_slot(node->extensions[i])];

        starts[i + 1] = starts[i] + (scan.keeps_all ? tally->places : tally->count);
        *tally = (ExtensionTally){0, tally->count, starts[i]};
    }
    node->starts = starts;
    node->occurrences = scan.out =
        ARENA_NEW(worker, arena, Occurrence, starts[node->extension_count]);
    if (node->length > 0) {
        scan_list(worker, &scan, DELIVER, list);
        scan_forget(scratch, node);
    } else {
        scan_root(worker, spam, &scan, DELIVER);
        memset(scan.tallies, 0, 2 * spam->sequences->item_count * sizeof *scan.tallies);
    }
}
