/* Random sequences with a random question, and matching by trying every embedding. */
#pragma once

#include "harness.h"
#include "mining/sequences/matches.h"

#define MAX_SEQUENCES 200
#define MAX_STEPS 200
#define MAX_ITEMS 8
#define MAX_PATTERN 12

/* A step is a mask of items. */
typedef struct Steps {
    uint32_t count;
    uint32_t masks[MAX_STEPS];
    uint32_t times[MAX_STEPS];
} Steps;

typedef struct SequenceCase {
    uint32_t count;
    uint32_t items;
    uint32_t fillers; /* so many more items lie before each; see load_sequences */
    Steps sequences[MAX_SEQUENCES];
    TimeLimits limits;
    uint32_t bounds[TIME_BOUND_COUNT];
    SequenceQuery query;
    RuleFilter filter;
    QueryRoom room;
    uint32_t matched[MAX_PATTERN];
    uint32_t matched_length;
    bool allows_ties;
    uint64_t labelled[MAX_SEQUENCES / WORD_BITS + 1];
    Contrast contrast;
} SequenceCase;

/* Lists the frequent patterns too, each as its count and then its ids. */
SequenceCase *pick_sequence_case(Random *random, Results *frequent);

static inline IdSpan ids_in(const StoredRecord *record)
{
    return (IdSpan){record->ids + 1, record->length - 1};
}

Steps steps_of(IdSpan ids);

/* Fills `places` with the earliest match. */
bool find_match(const SequenceCase *input, const Steps *pattern, const Steps *in, uint32_t *places);
uint32_t count_matches(const SequenceCase *input, IdSpan ids);

/* The number that the engine knows an item by. NO_ID stays, and so does NEW_STEP. */
static inline uint32_t among_fillers(const SequenceCase *input, uint32_t id)
{
    return id == NO_ID ? NO_ID : id + (item_of(id) + 1) * input->fillers;
}

static inline bool is_filler(const SequenceCase *input, uint32_t item)
{
    return item % (input->fillers + 1) < input->fillers;
}

/*
 * Rows come item by item, and so out of order in time. Each filler is the only event of min_count
 * more sequences. That makes it frequent, but no part of any longer pattern.
 */
const ItemView *load_steps(Worker *owner, const SequenceCase *input);
Sequences load_sequences(Worker *owner, const SequenceCase *input);
