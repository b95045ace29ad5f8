/* episodes. */
#include "pg/input/sequences/sequence_source.h"

#include "mining/sequences/paths/episodes.h"
#include "pg/common/errors.h"
#include "pg/input/thresholds.h"
#include "pg/output/renderers.h"

static RENDERER(render_episode_lift)
{
    return measure_field(ROW_PAYLOAD(EpisodePayload, result->row).lift);
}

static RENDERER(render_median_span)
{
    return measure_field(ROW_PAYLOAD(EpisodePayload, result->row).median_span);
}

static const ResultColumn columns[] = {
    PATTERN_COLUMNS,
    {"count", INT8OID, render_count},
    {"prefix_count", INT8OID, render_antecedent_count},
    {"confidence", FLOAT8OID, render_confidence},
    {"lift", FLOAT8OID, render_episode_lift},
    {"median_span", FLOAT8OID, render_median_span},
    {0},
};

static void episodes(Call *call)
{
    Arguments arguments = call->arguments;
    EpisodeQuery query = {
        {.min_count =
             (uint32_t)Min(integer_argument(arguments, &episode_min_count_parameter), UINT32_MAX),
         .max_length = (uint32_t)integer_argument(arguments, &episode_max_len_parameter),
         .top_k = integer_argument(arguments, &top_k_parameter)},
        .min_lift = float_argument(arguments, &episode_min_lift_parameter)};
    SequenceSource source;

    if (!any_argument(arguments, &max_span_parameter).is_given)
        BAD_ARGUMENT("Pass the longest time that an episode may take, such as '5 minutes'.",
                     "max_span must not be NULL");
    read_paths(call, &source, (PathShape){.is_stream = true});

    /* One event can follow many heads, so even the rarest item may end an episode. */
    Items items = items_select(call, call->input.dataset.id_counts, 1);
    bool may_have_results = items_find(&items, &starts_with_parameter, &query.starts_with);
    may_have_results &= items_find(&items, &ends_with_parameter, &query.ends_with);
    may_have_results &= find_wanted_items(&items, &query.pattern);
    call_quote_texts(call, items.view.item_count);
    call->narrowing_hint = "Lower max_span or max_len, or raise min_count or min_lift";
    call->record.needed_count = query.pattern.min_count;
    call_begin_mining(call);

    query.limits = &source.scale.limits;
    query.measure = gap_measure(source.times);
    if (may_have_results)
        episodes_mine(call->owner, &items.view, &query, call_sink(call));
}

DEFINE_MINER(episodes, columns, episodes)
