/*
 * Closed and maximal patterns by comparing frequent ones with each other. Time limits need
 * this, because a pattern can then be absorbed by one that is several items longer while none in
 * between is frequent. The GPU uses it too, since it counts patterns without listing their
 * sequences.
 */
#include "containers/dictionary.h"
#include "runtime/threads.h"
#include "containers/sort.h"
#include "mining/sequences/spam.h"

#define PATTERNS_PER_RANGE 256

typedef struct TrieScratch {
    _Alignas(CACHE_LINE) IdVector found; /* each pattern's length, count in halves, and ids */
    IdVector ids;
    IdVector matched;
    IdVector in_step;
    uint32_t *matched_in; /* for each node, the last pattern that it was found in */
} TrieScratch;

typedef struct TrieNode {
    uint64_t count : 64 - LENGTH_BITS;
    uint64_t length : LENGTH_BITS;
} TrieNode;

/* Frequent patterns as a trie. A node's word is its parent's number and its own last id. */
typedef struct Trie {
    const Spam *spam;
    TrieScratch *scratch;
    Dictionary nodes;
    VECTOR(TrieNode) facts;
    uint64_t *longest_first;
    atomic_bool *absorbed;
} Trie;

static uint64_t node_word(uint32_t parent, uint32_t id)
{
    return (uint64_t)parent << 32 | id;
}

static void keep_pattern(Worker *worker, void *context, const Finding *pattern)
{
    uint32_t *record = VECTOR_EXTEND(worker, &((Trie *)context)->scratch[worker->index].found,
                                     pattern->ids.count + 3);

    worker->effort[FINDINGS]++;
    record[0] = pattern->ids.count;
    memcpy(record + 1, &pattern->count, sizeof pattern->count);
    copy_ids(record + 3, pattern->ids.ids, pattern->ids.count);
}

/* Notes that a pattern of this count contains the node's. */
static void absorb(const Trie *trie, uint32_t node, uint64_t count)
{
    if (trie->spam->query.pattern.target == TARGET_MAXIMAL || trie->facts.data[node].count == count)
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
                node = dictionary_add_word(owner, &trie->nodes, node_word(node, record[3 + i]));
            VECTOR_RESERVE(owner, &trie->facts, trie->nodes.count)
            [node] = (TrieNode){load_word(record + 1), record[0]};
            VECTOR_PUSH(owner, &order, node_word(~record[0], node));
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

static Finding pattern_at(Worker *worker, const Trie *trie, size_t index)
{
    uint32_t length = ~(uint32_t)(trie->longest_first[index] >> 32);
    uint32_t node = (uint32_t)trie->longest_first[index];
    uint32_t *ids = VECTOR_RESERVE(worker, &trie->scratch[worker->index].ids, length);
    Finding pattern = {{ids, length}, trie->facts.data[node].count};

    for (; length > 0; node = (uint32_t)(trie->nodes.words.data[node] >> 32))
        ids[--length] = (uint32_t)trie->nodes.words.data[node];
    return pattern;
}

/* Extends the first `count` nodes of `from` by one id, where the trie has such a child. */
static void follow(Worker *worker, const Trie *trie, IdVector *from, size_t count, uint32_t id)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t child = dictionary_find_word(&trie->nodes, node_word(from->data[i], id));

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
            absorb(trie, part, pattern.count);
            if (trie->facts.data[part].length < max_length)
                VECTOR_PUSH(worker, &scratch->matched, part);
        }
    }
}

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

void spam_by_containment(Worker *owner, const Spam *spam, PatternLister list, void *context)
{
    Trie trie = {.spam = spam, .scratch = NEW_PER_WORKER(owner, TrieScratch)};
    Spam listing = *spam;

    listing.query = (SequenceQuery){
        {spam->query.pattern.min_count, TARGET_ALL, 1, UINT32_MAX, 0, {NULL, 0}}, NO_ID, NO_ID};
    listing.bound = NULL;
    listing.listed_for = spam->query.pattern.target;
    listing.reported_below = UINT64_MAX;
    listing.sink = (Sink){keep_pattern, &trie};
    list(owner, &listing, context);
    build_trie(owner, &trie);
    parallel_for_within(owner, trie.nodes.count * sizeof(uint32_t), trie.nodes.count,
                        PATTERNS_PER_RANGE, absorb_range, &trie);
    parallel_for(owner, trie.nodes.count, PATTERNS_PER_RANGE, report_range, &trie);

    dictionary_free(owner, &trie.nodes);
    job_free(owner, trie.facts.data);
    job_free(owner, trie.longest_first);
    job_free(owner, (void *)trie.absorbed);
    for (int i = 0; i < owner->job->threads; i++)
        job_free(owner, trie.scratch[i].matched_in);
}
