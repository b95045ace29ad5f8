/*
 * An item of a pattern is idle if taking it out changes no match among the unlabelled sequences. If
 * every a is followed at once by x, then a -> x -> b excludes no sequence that a -> b has. Neither
 * does any longer pattern, so none of them is a result.
 *
 * One unlabelled sequence in which the earliest match ends elsewhere proves an item useful, and is
 * its witness. Ends that have met stay together, so a node takes up the search for a witness where
 * its parent left it.
 */
#include "mining/sequences/contrast/node.h"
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

    for (uint32_t first = shorter.count + 1, next; first < rest.count && with != without;
         first = next) {
        next = step_end(rest, first);

        IdSpan step = {rest.ids + first, next - first};
        without = pass_step(events, without, end, step);
        with = without == NO_ID ? NO_ID : pass_step(events, with, end, step);
    }
    return with != without;
}

/* The same with masks. `allowed` has the steps after those before. */
static inline bool is_witness_by_masks(const uint64_t *row, size_t stride, uint64_t allowed,
                                       IdSpan rest, IdSpan shorter)
{
    uint64_t with = allowed;
    uint64_t without = allowed;

    for (uint32_t i = 0; i <= shorter.count; i++)
        with &= row[item_of(rest.ids[i]) * stride];
    for (uint32_t i = 0; i < shorter.count; i++)
        without &= row[item_of(shorter.ids[i]) * stride];
    with = bits_above_lowest(with);
    without = shorter.count > 0 ? bits_above_lowest(without) : allowed;
    for (uint32_t i = shorter.count + 1; i < rest.count && with != without; i++) {
        with &= row[item_of(rest.ids[i]) * stride];
        without &= row[item_of(rest.ids[i]) * stride];
        if (i + 1 < rest.count && rest.ids[i + 1] & NEW_STEP) {
            with = bits_above_lowest(with);
            without = bits_above_lowest(without);
        }
    }
    return with != without;
}

/* One position of a pattern, and the matches of the steps before its own. */
typedef struct Position {
    const Sides *sides;
    const ContrastNode *before;
    IdSpan rest;
    IdSpan shorter;
} Position;

static inline bool is_witness_at(Worker *worker, const Position *position, size_t at)
{
    const Sequences *sequences = position->sides->spams[OTHERS].sequences;
    const Occurrence *list = position->before->lists[OTHERS].begin;
    bool is_root = !position->before->parent;
    uint32_t sequence =
        is_root ? position->sides->spams[OTHERS].searched.ids[at] : list[at].sequence;

    if (!is_root && at > 0 && list[at - 1].sequence == sequence)
        return false;

    const uint64_t *row = sides_masks(position->sides, sequence);
    job_tick(worker, 10);
    if (row)
        return is_witness_by_masks(row, position->sides->masks->stride,
                                   is_root ? UINT64_MAX
                                           : ~1ULL << sequences->events[list[at].event].step,
                                   position->rest, position->shorter);

    uint32_t end = sequences->first_events[sequence + 1];
    uint32_t begin = is_root ? sequences->first_events[sequence]
                             : next_step(sequences->events, list[at].event, end);
    job_tick(worker, end - begin);
    return is_witness(sequences->events, begin, end, position->rest, position->shorter);
}

/* No place before `first` has a witness. `hint` is where the last one was, for any pattern. */
static bool find_witness(Worker *worker, const Position *position, size_t *first, uint64_t *hint)
{
    OccurrenceList list = position->before->lists[OTHERS];
    size_t count = position->before->parent ? (size_t)(list.end - list.begin)
                                            : position->sides->spams[OTHERS].searched.count;

    if (*hint >= *first && *hint < count && is_witness_at(worker, position, *hint))
        return true;
    while (*first < count && !is_witness_at(worker, position, *first))
        ++*first;
    *hint = *first < count ? *first : *hint;
    return *first < count;
}

bool has_idle_position(Worker *worker, Arena *arena, const Sides *sides, WordVector *hints,
                       ContrastNode *node)
{
    const uint32_t *ids = node->pattern.ids;
    uint32_t length = node->pattern.count;
    uint32_t *shorter = ARENA_NEW(worker, arena, uint32_t, length);
    const ContrastNode *before = node;

    while (hints->count < length)
        VECTOR_PUSH(worker, hints, 0);
    node->witnesses = ARENA_NEW(worker, arena, size_t, length);
    for (uint32_t i = 0; i < length; i++)
        node->witnesses[i] = i + 1 < length ? node->parent->witnesses[i] : 0;
    for (uint32_t end = step_begin(ids, length), begin; end > 0; end = begin) {
        begin = step_begin(ids, end);
        while (before->pattern.count > begin)
            before = before->parent;
        for (uint32_t i = begin; i < end; i++) {
            copy_ids(copy_ids(shorter, ids + begin, i - begin), ids + i + 1, end - i - 1);
            if (!find_witness(
                    worker,
                    &(Position){
                        sides, before, {ids + begin, length - begin}, {shorter, end - begin - 1}},
                    &node->witnesses[i], &hints->data[i]))
                return true;
        }
    }
    return false;
}
