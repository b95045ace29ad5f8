/*
 * Expressions are compiled by the executor, and read their inputs from a slot that is filled here.
 */
#include "pg/reader/indexed/evaluator.h"

#include "access/nbtree.h"
#include "access/transam.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"

#include "index/selection.h"
#include "pg/reader/values.h"

typedef enum InputKind {
    CODED_INPUT,
    RAW_INPUT,
    KEY_INPUT,
    ARRAY_INPUT,
} InputKind;

typedef struct ExpressionInput {
    InputKind kind;
    StripeColumn *column;
    StoredType type; /* for an array, that of its elements */
} ExpressionInput;

/* An expression whose Vars are the columns of a slot of its own. */
typedef struct Compiled {
    Evaluator *evaluator;
    List *vars;
    int input_count;
    ExpressionInput inputs[MAX_STRIPE_COLUMNS];
    ExprState *state;
    TupleTableSlot *slot;
    Numbering numbering;
    Stream results; /* of the evaluation by row */
} Compiled;

static int position_in(List *list, const void *node)
{
    int position = 0;

    while (!equal(list_nth(list, position), node))
        position++;
    return position;
}

Evaluator evaluator_create(Worker *owner, const Branch *branch, Stripe *stripe, PlanState *parent)
{
    Evaluator evaluator = {owner, branch, stripe, parent};
    ListCell *cell;

    foreach (cell, branch->inputs)
        if (lfirst_node(Var, cell)->varno == TABLE_VARNO)
            evaluator.inputs[foreach_current_index(cell)] =
                &stripe->columns[indexed_column(branch, lfirst(cell))];
    return evaluator;
}

static ExpressionInput describe_input(const Evaluator *evaluator, Var *var)
{
    const Branch *branch = evaluator->branch;
    uint32_t number = indexed_column(branch, (Expr *)var);
    StripeColumn *column = evaluator->inputs[position_in(branch->inputs, var)];

    if (number == NO_STRIPE_COLUMN)
        return (ExpressionInput){CODED_INPUT, column, stored_type_of(var->vartype)};

    ExpressionInput input = {column->header.is_raw ? RAW_INPUT : CODED_INPUT, column,
                             branch->columns.types[number]};
    require_sound_stripe(evaluator->owner, evaluator->stripe,
                         !column->header.is_raw || input.type.by_value);
    if (number == branch->columns.shape.key_column)
        input.kind = KEY_INPUT;
    if (number == branch->columns.shape.array_column)
        input.kind = ARRAY_INPUT;
    return input;
}

static Node *read_from_slot(Node *node, void *vars)
{
    if (!node || !IsA(node, Var))
        return expression_tree_mutator(node, read_from_slot, vars);

    Var *var = copyObjectImpl(node);
    var->varattno = (AttrNumber)(position_in(vars, node) + 1);
    return (Node *)var;
}

static Compiled compile(Evaluator *evaluator, Expr *expression, Numbering numbering)
{
    List *vars = list_concat_unique(NIL, pull_var_clause((Node *)expression, 0));
    Compiled compiled = {evaluator, vars, list_length(vars), .numbering = numbering};

    for (int i = 0; i < compiled.input_count; i++)
        compiled.inputs[i] = describe_input(evaluator, list_nth(vars, i));
    compiled.state =
        ExecInitExpr((Expr *)read_from_slot((Node *)expression, vars), evaluator->parent);
    compiled.slot = MakeSingleTupleTableSlot(ExecTypeFromExprList(vars), &TTSOpsVirtual);
    ExecStoreAllNullTuple(compiled.slot);
    return compiled;
}

/* Until end_row, allocations go to memory that lasts for one evaluation. */
static MemoryContext begin_row(const Evaluator *evaluator)
{
    ExprContext *context = evaluator->parent->ps_ExprContext;

    ResetExprContext(context);
    return MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
}

static uint64_t end_row(const Compiled *compiled, MemoryContext caller)
{
    ExprContext *context = compiled->evaluator->parent->ps_ExprContext;
    bool is_null;

    context->ecxt_scantuple = compiled->slot;

    Datum value = ExecEvalExpr(compiled->state, context, &is_null);
    MemoryContextSwitchTo(caller);
    job_tick(compiled->evaluator->owner, 100);
    return compiled->numbering.number_of(compiled->numbering.context, value, is_null);
}

/* Allocates in the current context. The bytes must not be those of a NULL. */
static Datum datum_of(const Evaluator *evaluator, StoredType type, Bytes bytes)
{
    if (type.by_value)
        return word_of_bytes(bytes, type.length);
    if (type.length == -1)
        return bytes_datum(bytes);
    require_sound_stripe(evaluator->owner, evaluator->stripe,
                         type.length < 0 || bytes.size == (size_t)type.length);
    return PointerGetDatum(memcpy(palloc(bytes.size), bytes.data, bytes.size));
}

static void put_bytes_in_slot(const Compiled *compiled, int input, Bytes bytes)
{
    compiled->slot->tts_isnull[input] = !bytes.data;
    if (bytes.data)
        compiled->slot->tts_values[input] =
            datum_of(compiled->evaluator, compiled->inputs[input].type, bytes);
}

static void put_raw_in_slot(const Compiled *compiled, int input, uint64_t number, bool is_null)
{
    compiled->slot->tts_values[input] = integer_key(number);
    compiled->slot->tts_isnull[input] = is_null;
}

static Bytes value_of_code(const Evaluator *evaluator, StripeColumn *column, uint64_t code)
{
    require_sound_stripe(evaluator->owner, evaluator->stripe, code < column->header.code_count);
    return stripe_dictionary(evaluator->owner, evaluator->stripe, column)[code];
}

/* Without an expression, the values themselves are numbered. */
static Mapping evaluate_by_code(Evaluator *evaluator, ExpressionInput input,
                                const Compiled *compiled, Numbering numbering)
{
    Worker *owner = evaluator->owner;
    size_t count = input.column->header.code_count;
    bool *is_used = stripe_used_codes(owner, evaluator->stripe, input.column);
    uint64_t *table = NEW_ZEROED(owner, uint64_t, count);

    for (size_t code = 0; code < count; code++) {
        if (!is_used[code])
            continue;

        Bytes bytes = value_of_code(evaluator, input.column, code);
        MemoryContext caller = begin_row(evaluator);
        if (compiled) {
            put_bytes_in_slot(compiled, 0, bytes);
            table[code] = end_row(compiled, caller);
            continue;
        }

        Datum value = bytes.data ? datum_of(evaluator, input.type, bytes) : 0;
        MemoryContextSwitchTo(caller);
        table[code] = numbering.number_of(numbering.context, value, !bytes.data);
        job_tick(owner, 50);
    }
    job_free(owner, is_used);
    require_sound_stripe(owner, evaluator->stripe, count > 0);
    return (Mapping){input.column->values, table, count};
}

Mapping evaluate_elements(Evaluator *evaluator, Numbering numbering)
{
    const IndexColumns *columns = &evaluator->branch->columns;
    uint32_t number = columns->shape.array_column;
    ExpressionInput input = {ARRAY_INPUT, &evaluator->stripe->columns[number],
                             columns->types[number]};

    return evaluate_by_code(evaluator, input, NULL, numbering);
}

static void put_array_in_slot(const Compiled *compiled, int number, const GranuleData *data,
                              uint32_t row)
{
    const ExpressionInput *input = &compiled->inputs[number];
    uint32_t first = data->element_starts[row];
    int count = (int)(data->element_starts[row + 1] - first);
    Datum *values = palloc(count * sizeof *values);
    bool *nulls = palloc(count * sizeof *nulls);

    for (int i = 0; i < count; i++) {
        Bytes bytes = value_of_code(compiled->evaluator, input->column,
                                    number_at(data->streams[2 * (size_t)number], first + i));

        nulls[i] = !bytes.data;
        values[i] = nulls[i] ? 0 : datum_of(compiled->evaluator, input->type, bytes);
    }
    compiled->slot->tts_isnull[number] = number_at(data->array_sizes, row) == 0;
    compiled->slot->tts_values[number] = PointerGetDatum(
        construct_md_array(values, nulls, 1, &count, (int[]){1}, input->type.type,
                           input->type.length, input->type.by_value, input->type.alignment));
}

/* Each input has two streams: its values, and its NULLs. */
static uint64_t evaluate_row(const Compiled *compiled, const GranuleData *data, uint32_t run,
                             uint32_t row)
{
    MemoryContext caller = begin_row(compiled->evaluator);

    for (int i = 0; i < compiled->input_count; i++) {
        const ExpressionInput *input = &compiled->inputs[i];
        const Numbers *streams = &data->streams[2 * (size_t)i];

        if (input->kind == KEY_INPUT)
            put_bytes_in_slot(compiled, i, data->keys[run]);
        else if (input->kind == ARRAY_INPUT)
            put_array_in_slot(compiled, i, data, row);
        else if (input->kind == RAW_INPUT)
            put_raw_in_slot(compiled, i, number_at(streams[0], row),
                            number_at(streams[1], row) != 0);
        else
            put_bytes_in_slot(
                compiled, i,
                value_of_code(compiled->evaluator, input->column, number_at(streams[0], row)));
    }
    return end_row(compiled, caller);
}

/* Whether two rows of one run have the same inputs. */
static inline bool have_same_inputs(const Compiled *compiled, const GranuleData *data, uint32_t a,
                                    uint32_t b)
{
    for (size_t i = 0; i < (size_t)compiled->input_count; i++) {
        InputKind kind = compiled->inputs[i].kind;
        const Numbers *streams = &data->streams[2 * i];

        if (kind == ARRAY_INPUT ||
            (kind != KEY_INPUT && number_at(streams[0], a) != number_at(streams[0], b)) ||
            (kind == RAW_INPUT && number_at(streams[1], a) != number_at(streams[1], b)))
            return false;
    }
    return true;
}

static void evaluate_granule(Worker *owner, void *context, const GranuleData *data)
{
    const Compiled *compiled = context;
    const Granule *granule = data->granule;
    uint32_t first = next_row(granule, 0, true);
    uint64_t number = 0;

    for (uint32_t run = 0; run < granule->runs; run++) {
        uint32_t evaluated = NO_ID;

        for (uint32_t row = data->run_starts[run]; row < data->run_starts[run + 1]; row++) {
            if (test_bit(granule->selected, row) &&
                (evaluated == NO_ID || !have_same_inputs(compiled, data, evaluated, row)))
                number = evaluate_row(compiled, data, run, evaluated = row);
            data->numbers[row] = number;
        }
    }

    /* Rows that are not selected repeat a neighbour's number, which takes no further bits. */
    for (uint32_t row = 0; row < first; row++)
        data->numbers[row] = data->numbers[first];
    stream_put(owner, compiled->results, granule, data->numbers);
}

static Mapping evaluate_by_row(Compiled *compiled)
{
    Evaluator *evaluator = compiled->evaluator;
    Stream streams[2 * MAX_STRIPE_COLUMNS];
    int parts = WITH_RUNS | WITH_ROOM;

    for (size_t i = 0; i < (size_t)compiled->input_count; i++) {
        const ExpressionInput *input = &compiled->inputs[i];

        streams[2 * i] = input->column->values;
        streams[2 * i + 1] = input->column->nulls;
        parts |= (input->kind == KEY_INPUT ? WITH_KEYS : 0) |
                 (input->kind == ARRAY_INPUT ? WITH_ARRAYS : 0);
    }
    compiled->results = stream_create(evaluator->owner, evaluator->stripe);
    stripe_scan(evaluator->owner, evaluator->stripe,
                (StripeScan){parts, streams, 2 * (size_t)compiled->input_count, evaluate_granule,
                             compiled, .stays_on_owner = true});
    return (Mapping){compiled->results};
}

Mapping evaluate(Evaluator *evaluator, Expr *expression, Numbering numbering)
{
    Compiled compiled = compile(evaluator, expression, numbering);

    /* A constant is the only entry of its table, and an empty stream gives 0 for every row. */
    if (compiled.input_count == 0) {
        uint64_t *table = NEW(evaluator->owner, uint64_t, 1);

        table[0] = end_row(&compiled, begin_row(evaluator));
        return (Mapping){{0}, table, 1};
    }
    if (compiled.input_count == 1 && compiled.inputs[0].kind == CODED_INPUT)
        return evaluate_by_code(evaluator, compiled.inputs[0], &compiled, numbering);
    return evaluate_by_row(&compiled);
}

static uint64_t verdict_of(void *unused, Datum value, bool is_null)
{
    return !is_null && DatumGetBool(value);
}

static const Numbering verdicts = {verdict_of};

static bool holds_at(const Compiled *compiled, uint64_t number)
{
    MemoryContext caller = begin_row(compiled->evaluator);

    put_raw_in_slot(compiled, 0, number, false);
    return end_row(compiled, caller);
}

/* For a comparison whose verdict changes at most once as the column's value rises. */
static void apply_range(Evaluator *evaluator, const StripeColumn *column, OpExpr *comparison)
{
    Compiled compiled = compile(evaluator, (Expr *)comparison, verdicts);
    uint64_t low = column->header.lowest;
    uint64_t high = column->header.highest;
    bool holds_low = holds_at(&compiled, low);

    if (holds_low == holds_at(&compiled, high)) {
        if (!holds_low)
            stripe_select_range(evaluator->owner, evaluator->stripe, column->values, 1, 0);
        return;
    }
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;

        *(holds_at(&compiled, middle) == holds_low ? &low : &high) = middle;
    }
    stripe_select_range(evaluator->owner, evaluator->stripe, column->values, holds_low ? 0 : high,
                        holds_low ? low : UINT64_MAX);
}

static void drop_raw_nulls(const Evaluator *evaluator, const StripeColumn *column)
{
    if (column->header.has_nulls)
        stripe_select_range(evaluator->owner, evaluator->stripe, column->nulls, 0, 0);
}

const StripeColumn *raw_column(const Evaluator *evaluator, Expr *expression)
{
    uint32_t number = indexed_column(evaluator->branch, expression);

    return number != NO_STRIPE_COLUMN && evaluator->stripe->columns[number].header.is_raw &&
                   evaluator->branch->columns.types[number].by_value
               ? &evaluator->stripe->columns[number]
               : NULL;
}

/*
 * Returns false unless the condition is one of the server's own comparisons, between a raw column
 * and a value that no row has a part in. A column that would be converted to a time zone is left
 * out, since the clocks' changes make that rise and fall.
 */
static bool apply_comparison(Evaluator *evaluator, Expr *condition)
{
    OpExpr *test = (OpExpr *)condition;

    if (!IsA(test, OpExpr) || list_length(test->args) != 2 || test->opno >= FirstNormalObjectId)
        return false;

    int side = raw_column(evaluator, linitial(test->args)) ? 0 : 1;
    const StripeColumn *column = raw_column(evaluator, list_nth(test->args, side));
    Oid types[] = {getBaseType(exprType(linitial(test->args))),
                   getBaseType(exprType(lsecond(test->args)))};
    if (!column || !sorts_as_integer(types[side]) ||
        contain_var_clause(list_nth(test->args, !side)) ||
        (types[!side] == TIMESTAMPTZOID && types[side] != TIMESTAMPTZOID))
        return false;

    Oid family = lookup_type_cache(types[side], TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    int strategy = get_op_opfamily_strategy(test->opno, family);
    if (strategy == InvalidStrategy)
        return false;
    drop_raw_nulls(evaluator, column);
    if (strategy != BTEqualStrategyNumber) {
        apply_range(evaluator, column, test);
        return true;
    }
    for (int i = 0; i < 2; i++) {
        OpExpr half = *test;

        half.opno =
            get_opfamily_member(family, types[0], types[1],
                                i == 0 ? BTLessEqualStrategyNumber : BTGreaterEqualStrategyNumber);
        half.opfuncid = get_opcode(half.opno);
        apply_range(evaluator, column, &half);
    }
    return true;
}

static void apply_condition(Evaluator *evaluator, Expr *condition)
{
    if (stripe_selected_rows(evaluator->stripe) == 0 || apply_comparison(evaluator, condition))
        return;

    Mapping mapping = evaluate(evaluator, condition, verdicts);
    stripe_select(evaluator->owner, evaluator->stripe, mapping);
    if (mapping.table)
        job_free(evaluator->owner, mapping.table);
    else
        stream_free(evaluator->owner, evaluator->stripe, mapping.stream);
}

/* Whether both read just the same column, which has a dictionary. */
static bool can_share_scans(const Evaluator *evaluator, Expr *a, Expr *b)
{
    List *vars = list_concat_unique(NIL, pull_var_clause((Node *)list_make2(a, b), 0));

    return list_length(vars) == 1 && describe_input(evaluator, linitial(vars)).kind == CODED_INPUT;
}

/*
 * Neighbouring conditions on one column, as BETWEEN gives, are tested as one. AND goes on after a
 * NULL, where a scan would stop, so each is asked whether it IS TRUE.
 */
void apply_conditions(Evaluator *evaluator, List *conditions)
{
    for (int begin = 0, end = 1; begin < list_length(conditions); begin = end++) {
        Expr *first = list_nth(conditions, begin);
        List *tests = NIL;

        while (end < list_length(conditions) && contain_var_clause((Node *)first) &&
               can_share_scans(evaluator, first, list_nth(conditions, end)))
            end++;
        for (int i = begin; i < end; i++) {
            BooleanTest *test = makeNode(BooleanTest);

            test->arg = list_nth(conditions, i);
            test->booltesttype = IS_TRUE;
            tests = lappend(tests, test);
        }
        apply_condition(evaluator, end - begin > 1 ? make_andclause(tests) : first);
    }
}

void require_value(Evaluator *evaluator, Expr *expression)
{
    uint32_t number = indexed_column(evaluator->branch, expression);
    NullTest *test = makeNode(NullTest);

    test->arg = expression;
    test->nulltesttype = IS_NOT_NULL;
    if (raw_column(evaluator, expression))
        drop_raw_nulls(evaluator, raw_column(evaluator, expression));
    else if (number == NO_STRIPE_COLUMN || number == evaluator->stripe->header.array_column ||
             evaluator->stripe->columns[number].header.has_nulls)
        apply_condition(evaluator, (Expr *)test);
}

void apply_join(Evaluator *evaluator, const JoinedRows *joined)
{
    Worker *owner = evaluator->owner;
    const BranchJoin *join = evaluator->branch->join;
    uint32_t *matches = stripe_match_keys(owner, evaluator->stripe, &joined->keys, NO_ID);
    ListCell *cell;

    if (join->type != JOIN_LEFT)
        stripe_select_runs(owner, evaluator->stripe, matches, join->type != JOIN_ANTI);
    foreach (cell, evaluator->branch->inputs) {
        if (lfirst_node(Var, cell)->varno != JOINED_VARNO)
            continue;

        const JoinedColumn *own = &joined->columns[position_in(join->columns, lfirst(cell))];
        StripeColumn *column = NEW(owner, StripeColumn, 1);
        *column = (StripeColumn){{.code_count = own->dictionary.count},
                                 stripe_spread(owner, evaluator->stripe, matches, own->codes.data),
                                 .is_joined = true,
                                 .dictionary = own->values};
        evaluator->inputs[foreach_current_index(cell)] = column;
    }
    job_free(owner, matches);
}
