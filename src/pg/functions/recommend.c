/* recommend, as a query over the rules, so that an index on them is used. */
#include "pg/reader/columns.h"

#include "access/xact.h"

#include "pg/common/elements.h"
#include "pg/common/value_text.h"
#include "pg/input/given.h"
#include "pg/input/thresholds.h"
#include "pg/output/records.h"

PG_FUNCTION_INFO_V1(pg_mine_recommend);

/*
 * The best rule for each item that the basket $1 lacks, and then the best $2 of those. The overlap
 * rules out an empty antecedent, and is what an index finds fast.
 */
#define RECOMMENDATIONS                                                                            \
    "SELECT * FROM (SELECT DISTINCT ON (item) item, confidence, lift, because"                     \
    " FROM (SELECT c0::%s, c1::%s, c2::pg_catalog.float8, c3::pg_catalog.float8 FROM (%s) AS c)"   \
    " AS rules(because, items, confidence, lift), LATERAL (SELECT pg_catalog.unnest(items)) AS "   \
    "i(item)"                                                                                      \
    " WHERE because OPERATOR(pg_catalog.&&) $1 AND because OPERATOR(pg_catalog.<@) $1"             \
    " AND pg_catalog.num_nulls(item) OPERATOR(pg_catalog.=) 0"                                     \
    " AND NOT ARRAY[item] OPERATOR(pg_catalog.<@) $1"                                              \
    " ORDER BY item, confidence DESC NULLS LAST, lift DESC NULLS LAST,"                            \
    " pg_catalog.cardinality(because), because) AS best"                                           \
    " ORDER BY confidence DESC NULLS LAST, lift DESC NULLS LAST, item LIMIT $2"

/* The columns of that query. */
enum {
    ITEM,
    CONFIDENCE,
    LIFT,
    BECAUSE,
};

typedef struct Ranking {
    FunctionCallInfo fcinfo;
    TextWriter writer;
    int32 rank;
} Ranking;

/* An item that is no value of the rules' type is in no rule, and so is left out. */
static Datum typed_basket(ArrayType *basket, Oid type)
{
    ArrayBuildState *typed = initArrayResult(type, CurrentMemoryContext, false);

    for (Elements texts = basket ? elements_of(basket) : (Elements){0};
         texts.index < texts.count;) {
        Datum item;

        if (next_text(&texts, &item) && try_to_parse(type, TextDatumGetCString(item), &item))
            accumArrayResult(typed, item, false, type, CurrentMemoryContext);
    }
    return makeArrayResult(typed, CurrentMemoryContext);
}

/* No element is NULL, as all are in the basket. */
static Datum text_array(TextWriter *writer, ArrayType *items)
{
    ArrayBuildState *texts = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    ArrayIterator iterator = array_create_iterator(require_flat(items), 0, NULL);
    Datum item;

    while (array_iterate(iterator, &item, &(bool){false}))
        accumArrayResult(texts, CStringGetTextDatum(value_text(writer, item)), false, TEXTOID,
                         CurrentMemoryContext);
    return makeArrayResult(texts, CurrentMemoryContext);
}

static void put_row(void *context, TupleTableSlot *slot)
{
    Ranking *ranking = context;

    slot_getallattrs(slot);

    const Datum *values = slot->tts_values;
    NullableDatum fields[] = {
        field(Int32GetDatum(++ranking->rank)),
        text_field(value_text(&ranking->writer, values[ITEM])),
        {values[CONFIDENCE], slot->tts_isnull[CONFIDENCE]},
        {values[LIFT], slot->tts_isnull[LIFT]},
        field(text_array(&ranking->writer, DatumGetArrayTypeP(values[BECAUSE]))),
    };
    put_record(ranking->fcinfo, fields, lengthof(fields));
}

Datum pg_mine_recommend(PG_FUNCTION_ARGS)
{
    Arguments arguments = {fcinfo, bind_signature(fcinfo, recommend_parameters, NULL)};
    int64 k = integer_argument(arguments, &k_parameter);
    ArrayType *basket = array_argument(arguments, &basket_parameter);
    Ranking ranking = {fcinfo};
    bool was_read_only = XactReadOnly;

    /* As in call_resume. After an error, the transaction's own clean-up puts it back. */
    XactReadOnly = true;
    begin_records(fcinfo);

    StoredRules rules = open_stored_rules(arguments, RULE_SIDES_AND_MEASURES);
    Oid types[] = {get_array_type(rules.item_type), INT8OID};
    const char *array_type =
        format_type_extended(types[0], -1, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
    ParamListInfo parameters = makeParamList(lengthof(types));
    parameters->params[0] =
        (ParamExternData){typed_basket(basket, rules.item_type), false, PARAM_FLAG_CONST, types[0]};
    parameters->params[1] = (ParamExternData){Int64GetDatum(k), false, PARAM_FLAG_CONST, types[1]};
    text_writer_init(&ranking.writer, rules.item_type, CurrentMemoryContext);

    char *query = psprintf(RECOMMENDATIONS, array_type, array_type, rules.query);
    run_query(prepare_query(query, &rules.rows, lengthof(types), types), parameters, put_row,
              &ranking);
    source_close();
    XactReadOnly = was_read_only;
    return (Datum)0;
}
