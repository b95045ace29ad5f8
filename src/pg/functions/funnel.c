/*
 * funnel. Each sequence is matched once, for all steps. A row is a step, with its item and count.
 */
#include "pg/input/search.h"

#include "mining/sequences/pattern_counter.h"
#include "mining/sequences/matches.h"
#include "pg/input/given.h"
#include "pg/output/renderers.h"
#include "runtime/threads.h"

/* A row's payload. */
typedef struct FunnelStep {
    double median_gap;
    int32 number;
    uint32_t entered;  /* the first step's count */
    uint32_t previous; /* the previous step's, or 0 */
} FunnelStep;

typedef union Gap {
    double length;
    uint64_t bits; /* these sort as the lengths do, since none is negative */
} Gap;

typedef struct Funnel {
    Values *times;
    bool is_ranked; /* only the backend can measure such times, so two ranks stand in for a gap */
    size_t step_count;
    WordVector **gaps; /* per worker, and then per step */
    uint32_t *counts;
    Gap *medians;
} Funnel;

static RENDERER(render_step)
{
    return field(Int32GetDatum(ROW_PAYLOAD(FunnelStep, result->row).number));
}

static RENDERER(render_item)
{
    return field(cached_text_datum(result->texts[item_of(row_id(result->row.ids, 0))]));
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
    {"step", INT4OID, render_step},
    {"item", TEXTOID, render_item},
    {"count", INT8OID, render_count},
    {"conversion", FLOAT8OID, render_conversion},
    {"step_conversion", FLOAT8OID, render_step_conversion},
    {"median_gap", FLOAT8OID, render_median_gap},
    {0},
};

static void note_gap(Worker *worker, void *context, size_t sequence, const uint64_t *times,
                     uint32_t step_count)
{
    const Funnel *funnel = context;
    WordVector **gaps = &funnel->gaps[worker->index];
    uint64_t earlier = times[step_count - MIN(step_count, 2)];
    uint64_t later = times[step_count - 1];

    if (!*gaps)
        *gaps = NEW_ZEROED(worker, WordVector, funnel->step_count);
    VECTOR_PUSH(worker, &(*gaps)[step_count - 1],
                funnel->is_ranked ? earlier << 32 | later
                                  : (Gap){time_between(funnel->times, earlier, later)}.bits);
}

static void measure_ranked_gaps(const Funnel *funnel, WordVector *gaps)
{
    for (size_t step = 1; gaps && step < funnel->step_count; step++)
        for (uint64_t *gap = gaps[step].data; gap != gaps[step].data + gaps[step].count; gap++)
            *gap = (Gap){time_between(funnel->times, *gap >> 32, (uint32_t)*gap)}.bits;
}

static void find_median(Worker *worker, void *argument, size_t step, size_t end)
{
    const Funnel *funnel = argument;
    WordVector all = {0};

    for (int i = 0; i < worker->job->threads; i++) {
        const WordVector *own = funnel->gaps[i] ? &funnel->gaps[i][step] : &(WordVector){0};

        funnel->counts[step] += own->count;
        if (step > 0 && own->count > 0)
            memcpy(VECTOR_EXTEND(worker, &all, own->count), own->data, own->count * sizeof(Gap));
    }
    funnel->medians[step].length = NAN;
    if (all.count > 0) {
        Gap high = {.bits = select_word(worker, all.data, all.count, all.count / 2)};
        Gap low = {.bits = select_word(worker, all.data, all.count / 2 + 1, (all.count - 1) / 2)};

        funnel->medians[step].length = low.length / 2 + high.length / 2;
    }
    job_free(worker, all.data);
}

static void write_steps(Call *call, const Funnel *funnel, IdSpan items, bool has_unit)
{
    for (uint32_t step = 0; step < items.count; step++) {
        FunnelStep row = {has_unit ? funnel->medians[step].length : NAN, (int32)step + 1,
                          funnel->counts[0], step > 0 ? funnel->counts[step - 1] : 0};

        sink_put(call->owner, call_sink(call),
                 &(Finding){{items.ids + step, 1}, funnel->counts[step], .payload = PAYLOAD(row)});
    }
}

static void funnel(Call *call)
{
    ArrayType *items = array_argument(call->arguments, &items_parameter);
    Worker *owner = call->owner;
    SequenceSource source;
    Given given;

    check_pattern(items, NULL);
    read_sequences(call, &source, false, (ShardUse){0});
    find_ids(call, &items_parameter); /* for its advice of a misspelt step */
    given_init(&given, call);
    given_add_pattern(&given, items, NULL);
    given_finish(&given);
    call_begin_mining(call);

    Sequences sequences = sequences_prepare(owner, &given.view, &source.scale.limits, true);
    IdSpan pattern = given_pattern(owner, &given.lists, 0, &(IdVector){0});
    bool has_unit = !source.times || times_have_unit(source.times->field.type);
    Funnel funnel = {source.times,
                     source.times && !source.times->is_integer,
                     pattern.count,
                     NEW_PER_WORKER(owner, WordVector *),
                     NEW_ZEROED(owner, uint32_t, pattern.count),
                     NEW(owner, Gap, pattern.count)};
    sequences_match(
        owner, &sequences,
        &(MatchQuery){pattern, NULL, true, note_gap, &funnel, allows_no_gap(&source.scale)});
    for (int i = 0; funnel.is_ranked && has_unit && i < call->job.threads; i++)
        measure_ranked_gaps(&funnel, funnel.gaps[i]);
    parallel_for(owner, pattern.count, 1, find_median, &funnel);
    write_steps(call, &funnel, given_ids(&given.lists, 0, 1), has_unit);
}

DEFINE_MINER(funnel, columns, funnel)
