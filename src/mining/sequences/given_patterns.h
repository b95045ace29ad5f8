/* Patterns that a user has given. */
#pragma once

#include "mining/common/given_lists.h"
#include "mining/sequences/sequences.h"

/* A pattern in the sequences' items, with each step a set. It lies in `room`. */
IdSpan given_pattern(Worker *worker, const GivenLists *patterns, size_t index, IdVector *room);

/* The item of a pattern that the fewest sequences hold. */
uint32_t rarest_in_pattern(const Sequences *sequences, IdSpan pattern);

/* Gives a finding for each pattern, with its ids as given. It runs on the CPU. */
void patterns_count(Worker *owner, const Sequences *sequences, const GivenLists *patterns,
                    Sink sink);
