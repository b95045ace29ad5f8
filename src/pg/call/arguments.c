/* Reads a declaration from pg_proc, once for each place that a query calls it from. */
#include "pg/call/arguments.h"

#include "catalog/pg_proc.h"
#include "utils/syscache.h"

#include "pg/common/errors.h"
#include <math.h>
#include "pg/common/elements.h"

/*
 * The C side's description of an argument that the catalog names. Its type must agree too, or a
 * function that someone declared by hand could have a number read as a pointer.
 */
static const Parameter *find_parameter(const Parameter *const *parameters, const char *name,
                                       Oid type)
{
    for (; *parameters; parameters++)
        if (strcmp((*parameters)->name, name) == 0 &&
            (*parameters)->type == (IsPolymorphicType(type) ? ANYOID : type))
            return *parameters;
    FAIL_AS_MISDECLARED();
}

static const ResultColumn *find_column(const ResultColumn *columns, const char *name, Oid type)
{
    for (; columns->name; columns++)
        if (strcmp(columns->name, name) == 0 && columns->type == type)
            return columns;
    FAIL_AS_MISDECLARED();
}

const Signature *bind_signature(FunctionCallInfo fcinfo, const Parameter *const *parameters,
                                const ResultColumn *columns)
{
    FmgrInfo *function = fcinfo->flinfo;
    Oid *types;
    char **names;
    char *modes;
    int inputs = 0;

    if (function->fn_extra)
        return function->fn_extra;

    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function->fn_oid));
    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for function %u", function->fn_oid);

    int count = get_func_arg_info(tuple, &types, &names, &modes);
    ReleaseSysCache(tuple);
    if (!names || !modes)
        FAIL_AS_MISDECLARED();

    Signature *signature = MemoryContextAllocZero(function->fn_mcxt, sizeof *signature);
    signature->parameters = MemoryContextAlloc(function->fn_mcxt, count * sizeof(Parameter *));
    signature->columns = MemoryContextAlloc(function->fn_mcxt, count * sizeof(ResultColumn *));
    for (int i = 0; i < count; i++) {
        if (modes[i] == PROARGMODE_IN)
            signature->parameters[inputs++] = find_parameter(parameters, names[i], types[i]);
        else if (modes[i] != PROARGMODE_TABLE)
            FAIL_AS_MISDECLARED();
        else if (columns)
            signature->columns[signature->column_count++] =
                find_column(columns, names[i], types[i]);
    }
    return function->fn_extra = signature;
}

/* Finds and checks arguments. */

bool has_parameter(Arguments arguments, const Parameter *parameter)
{
    for (int i = 0; i < arguments.fcinfo->nargs; i++)
        if (arguments.signature->parameters[i] == parameter)
            return true;
    return false;
}

Argument any_argument(Arguments arguments, const Parameter *parameter)
{
    FunctionCallInfo fcinfo = arguments.fcinfo;
    const FuncExpr *call = (FuncExpr *)fcinfo->flinfo->fn_expr;

    for (int i = 0; i < PG_NARGS(); i++)
        if (arguments.signature->parameters[i] == parameter && !PG_ARGISNULL(i))
            return (Argument){true, PG_GETARG_DATUM(i),
                              parameter->type == ANYOID
                                  ? getBaseType(get_fn_expr_argtype(fcinfo->flinfo, i))
                                  : parameter->type,
                              call && IsA(call, FuncExpr) ? list_nth(call->args, i) : NULL};
    return (Argument){0};
}

char *text_argument(Arguments arguments, const Parameter *parameter)
{
    Argument argument = any_argument(arguments, parameter);

    assert(parameter->type == TEXTOID);
    return argument.is_given ? TextDatumGetCString(argument.value) : NULL;
}

ArrayType *array_argument(Arguments arguments, const Parameter *parameter)
{
    Argument argument = any_argument(arguments, parameter);

    return argument.is_given ? require_flat(DatumGetArrayTypeP(argument.value)) : NULL;
}

bool bool_argument(Arguments arguments, const Parameter *parameter)
{
    Argument argument = any_argument(arguments, parameter);

    assert(parameter->type == BOOLOID);
    return argument.is_given && DatumGetBool(argument.value);
}

int64 integer_argument(Arguments arguments, const Parameter *parameter)
{
    Argument argument = any_argument(arguments, parameter);

    if (!argument.is_given)
        return (int64)parameter->fallback;

    int64 value =
        argument.type == INT4OID ? DatumGetInt32(argument.value) : DatumGetInt64(argument.value);
    if (value < (int64)parameter->least)
        BAD_ARGUMENT(psprintf("Pass a larger %s, or leave it out.", parameter->name),
                     "%s must be at least %lld, not %lld", parameter->name,
                     (long long)parameter->least, (long long)value);
    return value;
}

double float_argument(Arguments arguments, const Parameter *parameter)
{
    Argument argument = any_argument(arguments, parameter);

    assert(parameter->type == FLOAT8OID);
    if (!argument.is_given)
        return parameter->fallback;

    double value = DatumGetFloat8(argument.value);
    if (isnan(value))
        BAD_ARGUMENT(psprintf("Pass a number as %s, or leave it out.", parameter->name),
                     "%s must not be NaN", parameter->name);
    if (value < parameter->least || value > parameter->most)
        BAD_ARGUMENT(isinf(parameter->most)
                         ? psprintf("Pass at least %g, or leave it out.", parameter->least)
                         : psprintf("Pass a number from %g to %g, or leave it out.",
                                    parameter->least, parameter->most),
                     "%s is out of range: %g", parameter->name, value);
    return value;
}

int choice_argument(Arguments arguments, const Parameter *parameter)
{
    const char *given = text_argument(arguments, parameter);
    StringInfoData listed;

    if (!given)
        return (int)parameter->fallback;
    initStringInfo(&listed);
    for (int i = 0; parameter->choices[i]; i++) {
        if (pg_strcasecmp(given, parameter->choices[i]) == 0)
            return i;
        appendStringInfo(&listed, "%s'%s'",
                         i == 0                      ? ""
                         : parameter->choices[i + 1] ? ", "
                                                     : " or ",
                         parameter->choices[i]);
    }
    BAD_ARGUMENT(psprintf("Pass %s.", listed.data), "unknown %s \"%s\"", parameter->name, given);
}
