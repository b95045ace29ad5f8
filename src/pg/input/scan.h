/* Runs a source's query, in the backend alone or with parallel workers, and fills a builder. */
#ifndef PG_MINE_SCAN_H
#define PG_MINE_SCAN_H

#include "pg/call/call.h"
#include "pg/input/row_decoder.h"
#include "pg/input/source.h"

#include "dataset/builder.h"

/*
 * The layout's places are columns of the source. With `keeps_order` the rows arrive in the same
 * order every time, which rules out workers. This initializes the builder.
 */
RowCounts scan_source(Call *call, const Source *source, const RowLayout *layout, bool keeps_order,
                      DatasetBuilder *builder);

#endif
