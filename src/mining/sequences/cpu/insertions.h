/*
 * Tests whether a pattern is closed or maximal, by the items that can be inserted into it within
 * its own sequences. This is Wang and Han's BIDE. It needs no store of results.
 *
 * In the sequences a x b and a y x b, the item x lies between a and b in both. So a -> b is not
 * closed: a -> x -> b has the same count. Here x even lies before the earliest b in both. Then it
 * can be inserted into whatever begins with a -> b, and that whole subtree is pruned. Such an
 * insertion is called lasting.
 *
 * It is right only without time limits, under which an insertion can also gain sequences.
 */
#pragma once

#include "runtime/arena.h"
#include "mining/sequences/sequences.h"

typedef struct InsertionCheck InsertionCheck;

InsertionCheck *insertion_check_create(Worker *worker, const Sequences *sequences);

/* Whether inserting one item, before the end or into the last step, keeps `needed` sequences. */
bool has_insertion(Worker *worker, InsertionCheck *check, const uint32_t *ids, uint32_t length,
                   IdSpan supporters, uint32_t needed);

/* Whether one insertion keeps all sequences of the pattern and of every pattern that it begins. */
bool has_lasting_insertion(Worker *worker, InsertionCheck *check, const uint32_t *ids,
                           uint32_t length, IdSpan supporters);

/*
 * The pattern with all that follows its earliest match, if that is the same in all its sequences.
 * Else the result is empty.
 */
IdSpan with_shared_rest(Worker *worker, Arena *arena, const Sequences *sequences, IdSpan pattern,
                        IdSpan supporters);
