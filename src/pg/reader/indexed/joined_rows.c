/* While the plan runs, keys are only hashed and listed. All threads fill the table afterwards. */
#include "pg/reader/indexed/joined_rows.h"

#include "nodes/nodeFuncs.h"

PlanState *spare_plan_state(EState *executor)
{
    PlanState *node = (PlanState *)makeNode(ResultState);

    node->state = executor;
    node->plan = (Plan *)makeNode(Result);
    node->ps_ExprContext = CreateExprContext(executor);
    return node;
}

StoredType stored_type_of(Oid type)
{
    StoredType stored = {type};

    get_typlenbyvalalign(type, &stored.length, &stored.by_value, &stored.alignment);
    return stored;
}

/* A value's bytes as a stripe stores them. A toasted one is copied to the current context. */
static Bytes stored_bytes_of(StoredType type, Datum value, uint64_t *room)
{
    if (type.by_value)
        return word_bytes(value, type.length, room);
    if (type.length == -1)
        return varlena_bytes(PG_DETOAST_DATUM_PACKED(value));

    /* Only a literal without a type is a string, which keeps its ending. */
    const char *bytes = DatumGetPointer(value);
    return (Bytes){bytes, type.length > 0 ? (size_t)type.length : strlen(bytes) + 1};
}

static void add_columns(Worker *owner, const BranchJoin *join, JoinedColumn *columns,
                        TupleTableSlot *row)
{
    ListCell *cell;

    foreach (cell, join->columns) {
        JoinedColumn *column = &columns[foreach_current_index(cell)];
        bool is_null;
        uint64_t room;
        Datum value = slot_getattr(row, lfirst_node(Var, cell)->varattno, &is_null);
        Bytes bytes = is_null ? (Bytes){0} : stored_bytes_of(column->type, value, &room);

        VECTOR_PUSH(
            owner, &column->codes,
            is_null ? NULL_CODE
                    : dictionary_add_string(owner, &column->dictionary, bytes.data, bytes.size));
    }
}

static void list_values(Worker *owner, JoinedColumn *column)
{
    column->values = NEW_ZEROED(owner, Bytes, column->dictionary.count);
    for (uint32_t code = NULL_CODE + 1; code < column->dictionary.count; code++)
        column->values[code] = stored_bytes(column->dictionary.strings.data[code]);
}

JoinedRows *joined_rows(Worker *owner, BranchJoin *join)
{
    if (join->loaded)
        return join->loaded;

    PlanState *parent = spare_plan_state(join->rows->state);
    ExprContext *context = parent->ps_ExprContext;
    ExprState *key = ExecInitExpr(join->key, parent);
    StoredType own_type = stored_type_of(join->key_type);
    int key_length = get_typlen(exprType((Node *)join->key));
    int column_count = list_length(join->columns);
    JoinedColumn *columns = NEW_ZEROED(owner, JoinedColumn, column_count);
    VECTOR(const NumberedKey *) keys = {0};
    Arena arena = {0};

    for (int i = 0; i < column_count; i++) {
        columns[i].type = stored_type_of(list_nth_node(Var, join->columns, i)->vartype);
        dictionary_skip_zero(owner, &columns[i].dictionary);
    }
    for (TupleTableSlot *row; row = ExecProcNode(join->rows), !TupIsNull(row);) {
        bool is_null;
        uint64_t room;

        ResetExprContext(context);
        context->ecxt_innertuple = row;

        MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
        Datum value = ExecEvalExpr(key, context, &is_null);

        /* An integer that is too large for the table's own ids equals none of them. */
        if (own_type.by_value) {
            value = sign_extended(value, key_length);
            is_null |= value != sign_extended(value, own_type.length);
        }
        if (!is_null) {
            VECTOR_PUSH(owner, &keys,
                        numbered_key(owner, &arena, stored_bytes_of(own_type, value, &room),
                                     (uint32_t)keys.count));
            add_columns(owner, join, columns, row);
        }
        MemoryContextSwitchTo(caller);
        if (keys.count > MAX_LISTS)
            job_fail(owner, MINE_SIZE_LIMIT, "The joined table has too many rows.");
        job_tick(owner, 100);
    }
    for (int i = 0; i < column_count; i++)
        list_values(owner, &columns[i]);

    join->loaded = NEW(owner, JoinedRows, 1);
    *join->loaded = (JoinedRows){key_table_create(owner, keys.count), .columns = columns};
    join->loaded->repeats_keys =
        !key_table_add_all(owner, &join->loaded->keys, keys.data, keys.count);
    job_free(owner, keys.data);
    return join->loaded;
}
