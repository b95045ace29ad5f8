/*
 * The shards of a table that Citus distributes. Citus runs a query once for each shard of its
 * table, so the calls go through a colocated one that has a row in each; mine_prepare_shards makes
 * that.
 */
#include "pg/shards/shard_set.h"

#include "catalog/pg_namespace.h"
#include "utils/acl.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "pg/reader/plans.h"
#include "pg/shards/column_types.h"
#include "pg/shards/placement.h"

#define LONGEST_PLAIN_NAME 40

#define SHARDS                                                                                     \
    "SELECT shardid, shardminvalue::int, shardmaxvalue::int, shard_name($1, shardid),"             \
    "       column_to_column_name($1, own.partkey),"                                               \
    "       (SELECT max(n) FROM (SELECT count(*)::int n FROM pg_dist_placement"                    \
    "        JOIN pg_dist_shard USING (shardid) WHERE logicalrelid = $1 GROUP BY groupid) g) "     \
    "FROM pg_dist_shard JOIN pg_dist_partition own USING (logicalrelid) "                          \
    "JOIN pg_dist_partition helper USING (colocationid) "                                          \
    "WHERE own.logicalrelid = $1 AND helper.logicalrelid = $2 AND own.partmethod = 'h' ORDER BY 1"

static Datum column_of(TupleTableSlot *slot, int number)
{
    return slot_getattr(slot, number, &(bool){false});
}

typedef struct CitusShards {
    ShardSet *set;
    MemoryContext context;
} CitusShards;

static void add_shard(void *context, TupleTableSlot *slot)
{
    ShardSet *set = ((CitusShards *)context)->set;
    MemoryContext caller = MemoryContextSwitchTo(((CitusShards *)context)->context);
    const List *names = textToQualifiedNameList(DatumGetTextPP(column_of(slot, 4)));
    char *table = strVal(llast(names));
    MessageWriter rules = {set->owner};

    if (set->has_key && strcmp(TextDatumGetCString(column_of(slot, 5)), set->columns[0]) != 0)
        shard_set_refuse(set, "%s is not distributed by %s", get_rel_name(set->relation),
                         set->columns[0]);
    set->most_on_one_worker = DatumGetInt32(column_of(slot, 6));
    if (set->has_key)
        serialize_hash_range_rule(&rules, DatumGetInt32(column_of(slot, 2)),
                                  DatumGetInt32(column_of(slot, 3)));

    ShardPlace place = {table, false,        get_namespace_name(get_rel_namespace(set->relation)),
                        table, set->columns, message_bytes(&rules)};
    appendStringInfo(&set->query, " WHEN shard_id OPERATOR(pg_catalog.=) " INT64_FORMAT " THEN %s",
                     DatumGetInt64(column_of(slot, 1)), shard_set_add(set, place));
    job_free(set->owner, rules.bytes.data);
    MemoryContextSwitchTo(caller);
}

/* As mine_prepare_shards spells it: the hash of a long name stands in for that. */
static char *helper_name(const char *table)
{
    if (strlen(table) > LONGEST_PLAIN_NAME)
        table = TextDatumGetCString(DirectFunctionCall1(md5_text, CStringGetTextDatum(table)));
    return psprintf("%s_mine_shards", table);
}

void find_citus_shards(ShardSet *set)
{
    char *table = get_rel_name(set->relation);
    Oid schema = get_rel_namespace(set->relation);
    char *name = helper_name(table);
    Oid helper = get_relname_relid(name, schema);

    appendStringInfo(&set->query, "SELECT %s($1, CASE", set->function);
    if (OidIsValid(helper))
        query_catalog(SHARDS, set->relation, helper, add_shard,
                      &(CitusShards){set, CurrentMemoryContext});
    if (set->shards.count == 0)
        shard_set_refuse(set, "%s has no colocated table %s; see mine_prepare_shards", table, name);
    else if (pg_class_aclcheck(helper, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
        shard_set_refuse(set, "the role may not read %s", name);
    else if (set->has_key &&
             hashes_enum(get_atttype(set->relation, get_attnum(set->relation, set->columns[0]))))
        shard_set_refuse(set, "each server hashes the enum in %s in its own way", set->columns[0]);
    appendStringInfo(&set->query, " END, 0::pg_catalog.int8) FROM %s",
                     quote_qualified_identifier(get_namespace_name(schema), name));
    set->is_citus = true;
}

void set_up_citus_trip(const ShardSet *set)
{
    /* Only within a transaction on its worker does a shard get the same connection again. */
    set_for_now("citus.select_opens_transaction_block", "on");

    /*
     * The first round trip is so short that Citus would run all of a worker's shards on one
     * connection, where they then stay, and take turns. Forcing a connection for each ignores
     * Citus's limit on them, so that is heeded here.
     */
    const char *most = GetConfigOption("citus.max_adaptive_executor_pool_size", false, false);
    if (set->most_on_one_worker <= pg_strtoint32(most))
        set_for_now("citus.force_max_query_parallelization", "on");
}
