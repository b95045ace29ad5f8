/* Opens a relation or one read-only query, and describes its columns. */
#include "pg/reader/source.h"

#include "access/relation.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/varlena.h"

#include "pg/common/errors.h"
#include "pg/common/source_text.h"
#include "pg/common/value_text.h"

#define BARE_PATH_HINT "The search_path is bare here, as it is while a materialized view is built. "

void describe_columns(Source *source, TupleDesc description)
{
    source->columns = palloc(description->natts * sizeof(SourceColumn));
    for (int i = 0; i < description->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(description, i);

        if (attribute->attisdropped)
            continue;

        Oid type = getBaseType(attribute->atttypid);
        Oid element = get_element_type(type);
        source->columns[source->column_count++] =
            (SourceColumn){pstrdup(NameStr(attribute->attname)), type,
                           OidIsValid(element) ? getBaseType(element) : InvalidOid,
                           attribute->attcollation, .is_domain = type != attribute->atttypid};
    }
}

/* The lock is kept to the end of the transaction, as a query's would be. */
static void open_relation(Source *source, Oid id)
{
    Relation relation = try_relation_open(id, AccessShareLock);

    if (!relation)
        FAIL(ERRCODE_UNDEFINED_TABLE, SOURCE_HINT, "relation with OID %u does not exist", id);
    /* A table, view, materialized view, partitioned table or foreign table. */
    if (!strchr("rvmpf", relation->rd_rel->relkind))
        BAD_TYPE(SOURCE_HINT, "\"%s\" is not a table or view", RelationGetRelationName(relation));
    source->relation = quote_qualified_identifier(
        get_namespace_name(RelationGetNamespace(relation)), RelationGetRelationName(relation));
    source->id = id;
    source->is_table = relation->rd_rel->relkind != RELKIND_VIEW;
    describe_columns(source, RelationGetDescr(relation));
    relation_close(relation, NoLock);
}

static const RawStmt *parse_one_select(const char *text)
{
    List *statements = parse_source_text(text);

    if (list_length(statements) != 1)
        BAD_ARGUMENT(SOURCE_HINT, "the source must be one statement, not %d",
                     list_length(statements));

    const RawStmt *statement = linitial(statements);
    if (!IsA(statement->stmt, SelectStmt))
        BAD_ARGUMENT(SOURCE_HINT, "the source must be a read-only query");
    return statement;
}

/* As while a dump is restored, or from version 17 on while a materialized view is built. */
static bool has_bare_search_path(void)
{
    return strcmp(namespace_search_path, "pg_catalog, pg_temp") == 0 ||
           strcmp(namespace_search_path, "") == 0 || strcmp(namespace_search_path, "\"\"") == 0;
}

/* A name is read as SQL would read it, and failing that as it is spelled. Returns 0 for a query. */
static Oid relation_named(const char *text)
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
        FAIL(ERRCODE_UNDEFINED_TABLE,
             has_bare_search_path() ? BARE_PATH_HINT "Pass the source as 'name'::regclass."
                                    : SOURCE_HINT,
             "relation \"%s\" does not exist", text);
    return OidIsValid(relation) ? relation : as_spelled;
}

static void explain_missing_name(void *unused)
{
    if (geterrcode() == ERRCODE_UNDEFINED_TABLE && has_bare_search_path())
        errhint(BARE_PATH_HINT
                "Give each table its schema, or make a view and pass 'name'::regclass.");
}

/* The query is analyzed but not run, which gives its columns and shows whether it writes. */
static void open_query(Source *source, const char *text)
{
    const RawStmt *statement = parse_one_select(text);
    ErrorContextCallback callback = {error_context_stack, explain_missing_name};
    ListCell *cell;

    source->query = statement->stmt_len > 0
                        ? pnstrdup(text + statement->stmt_location, statement->stmt_len)
                        : text + statement->stmt_location;
    error_context_stack = &callback;
    source->prepared = prepare_query(source->query, NULL, 0, NULL);
    error_context_stack = callback.previous;

    const CachedPlanSource *prepared = source->prepared.source;
    foreach (cell, prepared->query_list) {
        const Query *query = lfirst(cell);

        if (query->commandType != CMD_SELECT || query->hasModifyingCTE || query->rowMarks != NIL)
            BAD_ARGUMENT("Leave out INTO, FOR UPDATE and any WITH clause that writes.",
                         "the source must be a read-only query");
    }
    describe_columns(source, prepared->resultDesc);
}

Source source_open_text(const char *text)
{
    Source source = {0};

    connect_to_spi();

    Oid relation = relation_named(text);
    if (OidIsValid(relation))
        open_relation(&source, relation);
    else
        open_query(&source, text);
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

static const char *column_name(const Source *source, int column)
{
    return source->relation ? quote_identifier(source->columns[column].name)
                            : psprintf("q%d", column);
}

/* Only the chosen columns of a relation are named, so a grant on those is enough. */
char *source_select(const Source *source, const int *columns, int count)
{
    StringInfoData query;

    initStringInfo(&query);
    appendStringInfoString(&query, "SELECT");
    for (int i = 0; i < count; i++)
        appendStringInfo(&query, "%s %s AS c%d", i > 0 ? "," : "", column_name(source, columns[i]),
                         i);

    /* The newline ends a trailing comment, and aliases by position cope with names that repeat. */
    appendStringInfo(&query, source->relation ? " FROM %s" : " FROM (%s\n) AS query(",
                     source->relation ?: source->query);
    for (int i = 0; !source->relation && i < source->column_count; i++)
        appendStringInfo(&query, "%s%s", column_name(source, i),
                         i + 1 < source->column_count ? ", " : ")");
    if (source->filter)
        appendStringInfo(&query, " WHERE %s %s", column_name(source, source->filter_column),
                         source->filter);
    return query.data;
}

void query_catalog(const char *text, Oid relation, Oid helper, RowFunction on_row, void *context)
{
    ParamListInfo parameters = makeParamList(2);
    int nesting = NewGUCNestLevel();

    parameters->params[0] = (ParamExternData){ObjectIdGetDatum(relation), false, 0, REGCLASSOID};
    parameters->params[1] = (ParamExternData){ObjectIdGetDatum(helper), false, 0, REGCLASSOID};
    set_for_now("search_path", "pg_catalog, pg_temp");
    run_query(prepare_query(text, NULL, 2, (Oid[]){REGCLASSOID, REGCLASSOID}), parameters, on_row,
              context);
    AtEOXact_GUC(true, nesting);
}
