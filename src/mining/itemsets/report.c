/* Turns a search node into results: rows, entries of the top k, or a line of the histogram. */
#include "containers/sort.h"
#include "mining/itemsets/miner.h"

/* Sorts optional items after fixed ones. No item is this large. */
#define OPTIONAL (1U << 30)

/* A node's fixed items and its optional ones, each in ascending order. */
typedef struct Family {
    const uint32_t *fixed;
    uint32_t fixed_count;
    uint32_t *optional;
    uint32_t optional_count;
    uint64_t count;
    uint32_t *picks;
    uint32_t *itemset;
} Family;

void histogram_make_room(Worker *worker, Reporter *reporter, uint32_t fixed, uint32_t optional)
{
    while (reporter->histogram.count <= fixed)
        VECTOR_PUSH(worker, &reporter->histogram, (WordVector){0});
    while (reporter->histogram.data[fixed].count <= optional)
        VECTOR_PUSH(worker, &reporter->histogram.data[fixed], 0);
}

/* Adds up the workers' counts of families. */
Histogram miner_histogram(Worker *owner, const Miner *miner)
{
    Reporter *sum = &miner->reporters[0];
    Histogram histogram = {0};

    for (int i = 1; i < owner->job->threads; i++) {
        const Reporter *reporter = &miner->reporters[i];

        for (uint32_t fixed = 0; fixed < reporter->histogram.count; fixed++) {
            for (uint32_t optional = 0; optional < reporter->histogram.data[fixed].count;
                 optional++) {
                histogram_make_room(owner, sum, fixed, optional);
                sum->histogram.data[fixed].data[optional] +=
                    reporter->histogram.data[fixed].data[optional];
            }
        }
    }
    for (uint32_t fixed = 0; fixed < sum->histogram.count; fixed++)
        for (uint32_t optional = 0; optional < sum->histogram.data[fixed].count; optional++)
            if (sum->histogram.data[fixed].data[optional] > 0)
                VECTOR_PUSH(
                    owner, &histogram,
                    (HistogramEntry){fixed, optional, sum->histogram.data[fixed].data[optional]});
    return histogram;
}

/* Collects a prefix's items in order. The first `fixed` are in every member of the family. */
static inline Family gather_family(Worker *worker, Reporter *reporter, const Prefix *prefix,
                                   uint32_t fixed, uint64_t count)
{
    size_t length = (size_t)prefix->fixed + prefix->perfect;
    uint32_t *items = VECTOR_RESERVE(worker, &reporter->items, 3 * length + RANKED_AT_ONCE);
    uint32_t *key = items + length;
    uint32_t mark = fixed < length ? OPTIONAL : 0;

    for (const Prefix *link = prefix; link; link = link->parent) {
        uint32_t own = link->own_fixed + link->own_perfect;

        if (own == 1 && link->own_fixed == 1)
            *key++ = link->items[0];
        else
            for (uint32_t i = 0; i < own; i++)
                *key++ = link->items[i] | (i < link->own_fixed ? 0 : mark);
    }
    sort_by_ranking(worker, items + length, length, items);
    for (size_t i = fixed; i < length; i++)
        items[i] &= ~OPTIONAL;
    return (Family){items, fixed,          items + fixed,     (uint32_t)length - fixed,
                    count, items + length, items + 2 * length};
}

/* Returns false if the itemset is not among the top k. */
static inline bool emit(Worker *worker, const Miner *miner, const uint32_t *items, uint32_t length,
                        uint64_t count)
{
    worker->effort[RESULTS]++;
    job_tick(worker, 20 + length);
    return top_k_offer(worker, miner->output,
                       &(Finding){{items, length}, count, .score = pattern_score(count, length)});
}

/* Writes the member that has the picked optional items. */
static void merge_picks(const Family *family, uint32_t picked)
{
    uint32_t *out = family->itemset;
    uint32_t taken = 0;

    for (uint32_t i = 0; i < picked; i++) {
        uint32_t item = family->optional[family->picks[i]];

        while (taken < family->fixed_count && family->fixed[taken] < item)
            *out++ = family->fixed[taken++];
        *out++ = item;
    }
    copy_ids(out, family->fixed + taken, family->fixed_count - taken);
}

/* Keeps the optional items that conflict with no fixed one, and if asked with no earlier one. */
static uint32_t keep_compatible(const Conflicts *conflicts, const Family *family, bool each_other,
                                uint32_t *kept)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < family->optional_count; i++) {
        uint32_t item = family->optional[i];

        if (!conflicts_with_any(conflicts, item, (IdSpan){family->fixed, family->fixed_count}) &&
            !(each_other && conflicts_with_any(conflicts, item, (IdSpan){kept, count})))
            kept[count++] = item;
    }
    return count;
}

/*
 * Moves the picks on to the first combination, from this one on, that has no conflict. Returns
 * false if none is left. If a pick conflicts with an earlier one, all ways to go on after it are
 * skipped together.
 */
static bool skip_conflicts(Worker *worker, const Conflicts *conflicts, const Family *family,
                           uint32_t picked)
{
    uint32_t *picks = family->picks;

    for (uint32_t at = 0; conflicts && at < picked; at++) {
        family->itemset[at] = family->optional[picks[at]];
        if (!conflicts_with_any(conflicts, family->itemset[at], (IdSpan){family->itemset, at}))
            continue;
        for (uint32_t later = at + 1; later < picked; later++)
            picks[later] = family->optional_count - (picked - later);
        if (!next_combination(picks, picked, family->optional_count))
            return false;
        job_tick(worker, 10 * (size_t)picked * picked);
        at = UINT32_MAX; /* all picks may have moved, so it starts over */
    }
    return true;
}

/*
 * Members come by length and then in item order, the order of top_k's ties. They all have the same
 * baskets, so a top k of different results needs only the first.
 */
static void emit_family(Worker *worker, const Miner *miner, const Family *family, uint32_t fewest,
                        uint32_t most)
{
    const Conflicts *conflicts = miner->query.pattern.conflicts;

    for (uint32_t picked = fewest; picked <= most; picked++) {
        uint32_t length = family->fixed_count + picked;

        fill_with_indexes(family->picks, picked);
        if (!skip_conflicts(worker, conflicts, family, picked))
            return;
        do {
            merge_picks(family, picked);
            if (!miner_admits(miner, family->count, length) ||
                !emit(worker, miner, family->itemset, length, family->count) ||
                miner->output->check)
                return;
        } while (next_combination(family->picks, picked, family->optional_count) &&
                 skip_conflicts(worker, conflicts, family, picked));
    }
}

bool miner_subtree_overlaps(Worker *worker, const Miner *miner, const Prefix *prefix,
                            uint32_t count, uint32_t least)
{
    uint32_t *items = VECTOR_RESERVE(worker, &miner->reporters[worker->index].items, prefix->fixed);
    uint32_t *end = items;

    for (const Prefix *link = prefix; link; link = link->parent)
        end = copy_ids(end, link->items, link->own_fixed);
    return all_within_overlap(worker, miner->query.bound->check,
                              &(Finding){{items, prefix->fixed}, count},
                              MAX(least, miner_min_count(miner)));
}

void miner_report(Worker *worker, const Miner *miner, const Prefix *prefix, uint64_t count,
                  bool extensible)
{
    const PatternQuery *query = &miner->query.pattern;
    Reporter *reporter = &miner->reporters[worker->index];
    bool all_fixed = query->target != TARGET_ALL;
    uint32_t fixed = all_fixed ? prefix->fixed + prefix->perfect : prefix->fixed;
    uint32_t optional = all_fixed ? 0 : prefix->perfect;

    if ((extensible && query->target == TARGET_MAXIMAL) || fixed + optional < query->min_length ||
        !miner_admits(miner, count, fixed))
        return;
    if (!miner->output) {
        count_family(worker, reporter, fixed, optional);
        return;
    }

    Family family = gather_family(worker, reporter, prefix, fixed, count);
    if (optional == 0) {
        emit(worker, miner, family.fixed, fixed, count);
        return;
    }

    if (query->conflicts)
        family.optional_count = keep_compatible(query->conflicts, &family, false, family.optional);

    uint32_t fewest = query->min_length - MIN(query->min_length, fixed);
    uint32_t most = MIN(family.optional_count, query->max_length - fixed);
    uint64_t capacity = miner->output->sink.capacity;
    if (optional > SMALL_FAMILY_ITEMS && capacity > 0 && !miner->query.bound &&
        family_size(query, fixed, keep_compatible(query->conflicts, &family, true, family.picks)) >
            (double)capacity)
        job_fail(worker, MINE_RESULT_LIMIT, NULL);
    emit_family(worker, miner, &family, fewest, most);
}
