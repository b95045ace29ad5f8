/*
 * A statement may call a miner for each of its rows. It is known by its start time and its portal,
 * since the statements of one message share the time, and a cursor's portal outlives its statement.
 */
#include "pg/common/advice.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"

#define MOST_CITED_BYTES 80

static uint32 given;
static TimestampTz given_in;

static void forget(void *unused)
{
    given = 0;
}

bool advice_is_due(Advice advice)
{
    uint32 own = 1U << advice;

    if (given_in != GetCurrentStatementStartTimestamp())
        given = 0;
    return !(given & (advice == HIGH_THRESHOLD ? 2 * own - 1 : own));
}

void advise(Advice advice, const char *message, const char *hint)
{
    if (!advice_is_due(advice))
        return;
    if (given == 0 && PortalContext) {
        MemoryContextCallback *callback = MemoryContextAllocZero(PortalContext, sizeof *callback);

        callback->func = forget;
        MemoryContextRegisterResetCallback(PortalContext, callback);
    }
    given |= 1U << advice;
    given_in = GetCurrentStatementStartTimestamp();
    ereport(NOTICE, errmsg("%s", message), errhint("%s", hint), errhidecontext(true));
}

char *cited(const char *text)
{
    int length = pg_mbcliplen(text, (int)strlen(text), MOST_CITED_BYTES);

    return psprintf("\"%.*s%s\"", length, text, text[length] ? "..." : "");
}
