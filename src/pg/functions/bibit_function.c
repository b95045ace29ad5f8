/* bibit. The matrix's columns are the items, and its rows have the other labels. */
#include "pg/input/matrix_reader.h"

#include "mining/biclusters/biclusters.h"
#include "pg/input/thresholds.h"
#include "pg/output/renderers.h"

static const Parameter mnr = {"mnr", INT4OID, .least = 1, .fallback = 2};
static const Parameter mnc = {"mnc", INT4OID, .least = 1, .fallback = 2};
static const Parameter complete = {"complete", BOOLOID};
static const Parameter *const parameters[] = {MATRIX_PARAMETERS, &mnr, &mnc, &complete,
                                              &top_k_parameter,  NULL};

static RENDERER(render_row_count)
{
    return field(Int32GetDatum((int32)result->row.other_ids.count));
}

static RENDERER(render_row_ids)
{
    return field(items_array(buffer, result->other_labels, result->row.other_ids));
}

static const ResultColumn columns[] = {
    {"n_rows", INT4OID, render_row_count},
    {"n_cols", INT4OID, render_length},
    {"row_ids", TEXTARRAYOID, render_row_ids},
    {"col_ids", TEXTARRAYOID, render_ids_as_items},
    {0},
};

static void bibit(Call *call)
{
    BiclusterQuery query = {.complete = bool_argument(call->arguments, &complete)};
    Input input;

    query.min_rows = (uint32_t)integer_argument(call->arguments, &mnr);
    query.min_columns = (uint32_t)integer_argument(call->arguments, &mnc);
    query.top_k = integer_argument(call->arguments, &top_k_parameter);
    call->narrowing_hint =
        query.top_k > 0 ? "Raise mnr or mnc, or lower top_k" : "Raise mnr or mnc, or pass top_k";
    read_matrix(call, &input);
    call->results->current.other_labels = label_lists(&input, NULL);

    Items items = items_select(&input, input.dataset.id_counts, bicluster_column_floor(&query));
    call_begin_mining(call, input.dataset.count);
    biclusters_mine(call->owner, &items.view, &query, call_sink(call));
}

DEFINE_MINER(bibit, parameters, columns, bibit)
