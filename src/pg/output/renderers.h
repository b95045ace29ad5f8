/* How the result columns that several functions share are made from a row. */
#pragma once

#include "pg/output/results.h"

#include "pg/output/records.h"

/* Begins the definition of a RenderFunction, whose arguments are `result` and `buffer`. */
#define RENDERER(name) NullableDatum name(const ResultRow *result, StringInfo buffer)

RENDERER(render_ids_as_items);
RENDERER(render_other_ids_as_items);
RENDERER(render_pattern); /* from the other texts, which are quoted */
RENDERER(render_steps);
RENDERER(render_length);
RENDERER(render_count);
RENDERER(render_support);
RENDERER(render_total);
RENDERER(render_group);
RENDERER(render_value);

RENDERER(render_confidence);
RENDERER(render_lift);
RENDERER(render_leverage);
RENDERER(render_conviction);
RENDERER(render_antecedent_count);
RENDERER(render_consequent_count);

#define PATTERN_COLUMNS                                                                            \
    {"pattern", TEXTOID, render_pattern}, {"items", TEXTARRAYOID, render_ids_as_items},            \
        {"steps", INT4ARRAYOID, render_steps},                                                     \
    {                                                                                              \
        "length", INT4OID, render_length                                                           \
    }

#define RULE_MEASURE_COLUMNS                                                                       \
    {"count", INT8OID, render_count}, {"confidence", FLOAT8OID, render_confidence},                \
        {"lift", FLOAT8OID, render_lift}, {"leverage", FLOAT8OID, render_leverage},                \
        {"conviction", FLOAT8OID, render_conviction},                                              \
        {"antecedent_count", INT8OID, render_antecedent_count},                                    \
        {"consequent_count", INT8OID, render_consequent_count},                                    \
    {                                                                                              \
        "total", INT8OID, render_total                                                             \
    }

/* The columns of frequent_itemsets and spam_mine, and of their kin. */
extern const ResultColumn itemset_columns[], pattern_columns[];

/*
 * For rows that only the backend can make: a row that also holds values themselves, of the given
 * types. stored_value is the one at `place`.
 */
void write_values(Worker *owner, IdSpan ids, const Datum *values, const Oid *types, int count);
NullableDatum stored_value(const ResultRow *result, int place);
