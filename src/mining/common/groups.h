/*
 * Runs one miner on each group of a source's lists. A group gets items of its own, which are only
 * its frequent ones, so that a small group costs no more than its size.
 */
#pragma once

#include "dataset/view.h"
#include "mining/common/thresholds.h"

/* What a miner gets: one group, or the whole source. */
typedef struct Part {
    ItemView view;
    const uint32_t *source_items; /* for each of its items, ascending; NULL if they are the same */
    PatternQuery query;
    Sink sink;
} Part;

typedef void (*PartMiner)(Worker *owner, const Part *part, const void *context);

/* The part's own number for an item of the source, or NO_ID. */
static inline uint32_t part_item(const Part *part, uint32_t item)
{
    return part->source_items
               ? id_set_find((IdSpan){part->source_items, (uint32_t)part->view.item_count}, item)
               : item;
}

/* Those of a set that the part has. */
IdSpan part_items(Worker *owner, const Part *part, IdSpan items);

typedef struct GroupQuery {
    size_t group_count;
    const bool *is_wanted; /* for each group; NULL if all are */
    uint64_t min_total;    /* at least 1 */
    Thresholds thresholds;

    /*
     * Fails if a part's result is certain to be too large, and may be NULL. Groups that look so get
     * it before any is mined, since they are small and would come last.
     */
    PartMiner screen;
    PartMiner mine;
    const void *context;
} GroupQuery;

/* The source has a group for each list. The sink gets findings of the source's own items. */
void groups_mine(Worker *owner, const ItemView *source, const GroupQuery *query, Sink sink);
