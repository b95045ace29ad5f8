/* Reads a name as SQL does, and knows the two usual reasons why it may not be found. */
#include "pg/input/source_names.h"

#include "parser/scansup.h"
#include "utils/varlena.h"

#include "pg/common/advice.h"
#include "pg/common/errors.h"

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

const char *missing_name_hint(const char *text, List *with_clauses, bool is_name)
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

Oid relation_named(const char *text, List *with_clauses)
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
