/* Opens a relation or one read-only query, and describes its columns. */
#include "pg/input/source.h"

#include "access/relation.h"
#include "parser/parser.h"
#include "utils/plancache.h"
#include "utils/rel.h"

#include "pg/common/errors.h"
#include "pg/input/source_names.h"
#include "pg/output/result_scan.h"

const Parameter source_parameter = {"source", ANYOID};

static void describe_columns(Source *source, TupleDesc description)
{
    source->columns = palloc(description->natts * sizeof(SourceColumn));
    for (int i = 0; i < description->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(description, i);

        if (attribute->attisdropped)
            continue;

        Oid type = getBaseType(attribute->atttypid);
        Oid element = get_element_type(type);
        source->columns[source->column_count++] = (SourceColumn){
            pstrdup(NameStr(attribute->attname)), type,
            OidIsValid(element) ? getBaseType(element) : InvalidOid, attribute->attcollation};
    }
}

static void open_relation(Source *source, Oid id)
{
    Relation relation = try_relation_open(id, AccessShareLock);

    if (!relation)
        FAIL(ERRCODE_UNDEFINED_TABLE, SOURCE_HINT, "relation with OID %u does not exist", id);
    if (!strchr("rvmpf", relation->rd_rel->relkind))
        BAD_TYPE(SOURCE_HINT, "\"%s\" is not a table or view", RelationGetRelationName(relation));
    source->relation = quote_qualified_identifier(
        get_namespace_name(RelationGetNamespace(relation)), RelationGetRelationName(relation));
    source->id = id;
    source->is_table = relation->rd_rel->relkind != RELKIND_VIEW;
    describe_columns(source, RelationGetDescr(relation));
    relation_close(relation, NoLock);
}

/* Positions in an error belong to the source's text, not to the statement that passed it. */
static void point_into_query(void *query)
{
    int position = geterrposition();

    if (position > 0) {
        errposition(0);
        internalerrposition(position);
        internalerrquery(query);
    }
}

static const RawStmt *parse_one_select(const char *text)
{
    ErrorContextCallback callback = {error_context_stack, point_into_query, (void *)text};

    error_context_stack = &callback;
    List *statements = raw_parser(text, RAW_PARSE_DEFAULT);
    error_context_stack = callback.previous;

    if (list_length(statements) != 1)
        BAD_ARGUMENT(SOURCE_HINT, "the source must be one statement, not %d",
                     list_length(statements));

    const RawStmt *statement = linitial(statements);
    if (!IsA(statement->stmt, SelectStmt))
        BAD_ARGUMENT(SOURCE_HINT, "the source must be a read-only query");
    return statement;
}

typedef struct NamesInQuery {
    const char *text;
    List *with_clauses;
} NamesInQuery;

static void explain_missing_name(void *argument)
{
    const NamesInQuery *names = argument;
    const char *hint = geterrcode() == ERRCODE_UNDEFINED_TABLE
                           ? missing_name_hint(names->text, names->with_clauses, false)
                           : NULL;

    if (hint)
        errhint("%s", hint);
}

static void open_query(Source *source, const char *text, List *with_clauses)
{
    const RawStmt *statement = parse_one_select(text);
    ErrorContextCallback callback = {error_context_stack, explain_missing_name,
                                     &(NamesInQuery){text, with_clauses}};
    ListCell *cell;

    source->query = statement->stmt_len > 0
                        ? pnstrdup(text + statement->stmt_location, statement->stmt_len)
                        : text + statement->stmt_location;
    error_context_stack = &callback;
    source->prepared = prepare_query(source->query, 0, NULL);
    error_context_stack = callback.previous;

    const CachedPlanSource *prepared = linitial(SPI_plan_get_plan_sources(source->prepared));
    foreach (cell, prepared->query_list) {
        const Query *query = lfirst(cell);

        if (query->commandType != CMD_SELECT || query->hasModifyingCTE || query->rowMarks != NIL)
            BAD_ARGUMENT("Leave out INTO, FOR UPDATE and any WITH clause that writes.",
                         "the source must be a read-only query");
    }
    describe_columns(source, prepared->resultDesc);
}

Source source_open(Arguments arguments, const Parameter *parameter)
{
    Argument argument = any_argument(arguments, parameter);
    Source source = {.is_main = parameter == &source_parameter};

    if (!argument.is_given)
        BAD_ARGUMENT(SOURCE_HINT, "%s must not be NULL", parameter->name);
    connect_to_spi();
    if (argument.type == REGCLASSOID || argument.type == OIDOID) {
        open_relation(&source, DatumGetObjectId(argument.value));
        return source;
    }

    const char *text = argument_as_string(argument);
    if (!text)
        BAD_TYPE(SOURCE_HINT, "%s must be text or regclass, not %s", parameter->name,
                 format_type_be(argument.type));

    List *with_clauses = with_clauses_around(arguments.fcinfo);
    Oid relation = relation_named(text, with_clauses);
    if (OidIsValid(relation))
        open_relation(&source, relation);
    else
        open_query(&source, text, with_clauses);
    return source;
}

Source source_open_relation(Oid id)
{
    Source source = {0};

    connect_to_spi();
    open_relation(&source, id);
    return source;
}

void source_close(void)
{
    SPI_finish();
}

/* Only the chosen columns of a relation are named, so a grant on those is enough. */
char *source_select(const Source *source, const int *columns, int count)
{
    StringInfoData query;

    initStringInfo(&query);
    if (!source->relation) {
        appendStringInfoString(&query, "SELECT ");
        for (int i = 0; i < count; i++)
            appendStringInfo(&query, "%sq%d AS c%d", i > 0 ? ", " : "", columns[i], i);
        appendStringInfo(&query, " FROM (%s\n) AS query(", source->query);
        for (int i = 0; i < source->column_count; i++)
            appendStringInfo(&query, "q%d%s", i, i + 1 < source->column_count ? ", " : ")");
        return query.data;
    }
    for (int i = 0; i < count; i++)
        appendStringInfo(&query, "%s %s AS c%d", i > 0 ? "," : "SELECT",
                         quote_identifier(source->columns[columns[i]].name), i);
    appendStringInfo(&query, " FROM %s", source->relation);
    return query.data;
}
