/*
 * A function's arguments by name. An argument that is NULL, or that an older signature lacks, has
 * its default, so one C function can serve the signatures of several releases.
 */
#ifndef PG_MINE_ARGUMENTS_H
#define PG_MINE_ARGUMENTS_H

#include "pg/compat.h"

typedef struct Argument {
    bool is_given;
    Datum value;
    Oid type;
} Argument;

Argument argument_named(FunctionCallInfo fcinfo, const char *name);

/* Returns NULL if the argument is not given. */
char *text_argument(FunctionCallInfo fcinfo, const char *name);
ArrayType *array_argument(FunctionCallInfo fcinfo, const char *name);

bool bool_argument(FunctionCallInfo fcinfo, const char *name);

/* These fail for a value below `least` or outside the range, and for NaN. */
int64 integer_argument(FunctionCallInfo fcinfo, const char *name, int64 least, int64 fallback);
double float_argument(FunctionCallInfo fcinfo, const char *name, double least, double most,
                      double fallback);

/* The index of the argument among the NULL-terminated `choices`. */
int choice_argument(FunctionCallInfo fcinfo, const char *name, const char *const *choices,
                    int fallback);

/* Whether the SQL function is this C function. */
bool function_runs(Oid function, PGFunction code);

/* The text of a value that is a string or an untyped literal; else NULL. */
char *argument_as_string(Argument argument);

#endif
