/* The columns of patterns and rules, and rows of ready values. */
#include "pg/output/renderers.h"

#include <math.h>

#include "utils/datum.h"
#include "utils/numeric.h"

#include "mining/common/line_values.h"
#include "mining/common/rule_filter.h"

RENDERER(render_ids_as_items)
{
    return field(items_array(buffer, result->texts, result->row.ids));
}

RENDERER(render_other_ids_as_items)
{
    return field(items_array(buffer, result->texts, result->row.other_ids));
}

RENDERER(render_pattern)
{
    return field(
        pattern_text(buffer, result->other_texts, result->row.ids, 0, result->row.ids.count));
}

RENDERER(render_steps)
{
    return field(steps_array(buffer, result->row.ids));
}

RENDERER(render_length)
{
    return field(Int32GetDatum((int32)result->row.ids.count));
}

RENDERER(render_count)
{
    return field(Int64GetDatum((int64)result->row.count));
}

RENDERER(render_support)
{
    return field(Float8GetDatum(
        result->row.count > 0 ? (double)result->row.count / (double)result->total : 0));
}

RENDERER(render_total)
{
    return field(Int64GetDatum((int64)result->total));
}

RENDERER(render_group)
{
    return result->group ? result->group->name : NULL_FIELD;
}

RENDERER(render_value)
{
    return result->decimals == NO_VALUE
               ? NULL_FIELD
               : field(NumericGetDatum(int64_div_fast_to_numeric(
                     ROW_PAYLOAD(ValuePayload, result->row), result->decimals)));
}

const ResultColumn itemset_columns[] = {
    {"group_id", TEXTOID, render_group},    {"items", TEXTARRAYOID, render_ids_as_items},
    {"length", INT4OID, render_length},     {"count", INT8OID, render_count},
    {"support", FLOAT8OID, render_support}, {"total", INT8OID, render_total},
    {"value", NUMERICOID, render_value},    {0},
};

const ResultColumn pattern_columns[] = {
    {"group_id", TEXTOID, render_group}, PATTERN_COLUMNS,
    {"count", INT8OID, render_count},    {"support", FLOAT8OID, render_support},
    {"total", INT8OID, render_total},    {0},
};

static RuleCounts counts_of(const ResultRow *result)
{
    return (RuleCounts){result->row.count, result->row.antecedent_count,
                        result->row.consequent_count, result->total};
}

RENDERER(render_confidence)
{
    return measure_field(rule_confidence(counts_of(result)));
}

RENDERER(render_lift)
{
    return measure_field(rule_lift(counts_of(result)));
}

RENDERER(render_leverage)
{
    return measure_field(rule_leverage(counts_of(result)));
}

RENDERER(render_conviction)
{
    RuleCounts counts = counts_of(result);
    double expected_misses = (double)(counts.total - counts.consequent) * (double)counts.antecedent;
    double misses = (double)(counts.antecedent - counts.both) * (double)counts.total;

    if (counts.consequent == counts.total || counts.antecedent == 0)
        return NULL_FIELD;
    return field(Float8GetDatum(misses > 0 ? expected_misses / misses : INFINITY));
}

RENDERER(render_antecedent_count)
{
    return field(Int64GetDatum((int64)result->row.antecedent_count));
}

RENDERER(render_consequent_count)
{
    return field(Int64GetDatum((int64)result->row.consequent_count));
}

/* The serialized values are the payload. */
void write_values(Worker *owner, IdSpan ids, const Datum *values, const Oid *types, int count)
{
    size_t size = 0;
    int16 length;
    bool by_value;

    for (int i = 0; i < count; i++) {
        get_typlenbyval(types[i], &length, &by_value);
        size += datumEstimateSpace(values[i], false, by_value, length);
    }

    char *bytes = palloc(size);
    char *at = bytes;
    for (int i = 0; i < count; i++) {
        get_typlenbyval(types[i], &length, &by_value);
        datumSerialize(values[i], false, by_value, length, &at);
    }
    sink_put(owner, row_sink(owner->job), &(Finding){ids, .payload = {bytes, size}});
    pfree(bytes);
}

NullableDatum stored_value(const ResultRow *result, int place)
{
    char *at = (char *)result->row.payload.data;
    NullableDatum value = NULL_FIELD;

    for (int i = 0; i <= place; i++)
        value.value = datumRestore(&at, &value.isnull);
    return value;
}
