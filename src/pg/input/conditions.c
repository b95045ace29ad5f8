/* A quoted literal takes the type of the column beside it, so most need no cast. */
#include "pg/input/conditions.h"

#include <ctype.h>

#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "pg/common/advice.h"
#include "pg/reader/order_keys.h"

static char *type_name(Oid type)
{
    return format_type_extended(type, -1, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

/* A bare number is a numeric or an integer, which a real would not be compared with as a real. */
static const char *literal(Oid type, const char *text)
{
    if (type == BOOLOID)
        return text[0] == 't' ? "true" : "false";
    if (is_number_type(type) && type != FLOAT4OID && isdigit((unsigned char)text[strlen(text) - 1]))
        return text;
    if (has_order_keys(type) || type == UUIDOID || type_is_enum(type) ||
        TypeCategory(type) == TYPCATEGORY_STRING)
        return quote_literal_cstr(text);
    return psprintf("%s::%s", quote_literal_cstr(text), type_name(type));
}

/* The type's own equality, with its schema unless that is the catalog and `is_plain` is set. */
static const char *equality_operator(Oid type, bool is_plain)
{
    Oid equality = lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
    HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(equality));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for operator %u", equality);

    Form_pg_operator form = (Form_pg_operator)GETSTRUCT(tuple);
    const char *name = pstrdup(NameStr(form->oprname));
    if (!is_plain || form->oprnamespace != PG_CATALOG_NAMESPACE)
        name = psprintf("OPERATOR(%s.%s)", quote_identifier(get_namespace_name(form->oprnamespace)),
                        name);
    ReleaseSysCache(tuple);
    return name;
}

/* The operators of enums do not take a domain over one. */
static char *comparison(const SourceColumn *column, const char *name, const char *sign,
                        const char *text)
{
    if (column->is_domain && type_is_enum(column->type))
        name = psprintf("%s::%s", name, type_name(column->type));
    return psprintf("%s %s %s", name, sign, literal(column->type, text));
}

static char *term_text(const BinnedColumn *binned, WideColumn *column, Term term)
{
    const SourceColumn *source = &column->source;
    const char *name = quote_identifier(source->name);

    /* IS NULL would also take a row value whose fields are all NULL. */
    if (term.low == binned->value_bins)
        return psprintf("%s IS %s", name,
                        type_is_rowtype(source->type) ? "NOT DISTINCT FROM NULL" : "NULL");
    if (!binned->is_ordered)
        return comparison(source, name, equality_operator(source->type, true),
                          bin_text(column, term.low));
    if (term.high == binned->value_bins)
        return comparison(source, name, ">=", bin_text(column, term.low));

    char *below = comparison(source, name, "<", bin_text(column, term.high));
    if (term.low == 0)
        return below;
    return psprintf("%s AND %s", comparison(source, name, ">=", bin_text(column, term.low)), below);
}

char *segment_text(const BinnedTable *table, WideColumn *columns, const Segment *segment)
{
    StringInfoData text;

    initStringInfo(&text);
    for (const Term *term = segment->terms; term < segment->terms + segment->term_count; term++)
        appendStringInfo(&text, "%s%s", text.len > 0 ? " AND " : "",
                         term_text(&table->columns[term->column], &columns[term->column], *term));
    return text.data;
}

/* The value is written back as text, so that equal values give equal conditions. */
char *equality_text(const SourceColumn *column, const char *alias, const char *text,
                    const char *argument)
{
    TextWriter writer;
    Datum value;

    if (!is_comparable(column))
        BAD_TYPE("Cast the column to a type that ORDER BY accepts, such as text.",
                 "column \"%s\" has type %s, which cannot be compared", column->name,
                 format_type_be(column->type));
    if (!try_to_parse(column->type, text, &value))
        BAD_ARGUMENT("Write it as the column's values are written.",
                     "%s is %s, which is no value of column \"%s\" of type %s", argument,
                     cited(text), column->name, format_type_be(column->type));
    text_writer_init(&writer, column->type, CurrentMemoryContext);
    return comparison(column, alias, equality_operator(column->type, false),
                      value_text(&writer, value));
}

/*
 * The array's literal takes its type from the operator, which is too general for arrays and rows. A
 * name that is no regclass or the like would be an error, and not just a value that no row has.
 */
char *membership_text(const SourceColumn *column, const List *texts)
{
    Oid type = column->type;
    ArrayBuildState *values = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    ListCell *cell;
    Datum unused;

    if (type_is_array(type) || type_is_rowtype(type) || (column->is_domain && type_is_enum(type)) ||
        (TypeCategory(type) == TYPCATEGORY_NUMERIC && !is_number_type(type)))
        return NULL;
    foreach (cell, texts)
        if (try_to_parse(type, lfirst(cell), &unused))
            accumArrayResult(values, CStringGetTextDatum(lfirst(cell)), false, TEXTOID,
                             CurrentMemoryContext);

    char *array = OidOutputFunctionCall(F_ARRAY_OUT, makeArrayResult(values, CurrentMemoryContext));
    return psprintf("%s ANY (%s)", equality_operator(type, false), quote_literal_cstr(array));
}
