/* Reads a hierarchy before the baskets, so that a mistake in it is reported at once. */
#include "pg/input/hierarchy.h"

#include "parser/parse_coerce.h"

#include "pg/common/advice.h"
#include "pg/common/errors.h"
#include "pg/input/items.h"

#define SHAPE_HINT                                                                                 \
    "Pass one column for the item and one for each ancestor, from near to far, as in SELECT "      \
    "product, category, department FROM products."

static void describe_levels(Call *call, const Source *source, Hierarchy *hierarchy)
{
    if (source->column_count < 2)
        fail_on_shape(source, "a hierarchy needs a column of items and one of ancestors",
                      SHAPE_HINT);
    hierarchy->level_count = source->column_count;
    hierarchy->levels = MemoryContextAllocZero(call->context, source->column_count * sizeof(Level));
    for (int i = 0; i < source->column_count; i++) {
        const SourceColumn *column = &source->columns[i];
        Level *level = &hierarchy->levels[i];

        if (is_array_column(source, i))
            fail_on_shape(source,
                          psprintf("column \"%s\" of the hierarchy is an array", column->name),
                          "Give an item one row for each of its parents, as unnest does.");
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(source->columns[earlier].name, column->name) == 0)
                fail_on_shape(
                    source,
                    psprintf("the hierarchy has several columns named \"%s\"", column->name),
                    "Ancestors are spelled with their column's name, so give each its own with "
                    "AS.");
        level->name = MemoryContextStrdup(call->context, column->name);
        values_init(&level->values, call->input.space, column->type, column->collation,
                    level->name);
        dictionary_skip_zero(call->owner, &level->dictionary);
    }
}

static int level_named(const Source *source, const Parameter *parameter, const char *name)
{
    const char *hint = psprintf("Name the hierarchy's columns in %s.", parameter->name);
    int level = find_column(source, name, hint);

    if (level == NO_COLUMN)
        fail_listing_columns(source, ERRCODE_UNDEFINED_COLUMN,
                             psprintf("the hierarchy has no column \"%s\"", name), hint);
    return level;
}

static void choose_levels(Arguments arguments, const Source *source, Hierarchy *hierarchy)
{
    ArrayType *names = array_argument(arguments, &levels_parameter);
    const char *across = text_argument(arguments, &across_parameter);
    Datum name;

    for (int i = 0; i < hierarchy->level_count; i++)
        hierarchy->levels[i].may_appear = !names;
    for (Elements each = names ? elements_of(names) : (Elements){0}; each.index < each.count;) {
        if (!next_text(&each, &name))
            BAD_ARGUMENT("Name the hierarchy's columns in levels.", "levels must not hold NULL");
        hierarchy->levels[level_named(source, &levels_parameter, TextDatumGetCString(name))]
            .may_appear = true;
    }
    hierarchy->across = across ? level_named(source, &across_parameter, across) : NO_COLUMN;
}

/* Until all rows are read, the cells hold ids in the levels' dictionaries. */
static void take_row(void *context, TupleTableSlot *slot)
{
    Call *call = context;
    Hierarchy *hierarchy = call->hierarchy;
    uint32_t *cells = VECTOR_EXTEND(call->owner, &hierarchy->cells, hierarchy->level_count);

    slot_getallattrs(slot);

    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    for (int i = 0; i < hierarchy->level_count; i++) {
        Level *level = &hierarchy->levels[i];

        cells[i] = slot->tts_isnull[i]
                       ? NULL_ID
                       : values_add(&level->values, &level->dictionary, slot->tts_values[i]);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextReset(call->scratch);
}

static void rank_cells(Worker *owner, Hierarchy *hierarchy)
{
    uint32_t *cells = hierarchy->cells.data;

    for (int i = 0; i < hierarchy->level_count; i++) {
        Level *level = &hierarchy->levels[i];

        values_bind(&level->values, &level->dictionary);
        level->ranks = values_rank(&level->values);
        for (size_t at = i; at < hierarchy->cells.count; at += hierarchy->level_count) {
            cells[at] = cells[at] == NULL_ID ? NO_ID : level->ranks[cells[at]];
            job_tick(owner, 3);
        }
    }
}

/*
 * Leads from each item to the other items whose names its ancestors have. Numbers are no names, as
 * product 1 may well be in category 2, and product 2 in category 1.
 */
static InvertedIndex link_namesakes(Worker *owner, Hierarchy *hierarchy)
{
    Level *items = hierarchy->levels;
    WordVector links = {0};

    for (int i = 1; i < hierarchy->level_count; i++) {
        Values *values = &hierarchy->levels[i].values;
        uint32_t *namesakes = new_id_map(owner, values->by_rank.count);

        for (uint32_t rank = 0; rank < values->by_rank.count; rank++) {
            const char *text = values_text(values, values->by_rank.ids[rank]);
            uint32_t id = text[strspn(text, "0123456789")] ? find_id(&items->values, text) : NO_ID;

            namesakes[rank] = id == NO_ID ? NO_ID : items->ranks[id];
            MemoryContextReset(values->space.scratch);
        }
        for (size_t at = 0; at < hierarchy->cells.count; at += hierarchy->level_count) {
            const uint32_t *row = hierarchy->cells.data + at;

            if (row[0] != NO_ID && row[i] != NO_ID && namesakes[row[i]] != NO_ID &&
                namesakes[row[i]] != row[0])
                VECTOR_PUSH(owner, &links, id_pair(row[0], namesakes[row[i]]));
        }
        job_free(owner, namesakes);
    }
    return index_pairs(owner, links, items->values.by_rank.count);
}

/*
 * A table of children and parents may say that a is below b, and b below a. A depth-first walk
 * finds that when it comes back to an item on its own path. An item may share its own ancestor's
 * name.
 */
static void refuse_cycles(Worker *owner, Hierarchy *hierarchy)
{
    Values *names = &hierarchy->levels->values;
    uint32_t count = names->by_rank.count;
    InvertedIndex links = link_namesakes(owner, hierarchy);
    uint32_t *path = NEW(owner, uint32_t, count);
    uint32_t *visits = NEW_ZEROED(owner, uint32_t, count); /* 0 before, and NO_ID after */

    for (uint32_t first = 0; first < count; first++) {
        path[0] = first;
        for (uint32_t depth = visits[first] == 0; depth > 0; job_tick(owner, 5)) {
            uint32_t item = path[depth - 1];
            IdSpan parents = lists_holding(&links, item);
            uint32_t parent = visits[item] < parents.count ? parents.ids[visits[item]++] : NO_ID;

            if (parent == NO_ID)
                visits[path[--depth]] = NO_ID;
            else if (visits[parent] == 0)
                path[depth++] = parent;
            else if (visits[parent] != NO_ID)
                BAD_ARGUMENT("Remove one of the two, as no item can be its own ancestor.",
                             "the hierarchy has a cycle: %s is both above and below %s",
                             cited(values_text(names, names->by_rank.ids[parent])),
                             cited(values_text(names, names->by_rank.ids[item])));
        }
    }
    job_free(owner, path);
    job_free(owner, visits);
}

void read_hierarchy(Call *call, const PatternQuery *query)
{
    Arguments arguments = call->arguments;

    if (!any_argument(arguments, &hierarchy_parameter).is_given) {
        if (array_argument(arguments, &levels_parameter) ||
            text_argument(arguments, &across_parameter))
            BAD_ARGUMENT("Pass hierarchy too.", "levels and across need a hierarchy");
        return;
    }
    if (query->target != TARGET_ALL)
        BAD_ARGUMENT("Leave target out. For fewer rows, pass top_k and max_overlap.",
                     "a hierarchy needs target 'all'");

    Hierarchy *hierarchy = call->hierarchy = palloc0(sizeof *hierarchy);
    Source source = source_open(arguments, &hierarchy_parameter);
    int *columns = palloc(source.column_count * sizeof *columns);

    describe_levels(call, &source, hierarchy);
    choose_levels(arguments, &source, hierarchy);
    for (int i = 0; i < source.column_count; i++)
        columns[i] = i;
    run_query(
        prepare_query(source_select(&source, columns, source.column_count), &source.rows, 0, NULL),
        NULL, take_row, call);
    source_close();
    rank_cells(call->owner, hierarchy);
    if (TypeCategory(hierarchy->levels->values.field.type) == TYPCATEGORY_STRING)
        refuse_cycles(call->owner, hierarchy);
}
