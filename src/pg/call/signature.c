/* Reads a declaration from pg_proc, once for each place that a query calls it from. */
#include "pg/call/signature.h"

#include "catalog/pg_proc.h"
#include "utils/syscache.h"

#include "pg/common/errors.h"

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
