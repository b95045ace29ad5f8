/* Finds and checks arguments. */
#include "pg/call/arguments.h"

#include <math.h>

#include "pg/common/elements.h"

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

    for (int i = 0; i < PG_NARGS(); i++)
        if (arguments.signature->parameters[i] == parameter && !PG_ARGISNULL(i))
            return (Argument){true, PG_GETARG_DATUM(i),
                              parameter->type == ANYOID
                                  ? getBaseType(get_fn_expr_argtype(fcinfo->flinfo, i))
                                  : parameter->type};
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
