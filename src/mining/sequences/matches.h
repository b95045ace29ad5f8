/* The earliest matches of a pattern and of its beginnings, on the CPU. */
#pragma once

#include "mining/sequences/sequences.h"

typedef struct TimePair {
    uint64_t earlier;
    uint64_t later;
} TimePair;

/* How far one sequence gets. It lasts only for the call that it is passed to. */
typedef struct Match {
    size_t sequence;
    uint32_t reached;      /* steps of the pattern; at least 1 */
    const uint64_t *times; /* of the earliest match of those */

    /* For each of them but the first: the last two times in the earliest match up to there. */
    const TimePair *gaps;

    /* The entries of the sequence's first step that holds the pattern's first. */
    size_t first_entry;
    size_t first_end;
} Match;

typedef struct MatchQuery {
    IdSpan pattern;      /* the items of each step ascend */
    const IdSpan *among; /* the sequences that may match; NULL is all */
    const TimeLimits *limits;
    void (*emit)(Worker *worker, void *context, const Match *match); /* on any thread */
    void *context;

    /* The rest is for funnels, whose patterns have one item a step. */
    bool allows_ties; /* several of them may lie in one step of a sequence */
    const TimeLimits *const
        *step_gaps;         /* if set, min_gap and max_gap for each step but the first */
    const bool *is_barrier; /* if set, by id: none may lie between a match's first and last step */
    bool stays_on_owner;    /* as `emit` calls the server */
} MatchQuery;

/* The view's lists are steps, as dataset/steps.h has them. Only a funnel's may repeat an item. */
void sequences_match(Worker *owner, const ItemView *view, const MatchQuery *query);
