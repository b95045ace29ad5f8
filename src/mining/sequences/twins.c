/*
 * What a top k of different sequential patterns can skip; see common/different.h.
 *
 * Suppose that a -> x -> b ends in just the places where a -> b does. Then whatever follows the one
 * follows the other, in the same sequences. So each pattern that begins with a -> x -> b has a twin
 * without x, which is shorter and ranks higher. Without this, five equal sequences of 30 steps
 * would have a billion patterns to list and drop.
 */
#include "mining/sequences/pattern_counter.h"
#include "mining/sequences/spam.h"

/* Writes the pattern without the item at `gone`, which is not its last. */
static IdSpan without_item(Worker *worker, const Spam *spam, IdSpan pattern, uint32_t gone)
{
    uint32_t *ids =
        VECTOR_RESERVE(worker, &spam->filter_scratch[worker->index].pattern, pattern.count);

    copy_ids(copy_ids(ids, pattern.ids, gone), pattern.ids + gone + 1, pattern.count - gone - 1);
    ids[gone] |= pattern.ids[gone] & NEW_STEP;
    return (IdSpan){ids, pattern.count - 1};
}

static bool ends_alike_without(Worker *worker, const Spam *spam, IdSpan pattern, uint32_t gone)
{
    return patterns_end_alike(worker, overlap_check_lister(spam->bound->check), pattern,
                              without_item(worker, spam, pattern, gone));
}

/*
 * Whether the patterns that begin so do as well without the item at `gone`. Each of them has at
 * least one more item, and `more_steps` more steps.
 */
static bool is_idle(Worker *worker, const Spam *spam, IdSpan prefix, uint32_t gone,
                    uint32_t more_steps)
{
    const SequenceQuery *query = &spam->query;
    bool loses_step = prefix.ids[gone] & prefix.ids[gone + 1] & NEW_STEP;

    return !query_names_item(query, item_of(prefix.ids[gone])) &&
           prefix.count >= query->pattern.min_length &&
           (!loses_step || count_steps(prefix) + more_steps > query->min_steps) &&
           ends_alike_without(worker, spam, prefix, gone);
}

/* Under time limits, an item in the middle may be what bridges a gap, but the first never is. */
static bool has_twins(Worker *worker, const Spam *spam, IdSpan prefix, uint32_t more_steps)
{
    return prefix.count > 1 && (is_idle(worker, spam, prefix, prefix.count - 2, more_steps) ||
                                (spam->sequences->windows && prefix.count > 2 &&
                                 is_idle(worker, spam, prefix, 0, more_steps)));
}

/* A rule's twin must also have the same count on each side, where that side matters. */
static bool rules_have_twins(Worker *worker, const Spam *spam, IdSpan prefix)
{
    const RuleFilter *filter = spam->rule_filter;
    uint32_t split = step_begin(prefix.ids, prefix.count);
    IdSpan last_step = {prefix.ids + split, prefix.count - split};

    if (split == 0)
        return has_twins(worker, spam, prefix, 1);
    if (last_step.count == 1)
        return has_twins(worker, spam, (IdSpan){prefix.ids, split}, 1);
    return is_idle(worker, spam, prefix, prefix.count - 2, 0) &&
           ((filter->rank_by != RANK_BY_LIFT && filter->min_lift == 0) ||
            ends_alike_without(worker, spam, last_step, last_step.count - 2));
}

bool spam_subtree_repeats(Worker *worker, const Spam *spam, IdSpan prefix, uint64_t count,
                          uint64_t count_before)
{
    /* The tests cost more than a node does, and repeats abound only where items leave the count as
     * it is. */
    if (!top_k_check(spam->bound) || count < count_before)
        return false;
    return all_within_overlap(worker, spam->bound->check, &(Finding){prefix, count},
                              spam_min_count(spam)) ||
           (spam->query.pattern.target == TARGET_ALL &&
            (spam->rule_filter ? rules_have_twins(worker, spam, prefix)
                               : has_twins(worker, spam, prefix, 0)));
}
