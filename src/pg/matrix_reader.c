/* Tells the layouts apart, and turns cells into ones and zeros. */
#include "pg/matrix_reader.h"

#include <math.h>

#include "utils/varbit.h"

#include "pg/errors.h"

typedef enum Layout {
    LAYOUT_PAIRS,
    LAYOUT_CELLS,
    LAYOUT_ROWS,
    LAYOUT_WIDE,
    LAYOUT_UNKNOWN,
} Layout;

#define LAYOUT_HINT                                                                                \
    "Pass layout => 'cells' for (row, column, value), or layout => 'wide' for (row, cell, cell)."
#define AMBIGUITY "these three columns could be cells or a wide table"

typedef struct CellType {
    Oid type;
    int16 length;
    bool by_value;
    char alignment;
} CellType;

typedef struct MatrixReading {
    MatrixInput *input;
    double threshold; /* NaN if not given */
    CellType *types;  /* of each column of cells, or of an array's elements */
    IdVector ones;
} MatrixReading;

static bool is_bit_string(Oid type)
{
    return type == BITOID || type == VARBITOID;
}

static CellType cell_type(Oid type, const char *where)
{
    CellType cell = {type};

    if (type != BOOLOID && !is_number_type(type))
        BAD_TYPE("Cells must be booleans or numbers. Cast them, or check the layout.",
                 "%s has cells of type %s", where, format_type_be(type));
    get_typlenbyvalalign(type, &cell.length, &cell.by_value, &cell.alignment);
    return cell;
}

static double cell_number(Call *call, Oid type, Datum value)
{
    switch (type) {
    case BOOLOID:
        return DatumGetBool(value);
    case INT2OID:
        return DatumGetInt16(value);
    case INT4OID:
        return DatumGetInt32(value);
    case INT8OID:
        return (double)DatumGetInt64(value);
    case FLOAT4OID:
        return DatumGetFloat4(value);
    case FLOAT8OID:
        return DatumGetFloat8(value);
    default: {
        MemoryContext caller = MemoryContextSwitchTo(call->scratch);
        double number = DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value));

        MemoryContextSwitchTo(caller);
        job_tick(call->owner, 200);
        return number;
    }
    }
}

static inline bool is_one(const MatrixReading *reading, double number)
{
    if (!isnan(reading->threshold))
        return number >= reading->threshold;
    if (number != 0 && number != 1 && !isnan(number))
        BAD_ARGUMENT("Pass threshold; a cell is then 1 if it is at least that.",
                     "a cell is %g, not 0 or 1, and there is no threshold", number);
    return number == 1;
}

static uint32_t *begin_ones(MatrixReading *reading, size_t width)
{
    reading->ones.count = 0;
    return VECTOR_RESERVE(reading->input->reader.call->owner, &reading->ones, width);
}

static inline void add_cell(MatrixReading *reading, uint32_t column, double number)
{
    reading->ones.data[reading->ones.count] = column;
    reading->ones.count += is_one(reading, number);
}

static void end_ones(MatrixReading *reading, Datum key)
{
    copy_ids(reader_add_list(&reading->input->reader, key, reading->ones.count)->ids,
             reading->ones.data, reading->ones.count);
}

static void add_elements(MatrixReading *reading, Elements *elements, uint32_t count)
{
    Call *call = reading->input->reader.call;
    const CellType *cell = reading->types;
    Datum value;

    begin_ones(reading, count);
    for (uint32_t column = 0; column < count; column++)
        if (next_element(elements, cell->length, cell->by_value, cell->alignment, &value))
            add_cell(reading, column, cell_number(call, cell->type, value));
    job_tick(call->owner, 5 * (size_t)count);
}

static void check_width(MatrixInput *input, uint32_t width)
{
    if (width > 0 && input->width > 0 && width != input->width)
        BAD_TYPE("Give all rows the same number of cells, with NULL for missing ones.",
                 "the rows are ragged: one has %u cells and another %u", input->width, width);
    input->width = Max(input->width, width);
}

static void read_packed_row(void *context, const Datum *values, const bool *nulls)
{
    MatrixReading *reading = context;
    Call *call = reading->input->reader.call;

    if (!reader_admits(&reading->input->reader, nulls[0]))
        return;
    reading->ones.count = 0;
    if (!nulls[1] && reading->types) {
        Elements elements = elements_of((ArrayType *)flatten_value(call, values[1]));

        check_width(reading->input, elements.count);
        add_elements(reading, &elements, elements.count);
    } else if (!nulls[1]) {
        const VarBit *bits = (const VarBit *)flatten_value(call, values[1]);

        check_width(reading->input, VARBITLEN(bits));
        begin_ones(reading, VARBITLEN(bits));
        for (int column = 0; column < VARBITLEN(bits); column++)
            add_cell(reading, column, VARBITS(bits)[column / 8] >> (7 - column % 8) & 1);
    }
    end_ones(reading, values[0]);
    MemoryContextReset(call->scratch);
}

static void read_wide_row(void *context, const Datum *values, const bool *nulls)
{
    MatrixReading *reading = context;
    Call *call = reading->input->reader.call;

    if (!reader_admits(&reading->input->reader, nulls[0]))
        return;
    begin_ones(reading, reading->input->width);
    for (uint32_t column = 0; column < reading->input->width; column++)
        if (!nulls[column + 1])
            add_cell(reading, column,
                     cell_number(call, reading->types[column].type, values[column + 1]));
    end_ones(reading, values[0]);
    MemoryContextReset(call->scratch);
}

/* Pairs have no third value, and are all ones. */
static void read_cell(void *context, const Datum *values, const bool *nulls)
{
    const MatrixReading *reading = context;
    Reader *reader = &reading->input->reader;
    uint64_t bits = 0;

    if (!reader_admits(reader, nulls[0] || nulls[1]))
        return;
    if (reading->types) {
        double number = nulls[2] ? NAN : cell_number(reader->call, reading->types->type, values[2]);

        memcpy(&bits, &number, sizeof bits);
        MemoryContextReset(reader->call->scratch);
    }
    partitions_add(reader->call->owner, &reader->partitions, values_key(&reader->keys, values[0]),
                   values_add(&reader->items, values[1]), bits);
}

/* Leaves only the ones in each row, and fails if a cell has two values. */
static void keep_ones(const MatrixReading *reading)
{
    Reader *reader = &reading->input->reader;
    const Groups *rows = &reading->input->rows;
    uint32_t *last_rows = new_id_map(reader->call->owner, reader->items.dictionary.count);
    double *numbers = NEW(reader->call->owner, double, reader->items.dictionary.count);

    for (uint32_t row = 0; row < rows->count; row++) {
        IdList *list = rows->values[row];
        uint32_t kept = 0;

        for (uint32_t i = 0; i < list->length; i++) {
            uint32_t id = list->ids[i];
            double number;

            memcpy(&number, &rows->extras[row][i], sizeof number);
            if (last_rows[id] == row && (islessgreater(number, numbers[id]) ||
                                         is_one(reading, number) != is_one(reading, numbers[id])))
                BAD_TYPE("Aggregate the values of each cell first.",
                         "the cell in row %s and column %s has two values",
                         values_key_text(&reader->keys, rows->keys[row]),
                         values_text(&reader->items, id));
            if (last_rows[id] != row || !isnan(number))
                numbers[id] = number;
            last_rows[id] = row;
            list->ids[kept] = id;
            kept += is_one(reading, number);
        }
        job_tick(reader->call->owner, 5 * (size_t)list->length);
        list->length = kept;
    }
}

static bool has_fraction(Values *numbers)
{
    for (uint32_t id = 0; numbers->type == NUMERICOID && id < numbers->dictionary.count; id++) {
        double number = cell_number(numbers->call, NUMERICOID, values_datum(numbers, id));

        MemoryContextReset(numbers->call->scratch);
        if (number != floor(number))
            return true;
    }
    return false;
}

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

static void read_wide(Call *call, MatrixReading *reading, const Source *source, int row_column)
{
    MatrixInput *input = reading->input;
    int *columns = palloc(source->column_count * sizeof *columns);

    if (source->column_count < 2)
        fail_on_shape(source, "a wide matrix needs a row id and cells",
                      "Pass a source of the shape (row, cell, cell, ...).");
    columns[0] = Max(row_column, 0);
    reading->types = palloc(source->column_count * sizeof(CellType));
    input->column_names = MemoryContextAlloc(call->context, source->column_count * sizeof(char *));
    for (int i = 0; i < source->column_count; i++) {
        if (i == columns[0])
            continue;
        reading->types[input->width] =
            cell_type(source->columns[i].type, psprintf("column \"%s\"", source->columns[i].name));
        input->column_names[input->width] =
            MemoryContextStrdup(call->context, source->columns[i].name);
        columns[++input->width] = i;
    }
    reader_init(&input->reader, call, source, columns[0], false);
    reader_run(&input->reader, source,
               (Reading){columns, source->column_count, read_wide_row, reading});
}

static void read_rows(Call *call, MatrixReading *reading, const Source *source, const int *roles)
{
    int columns[] = {roles[0], roles[2]};
    CellType cell;

    require_columns(source, columns, lengthof(columns));
    if (is_array_column(source, columns[1])) {
        cell = cell_type(source->columns[columns[1]].element_type, "the array");
        reading->types = &cell;
    } else if (!is_bit_string(source->columns[columns[1]].type)) {
        fail_on_shape(source, "the layout 'rows' needs an array or a bit string of cells",
                      "Pass value_col, or another layout.");
    }
    reader_init(&reading->input->reader, call, source, columns[0], false);
    reader_run(&reading->input->reader, source,
               (Reading){columns, lengthof(columns), read_packed_row, reading});
    reading->types = NULL;
}

static void read_cells(Call *call, MatrixReading *reading, const Source *source, int *roles,
                       bool has_values, bool is_guess)
{
    Reader *reader = &reading->input->reader;
    CellType cell;

    require_columns(source, roles, 2 + has_values);

    Oid second = source->columns[roles[1]].type;
    if (is_guess && (second == BOOLOID || is_float_type(second)))
        fail_on_shape(source, AMBIGUITY, LAYOUT_HINT);
    if (has_values) {
        cell = cell_type(source->columns[roles[2]].type,
                         psprintf("column \"%s\"", source->columns[roles[2]].name));
        reading->types = &cell;
    }
    reader_init(reader, call, source, roles[0], has_values);
    reader_init_values(reader, &reader->items, &source->columns[roles[1]], false);
    reader_run(reader, source, (Reading){roles, 2 + has_values, read_cell, reading});
    reading->types = NULL;
}

static void read_source(Call *call, MatrixReading *reading, Argument matrix)
{
    static const char *const layouts[] = {"pairs", "cells", "rows", "wide", NULL};
    FunctionCallInfo fcinfo = call->fcinfo;
    MatrixInput *input = reading->input;
    Layout given = choice_argument(fcinfo, "layout", layouts, LAYOUT_UNKNOWN);
    Source source = source_open(matrix, "matrix");
    int roles[] = {column_from_argument(fcinfo, &source, "row_col"),
                   column_from_argument(fcinfo, &source, "column_col"),
                   column_from_argument(fcinfo, &source, "value_col")};
    Layout layout = given == LAYOUT_UNKNOWN ? guess_layout(&source, roles) : given;
    bool could_be_wide =
        layout != given && layout == LAYOUT_CELLS && roles[1] == NO_COLUMN && roles[2] == NO_COLUMN;

    if ((roles[1] != NO_COLUMN && layout >= LAYOUT_ROWS) ||
        (roles[2] != NO_COLUMN && (layout == LAYOUT_PAIRS || layout == LAYOUT_WIDE)))
        BAD_ARGUMENT("Leave the argument out, or pass another layout.",
                     "the layout '%s' has no use for %s", layouts[layout],
                     roles[1] != NO_COLUMN && layout >= LAYOUT_ROWS ? "column_col" : "value_col");
    if (layout == LAYOUT_WIDE)
        read_wide(call, reading, &source, roles[0]);
    else if (layout == LAYOUT_ROWS)
        read_rows(call, reading, &source, roles);
    else
        read_cells(call, reading, &source, roles, layout == LAYOUT_CELLS, could_be_wide);
    input->rows = reader_finish(
        &input->reader,
        (Finishing){
            true, REFUSE_REPEATS,
            "In the layouts 'rows' and 'wide' each row id comes once. Check layout and row_col."});

    bool ids_are_unique = input->rows.count > 0 &&
                          (int64)input->rows.count == call->record.rows_read - call->skipped_rows;
    if (could_be_wide && is_number_type(input->reader.items.type) &&
        (ids_are_unique || has_fraction(&input->reader.items)))
        fail_on_shape(&source, AMBIGUITY, LAYOUT_HINT);
    source_close();
    if (layout == LAYOUT_CELLS)
        keep_ones(reading);
}

static void read_array(Call *call, MatrixReading *reading, ArrayType *array)
{
    CellType cell = cell_type(getBaseType(ARR_ELEMTYPE(array)), "the array");
    Elements elements = elements_of(array);
    MatrixInput *input = reading->input;

    if (elements.count > 0 && ARR_NDIM(array) != 2)
        BAD_TYPE("Pass an array of rows, as in ARRAY[[1, 0], [1, 1]].",
                 "the matrix has %d dimensions, not 2", ARR_NDIM(array));
    reading->types = &cell;
    input->width = elements.count > 0 ? ARR_DIMS(array)[1] : 0;
    reader_init(&input->reader, call, NULL, NO_COLUMN, false);
    while (elements.index < elements.count && reader_admits(&input->reader, false)) {
        add_elements(reading, &elements, input->width);
        end_ones(reading, 0);
        MemoryContextReset(call->scratch);
    }
    input->rows = reader_finish(&input->reader, (Finishing){0});
    reading->types = NULL;
}

void read_matrix(Call *call, MatrixInput *input)
{
    MatrixReading reading = {input,
                             float_argument(call->fcinfo, "threshold", -INFINITY, INFINITY, NAN)};
    Argument matrix = argument_named(call->fcinfo, "matrix");

    *input = (MatrixInput){0};
    if (matrix.is_given && type_is_array(matrix.type))
        read_array(call, &reading, DatumGetArrayTypeP(matrix.value));
    else
        read_source(call, &reading, matrix);
}
