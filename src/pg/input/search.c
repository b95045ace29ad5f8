/* Each search has an engine for lists that lie here, and one in mining/counted for shards. */
#include "pg/input/search.h"

#include "mining/common/groups.h"
#include "mining/rules/given_rules.h"
#include "mining/itemsets/oversized.h"
#include "mining/itemsets/support.h"
#include "mining/sequences/pattern_counter.h"
#include "pg/output/records.h"
#include "pg/output/result_scan.h"

/* Gives the rows the names and the totals of their groups. Returns how many groups there may be. */
static size_t describe_groups(Call *call)
{
    const Dataset *lists = &call->input.dataset;
    Values *names = input_values(&call->input, ROLE_GROUP);
    ResultGroup *groups =
        memset(call_keep(call, names->end, sizeof *groups), 0, names->end * sizeof *groups);

    for (size_t list = 0; list < lists->count; list++) {
        groups[lists->list_columns[ROLE_GROUP][list]].total++;
        job_tick(call->owner, 3);
    }
    groups[NULL_ID].name = NULL_FIELD;
    for (uint32_t id = names->first; id < names->end; id++)
        if (groups[id].total > 0)
            groups[id].name = cached_field(call_keep_text(call, values_text(names, id)));
    call->results->groups = groups;
    return names->end;
}

/* For each described group, whether the query wants it. It returns NULL if that wants all. */
static const bool *wanted_groups(Call *call, size_t count)
{
    Dictionary wanted = {0};
    List *group_ids;
    ListCell *cell;

    if (!wants_some_groups(call->arguments.fcinfo, &group_ids))
        return NULL;
    foreach (cell, group_ids)
        dictionary_add_string(call->owner, &wanted, lfirst(cell), strlen(lfirst(cell)));

    bool *is_wanted = NEW_ZEROED(call->owner, bool, count);
    for (size_t id = NULL_ID + 1; id < count; id++) {
        const ResultGroup *group = &call->results->groups[id];
        Bytes name =
            group->total > 0 ? varlena_bytes(DatumGetTextPP(group->name.value)) : (Bytes){""};

        is_wanted[id] = dictionary_find_string(&wanted, name.data, name.size) != NO_ID;
    }
    return is_wanted;
}

/* Runs a miner on the whole source, or on each of its groups. `screen` is as in groups.h. */
static void mine_parts(const Items *items, const Thresholds *thresholds, PartMiner screen,
                       PartMiner mine, const void *context)
{
    Call *call = items->call;
    int64 min_total = integer_argument(call->arguments, &min_total_parameter);

    if (!has_groups(call)) {
        mine(call->owner, &(Part){items->view, NULL, thresholds->query, call_sink(call)}, context);
        return;
    }

    size_t count = describe_groups(call);
    groups_mine(call->owner, &items->view,
                &(GroupQuery){count, wanted_groups(call, count), Max(min_total, 1), *thresholds,
                              screen, mine, context},
                call_sink(call));
}

/* Tells shards that count of the view's items. It returns NULL if the lists lie here. */
static const CountedSource *counted_source(Call *call, const ItemView *view)
{
    return counting_shards(call) ? count_on_shards(call->gathering, view) : NULL;
}

static void screen_itemsets(Worker *owner, const Part *part, const void *unused)
{
    refuse_too_many_itemsets(owner, &part->view, &part->query, part->sink.capacity);
}

static void mine_itemsets(Worker *owner, const Part *part, const void *method)
{
    screen_itemsets(owner, part, NULL);
    itemsets_mine(owner, &part->view, &part->query, *(const ItemsetMethod *)method, part->sink);
}

void search_for_itemsets(const Items *items, const Thresholds *thresholds, ItemsetMethod method)
{
    const CountedSource *counted = counted_source(items->call, &items->view);

    if (counted)
        counted_itemsets_mine(items->call->owner, counted, &thresholds->query,
                              call_sink(items->call));
    else
        mine_parts(items, thresholds, screen_itemsets, mine_itemsets, &method);
}

Histogram search_for_lengths(const Items *items, const PatternQuery *query)
{
    const CountedSource *counted = counted_source(items->call, &items->view);

    return counted ? counted_itemsets_count(items->call->owner, counted, query)
                   : itemsets_count(items->call->owner, &items->view, query);
}

/* A group numbers its items anew, so those allowed on a side of a rule are translated. */
static const IdSpan *side_in_part(Worker *owner, const Part *part, const IdSpan *side)
{
    IdSpan *own = side ? NEW(owner, IdSpan, 1) : NULL;

    if (side)
        *own = part_items(owner, part, *side);
    return own;
}

static RuleQuery rule_query_in_part(Worker *owner, const Part *part, const RuleQuery *given)
{
    RuleQuery query = *given;

    query.pattern = part->query;
    query.antecedent_in = side_in_part(owner, part, query.antecedent_in);
    query.consequent_in = side_in_part(owner, part, query.consequent_in);
    return query;
}

static void screen_rules(Worker *owner, const Part *part, const void *given)
{
    RuleQuery query = rule_query_in_part(owner, part, given);

    refuse_too_many_rules(owner, &part->view, &query, part->sink.capacity);
}

static void mine_rules(Worker *owner, const Part *part, const void *given)
{
    RuleQuery query = rule_query_in_part(owner, part, given);

    refuse_too_many_rules(owner, &part->view, &query, part->sink.capacity);
    rules_mine(owner, &part->view, &query, part->sink);
}

void search_for_rules(const Items *items, const Thresholds *thresholds, RuleQuery query)
{
    const CountedSource *counted = counted_source(items->call, &items->view);

    query.pattern = thresholds->query;
    if (counted)
        counted_rules_mine(items->call->owner, counted, &query, call_sink(items->call));
    else
        mine_parts(items, thresholds, screen_rules, mine_rules, &query);
}

void search_for_partners(const Items *items, const RelatedQuery *query)
{
    const CountedSource *counted = counted_source(items->call, &items->view);

    if (counted)
        counted_related_mine(items->call->owner, counted, query, call_sink(items->call));
    else
        related_mine(items->call->owner, &items->view, query, call_sink(items->call));
}

/* With a filter the search is for sequential rules, and without one for patterns. */
typedef struct SequenceSearch {
    const TimeLimits *limits;
    SequenceQuery query;
    const RuleFilter *filter;
} SequenceSearch;

/* Returns false if the part lacks the item. */
static bool find_in_part(const Part *part, uint32_t *item)
{
    return *item == NO_ID || (*item = part_item(part, *item)) != NO_ID;
}

static void mine_sequences(Worker *owner, const Part *part, const void *context)
{
    const SequenceSearch *search = context;
    SequenceQuery query = search->query;

    query.pattern = part->query;
    if (!find_in_part(part, &query.starts_with) || !find_in_part(part, &query.ends_with))
        return;

    Sequences sequences = sequences_prepare(owner, &part->view, search->limits);
    if (search->filter)
        sequential_rules_mine(owner, &sequences, &query, search->filter, part->sink);
    else
        sequences_mine(owner, &sequences, &query, part->sink);
}

void search_for_sequences(const Items *items, const Thresholds *thresholds,
                          const TimeLimits *limits, SequenceQuery query, const RuleFilter *filter)
{
    const CountedSource *counted = counted_source(items->call, &items->view);

    query.pattern = thresholds->query;
    if (counted)
        counted_sequences_mine(items->call->owner, counted, &query, limits, call_sink(items->call));
    else
        mine_parts(items, thresholds, NULL, mine_sequences,
                   &(SequenceSearch){limits, query, filter});
}

void count_given_sets(Call *call, const ItemView *view, const Dataset *sets,
                      const uint32_t *item_of_id)
{
    const CountedSource *counted = counted_source(call, view);

    if (counted)
        counted_support(call->owner, &counted->shards, sets, item_of_id, call_sink(call));
    else
        support_count_all(call->owner, view, sets, item_of_id, call_sink(call));
}

void count_given_rules(Call *call, const ItemView *view, const GivenLists *rules,
                       const LineValues *values)
{
    const CountedSource *counted = counted_source(call, view);

    if (counted)
        counted_rule_support(call->owner, &counted->shards, rules, call_sink(call));
    else
        rules_count(call->owner, view, rules, values, call_sink(call));
}

void count_given_patterns(Call *call, const ItemView *view, const GivenLists *patterns,
                          const TimeLimits *limits)
{
    const CountedSource *counted = counted_source(call, view);

    if (counted) {
        counted_pattern_support(call->owner, &counted->shards, patterns, call_sink(call));
    } else {
        Sequences sequences = sequences_prepare(call->owner, view, limits);

        patterns_count(call->owner, &sequences, patterns, call_sink(call));
    }
}
