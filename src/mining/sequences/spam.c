/* The entry point for sequential patterns: the rounds of a top k, and the choice of device. */
#include "mining/sequences/spam.h"

#include "mining/sequences/pattern_counter.h"
#include "mining/sequences/sections.h"
#include "runtime/threads.h"

/* A GPU finds the words in which a pattern occurs among all, and loads those for each candidate. */
#define LIVE_WORDS_PER_MIN_COUNT 4

/* A span whose stretches repeat the steps more often than this is left to the CPU's lists. */
#define MOST_BITS_PER_STEP 16

#define COMPARISONS_PER_RANGE 8

static void list_patterns(Worker *owner, const Spam *spam, void *unused)
{
    (void)unused;
    if (owner->job->device_count > 0)
        spam_on_devices(owner, spam, NULL);
    else
        spam_on_cpu(owner, spam);
}

/* The counter is made when it is first needed, and then serves all rounds. */
typedef struct ExceptionCounting {
    const Sequences *sequences;
    uint32_t least_count;
    const PatternCounter *counter;
    Comparison *comparisons;
} ExceptionCounting;

static void compare_range(Worker *worker, void *argument, size_t at, size_t end)
{
    const ExceptionCounting *counting = argument;

    for (Comparison *pair = counting->comparisons + at; at < end; at++, pair++)
        pair->exceptions =
            pattern_count_exceptions(worker, counting->counter, pair->longer, pair->shorter);
}

static void count_exceptions(Worker *owner, Comparison *comparisons, size_t count, void *context)
{
    ExceptionCounting *counting = context;
    const Sequences *sequences = counting->sequences;

    if (!counting->counter)
        counting->counter =
            pattern_counter_create(owner, sequences, sequences->item_counts, counting->least_count);
    counting->comparisons = comparisons;
    parallel_for(owner, count, COMPARISONS_PER_RANGE, compare_range, counting);
}

static void search_round(Worker *owner, const Spam *spam, ExceptionCounting *counting)
{
    PatternSource source = {list_patterns, spam->sequences->has_max_gap ? count_exceptions : NULL,
                            counting};

    if (spam->query.pattern.target != TARGET_ALL &&
        (owner->job->device_count > 0 || spam->sequences->windows))
        spam_by_containment(owner, spam, source);
    else
        list_patterns(owner, spam, NULL);
}

/* Each step has an item, and without item sets just one. */
static void imply_lengths(const Sequences *sequences, SequenceQuery *query)
{
    PatternQuery *pattern = &query->pattern;

    pattern->min_length = MAX(pattern->min_length, query->min_steps);
    if (query->max_steps > 0 && !sequences->has_item_sets)
        pattern->max_length = MIN(pattern->max_length, query->max_steps);
    if (query->max_steps > 0 && query->max_steps < query->min_steps)
        pattern->max_length = 0;
}

/*
 * Where the first results lie deep or may fail a filter, a threshold would rise too late to keep
 * the search out of rare patterns. The top k are then sought in rounds, from high thresholds down.
 * Only a maximal pattern depends on the threshold that it is judged under.
 */
void spam_search(Worker *owner, Spam *spam)
{
    PatternQuery *query = &spam->query.pattern;
    uint32_t lowest = query->min_count;
    ExceptionCounting counting = {spam->sequences, lowest};

    imply_lengths(spam->sequences, &spam->query);

    bool lies_deep =
        query->target == TARGET_CLOSED ||
        (query->target == TARGET_ALL && (query->min_length > 2 || spam->query.min_steps > 1 ||
                                         has_item_filter(&spam->query) || spam->makes_rules));
    uint32_t next = 0;

    if (query->min_length > query->max_length)
        return;
    if (query->target != TARGET_ALL && !spam->sequences->windows && owner->job->device_count == 0)
        spam->masks = position_masks_create(owner, spam->sequences, spam->searched);
    spam->best_patterns = NEW_PER_WORKER(owner, IdVector);
    for (size_t item = 0; spam->bound && lies_deep && item < spam->sequences->item_count; item++)
        next = MAX(next, spam->item_counts[item]);
    spam->reported_below = UINT32_MAX;
    while (spam->reported_below > lowest && top_k_floor(spam->bound) == 0) {
        query->min_count = MAX(next, lowest);
        search_round(owner, spam, &counting);
        spam->reported_below = query->min_count;
        next -= (next + 3) / 4;
    }
}

void spam_run(Worker *owner, const Sequences *sequences, const PatternQuery *query,
              WorkFunction mine, void *argument)
{
    const JobOptions *options = &owner->job->options;
    const CostProfile *costs = gpu_costs(options);
    double events = sequences->first_events[sequences->count];
    double steps = sequences->windows ? sequences->first_steps[sequences->count] : 0;
    double bits = options->device == DEVICE_CPU ? 0 : estimate_bitmap_steps(owner, sequences);
    double words = 1.5 * bits / WORD_BITS;
    double live_words = MIN(words, LIVE_WORDS_PER_MIN_COUNT * (double)query->min_count);
    DevicePlan plan = {mine,
                       mine,
                       argument,
                       GPU_MAY_WIN,
                       events * sizeof(Event) + steps * sizeof(Window),
                       {[NODES] = costs->extensions.node + 2 * words * costs->extensions.word,
                        [CELLS] = costs->extensions.cell + live_words * costs->extensions.word},
                       .cpu_may_stand_in = sequences->has_limits};

    if (sequences->has_span && bits > MOST_BITS_PER_STEP * steps)
        mine(owner, argument);
    else
        run_on_best_device(owner, plan);
}

void offer_pattern(Worker *worker, void *top, const Finding *pattern)
{
    top_k_offer(worker, top, pattern_score(pattern->count, pattern->ids.count), pattern);
}

static void mine(Worker *owner, void *argument)
{
    Spam spam = *(const Spam *)argument;
    TopK *top = top_k_create(owner, spam.query.pattern.top_k, pattern_tie_order, spam.sink);

    spam.bound = top_k_bound(top);
    if (spam.bound)
        spam.sink = (Sink){offer_pattern, top};
    spam_choose_sequences(owner, &spam);
    spam_search(owner, &spam);
    top_k_finish(owner, top);
}

void sequences_mine(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                    Sink sink)
{
    spam_run(owner, sequences, &query->pattern, mine, &(Spam){sequences, *query, .sink = sink});
}
