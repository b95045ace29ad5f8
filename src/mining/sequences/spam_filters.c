/* A query's filters and its top k, as they apply to patterns, to prefixes and to sequences. */
#include "mining/sequences/spam.h"

/* Counting the parts of a pattern takes the square of its length. */
#define LONGEST_EXAMINED 256

static bool has_item(const uint32_t *ids, uint32_t begin, uint32_t end, uint32_t item)
{
    while (begin < end && item_of(ids[begin]) != item)
        begin++;
    return begin < end;
}

static uint32_t count_missing(IdSpan required, const uint32_t *ids, uint32_t length)
{
    uint32_t missing = 0;

    for (uint32_t i = 0; i < required.count; i++)
        missing += !has_item(ids, 0, length, required.ids[i]);
    return missing;
}

/* Whether the pattern has at most max_steps, and with so many more items could have min_steps. */
static bool steps_allow(const SequenceQuery *query, IdSpan pattern, uint32_t more)
{
    if (query->min_steps == 0 && query->max_steps == 0)
        return true;

    uint32_t steps = count_steps(pattern);
    return (uint64_t)steps + more >= query->min_steps &&
           (query->max_steps == 0 || steps <= query->max_steps);
}

/* Among ties, the best pattern that a prefix could begin goes on with the first item only. */
static bool may_win_ties(Worker *worker, const Spam *spam, IdSpan prefix, uint64_t count)
{
    uint32_t length = MAX(prefix.count + (spam->query.pattern.target == TARGET_ALL),
                          spam->query.pattern.min_length);
    uint64_t score = spam->best_score ?: pattern_score(count, length);

    if (top_k_chance(spam->bound, score, count) != DEPENDS_ON_ITEMS)
        return true;

    uint32_t *best = VECTOR_RESERVE(worker, &spam->filter_scratch[worker->index].pattern, length);
    memset(copy_ids(best, prefix.ids, prefix.count), 0, (length - prefix.count) * sizeof *best);
    return top_k_would_keep(spam->bound, &(Finding){{best, length}, count, .score = score});
}

bool spam_may_lead_on(Worker *worker, const Spam *spam, IdSpan prefix, uint64_t count)
{
    const SequenceQuery *query = &spam->query;
    const uint32_t *ids = prefix.ids;
    uint32_t length = prefix.count;

    if (query->starts_with != NO_ID) {
        uint32_t end = step_end((IdSpan){ids, length}, 0);
        /*
         * A step's items ascend, so the first step can gain the item only while it is the last step
         * and has not passed it.
         */
        bool can_still_come = end == length && item_of(ids[end - 1]) < query->starts_with;

        if (!can_still_come && !has_item(ids, 0, end, query->starts_with))
            return false;
    }

    uint32_t missing =
        count_missing(query->pattern.containing, ids, length) ?: lacks_any(&query->pattern, prefix);
    return (uint64_t)length + missing <= query->pattern.max_length &&
           steps_allow(query, prefix, query->pattern.max_length - length) &&
           may_win_ties(worker, spam, prefix, count);
}

/* Whether the item is a frequent extension, in the last step or as a new one. */
static bool can_add(IdSpan extensions, uint32_t item)
{
    return id_set_has(extensions, item) || id_set_has(extensions, item | NEW_STEP);
}

bool spam_can_complete(const Spam *spam, IdSpan prefix, IdSpan extensions)
{
    const SequenceQuery *query = &spam->query;
    uint32_t any = 0;

    /* More items in the last step only leave fewer places for a next one. */
    if (extensions.count == 0 || (!(extensions.ids[extensions.count - 1] & NEW_STEP) &&
                                  count_steps(prefix) < query->min_steps))
        return false;

    /* Under time limits an item that cannot follow now may follow later. */
    if (spam->sequences->windows || prefix.count == 0)
        return true;
    while (any < query->pattern.containing_any.count &&
           !can_add(extensions, query->pattern.containing_any.ids[any]))
        any++;
    if (any == query->pattern.containing_any.count && lacks_any(&query->pattern, prefix))
        return false;
    for (uint32_t i = 0; i < query->pattern.containing.count; i++) {
        uint32_t item = query->pattern.containing.ids[i];

        if (!has_item(prefix.ids, 0, prefix.count, item) && !can_add(extensions, item))
            return false;
    }
    /*
     * The last item can still be added, or it is in the last step already and that step can grow.
     */
    return query->ends_with == NO_ID || can_add(extensions, query->ends_with) ||
           (!(extensions.ids[0] & NEW_STEP) &&
            has_item(prefix.ids, step_begin(prefix.ids, prefix.count), prefix.count,
                     query->ends_with));
}

bool query_accepts(const SequenceQuery *query, const uint32_t *ids, uint32_t length)
{
    return length >= query->pattern.min_length && length <= query->pattern.max_length &&
           (query->starts_with == NO_ID ||
            has_item(ids, 0, step_end((IdSpan){ids, length}, 0), query->starts_with)) &&
           (query->ends_with == NO_ID ||
            has_item(ids, step_begin(ids, length), length, query->ends_with)) &&
           count_missing(query->pattern.containing, ids, length) == 0 &&
           !lacks_any(&query->pattern, (IdSpan){ids, length}) &&
           steps_allow(query, (IdSpan){ids, length}, 0);
}

/*
 * A result stays one if it loses any of its items that no filter names, unless that takes away a
 * step that is needed. Counting only the items that it has once makes all of those different.
 */
static void refuse_too_many_parts(Worker *worker, const Spam *spam, IdSpan pattern)
{
    const SequenceQuery *query = &spam->query;
    bool keeps_steps = spam->sequences->has_max_gap || query->min_steps > 1;
    uint32_t optional = 0;

    for (uint32_t i = 0; i < pattern.count; i++) {
        uint32_t item = item_of(pattern.ids[i]);

        optional += !(keeps_steps && pattern.ids[i] & NEW_STEP) && !query_names_item(query, item) &&
                    !has_item(pattern.ids, 0, i, item) &&
                    !has_item(pattern.ids, i + 1, pattern.count, item);
    }
    if (family_size(&query->pattern, pattern.count - optional, optional) >
        (double)spam->sink.capacity)
        job_fail(worker, MINE_RESULT_LIMIT, NULL);
}

void spam_report(Worker *worker, const Spam *spam, const Finding *pattern)
{
    uint32_t length = pattern->ids.count;

    job_tick(worker, 20 + length);
    if (pattern->count >= spam->reported_below || !spam_admits(spam, pattern->count, length) ||
        !query_accepts(&spam->query, pattern->ids.ids, length))
        return;
    if (RARELY(length > SMALL_FAMILY_ITEMS) && length <= LONGEST_EXAMINED &&
        spam->sink.capacity > 0 && spam->query.pattern.target == TARGET_ALL &&
        length > spam->filter_scratch[worker->index].longest) {
        spam->filter_scratch[worker->index].longest = length;
        refuse_too_many_parts(worker, spam, pattern->ids);
    }
    sink_put(worker, spam->sink, pattern);
}

bool has_required_items(const SequenceQuery *query, IdSpan pattern)
{
    return count_missing(query->pattern.containing, pattern.ids, pattern.count) == 0 &&
           !lacks_any(&query->pattern, pattern) &&
           (query->starts_with == NO_ID ||
            has_item(pattern.ids, 0, pattern.count, query->starts_with)) &&
           (query->ends_with == NO_ID || has_item(pattern.ids, 0, pattern.count, query->ends_with));
}

/* `last_seen` has, for each item, the latest sequence that held it. */
bool holds_required(const SequenceQuery *query, const uint32_t *last_seen, uint32_t sequence)
{
    IdSpan any_of = query->pattern.containing_any;
    bool has_any = any_of.count == 0;

    for (uint32_t i = 0; i < query->pattern.containing.count; i++)
        if (last_seen[query->pattern.containing.ids[i]] != sequence)
            return false;
    for (uint32_t i = 0; !has_any && i < any_of.count; i++)
        has_any = last_seen[any_of.ids[i]] == sequence;
    return has_any && (query->starts_with == NO_ID || last_seen[query->starts_with] == sequence) &&
           (query->ends_with == NO_ID || last_seen[query->ends_with] == sequence);
}

bool has_item_filter(const SequenceQuery *query)
{
    return query->pattern.containing.count > 0 || query->pattern.containing_any.count > 0 ||
           query->starts_with != NO_ID || query->ends_with != NO_ID;
}

bool query_names_item(const SequenceQuery *query, uint32_t item)
{
    return id_set_has(query->pattern.containing, item) ||
           id_set_has(query->pattern.containing_any, item) || item == query->starts_with ||
           item == query->ends_with;
}

/* A sequence that lacks a required item or is too short supports no result. */
void spam_choose_sequences(Worker *owner, Spam *spam)
{
    const Sequences *sequences = spam->sequences;
    const SequenceQuery *query = &spam->query;
    uint32_t *searched = NEW(owner, uint32_t, sequences->count);

    /* A short sequence still counts for a rule's antecedent, which is not worth a recount. */
    uint32_t least_steps =
        spam->rule_filter && query->min_steps <= 2 ? 1 : MAX(query->min_steps, 1);
    uint32_t least_events =
        spam->rule_filter ? least_steps : MAX(query->pattern.min_length, least_steps);

    spam->searched = (IdSpan){searched, (uint32_t)sequences->count};
    spam->item_counts = sequences->item_counts;
    fill_with_indexes(searched, spam->searched.count);
    if (least_events <= 2 && least_steps == 1 && !has_item_filter(query))
        return;

    uint32_t *counts = NEW_ZEROED(owner, uint32_t, sequences->item_count);
    uint32_t *last_seen = new_id_map(owner, sequences->item_count);
    spam->searched.count = 0;
    spam->item_counts = counts;
    for (uint32_t sequence = 0; sequence < sequences->count; sequence++) {
        const Event *begin = sequences->events + sequences->first_events[sequence];
        const Event *end = sequences->events + sequences->first_events[sequence + 1];

        job_tick(owner, 3 * (size_t)(end - begin) + 5);
        for (const Event *event = begin; event < end; event++)
            last_seen[event->item] = sequence;
        if (end - begin < least_events || end[-1].step + 1 < least_steps ||
            !holds_required(query, last_seen, sequence))
            continue;
        searched[spam->searched.count++] = sequence;
        for (const Event *event = begin; event < end; event++) {
            /* Clearing the mark makes an item count once, however often the sequence has it. */
            counts[event->item] += last_seen[event->item] == sequence;
            last_seen[event->item] = NO_ID;
        }
    }
    job_free(owner, last_seen);
}
