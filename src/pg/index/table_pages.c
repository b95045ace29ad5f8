/* Visibility is decided under the buffer's lock. All else is done on a copy, where it may fail. */
#include "pg/index/table_pages.h"

#include "access/detoast.h"
#include "access/heapam.h"
#include "access/xact.h"
#include "utils/varlena.h"

#include "pg/common/elements.h"
#include "pg/common/varlena.h"

#define SHAPES_HINT                                                                                \
    "Index (basket, item), (sequence, time, item), an id and an array, or an array alone, and "    \
    "list other columns under INCLUDE."

/* Values are handed over in batches of this many. */
#define VALUES_AT_ONCE 256

/* One page's toasted values may take this share of the memory that is left. */
#define TOASTED_SHARE 16

/* Of more items than this, most are rare, and a call sorts only the others. */
#define MOST_PRESORTED (1 << 20)

static void refuse_unless(bool is_supported, const char *hint, const char *what)
{
    if (!is_supported)
        FAIL(ERRCODE_FEATURE_NOT_SUPPORTED, hint, "a mine index cannot %s", what);
}

IndexColumns describe_index(Relation table, Relation index)
{
    uint32_t keys = IndexRelationGetNumberOfKeyAttributes(index);
    IndexColumns columns = {{IndexRelationGetNumberOfAttributes(index),
                             keys > 1 ? 0 : NO_STRIPE_COLUMN, keys > 2 ? 1 : NO_STRIPE_COLUMN,
                             NO_STRIPE_COLUMN}};

    refuse_unless(table->rd_tableam == GetHeapamTableAmRoutine(), "Store the table USING heap.",
                  "be built on a table of another access method");
    refuse_unless(
        RelationGetIndexExpressions(index) == NIL,
        "Index the columns themselves. A source that computes on them uses the index too.",
        "have expressions");
    refuse_unless(RelationGetIndexPredicate(index) == NIL,
                  "List the condition's columns under INCLUDE, and put it into the source.",
                  "be partial");
    refuse_unless(keys <= 3 && columns.shape.column_count <= MAX_STRIPE_COLUMNS, SHAPES_HINT,
                  "have so many columns");
    for (uint32_t i = 0; i < columns.shape.column_count; i++) {
        StoredType *stored = &columns.types[i];

        columns.numbers[i] = index->rd_index->indkey.values[i];
        stored->type = TupleDescAttr(RelationGetDescr(table), columns.numbers[i] - 1)->atttypid;
        if (i + 1 == keys && OidIsValid(get_base_element_type(stored->type))) {
            stored->type = get_base_element_type(stored->type);
            columns.shape.array_column = i;
        }
        get_typlenbyvalalign(stored->type, &stored->length, &stored->by_value, &stored->alignment);
        columns.shape.word_lengths[i] = stored->by_value ? stored->length : 0;
    }
    refuse_unless(keys > 1 || columns.shape.array_column == 0, SHAPES_HINT,
                  "have a single column that is no array");
    return columns;
}

PageReader *page_reader_create(Relation table, Relation index, BufferAccessStrategy strategy)
{
    PageReader *reader = palloc(sizeof *reader);

    reader->table = table;
    reader->columns = describe_index(table, index);
    reader->strategy = strategy;
    reader->scratch =
        AllocSetContextCreate(CurrentMemoryContext, "pg_mine page", ALLOCSET_DEFAULT_SIZES);

    /* A copy of the description is not counted as a reference, so a failure leaves none behind. */
    reader->slot = MakeSingleTupleTableSlot(CreateTupleDescCopyConstr(RelationGetDescr(table)),
                                            &TTSOpsHeapTuple);
    reader->needed_columns = 0;
    for (uint32_t i = 0; i < reader->columns.shape.column_count; i++)
        reader->needed_columns = Max(reader->needed_columns, reader->columns.numbers[i]);
    return reader;
}

static Buffer lock_table_page(PageReader *reader, BlockNumber page)
{
    Buffer buffer =
        ReadBufferExtended(reader->table, MAIN_FORKNUM, page, RBM_NORMAL, reader->strategy);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    reader->page = page;
    reader->count = 0;
    return buffer;
}

/* Returns false if there is no row at this offset. */
static inline bool find_row(const PageReader *reader, Page page, OffsetNumber offset,
                            HeapTupleData *row)
{
    ItemId item = PageGetItemId(page, offset);

    if (!ItemIdIsNormal(item))
        return false;
    row->t_tableOid = RelationGetRelid(reader->table);
    row->t_data = (HeapTupleHeader)PageGetItem(page, item);
    row->t_len = ItemIdGetLength(item);
    ItemPointerSet(&row->t_self, reader->page, offset);
    return true;
}

static OffsetNumber last_offset(Page page)
{
    return Min(PageGetMaxOffsetNumber(page), MaxHeapTuplesPerPage);
}

static bool release_table_page(PageReader *reader, Buffer buffer, bool keeps_rows)
{
    if (keeps_rows)
        memcpy(reader->copy.data, BufferGetPage(buffer), BLCKSZ);
    UnlockReleaseBuffer(buffer);
    return keeps_rows;
}

static bool is_settled(HeapTuple row, Buffer buffer, bool takes_own)
{
    TransactionId dead_after;
    HTSV_Result state = HeapTupleSatisfiesVacuumHorizon(row, buffer, &dead_after);

    return state == HEAPTUPLE_LIVE ||
           (state == HEAPTUPLE_INSERT_IN_PROGRESS && takes_own &&
            TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data)));
}

bool read_settled_page(PageReader *reader, BlockNumber number, bool takes_own)
{
    Buffer buffer = lock_table_page(reader, number);
    Page page = BufferGetPage(buffer);
    HeapTupleData row;

    for (OffsetNumber offset = FirstOffsetNumber; offset <= last_offset(page); offset++) {
        if (!find_row(reader, page, offset, &row))
            continue;
        if (!PageIsAllVisible(page) && !is_settled(&row, buffer, takes_own))
            return release_table_page(reader, buffer, false);
        reader->offsets[reader->count++] = offset;
    }
    return release_table_page(reader, buffer, true);
}

bool read_visible_rows(PageReader *reader, BlockNumber number, Snapshot snapshot, uint32 known_rows)
{
    Buffer buffer = lock_table_page(reader, number);
    Page page = BufferGetPage(buffer);
    bool is_serializable = IsolationIsSerializable();
    HeapTupleData row;

    /* On a standby, the page's own flag may come with a page image, ahead of an older snapshot. */
    bool sees_all = PageIsAllVisible(page) && !snapshot->takenDuringRecovery;
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last_offset(page); offset++) {
        if (!find_row(reader, page, offset, &row))
            continue;

        bool is_visible = sees_all || HeapTupleSatisfiesVisibility(&row, snapshot, buffer);
        if (is_serializable)
            HeapCheckForSerializableConflictOut(is_visible, reader->table, &row, buffer, snapshot);
        reader->offsets[reader->count] = offset;
        reader->count += is_visible;
    }
    return release_table_page(reader, buffer, reader->count != known_rows);
}

/* Takes the rows apart, and brings their values into plain form. Returns false as add_page_rows. */
static bool fetch_values(PageReader *reader, size_t room)
{
    const IndexColumns *columns = &reader->columns;
    TupleTableSlot *slot = reader->slot;
    HeapTupleData row;

    for (uint32 i = 0; i < reader->count; i++) {
        find_row(reader, reader->copy.data, reader->offsets[i], &row);
        ExecStoreHeapTuple(&row, slot, false);
        slot_getsomeattrs(slot, reader->needed_columns);
        for (uint32_t column = 0; column < columns->shape.column_count; column++) {
            Datum *value = &reader->values[column][i];
            bool is_array = column == columns->shape.array_column;

            *value = slot->tts_values[columns->numbers[column] - 1];
            reader->nulls[column][i] = slot->tts_isnull[columns->numbers[column] - 1];
            if (reader->nulls[column][i] || (columns->types[column].length > 0 && !is_array))
                continue;

            const struct varlena *stored = (struct varlena *)DatumGetPointer(*value);
            if (unlikely(VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored))) {
                if (toast_raw_datum_size(*value) > room)
                    return false;
                room -= toast_raw_datum_size(*value);
                *value = PointerGetDatum(PG_DETOAST_DATUM(*value));
            }
            if (!is_array)
                continue;

            ArrayType *array = DatumGetArrayTypeP(*value);
            *value = PointerGetDatum(array);
            if (ARR_NDIM(array) > 1 || (ARR_NDIM(array) == 1 && ARR_LBOUND(array)[0] != 1))
                return false;
        }
    }
    return true;
}

/* Values of one column on their way to the writer. */
typedef struct ValueBatch {
    StripeWriter *writer;
    size_t column;
    StoredType type;
    size_t count;
    Bytes values[VALUES_AT_ONCE];
    uint64_t words[VALUES_AT_ONCE];
} ValueBatch;

static void flush_values(ValueBatch *batch)
{
    writer_add_values(batch->writer, batch->column, batch->values, batch->count);
    batch->count = 0;
}

static inline void add_value(ValueBatch *batch, Datum value, bool is_null)
{
    Bytes *bytes = &batch->values[batch->count];

    if (is_null) {
        *bytes = (Bytes){0};
    } else if (batch->type.by_value) {
        batch->words[batch->count] = sign_extended(value, batch->type.length);
        *bytes = (Bytes){(const char *)&batch->words[batch->count], sizeof(uint64_t)};
    } else if (batch->type.length > 0) {
        *bytes = (Bytes){DatumGetPointer(value), batch->type.length};
    } else {
        *bytes = varlena_bytes(DatumGetPointer(value));
    }
    if (++batch->count == VALUES_AT_ONCE)
        flush_values(batch);
}

static void add_elements(ValueBatch *batch, Datum array, bool is_null)
{
    Elements elements = is_null ? (Elements){0} : elements_of((ArrayType *)DatumGetPointer(array));
    StoredType type = batch->type;
    Datum value = 0;

    writer_add_array(batch->writer, is_null ? NO_ID : (uint32_t)elements.count);
    while (elements.index < elements.count) {
        bool has_value =
            next_element(&elements, type.length, type.by_value, type.alignment, &value);

        add_value(batch, value, !has_value);
    }
}

bool add_page_rows(PageReader *reader, StripeWriter *writer)
{
    const IndexColumns *columns = &reader->columns;
    ValueBatch batch;

    MemoryContextReset(reader->scratch);

    MemoryContext caller = MemoryContextSwitchTo(reader->scratch);
    bool can_be_packed = fetch_values(reader, job_room(writer->owner) / TOASTED_SHARE);
    MemoryContextSwitchTo(caller);
    if (!can_be_packed)
        return false;

    writer_add_page(writer, reader->page, reader->count);
    batch.writer = writer;
    batch.count = 0;
    for (batch.column = 0; batch.column < columns->shape.column_count; batch.column++) {
        const Datum *values = reader->values[batch.column];
        const bool *nulls = reader->nulls[batch.column];

        batch.type = columns->types[batch.column];
        for (uint32 i = 0; i < reader->count; i++) {
            if (batch.column == columns->shape.array_column)
                add_elements(&batch, values[i], nulls[i]);
            else
                add_value(&batch, values[i], nulls[i]);
        }
        flush_values(&batch);
    }
    return true;
}

typedef struct TextOrder {
    const Dictionary *dictionary;
    Oid collation;
} TextOrder;

static int compare_texts(const void *a, const void *b, void *context)
{
    const TextOrder *order = context;
    StoredBytes *first = (StoredBytes *)order->dictionary->strings.data[*(const uint32_t *)a];
    StoredBytes *second = (StoredBytes *)order->dictionary->strings.data[*(const uint32_t *)b];

    return varstr_cmp(first->bytes, (int)first->size, second->bytes, (int)second->size,
                      order->collation);
}

void presort_items(Relation index, const IndexColumns *columns, StripeWriter *writer)
{
    size_t number = IndexRelationGetNumberOfKeyAttributes(index) - 1;
    Oid type = getBaseType(columns->types[number].type);
    TextOrder order = {&writer->columns[number].dictionary, index->rd_indcollation[number]};
    uint32_t count = order.dictionary->count;

    if ((type != TEXTOID && type != VARCHAROID && type != BPCHAROID) ||
        !OidIsValid(order.collation) || count > MOST_PRESORTED)
        return;

    uint32_t *codes = NEW(writer->owner, uint32_t, count);
    fill_with_indexes(codes, count);
    qsort_interruptible(codes + 1, count - 1, sizeof *codes, compare_texts, &order);
    writer_reorder_values(writer, number, codes);
    job_free(writer->owner, codes);
}
