/*
 * Gives a snapshot's rows of an indexed table as stripes: the stored ones, in which just the rows
 * of pages that are still as they were packed are selected, and one in memory for all other pages.
 *
 * A stripe's copy of a page is right for a snapshot if the page map trusts it, and
 *
 * - the visibility map says that everyone sees all rows there, or else
 * - the snapshot sees as many rows on the page as the copy has. With no insert since, those can
 *   only be the same rows. This serves pages with HOT updates, and tables that were never vacuumed.
 *
 * The order of the steps is what makes that safe without any lock:
 *
 * 1. The snapshot. Each insert that it sees has reached the page map by now.
 * 2. The directory. A later stripe may hold rows that are too new for step 3 to vouch for.
 * 3. The visibility map.
 * 4. The page map. A vacuum distrusts a page before it marks it all-visible, so this finds out
 *    about every deleted row that step 3 hides. The reverse order would count such rows.
 */
#pragma once

#include "pg/index/stripe_files.h"
#include "pg/index/table_pages.h"

typedef struct Coverage {
    Relation table;
    Relation index;
    Snapshot snapshot;
    ReadingRoom *room;
    size_t file_count;
    StripeFile *files;
    uint64_t **is_right; /* per file, for each of its pages */
    uint64_t *is_covered;
    PageReader *reader;

    BlockNumber pages;
    BlockNumber uncovered_pages;
    BlockNumber unvacuumed_pages; /* the covered ones whose rows must be counted in the table */
    uint64_t *is_all_visible;
} Coverage;

/* Takes step 2. It also takes the lock that a scan would under SERIALIZABLE. */
const Directory *directory_for(Relation table, Relation index, Snapshot snapshot);

/* Takes steps 3 and 4, which read nothing of the table itself. */
Coverage coverage_begin(Worker *owner, Relation table, Relation index, const Directory *directory,
                        Snapshot snapshot, ReadingRoom *room);

typedef VECTOR(Stripe *) Stripes;

/* Reads the table's pages. If one cannot be packed, the attempt ends with MINE_ABANDONED. */
Stripes coverage_finish(Worker *owner, Coverage *coverage);

/* The page map's number for each page below `page_count`. */
uint32 *read_page_map(Worker *owner, Relation index, const Directory *directory,
                      BlockNumber page_count);
