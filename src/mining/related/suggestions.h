/* Applies ranked rules to every basket. The baskets must be sets. */
#ifndef PG_MINE_SUGGESTIONS_H
#define PG_MINE_SUGGESTIONS_H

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

/* A finding has these ids. Each item comes once, with its best suggestion. */
enum {
    SUGGESTED_BASKET,
    SUGGESTED_RANK,
    SUGGESTED_NUMBER,
    SUGGESTED_IDS,
};

void suggest_for_baskets(Worker *owner, const ItemView *baskets, const SuggestionQuery *query,
                         Sink sink);

#endif
