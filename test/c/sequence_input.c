#include "sequence_input.h"

#define MOST_FREQUENT 250
#define TIME_ORIGIN 1000

static bool bound_allows(const void *context, TimeBound bound, uint64_t earlier, uint64_t later)
{
    const SequenceCase *input = context;

    if (!input->limits.given[bound])
        return true;
    return bound == MIN_GAP ? later - earlier >= input->bounds[bound]
                            : later - earlier <= input->bounds[bound];
}

Steps steps_of(IdSpan ids)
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

bool find_match(const SequenceCase *input, const Steps *pattern, const Steps *in, uint32_t *places)
{
    uint32_t failed[MAX_PATTERN][MAX_STEPS];

    for (uint32_t step = 0; step < pattern->count; step++)
        memset(failed[step], 0, in->count * sizeof(uint32_t));
    return embed(input, pattern, in, 0, places, failed);
}

uint32_t count_matches(const SequenceCase *input, IdSpan ids)
{
    Steps pattern = steps_of(ids);
    uint32_t places[MAX_PATTERN];
    uint32_t count = 0;

    for (uint32_t i = 0; i < input->count; i++)
        count += find_match(input, &pattern, &input->sequences[i], places);
    return count;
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

SequenceCase *pick_sequence_case(Random *random, Results *frequent)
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
    *query = pick_query(random, &input->room, input->items, input->count);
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

const ItemView *load_steps(Worker *owner, const SequenceCase *input)
{
    ItemView *view = NEW(owner, ItemView, 1);
    Loader loader;

    loader_init(owner, &loader, ROLE_TIME);
    for (uint32_t item = input->items; item-- > 0;) {
        for (uint32_t sequence = 0; sequence < input->count; sequence++) {
            const Steps *steps = &input->sequences[sequence];

            for (uint32_t step = 0; step < steps->count; step++) {
                bool has_item = steps->masks[step] >> item & 1;

                for (int copy = 0; copy < has_item + (item == 0); copy++)
                    loader_add(&loader, sequence, among_fillers(input, has_item ? item : NO_ID),
                               steps->times[step]);
            }
        }
    }

    uint32_t item_count = input->items * (input->fillers + 1);
    for (uint32_t item = 0, sequence = input->count; item < item_count; item++)
        for (uint32_t copy = 0; is_filler(input, item) && copy < input->query.pattern.min_count;
             copy++)
            loader_add(&loader, sequence++, item, TIME_ORIGIN);
    *view = loader_finish(&loader, item_count);
    return view;
}

Sequences load_sequences(Worker *owner, const SequenceCase *input)
{
    return sequences_prepare(owner, load_steps(owner, input), &input->limits);
}
