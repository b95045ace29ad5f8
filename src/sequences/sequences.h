/* Sequential patterns. A pattern is a list of items, with NEW_STEP on the first of each step. */
#ifndef PG_MINE_SEQUENCES_H
#define PG_MINE_SEQUENCES_H

#include "base/grouping.h"
#include "base/pattern.h"
#include "base/top_k.h"
#include "device/kernels.h"

typedef enum TimeBound {
    MIN_GAP,
    MAX_GAP,
    MAX_SPAN,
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

/* The steps of its own sequence that a match may go on to from one step. */
typedef struct Window {
    uint32_t first_next;
    uint32_t last_next;
    uint32_t last_in_span;
} Window;

typedef struct Sequences {
    size_t count;
    size_t item_count;
    const uint32_t *item_counts;
    bool has_item_sets; /* whether any step has two items */

    /* Sequence s has the events from first_events[s] on, by step and then by item. */
    const uint32_t *first_events;
    const Event *events;

    /* With time limits, its step t has the window first_steps[s] + t. Else both are NULL. */
    const uint32_t *first_steps;
    const Window *windows;
    const uint64_t *times; /* indexed alike, if asked for */
} Sequences;

/* A group's extras are its times. Without them each value is a step, timed by its position. */
typedef struct SequenceInput {
    Groups groups;
    const uint32_t *item_of_id;
    size_t item_count;
    const uint32_t *item_counts;
    TimeLimits limits;
    bool keeps_times;
} SequenceInput;

typedef struct SequenceQuery {
    PatternQuery pattern;
    uint32_t starts_with; /* NO_ID is any */
    uint32_t ends_with;
} SequenceQuery;

typedef struct FoundPattern {
    const uint32_t *ids;
    uint32_t length;
    uint32_t count;
    uint32_t prefix_count; /* of the pattern without its last step; known for target all only */
} FoundPattern;

/* These are called on any thread. A rule's consequent is its last step. */
typedef void (*PatternFunction)(Worker *worker, void *context, const FoundPattern *pattern);
typedef void (*SequenceRuleFunction)(Worker *worker, void *context, const uint32_t *ids,
                                     uint32_t length, RuleCounts counts);
typedef void (*MatchFunction)(Worker *worker, void *context, size_t sequence, const uint64_t *times,
                              uint32_t step_count);

/* Overwrites the groups' values and extras. */
Sequences sequences_prepare(Worker *owner, const SequenceInput *input);

void sequences_mine(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                    PatternFunction emit, void *context);

void sequential_rules_mine(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                           const RuleFilter *filter, SequenceRuleFunction emit, void *context);

/* Gives each matching sequence's earliest match. The sequences must have kept their times. */
void sequences_match(Worker *owner, const Sequences *sequences, const uint32_t *ids,
                     uint32_t length, MatchFunction emit, void *context);

static inline uint32_t item_of(uint32_t id)
{
    return id & ~NEW_STEP;
}

/* Where the step that ends before position `end` begins. */
static inline uint32_t step_begin(const uint32_t *ids, uint32_t end)
{
    while (!(ids[--end] & NEW_STEP))
        continue;
    return end;
}

#endif
