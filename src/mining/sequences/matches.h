/* The earliest matches of a pattern, on the CPU. The sequences must have kept their times. */
#pragma once

#include "mining/sequences/sequences.h"

/* Called on any thread. */
typedef void (*MatchFunction)(Worker *worker, void *context, size_t sequence, const uint64_t *times,
                              uint32_t step_count);

typedef struct MatchQuery {
    IdSpan pattern;      /* the items of each step ascend */
    const IdSpan *among; /* the sequences that may match; NULL is all */
    bool has_prefixes;   /* the pattern up to each of its steps is matched too */
    MatchFunction emit;
    void *context;

    /* For a pattern of one item a step: several of them may lie in one step of a sequence. */
    bool allows_ties;
} MatchQuery;

void sequences_match(Worker *owner, const Sequences *sequences, const MatchQuery *query);
