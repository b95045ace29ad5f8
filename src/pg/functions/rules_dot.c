/* rules_dot: rules as a Graphviz graph, with a box for each side and an arrow for each rule. */
#include "pg/common/elements.h"

#include <math.h>

#include "mb/pg_wchar.h"

#include "pg/common/errors.h"

PG_FUNCTION_INFO_V1(pg_mine_rules_dot_step);
PG_FUNCTION_INFO_V1(pg_mine_rules_dot_final);

#define THINNEST_PEN 1.0
#define THICKEST_PEN 4.0

/* Graphviz refuses a quoted string of 16 kB, but joins several. */
#define LONGEST_QUOTED 4000

typedef struct Arrow {
    char *ends;
    double weight; /* NaN if NULL */
} Arrow;

/* Graphviz reads backslashes and HTML entities even in a quoted label. */
static void append_escaped(StringInfo out, const char *text, int *quoted_since)
{
    for (; *text; text++) {
        bool starts_character =
            GetDatabaseEncoding() == PG_UTF8 ? (*text & 0xC0) != 0x80 : !IS_HIGHBIT_SET(*text);

        if (out->len - *quoted_since > LONGEST_QUOTED && starts_character) {
            appendStringInfoString(out, "\" + \"");
            *quoted_since = out->len;
        }
        if (*text == '"' || *text == '\\')
            appendStringInfo(out, "\\%c", *text);
        else if (*text == '&')
            appendStringInfoString(out, "&amp;");
        else if ((unsigned char)*text < ' ')
            appendStringInfo(out, "\\\\x%02X", *text);
        else
            appendStringInfoChar(out, *text);
    }
}

static void append_side(StringInfo out, ArrayType *items)
{
    Elements elements = elements_of(items);
    int quoted_since = out->len;

    appendStringInfoChar(out, '"');
    for (int i = 0; i < elements.count; i++) {
        Datum item;

        if (i > 0)
            appendStringInfoString(out, "\\n");
        if (next_text(&elements, &item))
            append_escaped(out, TextDatumGetCString(item), &quoted_since);
    }
    appendStringInfoChar(out, '"');
}

Datum pg_mine_rules_dot_step(PG_FUNCTION_ARGS)
{
    List *arrows = PG_ARGISNULL(0) ? NIL : (List *)PG_GETARG_POINTER(0);
    MemoryContext group;
    StringInfoData ends;

    if (!AggCheckCallContext(fcinfo, &group))
        BAD_ARGUMENT("Call rules_dot.", "this function works only within an aggregate");
    if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2)) {
        initStringInfo(&ends);
        append_side(&ends, PG_GETARG_ARRAYTYPE_P(1));
        appendStringInfoString(&ends, " -> ");
        append_side(&ends, PG_GETARG_ARRAYTYPE_P(2));

        MemoryContext caller = MemoryContextSwitchTo(group);
        Arrow *arrow = palloc(sizeof *arrow);
        *arrow = (Arrow){pstrdup(ends.data), PG_ARGISNULL(3) ? NAN : PG_GETARG_FLOAT8(3)};
        arrows = lappend(arrows, arrow);
        MemoryContextSwitchTo(caller);
    }
    fcinfo->isnull = arrows == NIL;
    PG_RETURN_POINTER(arrows);
}

Datum pg_mine_rules_dot_final(PG_FUNCTION_ARGS)
{
    List *arrows = PG_ARGISNULL(0) ? NIL : (List *)PG_GETARG_POINTER(0);
    double heaviest = 0;
    StringInfoData graph;
    ListCell *cell;

    foreach (cell, arrows)
        if (isfinite(((Arrow *)lfirst(cell))->weight))
            heaviest = fmax(heaviest, ((Arrow *)lfirst(cell))->weight);
    initStringInfo(&graph);
    appendStringInfoString(
        &graph,
        "digraph rules {\n  rankdir=LR;\n"
        "  node [shape=box, style=\"rounded,filled\", fillcolor=\"#eef3f8\", fontname=Helvetica];\n"
        "  edge [color=\"#336791\", fontname=Helvetica, fontsize=11];\n");
    foreach (cell, arrows) {
        const Arrow *arrow = lfirst(cell);
        double share = arrow->weight > 0 ? fmin(arrow->weight / heaviest, 1) : 0;

        appendStringInfo(&graph, "  %s", arrow->ends);
        if (!isnan(arrow->weight))
            appendStringInfo(&graph, " [label=\"%.3g\", penwidth=%.2f]", arrow->weight,
                             THINNEST_PEN + share * (THICKEST_PEN - THINNEST_PEN));
        appendStringInfoString(&graph, ";\n");
        CHECK_FOR_INTERRUPTS();
    }
    appendStringInfoString(&graph, "}\n");
    PG_RETURN_TEXT_P(cstring_to_text_with_len(graph.data, graph.len));
}
