/* Episodes and transitions by their definitions, on the sequences of the other cases. */
#include "mining/sequences/paths/episodes.h"
#include "mining/sequences/paths/transitions.h"
#include "sequence_input.h"

#define LONGEST_EPISODE 3

typedef struct EpisodeCase {
    SequenceCase streams;
    EpisodeQuery query;
} EpisodeCase;

static SequenceCase *pick_streams(Random *random, size_t bytes)
{
    Results frequent = {PTHREAD_MUTEX_INITIALIZER};
    SequenceCase *picked = pick_sequence_case(random, &frequent);
    SequenceCase *streams = memcpy(calloc(1, bytes), picked, sizeof *picked);

    results_clear(&frequent);
    free(picked);
    streams->limits.context = streams;
    return streams;
}

/* The steps that hold `first`, or any step for NO_ID, and which the others follow in time. */
static uint32_t count_heads(const SequenceCase *streams, uint32_t first, IdSpan others)
{
    uint32_t heads = 0;

    for (const Steps *in = streams->sequences; in < streams->sequences + streams->count; in++) {
        for (uint32_t head = 0; head < in->count; head++) {
            uint32_t matched = 0;

            for (uint32_t at = head + 1;
                 matched < others.count && at < in->count &&
                 in->times[at] - in->times[head] <= streams->bounds[MAX_SPAN];
                 at++)
                matched += in->masks[at] >> others.ids[matched] & 1;
            heads += matched == others.count && (first == NO_ID || in->masks[head] >> first & 1);
        }
    }
    return heads;
}

static void add_episode(const void *unused, const Finding *episode, Results *results)
{
    Record record = {2, {~(uint32_t)episode->count, ~episode->ids.count}};

    (void)unused;
    for (uint32_t i = 0; i < episode->ids.count; i++)
        put(&record, item_of(episode->ids.ids[i]));
    put(&record, (uint32_t)episode->antecedent_count);
    results_add(results, &record);
}

static void list_episodes(const EpisodeCase *input, uint32_t *items, uint32_t length,
                          Results *expected)
{
    const SequenceCase *streams = &input->streams;
    double steps = count_heads(streams, NO_ID, (IdSpan){0});
    uint32_t before = count_heads(streams, items[0], (IdSpan){items + 1, length - 1});

    for (uint32_t next = 0; length < input->query.pattern.max_length && next < streams->items;
         next++) {
        items[length] = next;

        uint32_t count = count_heads(streams, items[0], (IdSpan){items + 1, length});
        double followed = count_heads(streams, NO_ID, (IdSpan){&next, 1});
        if (count < input->query.pattern.min_count ||
            count * steps < input->query.min_lift * before * followed)
            continue;
        add_episode(input, &(Finding){{items, length + 1}, count, before}, expected);
        list_episodes(input, items, length + 1, expected);
    }
}

static void *prepare_episodes(Random *random, Results *expected)
{
    static const double lifts[] = {0, 0.7071, 1.0472};
    EpisodeCase *input = (EpisodeCase *)pick_streams(random, sizeof *input);
    TimeLimits *limits = &input->streams.limits;
    uint32_t items[MAX_PATTERN];

    *limits = (TimeLimits){{[MAX_SPAN] = true}, UINT32_MAX, limits->allows, limits->context};
    input->query = (EpisodeQuery){
        {.min_count = pick(random, 1, 5)}, NO_ID, NO_ID, .limits = limits, .measure = {1}};
    input->query.min_lift = PICK_FROM(random, lifts);
    input->query.pattern.max_length = pick(random, 2, LONGEST_EPISODE);
    input->query.pattern.top_k = chance(random, 50) ? pick(random, 1, 20) : 0;
    for (items[0] = 0; items[0] < input->streams.items; items[0]++)
        list_episodes(input, items, 1, expected);
    results_keep_best(expected, input->query.pattern.top_k);
    return input;
}

static void mine_episodes(Worker *owner, const void *argument, Results *results)
{
    const EpisodeCase *input = argument;

    (void)results;
    episodes_mine(owner, load_steps(owner, &input->streams), &input->query, row_sink(owner->job));
}

const Family episode_family = {"episodes", prepare_episodes, mine_episodes, add_episode,
                               .is_cpu_only = true};

/* A step counts by its lowest item alone, so that its symbol is an id. The end is MAX_ITEMS. */
static void *prepare_transitions(Random *random, Results *expected)
{
    SequenceCase *input = pick_streams(random, sizeof *input);
    uint32_t counts[MAX_ITEMS + 1][MAX_ITEMS + 1] = {0};

    for (Steps *in = input->sequences; in < input->sequences + input->count; in++) {
        for (uint32_t at = 0, previous = MAX_ITEMS; in->count > 0 && at <= in->count; at++) {
            uint32_t next = at < in->count ? __builtin_ctz(in->masks[at] | 1U << (input->items - 1))
                                           : MAX_ITEMS;

            if (at < in->count)
                in->masks[at] = 1U << next;
            counts[previous][next]++;
            previous = next;
        }
    }
    for (uint32_t previous = 0; previous <= MAX_ITEMS; previous++)
        for (uint32_t next = 0; next <= MAX_ITEMS; next++)
            if (counts[previous][next] > 0)
                results_add(expected, &(Record){3, {previous, next, counts[previous][next]}});
    return input;
}

typedef struct Taking {
    const ItemView *view;
    Results *results;
} Taking;

static void add_transition(Worker *worker, void *argument, const Finding *finding)
{
    const Taking *taking = argument;
    const uint32_t *items = taking->view->item_of_id;
    uint32_t next = ((const TransitionPayload *)finding->payload.data)->next;

    (void)worker;
    results_add(taking->results,
                &(Record){3,
                          {finding->ids.count > 0 ? items[finding->ids.ids[0]] : MAX_ITEMS,
                           next == NULL_ID ? MAX_ITEMS : items[next], (uint32_t)finding->count}});
}

static void count_transitions(Worker *owner, const void *input, Results *results)
{
    const ItemView *view = load_steps(owner, input);
    StepSymbols symbols = symbols_of_steps(owner, view->dataset);

    transitions_count(owner, &symbols, &(TransitionQuery){1, 1, {1}},
                      (Sink){add_transition, &(Taking){view, results}});
}

const Family transition_family = {"transitions", prepare_transitions, count_transitions,
                                  .is_cpu_only = true};
