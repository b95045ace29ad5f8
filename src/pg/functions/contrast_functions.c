/* contrast_itemsets and contrast_sequences. A row is the rule from its pattern to the label. */
#include "pg/input/baskets.h"

#include "mining/rules/rules.h"
#include "pg/common/errors.h"
#include "pg/common/fisher.h"
#include "pg/input/sequence_source.h"
#include "pg/output/renderers.h"
#include "runtime/threads.h"

#define DEFAULT_TOP_K 20
#define WORDS_PER_RANGE 32

static const char *const ranks[] = {"leverage", "lift", NULL};
static const Parameter rank_by = {"rank_by", TEXTOID, .choices = ranks};
static const Parameter label_parameter = {"label", TEXTOID};

static const Parameter *const parameters[] = {SEQUENCE_PARAMETERS,
                                              THRESHOLD_PARAMETERS,
                                              STEP_FILTER_PARAMETERS,
                                              &basket_col_parameter,
                                              &label_col_parameter,
                                              &label_parameter,
                                              &top_k_parameter,
                                              &rank_by,
                                              NULL};

static RENDERER(render_other_count)
{
    return field(Int64GetDatum(result->row.antecedent_count - result->row.count));
}

static RENDERER(render_other_total)
{
    return field(Int64GetDatum(result->total - result->row.consequent_count));
}

static RENDERER(render_p_value)
{
    const Row *row = &result->row;

    return field(Float8GetDatum(fisher_p_value(
        table_of_counts(row->count, row->antecedent_count, row->consequent_count, result->total))));
}

static const ResultColumn columns[] = {
    PATTERN_COLUMNS,
    RULE_MEASURE_COLUMNS,
    {"other_count", INT8OID, render_other_count},
    {"label_total", INT8OID, render_consequent_count},
    {"other_total", INT8OID, render_other_total},
    {"rate", FLOAT8OID, render_confidence},
    {"p_value", FLOAT8OID, render_p_value},
    {0},
};

typedef struct Labelling {
    const Input *input;
    uint32_t id;
    uint64_t *labelled;
    atomic_uint total;
} Labelling;

static void label_range(Worker *worker, void *argument, size_t word, size_t end)
{
    Labelling *labelling = argument;
    const Dataset *lists = &labelling->input->dataset;
    uint32_t total = 0;

    for (size_t list = word * WORD_BITS; list < MIN(end * WORD_BITS, lists->count); list++) {
        size_t last = dataset_start(lists, list + 1);
        bool has_label = false;

        for (size_t entry = dataset_start(lists, list); entry < last; entry++)
            has_label |= column_at(labelling->input->aside.ids, entry) == labelling->id;
        labelling->labelled[list / WORD_BITS] |= (uint64_t)has_label << list % WORD_BITS;
        total += has_label;
        job_tick(worker, last - dataset_start(lists, list) + 2);
    }
    labelling->total += total;
}

static Thresholds check_arguments(Arguments arguments, Contrast *contrast)
{
    Thresholds thresholds = filters_from_arguments(arguments);
    bool by_lift = choice_argument(arguments, &rank_by) > 0;

    if (!text_argument(arguments, &label_parameter))
        BAD_ARGUMENT("To contrast the rows in which a column is NULL, select `column IS NULL`.",
                     "label must not be NULL");
    if (by_lift && !has_threshold(arguments))
        BAD_ARGUMENT("Pass minsup or min_count, or use rank_by => 'leverage'.",
                     "rank_by 'lift' needs a threshold besides top_k");
    if (thresholds.query.top_k == 0)
        thresholds.query.top_k = DEFAULT_TOP_K;
    *contrast = (Contrast){.filter.rank_by = by_lift ? RANK_BY_CONFIDENCE : RANK_BY_LEVERAGE};
    return thresholds;
}

/* Finds the labelled lists and selects the items. Returns false if there can be no result. */
static bool apply_label(Input *input, Thresholds *thresholds, Contrast *contrast, Items *items)
{
    Call *call = input->call;
    size_t words = words_for(input->dataset.count);
    Labelling labelling = {
        input, find_id(input->aside.values, text_argument(call->arguments, &label_parameter)),
        NEW_ZEROED(call->owner, uint64_t, words)};

    parallel_for(call->owner, words, WORDS_PER_RANGE, label_range, &labelling);
    job_free(call->owner, input->aside.ids.data);
    contrast->labelled = labelling.labelled;
    contrast->label_total = labelling.total;
    thresholds->query.min_count =
        Max(thresholds->query.min_count, count_for_support(thresholds->minsup, labelling.total));
    thresholds->minsup = 0;

    bool may_have_results = thresholds_apply(thresholds, input, items);
    call->narrowing_hint = "Pass min_count or max_len, or lower top_k";
    return may_have_results && labelling.total > 0 && labelling.total < input->dataset.count;
}

static void contrast_itemsets(Call *call)
{
    Contrast contrast;
    Thresholds thresholds = check_arguments(call->arguments, &contrast);
    Input input;
    Items items;

    read_baskets(call, (ShardUse){0}, &input);

    bool may_have_results = apply_label(&input, &thresholds, &contrast, &items);
    call_begin_mining(call, input.dataset.count);
    if (may_have_results)
        contrast_itemsets_mine(call->owner, &items.view, &thresholds.query, &contrast,
                               call_sink(call));
}

DEFINE_MINER(contrast_itemsets, parameters, columns, contrast_itemsets)

static void contrast_sequences(Call *call)
{
    Contrast contrast;
    Thresholds thresholds = check_arguments(call->arguments, &contrast);
    SequenceQuery query = step_filters_from_arguments(call->arguments);
    SequenceSource source;
    Items items;

    read_sequences(call, &source, false, (ShardUse){0});

    bool may_have_results = apply_label(&source.input, &thresholds, &contrast, &items);
    call_quote_labels(call, items.view.item_count);
    prepare_sequences(&source, &items.view, false);
    query.pattern = thresholds.query;
    if (may_have_results)
        contrast_sequences_mine(call->owner, &source.sequences, &query, &contrast, call_sink(call));
}

DEFINE_MINER(contrast_sequences, parameters, columns, contrast_sequences)
