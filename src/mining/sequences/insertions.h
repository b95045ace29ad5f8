/*
 * Judges a pattern by the items that can be inserted into it within its own sequences, after Wang
 * and Han's BIDE. It needs no store of results, and is right only without time limits.
 */
#pragma once

#include "mining/sequences/sequences.h"

typedef struct InsertionCheck InsertionCheck;

InsertionCheck *insertion_check_create(Worker *worker, const Sequences *sequences);

/* Whether inserting one item, before the end or into the last step, keeps `needed` sequences. */
bool has_insertion(Worker *worker, InsertionCheck *check, const uint32_t *ids, uint32_t length,
                   IdSpan supporters, uint32_t needed);

/* Whether one insertion keeps all sequences of the pattern and of every pattern that it begins. */
bool has_lasting_insertion(Worker *worker, InsertionCheck *check, const uint32_t *ids,
                           uint32_t length, IdSpan supporters);
