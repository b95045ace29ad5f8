/* Applies ranked rules to every basket. The baskets must be sets. */
#pragma once

#include "dataset/view.h"
#include "mining/common/finding.h"

/*
 * A basket with all items of the antecedent, which is not empty, but not `item`, should get that.
 */
typedef struct Suggestion {
    IdSpan antecedent;
    uint32_t item;
} Suggestion;

typedef struct SuggestionQuery {
    const Suggestion *suggestions; /* the best first */
    uint32_t count;
    size_t item_count; /* suggested items may lie beyond the baskets' own */
    uint32_t k;
} SuggestionQuery;

/* A finding has only this payload. Each item comes once a basket, with its best suggestion. */
typedef struct Suggested {
    uint32_t basket;
    uint32_t rank;
    uint32_t suggestion;
} Suggested;

void suggest_for_baskets(Worker *owner, const ItemView *baskets, const SuggestionQuery *query,
                         Sink sink);
