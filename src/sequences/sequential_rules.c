/* Splits each frequent pattern before its last step, as Zaki's cSPADE does. */
#include "base/count_cache.h"
#include "sequences/spam.h"
#include "sequences/steps.h"

/* A ranked rule has its count and length, its pattern, and two more counts. */
#define EXTRA_WORDS 4

typedef struct RuleDesk {
    CountCache cache;
    IdVector words;
} RuleDesk;

typedef struct RuleMining {
    const Sequences *sequences;
    const SequenceQuery *query;
    const RuleFilter *filter;
    SequenceRuleFunction emit;
    void *context;

    /* If steps have several items: item i's sequences, from holders[first_holders[i]] on. */
    uint32_t *first_holders;
    uint32_t *holders;

    TopK *top;
    RuleDesk *desks;
} RuleMining;

static void index_holders(Worker *owner, RuleMining *mining)
{
    const Sequences *sequences = mining->sequences;
    uint32_t *firsts = list_cursors(owner, sequences->item_counts, sequences->item_count);
    uint32_t *last_holder = new_id_map(owner, sequences->item_count);

    mining->holders = NEW(owner, uint32_t, firsts[sequences->item_count + 1]);
    for (uint32_t sequence = 0; sequence < sequences->count; sequence++) {
        for (uint32_t at = sequences->first_events[sequence];
             at < sequences->first_events[sequence + 1]; at++) {
            uint32_t item = sequences->events[at].item;

            if (last_holder[item] != sequence)
                mining->holders[firsts[item + 1]++] = last_holder[item] = sequence;
            job_tick(owner, 5);
        }
    }
    mining->first_holders = firsts;
    job_free(owner, last_holder);
}

static uint32_t count_step(Worker *worker, const RuleMining *mining, IdSet items)
{
    const Sequences *sequences = mining->sequences;
    uint32_t rarest = item_of(items.ids[0]);

    if (items.count == 1)
        return sequences->item_counts[rarest];

    uint32_t *count =
        count_cache_slot(worker, &mining->desks[worker->index].cache, items.ids, items.count);
    if (*count != NO_ID)
        return *count;
    for (uint32_t i = 1; i < items.count; i++)
        if (sequences->item_counts[items.ids[i]] < sequences->item_counts[rarest])
            rarest = items.ids[i];
    *count = 0;
    for (uint32_t i = mining->first_holders[rarest]; i < mining->first_holders[rarest + 1]; i++) {
        uint32_t begin = sequences->first_events[mining->holders[i]];
        uint32_t end = sequences->first_events[mining->holders[i] + 1];

        *count += find_step(sequences->events, begin, end, items) < end;
        job_tick(worker, end - begin + 20);
    }
    return *count;
}

static void split_pattern(Worker *worker, void *context, const FoundPattern *pattern)
{
    const RuleMining *mining = context;
    uint32_t split = step_begin(pattern->ids, pattern->length);
    RuleCounts counts = {pattern->count, pattern->prefix_count, 0,
                         (uint32_t)mining->sequences->count};

    if (split == 0 || rule_confidence(counts) < mining->filter->min_confidence)
        return;
    counts.consequent =
        count_step(worker, mining, (IdSet){pattern->ids + split, pattern->length - split});
    if (!rule_passes(mining->filter, counts))
        return;
    if (!mining->top) {
        mining->emit(worker, mining->context, pattern->ids, pattern->length, counts);
        return;
    }

    size_t length = 2 * (size_t)pattern->length + EXTRA_WORDS;
    uint32_t *words = VECTOR_RESERVE(worker, &mining->desks[worker->index].words, length);
    uint32_t *end = pattern_to_words(words + 2, pattern->ids, pattern->length);
    words[0] = ~counts.both;
    words[1] = pattern->length;
    end[0] = counts.antecedent;
    end[1] = counts.consequent;
    top_k_offer(worker, mining->top, rule_score(mining->filter, counts, pattern->length), words,
                length);
}

static void mine(Worker *owner, void *argument)
{
    RuleMining *mining = argument;
    uint64_t top_k = mining->query->pattern.top_k;
    Spam spam = {mining->sequences, *mining->query, .needs_prefix_counts = true,
                 .emit = split_pattern, .context = mining};

    mining->top = top_k > 0 ? top_k_create(owner, top_k) : NULL;
    mining->desks = NEW_PER_WORKER(owner, RuleDesk);
    spam.query.pattern.min_length = MAX(spam.query.pattern.min_length, 2);
    if (mining->filter->rank_by == RANK_BY_COUNT)
        spam.bound = mining->top;
    spam_search(owner, &spam);
}

void sequential_rules_mine(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                           const RuleFilter *filter, SequenceRuleFunction emit, void *context)
{
    RuleMining mining = {sequences, query, filter, emit, .context = context};

    if (sequences->has_item_sets)
        index_holders(owner, &mining);
    spam_run(owner, sequences, &query->pattern, mine, &mining);
    if (!mining.top)
        return;
    top_k_finish(owner, mining.top);
    for (size_t i = 0; i < mining.top->count; i++) {
        uint32_t *words = mining.top->heap[i]->words;
        const uint32_t *end = words + 2 + 2 * (size_t)words[1];

        pattern_from_words(words + 2, words[1]);
        emit(owner, context, words + 2, words[1],
             (RuleCounts){~words[0], end[0], end[1], (uint32_t)sequences->count});
    }
}
