/* Scores and sets for pattern queries. */
#include "base/pattern.h"

uint64_t rule_score(const RuleFilter *filter, RuleCounts counts, uint32_t length)
{
    switch (filter->rank_by) {
    case RANK_BY_CONFIDENCE:
        return ordered_bits(rule_confidence(counts));
    case RANK_BY_LIFT:
        return ordered_bits(rule_lift(counts));
    case RANK_BY_LEVERAGE:
        return ordered_bits(rule_leverage(counts));
    default:
        return pattern_score(counts.both, length);
    }
}

bool id_set_has(IdSet set, uint32_t id)
{
    const uint32_t *at = set.ids;
    uint32_t left = set.count;

    for (; left > 1; left -= left / 2)
        at += at[left / 2] <= id ? left / 2 : 0;
    return left == 1 && *at == id;
}
