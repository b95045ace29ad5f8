/* What both engines have in common. */
#include "pg/shards/shard_set.h"

#include "mb/pg_wchar.h"
#include "utils/acl.h"
#include "utils/rls.h"

bool is_sharded(Oid relation)
{
    return has_foreign_leaf(relation) || is_citus_table(relation);
}

void shard_set_refuse(ShardSet *set, const char *format, ...)
{
    char reason[4 * NAMEDATALEN + 200];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (!set->refusal)
        set->refusal =
            pnstrdup(reason, pg_mbcliplen(reason, (int)strlen(reason), sizeof reason - 5));
}

void shard_set_check_rights(ShardSet *set, Oid relation)
{
    if (check_enable_rls(relation, InvalidOid, true) == RLS_ENABLED)
        shard_set_refuse(set, "row security applies to %s", get_rel_name(relation));
    if (pg_class_aclcheck(relation, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
        return;
    for (int i = 0; i < set->column_count; i++)
        if (pg_attribute_aclcheck(relation, get_attnum(relation, set->columns[i]), GetUserId(),
                                  ACL_SELECT) != ACLCHECK_OK)
            shard_set_refuse(set, "the role may not read %s itself", get_rel_name(relation));
}

char *shard_set_add(ShardSet *set, ShardPlace place)
{
    MessageWriter out = {set->owner};

    serialize_number(&out, set->shards.count);
    serialize_number(&out, place.is_remote);
    serialize_text(&out, place.schema);
    serialize_text(&out, place.table);
    serialize_number(&out, set->column_count);
    for (int i = 0; i < set->column_count; i++)
        serialize_text(&out, place.columns[i]);
    serialize_bytes(&out, place.rules);

    char *digits = palloc0(2 * out.bytes.count + 1);
    hex_encode(out.bytes.data, out.bytes.count, digits);
    job_free(set->owner, out.bytes.data);
    VECTOR_PUSH(set->owner, &set->shards, (Shard){place.name, digits});
    return psprintf("E'\\\\x%s'::pg_catalog.bytea", digits);
}

void shard_set_find(ShardSet *set)
{
    initStringInfo(&set->query);
    shard_set_check_rights(set, set->relation);
    if (is_citus_table(set->relation))
        find_citus_shards(set);
    else
        find_partitions(set);
}
