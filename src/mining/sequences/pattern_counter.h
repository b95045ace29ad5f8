/*
 * Counts given patterns in all sequences, on the CPU. Each thread keeps the matches of its last
 * pattern's prefixes, so patterns that begin alike should come one after another.
 */
#pragma once

#include "mining/sequences/sequences.h"
#include "mining/common/different.h"
#include "mining/common/given_lists.h"

typedef struct PatternCounter PatternCounter;

/* Patterns may have only the items whose entry in `uses` is at least `least_use`. */
PatternCounter *pattern_counter_create(Worker *owner, const Sequences *sequences,
                                       const uint32_t *uses, uint32_t least_use);

/* The pattern is not empty, and the items of each step ascend. */
uint32_t pattern_count(Worker *worker, const PatternCounter *counter, IdSpan pattern);

/* How many sequences match `longer` but not `shorter`. Any item may be in no sequence. */
uint32_t pattern_count_exceptions(Worker *worker, const PatternCounter *counter, IdSpan longer,
                                  IdSpan shorter);

/* Fills the zeroed `counts` for the pattern with each id added. Any item may be in no sequence. */
void pattern_count_extensions(Worker *worker, const PatternCounter *counter, IdSpan pattern,
                              IdSpan ids, uint32_t *counts);

/* Whether the two patterns end in just the same places, with as much of their span left. */
bool patterns_end_alike(Worker *worker, const PatternCounter *counter, IdSpan one, IdSpan other);

/* Lists the sequences of findings. What it opens is a PatternCounter. */
BasketLister sequence_lister(const Sequences *sequences);

/* The rest is for patterns that a user has given. */

/* A pattern in the sequences' items, with each step a set. It lies in `room`. */
IdSpan given_pattern(Worker *worker, const GivenLists *patterns, size_t index, IdVector *room);

/* The item of a pattern that the fewest sequences hold. */
uint32_t rarest_in_pattern(const uint32_t *item_counts, IdSpan pattern);

/* Gives a finding for each pattern, with its ids as given. It runs on the CPU. */
void patterns_count(Worker *owner, const Sequences *sequences, const GivenLists *patterns,
                    Sink sink);
