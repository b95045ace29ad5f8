/* Applies a hierarchy to the baskets, to the names of items, and to the search. */
#include "pg/input/hierarchy.h"

#include "parser/parse_coerce.h"

#include "dataset/substitution.h"
#include "pg/common/advice.h"
#include "pg/common/errors.h"
#include "pg/input/items.h"

static const char *text_of_rank(Level *level, uint32_t rank)
{
    return values_text(&level->values, level->values.by_rank.ids[rank]);
}

/* Finds the first level's values among the source's items, which may be of another type. */
static void match_items(Call *call, Level *level)
{
    uint32_t count = level->values.by_rank.count;
    bool has_match = false;

    for (uint32_t rank = 0; rank < count; rank++) {
        level->ids[rank] = find_id(&call->input.items, text_of_rank(level, rank));
        has_match |= level->ids[rank] != NO_ID;
        MemoryContextReset(call->scratch);
    }
    if (!has_match && dataset_entries(&call->input.dataset) > 0)
        advise(UNKNOWN_ITEM,
               psprintf("no item of the source is in the hierarchy's column \"%s\"", level->name),
               "Put the items in its first column, spelled as the source does.");
}

/* Such an item could not be told from the ancestor in any row. */
static void refuse_lookalikes(Call *call, uint32_t first, uint32_t end)
{
    for (uint32_t id = first; id < end; id++) {
        const char *text = ancestor_text(call->hierarchy, id);

        if (find_id(&call->input.items, text) != NO_ID)
            BAD_ARGUMENT(
                "Rename the hierarchy's column with AS, or leave ancestors out of the source.",
                "%s is both an item of the source and an ancestor", cited(text));
        MemoryContextReset(call->scratch);
    }
}

/* Gives each level's values their ids in the baskets, and returns the end of those. */
static uint32_t number_levels(Call *call)
{
    Hierarchy *hierarchy = call->hierarchy;
    uint32_t first = (uint32_t)call->input.dataset.id_count;
    uint32_t end = first;

    for (int i = 0; i < hierarchy->level_count; i++) {
        Level *level = &hierarchy->levels[i];
        uint32_t count = level->values.by_rank.count;

        level->ids = NEW(call->owner, uint32_t, count);
        if (i > 0 && (size_t)end + count > MAX_DISTINCT_VALUES)
            job_fail(call->owner, MINE_SIZE_LIMIT, "There may be 1000000000 items and ancestors.");
        for (uint32_t rank = 0; i > 0 && rank < count; rank++)
            level->ids[rank] = end++;
    }
    match_items(call, hierarchy->levels);
    if (TypeCategory(call->input.items.field.type) == TYPCATEGORY_STRING)
        refuse_lookalikes(call, first, end);
    return end;
}

/* A cell's id in the baskets, or NO_ID. */
static uint32_t id_in_row(const Hierarchy *hierarchy, const uint32_t *row, int level)
{
    return row[level] == NO_ID ? NO_ID : hierarchy->levels[level].ids[row[level]];
}

void add_ancestors(Call *call)
{
    const Hierarchy *hierarchy = call->hierarchy;
    Worker *owner = call->owner;
    Dataset *baskets = &call->input.dataset;
    uint32_t id_count = number_levels(call);
    IdSpan excluded = find_ids(call, &excluding_parameter);
    WordVector pairs = {0};

    excluded.count = sort_distinct_ids(owner, (uint32_t *)excluded.ids, excluded.count);
    for (uint32_t id = NULL_ID + 1; hierarchy->levels->may_appear && id < baskets->id_count; id++)
        VECTOR_PUSH(owner, &pairs, id_pair(id, id));
    for (size_t at = 0; at < hierarchy->cells.count; at += hierarchy->level_count) {
        const uint32_t *row = hierarchy->cells.data + at;
        uint32_t id = id_in_row(hierarchy, row, 0);

        job_tick(owner, 10 * (size_t)hierarchy->level_count);
        if (id == NO_ID || id_set_has(excluded, id))
            continue;
        for (int i = 1; i < hierarchy->level_count; i++)
            if (hierarchy->levels[i].may_appear && row[i] != NO_ID)
                VECTOR_PUSH(owner, &pairs, id_pair(id, id_in_row(hierarchy, row, i)));
    }
    dataset_replace(
        owner, baskets,
        dataset_substitute(owner, baskets, index_pairs(owner, pairs, baskets->id_count), id_count));
}

const char *ancestor_text(Hierarchy *hierarchy, uint32_t id)
{
    Level *level = hierarchy->levels + 1;

    while (level->values.by_rank.count == 0 || id - level->ids[0] >= level->values.by_rank.count)
        level++;

    MemoryContext caller = MemoryContextSwitchTo(level->values.space.scratch);
    const char *text = psprintf("%s=%s", level->name, text_of_rank(level, id - level->ids[0]));
    MemoryContextSwitchTo(caller);
    return text;
}

Level *level_named_in(Hierarchy *hierarchy, const char *text)
{
    for (Level *level = hierarchy->levels + 1; level < hierarchy->levels + hierarchy->level_count;
         level++)
        if (strncmp(text, level->name, strlen(level->name)) == 0 &&
            text[strlen(level->name)] == '=')
            return level;
    return NULL;
}

uint32_t find_ancestor(Level *level, const char *text)
{
    uint32_t id = find_id(&level->values, text + strlen(level->name) + 1);

    return id == NO_ID ? NO_ID : level->ids[level->ranks[id]];
}

/* A cell's item in the view, or NO_ID. */
static uint32_t item_in_row(const Hierarchy *hierarchy, const ItemView *view, const uint32_t *row,
                            int level)
{
    uint32_t id = id_in_row(hierarchy, row, level);

    return id == NO_ID ? NO_ID : view->item_of_id[id];
}

/* Each cell is tagged with those to its right, and with the row's branch unless that is to its
 * left. */
const Conflicts *hierarchy_conflicts(Call *call, const ItemView *view)
{
    const Hierarchy *hierarchy = call->hierarchy;
    Worker *owner = call->owner;
    uint32_t item_count = (uint32_t)view->item_count;
    WordVector pairs = {0};

    for (size_t at = 0; at < hierarchy->cells.count; at += hierarchy->level_count) {
        const uint32_t *row = hierarchy->cells.data + at;

        for (int i = 0; i < hierarchy->level_count; i++) {
            uint32_t item = item_in_row(hierarchy, view, row, i);

            job_tick(owner, 5 * (size_t)hierarchy->level_count);
            if (item == NO_ID)
                continue;
            for (int above = i + 1; above < hierarchy->level_count; above++)
                if (item_in_row(hierarchy, view, row, above) != NO_ID)
                    VECTOR_PUSH(owner, &pairs,
                                id_pair(item, item_in_row(hierarchy, view, row, above)));
            if (i <= hierarchy->across && row[hierarchy->across] != NO_ID)
                VECTOR_PUSH(owner, &pairs, id_pair(item, item_count + row[hierarchy->across]));
        }
    }
    if (pairs.count == 0)
        return NULL;

    InvertedIndex tags = index_pairs(owner, pairs, item_count);
    Conflicts *conflicts = NEW(owner, Conflicts, 1);
    *conflicts = (Conflicts){tags.starts, tags.lists, item_count};
    return conflicts;
}
