/*
 * The search for sequential patterns that mark a label. A node has its pattern's occurrences on two
 * sides, with the label and without. Of equal sequences on one side, one stands for all.
 */
#pragma once

#include "mining/sequences/cpu/node.h"

typedef enum Side {
    LABELLED,
    OTHERS,
    SIDES,
} Side;

/* What one sequence can still add to the excess of a longer pattern, or take from it. */
typedef struct Share {
    uint32_t sequence;
    uint32_t event;  /* the first of the step in which the earliest match ends */
    uint32_t length; /* how many events there are from that on */
    int64_t left;
} Share;

/* In the order of their sequences, and without those that have nothing left. */
typedef struct Shares {
    Share *each;
    size_t count;
} Shares;

typedef struct ContrastNode {
    SearchNode search;
    const struct ContrastNode *parent;
    IdSpan pattern;
    OccurrenceList lists[SIDES];
    uint32_t counts[SIDES];
    Shares shares[SIDES]; /* if they are kept */
    size_t *witnesses;    /* by position; see has_idle_position */

    SpamNode extensions[SIDES];
    uint32_t *children; /* among the extensions on the labelled side */
} ContrastNode;

typedef struct Sides {
    Spam spams[SIDES]; /* with each side's distinct sequences, and the items' counts in those */
    uint32_t *weights; /* per sequence: how many it stands for */
    uint32_t *useful_weights; /* the same, but 0 if it is labelled and lacks a required item */
    uint32_t *counts[SIDES];  /* per item, with those weights */
    uint32_t totals[SIDES];

    const PositionMasks *masks; /* of the others; may be NULL */
    bool *is_live;              /* per item, for shares: whether a longer result can have it */
} Sides;

/* The sequence's word for item 0, or NULL if it has no masks. */
static inline const uint64_t *sides_masks(const Sides *sides, uint32_t sequence)
{
    return sides->masks ? sides->masks->rows[sequence] : NULL;
}

Sides sides_create(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                   const Contrast *contrast);

/* How many sequences the occurrences stand for. */
uint32_t weigh_occurrences(Worker *worker, const uint32_t *weights, OccurrenceList list);

/*
 * Without time limits: whether taking out one item before the last step leaves the matches on the
 * other side as they are. That holds for each longer pattern too, so none of them is a result. It
 * sets the node's witnesses, from its parent's. `hints` are the thread's own.
 */
bool has_idle_position(Worker *worker, Arena *arena, const Sides *sides, WordVector *hints,
                       ContrastNode *node);

/*
 * Without time limits: if the rest of a labelled sequence lies within the rest of another, each
 * longer pattern that matches the first matches both. So their shares cancel, and what is left on
 * the labelled side bounds the excess. In a log of similar cases that is far less than the count.
 *
 * These begin a search with the items that reach `min_count`, follow a pattern, and cancel until
 * the sum is below `floor`, cannot get there, or so many pairs have been tried.
 */
void shares_begin(Worker *owner, Arena *arena, Sides *sides, uint32_t min_count, size_t tries,
                  ContrastNode *root);
Shares shares_within(Worker *worker, Arena *arena, const Sides *sides, Shares shares,
                     OccurrenceList list);
void shares_cancel(Worker *worker, const Sides *sides, Shares *shares, int64_t floor, size_t tries);
int64_t shares_sum(Shares shares);
