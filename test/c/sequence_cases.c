/* Sequential patterns, rules and matches, by trying every embedding. */
#include "harness.h"
#include "mining/sequences/matches.h"

#define MAX_SEQUENCES 200
#define MAX_STEPS 200
#define MAX_ITEMS 8
#define MAX_PATTERN 12
#define MOST_FREQUENT 250
#define TIME_ORIGIN 1000

/* A step is a mask of items. */
typedef struct Steps {
    uint32_t count;
    uint32_t masks[MAX_STEPS];
    uint32_t times[MAX_STEPS];
} Steps;

typedef struct SequenceCase {
    uint32_t count;
    uint32_t items;
    Steps sequences[MAX_SEQUENCES];
    TimeLimits limits;
    uint32_t bounds[TIME_BOUND_COUNT];
    SequenceQuery query;
    RuleFilter filter;
    uint32_t storage[MAX_ITEMS];
    uint32_t matched[MAX_PATTERN];
    uint32_t matched_length;
    bool matches_prefixes;
    uint64_t labelled[MAX_SEQUENCES / WORD_BITS + 1];
    Contrast contrast;
} SequenceCase;

static bool bound_allows(const void *context, TimeBound bound, uint64_t earlier, uint64_t later)
{
    const SequenceCase *input = context;

    if (!input->limits.given[bound])
        return true;
    return bound == MIN_GAP ? later - earlier >= input->bounds[bound]
                            : later - earlier <= input->bounds[bound];
}

static Steps steps_of(IdSpan ids)
{
    Steps steps;

    steps.count = 0;
    for (uint32_t i = 0; i < ids.count; i++) {
        if (i == 0 || ids.ids[i] & NEW_STEP)
            steps.masks[steps.count++] = 0;
        steps.masks[steps.count - 1] |= 1U << item_of(ids.ids[i]);
    }
    return steps;
}

/*
 * Fills `places` with the earliest match, given its first `done` places. `failed` remembers dead
 * ends.
 */
static bool embed(const SequenceCase *input, const Steps *pattern, const Steps *in, uint32_t done,
                  uint32_t *places, uint32_t failed[][MAX_STEPS])
{
    if (done == pattern->count)
        return true;
    for (uint32_t at = done > 0 ? places[done - 1] + 1 : 0; at < in->count; at++) {
        places[done] = at;

        uint32_t start = input->limits.given[MAX_SPAN] ? places[0] + 1 : 1;
        if (pattern->masks[done] & ~in->masks[at] || failed[done][at] == start)
            continue;
        if (done > 0 &&
            (at - places[done - 1] - 1 > input->limits.max_skip ||
             !bound_allows(input, MIN_GAP, in->times[places[done - 1]], in->times[at]) ||
             !bound_allows(input, MAX_GAP, in->times[places[done - 1]], in->times[at]) ||
             !bound_allows(input, MAX_SPAN, in->times[places[0]], in->times[at])))
            continue;
        if (embed(input, pattern, in, done + 1, places, failed))
            return true;
        failed[done][at] = start;
    }
    return false;
}

static bool find_match(const SequenceCase *input, const Steps *pattern, const Steps *in,
                       uint32_t *places)
{
    uint32_t failed[MAX_PATTERN][MAX_STEPS];

    for (uint32_t step = 0; step < pattern->count; step++)
        memset(failed[step], 0, in->count * sizeof(uint32_t));
    return embed(input, pattern, in, 0, places, failed);
}

static uint32_t count_matches(const SequenceCase *input, IdSpan ids)
{
    Steps pattern = steps_of(ids);
    uint32_t places[MAX_PATTERN];
    uint32_t count = 0;

    for (uint32_t i = 0; i < input->count; i++)
        count += find_match(input, &pattern, &input->sequences[i], places);
    return count;
}

static IdSpan ids_in(const StoredRecord *record)
{
    return (IdSpan){record->ids + 1, record->length - 1};
}

/* Each record is a count and then the ids. Returns false if there are too many. */
static bool list_frequent(const SequenceCase *input, Record *pattern, Results *frequent)
{
    uint32_t length = pattern->length;

    for (uint32_t choice = 0; choice < 2 * input->items; choice++) {
        uint32_t id = choice / 2 | (choice % 2 ? NEW_STEP : 0);

        if (!(id & NEW_STEP) && (length == 1 || id <= item_of(pattern->words[length - 1])))
            continue;
        pattern->length = length;
        put(pattern, id);
        pattern->words[0] = count_matches(input, (IdSpan){pattern->words + 1, length});
        if (pattern->words[0] < input->query.pattern.min_count)
            continue;
        results_add(frequent, pattern);
        if (frequent->count > MOST_FREQUENT || length == MAX_PATTERN ||
            !list_frequent(input, pattern, frequent))
            return false;
    }
    return true;
}

static void pick_sequences(Random *random, SequenceCase *input)
{
    static const uint32_t long_lengths[] = {16, 17, 32, 33, 63, 64, 65, 128, 129, 200};
    uint32_t extra_items = chance(random, 50) ? pick(random, 10, 50) : 0;
    uint32_t long_share = chance(random, 35) ? pick(random, 3, 40) : 0;
    uint32_t longest = pick(random, 2, 9);

    input->count = chance(random, 12) && long_share < 10 ? pick(random, 60, MAX_SEQUENCES)
                                                         : pick(random, 1, 16);
    input->items = pick(random, 1, MAX_ITEMS);
    for (Steps *steps = input->sequences; steps < input->sequences + input->count; steps++) {
        uint32_t empty_share = chance(random, 80) ? 10 : 85;

        steps->count =
            chance(random, long_share) ? PICK_FROM(random, long_lengths) : pick(random, 1, longest);
        for (uint32_t step = 0; step < steps->count; step++) {
            steps->times[step] =
                (step > 0 ? steps->times[step - 1] : TIME_ORIGIN) + pick(random, 1, 4);
            for (bool adds = !chance(random, empty_share); adds; adds = chance(random, extra_items))
                steps->masks[step] |= 1U << pick(random, 0, input->items - 1);
        }
        if (steps > input->sequences && chance(random, 15))
            *steps = steps[-1];
    }
}

static SequenceCase *pick_case(Random *random, Results *frequent)
{
    SequenceCase *input = calloc(1, sizeof *input);
    uint32_t limit_share = chance(random, 40) ? 45 : 0;
    PatternQuery *query = &input->query.pattern;

    pick_sequences(random, input);
    input->limits =
        (TimeLimits){.max_skip = chance(random, limit_share) ? pick(random, 0, 3) : UINT32_MAX,
                     .allows = bound_allows,
                     .context = input};
    for (int bound = 0; bound < TIME_BOUND_COUNT; bound++) {
        input->limits.given[bound] = chance(random, limit_share);
        input->bounds[bound] = pick(random, 0, 4 + 4 * bound);
    }
    *query = pick_query(random, input->storage, input->items, input->count);
    input->query.starts_with = chance(random, 15) ? pick(random, 0, input->items - 1) : NO_ID;
    input->query.ends_with = chance(random, 15) ? pick(random, 0, input->items - 1) : NO_ID;
    input->query.min_steps = chance(random, 15) ? pick(random, 1, 4) : 0;
    input->query.max_steps = chance(random, 15) ? pick(random, 1, 4) : 0;
    input->filter = pick_rule_filter(random);
    while (!list_frequent(input, &(Record){.length = 1}, frequent)) {
        results_clear(frequent);
        query->min_count += query->min_count / 2 + 1;
    }
    return input;
}

static bool passes_filters(const SequenceQuery *query, IdSpan ids)
{
    Steps steps = steps_of(ids);
    uint32_t missing = 0;

    for (uint32_t i = 0; i < query->pattern.containing.count; i++)
        missing |= 1U << query->pattern.containing.ids[i];
    for (uint32_t step = 0; step < steps.count; step++)
        missing &= ~steps.masks[step];
    return steps.count >= MAX(query->min_steps, 1) &&
           (query->max_steps == 0 || steps.count <= query->max_steps) && missing == 0 &&
           ids.count >= query->pattern.min_length && ids.count <= query->pattern.max_length &&
           (query->starts_with == NO_ID || steps.masks[0] >> query->starts_with & 1) &&
           (query->ends_with == NO_ID || steps.masks[steps.count - 1] >> query->ends_with & 1);
}

static bool is_absorbed(Target target, const Results *frequent, const StoredRecord *record)
{
    Steps pattern = steps_of(ids_in(record));

    for (size_t i = 0; target != TARGET_ALL && i < frequent->count; i++) {
        const StoredRecord *other = frequent->records[i];
        Steps steps = steps_of(ids_in(other));
        uint32_t found = 0;

        for (uint32_t step = 0; step < steps.count && found < pattern.count; step++)
            found += !(pattern.masks[found] & ~steps.masks[step]);
        if (found == pattern.count && other->length > record->length &&
            (target == TARGET_MAXIMAL || other->ids[0] == record->ids[0]))
            return true;
    }
    return false;
}

static void put_pattern(Record *record, IdSpan ids)
{
    for (uint32_t i = 0; i < ids.count; i++)
        put(record, item_of(ids.ids[i]));
    for (uint32_t i = 0; i < ids.count; i++)
        put(record, ids.ids[i] & NEW_STEP);
}

static void add_pattern(const void *unused, const Finding *pattern, Results *results)
{
    Record record = {2, {~pattern->count, pattern->ids.count}};

    (void)unused;
    put_pattern(&record, pattern->ids);
    results_add(results, &record);
}

static void *prepare_patterns(Random *random, Results *expected)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    SequenceCase *input = pick_case(random, &frequent);

    for (size_t i = 0; i < frequent.count; i++) {
        const StoredRecord *record = frequent.records[i];

        if (passes_filters(&input->query, ids_in(record)) &&
            !is_absorbed(input->query.pattern.target, &frequent, record))
            add_pattern(input, &(Finding){ids_in(record), record->ids[0]}, expected);
    }
    results_keep_best(expected, input->query.pattern.top_k);
    results_clear(&frequent);
    return input;
}

/* Rows come item by item, and so out of order in time. */
static Sequences load(Worker *owner, const SequenceCase *input, bool keeps_times)
{
    ItemView *view = NEW(owner, ItemView, 1);
    Loader loader;

    loader_init(owner, &loader, true);
    for (uint32_t item = input->items; item-- > 0;) {
        for (uint32_t sequence = 0; sequence < input->count; sequence++) {
            const Steps *steps = &input->sequences[sequence];

            for (uint32_t step = 0; step < steps->count; step++) {
                bool has_item = steps->masks[step] >> item & 1;

                for (int copy = 0; copy < has_item + (item == 0); copy++)
                    loader_add(&loader, sequence, has_item ? item : NO_ID, steps->times[step]);
            }
        }
    }
    *view = loader_finish(&loader, input->items);
    return sequences_prepare(owner, view, &input->limits, keeps_times);
}

static void mine_patterns(Worker *owner, const void *argument, Results *results)
{
    const SequenceCase *input = argument;
    Sequences sequences = load(owner, input, false);

    (void)results;
    sequences_mine(owner, &sequences, &input->query, row_sink(owner->job));
}

const Family sequence_family = {"sequences", prepare_patterns, mine_patterns, add_pattern,
                                .hands_over = true};

static void add_rule(const void *argument, const Finding *rule, Results *results)
{
    const SequenceCase *input = argument;
    Record record = {0};

    put_rule_rank(&record, input->filter.rank_by, rule_counts(rule, input->count), rule->ids.count);
    put_pattern(&record, rule->ids);
    put(&record, rule->antecedent_count);
    put(&record, rule->consequent_count);
    results_add(results, &record);
}

static void *prepare_rules(Random *random, Results *expected)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    SequenceCase *input = pick_case(random, &frequent);

    input->query.pattern.target = TARGET_ALL;
    for (size_t i = 0; i < frequent.count; i++) {
        IdSpan ids = ids_in(frequent.records[i]);
        uint32_t split = step_begin(ids.ids, ids.count);

        if (split == 0 || !passes_filters(&input->query, ids))
            continue;

        RuleCounts counts = {
            frequent.records[i]->ids[0], count_matches(input, (IdSpan){ids.ids, split}),
            count_matches(input, (IdSpan){ids.ids + split, ids.count - split}), input->count};
        if (passes_rule_filter(&input->filter, counts))
            add_rule(input, &(Finding){ids, counts.both, counts.antecedent, counts.consequent},
                     expected);
    }
    results_keep_best(expected, input->query.pattern.top_k);
    results_clear(&frequent);
    return input;
}

static void mine_rules(Worker *owner, const void *argument, Results *results)
{
    const SequenceCase *input = argument;
    Sequences sequences = load(owner, input, false);

    (void)results;
    sequential_rules_mine(owner, &sequences, &input->query, &input->filter, row_sink(owner->job));
}

const Family sequential_rule_family = {"sequential rules", prepare_rules, mine_rules, add_rule,
                                       .hands_over = true};

static void *prepare_matches(Random *random, Results *expected)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    SequenceCase *input = pick_case(random, &frequent);
    IdSpan ids = frequent.count > 0
                     ? ids_in(frequent.records[pick(random, 0, (uint32_t)frequent.count - 1)])
                     : (IdSpan){(uint32_t[]){NEW_STEP, NEW_STEP}, 2};
    Steps pattern = steps_of(ids);
    uint32_t places[MAX_PATTERN];

    input->matched_length =
        (uint32_t)(copy_ids(input->matched, ids.ids, ids.count) - input->matched);
    input->matches_prefixes = chance(random, 50);
    do {
        for (uint32_t sequence = 0; sequence < input->count; sequence++) {
            Record record = {1, {sequence}};

            if (!find_match(input, &pattern, &input->sequences[sequence], places))
                continue;
            for (uint32_t step = 0; step < pattern.count; step++)
                put(&record, input->sequences[sequence].times[places[step]]);
            results_add(expected, &record);
        }
    } while (input->matches_prefixes && --pattern.count > 0);
    results_clear(&frequent);
    return input;
}

static void add_match(Worker *worker, void *results, size_t sequence, const uint64_t *times,
                      uint32_t step_count)
{
    Record record = {1, {(uint32_t)sequence}};

    (void)worker;
    for (uint32_t step = 0; step < step_count; step++)
        put(&record, (uint32_t)times[step]);
    results_add(results, &record);
}

static void find_matches(Worker *owner, const void *argument, Results *results)
{
    const SequenceCase *input = argument;
    Sequences sequences = load(owner, input, true);

    sequences_match(owner, &sequences,
                    &(MatchQuery){{input->matched, input->matched_length},
                                  NULL,
                                  input->matches_prefixes,
                                  add_match,
                                  results});
}

const Family match_family = {"matches", prepare_matches, find_matches, .is_cpu_only = true};

static RuleCounts count_sides(const SequenceCase *input, IdSpan ids)
{
    RuleCounts counts = {0, 0, input->contrast.label_total, input->count};
    Steps pattern = steps_of(ids);
    uint32_t places[MAX_PATTERN];

    for (uint32_t i = 0; i < input->count; i++) {
        bool matches = find_match(input, &pattern, &input->sequences[i], places);

        counts.antecedent += matches;
        counts.both += matches && test_bit(input->labelled, i);
    }
    return counts;
}

static bool beats_smaller_ones(const SequenceCase *input, IdSpan ids, RuleCounts counts)
{
    for (uint32_t gone = 0; ids.count > 1 && gone < ids.count; gone++) {
        uint32_t rest[MAX_PATTERN];

        copy_ids(copy_ids(rest, ids.ids, gone), ids.ids + gone + 1, ids.count - gone - 1);
        if (gone + 1 < ids.count)
            rest[gone] |= ids.ids[gone] & NEW_STEP;

        RuleCounts smaller = count_sides(input, (IdSpan){rest, ids.count - 1});
        if (smaller.antecedent > 0 &&
            smaller.both * counts.antecedent >= counts.both * smaller.antecedent)
            return false;
    }
    return true;
}

/* A pattern that enough labelled sequences match is frequent among all. */
static void *prepare_contrast(Random *random, Results *expected)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    SequenceCase *input = NULL;

    do {
        free(input);
        results_clear(&frequent);
        input = pick_case(random, &frequent);
    } while (input->count < 2 || input->query.pattern.min_count > input->count / 3 + 1);
    input->contrast = pick_contrast(random, input->labelled, input->count, &input->query.pattern);
    input->filter = input->contrast.filter;
    input->query.starts_with = input->query.ends_with = NO_ID;
    for (size_t i = 0; i < frequent.count; i++) {
        IdSpan ids = ids_in(frequent.records[i]);
        RuleCounts counts = count_sides(input, ids);

        if (counts.both >= input->query.pattern.min_count &&
            counts.both * counts.total > counts.antecedent * counts.consequent &&
            passes_filters(&input->query, ids) && beats_smaller_ones(input, ids, counts))
            add_rule(input, &(Finding){ids, counts.both, counts.antecedent, counts.consequent},
                     expected);
    }
    results_keep_best(expected, input->query.pattern.top_k);
    results_clear(&frequent);
    return input;
}

static void mine_contrast(Worker *owner, const void *argument, Results *results)
{
    const SequenceCase *input = argument;
    Sequences sequences = load(owner, input, false);

    (void)results;
    contrast_sequences_mine(owner, &sequences, &input->query, &input->contrast,
                            row_sink(owner->job));
}

const Family sequence_contrast_family = {"contrast sequences", prepare_contrast, mine_contrast,
                                         add_rule, .is_cpu_only = true};
