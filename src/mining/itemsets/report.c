/* Turns a search node into results: rows, entries of the top k, or a line of the histogram. */
#include "containers/sort.h"
#include "mining/itemsets/miner.h"

/* Sorts optional items after fixed ones. No item is this large. */
#define OPTIONAL (1U << 30)

/* A node's fixed items and its optional ones, each in ascending order. */
typedef struct Family {
    const uint32_t *fixed;
    uint32_t fixed_count;
    const uint32_t *optional;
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

/* Fails at once if the family's smaller half alone is too large, rounding allowed for. */
static void check_capacity(Worker *worker, const Miner *miner, uint32_t optional, uint32_t fewest,
                           uint32_t most)
{
    double combinations = 1;
    double total = 0;

    for (uint32_t picked = 0; picked <= MIN(most, optional / 2); picked++) {
        total += picked >= fewest ? combinations : 0;
        combinations = combinations * (optional - picked) / (picked + 1);
    }
    if (total > 1.001 * (double)miner->output->sink.capacity)
        job_fail(worker, MINE_RESULT_LIMIT, NULL);
}

/* Members come by length and then in item order, the order of top_k's ties. */
static void emit_family(Worker *worker, const Miner *miner, const Family *family, uint32_t fewest,
                        uint32_t most)
{
    for (uint32_t picked = fewest; picked <= most; picked++) {
        uint32_t length = family->fixed_count + picked;

        fill_with_indexes(family->picks, picked);
        do {
            merge_picks(family, picked);
            if (!miner_admits(miner, family->count, length) ||
                !emit(worker, miner, family->itemset, length, family->count))
                return;
        } while (next_combination(family->picks, picked, family->optional_count));
    }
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

    uint32_t fewest = query->min_length - MIN(query->min_length, fixed);
    uint32_t most = MIN(optional, query->max_length - fixed);
    if (optional > 16 && miner->output->sink.capacity > 0 && !miner->query.bound)
        check_capacity(worker, miner, optional, fewest, most);
    emit_family(worker, miner, &family, fewest, most);
}
