/*
 * A rule's counterexamples, as a bitmap of the index: the baskets with its antecedent but not its
 * consequent. They give the count of each longer antecedent by one intersection.
 *
 * An item of the antecedent is idle if it rules out no counterexample that the others leave. Then
 * the rule is redundant, and so is any with a larger antecedent.
 */
#pragma once

#include "mining/itemsets/support.h"
#include "runtime/arena.h"

typedef struct Counterexamples {
    const uint64_t *baskets; /* NULL if they are not kept */
    size_t words;
    uint32_t count;

    /* If idle items are sought: for each added item, the baskets that only it rules out. */
    bool tracks_items;
    uint32_t item_count;
    const uint64_t *ruled_out;
} Counterexamples;

/* Those of a first rule. They are not kept if one of its items has no bitmap. */
Counterexamples counterexamples_of(Worker *worker, Arena *arena, const SupportIndex *index,
                                   size_t total, const Finding *rule, bool tracks_items);

/* The following are about the rule that also has the item with this bitmap. */
Counterexamples counterexamples_with(Worker *worker, Arena *arena, const Counterexamples *from,
                                     const uint64_t *item);
uint32_t count_counterexamples(Worker *worker, const Counterexamples *from, const uint64_t *item);
bool makes_an_item_idle(Worker *worker, const Counterexamples *from, const uint64_t *item);
