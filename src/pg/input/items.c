/* Ranks and renders items, and finds those that arguments name. */
#include "pg/input/items.h"

#include "pg/input/mistakes.h"

Items items_select(Call *call, const uint32_t *id_counts, uint32_t floor)
{
    Input *input = &call->input;
    Values *values = &input->items;
    size_t id_count = input->dataset.id_count;
    uint32_t *ids = NEW(call->owner, uint32_t, id_count);
    uint32_t *item_of_id = new_id_map(call->owner, id_count);
    uint32_t count = 0;

    for (uint32_t id = 0; id < id_count; id++) {
        ids[count] = id;
        count += id_counts[id] >= floor;
    }
    values_sort(values, ids, count);

    CachedText *texts = call_keep(call, count, sizeof(CachedText));
    for (uint32_t item = 0; item < count; item++) {
        item_of_id[ids[item]] = item;
        texts[item] = call_keep_text(call, values_text(values, ids[item]));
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

static uint32_t find_named_id(Values *values, const Parameter *parameter, const char *text)
{
    uint32_t id = find_id(values, text);

    if (id == NO_ID)
        advise_of_unknown_item(values, parameter, text);
    MemoryContextReset(values->space.scratch);
    return id;
}

bool items_find(const Items *items, const Parameter *parameter, uint32_t *item)
{
    const char *text = text_argument(items->call->arguments, parameter);

    *item = text ? item_of_found(items, find_named_id(&items->call->input.items, parameter, text))
                 : NO_ID;
    return !text || *item != NO_ID;
}

IdSpan find_ids(Call *call, const Parameter *parameter)
{
    Values *values = &call->input.items;
    ArrayType *texts = array_argument(call->arguments, parameter);
    Elements elements = texts ? elements_of(texts) : (Elements){0};
    uint32_t *ids = new_id_map(values->space.owner, elements.count);

    for (int i = 0; i < elements.count; i++) {
        Datum element;

        if (!next_text(&elements, &element))
            continue;

        char *name = TextDatumGetCString(element);
        ids[i] = find_named_id(values, parameter, name);
        pfree(name);
    }
    return (IdSpan){ids, elements.count};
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
