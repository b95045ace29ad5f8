/*
 * Closed and maximal patterns by comparing frequent ones with each other. Time limits need
 * this, because a pattern can then be absorbed by one that is several items longer while none in
 * between is frequent. The GPU uses it too, since it counts patterns without listing their
 * sequences.
 *
 * A longer pattern absorbs one that it contains only if all its sequences match the shorter too.
 * That goes without saying unless gaps are limited: with max_skip 0, the sequences that match
 * home -> coupon -> pay need not match home -> pay. Under such limits, what a pattern absorbs for
 * certain is settled first, and the pairs that remain are checked against the sequences.
 */
#include "containers/dictionary.h"
#include "runtime/arena.h"
#include "runtime/threads.h"
#include "containers/sort.h"
#include "mining/sequences/spam.h"

#define PATTERNS_PER_RANGE 256
#define COMPARISONS_AT_ONCE 4096

typedef struct TrieScratch {
    _Alignas(CACHE_LINE) IdVector found; /* each pattern's length, count in halves, and ids */
    IdVector ids;
    IdVector matched;
    IdVector in_step;
    uint32_t *matched_in; /* for each node, the last pattern that it was found in */
    WordVector doubtful;  /* pairs to check, as the longer node and the shorter */
} TrieScratch;

typedef struct TrieNode {
    uint64_t count : 64 - LENGTH_BITS;
    uint64_t length : LENGTH_BITS;
} TrieNode;

/* Frequent patterns as a trie. A node's word is its parent's number and its own last id. */
typedef struct Trie {
    const Spam *spam;
    PatternSource source;
    TrieScratch *scratch;
    Dictionary nodes;
    VECTOR(TrieNode) facts;
    uint64_t *longest_first;
    atomic_bool *absorbed;
} Trie;

/* A sink that keeps each frequent pattern until the trie is built. */
static void keep_pattern(Worker *worker, void *context, const Finding *pattern)
{
    uint32_t *record = VECTOR_EXTEND(worker, &((Trie *)context)->scratch[worker->index].found,
                                     pattern->ids.count + 3);

    worker->effort[FINDINGS]++;
    record[0] = pattern->ids.count;
    memcpy(record + 1, &pattern->count, sizeof pattern->count);
    copy_ids(record + 3, pattern->ids.ids, pattern->ids.count);
}

/* Whether a pattern of this count could absorb the node's, and nothing has done so yet. */
static bool may_absorb(const Trie *trie, uint32_t node, uint64_t count)
{
    uint64_t own = trie->facts.data[node].count;

    return (trie->spam->query.pattern.target == TARGET_MAXIMAL ? count <= own : count == own) &&
           !atomic_load_explicit(&trie->absorbed[node], memory_order_relaxed);
}

/* Notes that a pattern of this count contains the node's, and has no sequence that it lacks. */
static void absorb(const Trie *trie, uint32_t node, uint64_t count)
{
    if (may_absorb(trie, node, count))
        atomic_store_explicit(&trie->absorbed[node], true, memory_order_relaxed);
}

/* Moves the workers' patterns into the trie, and sorts them by falling length. */
static void build_trie(Worker *owner, Trie *trie)
{
    WordVector order = {0};

    for (TrieScratch *scratch = trie->scratch; scratch < trie->scratch + owner->job->threads;
         scratch++) {
        for (size_t at = 0; at < scratch->found.count; at += scratch->found.data[at] + 3) {
            const uint32_t *record = scratch->found.data + at;
            uint32_t node = NO_ID;

            for (uint32_t i = 0; i < record[0]; i++)
                node = dictionary_add_word(owner, &trie->nodes, id_pair(node, record[3 + i]));
            VECTOR_RESERVE(owner, &trie->facts, trie->nodes.count)
            [node] = (TrieNode){load_word(record + 1), record[0]};
            VECTOR_PUSH(owner, &order, id_pair(~record[0], node));
            job_tick(owner, 30 * (size_t)record[0]);
        }
        job_free(owner, scratch->found.data);
    }
    sort_words(owner, order.data, order.count);
    trie->longest_first = order.data;
    trie->absorbed = NEW_ZEROED(owner, atomic_bool, trie->nodes.count);
    for (uint32_t node = 0; node < trie->nodes.count; node++) {
        uint32_t parent = (uint32_t)(trie->nodes.words.data[node] >> 32);

        if (parent != NO_ID)
            absorb(trie, parent, trie->facts.data[node].count);
        job_tick(owner, 10);
    }
}

/* `ids` has room for the node's length. */
static IdSpan pattern_of_node(const Trie *trie, uint32_t node, uint32_t *ids)
{
    IdSpan pattern = {ids, trie->facts.data[node].length};

    for (uint32_t left = pattern.count; left > 0; left--) {
        ids[left - 1] = (uint32_t)trie->nodes.words.data[node];
        node = (uint32_t)(trie->nodes.words.data[node] >> 32);
    }
    return pattern;
}

static Finding pattern_at(Worker *worker, const Trie *trie, size_t index)
{
    uint32_t node = (uint32_t)trie->longest_first[index];
    TrieNode facts = trie->facts.data[node];
    uint32_t *ids = VECTOR_RESERVE(worker, &trie->scratch[worker->index].ids, facts.length);

    return (Finding){pattern_of_node(trie, node, ids), facts.count};
}

/* The node of the pattern without its item at `gone`, or NO_ID if that was not listed. */
static uint32_t node_without(const Trie *trie, IdSpan pattern, uint32_t gone)
{
    uint32_t node = NO_ID;

    for (uint32_t i = 0; i < pattern.count; i++) {
        uint32_t id = pattern.ids[i] | (i == gone + 1 ? pattern.ids[gone] & NEW_STEP : 0);

        if (i != gone && (node = dictionary_find_word(&trie->nodes, id_pair(node, id))) == NO_ID)
            break;
    }
    return node;
}

/*
 * Taking an item away widens no gap, unless it is a step of its own between two others. The last
 * item needs no look-up, as the pattern without it is the node's parent.
 */
static void absorb_without_new_gaps(Worker *worker, void *argument, size_t index, size_t end)
{
    const Trie *trie = argument;

    for (; index < end; index++) {
        Finding pattern = pattern_at(worker, trie, index);
        const uint32_t *ids = pattern.ids.ids;

        for (uint32_t gone = 0; gone + 1 < pattern.ids.count; gone++) {
            if (gone > 0 && ids[gone] & ids[gone + 1] & NEW_STEP)
                continue;

            uint32_t shorter = node_without(trie, pattern.ids, gone);
            if (shorter != NO_ID)
                absorb(trie, shorter, pattern.count);
            job_tick(worker, 30 * (size_t)pattern.ids.count);
        }
    }
}

/* Extends the first `count` nodes of `from` by one id, where the trie has such a child. */
static void follow(Worker *worker, const Trie *trie, IdVector *from, size_t count, uint32_t id)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t child = dictionary_find_word(&trie->nodes, id_pair(from->data[i], id));

        if (child != NO_ID)
            VECTOR_PUSH(worker, &trie->scratch[worker->index].in_step, child);
    }
    job_tick(worker, 30 * count);
}

/* Reads the pattern step by step, keeping every node of the trie that it has contained so far. */
static void absorb_into(Worker *worker, const Trie *trie, uint32_t node, Finding pattern)
{
    TrieScratch *scratch = &trie->scratch[worker->index];
    uint32_t max_length = trie->spam->query.pattern.max_length;

    scratch->matched.count = 0;
    VECTOR_PUSH(worker, &scratch->matched, NO_ID);
    for (uint32_t i = 0; i < pattern.ids.count; i++) {
        follow(worker, trie, &scratch->in_step, scratch->in_step.count,
               item_of(pattern.ids.ids[i]));
        follow(worker, trie, &scratch->matched, scratch->matched.count,
               pattern.ids.ids[i] | NEW_STEP);
        if (i + 1 < pattern.ids.count && !(pattern.ids.ids[i + 1] & NEW_STEP))
            continue;
        while (scratch->in_step.count > 0) {
            uint32_t part = scratch->in_step.data[--scratch->in_step.count];

            if (part == node || scratch->matched_in[part] == node)
                continue;
            scratch->matched_in[part] = node;
            if (!trie->source.count_exceptions)
                absorb(trie, part, pattern.count);
            else if (may_absorb(trie, part, pattern.count))
                VECTOR_PUSH(worker, &scratch->doubtful, id_pair(node, part));
            if (trie->facts.data[part].length < max_length)
                VECTOR_PUSH(worker, &scratch->matched, part);
        }
    }
}

/* The longest patterns go first, so that most shorter ones are absorbed before their turn. */
static void absorb_range(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Trie *trie = argument;

    if (!trie->scratch[worker->index].matched_in)
        trie->scratch[worker->index].matched_in = new_id_map(worker, trie->nodes.count);
    for (size_t index = begin; index < end; index++) {
        uint32_t node = (uint32_t)trie->longest_first[index];

        /* Whatever absorbed this pattern absorbs all that this one would. */
        if (!atomic_load_explicit(&trie->absorbed[node], memory_order_relaxed))
            absorb_into(worker, trie, node, pattern_at(worker, trie, index));
    }
}

/* Checks pairs from `next` on, until a batch is full. Returns the first that is left. */
static size_t check_batch(Worker *owner, const Trie *trie, WordVector pairs, size_t next)
{
    Arena arena = {0};
    Comparison *batch = ARENA_NEW(owner, &arena, Comparison, COMPARISONS_AT_ONCE);
    uint32_t *nodes = ARENA_NEW(owner, &arena, uint32_t, COMPARISONS_AT_ONCE);
    size_t count = 0;

    for (; next < pairs.count && count < COMPARISONS_AT_ONCE; next++) {
        uint32_t longer = (uint32_t)(pairs.data[next] >> 32);
        uint32_t shorter = (uint32_t)pairs.data[next];
        size_t length = trie->facts.data[longer].length;

        job_tick(owner, 10 * length);
        if (trie->absorbed[longer] || trie->absorbed[shorter])
            continue;

        uint32_t *ids = ARENA_NEW(owner, &arena, uint32_t, 2 * length);
        nodes[count] = shorter;
        batch[count++] = (Comparison){pattern_of_node(trie, longer, ids),
                                      pattern_of_node(trie, shorter, ids + length)};
    }
    if (count > 0)
        trie->source.count_exceptions(owner, batch, count, trie->source.context);
    for (size_t i = 0; i < count; i++)
        if (batch[i].exceptions == 0)
            trie->absorbed[nodes[i]] = true;
    arena_free(owner, &arena);
    return next;
}

static void report_range(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Trie *trie = argument;

    for (size_t index = begin; index < end; index++) {
        uint32_t node = (uint32_t)trie->longest_first[index];

        if (!trie->absorbed[node]) {
            Finding pattern = pattern_at(worker, trie, index);

            spam_report(worker, trie->spam, &pattern);
        }
    }
}

void spam_by_containment(Worker *owner, const Spam *spam, PatternSource source)
{
    Trie trie = {spam, source, NEW_PER_WORKER(owner, TrieScratch)};
    Spam listing = *spam;

    listing.query = (SequenceQuery){
        {spam->query.pattern.min_count, TARGET_ALL, 1, UINT32_MAX, 0, {NULL, 0}}, NO_ID, NO_ID};
    listing.bound = NULL;
    /* A longer pattern that ends in more places may have other sequences, so it cannot prune. */
    listing.listed_for = source.count_exceptions ? TARGET_CLOSED : spam->query.pattern.target;
    listing.reported_below = UINT64_MAX;
    listing.sink = (Sink){keep_pattern, &trie};
    source.list_frequent(owner, &listing, source.context);
    build_trie(owner, &trie);
    if (source.count_exceptions)
        parallel_for(owner, trie.nodes.count, PATTERNS_PER_RANGE, absorb_without_new_gaps, &trie);
    parallel_for_within(owner, trie.nodes.count * sizeof(uint32_t), trie.nodes.count,
                        PATTERNS_PER_RANGE, absorb_range, &trie);
    for (int i = 0; i < owner->job->threads; i++) {
        WordVector pairs = trie.scratch[i].doubtful;

        for (size_t next = 0; next < pairs.count;)
            next = check_batch(owner, &trie, pairs, next);
        job_free(owner, pairs.data);
    }
    parallel_for(owner, trie.nodes.count, PATTERNS_PER_RANGE, report_range, &trie);

    dictionary_free(owner, &trie.nodes);
    job_free(owner, trie.facts.data);
    job_free(owner, trie.longest_first);
    job_free(owner, (void *)trie.absorbed);
    for (int i = 0; i < owner->job->threads; i++)
        job_free(owner, trie.scratch[i].matched_in);
}
