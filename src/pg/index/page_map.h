/*
 * The page map tells which stripes' copies of a table's page can still be trusted.
 *
 * It has a number for each page of the table. 0 means that the page has changed, or was never
 * packed. Any other is that of the oldest stripe which may hold the page as it is now:
 *
 * - Before the writer of stripe s reads a page, it claims it: a 0 becomes s.
 * - An insert into the page makes its number 0, and so does a vacuum that removes a row there.
 * - A reader trusts stripe t for the page if its number is from 1 to t.
 *
 * The claim comes first so that no insert is missed. One that comes before it is on the page when
 * the writer looks, and one that comes after it undoes the claim. A claim whose stripe is never
 * finished does no harm, as all older stripes stay distrusted, and any newer one reads the page
 * afresh.
 *
 * A delete or a HOT update changes nothing here. Those clear the page's bit in the visibility map,
 * which coverage.h looks at.
 */
#pragma once

#include "pg/index/pages.h"

#define PAGES_PER_MAP_PAGE ((BlockNumber)(PAGE_ROOM / sizeof(uint32)))

typedef struct MapPage {
    uint32 since[PAGES_PER_MAP_PAGE];
} MapPage;

static inline bool is_trusted(uint32 since, uint32 stripe)
{
    return since != 0 && since <= stripe;
}

void read_map_page(Relation index, uint32 map_page, MapPage *to);

/* Makes the numbers of these pages 0. They must all lie in one page of the map, which exists. */
void distrust_pages(Relation index, const BlockNumber *pages, size_t count);

/* The same for any one page. It is called for each page that a statement inserts into. */
void note_insert(Relation index, BlockNumber page);

/* Claims the pages of one page of the map whose bits are set, and extends the map up to there. */
void claim_pages(Relation index, Directory *directory, uint32 map_page, const uint64_t *is_wanted,
                 BlockNumber page_count);
