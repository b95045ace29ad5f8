/*
 * For each short sequence and each item, the steps that hold it as one word. With those, a few of a
 * pattern's sequences mostly show that no item can be inserted in all, much faster than
 * insertions.h can decide it.
 */
#pragma once

#include "mining/sequences/sequences.h"

typedef struct PositionMasks {
    const Sequences *sequences;

    /* An item's words lie together, as a search stays with the same few items for long. */
    const uint64_t **rows; /* by sequence: its word for item 0, or NULL if it is long */
    size_t stride;
    struct InsertionScratch *scratch;
} PositionMasks;

/* Returns NULL if the items are too many for the sequences' lengths, or for the memory. */
PositionMasks *position_masks_create(Worker *owner, const Sequences *sequences, IdSpan searched);

/* Returns false only if no item fits any one gap or step of the pattern in all these sequences. */
bool may_have_insertion(Worker *worker, const PositionMasks *masks, IdSpan pattern,
                        IdSpan supporters);
