/*
 * Reads a source from mine indexes instead of scanning it.
 *
 * 1. planning.h plans the source's query so that it scans the indexed tables plainly. The executor
 *    starts that plan, and so checks the caller's rights, but never runs those scans.
 * 2. branches.h takes the plan apart into what it would do with each table's rows: the conditions,
 *    row security's among them, perhaps a join, and the expression of each field.
 * 3. pg/index/coverage.h gives the rows that the snapshot sees, as stripes.
 * 4. evaluator.h applies the conditions in the executor's order, and computes the fields.
 * 5. index/gather.h copies the selected rows into the Dataset.
 *
 * Whatever stands in the way, short of damage, leaves the source to be scanned, with the same rows.
 */
#pragma once

#include "pg/reader/reader.h"

/*
 * `text` selects the layout's places. `plain` is a plan for the source. Returns whether the input's
 * Dataset has been built. Either way, it leaves a note if any of the plan's tables has such an
 * index.
 */
bool read_from_index(Reading *reading, const char *text, const RowLayout *layout,
                     const PlannedStmt *plain);

/* Only leaves that note. */
void decline_index(Input *input, const PlannedStmt *plain, const char *reason);
