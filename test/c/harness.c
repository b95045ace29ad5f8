/* Result lists and random queries. */
#include "harness.h"

void put_ids(Record *record, IdSpan ids)
{
    for (uint32_t i = 0; i < ids.count; i++)
        put(record, ids.ids[i]);
}

/* Test counts are small, so these ratios are far enough apart for a fixed point. */
void put_rule_rank(Record *record, RuleRank rank_by, RuleCounts counts, uint32_t length)
{
    int64_t both = counts.both;
    int64_t sides = (int64_t)counts.antecedent * counts.consequent;
    int64_t scores[] = {both, (both << 40) / counts.antecedent, (both << 44) / sides,
                        both * counts.total - sides + (1LL << 40)};
    uint64_t rank = ~(uint64_t)scores[rank_by];

    put(record, (uint32_t)(rank >> 32));
    put(record, (uint32_t)rank);
    put(record, ~counts.both);
    put(record, length);
}

void results_add(Results *results, const Record *record)
{
    size_t size = (record->length + 1) * sizeof(uint32_t);
    StoredRecord *copy = memcpy(malloc(size), record, size);

    pthread_mutex_lock(&results->lock);
    if (results->count == results->capacity) {
        results->capacity = 2 * results->capacity + 64;
        results->records =
            reallocarray(results->records, results->capacity, sizeof(StoredRecord *));
    }
    results->records[results->count++] = copy;
    pthread_mutex_unlock(&results->lock);
}

void results_truncate(Results *results, size_t count)
{
    while (results->count > count)
        free(results->records[--results->count]);
}

void results_clear(Results *results)
{
    results_truncate(results, 0);
    free(results->records);
    results->records = NULL;
    results->capacity = 0;
}

static int compare_records(const void *left, const void *right)
{
    const StoredRecord *a = *(StoredRecord *const *)left;
    const StoredRecord *b = *(StoredRecord *const *)right;

    return compare_ids(a->ids, a->length, b->ids, b->length);
}

void results_keep_best(Results *results, uint64_t top_k)
{
    if (results->count > 0)
        qsort(results->records, results->count, sizeof(StoredRecord *), compare_records);
    if (top_k > 0)
        results_truncate(results, top_k);
}

IdSpan pick_set(Random *random, uint32_t *storage, uint32_t most, uint32_t limit)
{
    IdSpan set = {storage, 0};
    uint32_t wanted = pick(random, 1, MIN(most, limit));

    for (uint32_t id = 0; id < limit; id++)
        if (pick(random, 1, limit - id) <= wanted - set.count)
            storage[set.count++] = id;
    return set;
}

PatternQuery pick_query(Random *random, uint32_t *storage, uint32_t items, uint32_t total)
{
    PatternQuery query = {.min_count =
                              pick(random, 1, chance(random, 70) ? total / 16 + 2 : total / 2 + 1)};

    query.target = chance(random, 40) ? TARGET_ALL : pick(random, TARGET_CLOSED, TARGET_MAXIMAL);
    query.min_length = chance(random, 25) ? pick(random, 2, 4) : 1;
    query.max_length = chance(random, 25) ? pick(random, 1, 5) : UINT32_MAX;
    query.top_k = chance(random, 35) ? pick(random, 1, 40) : 0;
    if (chance(random, 20))
        query.containing = pick_set(random, storage, 2, items);
    return query;
}

RuleFilter pick_rule_filter(Random *random)
{
    RuleFilter filter = {.min_confidence = pick(random, 0, 10) / 10.0};

    filter.min_lift = chance(random, 30) ? pick(random, 7, 12) / 8.0 : 0;
    filter.rank_by =
        chance(random, 40) ? RANK_BY_COUNT : pick(random, RANK_BY_CONFIDENCE, RANK_BY_LEVERAGE);
    return filter;
}

Contrast pick_contrast(Random *random, uint64_t *labelled, uint32_t total, PatternQuery *query)
{
    Contrast contrast = {labelled, .filter.rank_by =
                                       chance(random, 70) ? RANK_BY_LEVERAGE : RANK_BY_CONFIDENCE};
    uint32_t percent = chance(random, 20) ? 1 : pick(random, 10, 90);

    for (uint32_t list = 0; list + 1 < total; list++) {
        if (list > 0 && !chance(random, percent))
            continue;
        set_bit(labelled, list);
        contrast.label_total++;
    }
    query->target = TARGET_ALL;
    query->min_length = 1;
    query->top_k = pick(random, 1, chance(random, 50) ? 4 : 60);
    return contrast;
}

bool passes_rule_filter(const RuleFilter *filter, RuleCounts counts)
{
    return (double)counts.both / counts.antecedent >= filter->min_confidence &&
           (double)counts.both * counts.total >=
               filter->min_lift * counts.antecedent * counts.consequent;
}
