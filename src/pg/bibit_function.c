/* bibit. */
#include "pg/matrix_reader.h"

#include "base/id_counts.h"
#include "base/sort.h"
#include "biclusters/biclusters.h"
#include "pg/items.h"

PG_FUNCTION_INFO_V1(pg_mine_bibit);

typedef struct MatrixLabels {
    Call *call;
    Label *rows;
    Label *columns;
} MatrixLabels;

static void write_bicluster(Worker *worker, void *context, IdSet rows, IdSet columns)
{
    const MatrixLabels *labels = context;
    Row row = row_begin(worker, labels->call,
                        labels_size(labels->rows, rows) + labels_size(labels->columns, columns),
                        NO_NULL_COLUMN);

    row_put_int4(&row, (int32)rows.count);
    row_put_int4(&row, (int32)columns.count);
    row_put_labels(&row, labels->rows, rows);
    row_put_labels(&row, labels->columns, columns);
    row_end(worker, labels->call, &row);
}

static Label position_label(Reader *reader, size_t index)
{
    Label label =
        label_create(reader->call->owner, &reader->storage, position_text(reader->call, index));

    MemoryContextReset(reader->call->scratch);
    return label;
}

/* Returns each row's key and place, in the order of the keys. */
static Keyed *order_rows(Reader *reader, const Groups *rows)
{
    Worker *owner = reader->call->owner;
    Keyed *order = NEW(owner, Keyed, rows->count);

    for (uint32_t row = 0; row < rows->count; row++)
        order[row] = (Keyed){reader->has_keys ? rows->keys[row] : row, row};
    if (!reader->has_keys || reader->keys.is_integer) {
        sort_keyed(owner, order, rows->count);
        return order;
    }

    uint32_t *ids = NEW(owner, uint32_t, rows->count);
    uint32_t *row_of_id = NEW(owner, uint32_t, reader->keys.dictionary.count);
    for (uint32_t row = 0; row < rows->count; row++) {
        ids[row] = (uint32_t)rows->keys[row];
        row_of_id[ids[row]] = row;
    }
    values_sort(&reader->keys, ids, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        order[i] = (Keyed){ids[i], row_of_id[ids[i]]};
    return order;
}

/* Puts the rows in the order of their ids, which is then the order of their numbers. */
static Label *label_rows(Reader *reader, Groups *rows)
{
    Worker *owner = reader->call->owner;
    const Keyed *order = order_rows(reader, rows);
    IdList **lists = NEW(owner, IdList *, rows->count);
    Label *labels = NEW(owner, Label, rows->count);

    for (size_t i = 0; i < rows->count; i++) {
        lists[i] = rows->values[order[i].value];
        labels[i] = reader->has_keys ? values_key_label(&reader->keys, order[i].key)
                                     : position_label(reader, i);
    }
    rows->values = lists;
    return labels;
}

static Baskets select_columns(MatrixInput *input, uint32_t floor, Label **labels)
{
    Reader *reader = &input->reader;
    Worker *owner = reader->call->owner;
    size_t id_count = input->width + reader->items.dictionary.count;
    uint32_t *counts = count_ids(owner, input->rows.values, input->rows.count, id_count, true);

    if (reader->items.dictionary.count > 0) {
        Items items = items_select(&reader->items, counts, floor);

        *labels = items.labels;
        return items_in_baskets(&items, &input->rows);
    }

    uint32_t *item_of_id = new_id_map(owner, id_count);
    uint32_t kept = 0;
    *labels = NEW(owner, Label, id_count);
    for (uint32_t id = 0; id < id_count; id++) {
        if (counts[id] < floor)
            continue;
        (*labels)[kept] = input->column_names
                              ? label_create(owner, &reader->storage, input->column_names[id])
                              : position_label(reader, id);
        counts[kept] = counts[id];
        item_of_id[id] = kept++;
    }
    return (Baskets){input->rows.count, input->rows.values, id_count, item_of_id, kept, counts};
}

static void bibit(Call *call, void *unused)
{
    BiclusterQuery query = {.complete = bool_argument(call->fcinfo, "complete")};
    MatrixLabels labels = {call};
    MatrixInput input;

    query.min_rows = (uint32_t)integer_argument(call->fcinfo, "mnr", 1, 2);
    query.min_columns = (uint32_t)integer_argument(call->fcinfo, "mnc", 1, 2);
    query.top_k = integer_argument(call->fcinfo, "top_k", 1, 0);
    read_matrix(call, &input);
    labels.rows = label_rows(&input.reader, &input.rows);

    Baskets matrix = select_columns(&input, bicluster_column_floor(&query), &labels.columns);
    call_begin_mining(call, matrix.count);
    biclusters_mine(call->owner, &matrix, &query, write_bicluster, &labels);
}

Datum pg_mine_bibit(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, "bibit", "iiaa", bibit, NULL);
}
