/* Every error that pg_mine raises has a SQLSTATE and a hint. */
#pragma once

#include "pg/common/compat.h"

#include "runtime/job.h"

#define FAIL(code, hint, ...)                                                                      \
    ereport(ERROR, errcode(code), errmsg(__VA_ARGS__), errhint("%s", hint))
#define BAD_ARGUMENT(hint, ...) FAIL(ERRCODE_INVALID_PARAMETER_VALUE, hint, __VA_ARGS__)
#define BAD_TYPE(hint, ...) FAIL(ERRCODE_DATATYPE_MISMATCH, hint, __VA_ARGS__)
#define FAIL_AS_MISDECLARED()                                                                      \
    BAD_TYPE("Run ALTER EXTENSION pg_mine UPDATE.",                                                \
             "the function's declaration does not match the pg_mine library")

_Noreturn void fail_on_damaged_index(const char *name);

#define SMALLER_SOURCE_HINT "Pass a smaller source"

/*
 * For a limit, `narrowing` begins the hint with what the caller could change to stay below it, and
 * `where` ends the message. `threshold` tells what that came to, and may be NULL.
 */
_Noreturn void fail_as_job_did(const Job *job, const char *narrowing, const char *where,
                               const char *threshold);
