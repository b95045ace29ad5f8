/*
 * Splits each frequent pattern before its last step, as Zaki's cSPADE does.
 *
 * The pattern a -> b -> c gives the rule (a -> b) => c. The search already knows the count of a ->
 * b, which is the pattern's parent, so only that of the last step may have to be counted.
 */
#include "mining/common/count_cache.h"
#include "mining/sequences/pattern_counter.h"
#include "mining/sequences/spam.h"
#include "mining/sequences/steps.h"

typedef struct RuleMining {
    const Sequences *sequences;
    const SequenceQuery *query;
    const RuleFilter *filter;
    Sink sink;
    InvertedIndex tids; /* each item's sequences, if steps have several items */

    /* Made anew for each attempt. */
    TopK *top;
    CountCache *caches;          /* per worker */
    PatternCounter *antecedents; /* if the search leaves out sequences that they may match */
} RuleMining;

/* How many sequences have a step with all these items. The first carries NEW_STEP. */
static uint32_t count_step(Worker *worker, const RuleMining *mining, IdSpan items)
{
    const Sequences *sequences = mining->sequences;

    if (items.count == 1)
        return sequences->item_counts[item_of(items.ids[0])];

    uint32_t *count =
        count_cache_slot(worker, &mining->caches[worker->index], items.ids, items.count);
    if (*count != NO_ID)
        return *count;
    *count = 0;

    IdSpan tids = lists_holding(&mining->tids, rarest_in_pattern(sequences->item_counts, items));
    for (uint32_t i = 0; i < tids.count; i++) {
        uint32_t begin = sequences->first_events[tids.ids[i]];
        uint32_t end = sequences->first_events[tids.ids[i] + 1];

        *count += find_step(sequences->events, begin, end, items) < end;
        job_tick(worker, end - begin + 20);
    }
    return *count;
}

static void split_pattern(Worker *worker, void *context, const Finding *pattern)
{
    const RuleMining *mining = context;
    IdSpan ids = pattern->ids;
    uint32_t split = step_begin(ids.ids, ids.count);
    RuleCounts counts = rule_counts(pattern, mining->sequences->count);
    Finding rule = *pattern;

    /* A higher count of the antecedent could only make the rule worse. */
    if (split == 0 || rule_confidence(counts) < mining->filter->min_confidence)
        return;
    rule.consequent_count = counts.consequent =
        count_step(worker, mining, (IdSpan){ids.ids + split, ids.count - split});
    if (mining->antecedents && rule_passes(mining->filter, counts) &&
        rule_score(mining->filter, counts, ids.count) >= top_k_floor(mining->top) &&
        (!has_required_items(mining->query, (IdSpan){ids.ids, split}) ||
         count_steps(ids) == mining->query->min_steps))
        rule.antecedent_count = counts.antecedent =
            pattern_count(worker, mining->antecedents, (IdSpan){ids.ids, split});
    rule.score = rule_score(mining->filter, counts, ids.count);
    if (rule_passes(mining->filter, counts))
        top_k_offer(worker, mining->top, &rule);
}

static void mine(Worker *owner, void *argument)
{
    RuleMining *mining = argument;
    Spam spam = {mining->sequences, *mining->query, .rule_filter = mining->filter,
                 .sink = {split_pattern, mining}};

    mining->top = top_k_create(owner, spam.query.pattern.top_k, pattern_tie_order, mining->sink);
    mining->caches = NEW_PER_WORKER(owner, CountCache);
    spam.query.min_steps = MAX(spam.query.min_steps, 2);
    spam.bound = top_k_bound(mining->top);

    /*
     * A rule without a counterexample is best, and for lift one whose consequent is as rare as can
     * be.
     */
    uint64_t least = spam.query.pattern.min_count;
    if (spam.bound && mining->filter->rank_by != RANK_BY_COUNT)
        spam.best_score = rule_score(
            mining->filter, (RuleCounts){least, least, least, mining->sequences->count}, 0);
    spam_choose_sequences(owner, &spam);
    mining->antecedents = NULL;
    if (spam.searched.count < mining->sequences->count &&
        (spam.query.ends_with != NO_ID || spam.query.pattern.containing.count > 0 ||
         spam.query.pattern.containing_any.count > 0 || spam.query.min_steps > 2))
        mining->antecedents = pattern_counter_create(owner, mining->sequences, spam.item_counts,
                                                     spam.query.pattern.min_count);
    spam_search(owner, &spam);
    top_k_finish(owner, mining->top);
}

static void mine_pass(Worker *owner, const void *context, const PatternQuery *pattern, Sink sink)
{
    RuleMining mining = *(const RuleMining *)context;
    SequenceQuery query = *mining.query;

    query.pattern = *pattern;
    mining.query = &query;
    mining.sink = sink;
    spam_run(owner, mining.sequences, pattern, mine, &mining);
}

void sequential_rules_mine(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                           const RuleFilter *filter, Sink sink)
{
    RuleMining mining = {sequences, query, filter};

    if (sequences->has_item_sets)
        mining.tids = view_invert(owner, sequences->view);
    mine_different(owner, &query->pattern, sink, sequence_lister(sequences), mine_pass, &mining);
}
