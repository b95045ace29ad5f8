/* Finds and checks arguments. */
#include "pg/arguments.h"

#include <math.h>

#include "catalog/pg_proc.h"
#include "parser/parse_coerce.h"
#include "utils/syscache.h"

#include "pg/errors.h"

typedef struct Signature {
    Oid *types;
    char **names;
} Signature;

static const Signature *signature_of(FmgrInfo *function)
{
    if (!function->fn_extra) {
        MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
        HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function->fn_oid));
        Signature *signature = palloc(sizeof *signature);
        char *modes;

        if (!HeapTupleIsValid(tuple))
            elog(ERROR, "cache lookup failed for function %u", function->fn_oid);
        get_func_arg_info(tuple, &signature->types, &signature->names, &modes);
        ReleaseSysCache(tuple);
        MemoryContextSwitchTo(caller);
        function->fn_extra = signature;
    }
    return function->fn_extra;
}

Argument argument_named(FunctionCallInfo fcinfo, const char *name)
{
    const Signature *signature = signature_of(fcinfo->flinfo);

    for (int i = 0; signature->names && i < PG_NARGS(); i++) {
        if (PG_ARGISNULL(i) || strcmp(signature->names[i], name) != 0)
            continue;

        Oid type = signature->types[i];
        if (type == ANYOID || IsPolymorphicType(type))
            type = getBaseType(get_fn_expr_argtype(fcinfo->flinfo, i));
        return (Argument){true, PG_GETARG_DATUM(i), type};
    }
    return (Argument){0};
}

bool function_runs(Oid function, PGFunction code)
{
    FmgrInfo info;

    fmgr_info(function, &info);
    return info.fn_addr == code;
}

char *argument_as_string(Argument argument)
{
    Oid output;
    bool is_varlena;

    if (argument.type != UNKNOWNOID && TypeCategory(argument.type) != TYPCATEGORY_STRING)
        return NULL;
    getTypeOutputInfo(argument.type, &output, &is_varlena);
    return OidOutputFunctionCall(output, argument.value);
}

char *text_argument(FunctionCallInfo fcinfo, const char *name)
{
    Argument argument = argument_named(fcinfo, name);

    return argument.is_given ? TextDatumGetCString(argument.value) : NULL;
}

ArrayType *array_argument(FunctionCallInfo fcinfo, const char *name)
{
    Argument argument = argument_named(fcinfo, name);

    return argument.is_given ? DatumGetArrayTypeP(argument.value) : NULL;
}

bool bool_argument(FunctionCallInfo fcinfo, const char *name)
{
    Argument argument = argument_named(fcinfo, name);

    return argument.is_given && DatumGetBool(argument.value);
}

int64 integer_argument(FunctionCallInfo fcinfo, const char *name, int64 least, int64 fallback)
{
    Argument argument = argument_named(fcinfo, name);

    if (!argument.is_given)
        return fallback;

    int64 value =
        argument.type == INT4OID ? DatumGetInt32(argument.value) : DatumGetInt64(argument.value);
    if (value < least)
        BAD_ARGUMENT(psprintf("Pass a larger %s, or leave it out.", name),
                     "%s must be at least %lld, not %lld", name, (long long)least,
                     (long long)value);
    return value;
}

double float_argument(FunctionCallInfo fcinfo, const char *name, double least, double most,
                      double fallback)
{
    Argument argument = argument_named(fcinfo, name);

    if (!argument.is_given)
        return fallback;

    double value = DatumGetFloat8(argument.value);
    if (isnan(value))
        BAD_ARGUMENT(psprintf("Pass a number as %s, or leave it out.", name), "%s must not be NaN",
                     name);
    if (value < least || value > most)
        BAD_ARGUMENT(isinf(most)
                         ? psprintf("Pass at least %g, or leave it out.", least)
                         : psprintf("Pass a number from %g to %g, or leave it out.", least, most),
                     "%s is out of range: %g", name, value);
    return value;
}

int choice_argument(FunctionCallInfo fcinfo, const char *name, const char *const *choices,
                    int fallback)
{
    const char *given = text_argument(fcinfo, name);
    StringInfoData listed;

    if (!given)
        return fallback;
    initStringInfo(&listed);
    for (int i = 0; choices[i]; i++) {
        if (pg_strcasecmp(given, choices[i]) == 0)
            return i;
        appendStringInfo(&listed, "%s'%s'",
                         i == 0           ? ""
                         : choices[i + 1] ? ", "
                                          : " or ",
                         choices[i]);
    }
    BAD_ARGUMENT(psprintf("Pass %s.", listed.data), "unknown %s \"%s\"", name, given);
}
