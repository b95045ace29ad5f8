/*
 * Values travel between servers as text, and each server compares, sorts and hashes its own. They
 * agree only if a column's type means the same on all of them, down to its innermost parts.
 */
#pragma once

#include "pg/common/compat.h"

/* All that decides what a column's text means, and when two of its values are equal or in order. */
char *describe_column(Oid relation, const char *column);

/* Whether the type's hashes are of an enum's OIDs, which differ between servers. */
bool hashes_enum(Oid type);

/* The OIDs of an enum's values, in its order. */
List *enum_values(Oid type);
