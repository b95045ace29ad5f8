/*
 * Brings an index up to date: CREATE INDEX does it once, and every vacuum again.
 *
 * A repack puts the settled pages that no stripe is trusted for into a new stripe. That alone would
 * leave ever more stripes, with ever more distrusted rows. So the new one also takes over the pages
 * of
 *
 * - each stripe of which less than half is still trusted, which bounds the index's size, and
 * - the smallest other stripes, for as long as each has no more pages than the new one has so far.
 *
 * With stripes of 1000, 8 and 2 pages, 3 new pages take over the 2, but not the 8. The sizes thus
 * at least double from one stripe to the next, as the bits of a counter do. There are only a few of
 * them, and a page is packed again only a few times.
 *
 * A stripe is built in memory, and ends when it takes a third of the limit. So a large table has
 * several of that size, which are not merged any further.
 */
#pragma once

#include "pg/index/pages.h"

#include "runtime/job.h"

typedef struct Repack {
    Relation table;
    Relation index;
    BufferAccessStrategy strategy;
    bool is_build; /* nobody else writes, and this transaction's rows are packed too */
    bool reports;  /* to pg_stat_progress_create_index */
    double rows;   /* set to those that the index is trusted for */
    bool has_all_rows;
} Repack;

/* If it fails, the stripes that it has finished stay. */
void repack(Worker *owner, void *argument);
