/* recommend, as a query over the rules, so that an index on them is used. */
#include "pg/columns.h"

#include "utils/tuplestore.h"

#include "pg/errors.h"
#include "pg/records.h"

PG_FUNCTION_INFO_V1(pg_mine_recommend);

#define RULES_HINT "Pass rules with the columns of association_rules."
#define RESULT_COLUMNS 5

/* c0 to c3 are the antecedent, the consequent, the confidence and the lift. */
#define RECOMMENDATIONS                                                                            \
    "SELECT (pg_catalog.row_number() OVER (ORDER BY confidence DESC NULLS LAST, lift DESC NULLS "  \
    "LAST, item))::pg_catalog.int4,"                                                               \
    " item, confidence, lift, because"                                                             \
    " FROM (SELECT DISTINCT ON (item) item, c2::pg_catalog.float8 AS confidence, "                 \
    "c3::pg_catalog.float8 AS lift,"                                                               \
    " c0::pg_catalog.text[] AS because"                                                            \
    " FROM %s, pg_catalog.unnest(c1::pg_catalog.text[]) AS item"                                   \
    " WHERE c0::pg_catalog.text[] OPERATOR(pg_catalog.&&) $1 AND c0::pg_catalog.text[] "           \
    "OPERATOR(pg_catalog.<@) $1"                                                                   \
    " AND item IS NOT NULL AND NOT ARRAY[item] OPERATOR(pg_catalog.<@) $1"                         \
    " ORDER BY item, c2 DESC NULLS LAST, c3 DESC NULLS LAST, pg_catalog.cardinality(c0), c0) AS "  \
    "best"                                                                                         \
    " ORDER BY 1 LIMIT $2"

static void put_row(void *context, const Datum *values, const bool *nulls)
{
    const ReturnSetInfo *result = context;

    tuplestore_putvalues(result->setResult, result->setDesc, (Datum *)values, (bool *)nulls);
}

Datum pg_mine_recommend(PG_FUNCTION_ARGS)
{
    static const char *const names[] = {"antecedent", "consequent", "confidence", "lift"};
    int64 k = integer_argument(fcinfo, "k", 1, 10);
    Argument basket = argument_named(fcinfo, "basket");
    int columns[lengthof(names)];
    Oid types[] = {TEXTARRAYOID, INT8OID};

    begin_records(fcinfo);

    Source source = source_open(argument_named(fcinfo, "rules"), "rules");
    for (size_t i = 0; i < lengthof(names); i++)
        columns[i] = column_named(&source, names[i], RULES_HINT);
    if (!is_array_column(&source, columns[0]) || !is_array_column(&source, columns[1]))
        fail_on_shape(&source, "antecedent and consequent must be arrays", RULES_HINT);

    ParamListInfo parameters = makeParamList(lengthof(types));
    parameters->params[0] =
        (ParamExternData){basket.value, !basket.is_given, PARAM_FLAG_CONST, types[0]};
    parameters->params[1] = (ParamExternData){Int64GetDatum(k), false, PARAM_FLAG_CONST, types[1]};
    run_plan(prepare_query(
                 psprintf(RECOMMENDATIONS, source_from_item(&source, columns, lengthof(columns))),
                 lengthof(types), types, 0),
             parameters,
             &(Reading){
                 .column_count = RESULT_COLUMNS, .on_row = put_row, .context = fcinfo->resultinfo});
    source_close();
    return (Datum)0;
}
