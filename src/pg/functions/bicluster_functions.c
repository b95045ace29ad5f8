/*
 * bibit and trend_biclusters. The matrix's columns are the items, and its rows have the other
 * texts.
 */
#include "pg/input/matrix_reader.h"

#include "mining/biclusters/biclusters.h"
#include "mining/biclusters/trends/trends.h"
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

static RENDERER(render_score)
{
    return field(Float8GetDatum(ROW_PAYLOAD(double, result->row)));
}

static const ResultColumn columns[] = {
    {"n_rows", INT4OID, render_row_count},     {"n_cols", INT4OID, render_length},
    {"row_ids", TEXTARRAYOID, render_row_ids}, {"col_ids", TEXTARRAYOID, render_ids_as_items},
    {"score", FLOAT8OID, render_score},        {0},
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
    read_matrix(call, false);
    call->results->current.other_texts = call_keep_keys(call, NULL);

    Items items = items_select(call, call->input.dataset.id_counts, bicluster_column_floor(&query));
    call_begin_mining(call);
    biclusters_mine(call->owner, &items.view, &query, call_sink(call));
}

DEFINE_MINER(bibit, columns, bibit)

static void trend_biclusters(Call *call)
{
    Arguments arguments = call->arguments;
    TrendQuery query = {(uint32_t)integer_argument(arguments, &trend_mnr_parameter),
                        (uint32_t)integer_argument(arguments, &trend_mnc_parameter),
                        integer_argument(arguments, &trend_top_k_parameter),
                        float_argument(arguments, &trend_max_overlap_parameter),
                        bool_argument(arguments, &opposite_parameter),
                        float_argument(arguments, &effort_parameter)};

    read_matrix(call, true);
    call->results->current.other_texts = call_keep_keys(call, NULL);

    Items items = items_select(call, call->input.dataset.id_counts, 1);
    size_t most = most_trend_columns(call->owner, call->input.dataset.count, &query);
    if (items.view.item_count > most)
        FAIL(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
             most < MAX_TREND_COLUMNS
                 ? "Pass fewer columns or rows, or have a superuser raise pg_mine.memory_limit."
                 : "Pass fewer columns, or check that rows and columns are not swapped.",
             "the matrix has %zu columns, but with %zu rows it may have at most %zu",
             items.view.item_count, call->input.dataset.count, most);
    call->narrowing_hint = "Lower effort or top_k, or pass fewer columns";
    call_begin_mining(call);
    trends_mine(call->owner, &items.view, &query, call_sink(call));
}

DEFINE_MINER(trend_biclusters, columns, trend_biclusters)
