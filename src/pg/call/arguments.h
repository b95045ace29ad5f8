/*
 * Matches a function's SQL declaration to the tables in which its C code lists its parameters and
 * result columns. Both are bound by name, so one C function serves the signatures of several
 * releases: a declaration may have any of them, in any order. One that has a name or a type that
 * the tables lack is refused.
 */
#pragma once

#include "pg/output/results.h"

#include <math.h>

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

/* A Parameter for each argument of sql/signatures.txt, and a list of them for each function. */
#include "generated/parameters.h"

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

/* The checked values of a call's arguments. One that is NULL, or not declared, has its fallback. */

typedef struct Arguments {
    FunctionCallInfo fcinfo;
    const Signature *signature;
} Arguments;

typedef struct Argument {
    bool is_given;
    Datum value;
    Oid type;
    const Node *expression; /* as the plan has it, or NULL */
} Argument;

/* Whether the function's declaration has it. */
bool has_parameter(Arguments arguments, const Parameter *parameter);

Argument any_argument(Arguments arguments, const Parameter *parameter);

/* These two return NULL if the argument is not given. */
char *text_argument(Arguments arguments, const Parameter *parameter);
ArrayType *array_argument(Arguments arguments, const Parameter *parameter);

bool bool_argument(Arguments arguments, const Parameter *parameter);

/* These two fail for a value outside the parameter's range, and for NaN. */
int64 integer_argument(Arguments arguments, const Parameter *parameter);
double float_argument(Arguments arguments, const Parameter *parameter);

/* The index of the argument among the parameter's choices. */
int choice_argument(Arguments arguments, const Parameter *parameter);
