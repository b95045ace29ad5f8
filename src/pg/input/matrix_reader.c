/* Tells the layouts apart, and leaves only the ones of a matrix that comes as cells. */
#include "pg/input/matrix_reader.h"

#include <math.h>

#include "pg/common/errors.h"

/*
 * How rows spell a matrix: PAIRS is (row, column) for each one, CELLS is (row, column, value), ROWS
 * is (row, array or bit string), and WIDE is (row, cell, cell, ...).
 */
typedef enum Layout {
    LAYOUT_UNKNOWN = -1,
    LAYOUT_PAIRS,
    LAYOUT_CELLS,
    LAYOUT_ROWS,
    LAYOUT_WIDE,
} Layout;

#define LAYOUT_HINT                                                                                \
    "Pass layout => 'cells' for (row, column, value), or layout => 'wide' for (row, cell, cell)."
#define AMBIGUITY "these three columns could be cells or a wide table"

/* `roles` has the columns that row_col, column_col and value_col name. */
static Layout guess_layout(const Source *source, const int *roles)
{
    int last = roles[2] != NO_COLUMN       ? roles[2]
               : source->column_count == 2 ? roles[0] != 1
                                           : NO_COLUMN;

    if (roles[1] != NO_COLUMN)
        return roles[2] != NO_COLUMN || (roles[0] == NO_COLUMN && source->column_count == 3)
                   ? LAYOUT_CELLS
                   : LAYOUT_PAIRS;
    if (last != NO_COLUMN &&
        (is_array_column(source, last) || is_bit_string(source->columns[last].type)))
        return LAYOUT_ROWS;
    if (roles[2] != NO_COLUMN || source->column_count == 3)
        return LAYOUT_CELLS;
    return source->column_count > 3 ? LAYOUT_WIDE : LAYOUT_PAIRS;
}

static void require_columns(const Source *source, int *roles, int count)
{
    if (!fill_by_position(source, roles, count))
        fail_on_shape(
            source, "cannot tell which columns hold the matrix",
            "Pass layout, row_col, column_col and value_col, or a source of the shape (row, "
            "column), (row, column, value), (row, cells[]) or (row, cell, cell, cell, ...).");
}

#define REPEAT_HINT                                                                                \
    "In the layouts 'rows' and 'wide' each row id comes once. Check layout and row_col."

/* Takes every column but the row id as a cell, labelled by its name. */
static void read_wide(Call *call, const Source *source, ReadRequest request)
{
    const char **names = MemoryContextAlloc(call->context, source->column_count * sizeof *names);

    if (source->column_count < 2)
        fail_on_shape(source, "a wide matrix needs a row id and cells",
                      "Pass a source of the shape (row, cell, cell, ...).");
    request.key_column = Max(request.key_column, 0);
    give_role(source, request.key_column, "row");
    request.shape = CELL_COLUMNS;

    request.repeat_hint = REPEAT_HINT;
    for (int i = 0; i < source->column_count; i++) {
        if (i == request.key_column)
            continue;
        names[request.attribute_count] =
            MemoryContextStrdup(call->context, source->columns[i].name);
        give_role(source, i, "cell");
        request_attribute(&request, i, ROLE_CELL);
    }
    read_input(call, source, request, (ShardUse){0});
    call->input.items.names = names;
}

static void read_rows(Call *call, const Source *source, int value_column, ReadRequest request)
{
    int columns[] = {request.key_column, value_column};

    require_columns(source, columns, lengthof(columns));
    if (!is_array_column(source, columns[1]) && !is_bit_string(source->columns[columns[1]].type))
        fail_on_shape(source, "the layout 'rows' needs an array or a bit string of cells",
                      "Pass value_col, or another layout.");
    give_role(source, columns[0], "row");
    give_role(source, columns[1], "cells");
    request.key_column = columns[0];
    request.item_column = columns[1];
    request.shape = is_array_column(source, columns[1]) ? CELL_ARRAY : CELL_BITS;
    request.repeat_hint = REPEAT_HINT;
    read_input(call, source, request, (ShardUse){0});
}

/* Pairs have no third value, and are all ones. */
static void read_cells(Call *call, const Source *source, int *roles, bool has_values, bool is_guess,
                       ReadRequest request)
{
    require_columns(source, roles, 2 + has_values);

    Oid second = source->columns[roles[1]].type;
    if (is_guess && (second == BOOLOID || is_float_type(second)))
        fail_on_shape(source, AMBIGUITY, LAYOUT_HINT);

    give_role(source, roles[0], "row");
    give_role(source, roles[1], "column");
    give_role(source, roles[2], "value");
    request.key_column = roles[0];
    request.item_column = roles[1];
    request.needs_item = true;
    request_attribute(&request, roles[2], ROLE_CELL);
    request.form = has_values ? LISTS_AS_READ : LISTS_AS_SETS;
    read_input(call, source, request, (ShardUse){0});
}

/* Column labels are hardly ever fractions, but measurements often are. */
static bool has_fraction(Values *numbers)
{
    for (uint32_t id = numbers->first; numbers->field.type == NUMERICOID && id < numbers->end;
         id++) {
        MemoryContext caller = MemoryContextSwitchTo(numbers->space.scratch);
        double number = cell_number(NUMERICOID, values_datum(numbers, id));

        MemoryContextSwitchTo(caller);
        MemoryContextReset(numbers->space.scratch);
        job_tick(numbers->space.owner, 200);
        if (number != floor(number))
            return true;
    }
    return false;
}

/* Whether three columns that were read as (row, column, value) look like a row id and two cells. */
static bool looks_wide(Input *input)
{
    int64 rows = (int64)input->dataset.count;
    bool ids_are_unique = rows > 0 && rows == input->counts.rows - input->counts.skipped;

    return is_number_type(input->items.field.type) &&
           (ids_are_unique || has_fraction(&input->items));
}

/* Fails if a cell has two values. Of a binary matrix, it then leaves each one once in its row. */
static void settle_cells(Input *input, const ReadRequest *request)
{
    Worker *owner = input->space.owner;
    const Dataset *cells = &input->dataset;
    Column values = dataset_attribute(cells, ROLE_CELL);
    double threshold = request->keeps_cells ? -INFINITY : request->threshold;
    uint32_t *last_rows = new_id_map(owner, cells->id_count);
    double *numbers = NEW(owner, double, cells->id_count);
    uint64_t *ones = NEW_ZEROED(owner, uint64_t, words_for(dataset_start(cells, cells->count)));

    for (uint32_t row = 0; row < cells->count; row++) {
        for (size_t entry = dataset_start(cells, row); entry < dataset_start(cells, row + 1);
             entry++) {
            uint32_t id = (uint32_t)column_at(cells->columns[ITEM_COLUMN], entry);
            uint64_t bits = column_at(values, entry);
            bool is_repeat = last_rows[id] == row;
            double number;

            memcpy(&number, &bits, sizeof number);

            bool is_one = cell_is_one(threshold, number);
            if (is_repeat && (islessgreater(number, numbers[id]) ||
                              is_one != cell_is_one(threshold, numbers[id])))
                BAD_TYPE("Aggregate the values of each cell first.",
                         "the cell in row %s and column %s has two values",
                         list_key_text(input, row), values_text(&input->items, id));
            if (!is_repeat || !isnan(number))
                numbers[id] = number;
            last_rows[id] = row;
            if (is_one && !is_repeat)
                set_bit(ones, entry);
            job_tick(owner, 5);
        }
    }
    if (!request->keeps_cells) {
        dataset_replace(owner, &input->dataset, dataset_without(cells, ROLE_CELL));
        dataset_replace(owner, &input->dataset, dataset_mask(owner, cells, ones));
    }
    job_free(owner, last_rows);
    job_free(owner, numbers);
    job_free(owner, ones);
}

/* Picks the layout, refuses arguments that do not go with it, and reads the matrix. */
static void read_layout(Call *call, ReadRequest request)
{
    Layout given = choice_argument(call->arguments, &layout_parameter);
    Source source = source_open(call->arguments, &matrix_parameter);
    int roles[] = {column_from_argument(call->arguments, &source, &row_col_parameter),
                   column_from_argument(call->arguments, &source, &column_col_parameter),
                   column_from_argument(call->arguments, &source, &value_col_parameter)};
    Layout layout = given == LAYOUT_UNKNOWN ? guess_layout(&source, roles) : given;
    bool could_be_wide =
        layout != given && layout == LAYOUT_CELLS && roles[1] == NO_COLUMN && roles[2] == NO_COLUMN;

    if ((roles[1] != NO_COLUMN && layout >= LAYOUT_ROWS) ||
        (roles[2] != NO_COLUMN && (layout == LAYOUT_PAIRS || layout == LAYOUT_WIDE)))
        BAD_ARGUMENT("Leave the argument out, or pass another layout.",
                     "the layout '%s' has no use for %s", layout_parameter.choices[layout],
                     roles[1] != NO_COLUMN && layout >= LAYOUT_ROWS ? "column_col" : "value_col");
    if (layout == LAYOUT_PAIRS && request.keeps_cells)
        fail_on_shape(&source, "the matrix has no values",
                      "Pass a source of the shape (row, column, value), (row, cells[]) or (row, "
                      "cell, cell, cell, ...).");
    request.key_column = roles[0];
    if (layout == LAYOUT_WIDE)
        read_wide(call, &source, request);
    else if (layout == LAYOUT_ROWS)
        read_rows(call, &source, roles[2], request);
    else
        read_cells(call, &source, roles, layout == LAYOUT_CELLS, could_be_wide, request);
    if (could_be_wide && looks_wide(&call->input))
        fail_on_shape(&source, AMBIGUITY, LAYOUT_HINT);
    source_close();
    if (layout == LAYOUT_CELLS)
        settle_cells(&call->input, &request);
}

/*
 * Rows are numbered in the order of their ids, so the result does not depend on the order of
 * reading.
 */
static void sort_rows(Input *input)
{
    Worker *owner = input->space.owner;
    Dataset unsorted = input->dataset;
    uint32_t *order = NEW(owner, uint32_t, unsorted.count);

    fill_with_indexes(order, (uint32_t)unsorted.count);
    values_sort(&input->keys, order, unsorted.count);

    dataset_replace(owner, &input->dataset,
                    dataset_select(owner, &unsorted, (IdSpan){order, (uint32_t)unsorted.count}));
    values_bind_keys(&input->keys, input->dataset.keys, input->dataset.count);

    job_free(owner, order);
}

void read_matrix(Call *call, bool keeps_cells)
{
    ReadRequest request = {.threshold = float_argument(call->arguments, &threshold_parameter),
                           .keeps_cells = keeps_cells,
                           .keeps_keys = true};
    Argument matrix = any_argument(call->arguments, &matrix_parameter);

    if (matrix.is_given && type_is_array(matrix.type) && !is_row_array(matrix.type)) {
        read_cell_array(&call->input, DatumGetArrayTypeP(matrix.value), &request);
    } else {
        read_layout(call, request);
        sort_rows(&call->input);
    }
}
