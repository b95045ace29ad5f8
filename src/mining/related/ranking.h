/* Keeps the best partners of one item at a time, in a heap, and reports them. */
#pragma once

#include "mining/related/related.h"

typedef struct RelatedSearch {
    const ItemView *baskets;
    ItemView ranked; /* the same, with only the items that get partners */
    const RelatedQuery *query;
    Sink sink;
} RelatedSearch;

typedef struct Ranking {
    VECTOR(Partner) heap; /* the worst is first */
    float floor; /* once there are k: a partner whose fraction is not above this cannot enter */
} Ranking;

void ranking_offer(Worker *worker, const RelatedSearch *search, Ranking *ranking, uint32_t id,
                   uint32_t count);

/* Passes the partners on from the best, and leaves the ranking empty. */
void ranking_report(Worker *worker, const RelatedSearch *search, Ranking *ranking, uint32_t item);

/* The two ways to count. The argument is a RelatedSearch. */
void related_on_cpu(Worker *owner, void *search);
void related_on_devices(Worker *owner, void *search);
