/* key_drivers and explain_change. The items of their rows are the source's columns. */
#include "pg/input/wide_source.h"

#include "mining/segments/change.h"
#include "pg/common/advice.h"
#include "pg/input/conditions.h"
#include "pg/output/renderers.h"

#define MOST_NUMBERS 6

/* A row's count is its rank, which is also where its text lies among the other texts. */
typedef struct SegmentRow {
    int64 counts[PERIOD_COUNT];
    double numbers[MOST_NUMBERS];
} SegmentRow;

typedef enum MeasureKind {
    MEASURE_MEAN,
    MEASURE_SUM,
    MEASURE_COUNT,
} MeasureKind;

static RENDERER(render_rank)
{
    return field(Int32GetDatum((int32)result->row.count));
}

static RENDERER(render_segment)
{
    return cached_field(result->other_texts[result->row.count - 1]);
}

#define DEFINE_COUNT(place)                                                                        \
    static RENDERER(render_count_##place)                                                          \
    {                                                                                              \
        return field(Int64GetDatum(ROW_PAYLOAD(SegmentRow, result->row).counts[place]));           \
    }

/* Adding 0 turns -0 into 0. */
#define DEFINE_NUMBER(place)                                                                       \
    static RENDERER(render_number_##place)                                                         \
    {                                                                                              \
        return measure_field(ROW_PAYLOAD(SegmentRow, result->row).numbers[place] + 0.0);           \
    }

DEFINE_COUNT(0)
DEFINE_COUNT(1)
DEFINE_NUMBER(0)
DEFINE_NUMBER(1)
DEFINE_NUMBER(2)
DEFINE_NUMBER(3)
DEFINE_NUMBER(4)
DEFINE_NUMBER(5)

static const ResultColumn driver_columns[] = {
    {"rank", INT4OID, render_rank},
    {"segment", TEXTOID, render_segment},
    {"columns", TEXTARRAYOID, render_ids_as_items},
    {"count", INT8OID, render_count_0},
    {"share", FLOAT8OID, render_number_0},
    {"mean", FLOAT8OID, render_number_1},
    {"other_mean", FLOAT8OID, render_number_2},
    {"effect", FLOAT8OID, render_number_3},
    {"explained", FLOAT8OID, render_number_4},
    {"p_value", FLOAT8OID, render_number_5},
    {0},
};

static const ResultColumn change_columns[] = {
    {"rank", INT4OID, render_rank},
    {"segment", TEXTOID, render_segment},
    {"columns", TEXTARRAYOID, render_ids_as_items},
    {"before_count", INT8OID, render_count_0},
    {"after_count", INT8OID, render_count_1},
    {"before_value", FLOAT8OID, render_number_0},
    {"after_value", FLOAT8OID, render_number_1},
    {"rate_effect", FLOAT8OID, render_number_2},
    {"mix_effect", FLOAT8OID, render_number_3},
    {"p_value", FLOAT8OID, render_number_4},
    {0},
};

static SegmentQuery query_from_arguments(Call *call)
{
    Arguments arguments = call->arguments;
    int64 max_length = integer_argument(arguments, &segment_max_len_parameter);
    int64 min_count = integer_argument(arguments, &segment_min_count_parameter);

    if (max_length > MAX_CONDITIONS)
        BAD_ARGUMENT(
            "Each condition beyond 3 multiplies the time, so few tables allow more than 5.",
            "max_len must be at most %d", MAX_CONDITIONS);
    call->narrowing_hint = "Lower max_len or top_k, or name columns in ignoring";
    return (SegmentQuery){integer_argument(arguments, &segment_top_k_parameter),
                          (uint32_t)max_length, (uint32_t)Min(min_count, UINT32_MAX),
                          float_argument(arguments, &alpha_parameter),
                          choice_argument(arguments, &direction_parameter)};
}

/* Returns room for the texts of so many segments. */
static CachedText *begin_rows(Call *call, const WideSource *source, size_t count)
{
    CachedText *names = call_keep(call, source->table.column_count, sizeof *names);
    CachedText *texts = call_keep(call, count, sizeof *texts);

    for (uint32_t i = 0; i < source->table.column_count; i++)
        names[i] = call_keep_text(call, source->columns[i].source.name);
    call->results->current.texts = names;
    call->results->current.other_texts = texts;
    return texts;
}

static void put_row(Call *call, const WideSource *source, CachedText *texts, size_t index,
                    const Segment *segment, SegmentRow row)
{
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    const char *text = segment_text(&source->table, source->columns, segment);
    uint32_t columns[MAX_CONDITIONS];

    MemoryContextSwitchTo(caller);
    texts[index] = call_keep_text(call, text);
    for (uint32_t i = 0; i < segment->term_count; i++)
        columns[i] = segment->terms[i].column;
    sink_put(call->owner, call_sink(call),
             &(Finding){{columns, segment->term_count}, index + 1, .payload = PAYLOAD(row)});
}

static void advise_of_missing(Call *call, const Parameter *parameter)
{
    advise(UNKNOWN_LABEL,
           psprintf("no row has the value %s that is given as %s",
                    cited(text_argument(call->arguments, parameter)), parameter->name),
           "Spell it as the source does, with its case and its spaces.");
}

static void key_drivers(Call *call)
{
    SegmentQuery query = query_from_arguments(call);
    Measure measures[] = {{&target_col_parameter, "target", true, .one = &label_parameter},
                          {&weight_col_parameter, "weight", .is_weight = true}};
    WideSource source = read_wide_source(call, measures, lengthof(measures), query.min_count);
    RowTarget target = {measures[0].numbers, measures[1].numbers};

    if (text_argument(call->arguments, &label_parameter) && measures[0].most == 0)
        advise_of_missing(call, &label_parameter);
    call_begin_mining(call);

    KeyDrivers drivers = find_key_drivers(call->owner, &source.table, &target, &query);
    CachedText *texts = begin_rows(call, &source, drivers.count);
    for (size_t i = 0; i < drivers.count; i++) {
        const KeyDriver *driver = &drivers.each[i];

        put_row(call, &source, texts, i, &driver->segment,
                (SegmentRow){{driver->count},
                             {driver->share, driver->mean, driver->other_mean, driver->effect,
                              driver->explained, driver->p_value}});
    }
}

static MeasureKind measure_from_arguments(Arguments arguments)
{
    bool has_values = text_argument(arguments, &value_col_parameter) != NULL;
    int kind = choice_argument(arguments, &measure_parameter);

    if (kind < 0)
        return has_values ? MEASURE_MEAN : MEASURE_COUNT;
    if (kind != MEASURE_COUNT && !has_values)
        BAD_ARGUMENT("Pass value_col too, or leave measure out to compare counts.",
                     "the measure \"%s\" needs value_col", measure_parameter.choices[kind]);
    return kind;
}

/* A column of one bin has no conditions. */
static void drop_giveaways(Call *call, const WideSource *source, const double *periods)
{
    for (uint32_t i = 0; i < source->table.column_count; i++) {
        BinnedColumn *column = &source->table.columns[i];

        if (column->bin_count <= 1 ||
            !gives_period_away(call->owner, column, periods, source->table.row_count))
            continue;
        ereport(NOTICE,
                errmsg("left out column \"%s\", as it tells the periods apart by itself",
                       source->columns[i].source.name),
                errhint("Name it in ignoring."));
        column->bin_count = 1;
    }
}

static void explain_change(Call *call)
{
    SegmentQuery query = query_from_arguments(call);
    MeasureKind kind = measure_from_arguments(call->arguments);
    Measure measures[] = {
        {&period_col_parameter, "period", true, .one = &after_parameter, .zero = &before_parameter},
        {&value_col_parameter, "value"},
        {&weight_col_parameter, "weight", .is_weight = true}};
    WideSource source = read_wide_source(call, measures, lengthof(measures), query.min_count);
    ChangeInput input = {measures[0].numbers, kind == MEASURE_COUNT ? NULL : measures[1].numbers,
                         measures[2].numbers, kind == MEASURE_MEAN};

    if (source.table.row_count == 0 || measures[0].least == measures[0].most)
        advise_of_missing(call, source.table.row_count > 0 && measures[0].most == BEFORE
                                    ? &after_parameter
                                    : &before_parameter);
    else
        drop_giveaways(call, &source, input.periods);
    call_begin_mining(call);

    Changes changes = find_changes(call->owner, &source.table, &input, query);
    CachedText *texts = begin_rows(call, &source, changes.count);
    for (size_t i = 0; i < changes.count; i++) {
        const Change *change = &changes.each[i];

        put_row(call, &source, texts, i, &change->segment,
                (SegmentRow){{change->counts[BEFORE], change->counts[AFTER]},
                             {change->values[BEFORE], change->values[AFTER], change->rate_effect,
                              change->mix_effect, change->p_value}});
    }
}

DEFINE_MINER(key_drivers, driver_columns, key_drivers)
DEFINE_MINER(explain_change, change_columns, explain_change)
