/* The checked values of a call's arguments. One that is NULL, or not declared, has its fallback. */
#ifndef PG_MINE_ARGUMENTS_H
#define PG_MINE_ARGUMENTS_H

#include "pg/call/signature.h"

typedef struct Arguments {
    FunctionCallInfo fcinfo;
    const Signature *signature;
} Arguments;

typedef struct Argument {
    bool is_given;
    Datum value;
    Oid type;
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

#endif
