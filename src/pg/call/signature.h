/*
 * Matches a function's SQL declaration to the tables in which its C code lists its parameters and
 * result columns. Both are bound by name, so one C function serves the signatures of several
 * releases: a declaration may have any of them, in any order. One that has a name or a type that
 * the tables lack is refused.
 */
#ifndef PG_MINE_SIGNATURE_H
#define PG_MINE_SIGNATURE_H

#include "pg/output/results.h"

/* Code asks for an argument by its Parameter, so a mistyped name does not compile. */
typedef struct Parameter {
    const char *name;
    Oid type; /* ANYOID for every polymorphic type too */

    /* For numbers: the range of values, which for integers has no upper end. */
    double least;
    double most;
    /* For numbers and choices: what NULL, or a signature without the parameter, stands for. */
    double fallback;
    const char *const *choices; /* ends with NULL */
} Parameter;

typedef struct Signature {
    const Parameter **parameters; /* one for each argument of the call */
    const ResultColumn **columns;
    int column_count;
} Signature;

/*
 * `parameters` ends with NULL. `columns` is NULL if the function makes its tuples itself. The
 * result is kept in fn_extra.
 */
const Signature *bind_signature(FunctionCallInfo fcinfo, const Parameter *const *parameters,
                                const ResultColumn *columns);

#endif
