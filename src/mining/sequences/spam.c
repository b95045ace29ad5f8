/* The entry point for sequential patterns, which follows their plan. */
#include "mining/sequences/spam.h"

#include "mining/sequences/pattern_counter.h"

#include "runtime/threads.h"

#define COMPARISONS_PER_RANGE 8

static void list_patterns(Worker *owner, const Spam *spam, void *unused)
{
    (void)unused;
    if (owner->job->device_count > 0)
        spam_on_devices(owner, spam, NULL);
    else
        spam_on_cpu(owner, spam);
}

/*
 * Under max_gap a sequence can hold a pattern and not a shorter part of it. Those sequences are the
 * pair's exceptions. The counter is made when it is first needed, and then serves all rounds.
 */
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

typedef struct SpamRounds {
    Spam *spam;
    bool by_containment;
    ExceptionCounting counting;
} SpamRounds;

/* A round reports only what the earlier ones have not, so all of them fill one top k. */
static bool search_round(Worker *owner, void *context, Round round)
{
    SpamRounds *rounds = context;
    Spam *spam = rounds->spam;
    PatternSource source = {list_patterns, spam->sequences->has_max_gap ? count_exceptions : NULL,
                            &rounds->counting};

    spam->query.pattern.min_count = (uint32_t)round.threshold;
    spam->reported_below = round.previous;
    if (rounds->by_containment)
        spam_by_containment(owner, spam, source);
    else
        list_patterns(owner, spam, NULL);
    return spam_floor(spam) == 0;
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

void spam_search(Worker *owner, Spam *spam)
{
    const PatternQuery *query = &spam->query.pattern;

    imply_lengths(spam->sequences, &spam->query);
    if (query->min_length > query->max_length)
        return;

    SequencePlan plan = choose_sequence_plan(owner->job, spam);
    if (plan.samples_insertions)
        spam->masks = position_masks_create(owner, spam->sequences, spam->searched);
    spam->filter_scratch = NEW_PER_WORKER(owner, FilterScratch);
    search_in_rounds(owner,
                     (Descent){plan.first_threshold, query->min_count, spam->best_score ? 2 : 4},
                     search_round,
                     &(SpamRounds){spam, plan.by_containment, {spam->sequences, query->min_count}});
}

void offer_pattern(Worker *worker, void *top, const Finding *pattern)
{
    Finding scored = *pattern;

    scored.score = pattern_score(pattern->count, pattern->ids.count);
    top_k_offer(worker, top, &scored);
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

static void mine_pass(Worker *owner, const void *context, const PatternQuery *query, Sink sink)
{
    Spam spam = *(const Spam *)context;

    spam.query.pattern = *query;
    spam.sink = sink;
    spam_run(owner, spam.sequences, query, mine, &spam);
}

void sequences_mine(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                    Sink sink)
{
    mine_different(owner, &query->pattern, sink, sequence_lister(sequences), mine_pass,
                   &(Spam){sequences, *query});
}
