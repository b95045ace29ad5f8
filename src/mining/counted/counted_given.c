/* Given sets, rules and patterns. Each is a question of one cell. */
#include "containers/sort.h"
#include "mining/counted/search.h"
#include "mining/sequences/pattern_counter.h"

/* Of a rule: the antecedent, the consequent, and both. */
#define SETS_PER_RULE 3

uint64_t *count_lists(Worker *owner, const Shards *shards, size_t count, ListSource source,
                      const void *context)
{
    uint64_t *counts = NEW(owner, uint64_t, count);
    IdVector room = {0};
    Batch batch = {0};

    for (size_t first = 0, end = 0; first < count; first = end) {
        for (batch_begin(owner, &batch); end < count && batch_room(&batch, 1) > 0; end++) {
            IdSpan ids = source(owner, context, end, &room);

            /*
             * Until the answers come, this is the list's cell. An empty list needs none: all have
             * it.
             */
            counts[end] =
                ids.count == 0
                    ? UINT64_MAX
                    : batch_add(
                          &batch,
                          (Question){{ids.ids, ids.count - 1}, {ids.ids + ids.count - 1, 1}, 0, 1});
        }

        const uint64_t *sums = batch_ask(&batch, shards);
        for (size_t i = first; i < end; i++)
            counts[i] = counts[i] == UINT64_MAX ? shards->total : sums[counts[i]];
    }
    if (count > 0)
        batch_free(&batch);
    job_free(owner, room.data);
    return counts;
}

static IdSpan listed_set(Worker *owner, const void *context, size_t index, IdVector *room)
{
    const ItemView *sets = context;

    return given_set(owner, dataset_list(sets->dataset, index), sets->item_of_id, room);
}

void counted_support(Worker *owner, const Shards *shards, const Dataset *sets,
                     const uint32_t *item_of_id, Sink sink)
{
    ItemView given = {sets, item_of_id};
    const uint64_t *counts = count_lists(owner, shards, sets->count, listed_set, &given);
    IdVector room = {0};

    job_name_algorithm(owner, "intersection");
    for (size_t index = 0; index < sets->count; index++) {
        IdSpan set = listed_set(owner, &given, index, &room);

        if (set.count > 0)
            sink_put(owner, sink, &(Finding){set, counts[index]});
    }
}

/*
 * Set 3r is the antecedent of rule r, and 3r + 1 its consequent. They are neighbours, so 3r + 2 is
 * both.
 */
static IdSpan rule_set(Worker *owner, const void *context, size_t index, IdVector *room)
{
    const GivenLists *rules = context;
    size_t part = index % SETS_PER_RULE;
    IdSpan ids = given_ids(rules, index / SETS_PER_RULE * 2 + part % 2, 1 + part / 2);

    return given_set(owner, (IdList){ids.ids, ids.count, true}, rules->item_of_id, room);
}

void counted_rule_support(Worker *owner, const Shards *shards, const GivenLists *rules, Sink sink)
{
    const uint64_t *counts =
        count_lists(owner, shards, rules->count / 2 * SETS_PER_RULE, rule_set, rules);

    job_name_algorithm(owner, "intersection");
    for (size_t list = 0; list < rules->count; list += 2, counts += SETS_PER_RULE) {
        sink_put(owner, sink,
                 &(Finding){given_ids(rules, list, 1), counts[2], counts[0], counts[1],
                            given_ids(rules, list + 1, 1)});
        job_tick(owner, 50);
    }
}

static IdSpan listed_pattern(Worker *owner, const void *patterns, size_t index, IdVector *room)
{
    return given_pattern(owner, patterns, index, room);
}

void counted_pattern_support(Worker *owner, const Shards *shards, const GivenLists *patterns,
                             Sink sink)
{
    const uint64_t *counts = count_lists(owner, shards, patterns->count, listed_pattern, patterns);

    job_name_algorithm(owner, "shared prefixes");
    for (size_t index = 0; index < patterns->count; index++) {
        sink_put(owner, sink, &(Finding){given_ids(patterns, index, 1), counts[index]});
        job_tick(owner, 50);
    }
}
