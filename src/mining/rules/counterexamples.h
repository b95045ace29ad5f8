/*
 * A rule's counterexamples are the baskets that hold its antecedent but not its consequent. As a
 * bitmap, they give the count of each longer antecedent by one intersection.
 *
 * An item of the antecedent is idle if it rules out no counterexample that the others leave. Say
 * that a => z fails in the baskets 1, 2 and 3, and that b is in 3 and c in 2 and 3. Then ac => z
 * fails in 2 and 3, and abc => z only in 3, just as ab => z does. So c is idle there, and abc => z
 * is no more confident than ab => z. It stays idle in any larger antecedent, so that whole subtree
 * is redundant.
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

    /* Otherwise, once they are few, this lists them, and `baskets` is no longer narrowed. */
    const uint32_t *list;
} Counterexamples;

/* Those of a first rule. They are not kept if one of its items has no bitmap. */
Counterexamples counterexamples_of(Worker *worker, Arena *arena, const SupportIndex *index,
                                   size_t total, const Finding *rule, bool tracks_items);

/* The following are about the rule that also has the item with this bitmap. */
Counterexamples counterexamples_with(Worker *worker, Arena *arena, const Counterexamples *from,
                                     const uint64_t *item);
uint32_t count_counterexamples(Worker *worker, const Counterexamples *from, const uint64_t *item);
bool makes_an_item_idle(Worker *worker, const Counterexamples *from, const uint64_t *item);
