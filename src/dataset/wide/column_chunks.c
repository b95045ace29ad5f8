/* Writes and reads the chunks of columns. */
#include "dataset/wide/column_chunks.h"

/* Long labels end a chunk early, once they take this much. */
#define MOST_LABEL_BYTES (64 * KILOBYTE)

/*
 * Each column's first chunk has another length, so that they take turns to fill up. A worker that
 * sent all columns at once would overrun its queue, and wait.
 */
TableWriter table_writer_create(Worker *worker, size_t column_count, ChunkSink sink)
{
    TableWriter table = {worker, sink, column_count,
                         NEW_ZEROED(worker, ColumnWriter, column_count)};

    for (size_t i = 0; i < column_count; i++) {
        table.columns[i].column = (uint32_t)i;
        table.columns[i].row_limit = (uint32_t)(CHUNK_ROWS - i * CHUNK_ROWS / 2 / column_count);
    }
    return table;
}

void table_writer_finish(TableWriter *table)
{
    for (ColumnWriter *column = table->columns; column < table->columns + table->column_count;
         column++) {
        if (column->rows > 0)
            column_flush(table, column);
        dictionary_free(table->worker, &column->labels);
    }
    job_free(table->worker, table->columns);
    job_free(table->worker, table->chunk.data);
}

void column_add_label(TableWriter *table, ColumnWriter *column, Bytes label)
{
    uint32_t known = column->labels.count;
    uint32_t id = dictionary_add_string(table->worker, &column->labels, label.data, label.size);

    if (RARELY(id == known) && (column->label_bytes += label.size) > MOST_LABEL_BYTES)
        column->row_limit = 0;
    column_add_key(table, column, id);
}

static size_t null_bitmap_bytes(ChunkHeader header)
{
    return header.entries < header.count ? words_for(header.count) * sizeof(uint64_t) : 0;
}

/* Runs a statement with `Offset` as the unsigned type of so many bytes. */
#define WITH_OFFSET_TYPE(bytes, ...)                                                               \
    do {                                                                                           \
        if ((bytes) == 1) {                                                                        \
            typedef uint8_t Offset;                                                                \
            __VA_ARGS__;                                                                           \
        } else if ((bytes) == 2) {                                                                 \
            typedef uint16_t Offset;                                                               \
            __VA_ARGS__;                                                                           \
        } else if ((bytes) == 4) {                                                                 \
            typedef uint32_t Offset;                                                               \
            __VA_ARGS__;                                                                           \
        } else {                                                                                   \
            typedef uint64_t Offset;                                                               \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

static void append(TableWriter *table, const void *bytes, size_t size)
{
    memcpy(VECTOR_EXTEND(table->worker, &table->chunk, size), bytes, size);
}

void column_flush(TableWriter *table, ColumnWriter *column)
{
    const uint64_t *keys = column->keys;
    size_t present = column->present;
    KeyRange range = {UINT64_MAX, 0};

    for (size_t i = 0; i < present; i++) {
        range.least = MIN(range.least, keys[i]);
        range.most = MAX(range.most, keys[i]);
    }

    uint64_t spread = range.most - range.least;
    ChunkHeader header = {CHUNK_COLUMN, spread <= UINT8_MAX ? 1 : width_for(spread), column->column,
                          .count = column->rows, .entries = column->present};
    table->chunk.count = 0;
    append(table, &range, sizeof range);
    append(table, column->nulls, null_bitmap_bytes(header));

    void *offsets = VECTOR_EXTEND(table->worker, &table->chunk, present * header.id_bytes);
    WITH_OFFSET_TYPE(header.id_bytes, {
        for (size_t i = 0; i < present; i++)
            ((Offset *)offsets)[i] = (Offset)(keys[i] - range.least);
    });
    for (uint32_t id = 0; id < column->labels.count; id++) {
        const StoredBytes *label = column->labels.strings.data[id];

        append(table, &(uint32_t){(uint32_t)label->size}, sizeof(uint32_t));
        append(table, label->bytes, label->size);
    }
    if (table->chunk.count > MAX_CHUNK_BYTES)
        job_fail(table->worker, MINE_SIZE_LIMIT, "A value may have at most 999 MB.");
    header.size = (uint32_t)table->chunk.count;
    table->sink.take(table->worker, table->sink.context, header, table->chunk.data);

    dictionary_clear(&column->labels);
    memset(column->nulls, 0, sizeof column->nulls);
    column->rows = column->present = column->label_bytes = 0;
    column->row_limit = CHUNK_ROWS;
}

KeyRange chunk_key_range(const ColumnChunk *chunk)
{
    return *(const KeyRange *)chunk->bytes;
}

KeyRange packed_key_range(PackedColumn packed)
{
    KeyRange range = {UINT64_MAX, 0};

    for (size_t i = 0; i < packed.chunk_count; i++) {
        range.least = MIN(range.least, chunk_key_range(&packed.chunks[i]).least);
        range.most = MAX(range.most, chunk_key_range(&packed.chunks[i]).most);
    }
    return range;
}

const char *chunk_keys(const ColumnChunk *chunk, uint64_t *keys)
{
    const char *offsets = chunk->bytes + sizeof(KeyRange) + null_bitmap_bytes(chunk->header);
    uint64_t least = chunk_key_range(chunk).least;
    size_t present = chunk->header.entries;

    WITH_OFFSET_TYPE(chunk->header.id_bytes, {
        for (size_t i = 0; i < present; i++)
            keys[i] = least + ((const Offset *)offsets)[i];
    });
    return offsets + present * chunk->header.id_bytes;
}

BinnedColumn binned_column_create(Worker *worker, PackedColumn packed, uint32_t value_bins,
                                  bool has_rare_labels)
{
    BinnedColumn column = {.value_bins = value_bins};

    for (size_t i = 0; i < packed.chunk_count; i++)
        column.has_nulls |= packed.chunks[i].header.entries < packed.chunks[i].header.count;
    column.bin_count = value_bins + column.has_nulls + has_rare_labels;
    if (column.bin_count <= MOST_BYTE_BINS)
        column.bytes = NEW(worker, uint8_t, packed.row_count);
    else
        column.words = NEW(worker, uint32_t, packed.row_count);
    return column;
}

void chunk_store_bins(const ColumnChunk *chunk, const uint32_t *bins, const BinnedColumn *column)
{
    const uint64_t *nulls = (const uint64_t *)(chunk->bytes + sizeof(KeyRange));
    size_t rows = chunk->header.count;
    uint32_t with_nulls[CHUNK_ROWS];

    if (chunk->header.entries < rows) {
        for (size_t row = 0; row < rows; row++)
            with_nulls[row] = test_bit(nulls, row) ? column->value_bins : *bins++;
        bins = with_nulls;
    }
    if (column->words) {
        copy_ids(column->words + chunk->first_row, bins, rows);
        return;
    }

    uint8_t *bytes = column->bytes + chunk->first_row;
    for (size_t row = 0; row < rows; row++)
        bytes[row] = (uint8_t)bins[row];
}
