/* Each item's best partners, by the baskets that they share. The baskets must be sets. */
#ifndef PG_MINE_RELATED_H
#define PG_MINE_RELATED_H

#include "dataset/view.h"
#include "mining/common/finding.h"
#include "mining/related/partner.h"

typedef struct RelatedQuery {
    uint32_t k;
    uint32_t min_count;
    RelatedRank rank_by;
    const IdSpan *for_items; /* NULL is all */
} RelatedQuery;

/* A finding has these ids, and the counts of a rule from the item to its partner. */
enum {
    RELATED_ITEM,
    RELATED_PARTNER,
    RELATED_RANK,
    RELATED_IDS,
};

void related_mine(Worker *owner, const ItemView *baskets, const RelatedQuery *query, Sink sink);

#endif
