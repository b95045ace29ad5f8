/* The shards of a table, and the one query that calls mine_shard on each. */
#pragma once

#include "pg/reader/source.h"
#include "pg/shards/protocol.h"

#include "utils/rel.h"

typedef struct Shard {
    const char *name;    /* for messages */
    const char *literal; /* its argument of mine_shard, as hexadecimal digits */
} Shard;

typedef struct ShardSet {
    /* The caller sets these. */
    Worker *owner;
    Oid relation;
    const char *const *columns;
    int column_count;
    bool has_key;         /* the first column is the id of baskets or sequences */
    const char *function; /* qualified */

    /* If a refusal is set, the work must stay here, and the rest means nothing. */
    const char *refusal;
    VECTOR(Shard) shards;
    StringInfoData query; /* $1 is the request, and $2 is false */
    bool is_citus;
    int most_on_one_worker; /* shards, of Citus */
} ShardSet;

/* Whether it is a foreign table, has one as a partition, or is distributed by Citus. */
bool is_sharded(Oid relation);

/* For such a table. It needs SPI. */
void shard_set_find(ShardSet *set);

/* The rest is for the two engines. The first refusal stays. */
void shard_set_refuse(ShardSet *set, const char *format, ...)
    __attribute__((format(__printf__, 2, 3)));

/* Refuses unless the caller may read all rows of the set's columns in this table. */
void shard_set_check_rights(ShardSet *set, Oid relation);

typedef struct ShardPlace {
    const char *name;
    bool is_remote;
    const char *schema;
    const char *table;
    const char *const *columns;
    Bytes rules; /* see placement.h */
} ShardPlace;

/* Returns the SQL for its literal. */
char *shard_set_add(ShardSet *set, ShardPlace place);

bool has_foreign_leaf(Oid relation);
void find_partitions(ShardSet *set);

void partitions_install(void);

/* Plans a set's query so that postgres_fdw sends each call to its server, if it can at all. */
PlannedStmt *plan_for_shards(Prepared query, ParamListInfo parameters);

void find_citus_shards(ShardSet *set);

/* Changes Citus's settings, until the caller ends its level of them. */
void set_up_citus_trip(const ShardSet *set);
