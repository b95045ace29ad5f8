/* All of it is one attempt, so a read that is given up leaves nothing behind for the scan. */
#include "pg/reader/indexed/index_reader.h"

#include "access/genam.h"
#include "access/xact.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"

#include "index/gather.h"
#include "pg/common/settings.h"
#include "pg/index/coverage.h"
#include "pg/reader/indexed/evaluator.h"
#include "pg/reader/indexed/planning.h"

/*
 * Pages that the index lacks are read by this process alone. If they are many, and over this share
 * of all, workers scan the whole table sooner.
 */
#define MOST_UNCOVERED_SHARE (1.0 / 3)
#define FEW_PAGES 2048

typedef struct IndexReading {
    Reading *reading;
    const RowLayout *layout;
    const char *refusal;
    List *branches;
    EState *executor;
    PlanState *top;
    ReadingRoom room;
    Coverage *coverages; /* per branch */

    RowDecoder decoder; /* it numbers the fields' values, in its dictionaries */
    Grouping grouping;
    Dictionary other_keys;
    VECTOR(GatherPart) parts;
} IndexReading;

static _Noreturn void give_up(Worker *owner, const char *reason)
{
    job_fail(owner, MINE_ABANDONED, reason);
}

typedef struct PageCounts {
    double all;
    double uncovered;
    double unvacuumed;
} PageCounts;

static PageCounts count_pages(const IndexReading *index)
{
    PageCounts pages = {0};

    for (int i = 0; i < list_length(index->branches); i++) {
        pages.all += index->coverages[i].pages;
        pages.uncovered += index->coverages[i].uncovered_pages;
        pages.unvacuumed += index->coverages[i].unvacuumed_pages;
    }
    return pages;
}

static void begin_coverages(Worker *owner, IndexReading *index)
{
    ListCell *cell;

    index->coverages = NEW(owner, Coverage, list_length(index->branches));
    foreach (cell, index->branches) {
        Branch *branch = lfirst(cell);
        Snapshot snapshot = index->executor->es_snapshot;

        branch->directory = directory_for(branch->table, branch->index, snapshot);
        index->coverages[foreach_current_index(cell)] = coverage_begin(
            owner, branch->table, branch->index, branch->directory, snapshot, &index->room);
    }

    PageCounts pages = count_pages(index);
    if (pages.uncovered > Max(MOST_UNCOVERED_SHARE * pages.all, FEW_PAGES))
        give_up(owner, psprintf("%.0f%% of the pages are new or changed, which VACUUM would pack",
                                100 * pages.uncovered / pages.all));
}

typedef struct FieldNumbering {
    IndexReading *index;
    const Field *field;
    Dictionary *dictionary;
} FieldNumbering;

static uint64_t field_number(void *context, Datum value, bool is_null)
{
    const FieldNumbering *numbering = context;

    return attribute_number(&numbering->index->decoder, numbering->field, numbering->dictionary,
                            value, is_null);
}

/* The keys of a Dataset are always strings. */
static uint64_t key_number(void *context, Datum value, bool is_null)
{
    const FieldNumbering *numbering = context;
    const Field *field = numbering->field;
    uint64_t room;

    if (!field->by_value)
        return field_number(context, value, is_null);

    Bytes bytes = word_bytes(value, field->length, &room);
    return dictionary_add_string(numbering->index->decoder.worker, numbering->dictionary,
                                 bytes.data, bytes.size);
}

static Mapping evaluate_field(IndexReading *index, Evaluator *evaluator, int column)
{
    const Field *field = &index->layout->fields[ITEM_FIELD + column];
    Expr *expression = branch_field(evaluator->branch, field);
    Numbering numbering = {field_number,
                           &(FieldNumbering){index, field, &index->decoder.dictionaries[column]}};

    if (column == ITEM_COLUMN && index->layout->shape == ITEM_ARRAY)
        return evaluate_elements(evaluator, numbering);

    /* A raw number is what a time becomes, and so is a tie-breaker that is far from the end. */
    const StripeColumn *raw = raw_column(evaluator, expression);
    if (raw && field->use == AS_INTEGER &&
        (field->is_required ||
         (!raw->header.has_nulls && raw->header.highest < integer_key(UNUSABLE_TIE))))
        return (Mapping){raw->values};
    return evaluate(evaluator, expression, numbering);
}

static void join_stripe(Evaluator *evaluator)
{
    BranchJoin *join = evaluator->branch->join;
    const JoinedRows *joined = joined_rows(evaluator->owner, join);

    if (joined->repeats_keys && (join->type == JOIN_INNER || join->type == JOIN_LEFT))
        give_up(evaluator->owner, "the joined table has several rows for one id");
    apply_join(evaluator, joined);
    apply_conditions(evaluator, evaluator->branch->later_conditions);
}

/* Selects a stripe's rows, and skips those that the decoder would. Then it maps their fields. */
static void add_stripe(IndexReading *index, Evaluator evaluator)
{
    const RowLayout *layout = index->layout;
    const Branch *branch = evaluator.branch;
    RowCounts *counts = &index->reading->input->counts;
    GatherPart part = {evaluator.stripe};

    apply_conditions(&evaluator, branch->conditions);
    if (branch->join && stripe_selected_rows(part.stripe) > 0)
        join_stripe(&evaluator);

    size_t rows = stripe_selected_rows(part.stripe);
    for (int i = 0; i < layout->field_count; i++)
        if (layout->fields[i].place != NO_PLACE &&
            (i == KEY_FIELD || layout->fields[i].is_required))
            require_value(&evaluator, branch_field(branch, &layout->fields[i]));
    counts->rows += (int64)rows;
    counts->skipped += (int64)(rows - stripe_selected_rows(part.stripe));
    if (stripe_selected_rows(part.stripe) == 0)
        return;

    const Field *key = &layout->fields[KEY_FIELD];
    if (index->grouping == BY_OTHER_KEY)
        part.key =
            evaluate(&evaluator, branch_field(branch, key),
                     (Numbering){key_number, &(FieldNumbering){index, key, &index->other_keys}});
    for (int column = 0; column < layout->field_count - ITEM_FIELD; column++)
        part.columns[column] = evaluate_field(index, &evaluator, column);
    VECTOR_PUSH(evaluator.owner, &index->parts, part);
}

/* Leads a mapping straight to the final ids. If those are its own numbers, it needs no table. */
static void settle_mapping(Worker *owner, Mapping *mapping, const uint32_t *new_ids,
                           size_t id_count)
{
    bool changes_numbers = false;

    if (new_ids && !mapping->table) {
        *mapping = (Mapping){mapping->stream, NEW(owner, uint64_t, id_count), id_count};
        for (size_t id = 0; id < id_count; id++)
            mapping->table[id] = id;
    }
    for (size_t number = 0; number < mapping->table_size; number++) {
        if (new_ids)
            mapping->table[number] = new_ids[mapping->table[number]];
        changes_numbers |= mapping->table[number] != number;
    }
    job_tick(owner, mapping->table_size);
    if (!changes_numbers)
        mapping->table = NULL;
}

static Grouping choose_grouping(const IndexReading *index)
{
    ListCell *cell;

    if (!index->reading->has_keys)
        return EACH_ROW_ALONE;
    foreach (cell, index->branches)
        if (!has_key_of(lfirst(cell), index->layout))
            return BY_OTHER_KEY;
    return BY_STRIPE_KEY;
}

static void gather_parts(Worker *owner, IndexReading *index)
{
    Reading *reading = index->reading;
    Input *input = reading->input;
    const DatasetBuilder *builder = &reading->builder;
    BuildOptions options = reading_settle(reading);

    for (size_t part = 0; part < index->parts.count; part++)
        for (int i = 0; i < builder->format.column_count; i++)
            settle_mapping(owner, &index->parts.data[part].columns[i], options.new_ids[i],
                           builder->dictionaries[i].count);
    input->dataset = stripes_gather(
        owner, &(GatherRequest){index->parts.data, index->parts.count, index->grouping,
                                &index->other_keys, index->layout->shape == ITEM_ARRAY,
                                builder->format, builder->dictionaries, options});

    /* The scan will say which. */
    if (reading->request->repeat_hint &&
        (int64)input->dataset.count < input->counts.rows - input->counts.skipped)
        give_up(owner, "an id occurs in several rows");
}

static void read_stripes(Worker *owner, void *argument)
{
    IndexReading *index = argument;
    DatasetBuilder *builder = &index->reading->builder;
    PlanState *parent = spare_plan_state(index->executor);
    ListCell *cell;

    begin_coverages(owner, index);
    builder_init(owner, builder, format_of_rows(index->layout), 1);
    decoder_init(&index->decoder, owner, index->layout, builder->dictionaries);
    dictionary_skip_zero(owner, &index->other_keys);
    index->grouping = choose_grouping(index);
    foreach (cell, index->branches) {
        const Branch *branch = lfirst(cell);
        Stripes stripes = coverage_finish(owner, &index->coverages[foreach_current_index(cell)]);

        for (size_t i = 0; i < stripes.count; i++)
            add_stripe(index, evaluator_create(owner, branch, stripes.data[i], parent));
    }
    gather_parts(owner, index);
}

/* As in "lines_idx, with 1.2% of the pages read from the table". */
static char *describe_use(const IndexReading *index)
{
    PageCounts pages = count_pages(index);
    StringInfoData text;
    ListCell *cell;

    initStringInfo(&text);
    foreach (cell, index->branches) {
        Relation used = ((Branch *)lfirst(cell))->index;

        appendStringInfo(&text, "%s, ", quote_identifier(RelationGetRelationName(used)));
        pgstat_count_index_scan(used);
    }
    appendStringInfo(&text, "with %.3g%% of the pages read from the table",
                     100 * pages.uncovered / Max(pages.all, 1));
    if (pages.unvacuumed > 0)
        appendStringInfo(&text, ", and %.3g%% checked there until the next VACUUM",
                         100 * pages.unvacuumed / pages.all);
    return text.data;
}

static void note_use(Input *input, const char *note)
{
    input->index_note = MemoryContextStrdup(input->space.context, note);
}

static bool was_repacked(const IndexReading *index)
{
    ListCell *cell;

    foreach (cell, index->branches) {
        const Branch *branch = lfirst(cell);

        if (branch->directory && has_lost_stripes(branch->index, branch->directory))
            return true;
    }
    return false;
}

static void attempt_reading(IndexReading *index, bool uses_workers)
{
    Input *input = index->reading->input;
    Worker *owner = input->space.owner;
    Input before = *input;

    /* The executor would do this on its way into a plan, of which only a joined one is run here. */
    index->executor->es_use_parallel_mode = uses_workers;
    if (uses_workers)
        EnterParallelMode();

    MineStatus status = job_attempt(owner, read_stripes, index, NULL);
    MemoryContextSwitchTo(index->room.context); /* a failure may unwind from any other */
    end_all_loans(&index->room);
    ExecShutdownNode(index->top);
    if (uses_workers)
        ExitParallelMode();
    if (status == MINE_OK) {
        note_use(input, describe_use(index));
        return;
    }
    if (status == MINE_ABANDONED)
        index->refusal = pstrdup(owner->job->detail);
    else if (status == MINE_MEMORY_LIMIT || status == MINE_SIZE_LIMIT)
        index->refusal = "reading it would pass a limit";
    else if (status == MINE_BAD_INDEX && was_repacked(index))
        index->refusal = "a vacuum replaced a part of it during the call";
    else
        job_fail(owner, status, owner->job->detail);
    *input = before;
}

static void take_plan(QueryDesc *started, void *context)
{
    IndexReading *index = context;
    ListCell *cell;

    index->executor = started->estate;
    index->top = started->planstate;
    index->room.context = CurrentMemoryContext;
    index->branches = branches_of(started->planstate, &index->refusal);
    foreach (cell, index->branches)
        index->refusal = index->refusal ?: choose_index(lfirst(cell), index->layout);
    if (!index->refusal)
        attempt_reading(index, started->plannedstmt->parallelModeNeeded);
    foreach (cell, index->branches)
        if (((Branch *)lfirst(cell))->index)
            index_close(((Branch *)lfirst(cell))->index, NoLock);
}

void decline_index(Input *input, const PlannedStmt *plain, const char *reason)
{
    if (has_mine_index(plain))
        note_use(input, psprintf("not used, as %s", reason));
}

/* What rules an index out before the source is even planned for it. */
static const char *early_refusal(const Reading *reading, const PlannedStmt *plain)
{
    if (!use_index)
        return "pg_mine.use_index is off";
    if (reading->layout->shape > ITEM_ARRAY)
        return "the source's rows are those of a matrix";
    if (!reading->has_keys && reading->request->keeps_keys)
        return "rows without an id are numbered in the table's order";
    if (finds_few_rows(plain))
        return "another index finds the source's few rows sooner";
    return NULL;
}

bool read_from_index(Reading *reading, const char *text, const RowLayout *layout,
                     const PlannedStmt *plain)
{
    if (!has_mine_index(plain))
        return false;

    IndexReading index = {reading, layout, early_refusal(reading, plain)};
    if (!index.refusal) {
        Prepared query = prepare_query(text, &reading->source->rows, 0, NULL);

        if (contain_volatile_functions((Node *)query.source->query_list))
            index.refusal = "the source calls a volatile function";
        else
            start_plan(query, plan_for_index(query, layout->fields[ITEM_FIELD].place), NULL,
                       take_plan, &index);
    }
    if (index.refusal)
        decline_index(reading->input, plain, index.refusal);
    return !index.refusal;
}
