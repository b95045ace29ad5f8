/*
 * A node of the search on the CPU: a pattern and its frequent extensions. Sparse nodes hold the
 * places where each extension ends, and scan on from there. Dense ones hold SPAM's bitmaps.
 */
#ifndef PG_MINE_SPAM_NODE_H
#define PG_MINE_SPAM_NODE_H

#include "runtime/search.h"
#include "mining/sequences/insertions.h"
#include "mining/sequences/sections.h"
#include "mining/sequences/spam.h"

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

/* The steps that may follow one, as distances from it: from `first` up to before `end`. */
typedef struct Reach {
    uint32_t first;
    uint32_t end;
} Reach;

/* Sections, and the sequence in each: that of word w's section i is owners[first_owners[w] + i]. */
typedef struct Layout {
    Sections sections;
    const uint32_t *first_owners; /* per short word, and then per long sequence */
    const uint32_t *owners;       /* NULL for target all, which never asks */

    /* Under limits on gaps: bit b of word w has reaches[WORD_BITS * origins[w] + b]. Else NULL. */
    const Reach *reaches;
    const uint64_t *origins;
    const uint64_t *unlimited; /* by origin: the steps that reach all later ones */
} Layout;

typedef struct SpamNode {
    SearchNode search;
    const struct SpamNode *parent;
    uint32_t id;
    uint32_t length;
    uint32_t count;
    uint32_t prefix_count;

    /* The extensions in ascending order: the I-steps, then the S-steps. */
    uint32_t extension_count;
    uint32_t item_step_count;
    uint32_t *extensions;
    uint32_t *counts;
    const uint64_t *order; /* if set, child i is the extension in the low half of order[i] */

    /* As lists: extension e has the occurrences from starts[e] on. */
    const Occurrence *occurrences;
    const uint32_t *starts;

    /* As bitmaps: one for each extension's item, and the steps at and after the pattern's ends. */
    const Layout *layout;
    const uint64_t **bitmaps;
    const uint64_t *ends;
    const uint64_t *later;

    /* Under limits on gaps, an S-step that fails here may succeed below. These are all that may.
     */
    IdSpan all_steps;
    const uint64_t *const *all_bitmaps;
} SpamNode;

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
    InsertionCheck *check;
} SpamScratch;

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

/* Gives a node that was counted from lists its bitmaps. */
void bitmaps_from_list(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                       OccurrenceList list, SpamNode *node);

/* The same for the root under limits on gaps, and what an S-step can reach from a node's ends. */
void gap_bitmaps_build(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                       SpamNode *root);
void gap_bitmaps_reach(Worker *worker, const Layout *layout, const uint64_t *ends, uint64_t *later);

/* Sets the child's `ends`, which the two functions after this one need. */
void bitmaps_extend(Worker *worker, Arena *arena, const SpamNode *parent, uint32_t extension,
                    SpamNode *node);
void bitmaps_list_supporters(const SpamNode *node, uint32_t *supporters);

#endif
