/* Follows a pattern down from the search's root, as bitmaps or as lists. */
#include "mining/sequences/pattern_counter.h"

#include "mining/sequences/cpu/node.h"
#include "containers/sort.h"
#include "runtime/threads.h"

/* From so many extensions on, one scan for all is faster than a scan for each. */
#define SCANNED_TOGETHER 4

/*
 * Where one prefix of the last pattern ends, as a list or as the bitmap `ends`. `later` has the
 * steps that may follow those ends, and is made only when a new step asks for it.
 */
typedef struct Prefix {
    uint32_t id;
    uint32_t count; /* NO_ID until it is asked for */
    OccurrenceList list;
    OccurrenceVector storage;
    uint64_t *ends;
    uint64_t *later;
    bool has_later;
} Prefix;

/*
 * A thread's last pattern. The next one reuses the first `matched` prefixes as far as it shares
 * them.
 */
typedef struct Prefixes {
    _Alignas(CACHE_LINE) VECTOR(Prefix) each; /* by length, less 1; they keep their memory */
    uint32_t matched;

    /* For counting extensions. */
    IdVector longer;
    SpamScratch scans;

    /* For counting exceptions: where the longer pattern ends. */
    WordVector kept_ends;
    IdVector kept_sequences;
} Prefixes;

struct PatternCounter {
    const Sequences *sequences;
    SpamNode root;
    Arena arena;
    Prefixes *prefixes; /* per worker */
};

PatternCounter *pattern_counter_create(Worker *owner, const Sequences *sequences,
                                       const uint32_t *uses, uint32_t least_use)
{
    PatternCounter *counter = NEW_ZEROED(owner, PatternCounter, 1);
    uint32_t *all = NEW(owner, uint32_t, sequences->count);
    uint32_t *counts = NEW(owner, uint32_t, sequences->item_count);
    Spam spam = {sequences,
                 {{.min_count = 1}},
                 .searched = {all, (uint32_t)sequences->count},
                 .item_counts = counts};
    SpamScratch scratch = {0};

    fill_with_indexes(all, spam.searched.count);
    for (size_t item = 0; item < sequences->item_count; item++)
        counts[item] = uses[item] >= least_use ? sequences->item_counts[item] : 0;
    counter->sequences = sequences;
    counter->prefixes = NEW_PER_WORKER(owner, Prefixes);
    scan_count_root(owner, &counter->arena, &spam, &counter->root);
    if (counter->root.extension_count > 0)
        project_root(owner, &counter->arena, &spam, &scratch, &counter->root, false);
    job_free(owner, all);
    job_free(owner, counts);
    return counter;
}

/* `shorter` is NULL for the pattern's first item, which is the root's extension `item`. */
static void follow_in_bitmaps(Worker *worker, const SpamNode *root, Prefix *shorter, uint32_t item,
                              Prefix *prefix)
{
    size_t words = root->layout->sections.words;
    const uint64_t *from = shorter ? shorter->ends : root->later;

    if (!prefix->ends) {
        prefix->ends = NEW(worker, uint64_t, 2 * words);
        prefix->later = prefix->ends + words;
    }
    if (shorter && prefix->id & NEW_STEP) {
        if (!shorter->has_later)
            bitmaps_write_later(worker, root->layout, shorter->ends, shorter->later);
        shorter->has_later = true;
        from = shorter->later;
    }
    worker->bits->mask(prefix->ends, from, root->bitmaps[item], words);
    job_tick(worker, 2 * words);
    prefix->has_later = false;
    prefix->count = NO_ID;
}

/* Finds where a prefix ends, from where the one before it does. */
static void follow(Worker *worker, const PatternCounter *counter, Prefix *shorter, Prefix *prefix)
{
    const SpamNode *root = &counter->root;
    uint32_t item =
        id_set_find((IdSpan){root->extensions, root->extension_count}, prefix->id | NEW_STEP);

    assert(item != NO_ID);
    if (root->layout) {
        follow_in_bitmaps(worker, root, shorter, item, prefix);
    } else if (shorter) {
        prefix->storage.count = 0;
        prefix->count =
            scan_follow(worker, counter->sequences, shorter->list, prefix->id, &prefix->storage);
        prefix->list =
            (OccurrenceList){prefix->storage.data, prefix->storage.data + prefix->storage.count};
    } else {
        prefix->count = root->counts[item];
        prefix->list = extension_list(root, item);
    }
}

uint32_t pattern_count(Worker *worker, const PatternCounter *counter, IdSpan pattern)
{
    Prefixes *prefixes = &counter->prefixes[worker->index];

    while (prefixes->each.count < pattern.count)
        VECTOR_PUSH(worker, &prefixes->each, (Prefix){0});

    Prefix *each = prefixes->each.data;
    for (uint32_t i = 0; i < pattern.count; i++) {
        if (i < prefixes->matched && each[i].id == pattern.ids[i])
            continue;
        each[i].id = pattern.ids[i];
        follow(worker, counter, i > 0 ? &each[i - 1] : NULL, &each[i]);
        prefixes->matched = i + 1;
    }

    Prefix *whole = &each[pattern.count - 1];
    if (whole->count == NO_ID)
        whole->count = bitmaps_count_sequences(worker, counter->root.layout, whole->ends);
    return whole->count;
}

static bool has_absent_item(const PatternCounter *counter, IdSpan pattern)
{
    for (uint32_t i = 0; i < pattern.count; i++)
        if (counter->sequences->item_counts[item_of(pattern.ids[i])] == 0)
            return true;
    return false;
}

/* Where the pattern that this thread has just counted ends. */
static const Prefix *last_counted(Worker *worker, const PatternCounter *counter, IdSpan pattern)
{
    return &counter->prefixes[worker->index].each.data[pattern.count - 1];
}

/* The exceptions are the sequences in which either pattern ends, less those of the shorter. */
static uint32_t exceptions_in_bitmaps(Worker *worker, const PatternCounter *counter,
                                      const uint64_t *longer_ends, IdSpan shorter)
{
    const Layout *layout = counter->root.layout;
    size_t words = layout->sections.words;
    uint64_t *either = VECTOR_RESERVE(worker, &counter->prefixes[worker->index].kept_ends, words);

    memcpy(either, longer_ends, words * sizeof *either);

    uint32_t count = pattern_count(worker, counter, shorter);
    const uint64_t *ends = last_counted(worker, counter, shorter)->ends;
    for (size_t word = 0; word < words; word++)
        either[word] |= ends[word];
    return bitmaps_count_sequences(worker, layout, either) - count;
}

static uint32_t exceptions_in_lists(Worker *worker, const PatternCounter *counter,
                                    OccurrenceList longer_ends, IdSpan shorter)
{
    IdVector *sequences = &counter->prefixes[worker->index].kept_sequences;
    uint32_t exceptions = 0;

    sequences->count = 0;
    for (const Occurrence *at = longer_ends.begin; at != longer_ends.end; at++)
        if (at == longer_ends.begin || at[-1].sequence != at->sequence)
            VECTOR_PUSH(worker, sequences, at->sequence);
    pattern_count(worker, counter, shorter);

    /* Both lists are in the order of their sequences. */
    OccurrenceList ends = last_counted(worker, counter, shorter)->list;
    job_tick(worker, (size_t)(ends.end - ends.begin) + sequences->count);
    for (size_t i = 0; i < sequences->count; i++) {
        while (ends.begin != ends.end && ends.begin->sequence < sequences->data[i])
            ends.begin++;
        exceptions += ends.begin == ends.end || ends.begin->sequence != sequences->data[i];
    }
    return exceptions;
}

uint32_t pattern_count_exceptions(Worker *worker, const PatternCounter *counter, IdSpan longer,
                                  IdSpan shorter)
{
    uint32_t count = has_absent_item(counter, longer) ? 0 : pattern_count(worker, counter, longer);

    if (count == 0 || has_absent_item(counter, shorter))
        return count;

    const Prefix *whole = last_counted(worker, counter, longer);
    return counter->root.layout ? exceptions_in_bitmaps(worker, counter, whole->ends, shorter)
                                : exceptions_in_lists(worker, counter, whole->list, shorter);
}

void pattern_count_extensions(Worker *worker, const PatternCounter *counter, IdSpan pattern,
                              IdSpan ids, uint32_t *counts)
{
    const uint32_t *item_counts = counter->sequences->item_counts;
    Prefixes *own = &counter->prefixes[worker->index];
    uint32_t *longer = VECTOR_RESERVE(worker, &own->longer, pattern.count + 1);

    job_tick(worker, 20 + pattern.count);
    if (has_absent_item(counter, pattern))
        return;
    copy_ids(longer, pattern.ids, pattern.count);
    if (pattern.count > 0 && pattern_count(worker, counter, pattern) == 0)
        return;
    if (pattern.count > 0 && !counter->root.layout && ids.count >= SCANNED_TOGETHER) {
        Spam spam = {counter->sequences};

        scan_count_given(worker, &spam, ready_scratch(worker, &spam, &own->scans),
                         last_counted(worker, counter, pattern)->list, ids, counts);
        return;
    }
    for (uint32_t i = 0; i < ids.count; i++)
        if (item_counts[item_of(longer[pattern.count] = ids.ids[i])] > 0)
            counts[i] = pattern_count(worker, counter, (IdSpan){longer, pattern.count + 1});
}

/* Patterns are counted in the order of their first ids, so that neighbours share their prefixes. */

#define RANGES_PER_THREAD 8

typedef struct Counting {
    const Sequences *sequences;
    const GivenLists *patterns;
    Sink sink;
    const PatternCounter *counter;
    Keyed *order;
} Counting;

IdSpan given_pattern(Worker *worker, const GivenLists *patterns, size_t index, IdVector *room)
{
    IdSpan given = given_ids(patterns, index, 1);
    uint32_t *ids = VECTOR_RESERVE(worker, room, given.count);
    uint32_t length = 0;

    for (uint32_t i = 0, first = 0; i < given.count; i++) {
        ids[length++] = patterns->item_of_id[item_of(given.ids[i])];
        if (i + 1 < given.count && !(given.ids[i + 1] & NEW_STEP))
            continue;
        length = first + sort_distinct_ids(worker, ids + first, length - first);
        ids[first] |= NEW_STEP;
        first = length;
    }
    job_tick(worker, 20 * (size_t)given.count);
    return (IdSpan){ids, length};
}

uint32_t rarest_in_pattern(const Sequences *sequences, IdSpan pattern)
{
    uint32_t rarest = item_of(pattern.ids[0]);

    for (uint32_t i = 1; i < pattern.count; i++)
        if (sequences->item_counts[item_of(pattern.ids[i])] < sequences->item_counts[rarest])
            rarest = item_of(pattern.ids[i]);
    return rarest;
}

/* Packs as many of the pattern's first ids as fit a word, to sort patterns by. */
static uint64_t leading_ids(IdSpan pattern, size_t item_count)
{
    int bits = WORD_BITS - __builtin_clzll(2 * item_count);
    uint64_t key = 0;

    for (int i = 0; i < (int)MIN(pattern.count, (uint32_t)(WORD_BITS / bits)); i++)
        key |= (2 * (uint64_t)item_of(pattern.ids[i]) + pattern.ids[i] / NEW_STEP + 1)
               << (WORD_BITS - (i + 1) * bits);
    return key;
}

static void count_range(Worker *worker, void *argument, size_t at, size_t end)
{
    const Counting *counting = argument;
    const Sequences *sequences = counting->sequences;
    IdVector room = {0};

    for (; at < end; at++) {
        uint32_t index = counting->order[at].value;
        IdSpan pattern = given_pattern(worker, counting->patterns, index, &room);
        Finding found = {given_ids(counting->patterns, index, 1)};

        if (sequences->item_counts[rarest_in_pattern(sequences, pattern)] > 0)
            found.count = pattern_count(worker, counting->counter, pattern);
        sink_put(worker, counting->sink, &found);
        job_step_done(worker->job);
    }
    job_free(worker, room.data);
}

void patterns_count(Worker *owner, const Sequences *sequences, const GivenLists *patterns,
                    Sink sink)
{
    Counting counting = {sequences, patterns, sink,
                         pattern_counter_create(owner, sequences, sequences->item_counts, 1),
                         NEW(owner, Keyed, patterns->count)};
    IdVector room = {0};

    for (uint32_t i = 0; i < patterns->count; i++)
        counting.order[i] = (Keyed){
            leading_ids(given_pattern(owner, patterns, i, &room), sequences->item_count), i};
    sort_keyed(owner, counting.order, patterns->count);
    job_name_algorithm(owner, "shared prefixes, on the CPU alone");
    job_begin_steps(owner->job, patterns->count);
    parallel_for(owner, patterns->count,
                 patterns->count / RANGES_PER_THREAD / (size_t)owner->job->threads + 1, count_range,
                 &counting);
}
