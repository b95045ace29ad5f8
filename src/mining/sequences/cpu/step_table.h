/*
 * The searched sequences over few items, with each step as a mask of the root's extensions. A step
 * also has the union of the steps that may follow it:
 *
 *   step       {a}  {b}  {a,c}
 *   own        100  010  101
 *   may follow 111  101  000
 *
 * So all extensions of a match are known from one look-up at its end, where a list would scan the
 * rest of the sequence. The steps of all sequences are numbered in one series.
 */
#pragma once

#include "mining/sequences/spam.h"
#include "runtime/arena.h"

#define MOST_MASK_WORDS 4

/* In a list of steps, this marks the first of each sequence. */
#define FIRST_OF_SEQUENCE 0x80000000U

typedef struct StepRange {
    uint32_t first;
    uint32_t end;
} StepRange;

typedef struct StepTable {
    size_t words;        /* of a mask: 1, 2 or 4 */
    IdSpan ids;          /* by bit, as S-steps */
    uint64_t *masks;     /* for each step its own, and then those that may follow */
    StepRange *reaches;  /* the steps that may follow */
    uint32_t *sequences; /* each step's; NULL for target all, which never asks */

    /* The root's lists: bit b has the steps from starts[b] on. */
    uint32_t *starts;
    uint32_t *lists;
} StepTable;

/* What the table takes, or infinity if a span repeats the steps too often. */
double step_table_bytes(Worker *owner, const Spam *spam, uint32_t item_count);

const StepTable *step_table_build(Worker *owner, Arena *arena, const Spam *spam, IdSpan ids);
