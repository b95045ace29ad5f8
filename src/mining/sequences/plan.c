/*
 * Chooses how sequential patterns are searched: on which device, in how many rounds, and with which
 * form of nodes. On the CPU there are three forms.
 *
 *   lists       Each extension lists where it ends, and a child scans on from there. That costs in
 *               proportion to the events, and suits sparse data.
 *   bitmaps     A child intersects a bitmap for each candidate. That suits few items in dense data.
 *   step masks  Each step is a mask of up to 256 items. That suits so many sequences that their
 *               bitmaps would leave the cache.
 */
#include <limits.h>

#include "mining/sequences/cpu/node.h"

/* Masks of steps beat bitmaps once those are many and leave the cache, and nodes are not tiny. */
#define STEPS_FROM_ITEMS 48
#define STEPS_FROM_BITMAP_BYTES (8 * MEGABYTE)
#define STEPS_FROM_COUNT 100

/* A GPU finds the words in which a pattern occurs among all, and loads those for each candidate. */
#define LIVE_WORDS_PER_MIN_COUNT 4

/* A span whose stretches repeat the steps more often than this is left to the CPU's lists. */
#define MOST_BITS_PER_STEP 16

/* Below this support a node's words are mostly dead ones, which double the cost of bitmaps. */
#define SPARSE_SUPPORT 0.005

SequencePlan choose_sequence_plan(const Job *job, const Spam *spam)
{
    const SequenceQuery *query = &spam->query;
    Target target = query->pattern.target;
    bool is_filtered = query->pattern.min_length > 2 || query->min_steps > 1 ||
                       has_item_filter(query) || spam->rule_filter || query->pattern.limits_overlap;
    bool by_lift = spam->rule_filter && spam->rule_filter->rank_by == RANK_BY_LIFT;
    SequencePlan plan = {0};

    /*
     * A maximal pattern depends on the threshold that it is evaluated under, and the best lifts are
     * those of the rarest rules. So neither has rounds.
     */
    if (spam->bound && !by_lift &&
        (target == TARGET_CLOSED || (target == TARGET_ALL && is_filtered)))
        plan.first_threshold = largest_of(spam->item_counts, spam->sequences->item_count);
    if (target != TARGET_ALL) {
        plan.by_containment = job->device_count > 0 || spam->sequences->windows;
        plan.samples_insertions = !plan.by_containment;
    }
    return plan;
}

/* Per supporter, bitmaps count every item at every node, while lists scan only the windows. */
static bool gap_bitmaps_are_cheaper(Worker *worker, const Spam *spam, uint32_t item_count)
{
    const Sequences *sequences = spam->sequences;
    double events = 0;
    double steps = 1;
    double words = 0;
    double reached = 0;

    for (uint32_t i = 0; i < spam->searched.count; i++) {
        uint32_t sequence = spam->searched.ids[i];
        uint32_t first = sequences->first_steps[sequence];
        uint32_t count = sequences->first_steps[sequence + 1] - first;
        uint64_t in_reach = 0;

        for (const Window *at = sequences->windows + first; at < sequences->windows + first + count;
             at++) {
            uint32_t end = MIN(at->last_next, at->last_in_span) + 1;

            in_reach += end - MIN(at->first_next, end);
        }
        reached += (double)in_reach;
        steps += count;
        events += sequences->first_events[sequence + 1] - sequences->first_events[sequence];
        words += 1.5 * (double)bitmap_steps(worker, sequences, sequence) / WORD_BITS + 1.0 / 16;
        job_tick(worker, count);
    }

    double bytes = words * (WORD_BITS * sizeof(Reach) + item_count * sizeof(uint64_t));
    double tids = 1;
    for (size_t item = 0; item < sequences->item_count; item++)
        tids += spam->item_counts[item];

    bool is_sparse = spam->query.pattern.min_count < SPARSE_SUPPORT * spam->searched.count;
    double as_bitmaps = item_count * MAX(words / spam->searched.count, 1) * (1 + is_sparse);
    double as_lists =
        events / tids * (EVENT_COST * reached / steps * events / steps + OCCURRENCE_COST);
    return bytes < (double)job_room(worker) / 4 && words < UINT32_MAX && as_bitmaps < as_lists;
}

/* Compares what an average child would cost either way, without time limits. */
static bool bitmaps_are_cheaper(Worker *worker, const SpamNode *node, size_t events)
{
    double extensions = node->extension_count;
    double words = 1.5 * (double)events / WORD_BITS + node->count / 16.0 + 1;
    double room = (double)job_room(worker) / 4 / (node->length > 0 ? worker->job->threads : 1);
    double child_count = 0;

    if (extensions * words * sizeof(uint64_t) > room)
        return false;
    for (uint32_t i = 0; i < node->extension_count; i++)
        child_count += node->counts[i] / extensions;

    double as_bitmaps = extensions * MIN(words, 3 * child_count) + 3 * words +
                        EVENT_COST * (double)events / extensions;
    double as_lists =
        child_count * (EVENT_COST * (double)events / node->count / 2 + OCCURRENCE_COST);
    return as_bitmaps < as_lists;
}

Representation choose_node_representation(Worker *worker, const Spam *spam, const SpamNode *node,
                                          size_t events)
{
    Representation forced = plan_forced(worker->job, CHOICE_REPRESENTATION);

    /* Under time limits, bitmaps need every step of their sequences, which only the root has. */
    if (spam->sequences->windows && node->length > 0)
        return LISTS;
    if (forced != UNDECIDED)
        return forced;
    if (spam->sequences->windows)
        return gap_bitmaps_are_cheaper(worker, spam, node->extension_count) ? BITMAPS : LISTS;
    return bitmaps_are_cheaper(worker, node, events) ? BITMAPS : LISTS;
}

Representation choose_root_representation(Worker *owner, const Spam *spam, const SpamNode *root,
                                          bool may_take_masks)
{
    const Sequences *sequences = spam->sequences;
    Representation chosen = plan_forced(owner->job, CHOICE_SEQUENCES);
    size_t events =
        (size_t)sequences->first_events[sequences->count] * root->count / sequences->count;
    double bitmap_bytes = 1.5 * (double)events / CHAR_BIT * root->extension_count;

    may_take_masks &= root->extension_count <= MOST_MASK_WORDS * WORD_BITS;
    if (may_take_masks && chosen == UNDECIDED && !plan_forced(owner->job, CHOICE_REPRESENTATION) &&
        spam_min_count(spam) >= STEPS_FROM_COUNT && root->extension_count >= STEPS_FROM_ITEMS &&
        bitmap_bytes >= STEPS_FROM_BITMAP_BYTES &&
        step_table_bytes(owner, spam, root->extension_count) < (double)job_room(owner) / 2)
        chosen = STEP_MASKS;
    if (chosen == UNDECIDED || (chosen == STEP_MASKS && !may_take_masks))
        chosen = choose_node_representation(owner, spam, root, events);
    return plan_record(owner->job, CHOICE_SEQUENCES, chosen);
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
