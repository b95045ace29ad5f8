/* Matches names and positions to columns. */
#include "pg/reader/columns.h"

#include "catalog/pg_collation.h"
#include "utils/formatting.h"
#include "utils/typcache.h"

#include "pg/common/errors.h"

static char *describe(const Source *source)
{
    StringInfoData list;

    initStringInfo(&list);
    for (int i = 0; i < source->column_count; i++)
        appendStringInfo(&list, "%s%s %s", i > 0 ? ", " : "",
                         quote_identifier(source->columns[i].name),
                         format_type_be(source->columns[i].type));
    return list.data;
}

void fail_listing_columns(const Source *source, int code, const char *problem, const char *hint)
{
    ereport(ERROR, errcode(code), errmsg("%s", problem),
            errdetail("The source's columns are (%s).", describe(source)), errhint("%s", hint));
}

void fail_on_shape(const Source *source, const char *problem, const char *hint)
{
    fail_listing_columns(source, ERRCODE_DATATYPE_MISMATCH, problem, hint);
}

static const char *spelling(const char *name, bool ignores_case)
{
    return ignores_case ? str_tolower(name, strlen(name), DEFAULT_COLLATION_OID) : name;
}

int find_column(const Source *source, const char *name, const char *hint)
{
    /* The exact spelling wins. Only if no column has it, case is ignored. */
    for (int ignores_case = 0; ignores_case <= 1; ignores_case++) {
        const char *wanted = spelling(name, ignores_case);
        int found = NO_COLUMN;

        for (int i = 0; i < source->column_count; i++) {
            if (strcmp(spelling(source->columns[i].name, ignores_case), wanted) != 0)
                continue;
            if (found != NO_COLUMN)
                fail_listing_columns(source, ERRCODE_UNDEFINED_COLUMN,
                                     psprintf("several columns of the source match \"%s\"", name),
                                     hint);
            found = i;
        }
        if (found != NO_COLUMN)
            return found;
    }
    return NO_COLUMN;
}

int column_named(const Source *source, const char *name, const char *hint)
{
    int column = find_column(source, name, hint);

    if (column == NO_COLUMN)
        fail_listing_columns(source, ERRCODE_UNDEFINED_COLUMN,
                             psprintf("the source has no column \"%s\"", name), hint);
    return column;
}

static bool has_role(const int *roles, int count, int column)
{
    for (int i = 0; i < count; i++)
        if (roles[i] == column)
            return true;
    return false;
}

void give_role(const Source *source, int column, const char *role)
{
    if (column != NO_COLUMN)
        source->columns[column].role = role;
}

char *describe_roles(const Source *source)
{
    StringInfoData list;

    initStringInfo(&list);
    for (int i = 0; i < source->column_count; i++)
        if (source->columns[i].role)
            appendStringInfo(&list, "%s%s = %s", list.len > 0 ? ", " : "", source->columns[i].role,
                             quote_identifier(source->columns[i].name));
    return list.data;
}

int lone_column(const Source *source)
{
    int column = NO_COLUMN;

    return fill_by_position(source, &column, 1) ? column : NO_COLUMN;
}

static bool is_free(const Source *source, const int *roles, int count, int column)
{
    return !source->columns[column].is_auxiliary && !has_role(roles, count, column);
}

bool fill_by_position(const Source *source, int *roles, int count)
{
    int in_shape = 0;

    /* Positions say something only if there are exactly as many columns as roles. */
    for (int column = 0; column < source->column_count; column++)
        in_shape += !source->columns[column].is_auxiliary || has_role(roles, count, column);
    for (int role = 0, column = 0; role < count && in_shape == count; role++) {
        while (roles[role] == NO_COLUMN && !is_free(source, roles, count, column))
            column++;
        if (roles[role] == NO_COLUMN)
            roles[role] = column;
    }
    return !has_role(roles, count, NO_COLUMN);
}

/* An anonymous record has no type that a literal could name. */
bool is_comparable(const SourceColumn *column)
{
    const TypeCacheEntry *type = lookup_type_cache(column->type, TYPECACHE_LT_OPR);

    return OidIsValid(type->lt_opr) && type->typtype != TYPTYPE_PSEUDO &&
           (OidIsValid(column->collation) || !OidIsValid(type->typcollation));
}
