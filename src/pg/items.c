/* Ranks and renders items, and finds those that arguments name. */
#include "pg/items.h"

#include "base/sort.h"

Items items_select(Values *values, const uint32_t *id_counts, uint32_t floor)
{
    Worker *owner = values->call->owner;
    uint32_t id_count = values->dictionary.count;
    uint32_t *ids = NEW(owner, uint32_t, id_count);
    uint32_t count = 0;

    for (uint32_t id = 0; id < id_count; id++) {
        ids[count] = id;
        count += id_counts[id] >= floor;
    }
    values_sort(values, ids, count);

    Items items = {values,
                   {ids, count},
                   new_id_map(owner, id_count),
                   NEW(owner, uint32_t, count),
                   call_keep(values->call, count, sizeof(Label))};
    for (uint32_t item = 0; item < count; item++) {
        items.item_of_id[ids[item]] = item;
        items.counts[item] = id_counts[ids[item]];
        items.labels[item] = call_keep_label(values->call, values_text(values, ids[item]));
    }
    values->call->results->labels = items.labels;
    return items;
}

uint32_t items_find(const Items *items, const char *text)
{
    MemoryContext caller = MemoryContextSwitchTo(items->values->call->scratch);
    uint32_t item = values_find(items->values, items->ids, values_parse(items->values, text));

    MemoryContextSwitchTo(caller);
    job_tick(items->values->call->owner, 500);
    return item == NO_ID ? NO_ID : items->item_of_id[items->ids.ids[item]];
}

bool items_find_all(const Items *items, ArrayType *texts, IdSet *found)
{
    Call *call = items->values->call;
    Elements elements = texts ? elements_of(texts) : (Elements){0};
    uint32_t *ids = NEW(call->owner, uint32_t, elements.count);
    bool is_complete = true;

    for (int i = 0; i < elements.count; i++) {
        MemoryContext caller = MemoryContextSwitchTo(call->scratch);
        Datum element;

        ids[i] = next_text(&elements, &element) ? items_find(items, TextDatumGetCString(element))
                                                : NO_ID;
        is_complete &= ids[i] != NO_ID;
        MemoryContextSwitchTo(caller);
        MemoryContextReset(call->scratch);
    }
    *found = (IdSet){ids, sort_distinct_ids(call->owner, ids, elements.count)};
    return is_complete;
}
