/* Picks a source's columns by name or by position. */
#pragma once

#include "pg/reader/source.h"

/* The column with exactly this name, or else the one whose name differs only in case. */
int column_named(const Source *source, const char *name, const char *hint);

/* The same, or NO_COLUMN if there is none. */
int find_column(const Source *source, const char *name, const char *hint);

/* `column` may be NO_COLUMN. */
void give_role(const Source *source, int column, const char *role);

/* As in "basket = order_id, item = product". */
char *describe_roles(const Source *source);

/* The only column that is not auxiliary, or NO_COLUMN. */
int lone_column(const Source *source);

/*
 * If the columns that have no role and are not auxiliary are as many as the roles that have no
 * column, gives them to those in order. Returns whether every role then has a column.
 */
bool fill_by_position(const Source *source, int *roles, int count);

/* Whether its values can be sorted, and written as literals. */
bool is_comparable(const SourceColumn *column);

static inline bool is_array_column(const Source *source, int column)
{
    return column != NO_COLUMN && OidIsValid(source->columns[column].element_type);
}

static inline bool is_row_array(Oid type)
{
    return type_is_array(type) && type_is_rowtype(get_element_type(type));
}

static inline bool is_float_type(Oid type)
{
    return type == FLOAT4OID || type == FLOAT8OID;
}

static inline bool is_integer_type(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

static inline bool is_number_type(Oid type)
{
    return is_integer_type(type) || type == NUMERICOID || is_float_type(type);
}

static inline bool is_bit_string(Oid type)
{
    return type == BITOID || type == VARBITOID;
}

/* The error lists the source's columns. */
_Noreturn void fail_on_shape(const Source *source, const char *problem, const char *hint);

/* The same with any SQLSTATE. */
_Noreturn void fail_listing_columns(const Source *source, int code, const char *problem,
                                    const char *hint);
