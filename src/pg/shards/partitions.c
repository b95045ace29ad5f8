/*
 * Shards that are partitions, foreign or local. postgres_fdw sends a function to a server only as a
 * part of an aggregate query, so each call has a count of no rows as its anchor. The condition that
 * matches none is a parameter, as the planner would otherwise drop the table.
 */
#include "pg/shards/shard_set.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "optimizer/paths.h"
#include "partitioning/partdesc.h"
#include "utils/partcache.h"
#include "utils/typcache.h"

#include "pg/shards/column_types.h"
#include "pg/shards/placement.h"

#define FETCHING_PENALTY 100

bool has_foreign_leaf(Oid relation)
{
    ListCell *cell;

    if (get_rel_relkind(relation) != RELKIND_PARTITIONED_TABLE)
        return get_rel_relkind(relation) == RELKIND_FOREIGN_TABLE;
    foreach (cell, find_all_inheritors(relation, NoLock, NULL))
        if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE)
            return true;
    return false;
}

static const char *option_or(const List *options, const char *name, const char *otherwise)
{
    ListCell *cell;

    foreach (cell, options)
        if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
            return defGetString(lfirst_node(DefElem, cell));
    return otherwise;
}

static void follow_to_server(ShardSet *set, Oid leaf, ShardPlace *place)
{
    const ForeignTable *table = GetForeignTable(leaf);
    const ForeignServer *server = GetForeignServer(table->serverid);
    const char *handler = get_func_name(GetForeignDataWrapper(server->fdwid)->fdwhandler);
    const char **columns = palloc(set->column_count * sizeof *columns);

    if (!handler || strcmp(handler, "postgres_fdw_handler") != 0)
        shard_set_refuse(set, "%s does not belong to postgres_fdw", place->name);
    if (find_inheritance_children(leaf, NoLock) != NIL)
        shard_set_refuse(set, "other tables inherit from %s", place->name);
    for (int i = 0; i < set->column_count; i++)
        columns[i] = option_or(GetForeignColumnOptions(leaf, get_attnum(leaf, set->columns[i])),
                               "column_name", set->columns[i]);
    *place = (ShardPlace){psprintf("%s on server %s", place->name, server->servername),
                          true,
                          option_or(table->options, "schema_name", place->schema),
                          option_or(table->options, "table_name", place->table),
                          columns,
                          place->rules};
}

static void add_leaf(ShardSet *set, Relation leaf, Bytes rules)
{
    char *schema = get_namespace_name(RelationGetNamespace(leaf));
    char *table = pstrdup(RelationGetRelationName(leaf));
    ShardPlace place = {table, false, schema, table, set->columns, rules};

    shard_set_check_rights(set, RelationGetRelid(leaf));
    if (leaf->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
        follow_to_server(set, RelationGetRelid(leaf), &place);
    if (set->shards.count > 0)
        appendStringInfoString(&set->query, " UNION ALL ");
    appendStringInfo(&set->query, "SELECT %s($1, %s, ", set->function, shard_set_add(set, place));
    if (place.is_remote)
        appendStringInfo(&set->query, "pg_catalog.count(*)) FROM %s WHERE $2",
                         quote_qualified_identifier(schema, table));
    else
        appendStringInfoString(&set->query, "0::pg_catalog.int8)");
}

/* Whether rows with equal ids always lie in one partition. */
static bool is_partitioned_by_id(const ShardSet *set, Relation parent)
{
    PartitionKey key = RelationGetPartitionKey(parent);

    if (key->partnatts != 1 ||
        key->partattrs[0] != get_attnum(RelationGetRelid(parent), set->columns[0]))
        return false;

    const TypeCacheEntry *type =
        lookup_type_cache(key->parttypid[0], TYPECACHE_BTREE_OPFAMILY | TYPECACHE_HASH_OPFAMILY);
    return key->partcollation[0] == key->parttypcoll[0] &&
           key->partopfamily[0] ==
               (key->strategy == PARTITION_STRATEGY_HASH ? type->hash_opf : type->btree_opf);
}

/* Of the keys that hash an enum, only the enum itself has so few values that they can be listed. */
static bool has_hashes_of_its_own(Relation parent)
{
    PartitionKey key = RelationGetPartitionKey(parent);

    return key->strategy == PARTITION_STRATEGY_HASH && !type_is_enum(key->parttypid[0]) &&
           hashes_enum(key->parttypid[0]);
}

/* `rules` are those of all tables above this one. */
static void add_subtree(ShardSet *set, Oid id, MessageWriter *rules)
{
    Relation relation = table_open(id, AccessShareLock);
    size_t inherited = rules->bytes.count;

    check_stack_depth();
    if (relation->rd_rel->relkind != RELKIND_PARTITIONED_TABLE) {
        add_leaf(set, relation, message_bytes(rules));
    } else if (set->has_key && !is_partitioned_by_id(set, relation)) {
        shard_set_refuse(set, "%s is not partitioned by %s alone",
                         RelationGetRelationName(relation), set->columns[0]);
    } else if (set->has_key && has_hashes_of_its_own(relation)) {
        shard_set_refuse(set, "each server hashes the enum in %s in its own way", set->columns[0]);
    } else {
        PartitionDirectory pins = CreatePartitionDirectory(CurrentMemoryContext, true);
        PartitionDesc partitions = PartitionDirectoryLookup(pins, relation);

        for (int i = 0; i < partitions->nparts; i++, rules->bytes.count = inherited) {
            if (set->has_key)
                serialize_partition_rule(rules, relation, partitions, i);
            add_subtree(set, partitions->oids[i], rules);
        }
        DestroyPartitionDirectory(pins);
    }
    table_close(relation, NoLock);
}

void find_partitions(ShardSet *set)
{
    add_subtree(set, set->relation, &(MessageWriter){set->owner});
}

static set_rel_pathlist_hook_type next_hook;
static bool is_planning_for_shards;

/*
 * Counting on the server costs the planner no less than fetching the rows, if it expects none. The
 * first is priced from postgres_fdw's own figures, so making the paths dearer affects only the
 * second.
 */
static void discourage_fetching(PlannerInfo *root, RelOptInfo *relation, Index index,
                                RangeTblEntry *entry)
{
    ListCell *cell;

    if (next_hook)
        next_hook(root, relation, index, entry);
    if (!is_planning_for_shards || entry->relkind != RELKIND_FOREIGN_TABLE)
        return;
    foreach (cell, relation->pathlist) {
        Path *path = lfirst(cell);

        path->startup_cost += path->total_cost + FETCHING_PENALTY;
        path->total_cost += path->total_cost + FETCHING_PENALTY;
    }
}

void partitions_install(void)
{
    next_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = discourage_fetching;
}

PlannedStmt *plan_for_shards(Prepared query, ParamListInfo parameters)
{
    PlannedStmt *volatile plan = NULL;

    is_planning_for_shards = true;
    PG_TRY();
    {
        plan = plan_query(query, parameters);
    }
    PG_FINALLY();
    {
        is_planning_for_shards = false;
    }
    PG_END_TRY();
    return plan;
}
