/* related_items. */
#include "pg/input/search.h"

#include <math.h>

#include "mining/related/related.h"
#include "pg/output/renderers.h"

static NullableDatum text_at(const ResultRow *result, RowIds ids)
{
    return cached_field(result->texts[row_id(ids, 0)]);
}

static RENDERER(render_item)
{
    return text_at(result, result->row.ids);
}

static RENDERER(render_partner)
{
    return text_at(result, result->row.other_ids);
}

static RENDERER(render_rank)
{
    return field(Int32GetDatum((int32)ROW_PAYLOAD(PartnerRank, result->row)));
}

static RENDERER(render_cosine)
{
    const Row *row = &result->row;

    return field(Float8GetDatum(
        (double)row->count / sqrt((double)row->antecedent_count * (double)row->consequent_count)));
}

static const ResultColumn columns[] = {
    {"item", TEXTOID, render_item},
    {"rank", INT4OID, render_rank},
    {"related", TEXTOID, render_partner},
    {"count", INT8OID, render_count},
    {"confidence", FLOAT8OID, render_confidence},
    {"lift", FLOAT8OID, render_lift},
    {"cosine", FLOAT8OID, render_cosine},
    {"item_count", INT8OID, render_antecedent_count},
    {"related_count", INT8OID, render_consequent_count},
    {"total", INT8OID, render_total},
    {0},
};

static void related_items(Call *call)
{
    int64 min_count = integer_argument(call->arguments, &min_count_parameter);
    RelatedQuery query = {(uint32_t)integer_argument(call->arguments, &k_parameter),
                          (uint32_t)CLAMP(min_count, 1, INT32_MAX),
                          choice_argument(call->arguments, &related_rank_by_parameter)};
    Items items;
    IdSpan wanted;

    if (!read_frequent_baskets(
            call, &(Thresholds){.query = {query.min_count}, .min_count = min_count}, &items))
        return;
    call->narrowing_hint = "Lower k, raise min_count, or pass for_items";
    query.for_items = items_allowed(&items, &for_items_parameter, &wanted);
    search_for_partners(&items, &query);
}

DEFINE_MINER(related_items, columns, related_items)
