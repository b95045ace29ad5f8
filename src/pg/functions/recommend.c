/* recommend, as a query over the rules, so that an index on them is used. */
#include "pg/input/columns.h"

#include "utils/tuplestore.h"

#include "pg/common/elements.h"
#include "pg/input/stored_rules.h"
#include "pg/input/thresholds.h"
#include "pg/output/records.h"

PG_FUNCTION_INFO_V1(pg_mine_recommend);

static const Parameter basket_parameter = {"basket", TEXTARRAYOID};
static const Parameter *const declared[] = {&rules_parameter, &basket_parameter, &k_parameter,
                                            NULL};

/*
 * Items are compared as text. The overlap with $3 says nothing more, but is in the type that an
 * index would have.
 */
#define RECOMMENDATIONS                                                                            \
    "SELECT (pg_catalog.row_number() OVER"                                                         \
    " (ORDER BY confidence DESC NULLS LAST, lift DESC NULLS LAST, item))::pg_catalog.int4,"        \
    " item, confidence, lift, because"                                                             \
    " FROM (SELECT DISTINCT ON (item) item, c2::pg_catalog.float8 AS confidence,"                  \
    " c3::pg_catalog.float8 AS lift, c0::pg_catalog.text[] AS because"                             \
    " FROM (%s) AS source, pg_catalog.unnest(c1::pg_catalog.text[]) AS item"                       \
    " WHERE c0::%s OPERATOR(pg_catalog.&&) $3"                                                     \
    " AND c0::pg_catalog.text[] OPERATOR(pg_catalog.<@) $1"                                        \
    " AND item IS NOT NULL AND NOT ARRAY[item] OPERATOR(pg_catalog.<@) $1"                         \
    " ORDER BY item, c2 DESC NULLS LAST, c3 DESC NULLS LAST, pg_catalog.cardinality(c0), c0)"      \
    " AS best ORDER BY 1 LIMIT $2"

/* Those of the basket's items that can be values of this integer type, as an array of it. */
static Datum integer_items(ArrayType *basket, Oid type)
{
    int64 most = INT64_MAX >> (64 - 8 * get_typlen(type));
    ArrayBuildState *integers = initArrayResult(type, CurrentMemoryContext, false);
    Elements elements = elements_of(basket);

    for (int i = 0; i < elements.count; i++) {
        Datum element;

        if (!next_text(&elements, &element))
            continue;

        char *end;
        int64 number = strtoll(TextDatumGetCString(element), &end, 10);
        if (*end == '\0' && number <= most && number >= -most - 1)
            accumArrayResult(integers, Int64GetDatum(number), false, type, CurrentMemoryContext);
    }
    return makeArrayResult(integers, CurrentMemoryContext);
}

static void put_row(void *context, TupleTableSlot *slot)
{
    tuplestore_puttupleslot(((const ReturnSetInfo *)context)->setResult, slot);
}

Datum pg_mine_recommend(PG_FUNCTION_ARGS)
{
    Arguments arguments = {fcinfo, bind_signature(fcinfo, declared, NULL)};
    int64 k = integer_argument(arguments, &k_parameter);
    Argument basket = any_argument(arguments, &basket_parameter);

    begin_records(fcinfo);

    StoredRules rules = open_stored_rules(arguments, RULE_SIDES_AND_MEASURES);
    Oid item_type = rules.item_type;
    bool has_integers = basket.is_given && is_integer_type(item_type);
    Oid types[] = {TEXTARRAYOID, INT8OID, has_integers ? get_array_type(item_type) : TEXTARRAYOID};
    Datum indexed =
        has_integers ? integer_items(DatumGetArrayTypeP(basket.value), item_type) : basket.value;
    ParamListInfo parameters = makeParamList(lengthof(types));
    parameters->params[0] =
        (ParamExternData){basket.value, !basket.is_given, PARAM_FLAG_CONST, types[0]};
    parameters->params[1] = (ParamExternData){Int64GetDatum(k), false, PARAM_FLAG_CONST, types[1]};
    parameters->params[2] =
        (ParamExternData){indexed, !basket.is_given, PARAM_FLAG_CONST, types[2]};

    char *query = psprintf(RECOMMENDATIONS, rules.query, format_type_be_qualified(types[2]));
    run_query(prepare_query(query, lengthof(types), types), parameters, put_row,
              fcinfo->resultinfo);
    source_close();
    return (Datum)0;
}
