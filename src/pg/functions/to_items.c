/* to_items and one_hot_items: a wide row as a basket. */
#include "pg/common/advice.h"
#include "pg/common/errors.h"
#include "pg/common/numerics.h"
#include "pg/common/value_text.h"

#include <ctype.h>
#include <math.h>

#include "access/htup_details.h"
#include "parser/parse_coerce.h"
#include "utils/typcache.h"

PG_FUNCTION_INFO_V1(pg_mine_to_items);
PG_FUNCTION_INFO_V1(pg_mine_one_hot_items);

/* The item that a column gives for a value that is not NULL, or NULL if it gives none. */
typedef const char *(*ItemFunction)(const char *name, TextWriter *writer, Datum value);

/* Kept between calls. A row type can change meanwhile, so each use checks the writer's type. */
typedef struct ColumnWriters {
    int count;
    TextWriter each[];
} ColumnWriters;

static TextWriter *writers_for(FmgrInfo *function, int width)
{
    ColumnWriters *writers = function->fn_extra;

    if (!writers || writers->count < width) {
        function->fn_extra =
            MemoryContextAllocZero(function->fn_mcxt, sizeof *writers + width * sizeof(TextWriter));
        if (writers)
            pfree(writers);
        writers = function->fn_extra;
        writers->count = width;
    }
    return writers->each;
}

static Datum row_items(FunctionCallInfo fcinfo, ItemFunction item_of_column)
{
    HeapTupleHeader row = PG_GETARG_HEAPTUPLEHEADER(0);
    TupleDesc columns =
        lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));
    TextWriter *writers = writers_for(fcinfo->flinfo, columns->natts);
    HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};
    Datum *values = palloc(columns->natts * sizeof *values);
    bool *nulls = palloc(columns->natts * sizeof *nulls);
    int count = 0;

    heap_deform_tuple(&tuple, columns, values, nulls);
    for (int i = 0; i < columns->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(columns, i);

        if (column->attisdropped || nulls[i])
            continue;
        if (writers[i].type != column->atttypid)
            text_writer_init(&writers[i], column->atttypid, fcinfo->flinfo->fn_mcxt);

        const char *item = item_of_column(NameStr(column->attname), &writers[i], values[i]);
        if (item)
            values[count++] = CStringGetTextDatum(item);
    }
    ReleaseTupleDesc(columns);
    PG_RETURN_ARRAYTYPE_P(construct_array(values, count, TEXTOID, -1, false, TYPALIGN_INT));
}

static const char *name_and_value(const char *name, TextWriter *writer, Datum value)
{
    if (writer->base_type != BOOLOID)
        return psprintf("%s=%s", name, value_text(writer, value));
    return DatumGetBool(value) ? name : NULL;
}

Datum pg_mine_to_items(PG_FUNCTION_ARGS)
{
    return row_items(fcinfo, name_and_value);
}

/* As the boolean type's input function reads it. */
static bool parse_flag(const char *column, const char *text)
{
    const char *word = text;
    size_t length = strlen(text);
    bool value;

    for (; length > 0 && isspace((unsigned char)*word); length--)
        word++;
    while (length > 0 && isspace((unsigned char)word[length - 1]))
        length--;
    if (!parse_bool_with_len(word, length, &value))
        FAIL(ERRCODE_INVALID_TEXT_REPRESENTATION,
             "Cast a column of numbers to numeric, turn blanks into NULL with nullif, and leave "
             "any other column out of the record.",
             "column \"%s\" holds %s, which is no boolean", column, cited(text));
    return value;
}

/* Whether values of this type can stand for yes and no, as a date or a uuid cannot. */
static bool may_spell_flag(Oid type)
{
    TYPCATEGORY category = TypeCategory(type);

    return category == TYPCATEGORY_STRING || category == TYPCATEGORY_ENUM ||
           category == TYPCATEGORY_BITSTRING || type == CHAROID || type == JSONOID ||
           type == JSONBOID || type == UNKNOWNOID;
}

/* NaN is how a data frame saves a missing cell, and is neither less nor greater than 0. */
static bool is_hot(const char *column, TextWriter *writer, Datum value)
{
    switch (writer->base_type) {
    case BOOLOID:
        return DatumGetBool(value);
    case INT2OID:
        return DatumGetInt16(value) != 0;
    case INT4OID:
        return DatumGetInt32(value) != 0;
    case INT8OID:
        return DatumGetInt64(value) != 0;
    case FLOAT4OID:
        return islessgreater(DatumGetFloat4(value), 0);
    case FLOAT8OID:
        return islessgreater(DatumGetFloat8(value), 0);
    case NUMERICOID:
        return !numeric_is_nan(DatumGetNumeric(value)) && numeric_sign_of(value) != 0;
    default:
        return may_spell_flag(writer->base_type) && parse_flag(column, value_text(writer, value));
    }
}

static const char *name_if_hot(const char *name, TextWriter *writer, Datum value)
{
    return is_hot(name, writer, value) ? name : NULL;
}

Datum pg_mine_one_hot_items(PG_FUNCTION_ARGS)
{
    return row_items(fcinfo, name_if_hot);
}
