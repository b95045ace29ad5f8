/* Follows a pattern down from the search's root, as bitmaps or as lists. */
#include "mining/sequences/pattern_counter.h"

#include "mining/sequences/cpu/node.h"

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

    /* For comparing two patterns: where the first ends. */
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

/* The list's sequences, which last until the next call. */
static IdSpan sequences_in_list(Worker *worker, const PatternCounter *counter, OccurrenceList list)
{
    IdVector *sequences = &counter->prefixes[worker->index].kept_sequences;

    sequences->count = 0;
    for (const Occurrence *at = list.begin; at != list.end; at++)
        if (at == list.begin || at[-1].sequence != at->sequence)
            VECTOR_PUSH(worker, sequences, at->sequence);
    return (IdSpan){sequences->data, (uint32_t)sequences->count};
}

static uint32_t exceptions_in_lists(Worker *worker, const PatternCounter *counter,
                                    OccurrenceList longer_ends, IdSpan shorter)
{
    IdSpan sequences = sequences_in_list(worker, counter, longer_ends);
    uint32_t exceptions = 0;

    pattern_count(worker, counter, shorter);

    /* Both lists are in the order of their sequences. */
    OccurrenceList ends = last_counted(worker, counter, shorter)->list;
    job_tick(worker, (size_t)(ends.end - ends.begin) + sequences.count);
    for (size_t i = 0; i < sequences.count; i++) {
        while (ends.begin != ends.end && ends.begin->sequence < sequences.ids[i])
            ends.begin++;
        exceptions += ends.begin == ends.end || ends.begin->sequence != sequences.ids[i];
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

/* Where the pattern that this thread has just counted ends, in either form. */
static Bytes last_ends(Worker *worker, const PatternCounter *counter, IdSpan pattern)
{
    const Prefix *whole = last_counted(worker, counter, pattern);
    const Layout *layout = counter->root.layout;

    return layout ? (Bytes){(const char *)whole->ends, layout->sections.words * sizeof(uint64_t)}
                  : (Bytes){(const char *)whole->list.begin,
                            (size_t)(whole->list.end - whole->list.begin) * sizeof(Occurrence)};
}

bool patterns_end_alike(Worker *worker, const PatternCounter *counter, IdSpan one, IdSpan other)
{
    uint32_t count = pattern_count(worker, counter, other);
    Bytes ends = last_ends(worker, counter, other);
    char *kept = (char *)VECTOR_RESERVE(worker, &counter->prefixes[worker->index].kept_ends,
                                        ends.size / sizeof(uint64_t) + 1);

    copy_bytes(kept, ends.data, ends.size);
    if (pattern_count(worker, counter, one) != count)
        return false;

    Bytes own = last_ends(worker, counter, one);
    return own.size == ends.size && same_bytes(own.data, kept, own.size);
}

/* In bitmaps a sequence is known by the number of its section. Some sections are spare. */
static const void *prepare_listing(Worker *owner, const void *input, size_t *total)
{
    const Sequences *sequences = input;
    const PatternCounter *counter =
        pattern_counter_create(owner, sequences, sequences->item_counts, 1);
    const Layout *layout = counter->root.layout;

    *total = layout ? layout->sections.long_count : sequences->count;
    for (uint32_t word = 0; layout && word < layout->sections.short_words; word++)
        *total += (size_t)__builtin_popcountll(layout->sections.ends[word]);
    return counter;
}

static void *open_listing(Worker *owner, const void *index)
{
    PatternCounter *counter = memcpy(NEW(owner, PatternCounter, 1), index, sizeof *counter);

    counter->prefixes = NEW_PER_WORKER(owner, Prefixes);
    return counter;
}

static IdSpan list_pattern(Worker *worker, void *opened, const Finding *pattern)
{
    const PatternCounter *counter = opened;
    uint32_t count = pattern_count(worker, counter, pattern->ids);
    const Prefix *whole = last_counted(worker, counter, pattern->ids);

    if (!counter->root.layout)
        return sequences_in_list(worker, counter, whole->list);

    uint32_t *room =
        VECTOR_RESERVE(worker, &counter->prefixes[worker->index].kept_sequences, count + 1);
    bitmaps_list_sections(&counter->root.layout->sections, whole->ends, room);
    return (IdSpan){room, count};
}

BasketLister sequence_lister(const Sequences *sequences)
{
    return (BasketLister){sequences, prepare_listing, open_listing, list_pattern};
}
