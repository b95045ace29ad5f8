/* It reads Citus's catalog directly, since the planner asks too, and runs no queries. */
#include "pg/common/citus_tables.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

CitusKind citus_kind(Oid relation)
{
    Oid catalog_id = get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE);
    ScanKeyData key;

    if (!OidIsValid(catalog_id))
        return NOT_IN_CITUS;
    ScanKeyInit(&key, get_attnum(catalog_id, "logicalrelid"), BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(relation));

    Relation catalog = table_open(catalog_id, AccessShareLock);
    Oid index = get_relname_relid("pg_dist_partition_logical_relid_index", PG_CATALOG_NAMESPACE);
    SysScanDesc scan = systable_beginscan(catalog, index, OidIsValid(index), NULL, 1, &key);
    HeapTuple row = systable_getnext(scan);
    CitusKind kind = row ? CITUS_WHOLE : NOT_IN_CITUS;

    if (row && !heap_attisnull(row, get_attnum(catalog_id, "partkey"), RelationGetDescr(catalog)))
        kind = CITUS_DISTRIBUTED;
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return kind;
}
