/* Decides each column's use, and builds the one query that reads them. */
#include "pg/input/wide_source.h"

#include "pg/input/conditions.h"
#include "pg/reader/order_keys.h"

/* The query's columns keep the source's order, so that a scan of all needs no projection. */
typedef struct Selection {
    Source source;
    int *source_columns; /* those that the inner query selects, as c0, c1 and so on */
    int source_count;
    WideColumn *columns;
    int count;
    StringInfoData list;
    const char *filter;
} Selection;

/* For each of the source's columns, whether an argument names it. */
static bool *named_columns(Arguments arguments, const Source *source, const Parameter *parameter)
{
    bool *is_named = palloc0(source->column_count * sizeof *is_named);
    ArrayType *array = array_argument(arguments, parameter);
    const char *hint = psprintf("Give %s the exact names of columns.", parameter->name);
    Datum name;

    for (Elements names = array ? elements_of(array) : (Elements){0}; names.index < names.count;) {
        if (!next_text(&names, &name))
            BAD_ARGUMENT(hint, "%s must not contain NULL", parameter->name);

        /* A name that several columns have stands for all of them. */
        const char *wanted = TextDatumGetCString(name);
        bool is_found = false;
        for (int i = 0; i < source->column_count; i++)
            if (strcmp(source->columns[i].name, wanted) == 0)
                is_found = is_named[i] = true;
        if (!is_found)
            is_named[column_named(source, wanted, hint)] = true;
    }
    return is_named;
}

static void select_column(Selection *selection, WideColumn column, const char *expression)
{
    appendStringInfo(&selection->list, "%s%s", selection->count > 0 ? ", " : "", expression);
    selection->columns[selection->count++] = column;
}

static void select_measure(Arguments arguments, Selection *selection, const Measure *measure,
                           SourceColumn column, const char *alias)
{
    const char *one = measure->one ? text_argument(arguments, measure->one) : NULL;
    const char *expression = one ? equality_text(&column, alias, one, measure->one->name) : alias;

    if (measure->zero) {
        const char *zero = text_argument(arguments, measure->zero);

        if (!one || !zero)
            BAD_ARGUMENT("Pass the two values to compare, as text.", "%s and %s must not be NULL",
                         measure->zero->name, measure->one->name);
        zero = equality_text(&column, alias, zero, measure->zero->name);
        if (strcmp(zero, expression) == 0)
            BAD_ARGUMENT("Pass two different values.", "%s and %s are the same",
                         measure->zero->name, measure->one->name);
        selection->filter = psprintf("%s OR %s", zero, expression);
    }
    if (one)
        column = (SourceColumn){column.name, BOOLOID};
    if (!is_number_type(column.type) && (column.type != BOOLOID || measure->is_weight))
        fail_on_shape(&selection->source,
                      psprintf("%s must name a column of numbers%s", measure->parameter->name,
                               measure->is_weight ? "" : " or booleans"),
                      measure->one
                          ? "Cast the column to numeric, or pass one of its values as label."
                          : "Cast the column to numeric.");
    select_column(selection, (WideColumn){column, WIDE_MEASURE}, expression);
}

/* Why no condition could be written on a column, or NULL. */
static const char *obstacle(const Source *source, const SourceColumn *column)
{
    if (!is_comparable(column))
        return psprintf("values of type %s cannot be compared", format_type_be(column->type));
    for (const SourceColumn *other = source->columns;
         other < source->columns + source->column_count; other++)
        if (other != column && strcmp(other->name, column->name) == 0)
            return "several columns have that name";
    return NULL;
}

/* `places` gets each measure's place among the selected columns. */
static void select_columns(Arguments arguments, Selection *selection, const Measure *measures,
                           int *places, int measure_count)
{
    const Source *source = &selection->source;
    const bool *is_ignored = named_columns(arguments, source, &ignoring_parameter);
    const bool *is_categorical = named_columns(arguments, source, &categorical_parameter);
    int *measured = palloc(measure_count * sizeof *measured);

    for (int m = 0; m < measure_count; m++) {
        measured[m] = places[m] = column_from_argument(arguments, source, measures[m].parameter);
        if (measured[m] == NO_COLUMN && measures[m].is_required)
            BAD_ARGUMENT("Pass the name of one of the source's columns.", "%s must not be NULL",
                         measures[m].parameter->name);
        give_role(source, measured[m], measures[m].role);
    }
    for (int i = 0; i < source->column_count; i++) {
        const SourceColumn *column = &source->columns[i];
        const char *alias = psprintf("c%d", selection->source_count);
        int selected = selection->count;

        for (int m = 0; m < measure_count; m++) {
            if (measured[m] == i) {
                places[m] = selection->count;
                select_measure(arguments, selection, &measures[m], *column, alias);
            }
        }
        if (!column->role && !is_ignored[i]) {
            const char *reason = obstacle(source, column);
            bool is_ordered = has_order_keys(column->type) && !is_categorical[i];

            if (reason)
                ereport(NOTICE, errmsg("left out column \"%s\", as %s", column->name, reason),
                        errhint("Cast or rename it in the source, or name it in ignoring."));
            else
                select_column(selection,
                              (WideColumn){*column, is_ordered ? WIDE_ORDERED : WIDE_LABELS},
                              alias);
        }
        if (selection->count > selected)
            selection->source_columns[selection->source_count++] = i;
    }
}

static void take_numbers(Measure *measure, const WideColumn *column, bool has_rows)
{
    measure->numbers = column->numbers;
    measure->least = has_rows ? key_number(column->source.type, column->keys.least) : NAN;
    measure->most = has_rows ? key_number(column->source.type, column->keys.most) : NAN;
    if (has_rows && !(isfinite(measure->least) && isfinite(measure->most)))
        BAD_ARGUMENT("Filter those rows out, or give them NULL.",
                     "the %s \"%s\" has a value that is NaN or infinite", measure->role,
                     column->source.name);
    if (measure->is_weight && measure->least < 0)
        BAD_ARGUMENT("Filter those rows out, or give them NULL.",
                     "the weight \"%s\" has a negative value", column->source.name);
}

WideSource read_wide_source(Call *call, Measure *measures, int measure_count, uint32_t min_count)
{
    Selection selection = {source_open(call->arguments, &source_parameter)};
    const Source *source = &selection.source;
    int *places = palloc(measure_count * sizeof *places);

    selection.source_columns = palloc(source->column_count * sizeof(int));
    selection.columns = NEW(call->owner, WideColumn, source->column_count + measure_count);
    initStringInfo(&selection.list);
    select_columns(call->arguments, &selection, measures, places, measure_count);
    explain_source(call, source);

    /* The source's own descriptions end with it. */
    for (WideColumn *column = selection.columns; column < selection.columns + selection.count;
         column++)
        column->source.name = MemoryContextStrdup(call->context, column->source.name);

    const char *query =
        psprintf("SELECT %s FROM (%s) AS source WHERE %s", selection.list.data,
                 source_select(source, selection.source_columns, selection.source_count),
                 selection.filter ?: "true");
    BinnedTable table =
        read_wide_table(&call->input, source, query, selection.columns, selection.count, min_count);
    for (int m = 0; m < measure_count; m++)
        if (places[m] != NO_COLUMN)
            take_numbers(&measures[m], &selection.columns[places[m]], table.row_count > 0);
    source_close();

    /* As in an aggregate, a row without its measure is left out in silence. */
    call->input.counts.skipped = 0;
    call->input.dataset.count = table.row_count;
    return (WideSource){table, selection.columns};
}
