/*
 * A plan node that reads a source in parallel. Passing rows one by one through Gather is slower
 * than scanning them. So this node goes between a plan's Gather and what that gathers: in each
 * process it numbers and packs the rows, and only reports of many chunks travel as tuples.
 */
#pragma once

#include "pg/reader/row_decoder.h"

typedef struct PackOrders {
    size_t partition_count;
    size_t memory_limit; /* the call's */
    size_t memory_share; /* past this, a process starts its dictionaries afresh */
} PackOrders;

/* What has happened in one process since its last report. Chunks follow, unaligned. */
typedef struct PackReport {
    uint32_t sender;
    RowCounts counts;
    int64 memory_growth;
} PackReport;

void pack_scan_install(void);

/*
 * The plan's Gather, if the node can go below it; else NULL. The layout's places are among the
 * plan's columns.
 */
const Gather *packable_gather(const PlannedStmt *plan, const RowLayout *layout);

/* Changes such a plan to return one bytea a report, and to use so many workers. */
void insert_pack_scan(PlannedStmt *plan, const RowLayout *layout, PackOrders orders, int workers);
