/*
 * Each suggestion is listed under the rarest item of its antecedent. A basket walks the lists of
 * its own items from the best on, and once one list has given k items, nothing worse matters in
 * any.
 *
 * So the rule {tea, saffron} => jam is listed under saffron, and no basket without saffron sees it.
 */
#include "mining/related/suggestions.h"

#include "containers/sort.h"
#include "runtime/threads.h"

#define BASKETS_PER_RANGE 64

/* Baskets and lists are noted plus 1, so that nothing need be cleared. */
typedef struct ItemNote {
    uint32_t held_by;
    uint32_t suggested_to;
    uint32_t last_list; /* within that basket */
    uint32_t best;
} ItemNote;

typedef struct SuggestionScratch {
    _Alignas(CACHE_LINE) ItemNote *notes;
    IdVector found;
} SuggestionScratch;

typedef struct Suggesting {
    const ItemView *baskets;
    const SuggestionQuery *query;
    Sink sink;
    InvertedIndex by_item;
    SuggestionScratch *scratch; /* per worker */
} Suggesting;

static bool applies(const Suggestion *suggestion, const ItemNote *notes, uint32_t mark)
{
    uint32_t held = 0;

    while (held < suggestion->antecedent.count &&
           notes[suggestion->antecedent.ids[held]].held_by == mark)
        held++;
    return held == suggestion->antecedent.count && notes[suggestion->item].held_by != mark;
}

/* Notes the item's suggestions below `end` that apply. Returns the new such bound. */
static uint32_t walk_list(Worker *worker, const Suggesting *suggesting, uint32_t mark,
                          uint32_t item, uint32_t end)
{
    SuggestionScratch *scratch = &suggesting->scratch[worker->index];
    IdSpan list = lists_holding(&suggesting->by_item, item);
    uint32_t distinct = 0;

    for (uint32_t i = 0; i < list.count && list.ids[i] < end; i++) {
        const Suggestion *suggestion = &suggesting->query->suggestions[list.ids[i]];
        ItemNote *note = &scratch->notes[suggestion->item];

        job_tick(worker, 10);
        if (!applies(suggestion, scratch->notes, mark))
            continue;
        if (note->suggested_to != mark) {
            *note = (ItemNote){note->held_by, mark, 0, NO_ID};
            VECTOR_PUSH(worker, &scratch->found, suggestion->item);
        }
        distinct += note->last_list != item + 1;
        note->last_list = item + 1;
        note->best = MIN(note->best, list.ids[i]);
        if (distinct == suggesting->query->k)
            return list.ids[i];
    }
    return end;
}

static void suggest_for_range(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Suggesting *suggesting = argument;
    const uint32_t *item_of_id = suggesting->baskets->item_of_id;
    SuggestionScratch *scratch = &suggesting->scratch[worker->index];

    if (!scratch->notes)
        scratch->notes = NEW_ZEROED(worker, ItemNote, suggesting->query->item_count);
    for (uint32_t basket = (uint32_t)begin; basket < end; basket++) {
        IdList list = dataset_list(suggesting->baskets->dataset, basket);
        uint32_t bound = NO_ID;

        scratch->found.count = 0;
        for (uint32_t i = 0; i < list.length; i++)
            if (item_of_id[list_id(list, i)] != NO_ID)
                scratch->notes[item_of_id[list_id(list, i)]].held_by = basket + 1;
        for (uint32_t i = 0; i < list.length; i++)
            if (item_of_id[list_id(list, i)] != NO_ID)
                bound =
                    walk_list(worker, suggesting, basket + 1, item_of_id[list_id(list, i)], bound);

        uint32_t *found = scratch->found.data;
        for (size_t i = 0; i < scratch->found.count; i++)
            found[i] = scratch->notes[found[i]].best;
        sort_ids(worker, found, scratch->found.count);
        for (uint32_t i = 0; i < MIN(scratch->found.count, suggesting->query->k); i++)
            sink_put(worker, suggesting->sink,
                     &(Finding){.payload = PAYLOAD(((Suggested){basket, i + 1, found[i]}))});
        job_tick(worker, 10 * (list.length + scratch->found.count) + 10);
    }
    job_step_done(worker->job);
}

void suggest_for_baskets(Worker *owner, const ItemView *baskets, const SuggestionQuery *query,
                         Sink sink)
{
    uint32_t *lengths = NEW_ZEROED(owner, uint32_t, baskets->item_count);
    uint32_t *lists = NEW(owner, uint32_t, query->count);

    for (uint32_t i = 0; i < query->count; i++) {
        lengths[rarest_item(baskets->item_counts, query->suggestions[i].antecedent)]++;
        job_tick(owner, 10);
    }

    uint32_t *cursors = list_cursors(owner, lengths, baskets->item_count);
    for (uint32_t i = 0; i < query->count; i++) {
        lists[cursors[rarest_item(baskets->item_counts, query->suggestions[i].antecedent) + 1]++] =
            i;
        job_tick(owner, 10);
    }
    job_name_algorithm(owner, "rules by their rarest item, on the CPU alone");
    job_begin_steps(owner->job, divide_up(baskets->dataset->count, BASKETS_PER_RANGE));
    parallel_for_within(
        owner, query->item_count * sizeof(ItemNote), baskets->dataset->count, BASKETS_PER_RANGE,
        suggest_for_range,
        &(Suggesting){
            baskets, query, sink, {cursors, lists}, NEW_PER_WORKER(owner, SuggestionScratch)});
}
