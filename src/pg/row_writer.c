/* The backend's side of the row writer. */
#include "pg/row_writer.h"

#include "utils/tuplestore.h"

#include "pg/errors.h"

Label label_create(Worker *worker, Arena *arena, const char *text)
{
    size_t length = strlen(text);
    size_t size = INTALIGN(VARHDRSZ + length);
    char *image = memset(arena_push(worker, arena, size + LABEL_BLOCK), 0, size + LABEL_BLOCK);

    SET_VARSIZE(image, VARHDRSZ + length);
    memcpy(image + VARHDRSZ, text, length + 1);
    return (Label){image, size};
}

void rows_store(Tuplestorestate *store, const Parcel *parcel)
{
    HeapTupleData tuple = {0};

    for (size_t at = 0; at < parcel->used; at += MAXALIGN(tuple.t_len)) {
        memcpy(&tuple.t_len, parcel->bytes + at, sizeof tuple.t_len);
        tuple.t_data = (HeapTupleHeader)(parcel->bytes + at);
        tuplestore_puttuple(store, &tuple);
    }
}

int rows_check_columns(TupleDesc declared, const char *columns)
{
    static const char letters[] = "tainlf*";
    static const Oid types[] = {TEXTOID, TEXTARRAYOID, INT4OID,   INT4ARRAYOID,
                                INT8OID, FLOAT8OID,    NUMERICOID};
    bool matches = (size_t)declared->natts == strlen(columns);

    for (int i = 0; matches && i < declared->natts; i++)
        matches =
            TupleDescAttr(declared, i)->atttypid == types[strchr(letters, columns[i]) - letters];
    if (!matches)
        FAIL_AS_MISDECLARED();
    return declared->natts;
}
