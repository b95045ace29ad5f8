/*
 * Sequential patterns. A sequence is a series of steps, each a set of items, and an event is one
 * item in one step. Engines work on `Sequences`, which has only the events of a view's items.
 */
#pragma once

#include "dataset/view.h"
#include "mining/common/rule_filter.h"
#include "mining/common/pattern.h"
#include "mining/sequences/kernels.h"

typedef enum TimeBound {
    MIN_GAP,
    MAX_GAP,
    MAX_SPAN,
    SESSION_GAP, /* it shapes the lists, and no engine asks for it */
    TIME_BOUND_COUNT,
} TimeBound;

/* Times are keys that sort as the times do. What lies between two is for the caller to say. */
typedef struct TimeLimits {
    bool given[TIME_BOUND_COUNT];
    uint32_t max_skip; /* UINT32_MAX is no limit */
    /* Whether the later time lies within the bound of the earlier. Called on any thread. */
    bool (*allows)(const void *context, TimeBound bound, uint64_t earlier, uint64_t later);
    const void *context;
} TimeLimits;

/* Only under such a limit can a sequence match a -> b -> c, and yet not a -> c. */
static inline bool limits_longest_gap(const TimeLimits *limits)
{
    return limits->given[MAX_GAP] || limits->max_skip < UINT32_MAX;
}

static inline bool limits_steps(const TimeLimits *limits)
{
    return limits->given[MIN_GAP] || limits->given[MAX_SPAN] || limits_longest_gap(limits);
}

typedef struct Sequences {
    const ItemView *view; /* that they were made from */
    size_t count;
    size_t item_count;
    const uint32_t *item_counts;
    bool has_item_sets; /* whether any step has two items */

    /* Sequence s has the events from first_events[s] on, by step and then by item. */
    const uint32_t *first_events;
    const Event *events;

    /*
     * With time limits that exclude anything, its step t has the window first_steps[s] + t. Else
     * both are NULL.
     */
    const uint32_t *first_steps;
    const Window *windows;
    bool has_limits;  /* even if they exclude nothing */
    bool has_span;    /* one that excludes something */
    bool has_max_gap; /* likewise, in time or in steps */
} Sequences;

/* Otherwise whatever can follow any match of a pattern can follow the earliest one. */
static inline bool later_ends_matter(const Sequences *sequences)
{
    return sequences->has_item_sets || sequences->windows;
}

typedef struct SequenceQuery {
    PatternQuery pattern;
    uint32_t starts_with; /* NO_ID is any */
    uint32_t ends_with;
    uint32_t min_steps; /* 0 is no limit, for both */
    uint32_t max_steps;
} SequenceQuery;

/* The view's lists are steps, as dataset/steps.h has them. It must outlast the result. */
Sequences sequences_prepare(Worker *owner, const ItemView *view, const TimeLimits *limits);

/*
 * For target all, a pattern's antecedent_count is the count of the pattern without its last step.
 */
void sequences_mine(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                    Sink sink);

void sequential_rules_mine(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                           const RuleFilter *filter, Sink sink);

/* It runs on the CPU. */
void contrast_sequences_mine(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                             const Contrast *contrast, Sink sink);

static inline uint32_t count_steps(IdSpan pattern)
{
    uint32_t steps = 0;

    for (uint32_t i = 0; i < pattern.count; i++)
        steps += pattern.ids[i] / NEW_STEP;
    return steps;
}

/* Where the step that begins at position `begin` ends. */
static inline uint32_t step_end(IdSpan pattern, uint32_t begin)
{
    while (++begin < pattern.count && !(pattern.ids[begin] & NEW_STEP))
        continue;
    return begin;
}

/* Where the step that ends before position `end` begins. */
static inline uint32_t step_begin(const uint32_t *ids, uint32_t end)
{
    while (!(ids[--end] & NEW_STEP))
        continue;
    return end;
}
