/*
 * How a source that was written as ARRAY(SELECT ...) gets from the planner to the reader.
 *
 * The argument becomes a row of whatever the subquery takes from around it: parameters, and columns
 * of outer queries. The calling plan computes those as it does any argument. The subquery itself,
 * already rewritten for views and row security, rides at the end of that row's list of column
 * names. There it is copied with the plan, and otherwise ignored. SQL can put only names into that
 * list, so no user can forge a query this way.
 */
#pragma once

#include "pg/common/compat.h"

/* Turns an item of FROM into a subquery, under the same names. */
void become_subquery(RangeTblEntry *entry, Query *subquery);

/* The subquery has Params for the inputs, numbered from 1. */
Expr *carry_subquery(Query *subquery, List *inputs);

/* For a subquery that must fill its array: this adds its columns, which an empty array lacks. */
Expr *carry_array(Expr *array, List *columns);

/* The array of such a carrier, or NULL if the expression is none. */
Node *carried_array(const Node *expression);

/* It has a subquery, or else an array and its columns. */
typedef struct CarriedRows {
    Query *subquery; /* with its inputs in place */
    ArrayType *array;
    TupleDesc columns;
} CarriedRows;

/* Returns false if the argument's expression is no carrier. */
bool unpack_carrier(const Node *expression, Datum value, CarriedRows *rows);
