/* funnel, funnel_by and funnel_matches. They ask one matcher the same question, and so agree. */
#include "pg/input/search.h"

#include "mining/sequences/paths/funnels.h"
#include "mining/sequences/pattern_counter.h"
#include "pg/input/given.h"
#include "pg/input/sequences/match_rows.h"
#include "pg/output/renderers.h"

/* A row is a step, with its item and count, and this payload. */
typedef struct FunnelStep {
    double median_gap;
    int32 number;
    uint32_t entered;  /* the first step's count */
    uint32_t previous; /* the previous step's, or 0 */
} FunnelStep;

static RENDERER(render_step)
{
    return field(Int32GetDatum(ROW_PAYLOAD(FunnelStep, result->row).number));
}

static RENDERER(render_item)
{
    return cached_field(result->texts[item_of(row_id(result->row.ids, 0))]);
}

static RENDERER(render_conversion)
{
    return measure_field((double)result->row.count / ROW_PAYLOAD(FunnelStep, result->row).entered);
}

static RENDERER(render_step_conversion)
{
    uint32_t previous = ROW_PAYLOAD(FunnelStep, result->row).previous;

    return measure_field(previous > 0 ? (double)result->row.count / previous : NAN);
}

static RENDERER(render_median_gap)
{
    return measure_field(ROW_PAYLOAD(FunnelStep, result->row).median_gap);
}

static const ResultColumn columns[] = {
    {"group_id", TEXTOID, render_group},
    {"step", INT4OID, render_step},
    {"item", TEXTOID, render_item},
    {"count", INT8OID, render_count},
    {"conversion", FLOAT8OID, render_conversion},
    {"step_conversion", FLOAT8OID, render_step_conversion},
    {"median_gap", FLOAT8OID, render_median_gap},
    {0},
};

static const ResultColumn match_columns[] = {
    {"sequence_id", TEXTOID, render_sequence_id},
    {"reached", INT4OID, render_length},
    {"times", TEXTARRAYOID, render_times},
    {0},
};

/* It must not move once it is read, as its query points into it. */
typedef struct Funnel {
    SequenceSource source;
    Given given;
    MatchQuery query;
} Funnel;

static void read_funnel(Call *call, Funnel *funnel, bool keeps_ids)
{
    ArrayType *items = array_argument(call->arguments, &items_parameter);

    check_pattern(items, NULL);
    read_paths(call, &funnel->source, (PathShape){keeps_ids, elements_of(items).count});
    find_ids(call, &items_parameter); /* for its advice of a misspelt step */
    given_init(&funnel->given, call);
    given_add_pattern(&funnel->given, items, NULL);
    given_finish(&funnel->given);
    funnel->query = (MatchQuery){
        given_pattern(call->owner, &funnel->given.lists, 0, &(IdVector){0}),
        .limits = &funnel->source.scale.limits,
        .allows_ties = true,
        .step_gaps = funnel->source.step_gaps,
        .is_barrier = mark_named_ids(call, &without_parameter),
    };
    call_begin_mining(call);
}

/* The groups' ids in their order, with NULL last. `cohorts` gets the reverse. */
static IdSpan order_groups(Call *call, Values *groups, Cohorts *cohorts)
{
    uint32_t *ids = NEW(call->owner, uint32_t, groups->end);
    uint32_t *cohort_of_id = NEW(call->owner, uint32_t, groups->end);

    for (uint32_t id = groups->first; id < groups->end; id++)
        ids[id - groups->first] = id;
    values_sort(groups, ids, groups->end - groups->first);
    ids[groups->end - 1] = NULL_ID;
    for (uint32_t cohort = 0; cohort < groups->end; cohort++)
        cohort_of_id[ids[cohort]] = cohort;
    *cohorts = (Cohorts){cohort_of_id, groups->end};
    return (IdSpan){ids, groups->end};
}

static void write_steps(Call *call, IdSpan items, FunnelCounts found, size_t cohort_count,
                        uint32_t cohort)
{
    for (uint32_t step = 0; step < items.count; step++) {
        size_t cell = step * cohort_count + cohort;
        FunnelStep row = {found.median_gaps[cell], (int32)step + 1, found.counts[cohort],
                          step > 0 ? found.counts[cell - cohort_count] : 0};

        sink_put(call->owner, call_sink(call),
                 &(Finding){{items.ids + step, 1},
                            found.counts[cell],
                            .group = cohort,
                            .payload = PAYLOAD(row)});
    }
}

static void funnel(Call *call)
{
    Cohorts cohorts = {NULL, 1};
    Funnel funnel;

    read_funnel(call, &funnel, false);

    Values *groups = input_values(&call->input, ROLE_COHORT);
    IdSpan ids = groups ? order_groups(call, groups, &cohorts) : (IdSpan){0};
    GapMeasure measure = gap_measure(funnel.source.times);
    FunnelCounts found =
        funnel_count(call->owner, &funnel.given.view, funnel.query, cohorts, &measure);
    ResultGroup *names = call_keep(call, cohorts.count, sizeof *names);

    call->results->groups = groups ? names : NULL;
    for (uint32_t cohort = 0; cohort < cohorts.count; cohort++) {
        if (groups && found.counts[cohort] == 0)
            continue;
        names[cohort] = (ResultGroup){NULL_FIELD};
        if (groups && ids.ids[cohort] != NULL_ID)
            names[cohort].name =
                cached_field(call_keep_text(call, values_text(groups, ids.ids[cohort])));
        write_steps(call, given_ids(&funnel.given.lists, 0, 1), found, cohorts.count, cohort);
    }
}

DEFINE_MINER(funnel, columns, funnel)
DEFINE_MINER(funnel_by, columns, funnel)

static void funnel_matches(Call *call)
{
    Funnel funnel;

    read_funnel(call, &funnel, true);
    write_matches(call, &funnel.source, &funnel.given.view, funnel.query,
                  given_ids(&funnel.given.lists, 0, 1), true);
}

DEFINE_MINER(funnel_matches, match_columns, funnel_matches)
