/*
 * Which step comes next, after which steps before it: the counts of a Markov chain.
 *
 * Every step of a sequence is one transition, and so is its end. With a depth of 1, the sequence
 * a b a b gives: nothing -> a, a -> b twice, b -> a, and b -> the end.
 *
 * A step is known by a symbol, which is its item's id unless it has several. Threads write each
 * transition as a record into one of many partitions, by the hash of its previous steps. All that a
 * row needs then lies in one partition, in the order of the sequences: its count, its distinct
 * sequences, its gaps for the median, and the total that its probability divides by.
 */
#pragma once

#include "dataset/dataset.h"
#include "mining/common/finding.h"
#include "mining/sequences/paths/gaps.h"

typedef struct StepSymbols {
    Dataset dataset; /* a step's first entry has its symbol as its id, and any other has none */
    Dictionary
        sets; /* for the symbols from the source's id_count on: their ascending ids, as bytes */
} StepSymbols;

StepSymbols symbols_of_steps(Worker *owner, const Dataset *dataset);

/*
 * A finding's ids are the previous steps, and its antecedent_count is all transitions after those.
 */
typedef struct TransitionPayload {
    double median_gap;
    uint32_t next; /* NULL_ID at the end of a sequence */
    uint32_t sequences;
} TransitionPayload;

typedef struct TransitionQuery {
    uint32_t depth;
    uint64_t min_count;
    GapMeasure measure;
} TransitionQuery;

void transitions_count(Worker *owner, const StepSymbols *symbols, const TransitionQuery *query,
                       Sink sink);
