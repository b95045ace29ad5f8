/*
 * A subquery or an array of rows as a source. The reader's queries are text, in which both go by
 * the name of an ephemeral relation. An array's rows are stored under that name. A subquery takes
 * the relation's place once such a query is analyzed, and so is planned together with it.
 */
#include "pg/reader/source.h"

#include "catalog/pg_collation.h"
#include "nodes/makefuncs.h"
#include "utils/typcache.h"

#include "pg/common/elements.h"

#define RELATION_NAME "mine_source"

static TupleDesc fields_of(HeapTupleHeader row)
{
    return lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row),
                                       HeapTupleHeaderGetTypMod(row));
}

/* The array's type has its columns, or else its first row. */
static TupleDesc columns_of(ArrayType *array)
{
    Oid type = getBaseType(ARR_ELEMTYPE(array));
    Datum row;

    if (type != RECORDOID)
        return lookup_rowtype_tupdesc_copy(type, -1);
    for (Elements rows = elements_of(array); rows.index < rows.count;)
        if (next_element(&rows, -1, false, TYPALIGN_DOUBLE, &row))
            return fields_of(DatumGetHeapTupleHeader(row));
    BAD_TYPE(
        "Write the source as ARRAY(SELECT (a, b) FROM ...), or cast it to an array of a table's "
        "row type.",
        "cannot tell the columns of an array that has no rows");
}

/* A quoted literal in a row has no type yet, and becomes text. */
static Oid stored_type(Oid type)
{
    return type == UNKNOWNOID ? TEXTOID : type;
}

static TupleDesc stored_columns(TupleDesc fields)
{
    List *columns = NIL;

    for (int i = 0; i < fields->natts; i++) {
        Form_pg_attribute field = TupleDescAttr(fields, i);
        Oid collation = field->atttypid == UNKNOWNOID ? DEFAULT_COLLATION_OID : field->attcollation;

        if (!field->attisdropped)
            columns = lappend(
                columns,
                makeTargetEntry((Expr *)makeNullConst(stored_type(field->atttypid), -1, collation),
                                (AttrNumber)(list_length(columns) + 1), NameStr(field->attname),
                                false));
    }
    return ExecTypeFromTL(columns);
}

/* Each row of an array of records has a type of its own, which need not be that of the others. */
static void take_fields(HeapTupleHeader row, TupleDesc columns, Datum *values, bool *nulls)
{
    TupleDesc fields =
        lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));
    HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};
    int count = 0;
    bool agrees = true;

    heap_deform_tuple(&tuple, fields, values, nulls);
    for (int i = 0; agrees && i < fields->natts; i++) {
        Oid type = TupleDescAttr(fields, i)->atttypid;

        if (TupleDescAttr(fields, i)->attisdropped)
            continue;
        agrees = count < columns->natts &&
                 (nulls[i] || stored_type(type) == TupleDescAttr(columns, count)->atttypid);
        values[count] = type == UNKNOWNOID && !nulls[i]
                            ? CStringGetTextDatum(DatumGetCString(values[i]))
                            : values[i];
        nulls[count++] = nulls[i];
    }
    ReleaseTupleDesc(fields);
    if (!agrees || count != columns->natts)
        BAD_TYPE("Cast the fields of all rows to the same types.",
                 "the rows of the array differ in their columns");
}

/* The rows were in memory already, so they stay there. A NULL row has NULL in all its columns. */
static Tuplestorestate *store_rows(ArrayType *array, TupleDesc columns)
{
    Tuplestorestate *store = tuplestore_begin_heap(false, false, MAX_KILOBYTES);
    Datum *values = palloc(MaxTupleAttributeNumber * sizeof *values);
    bool *nulls = palloc(MaxTupleAttributeNumber * sizeof *nulls);
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "pg_mine row", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    Datum row;

    for (Elements rows = elements_of(array); rows.index < rows.count; MemoryContextReset(scratch)) {
        if (next_element(&rows, -1, false, TYPALIGN_DOUBLE, &row))
            take_fields(DatumGetHeapTupleHeader(row), columns, values, nulls);
        else
            memset(nulls, true, columns->natts * sizeof *nulls);
        tuplestore_putvalues(store, columns, values, nulls);
        CHECK_FOR_INTERRUPTS();
    }
    MemoryContextSwitchTo(caller);
    return store;
}

Source source_open_rows(CarriedRows rows)
{
    connect_to_spi();

    EphemeralNamedRelation relation = palloc0(sizeof *relation);
    Source source = {.query = "TABLE " RELATION_NAME, .rows = {create_queryEnv(), rows.subquery}};

    relation->md.name = RELATION_NAME;
    relation->md.enrtype = ENR_NAMED_TUPLESTORE;
    relation->md.tupdesc = rows.columns ?: stored_columns(columns_of(rows.array));
    if (rows.array) {
        relation->md.enrtuples = elements_of(rows.array).count;
        relation->reldata = store_rows(rows.array, relation->md.tupdesc);
    }
    SPI_register_relation(relation);
    register_ENR(source.rows.environment, relation);
    describe_columns(&source, relation->md.tupdesc);
    return source;
}
