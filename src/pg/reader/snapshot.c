/* The catalog has old versions of its rows too, so it tells what a snapshot knows of a table. */
#include "pg/reader/snapshot.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "pg/common/errors.h"

/* Copies of a catalog's rows whose first indexed column is `key`, as the snapshot sees them. */
static List *rows_as_of(Snapshot snapshot, Oid catalog, Oid index, AttrNumber column, Oid key)
{
    Relation relation = table_open(catalog, AccessShareLock);
    List *rows = NIL;
    ScanKeyData wanted;

    ScanKeyInit(&wanted, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(key));

    SysScanDesc scan = systable_beginscan(relation, index, true, snapshot, 1, &wanted);
    for (HeapTuple row; HeapTupleIsValid(row = systable_getnext(scan));)
        rows = lappend(rows, heap_copytuple(row));
    systable_endscan(scan);
    table_close(relation, AccessShareLock);
    return rows;
}

/* The table has a new file, or it has taken the place of another one under that one's name. */
static bool is_replaced(Oid table, Snapshot snapshot)
{
    List *old_rows =
        rows_as_of(snapshot, RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, table);
    HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
    const FormData_pg_class *now = (Form_pg_class)GETSTRUCT(row);

    /* A partition that is new had no rows then, so the snapshot is right to see none. */
    if (old_rows == NIL)
        return !now->relispartition;

    const FormData_pg_class *then = (Form_pg_class)GETSTRUCT((HeapTuple)linitial(old_rows));
    return then->relfilenode != now->relfilenode || then->relnamespace != now->relnamespace ||
           strcmp(NameStr(then->relname), NameStr(now->relname)) != 0;
}

/* As when a partition is swapped for a newly loaded one. */
static bool has_lost_partition(Oid table, Snapshot snapshot)
{
    List *old_rows = rows_as_of(snapshot, InheritsRelationId, InheritsParentIndexId,
                                Anum_pg_inherits_inhparent, table);
    ListCell *cell;

    foreach (cell, old_rows) {
        const FormData_pg_inherits *link = (Form_pg_inherits)GETSTRUCT((HeapTuple)lfirst(cell));

        if (!link->inhdetachpending && !has_superclass(link->inhrelid))
            return true;
    }
    return false;
}

static Oid find_reloaded(const PlannedStmt *plan, Snapshot snapshot)
{
    ListCell *cell;

    foreach (cell, plan->rtable) {
        const RangeTblEntry *entry = lfirst(cell);

        if (entry->rtekind != RTE_RELATION)
            continue;
        if (entry->relkind == RELKIND_PARTITIONED_TABLE
                ? is_replaced(entry->relid, snapshot) || has_lost_partition(entry->relid, snapshot)
                : RELKIND_HAS_STORAGE(entry->relkind) && is_replaced(entry->relid, snapshot))
            return entry->relid;
    }
    return InvalidOid;
}

Snapshot snapshot_for(const PlannedStmt *plan)
{
    Oid reloaded = find_reloaded(plan, GetActiveSnapshot());

    if (!OidIsValid(reloaded))
        return GetActiveSnapshot();
    if (IsolationUsesXactSnapshot() || IsInParallelMode())
        FAIL(ERRCODE_T_R_SERIALIZATION_FAILURE, "Run the transaction again.",
             "could not serialize access, as \"%s\" was reloaded after this snapshot was taken",
             get_rel_name(reloaded));

    /* The plan's locks keep any further reload out. */
    return GetTransactionSnapshot();
}
