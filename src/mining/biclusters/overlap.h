/*
 * The top k with a limit on overlap. Which biclusters are kept depends on all better ones, so a
 * search first lists as many of the best as it has room for. Those are then gone through in order.
 * If they run out, the next search goes on below them.
 *
 * The cells of the kept ones are the cover. With a max_overlap of 0.25, a bicluster of 100 cells is
 * dropped if more than 25 of them are covered already.
 */
#pragma once

#include "mining/biclusters/biclusters.h"
#include "mining/biclusters/pairs.h"

/* The cells of the biclusters that are kept so far. */
typedef struct Cover Cover;

/* What one search has listed. */
typedef struct Shortlist Shortlist;

Cover *cover_create(Worker *owner, const PairMatrix *matrix, Membership membership, size_t columns,
                    const BiclusterQuery *query);
Shortlist *shortlist_create(Worker *owner, Cover *cover);

/* Takes the completed pattern in the scratch, on any thread and any number of times. */
void shortlist_offer(Worker *worker, Shortlist *shortlist, const PairScratch *scratch,
                     IdSpan columns);
uint64_t shortlist_floor(const Shortlist *shortlist);

/*
 * Gives the sink the columns of each bicluster that it keeps. Returns false if another search is
 * needed.
 */
bool cover_extend(Worker *owner, Shortlist *shortlist, Sink sink);
