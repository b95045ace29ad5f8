/* related_items. */
#include "pg/input/baskets.h"

#include <math.h>

#include "mining/related/related.h"
#include "pg/output/renderers.h"

/* In the order of RelatedRank. */
static const char *const ranks[] = {"cosine", "count", "lift", NULL};

static const Parameter rank_by = {"rank_by", TEXTOID, .choices = ranks};
static const Parameter for_items = {"for_items", TEXTARRAYOID};

static const Parameter *const parameters[] = {
    BASKET_PARAMETERS, &k_parameter, &min_count_parameter, &rank_by, &excluding_parameter,
    &for_items,        NULL};

static NullableDatum label_at(const ResultRow *result, size_t place)
{
    return field(label_datum(result->labels[row_id(result->row.ids, place)]));
}

static RENDERER(render_item)
{
    return label_at(result, RELATED_ITEM);
}

static RENDERER(render_partner)
{
    return label_at(result, RELATED_PARTNER);
}

static RENDERER(render_rank)
{
    return field(Int32GetDatum((int32)row_id(result->row.ids, RELATED_RANK)));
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
                          choice_argument(call->arguments, &rank_by)};
    Input input;
    Items items;
    IdSpan wanted;

    if (!read_frequent_baskets(call,
                               &(Thresholds){.query = {query.min_count}, .min_count = min_count},
                               &input, &items))
        return;
    call->narrowing_hint = "Lower k, raise min_count, or pass for_items";
    query.for_items = items_allowed(&items, &for_items, &wanted);
    if (input.gathering)
        counted_related_mine(call->owner, count_on_shards(&input, &items.view), &query,
                             call_sink(call));
    else
        related_mine(call->owner, &items.view, &query, call_sink(call));
}

DEFINE_MINER(related_items, parameters, columns, related_items)
