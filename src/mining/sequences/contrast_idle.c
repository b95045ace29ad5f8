/*
 * A witness for a position is an unlabelled sequence in which the earliest match ends elsewhere if
 * that item is taken out. Ends that have met stay together, so a node takes up the search for a
 * witness where its parent left it.
 */
#include "mining/sequences/contrast_node.h"
#include "mining/sequences/steps.h"

/* The event after the first step that has the items, or NO_ID. `at` may be NO_ID too. */
static inline uint32_t pass_step(const Event *events, uint32_t at, uint32_t end, IdSpan items)
{
    if (at == NO_ID || items.count == 0)
        return at;
    at = find_step(events, at, end, items);
    return at == end ? NO_ID : next_step(events, at, end);
}

/* `rest` is the pattern from the position's step on, and `shorter` that step without the item. */
static bool is_witness(const Event *events, uint32_t at, uint32_t end, IdSpan rest, IdSpan shorter)
{
    uint32_t with = pass_step(events, at, end, (IdSpan){rest.ids, shorter.count + 1});
    uint32_t without = pass_step(events, at, end, shorter);

    for (uint32_t first = shorter.count + 1, next = first + 1;
         first < rest.count && with != without; first = next++) {
        while (next < rest.count && !(rest.ids[next] & NEW_STEP))
            next++;

        IdSpan step = {rest.ids + first, next - first};
        without = pass_step(events, without, end, step);
        with = without == NO_ID ? NO_ID : pass_step(events, with, end, step);
    }
    return with != without;
}

/* It looks among the sequences that match `before`, the steps before the position's. */
static bool find_witness(Worker *worker, const Sides *sides, const ContrastNode *before,
                         IdSpan rest, IdSpan shorter, size_t *witness)
{
    const Spam *others = &sides->spams[OTHERS];
    const Sequences *sequences = others->sequences;
    const Occurrence *list = before->lists[OTHERS].begin;
    size_t count =
        before->parent ? (size_t)(before->lists[OTHERS].end - list) : others->searched.count;

    for (size_t at = *witness; at < count; at++) {
        uint32_t sequence = before->parent ? list[at].sequence : others->searched.ids[at];
        uint32_t end = sequences->first_events[sequence + 1];

        if (before->parent && at > 0 && list[at - 1].sequence == sequence)
            continue;

        uint32_t begin = before->parent ? next_step(sequences->events, list[at].event, end)
                                        : sequences->first_events[sequence];
        job_tick(worker, end - begin + 10);
        if (is_witness(sequences->events, begin, end, rest, shorter)) {
            *witness = at;
            return true;
        }
    }
    return false;
}

bool has_idle_position(Worker *worker, Arena *arena, const Sides *sides, ContrastNode *node)
{
    const uint32_t *ids = node->pattern.ids;
    uint32_t length = node->pattern.count;
    uint32_t *shorter = ARENA_NEW(worker, arena, uint32_t, length);
    const ContrastNode *before = node;

    node->witnesses = ARENA_NEW(worker, arena, size_t, length);
    for (uint32_t i = 0; i < length; i++)
        node->witnesses[i] = i + 1 < length ? node->parent->witnesses[i] : 0;
    for (uint32_t end = step_begin(ids, length), begin; end > 0; end = begin) {
        begin = step_begin(ids, end);
        while (before->pattern.count > begin)
            before = before->parent;
        for (uint32_t i = begin; i < end; i++) {
            copy_ids(copy_ids(shorter, ids + begin, i - begin), ids + i + 1, end - i - 1);
            if (!find_witness(worker, sides, before, (IdSpan){ids + begin, length - begin},
                              (IdSpan){shorter, end - begin - 1}, &node->witnesses[i]))
                return true;
        }
    }
    return false;
}
