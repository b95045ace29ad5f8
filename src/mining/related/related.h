/* Each item's best partners, by the baskets that they share. The baskets must be sets. */
#pragma once

#include "dataset/view.h"
#include "mining/common/finding.h"
#include "mining/related/partner.h"

typedef struct RelatedQuery {
    uint32_t k;
    uint32_t min_count;
    RelatedRank rank_by;
    const IdSpan *for_items; /* NULL is all */
} RelatedQuery;

/* A finding is the rule from an item to its partner, with this payload. The best partner has 1. */
typedef uint32_t PartnerRank;

void related_mine(Worker *owner, const ItemView *baskets, const RelatedQuery *query, Sink sink);
