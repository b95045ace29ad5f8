/*
 * Runs queries and streams their rows. SPI parses and checks them, so rights and row security are
 * those of any other query of the caller. So is the snapshot, except as snapshot.h says.
 */
#pragma once

#include "pg/common/compat.h"

#include "executor/spi.h"
#include "utils/plancache.h"

/* The slot's row lasts only for this call. */
typedef void (*RowFunction)(void *context, TupleTableSlot *slot);

void connect_to_spi(void);

/* Changes a setting until the caller ends the level that it began with NewGUCNestLevel. */
void set_for_now(const char *name, const char *value);

/* The rows behind the ephemeral relation that a query may name; see row_source.c. */
typedef struct NamedRows {
    QueryEnvironment *environment;
    const Query *subquery; /* if set, it stands in the relation's place */
} NamedRows;

typedef struct Prepared {
    CachedPlanSource *source;
    QueryEnvironment *environment;
} Prepared;

/* `rows` may be NULL. */
Prepared prepare_query(const char *query, const NamedRows *rows, int parameter_count,
                       Oid *parameter_types);
void run_query(Prepared query, ParamListInfo parameters, RowFunction on_row, void *context);

/* The two halves of that. The plan's top node is a copy, which the caller may change. */
PlannedStmt *plan_query(Prepared query, ParamListInfo parameters);
void run_plan(Prepared query, PlannedStmt *plan, ParamListInfo parameters, RowFunction on_row,
              void *context);

/* Starts a plan, which checks the caller's rights, and ends it once `use` has done with it. */
typedef void (*PlanFunction)(QueryDesc *started, void *context);
void start_plan(Prepared query, PlannedStmt *plan, ParamListInfo parameters, PlanFunction use,
                void *context);
