/* Sequential patterns, rules, matches and contrasts, each by its definition. */
#include "sequence_input.h"

static bool passes_filters(const SequenceCase *input, IdSpan ids)
{
    const SequenceQuery *query = &input->query;
    Steps steps = steps_of(ids);

    return steps.count >= MAX(query->min_steps, 1) &&
           (query->max_steps == 0 || steps.count <= query->max_steps) &&
           has_wanted_items(&query->pattern, &input->room, ids) &&
           (query->starts_with == NO_ID || steps.masks[0] >> query->starts_with & 1) &&
           (query->ends_with == NO_ID || steps.masks[steps.count - 1] >> query->ends_with & 1);
}

static bool all_match_too(const SequenceCase *input, const Steps *longer, const Steps *shorter)
{
    uint32_t places[MAX_PATTERN];

    for (const Steps *in = input->sequences; in < input->sequences + input->count; in++)
        if (find_match(input, longer, in, places) && !find_match(input, shorter, in, places))
            return false;
    return true;
}

static bool is_absorbed(const SequenceCase *input, const Results *frequent,
                        const StoredRecord *record)
{
    Target target = input->query.pattern.target;
    Steps pattern = steps_of(ids_in(record));

    for (size_t i = 0; target != TARGET_ALL && i < frequent->count; i++) {
        const StoredRecord *other = frequent->records[i];
        Steps steps = steps_of(ids_in(other));
        uint32_t found = 0;

        for (uint32_t step = 0; step < steps.count && found < pattern.count; step++)
            found += !(pattern.masks[found] & ~steps.masks[step]);
        if (found == pattern.count && other->length > record->length &&
            (target == TARGET_MAXIMAL || other->ids[0] == record->ids[0]) &&
            all_match_too(input, &steps, &pattern))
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

/* Gives the last result the sequences that match the pattern. */
static void add_sequences(const SequenceCase *input, IdSpan ids, Results *expected)
{
    Steps pattern = steps_of(ids);
    uint32_t places[MAX_PATTERN];
    uint32_t matching[MAX_SEQUENCES];
    uint32_t count = 0;

    for (uint32_t i = 0; input->query.pattern.limits_overlap && i < input->count; i++)
        if (find_match(input, &pattern, &input->sequences[i], places))
            matching[count++] = i;
    results_add_baskets(expected, (IdSpan){matching, count});
}

static void expect_pattern(const SequenceCase *input, const StoredRecord *record, Results *expected)
{
    IdSpan ids = ids_in(record);
    uint32_t spread[MAX_PATTERN];

    for (uint32_t i = 0; i < ids.count; i++)
        spread[i] = among_fillers(input, ids.ids[i]);
    add_pattern(input, &(Finding){{spread, ids.count}, record->ids[0]}, expected);
    add_sequences(input, ids, expected);
}

/* No filter names a filler, and no longer pattern absorbs one. */
static void expect_fillers(const SequenceCase *input, Results *expected)
{
    const SequenceQuery *query = &input->query;

    if (query->pattern.min_length > 1 || query->min_steps > 1 ||
        query->pattern.containing.count > 0 || query->pattern.containing_any.count > 0 ||
        query->starts_with != NO_ID || query->ends_with != NO_ID)
        return;
    for (uint32_t item = 0; item < input->items * (input->fillers + 1); item++)
        if (is_filler(input, item))
            add_pattern(input,
                        &(Finding){{&(uint32_t){item | NEW_STEP}, 1}, query->pattern.min_count},
                        expected);
}

/* With fillers there are about `item_count` items in all. */
static SequenceCase *prepare_among(Random *random, uint32_t item_count, Results *expected)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    SequenceCase *input = pick_sequence_case(random, &frequent);

    input->fillers = MAX(item_count / input->items, 1) - 1;
    input->query.pattern.limits_overlap &= input->fillers == 0;
    for (size_t i = 0; i < frequent.count; i++) {
        const StoredRecord *record = frequent.records[i];

        if (passes_filters(input, ids_in(record)) && !is_absorbed(input, &frequent, record))
            expect_pattern(input, record, expected);
    }
    expect_fillers(input, expected);
    results_keep_wanted(expected, &input->query.pattern);
    results_clear(&frequent);
    return input;
}

static void *prepare_patterns(Random *random, Results *expected)
{
    return prepare_among(random, 0, expected);
}

/* The masks of steps then take one, two or four words, and a pattern's items lie in several. */
static void *prepare_many_items(Random *random, Results *expected)
{
    return prepare_among(random, pick(random, 48, 256), expected);
}

static void mine_patterns(Worker *owner, const void *argument, Results *results)
{
    const SequenceCase *input = argument;
    Sequences sequences = load_sequences(owner, input);
    SequenceQuery query = input->query;
    uint32_t containing[MAX_ITEMS];
    uint32_t any_of[MAX_ITEMS];

    (void)results;
    for (uint32_t i = 0; i < query.pattern.containing.count; i++)
        containing[i] = among_fillers(input, query.pattern.containing.ids[i]);
    for (uint32_t i = 0; i < query.pattern.containing_any.count; i++)
        any_of[i] = among_fillers(input, query.pattern.containing_any.ids[i]);
    query.pattern.containing.ids = containing;
    query.pattern.containing_any.ids = any_of;
    query.starts_with = among_fillers(input, query.starts_with);
    query.ends_with = among_fillers(input, query.ends_with);
    sequences_mine(owner, &sequences, &query, row_sink(owner->job));
}

const Family sequence_family = {"sequences", prepare_patterns, mine_patterns, add_pattern,
                                .hands_over = true};
const Family many_item_sequence_family = {"sequences of many items", prepare_many_items,
                                          mine_patterns, add_pattern};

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

static void expect_rule(const SequenceCase *input, IdSpan ids, RuleCounts counts, Results *expected)
{
    add_rule(input, &(Finding){ids, counts.both, counts.antecedent, counts.consequent}, expected);
    add_sequences(input, ids, expected);
}

static void *prepare_rules(Random *random, Results *expected)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    SequenceCase *input = pick_sequence_case(random, &frequent);

    input->query.pattern.target = TARGET_ALL;
    for (size_t i = 0; i < frequent.count; i++) {
        IdSpan ids = ids_in(frequent.records[i]);
        uint32_t split = step_begin(ids.ids, ids.count);

        if (split == 0 || !passes_filters(input, ids))
            continue;

        RuleCounts counts = {
            frequent.records[i]->ids[0], count_matches(input, (IdSpan){ids.ids, split}),
            count_matches(input, (IdSpan){ids.ids + split, ids.count - split}), input->count};
        if (passes_rule_filter(&input->filter, counts))
            expect_rule(input, ids, counts, expected);
    }
    results_keep_wanted(expected, &input->query.pattern);
    results_clear(&frequent);
    return input;
}

static void mine_rules(Worker *owner, const void *argument, Results *results)
{
    const SequenceCase *input = argument;
    Sequences sequences = load_sequences(owner, input);

    (void)results;
    sequential_rules_mine(owner, &sequences, &input->query, &input->filter, row_sink(owner->job));
}

const Family sequential_rule_family = {"sequential rules", prepare_rules, mine_rules, add_rule,
                                       .hands_over = true};

/*
 * A funnel's earliest match. Each way to join neighbouring items into steps is an ordinary pattern,
 * unless a step would get one item twice.
 */
static bool find_match_with_ties(const SequenceCase *input, const Steps *items, const Steps *in,
                                 uint32_t *places)
{
    bool is_found = false;

    for (uint32_t joins = 0; joins < 1U << (items->count - 1); joins++) {
        Steps pattern = {1, {items->masks[0]}};
        uint32_t step_of[MAX_PATTERN] = {0};
        uint32_t own[MAX_PATTERN];
        bool has_repeat = false;

        for (uint32_t i = 1; i < items->count; i++) {
            step_of[i] = joins >> (i - 1) & 1 ? pattern.count - 1 : pattern.count++;
            has_repeat |= (pattern.masks[step_of[i]] & items->masks[i]) != 0;
            pattern.masks[step_of[i]] |= items->masks[i];
        }
        if (has_repeat || !find_match(input, &pattern, in, own))
            continue;
        for (uint32_t i = 0; i < items->count; i++)
            places[i] = is_found ? MIN(places[i], own[step_of[i]]) : own[step_of[i]];
        is_found = true;
    }
    return is_found;
}

static void *prepare_matches(Random *random, Results *expected)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    SequenceCase *input = pick_sequence_case(random, &frequent);
    IdSpan ids = frequent.count > 0
                     ? ids_in(frequent.records[pick(random, 0, (uint32_t)frequent.count - 1)])
                     : (IdSpan){(uint32_t[]){NEW_STEP, NEW_STEP}, 2};
    uint32_t places[MAX_PATTERN];

    input->matched_length =
        (uint32_t)(copy_ids(input->matched, ids.ids, ids.count) - input->matched);
    input->allows_ties = !input->limits.given[MIN_GAP] && chance(random, 50);
    if (input->allows_ties) {
        input->matched_length = pick(random, 1, 5);
        for (uint32_t i = 0; i < input->matched_length; i++)
            input->matched[i] = pick(random, 0, input->items - 1) | NEW_STEP;
    }

    /* A record has the last two times of each beginning's match, and all times of the longest. */
    for (uint32_t sequence = 0; sequence < input->count; sequence++) {
        Steps pattern = steps_of((IdSpan){input->matched, input->matched_length});
        const Steps *in = &input->sequences[sequence];
        Record record = {1, {sequence}};
        uint32_t times[MAX_PATTERN];
        uint32_t reached = 0;

        for (uint32_t steps = pattern.count; reached < steps; reached++) {
            pattern.count = reached + 1;
            if (!(input->allows_ties ? find_match_with_ties : find_match)(input, &pattern, in,
                                                                          places))
                break;
            for (uint32_t step = 0; step <= reached; step++)
                times[step] = in->times[places[step]];
            if (reached > 0)
                put_ids(&record, (IdSpan){times + reached - 1, 2});
        }
        put_ids(&record, (IdSpan){times, reached});
        if (reached > 0)
            results_add(expected, &record);
    }
    results_clear(&frequent);
    return input;
}

static void add_match(Worker *worker, void *results, const Match *match)
{
    Record record = {1, {(uint32_t)match->sequence}};
    uint32_t times[MAX_PATTERN];

    (void)worker;
    for (uint32_t step = 0; step < match->reached; step++) {
        times[step] = (uint32_t)match->times[step];
        if (step > 0)
            put_ids(&record, (IdSpan){(uint32_t[]){(uint32_t)match->gaps[step].earlier,
                                                   (uint32_t)match->gaps[step].later},
                                      2});
    }
    put_ids(&record, (IdSpan){times, match->reached});
    results_add(results, &record);
}

static void find_matches(Worker *owner, const void *argument, Results *results)
{
    const SequenceCase *input = argument;
    IdSpan pattern = {input->matched, input->matched_length};

    sequences_match(
        owner, load_steps(owner, input),
        &(MatchQuery){pattern, NULL, &input->limits, add_match, results, input->allows_ties});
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
        input = pick_sequence_case(random, &frequent);
    } while (input->count < 2 || input->query.pattern.min_count > input->count / 3 + 1);
    input->contrast = pick_contrast(random, input->labelled, input->count, &input->query.pattern);
    input->filter = input->contrast.filter;
    input->query.starts_with = input->query.ends_with = NO_ID;
    for (size_t i = 0; i < frequent.count; i++) {
        IdSpan ids = ids_in(frequent.records[i]);
        RuleCounts counts = count_sides(input, ids);

        if (counts.both >= input->query.pattern.min_count &&
            counts.both * counts.total > counts.antecedent * counts.consequent &&
            passes_filters(input, ids) && beats_smaller_ones(input, ids, counts))
            expect_rule(input, ids, counts, expected);
    }
    results_keep_wanted(expected, &input->query.pattern);
    results_clear(&frequent);
    return input;
}

static void mine_contrast(Worker *owner, const void *argument, Results *results)
{
    const SequenceCase *input = argument;
    Sequences sequences = load_sequences(owner, input);

    (void)results;
    contrast_sequences_mine(owner, &sequences, &input->query, &input->contrast,
                            row_sink(owner->job));
}

const Family sequence_contrast_family = {"contrast sequences", prepare_contrast, mine_contrast,
                                         add_rule, .is_cpu_only = true};
