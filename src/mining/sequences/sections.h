/*
 * Where sequences lie in a bitmap (Ayres, Gehrke, Yiu and Flannick's SPAM). A sequence of up to 64
 * steps gets a section of 4, 8, 16, 32 or 64 bits among its like; longer ones follow, in whole
 * words.
 *
 * So one word may hold sixteen sequences of up to 4 steps, and one operation serves them all.
 */
#pragma once

#include "mining/sequences/sequences.h"
#include "runtime/arena.h"

typedef struct Sections {
    uint32_t words;
    uint32_t short_words;
    uint64_t *ends; /* per short word: the highest bit of each section */
    uint32_t long_count;
    uint32_t *long_starts; /* and then `words` */
} Sections;

/* The bits that a sequence takes, with each stretch if there is a span. */
uint64_t bitmap_steps(Worker *worker, const Sequences *sequences, uint32_t sequence);

/* Those of all sequences: from a sample, unless there is a span. */
double estimate_bitmap_steps(Worker *worker, const Sequences *sequences);

/* Replaces each sequence's number of steps, which may be 0, by the bit of its first step. */
Sections sections_assign(Worker *worker, Arena *arena, uint64_t *steps_to_bits, size_t count);
