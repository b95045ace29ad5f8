/* Columns are binned in batches, as many at a time as can be brought back from the file. */
#include "pg/reader/wide_reader.h"

#include "dataset/wide/labels.h"
#include "pg/reader/chunk_store.h"
#include "pg/reader/order_keys.h"
#include "runtime/threads.h"

/* What one column needs between the steps of its batch. */
typedef struct Pending {
    PackedColumn packed;
    Labels labels;
    uint32_t *bin_of_id;
    uint32_t label_bins;
} Pending;

typedef struct Binning {
    ChunkStore store;
    WideColumn *columns;
    BinnedColumn *binned;
    Pending *pending;
    uint32_t min_count;
    size_t first; /* of the batch */
} Binning;

static void take_chunk(void *store, uint32_t sender, ChunkHeader header, const char *bytes)
{
    chunk_store_take(store, sender, header, bytes);
}

static RowLayout *lay_out_columns(Input *input, WideColumn *columns, int count)
{
    RowLayout *layout = palloc0(row_layout_size(FIRST_OTHER_FIELD + count));

    layout->shape = WIDE_ROW;
    layout->field_count = FIRST_OTHER_FIELD + count;
    layout->fields[KEY_FIELD].place = layout->fields[ITEM_FIELD].place = NO_PLACE;
    for (int i = 0; i < count; i++) {
        const SourceColumn *source = &columns[i].source;
        Field *field = &layout->fields[FIRST_OTHER_FIELD + i];

        values_init(&columns[i].values, input->space, source->type, source->collation,
                    source->name);
        *field = columns[i].values.field;
        field->place = i;
        field->use = columns[i].use == WIDE_LABELS ? AS_ID : AS_INTEGER;
        field->is_required = columns[i].use == WIDE_MEASURE;
    }
    return layout;
}

static void read_numbers(Worker *worker, PackedColumn packed, WideColumn *column)
{
    uint64_t keys[CHUNK_ROWS];

    column->numbers = NEW(worker, double, packed.row_count);
    column->keys = packed_key_range(packed);
    for (const ColumnChunk *chunk = packed.chunks; chunk < packed.chunks + packed.chunk_count;
         chunk++) {
        chunk_keys(chunk, keys);
        for (size_t i = 0; i < chunk->header.count; i++)
            column->numbers[chunk->first_row + i] = key_number(column->source.type, keys[i]);
        job_tick(worker, 5 * (size_t)chunk->header.count);
    }
}

/* This finishes all but columns of labels. Rare spellings of one label may be frequent together. */
static void begin_columns(Worker *worker, void *argument, size_t begin, size_t end)
{
    Binning *binning = argument;

    for (size_t i = binning->first + begin; i < binning->first + end; i++) {
        WideColumn *column = &binning->columns[i];
        Pending *pending = &binning->pending[i];

        if (column->use == WIDE_LABELS) {
            pending->labels =
                count_labels(worker, pending->packed,
                             values_have_one_text(&column->values) ? binning->min_count : 1);
            continue;
        }
        if (column->use == WIDE_ORDERED)
            binning->binned[i] = bin_by_cuts(worker, pending->packed, column->cuts);
        else
            read_numbers(worker, pending->packed, column);
        chunk_store_drop(worker, &binning->store, i);
    }
}

/* The frequent labels get bins in their type's order, so that no tie depends on the source's. */
static void choose_labels(WideColumn *column, Pending *pending, uint32_t min_count)
{
    Worker *owner = column->values.space.owner;
    uint32_t id_count = pending->labels.dictionary.count;
    const uint32_t *own_counts = pending->labels.counts.data;
    uint32_t *counts = NEW_ZEROED(owner, uint32_t, id_count);
    IdVector frequent = {0};

    values_bind_keys(&column->values, pending->labels.dictionary.strings.data, id_count);

    const uint32_t *lowest = values_merge(&column->values);
    for (uint32_t id = 0; id < id_count; id++)
        counts[lowest ? lowest[id] : id] += own_counts[id];
    for (uint32_t id = 0; id < id_count; id++)
        if (counts[id] >= min_count)
            VECTOR_PUSH(owner, &frequent, id);
    values_sort(&column->values, frequent.data, frequent.count);

    pending->bin_of_id = new_id_map(owner, id_count);
    pending->label_bins = (uint32_t)frequent.count;
    for (uint32_t bin = 0; bin < frequent.count; bin++)
        pending->bin_of_id[frequent.data[bin]] = bin;
    for (uint32_t id = 0; lowest && id < id_count; id++)
        pending->bin_of_id[id] = pending->bin_of_id[lowest[id]];
    column->labels = frequent.data;
    job_free(owner, counts);
    job_free(owner, lowest);
}

static void finish_labels(Worker *worker, void *argument, size_t begin, size_t end)
{
    Binning *binning = argument;

    for (size_t i = binning->first + begin; i < binning->first + end; i++) {
        const Pending *pending = &binning->pending[i];

        if (binning->columns[i].use != WIDE_LABELS)
            continue;
        binning->binned[i] = bin_by_labels(worker, pending->packed, &pending->labels,
                                           pending->bin_of_id, pending->label_bins);
        job_free(worker, pending->bin_of_id);
        chunk_store_drop(worker, &binning->store, i);
    }
}

/* Returns the end of the batch. */
static size_t bin_batch(Worker *owner, Binning *binning, size_t count)
{
    size_t room = job_room(owner) / 4;
    size_t end = binning->first;

    for (size_t loaded = 0; end < count; end++) {
        loaded += binning->store.columns[end].spilled_bytes;
        if (loaded > room && end > binning->first)
            break;
        binning->pending[end].packed = chunk_store_load(&binning->store, end);
    }

    /* A thread makes a column's bins or numbers before it frees its chunks. */
    size_t thread_bytes = binning->store.row_count * sizeof(uint32_t) + MEGABYTE;
    parallel_for_within(owner, thread_bytes, end - binning->first, 1, begin_columns, binning);
    for (size_t i = binning->first; i < end; i++)
        if (binning->columns[i].use == WIDE_LABELS)
            choose_labels(&binning->columns[i], &binning->pending[i], binning->min_count);
    parallel_for_within(owner, thread_bytes, end - binning->first, 1, finish_labels, binning);
    return end;
}

BinnedTable read_wide_table(Input *input, const Source *source, const char *query,
                            WideColumn *columns, int count, uint32_t min_count)
{
    Worker *owner = input->space.owner;
    Binning binning = {chunk_store_create(input->space, count), columns,
                       NEW_ZEROED(owner, BinnedColumn, count), NEW_ZEROED(owner, Pending, count),
                       min_count};

    scan_wide_rows(input, source, query, lay_out_columns(input, columns, count),
                   (ChunkTaker){take_chunk, &binning.store});
    while (binning.first < (size_t)count)
        binning.first = bin_batch(owner, &binning, count);
    chunk_store_close(&binning.store);
    return (BinnedTable){(uint32_t)binning.store.row_count, count, binning.binned};
}

const char *bin_text(WideColumn *column, uint32_t bin)
{
    if (column->use == WIDE_LABELS)
        return values_text(&column->values, column->labels[bin]);
    return datum_text(&column->values, key_datum(column->source.type, column->cuts[bin]));
}
