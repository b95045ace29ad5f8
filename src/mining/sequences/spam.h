/* What the searches for sequential patterns share. */
#pragma once

#include "mining/common/plan.h"
#include "mining/common/thresholds.h"
#include "mining/sequences/cpu/position_masks.h"

typedef struct FilterScratch {
    _Alignas(CACHE_LINE) IdVector pattern;
    uint32_t longest; /* of the patterns that this thread has reported */
} FilterScratch;

typedef struct Spam {
    const Sequences *sequences;
    SequenceQuery query;           /* its top_k is the sink's business */
    const TopK *bound;             /* patterns below spam_floor may be skipped */
    const RuleFilter *rule_filter; /* NULL unless the patterns become rules */
    Sink sink;

    /* If not 0, `bound` ranks by a measure of rules, and this is the best score that it has. */
    uint64_t best_score;

    /* The sequences that hold every item the filters ask for, and the items' counts in them. */
    IdSpan searched;
    const uint32_t *item_counts;

    const PositionMasks *masks; /* may be NULL */

    /* A search for all patterns may leave out those that do not matter to this target. */
    Target listed_for;

    uint64_t reported_below;       /* an earlier round has reported the patterns of higher counts */
    FilterScratch *filter_scratch; /* per worker */
} Spam;

/*
 * The pattern_score that a result needs by now. Rules that are ranked by a measure have one only
 * once all of the top k have the best measure there is, as their counts decide from then on.
 */
static inline uint64_t spam_floor(const Spam *spam)
{
    if (spam->best_score == 0)
        return top_k_floor(spam->bound);
    return spam->bound->floor == spam->best_score
               ? pattern_score(spam->bound->floor_count, UINT32_MAX)
               : 0;
}

static inline bool spam_admits(const Spam *spam, uint64_t count, uint32_t length)
{
    const PatternQuery *query = &spam->query.pattern;

    return admits((Admission){query->min_length, query->max_length, spam_floor(spam)}, count,
                  length);
}

static inline uint32_t spam_min_count(const Spam *spam)
{
    return query_min_count(&spam->query.pattern, spam_floor(spam));
}

/* Whether a backward extension of this count prunes, though it ends in more places than its
 * pattern. */
static inline bool tolerates_more_ends(const Spam *spam, uint32_t count)
{
    return spam->listed_for == TARGET_MAXIMAL || count <= spam->query.pattern.min_count;
}

/*
 * SPAM's two prunings. A node's `count` extensions are I-steps, and S-steps from `first_step` on. A
 * child tries all those S-steps again, and as I-steps this many extensions right after its own.
 */
static inline uint32_t joining_count(const Spam *spam, uint32_t count, uint32_t first_step,
                                     uint32_t extension)
{
    uint32_t kind_end = extension < first_step ? first_step : count;

    return spam->sequences->has_item_sets ? kind_end - extension - 1 : 0;
}

/*
 * Whether a pattern that is still to be reported and begins so can pass the filters and win ties.
 */
bool spam_may_lead_on(Worker *worker, const Spam *spam, IdSpan prefix, uint64_t count);

/*
 * Whether a longer pattern can have the items and steps that the filters ask for. `extensions`
 * ascend, and include all of the prefix's frequent ones.
 */
bool spam_can_complete(const Spam *spam, IdSpan prefix, IdSpan extensions);

/*
 * For a top k of different results: whether no pattern that goes on from this one can be kept, as
 * it overlaps a kept result or has a better twin. `count_before` is that without its last item.
 */
bool spam_subtree_repeats(Worker *worker, const Spam *spam, IdSpan prefix, uint64_t count,
                          uint64_t count_before);

/* Whether one of the query's filters names the item. */
bool query_names_item(const SequenceQuery *query, uint32_t item);

bool has_item_filter(const SequenceQuery *query);
bool query_accepts(const SequenceQuery *query, const uint32_t *ids, uint32_t length);

/* A sink for a TopK that ranks by pattern_score. */
void offer_pattern(Worker *worker, void *top, const Finding *pattern);

/* Emits the pattern if it passes the filters. */
void spam_report(Worker *worker, const Spam *spam, const Finding *pattern);

/* Whether a sequence has all that the filters ask for. `last_seen` has it for each of its items. */
bool holds_required(const SequenceQuery *query, const uint32_t *last_seen, uint32_t sequence);

/* Whether only the searched sequences can match this pattern. */
bool has_required_items(const SequenceQuery *query, IdSpan pattern);

/* Fills in the searched sequences and their counts. */
void spam_choose_sequences(Worker *owner, Spam *spam);

typedef struct SequencePlan {
    uint32_t first_threshold; /* of the rounds; 0 for a single one */
    bool by_containment;      /* closed or maximal patterns come from comparing the frequent ones */
    bool samples_insertions;  /* or else from tests of insertions, which position masks speed up */
} SequencePlan;

SequencePlan choose_sequence_plan(const Job *job, const Spam *spam);

/* Searches those, on the job's GPUs if they are open. */
void spam_search(Worker *owner, Spam *spam);

/* Runs `mine` on the best device. */
void spam_run(Worker *owner, const Sequences *sequences, const PatternQuery *query,
              WorkFunction mine, void *argument);

void spam_on_cpu(Worker *owner, const Spam *spam);

/* With `unsearched`, the single items are reported already, and only those begin patterns. */
void spam_on_devices(Worker *owner, const Spam *spam, const IdSpan *unsearched);

/* Two patterns, and how many sequences match the longer but not the shorter that it contains. */
typedef struct Comparison {
    IdSpan longer;
    IdSpan shorter;
    uint64_t exceptions;
} Comparison;

/* What the search by containment needs of the sequences, be they here or on shards. */
typedef struct PatternSource {
    void (*list_frequent)(Worker *owner, const Spam *listing, void *context);
    /* NULL if the limits allow no exceptions. */
    void (*count_exceptions)(Worker *owner, Comparison *comparisons, size_t count, void *context);
    void *context;
} PatternSource;

/* Has the frequent patterns listed, and reports those that no other one absorbs. */
void spam_by_containment(Worker *owner, const Spam *spam, PatternSource source);
