/* Tells names from queries, refuses all but one read-only query, and plans its reading. */
#include "pg/input/source.h"

#include "access/relation.h"
#include "parser/parser.h"
#include "parser/scansup.h"
#include "utils/plancache.h"
#include "utils/rel.h"
#include "utils/varlena.h"

#include "pg/common/advice.h"
#include "pg/common/errors.h"
#include "pg/output/result_scan.h"

#define SOURCE_HINT                                                                                \
    "Pass the name of a table or view, or the text of one SELECT, WITH, VALUES or TABLE query."

const Parameter source_parameter = {"source", ANYOID};

static bool starts_like_query(const char *text)
{
    static const char *const keywords[] = {"select", "with", "values", "table"};

    while (scanner_isspace(*text))
        text++;
    for (size_t i = 0; i < lengthof(keywords); i++) {
        size_t length = strlen(keywords[i]);

        if (pg_strncasecmp(text, keywords[i], length) == 0 && text[length] != '\0' &&
            strchr(" \t\r\n(*'\"/-", text[length]))
            return true;
    }
    return text[0] == '(' || strncmp(text, "--", 2) == 0 || strncmp(text, "/*", 2) == 0;
}

static bool names_with_clause(const char *text, List *with_clauses, bool is_whole)
{
    const char *lowered = downcase_identifier(text, (int)strlen(text), false, false);
    ListCell *cell;

    foreach (cell, with_clauses) {
        const char *name = strVal(lfirst(cell));

        if (is_whole ? strcmp(text, name) == 0 || strcmp(lowered, name) == 0
                     : strstr(text, name) || strstr(lowered, name))
            return true;
    }
    return false;
}

/* As while a dump is restored, or from version 17 on while a materialized view is built. */
static bool has_bare_search_path(void)
{
    return strcmp(namespace_search_path, "pg_catalog, pg_temp") == 0 ||
           strcmp(namespace_search_path, "") == 0 || strcmp(namespace_search_path, "\"\"") == 0;
}

#define WITH_CLAUSE_HINT                                                                           \
    "A source cannot see the WITH clauses of the statement that calls it. Pass that query as "     \
    "text, or make it a view. For a table or view, pass 'name'::regclass."

/* Why a source's text names a relation that does not exist, or NULL if that is not known. */
static const char *missing_name_hint(const char *text, List *with_clauses, bool is_name)
{
    if (names_with_clause(text, with_clauses, is_name))
        return WITH_CLAUSE_HINT;
    if (!has_bare_search_path())
        return NULL;
    return is_name ? "The search_path is bare here, as it is while a materialized view is built. "
                     "Pass the source as 'name'::regclass."
                   : "The search_path is bare here, as it is while a materialized view is built. "
                     "Give each table its schema, or make a view and pass 'name'::regclass.";
}

/* A name is read as SQL would read it, and failing that as it is spelled. Returns 0 for a query. */
static Oid relation_named(const char *text, List *with_clauses)
{
    List *parts;
    List *names = NIL;
    ListCell *part;

    if (starts_like_query(text))
        return InvalidOid;

    Oid as_spelled = strlen(text) < NAMEDATALEN ? RelnameGetRelid(text) : InvalidOid;
    if (!SplitIdentifierString(pstrdup(text), '.', &parts) || parts == NIL)
        return as_spelled;
    foreach (part, parts)
        names = lappend(names, makeString(lfirst(part)));

    Oid relation = RangeVarGetRelid(makeRangeVarFromNameList(names), AccessShareLock, true);
    if (!OidIsValid(relation) && !OidIsValid(as_spelled))
        FAIL(ERRCODE_UNDEFINED_TABLE, missing_name_hint(text, with_clauses, true) ?: SOURCE_HINT,
             "relation \"%s\" does not exist", text);
    if (with_clauses != NIL && names_with_clause(text, with_clauses, true))
        advise(SHADOWED_NAME,
               psprintf("the source is the relation %s, and not the WITH clause of that name",
                        cited(text)),
               WITH_CLAUSE_HINT);
    return OidIsValid(relation) ? relation : as_spelled;
}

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
