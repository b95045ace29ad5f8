/* bibit. */
#include "pg/matrix_reader.h"

#include "base/id_counts.h"
#include "base/sort.h"
#include "biclusters/biclusters.h"
#include "pg/items.h"

PG_FUNCTION_INFO_V1(pg_mine_bibit);

static void write_bicluster(Worker *worker, void *call, IdSet rows, IdSet columns)
{
    Outbox *outbox = &((Call *)call)->outbox;
    Row row = row_begin(worker, outbox, (size_t)rows.count + columns.count + 2);

    row_put_ids(&row, rows);
    row_put_ids(&row, columns);
    row_end(worker, outbox, row);
}

/* The columns are the items, and the rows have the other labels. */
static void render_bicluster(Results *results, Row *row, Datum *values, bool *nulls)
{
    RowIds rows = row_take_ids(row);
    RowIds columns = row_take_ids(row);

    values[0] = Int32GetDatum((int32)rows.count);
    values[1] = Int32GetDatum((int32)columns.count);
    values[2] = render_items(&results->buffers[2], results->other_labels, rows);
    values[3] = render_items(&results->buffers[3], results->labels, columns);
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
    Label *labels = call_keep(reader->call, rows->count, sizeof *labels);

    for (size_t i = 0; i < rows->count; i++) {
        lists[i] = rows->values[order[i].value];
        labels[i] = call_keep_label(reader->call, reader->has_keys
                                                      ? values_key_text(&reader->keys, order[i].key)
                                                      : position_text(reader->call, i));
    }
    rows->values = lists;
    return labels;
}

static Baskets select_columns(MatrixInput *input, uint32_t floor)
{
    Reader *reader = &input->reader;
    Worker *owner = reader->call->owner;
    size_t id_count = input->width + reader->items.dictionary.count;
    uint32_t *counts = count_ids(owner, input->rows.values, input->rows.count, id_count, true);

    if (reader->items.dictionary.count > 0) {
        Items items = items_select(&reader->items, counts, floor);

        return items_in_baskets(&items, &input->rows);
    }

    uint32_t *item_of_id = new_id_map(owner, id_count);
    uint32_t kept = 0;
    Label *labels = call_keep(reader->call, id_count, sizeof *labels);

    reader->call->results->labels = labels;
    for (uint32_t id = 0; id < id_count; id++) {
        if (counts[id] < floor)
            continue;
        labels[kept] =
            call_keep_label(reader->call, input->column_names ? input->column_names[id]
                                                              : position_text(reader->call, id));
        counts[kept] = counts[id];
        item_of_id[id] = kept++;
    }
    return (Baskets){input->rows.count, input->rows.values, id_count, item_of_id, kept, counts};
}

static void bibit(Call *call)
{
    BiclusterQuery query = {.complete = bool_argument(call->fcinfo, "complete")};

    MatrixInput input;

    query.min_rows = (uint32_t)integer_argument(call->fcinfo, "mnr", 1, 2);
    query.min_columns = (uint32_t)integer_argument(call->fcinfo, "mnc", 1, 2);
    query.top_k = integer_argument(call->fcinfo, "top_k", 1, 0);
    read_matrix(call, &input);
    call->results->other_labels = label_rows(&input.reader, &input.rows);

    Baskets matrix = select_columns(&input, bicluster_column_floor(&query));
    call_begin_mining(call, matrix.count);
    biclusters_mine(call->owner, &matrix, &query, write_bicluster, call);
}

Datum pg_mine_bibit(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, (MinerFunction){"bibit", "iiaa", bibit, render_bicluster});
}
