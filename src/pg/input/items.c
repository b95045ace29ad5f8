/* Ranks and renders items, and finds those that arguments name. */
#include "pg/input/items.h"

Items items_select(Input *input, const uint32_t *id_counts, uint32_t floor)
{
    Call *call = input->call;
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

    Label *labels = call_keep(call, count, sizeof(Label));
    for (uint32_t item = 0; item < count; item++) {
        item_of_id[ids[item]] = item;
        labels[item] = call_keep_label(call, values_text(values, ids[item]));
    }
    job_free(call->owner, ids);
    call->results->current.labels = labels;
    return (Items){values, view_create(call->owner, &input->dataset, item_of_id, count), labels};
}

uint32_t find_id(Values *values, const char *text)
{
    MemoryContext caller = MemoryContextSwitchTo(values->call->scratch);
    uint32_t id = values_find(values, values_parse(values, text));

    MemoryContextSwitchTo(caller);
    job_tick(values->call->owner, 500);
    return id;
}

static uint32_t item_of_found(const Items *items, uint32_t id)
{
    return id == NO_ID ? NO_ID : items->view.item_of_id[id];
}

uint32_t items_find(const Items *items, const char *text)
{
    return item_of_found(items, find_id(items->values, text));
}

IdSpan find_ids(Values *values, ArrayType *texts)
{
    Call *call = values->call;
    Elements elements = texts ? elements_of(texts) : (Elements){0};
    uint32_t *ids = NEW(call->owner, uint32_t, elements.count);
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);

    for (int i = 0; i < elements.count; i++) {
        Datum element;

        ids[i] =
            next_text(&elements, &element) ? find_id(values, TextDatumGetCString(element)) : NO_ID;
        MemoryContextReset(call->scratch);
    }
    MemoryContextSwitchTo(caller);
    return (IdSpan){ids, elements.count};
}

bool items_find_all(const Items *items, ArrayType *texts, IdSpan *found)
{
    Worker *owner = items->values->call->owner;
    IdSpan ids = find_ids(items->values, texts);
    uint32_t *named = NEW(owner, uint32_t, ids.count);
    bool is_complete = true;

    for (uint32_t i = 0; i < ids.count; i++) {
        named[i] = item_of_found(items, ids.ids[i]);
        is_complete &= named[i] != NO_ID;
    }
    *found = (IdSpan){named, sort_distinct_ids(owner, named, ids.count)};
    return is_complete;
}
