/* Ranks and renders items, and finds those that arguments name. */
#include "pg/input/items.h"

#include "parser/parse_coerce.h"

#include "pg/input/hierarchy.h"
#include "pg/input/mistakes.h"

Items items_select(Call *call, const uint32_t *id_counts, uint32_t floor)
{
    Input *input = &call->input;
    Values *values = &input->items;
    size_t id_count = input->dataset.id_count;
    uint32_t *ids = NEW(call->owner, uint32_t, id_count);
    uint32_t *item_of_id = new_id_map(call->owner, id_count);
    uint32_t count = 0;
    uint32_t own = 0; /* the rest are ancestors, whose ids are in order already */

    for (uint32_t id = 0; id < id_count; id++) {
        ids[count] = id;
        count += id_counts[id] >= floor;
        own = call->hierarchy && id >= values->end ? own : count;
    }
    values_sort(values, ids, own);

    CachedText *texts = call_keep(call, count, sizeof(CachedText));
    for (uint32_t item = 0; item < count; item++) {
        item_of_id[ids[item]] = item;
        texts[item] = call_keep_text(call, item < own ? values_text(values, ids[item])
                                                      : ancestor_text(call->hierarchy, ids[item]));
    }
    job_free(call->owner, ids);
    call->results->current.texts = texts;
    return (Items){call, view_create(call->owner, &input->dataset, item_of_id, count), texts};
}

uint32_t find_id(Values *values, const char *text)
{
    MemoryContext caller = MemoryContextSwitchTo(values->space.scratch);
    uint32_t id = values_find(values, values_parse(values, text));

    MemoryContextSwitchTo(caller);
    job_tick(values->space.owner, 500);
    return id;
}

static uint32_t item_of_found(const Items *items, uint32_t id)
{
    return id == NO_ID ? NO_ID : items->view.item_of_id[id];
}

static uint32_t find_named_id(Call *call, const Parameter *parameter, const char *text)
{
    Values *items = &call->input.items;
    Level *level = call->hierarchy ? level_named_in(call->hierarchy, text) : NULL;
    uint32_t id = level ? find_ancestor(level, text) : NO_ID;

    /* An item of the source may begin as an ancestor does, if it is text. */
    if (id == NO_ID && (!level || TypeCategory(items->field.type) == TYPCATEGORY_STRING))
        id = find_id(items, text);
    if (id == NO_ID)
        advise_of_unknown_item(level ? &level->values : items, parameter, text,
                               level ? strlen(level->name) + 1 : 0);
    MemoryContextReset(call->scratch);
    return id;
}

bool items_find(const Items *items, const Parameter *parameter, uint32_t *item)
{
    const char *text = text_argument(items->call->arguments, parameter);

    *item = text ? item_of_found(items, find_named_id(items->call, parameter, text)) : NO_ID;
    return !text || *item != NO_ID;
}

IdSpan find_ids(Call *call, const Parameter *parameter)
{
    ArrayType *texts = array_argument(call->arguments, parameter);
    Elements elements = texts ? elements_of(texts) : (Elements){0};
    uint32_t *ids = new_id_map(call->owner, elements.count);

    for (int i = 0; i < elements.count; i++) {
        Datum element;

        if (!next_text(&elements, &element))
            continue;

        char *name = TextDatumGetCString(element);
        ids[i] = find_named_id(call, parameter, name);
        pfree(name);
    }
    return (IdSpan){ids, elements.count};
}

bool *mark_named_ids(Call *call, const Parameter *parameter)
{
    if (!any_argument(call->arguments, parameter).is_given)
        return NULL;

    IdSpan ids = find_ids(call, parameter);
    bool *is_named = NEW_ZEROED(call->owner, bool, call->input.dataset.id_count);
    for (uint32_t i = 0; i < ids.count; i++)
        if (ids.ids[i] != NO_ID)
            is_named[ids.ids[i]] = true;
    return is_named;
}

bool items_find_all(const Items *items, const Parameter *parameter, IdSpan *found)
{
    Worker *owner = items->call->owner;
    IdSpan ids = find_ids(items->call, parameter);
    uint32_t *named = NEW(owner, uint32_t, ids.count);
    bool is_complete = true;

    for (uint32_t i = 0; i < ids.count; i++) {
        named[i] = item_of_found(items, ids.ids[i]);
        is_complete &= named[i] != NO_ID;
    }
    *found = (IdSpan){named, sort_distinct_ids(owner, named, ids.count)};
    return is_complete;
}

const IdSpan *items_allowed(const Items *items, const Parameter *parameter, IdSpan *storage)
{
    items_find_all(items, parameter, storage);
    return any_argument(items->call->arguments, parameter).is_given ? storage : NULL;
}
