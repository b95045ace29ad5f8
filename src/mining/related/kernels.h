/*
 * The kernels of related items. A device lists each item's baskets, and then takes a batch of items
 * at a time: it tallies their partners in a table for each, and sifts out nearly all but the best
 * k.
 */
#pragma once

#include "mining/itemsets/gpu/unpack_kernel.h"
#include "mining/related/partner.h"

/*
 * One item of a batch. Its table has a count for each id, or if it is hashed, pairs of id and
 * count.
 */
typedef struct PartnerTable {
    uint32_t id;
    uint32_t first_holder;
    uint32_t first_word;
    uint32_t slots;
    uint32_t is_hashed;
} PartnerTable;

typedef struct SiftedPartner {
    uint32_t table;
    uint32_t id;
    uint32_t count;
} SiftedPartner;

typedef struct RelatedLaunch {
    GLOBAL char *pool;
    size_t elements;

    /* The Dataset, and by id: the item, how many baskets hold it, and how many pairs it is in. */
    IN_POOL(const char) ids;
    IN_POOL(const char) starts;
    uint32_t id_width;
    uint32_t start_width;
    uint32_t basket_count;
    IN_POOL(const uint32_t) item_of_id;
    IN_POOL(const uint32_t) id_counts;
    IN_POOL(uint64_t) pair_counts;

    /* The baskets of one id after another. A cursor is NO_ID for an id that gets no partners. */
    IN_POOL(uint32_t) tids;
    IN_POOL(uint32_t) cursors;
    size_t first_entry;

    RelatedRank rank_by;
    uint32_t k;
    uint32_t min_count;
    uint32_t lanes; /* so many elements share the scan of one table */

    IN_POOL(const PartnerTable) tables;
    uint32_t table_count;
    IN_POOL(uint32_t) words;
    IN_POOL(Partner) lane_bests;
    IN_POOL(Partner) floors; /* zeroed; per table, one that k - 1 others beat */
    IN_POOL(SiftedPartner) sifted;
    IN_POOL(uint32_t) sifted_count;
} RelatedLaunch;

ANY_DEVICE uint64_t basket_start(const RelatedLaunch *launch, uint32_t basket)
{
    return packed_number(AT(launch, starts), launch->start_width, basket);
}

/* An element is an entry. */
ANY_DEVICE void list_holder(const RelatedLaunch *launch, size_t index)
{
    uint64_t entry = launch->first_entry + index;
    uint32_t id = (uint32_t)packed_number(AT(launch, ids), launch->id_width, entry);

    if (AT(launch, cursors)[id] == NO_ID)
        return;

    uint32_t basket =
        basket_of_entry(AT(launch, starts), launch->start_width, launch->basket_count, entry);
    AT(launch, tids)[shared_add(AT(launch, cursors) + id, 1)] = basket;
    shared_add_wide(AT(launch, pair_counts) + id,
                    basket_start(launch, basket + 1) - basket_start(launch, basket) - 1);
}

/* An element is one basket of one of the batch's items. */
ANY_DEVICE void tally_partners(const RelatedLaunch *launch, size_t index)
{
    GLOBAL const PartnerTable *tables = AT(launch, tables);
    uint32_t holder = tables->first_holder + (uint32_t)index;

    for (uint32_t left = launch->table_count; left > 1; left -= left / 2)
        tables += tables[left / 2].first_holder <= holder ? left / 2 : 0;

    PartnerTable table = *tables;
    GLOBAL uint32_t *words = AT(launch, words) + table.first_word;
    uint32_t basket = AT(launch, tids)[holder];
    for (uint64_t entry = basket_start(launch, basket), end = basket_start(launch, basket + 1);
         entry < end; entry++) {
        uint32_t id = (uint32_t)packed_number(AT(launch, ids), launch->id_width, entry);
        uint32_t slot = (uint32_t)((uint64_t)(id * 0x9E3779B1U) * table.slots >> 32);

        if (id == table.id || id == 0)
            continue;
        while (table.is_hashed && !shared_claim(words + 2 * (size_t)slot, id))
            slot = slot + 1 < table.slots ? slot + 1 : 0;
        shared_add(words + (table.is_hashed ? 2 * slot + 1 : id), 1);
    }
}

/* The partner in a slot, or none if that cannot be one. `id` gets its id. */
ANY_DEVICE Partner partner_in(const RelatedLaunch *launch, PartnerTable table, uint32_t slot,
                              uint32_t *id)
{
    GLOBAL const uint32_t *words = AT(launch, words) + table.first_word;
    uint32_t count = words[table.is_hashed ? 2 * slot + 1 : slot];
    Partner none = {0, 0, 0, 0};

    if (count < launch->min_count)
        return none;
    *id = table.is_hashed ? words[2 * (size_t)slot] : slot;

    uint32_t item = AT(launch, item_of_id)[*id];
    return item == NO_ID ? none
                         : partner_of(launch->rank_by, item, count, AT(launch, id_counts)[*id]);
}

/* In the next three, an element is one lane of one table. */
ANY_DEVICE void find_lane_best(const RelatedLaunch *launch, size_t index)
{
    PartnerTable table = AT(launch, tables)[index / launch->lanes];
    Partner best = {0, 0, 0, 0};
    uint32_t id;

    for (uint32_t slot = index % launch->lanes; slot < table.slots; slot += launch->lanes) {
        Partner partner = partner_in(launch, table, slot, &id);

        if (partner.count > 0 && is_better(partner, best))
            best = partner;
    }
    AT(launch, lane_bests)[index] = best;
}

ANY_DEVICE void find_partner_floor(const RelatedLaunch *launch, size_t index)
{
    GLOBAL const Partner *bests = AT(launch, lane_bests) + index / launch->lanes * launch->lanes;
    Partner own = AT(launch, lane_bests)[index];
    uint32_t better = 0;

    if (own.count == 0 || launch->k > launch->lanes)
        return;
    for (uint32_t lane = 0; lane < launch->lanes && better < launch->k; lane++)
        better += is_better(bests[lane], own);
    if (better + 1 == launch->k)
        AT(launch, floors)[index / launch->lanes] = own;
}

ANY_DEVICE void sift_partners(const RelatedLaunch *launch, size_t index)
{
    uint32_t number = (uint32_t)(index / launch->lanes);
    PartnerTable table = AT(launch, tables)[number];
    Partner floor = AT(launch, floors)[number];
    uint32_t id = 0;

    if (is_better(floor, AT(launch, lane_bests)[index]))
        return;
    for (uint32_t slot = index % launch->lanes; slot < table.slots; slot += launch->lanes) {
        Partner partner = partner_in(launch, table, slot, &id);
        SiftedPartner sifted = {number, id, partner.count};

        if (partner.count > 0 && !is_better(floor, partner))
            AT(launch, sifted)[take_places(AT(launch, sifted_count), 1)] = sifted;
    }
}

#define RELATED_KERNELS(X)                                                                         \
    X(list_holder, RelatedLaunch)                                                                  \
    X(tally_partners, RelatedLaunch)                                                               \
    X(find_lane_best, RelatedLaunch)                                                               \
    X(find_partner_floor, RelatedLaunch)                                                           \
    X(sift_partners, RelatedLaunch)

RELATED_KERNELS(DECLARE_ELEMENTWISE)
