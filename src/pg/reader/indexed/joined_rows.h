/*
 * The rows of the plan that an indexed table is joined to. The executor runs that plan, and its
 * rows go into a hash table, in which threads then look up the key of each run.
 */
#pragma once

#include "pg/reader/indexed/branches.h"

#include "index/keys.h"

/* A column of them, with a dictionary as a stripe's has. */
typedef struct JoinedColumn {
    StoredType type;
    Dictionary dictionary;
    IdVector codes; /* per row */
    Bytes *values;  /* per code */
} JoinedColumn;

typedef struct JoinedRows {
    KeyTable keys; /* its numbers are those of the rows */
    bool repeats_keys;
    JoinedColumn *columns; /* in the order of the join's */
} JoinedRows;

/* Runs the plan, unless another branch has. */
JoinedRows *joined_rows(Worker *owner, BranchJoin *join);

/* A parent for expressions that belong to no node of a started plan. */
PlanState *spare_plan_state(EState *executor);

StoredType stored_type_of(Oid type);
