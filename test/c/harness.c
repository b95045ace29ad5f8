/* Result lists and random queries. */
#include "harness.h"

#define BASKET_WORDS (MAX_CASE_LISTS / 32 + 1)
#define BRANCHES 6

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

/* They follow its words, as a count and a bitmap. */
void results_add_baskets(Results *results, IdSpan baskets)
{
    StoredRecord **record = &results->records[results->count - 1];
    size_t length = (*record)->length;

    *record = realloc(*record, (length + 2 + BASKET_WORDS) * sizeof(uint32_t));

    uint32_t *bits = memset((*record)->ids + length + 1, 0, BASKET_WORDS * sizeof *bits);
    bits[-1] = baskets.count;
    for (uint32_t i = 0; i < baskets.count; i++)
        bits[baskets.ids[i] / 32] |= 1U << baskets.ids[i] % 32;
}

static double overlap_of(const StoredRecord *a, const StoredRecord *b)
{
    uint32_t shared = 0;

    for (uint32_t i = 1; i <= BASKET_WORDS; i++)
        shared += (uint32_t)__builtin_popcount(a->ids[a->length + i] & b->ids[b->length + i]);
    return (double)shared / (a->ids[a->length] + b->ids[b->length] - shared);
}

void results_keep_wanted(Results *results, const PatternQuery *query)
{
    size_t kept = 0;

    results_keep_best(results, 0);
    for (size_t i = 0; i < results->count && (query->top_k == 0 || kept < query->top_k); i++) {
        StoredRecord *record = results->records[i];
        bool is_different = true;

        for (size_t earlier = 0; query->limits_overlap && earlier < kept; earlier++)
            is_different &= overlap_of(record, results->records[earlier]) <= query->max_overlap;
        if (is_different) {
            results->records[i] = results->records[kept];
            results->records[kept++] = record;
        }
    }
    results_truncate(results, kept);
    results->is_ranked = query->top_k > 0;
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

PatternQuery pick_query(Random *random, QueryRoom *room, uint32_t items, uint32_t total)
{
    PatternQuery query = {.min_count =
                              pick(random, 1, chance(random, 70) ? total / 16 + 2 : total / 2 + 1)};

    query.target = chance(random, 40) ? TARGET_ALL : pick(random, TARGET_CLOSED, TARGET_MAXIMAL);
    query.min_length = chance(random, 25) ? pick(random, 2, 4) : 1;
    query.max_length = chance(random, 25) ? pick(random, 1, 5) : UINT32_MAX;
    query.top_k = chance(random, 35) ? pick(random, 1, 40) : 0;
    if (chance(random, 20))
        query.containing = pick_set(random, room->containing, 2, items);
    if (chance(random, 20))
        query.containing_any = pick_set(random, room->any_of, 4, items);
    query.limits_overlap = query.top_k > 0 && chance(random, 50);
    query.max_overlap = pick(random, 0, 9) / 10.0;
    return query;
}

/* Each item gets up to two ancestors and two branches. */
void pick_conflicts(Random *random, QueryRoom *room, uint32_t items, PatternQuery *query)
{
    uint32_t branches[MAX_CASE_ITEMS] = {0};
    uint32_t branch_share = chance(random, 50) ? 50 : 0;
    uint32_t used = 0;

    if (query->target != TARGET_ALL || !chance(random, 35))
        return;
    for (uint32_t item = 0; item < items; room->starts[++item] = used) {
        for (uint32_t i = 0, above = item; i < 2 && above + 1 < items && chance(random, 50); i++) {
            room->tags[used++] = above = pick(random, above + 1, items - 1);
            room->clashes[item][above] = true;
        }
        for (uint32_t i = 0, next = 0; i < 2 && next < BRANCHES && chance(random, branch_share);
             i++) {
            next = pick(random, next, BRANCHES - 1);
            room->tags[used++] = items + next;
            branches[item] |= 1U << next++;
        }
        for (uint32_t earlier = 0; earlier < item; earlier++)
            room->clashes[earlier][item] |= (branches[earlier] & branches[item]) != 0;
    }
    room->conflicts = (Conflicts){room->starts, room->tags, items};
    query->conflicts = &room->conflicts;
}

static uint32_t count_held(IdSpan ids, IdSpan wanted)
{
    uint32_t held = 0;

    for (uint32_t i = 0; i < wanted.count; i++) {
        uint32_t at = 0;

        while (at < ids.count && item_of(ids.ids[at]) != wanted.ids[i])
            at++;
        held += at < ids.count;
    }
    return held;
}

bool has_wanted_items(const PatternQuery *query, const QueryRoom *room, IdSpan ids)
{
    for (uint32_t i = 0; query->conflicts && i < ids.count * ids.count; i++)
        if (room->clashes[ids.ids[i / ids.count]][ids.ids[i % ids.count]])
            return false;
    return ids.count >= query->min_length && ids.count <= query->max_length &&
           count_held(ids, query->containing) == query->containing.count &&
           (query->containing_any.count == 0 || count_held(ids, query->containing_any) > 0);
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
    query->limits_overlap = chance(random, 40);
    return contrast;
}

bool passes_rule_filter(const RuleFilter *filter, RuleCounts counts)
{
    return (double)counts.both / counts.antecedent >= filter->min_confidence &&
           (double)counts.both * counts.total >=
               filter->min_lift * counts.antecedent * counts.consequent;
}
