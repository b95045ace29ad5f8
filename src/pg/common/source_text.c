/* Only the raw parser is used here, so nothing is looked up or locked. */
#include "pg/common/source_text.h"

#include "nodes/nodeFuncs.h"
#include "parser/parser.h"
#include "parser/scansup.h"
#include "utils/varlena.h"

#include "pg/common/errors.h"

bool starts_like_query(const char *text)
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

List *parse_source_text(const char *text)
{
    ErrorContextCallback callback = {error_context_stack, point_into_query, (void *)text};

    error_context_stack = &callback;
    List *statements = raw_parser(text, RAW_PARSE_DEFAULT);
    error_context_stack = callback.previous;
    return statements;
}

static void refuse_name(char *name, List *names)
{
    if (!list_member(names, makeString(name)))
        return;
    FAIL(OidIsValid(RelnameGetRelid(name)) ? ERRCODE_AMBIGUOUS_ALIAS : ERRCODE_UNDEFINED_TABLE,
         "A source in text cannot see the WITH clauses of the statement that calls it. Write it as "
         "ARRAY(SELECT (a, b) FROM ...). For a table of that name, give its schema or pass "
         "'name'::regclass.",
         "the source names \"%s\", which is a WITH clause of the calling statement", name);
}

static List *without_clause(List *names, const CommonTableExpr *clause)
{
    return list_difference(names, list_make1(makeString(clause->ctename)));
}

/* A WITH clause of the source itself takes over its name, from where SQL lets it be seen. */
static bool check_table_names(Node *node, List *names)
{
    if (node && IsA(node, RangeVar) && !((RangeVar *)node)->schemaname)
        refuse_name(((RangeVar *)node)->relname, names);
    if (!node || !IsA(node, SelectStmt) || !((SelectStmt *)node)->withClause)
        return raw_expression_tree_walker(node, check_table_names, names);

    SelectStmt body = *(SelectStmt *)node;
    ListCell *cell;

    if (body.withClause->recursive)
        foreach (cell, body.withClause->ctes)
            names = without_clause(names, lfirst(cell));
    foreach (cell, body.withClause->ctes) {
        check_table_names(lfirst_node(CommonTableExpr, cell)->ctequery, names);
        names = without_clause(names, lfirst(cell));
    }
    body.withClause = NULL;
    return check_table_names((Node *)&body, names);
}

void refuse_with_clauses(const char *text, List *names)
{
    List *parts;
    ListCell *cell;

    if (names == NIL)
        return;
    if (starts_like_query(text)) {
        foreach (cell, parse_source_text(text))
            if (IsA(lfirst_node(RawStmt, cell)->stmt, SelectStmt))
                check_table_names(lfirst_node(RawStmt, cell)->stmt, names);
        return;
    }
    refuse_name(pstrdup(text), names);
    if (SplitIdentifierString(pstrdup(text), '.', &parts) && list_length(parts) == 1)
        refuse_name(linitial(parts), names);
}
