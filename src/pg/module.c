/* Loads the module. The postmaster may run this, so it never calls a GPU's driver. */
#include "pg/reader/pack_scan.h"

#include "pg/common/settings.h"
#include "pg/output/result_scan.h"
#include "pg/reader/indexed/planning.h"
#include "pg/shards/shard_set.h"

PG_MODULE_MAGIC;

void _PG_init(void)
{
    settings_define();
    result_scan_install();
    pack_scan_install();
    index_planning_install();
    partitions_install();
}
