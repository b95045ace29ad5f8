/*
 * The search for sequential patterns on the CPU, after Ayres and others' SPAM.
 *
 * A node is a pattern with its frequent extensions, which come in two kinds. An I-step adds an item
 * to the last step, and an S-step begins a new step: from {a} they make {a,b} and {a} -> {b}.
 *
 * All that a node needs to know of its matches is where they end. In the sequence {a} {b} {a,b},
 * the pattern {a} ends at steps 1 and 3. An S-step may use any step after 1, and an I-step just 1
 * or 3. Nodes hold those ends as lists, bitmaps or masks; ../plan.c tells how that is chosen.
 */
#pragma once

#include "runtime/search.h"
#include "mining/sequences/cpu/insertions.h"
#include "mining/sequences/sections.h"
#include "mining/sequences/cpu/step_table.h"

/* Where a match can end, and the last step that the span of its latest start allows. */
typedef struct Occurrence {
    uint32_t sequence;
    uint32_t event;
    uint32_t last_step;
} Occurrence;

typedef struct OccurrenceList {
    const Occurrence *begin;
    const Occurrence *end;
} OccurrenceList;

typedef VECTOR(Occurrence) OccurrenceVector;

/* Sections, and the sequence in each: that of word w's section i is owners[first_owners[w] + i]. */
typedef struct Layout {
    Sections sections;
    const uint32_t *first_owners; /* per short word, and then per long sequence */
    const uint32_t *owners;       /* NULL for target all, which never asks */

    /* Under time limits: bit b of word w has reaches[WORD_BITS * origins[w] + b]. Else NULL. */
    const Reach *reaches;
    const uint64_t *origins;

    /* By origin. No step reaches past the end of its run, and unlimited ones reach all up to it. */
    const uint64_t *unlimited;
    const uint64_t *run_ends;
} Layout;

typedef struct SpamNode {
    SearchNode search;
    const struct SpamNode *parent;
    uint32_t id;
    uint32_t length;
    uint32_t count;
    uint32_t prefix_count;
    bool needs_step; /* it has too few steps to be a result */

    /* The extensions in ascending order: the I-steps, then the S-steps. */
    uint32_t extension_count;
    uint32_t item_step_count;
    uint32_t *extensions;
    uint32_t *counts;
    const uint64_t *order; /* if set, child i is the extension in the low half of order[i] */

    /* As lists: extension e has the occurrences from starts[e] on. */
    const Occurrence *occurrences;
    const uint32_t *starts;

    /* As steps of a table, which are listed likewise. */
    const StepTable *table;
    const uint32_t *steps;

    /* As bitmaps: one for each extension's item, and the steps at and after the pattern's ends. */
    const Layout *layout;
    const uint64_t **bitmaps;
    const uint64_t *ends;
    const uint64_t *later;

    /* Under time limits, an S-step that fails here may succeed below. These are all that may. */
    IdSpan all_steps;
    const uint64_t *const *all_bitmaps;
} SpamNode;

static inline OccurrenceList extension_list(const SpamNode *node, uint32_t extension)
{
    return (OccurrenceList){node->occurrences + node->starts[extension],
                            node->occurrences + node->starts[extension + 1]};
}

typedef struct ExtensionTally {
    uint32_t last_sequence; /* plus 1 */
    uint32_t count;
    uint32_t places; /* how many occurrences there are, and later where the next one goes */
} ExtensionTally;

typedef struct SpamScratch {
    _Alignas(CACHE_LINE) ExtensionTally *tallies; /* by tally_slot; zero between nodes */
    uint32_t *touched;
    uint32_t *item_rows; /* zero between nodes */
    IdVector pattern;
    IdVector supporters;
    OccurrenceVector followed;
    IdVector found_steps;
    WordVector found_masks;
    InsertionCheck *check;
} SpamScratch;

/* Fills in a scratch that is still zeroed. */
SpamScratch *ready_scratch(Worker *worker, const Spam *spam, SpamScratch *scratch);

/* The faster form for a counted node. `events` follow the ends of its own pattern. */
Representation choose_root_representation(Worker *owner, const Spam *spam, const SpamNode *root,
                                          bool may_take_masks);
Representation choose_node_representation(Worker *worker, const Spam *spam, const SpamNode *node,
                                          size_t events);

/* Gives a counted root that form. The scratch may be zeroed. */
void project_root(Worker *owner, Arena *arena, const Spam *spam, SpamScratch *scratch,
                  SpamNode *root, bool may_take_masks);

/* Counts the list's pattern with each of these ids added. */
void scan_count_given(Worker *worker, const Spam *spam, SpamScratch *scratch, OccurrenceList list,
                      IdSpan ids, uint32_t *counts);

/* These fill in the node's extensions, with their counts. */
void scan_count_root(Worker *worker, Arena *arena, const Spam *spam, SpamNode *root);
size_t scan_count(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                  OccurrenceList list, SpamNode *node);
void bitmaps_count(Worker *worker, Arena *arena, const Spam *spam, const SpamNode *parent,
                   uint32_t extension, SpamNode *node);

/* After scan_count, exactly one of these two follows. `list` is empty for the root. */
void scan_deliver(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                  OccurrenceList list, SpamNode *node);
void scan_forget(SpamScratch *scratch, const SpamNode *node);

/* The same two passes for a node that has a table, and ends at these steps. */
void steps_count(Worker *worker, Arena *arena, const Spam *spam, IdSpan steps, SpamNode *node);
void steps_deliver(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                   IdSpan steps, SpamNode *node);

/* Appends the occurrences of the pattern with one more id. Returns how many sequences have any. */
uint32_t scan_follow(Worker *worker, const Sequences *sequences, OccurrenceList list, uint32_t id,
                     OccurrenceVector *followed);

/* Gives a node that was counted from lists its bitmaps. */
void bitmaps_from_list(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                       OccurrenceList list, SpamNode *node);

/* The same for the root under time limits. */

void gap_bitmaps_build(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                       SpamNode *root);

/* What an S-step can reach from these ends: in all words, or in those of some whole sequences. */
void bitmaps_write_later(Worker *worker, const Layout *layout, const uint64_t *ends,
                         uint64_t *later);
void gap_bitmaps_reach(Worker *worker, const Layout *layout, const uint64_t *ends, size_t begin,
                       size_t end, uint64_t *later);

/* Sets a node's `later` from its `ends`. */
void bitmaps_set_later(Worker *worker, Arena *arena, SpamNode *node);

uint32_t bitmaps_count_sequences(Worker *worker, const Layout *layout, const uint64_t *ends);

/* Lists the numbers of the sections that have any bit. It needs a spare place. */
void bitmaps_list_sections(const Sections *sections, const uint64_t *bits, uint32_t *numbers);

/* Sets the child's `ends`, which the two functions after this one need. */
void bitmaps_extend(Worker *worker, Arena *arena, const SpamNode *parent, uint32_t extension,
                    SpamNode *node);

/* Lists the first `most`, or up to a word's more. Returns how many. It needs a spare place. */
uint32_t bitmaps_list_supporters(const SpamNode *node, uint32_t most, uint32_t *supporters);

/* Whether no pattern that begins with the node's can be of the target that the search lists for. */
bool has_backward_extension(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                            const SpamNode *node, uint32_t extension);
