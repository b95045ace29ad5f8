/* A call's lines in EXPLAIN ANALYZE. */
#include "pg/output/run_record.h"

RunRecord last_run;

/* In the notation of pg_mine.debug_force. A call with nothing to choose has no such line. */
static void explain_plan(const uint8_t *plan, ExplainState *out)
{
    StringInfoData text;

    initStringInfo(&text);
    for (Choice choice = 0; choice < CHOICE_COUNT; choice++) {
        if (plan[choice] == UNDECIDED)
            continue;
        appendStringInfo(&text, "%s%s", text.len > 0 ? ", " : "", choice_names[choice].name);
        if (choice < FIRST_SWITCH)
            appendStringInfo(&text, "=%s", choice_names[choice].values[plan[choice] - 1]);
    }
    if (text.len > 0)
        ExplainPropertyText("Mining Plan", text.data, out);
}

void explain_run(const Explanation *explanation, ExplainState *out)
{
    const RunRecord *run = &explanation->run;

    if (explanation->source) {
        ExplainPropertyText("Source", explanation->source, out);
        ExplainPropertyText("Columns", explanation->roles, out);
    }
    if (explanation->index)
        ExplainPropertyText("Index", explanation->index, out);
    if (run->shards[0])
        ExplainPropertyText("Shards", run->shards, out);
    ExplainPropertyInteger("Rows Read", NULL, run->rows_read, out);
    ExplainPropertyInteger("Total", NULL, run->total, out);
    if (run->needed_count > 0)
        ExplainPropertyInteger("Count Needed", NULL, run->needed_count, out);
    ExplainPropertyText("Device", run->used_gpu ? "gpu" : "cpu", out);
    ExplainPropertyText("Algorithm", run->algorithm, out);
    explain_plan(run->plan, out);
    ExplainPropertyInteger("Threads", NULL, run->threads, out);
    if (out->timing) {
        ExplainPropertyFloat("Reading Time", "ms", run->read_ms, 3, out);
        ExplainPropertyFloat("Mining Time", "ms", run->mine_ms, 3, out);
        ExplainPropertyFloat("Writing Time", "ms", run->emit_ms, 3, out);
    }
    ExplainPropertyInteger("Peak Memory", "kB", (int64)divide_up(run->peak_bytes, KILOBYTE), out);
}
