/* bibit. The matrix's columns are the items, and its rows have the other texts. */
#include "pg/input/matrix_reader.h"

#include "mining/biclusters/biclusters.h"
#include "pg/common/errors.h"
#include "pg/input/thresholds.h"
#include "pg/output/renderers.h"

static RENDERER(render_row_count)
{
    return field(Int32GetDatum((int32)result->row.other_ids.count));
}

static RENDERER(render_row_ids)
{
    return field(items_array(buffer, result->other_texts, result->row.other_ids));
}

static const ResultColumn columns[] = {
    {"n_rows", INT4OID, render_row_count},
    {"n_cols", INT4OID, render_length},
    {"row_ids", TEXTARRAYOID, render_row_ids},
    {"col_ids", TEXTARRAYOID, render_ids_as_items},
    {0},
};

static BiclusterQuery query_from_arguments(Arguments arguments)
{
    BiclusterQuery query = {.complete = bool_argument(arguments, &complete_parameter)};

    query.min_rows = (uint32_t)integer_argument(arguments, &mnr_parameter);
    query.min_columns = (uint32_t)integer_argument(arguments, &mnc_parameter);
    query.top_k = integer_argument(arguments, &top_k_parameter);
    query.noise = float_argument(arguments, &noise_parameter);
    query.max_overlap = float_argument(arguments, &max_overlap_parameter);
    query.limits_overlap = query.max_overlap < 1;
    if (query.noise == 1)
        BAD_ARGUMENT("Pass the share of its columns that a row may lack, such as 0.2.",
                     "noise must be below 1");
    if (query.noise > 0 && query.complete)
        BAD_ARGUMENT("Leave one of the two out.", "noise cannot be combined with complete");
    if (any_argument(arguments, &max_overlap_parameter).is_given && query.top_k == 0)
        BAD_ARGUMENT("Pass top_k too.", "max_overlap needs top_k");
    return query;
}

static void bibit(Call *call)
{
    BiclusterQuery query = query_from_arguments(call->arguments);

    call->narrowing_hint =
        query.top_k > 0 ? "Raise mnr or mnc, or lower top_k" : "Raise mnr or mnc, or pass top_k";
    read_matrix(call);
    call->results->current.other_texts = call_keep_keys(call, NULL);

    Items items = items_select(call, call->input.dataset.id_counts, bicluster_column_floor(&query));
    call_begin_mining(call);
    biclusters_mine(call->owner, &items.view, &query, call_sink(call));
}

DEFINE_MINER(bibit, columns, bibit)
