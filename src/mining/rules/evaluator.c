/* Looks counts up, or counts and remembers them, and tests rules for redundancy. */
#include "mining/rules/evaluator.h"

/* Marks a remembered count that was broken off. No count reaches this bit. */
#define AT_LEAST (1U << 31)

void evaluator_begin_attempt(Worker *owner, RuleEvaluator *evaluator)
{
    evaluator->top =
        top_k_create(owner, evaluator->query->pattern.top_k, pattern_tie_order, evaluator->sink);
    evaluator->scratch = NEW_PER_WORKER(owner, EvaluatorScratch);
}

/* A result above `most` may fall short of the whole count. */
static uint64_t count_up_to(Worker *worker, const RuleEvaluator *evaluator, IdSpan set,
                            uint32_t most)
{
    job_tick(worker, 50);
    if (evaluator->summed)
        return evaluator->summed->count(worker, evaluator->summed, set);
    if (set.count == 1)
        return evaluator->baskets.item_counts[set.ids[0]];
    if (!evaluator->index)
        return store_count(&evaluator->store, set.ids, set.count);

    uint32_t *count =
        count_cache_slot(worker, &evaluator->scratch[worker->index].cache, set.ids, set.count);
    if (*count == NO_ID || (*count >= AT_LEAST && *count - AT_LEAST <= most)) {
        /* Doubling keeps a set that is asked for ever higher from being counted often. */
        uint32_t reach = *count == NO_ID ? most : MAX(most, 2 * (*count - AT_LEAST));

        *count = support_count_up_to(worker, evaluator->index, set, reach);
        *count |= *count > reach ? AT_LEAST : 0;
    }
    return *count & ~AT_LEAST;
}

uint64_t itemset_count(Worker *worker, const RuleEvaluator *evaluator, IdSpan set)
{
    return count_up_to(worker, evaluator, set, UINT32_MAX);
}

/* An antecedent with a higher count than this makes the rule too unsure, rounding and all. */
static uint32_t most_confident_count(const RuleFilter *filter, uint64_t count)
{
    return (double)count < filter->min_confidence * INT32_MAX
               ? (uint32_t)((double)count / filter->min_confidence) + 1
               : UINT32_MAX;
}

/* Room for positions in the antecedent, for a part of it, and for that part with the consequent. */
static uint32_t *subset_room(Worker *worker, const RuleEvaluator *evaluator, const Finding *rule)
{
    return VECTOR_RESERVE(worker, &evaluator->scratch[worker->index].subset,
                          3 * (size_t)rule->ids.count + rule->other_ids.count);
}

/* The counts of the rule that has only the picked items of this one's antecedent. */
static RuleCounts counts_of_part(Worker *worker, const RuleEvaluator *evaluator,
                                 const Finding *rule, uint32_t *picks, uint32_t size)
{
    uint32_t *part = picks + rule->ids.count;
    uint32_t *both = part + rule->ids.count;
    uint32_t length = 0;
    uint32_t taken = 0;

    for (uint32_t i = 0; i < size; i++) {
        part[i] = rule->ids.ids[picks[i]];
        while (taken < rule->other_ids.count && rule->other_ids.ids[taken] < part[i])
            both[length++] = rule->other_ids.ids[taken++];
        both[length++] = part[i];
    }
    while (taken < rule->other_ids.count)
        both[length++] = rule->other_ids.ids[taken++];
    return (RuleCounts){itemset_count(worker, evaluator, (IdSpan){both, length}),
                        itemset_count(worker, evaluator, (IdSpan){part, size})};
}

/* Whether a rule with only some of the antecedent's items is at least as confident. */
static bool is_redundant(Worker *worker, const RuleEvaluator *evaluator, const Finding *rule)
{
    uint32_t *picks = subset_room(worker, evaluator, rule);

    /* The nearest subsets are the likeliest to do as well. */
    for (uint32_t size = rule->ids.count - 1; size > 0; size--) {
        fill_with_indexes(picks, size);
        do {
            RuleCounts part = counts_of_part(worker, evaluator, rule, picks, size);

            if ((unsigned __int128)part.both * rule->antecedent_count >=
                (unsigned __int128)rule->count * part.antecedent)
                return true;
        } while (next_combination(picks, size, rule->ids.count));

        /* Without counterexamples, all sets between a flawless subset and this one are flawless. */
        if (rule->count == rule->antecedent_count || evaluator->query->is_contrast)
            break;
    }
    return false;
}

bool has_idle_item(Worker *worker, const RuleEvaluator *evaluator, const Finding *rule)
{
    uint32_t *picks = subset_room(worker, evaluator, rule);
    uint32_t size = rule->ids.count - 1;

    if (size == 0)
        return false;
    fill_with_indexes(picks, size);
    do {
        RuleCounts part = counts_of_part(worker, evaluator, rule, picks, size);

        if (part.antecedent - part.both == rule->antecedent_count - rule->count)
            return true;
    } while (next_combination(picks, size, rule->ids.count));
    return false;
}

bool evaluate_rule(Worker *worker, const RuleEvaluator *evaluator, Finding *rule)
{
    const RuleQuery *query = evaluator->query;
    uint64_t total = basket_total(evaluator);

    if (rule->antecedent_count == 0)
        rule->antecedent_count = count_up_to(worker, evaluator, rule->ids,
                                             most_confident_count(&query->filter, rule->count));
    if (rule_confidence(rule_counts(rule, total)) < query->filter.min_confidence)
        return false;
    if (!side_allows(query->antecedent_in, rule->ids))
        return true;
    if (rule->consequent_count == 0)
        rule->consequent_count = itemset_count(worker, evaluator, rule->other_ids);

    RuleCounts counts = rule_counts(rule, total);
    rule->score = rule_score(&query->filter, counts, rule->ids.count + rule->other_ids.count);
    if (rule_passes(&query->filter, counts) && (!query->is_contrast || rule_excess(counts) > 0) &&
        top_k_chance(evaluator->top, rule->score, rule->count) != CANNOT_ENTER &&
        !(query->non_redundant && is_redundant(worker, evaluator, rule)))
        top_k_offer(worker, evaluator->top, rule);
    return true;
}

void split_itemset(Worker *worker, void *context, const Finding *itemset)
{
    const uint32_t *items = itemset->ids.ids;
    uint32_t length = itemset->ids.count;
    const RuleEvaluator *evaluator = context;
    const RuleQuery *query = evaluator->query;
    uint32_t most = MIN(query->max_consequent_length, length - 1);
    uint32_t *picks =
        VECTOR_RESERVE(worker, &evaluator->scratch[worker->index].sides, 3 * (size_t)length);
    uint32_t *consequent = picks + length;
    uint32_t *antecedent = consequent + length;
    uint32_t picked = 0;

    /*
     * Consequents grow depth first: `next` is the position to add, and `picks` those added. If a
     * rule is not confident enough, none with a larger consequent is.
     */
    for (uint32_t next = 0; most > 0 && (next < length || picked > 0); next++) {
        if (next == length) {
            next = picks[--picked];
            continue;
        }
        if (query->max_consequent_length == 1
                ? !may_be_consequent(evaluator, (IdSpan){items + next, 1},
                                     itemset_count(worker, evaluator, (IdSpan){items + next, 1}))
                : !side_allows(query->consequent_in, (IdSpan){items + next, 1}))
            continue;
        picks[picked] = next;
        consequent[picked] = items[next];
        for (uint32_t i = 0, skipped = 0; i < length; i++) {
            if (skipped <= picked && picks[skipped] == i)
                skipped++;
            else
                antecedent[i - skipped] = items[i];
        }

        Finding rule = {{antecedent, length - picked - 1},
                        itemset->count,
                        .other_ids = {consequent, picked + 1}};
        if (evaluate_rule(worker, evaluator, &rule) && picked + 1 < most)
            picked++;
    }
}

RuleQuery with_implied_lengths(RuleQuery query)
{
    if (query.consequent_in)
        query.max_consequent_length = MIN(query.max_consequent_length, query.consequent_in->count);
    if (query.antecedent_in)
        query.pattern.max_length =
            (uint32_t)MIN(query.pattern.max_length,
                          (uint64_t)query.antecedent_in->count + query.max_consequent_length);
    return query;
}
