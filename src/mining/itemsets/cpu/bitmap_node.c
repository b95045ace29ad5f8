/*
 * Dense nodes: a bitmap over the node's baskets for each column.
 *
 * A child's baskets are its column's bitmap, and its counts are the bits that this shares with each
 * other column. With a = 1101 and b = 0111, the child a finds b in 0101, which is twice.
 *
 * A child first borrows its parent's bitmaps, with a mask of its own baskets. Once most bits are
 * dead, it projects them: it packs the live ones together, so that b above becomes 011.
 */

#include "mining/itemsets/cpu/node.h"

/* Bounds a kernel call, so that a cancel is seen soon after it. */
#define WORDS_PER_CALL MEGABYTE

/* Closure items stay wide where every bitmap is this long, and theirs at most so many times as
 * long. */
#define WIDE_FROM_WORDS 8
#define MOST_TIMES_AS_WIDE 32

/* The columns that have bitmaps of the node's own length. */
static inline uint32_t narrow_columns(const Node *node)
{
    return node->wide.bitmaps ? node->candidate_count : node->column_count;
}

void node_set_bitmaps(Worker *worker, Arena *arena, Node *node, const uint64_t *bitmaps,
                      size_t stride)
{
    node->bitmaps = ARENA_NEW(worker, arena, const uint64_t *, narrow_columns(node));
    for (uint32_t column = 0; column < narrow_columns(node); column++)
        node->bitmaps[column] = bitmaps + column * stride;
}

/* The node's baskets that have the column. It may use `room`. */
static inline const uint64_t *baskets_with(Worker *worker, const Node *node, uint32_t column,
                                           uint64_t *room)
{
    if (!node->baskets)
        return node->bitmaps[column];
    if (node->words == 1)
        *room = *node->baskets & *node->bitmaps[column];
    else
        worker->bits->mask(room, node->baskets, node->bitmaps[column], node->words);
    return room;
}

/* The baskets that two bitmaps of this node share. */
static inline uint32_t count_bits(Worker *worker, const Node *node, const uint64_t *a,
                                  const uint64_t *b)
{
    uint32_t count;

    worker->bits->count_shared(a, (BitmapRange){&b, 1, 0, node->words}, &count);
    return count;
}

/*
 * If all candidates together are frequent, only that set can be maximal in the subtree (Bayardo's
 * look-ahead). Returns whether that settles the node.
 */
static bool look_ahead(Worker *worker, Arena *arena, const Miner *miner, const Node *node)
{
    ArenaMark mark = arena_mark(arena);
    uint32_t min_count = miner->query.pattern.min_count;
    uint64_t *common = arena_push_words(worker, arena, node->words);
    const uint64_t *so_far = baskets_with(worker, node, node->candidate_count - 1, common);
    uint32_t count = node->counts[node->candidate_count - 1];

    for (uint32_t column = node->candidate_count - 1; column-- > 0 && count >= min_count;) {
        count =
            (uint32_t)worker->bits->intersect(common, so_far, node->bitmaps[column], node->words);
        so_far = common;

        job_tick(worker, node->words);
    }
    if (count >= min_count) {
        Prefix prefix = {&node->prefix,
                         node->items,
                         node->candidate_count,
                         0,
                         node->prefix.fixed + node->candidate_count,
                         node->prefix.perfect};
        bool extensible = false;

        for (uint32_t closure_item = node->candidate_count;
             closure_item < node->column_count && !extensible; closure_item++)
            extensible = count_bits(worker, node, so_far, node->bitmaps[closure_item]) >= min_count;
        miner_report(worker, miner, &prefix, count, extensible);
    }
    arena_release(arena, mark);
    return count >= min_count;
}

Node *bitmap_node_finish(Worker *worker, Arena *arena, const Miner *miner, Node *node)
{
    if (miner->query.pattern.target == TARGET_MAXIMAL && look_ahead(worker, arena, miner, node))
        return NULL;
    return search_if_small(worker, miner, node) ? NULL : node;
}

/*
 * Whether the node's bitmaps should be cut down to its `count` baskets. That costs one pass over
 * each, and saves the dropped words each time that it is intersected: with half of the other
 * candidates here, and about as often again on deeper levels.
 */
static bool should_project(Worker *worker, const Node *node, uint32_t count)
{
    size_t uses = node->candidate_count;
    size_t cost = worker->bits->compress_cost;

    if (uses <= cost || node->words < 2)
        return false;
    uses += uses * uses / 32;
    return plan_switch(worker->job, CHOICE_PROJECTION,
                       uses * (node->words - words_for(count)) > 2 * cost * node->words);
}

/* Gives the node bitmaps of its own, with bits for only its `count` baskets. */
static void project(Worker *worker, Arena *arena, Node *node, uint32_t count)
{
    size_t stride = bitmap_stride(words_for(count));
    uint64_t *bitmaps = arena_push_words(worker, arena, stride * narrow_columns(node));
    size_t at_once = MAX(WORDS_PER_CALL / node->words, 8);

    for (size_t first = 0; first < narrow_columns(node); first += at_once) {
        size_t columns = MIN(at_once, narrow_columns(node) - first);

        worker->bits->compress(node->baskets,
                               (BitmapRange){node->bitmaps + first, columns, 0, node->words},
                               bitmaps + first * stride, stride);
        job_tick(worker, 2 * columns * node->words);
    }
    node_set_bitmaps(worker, arena, node, bitmaps, stride);
    node->words = words_for(count);
    node->baskets = NULL;
}

/* Counts the columns among some baskets, in calls that are short enough to cancel. */
static inline void count_columns(Worker *worker, const Node *node, const uint64_t *baskets,
                                 uint32_t begin, uint32_t end, uint32_t *counts)
{
    while (begin < end) {
        uint32_t count =
            (end - begin) * node->words <= WORDS_PER_CALL ? end - begin : MIN(end - begin, 16);

        worker->bits->count_shared(
            baskets, (BitmapRange){node->bitmaps + begin, count, 0, node->words}, counts + begin);
        job_tick(worker, count * node->words);
        begin += count;
    }
}

/* Whether the closure item is in every basket that both a and b have. */
static bool holds_all(const uint64_t *closure_item, const uint64_t *a, const uint64_t *b,
                      size_t word, size_t end)
{
    while (word < end && (a[word] & b[word] & ~closure_item[word]) == 0)
        word++;
    return word == end;
}

/* Most closure items are too rare to hold all baskets, and most others miss one of the first. */
static bool has_perfect_closure_item(const Node *parent, uint32_t child)
{
    WideBitmaps all = parent->wide.bitmaps
                          ? parent->wide
                          : (WideBitmaps){parent->bitmaps, parent->baskets, parent->words};
    const uint64_t *own = all.bitmaps[child];
    const uint64_t *baskets = all.baskets ? all.baskets : own;
    size_t first = 0;

    while ((baskets[first] & own[first]) == 0)
        first++;

    uint64_t first_baskets = baskets[first] & own[first];
    for (uint32_t closure_item = child + 1; closure_item < parent->column_count; closure_item++)
        if (((parent->counts[closure_item] >= parent->counts[child]) &
             ((first_baskets & ~all.bitmaps[closure_item][first]) == 0)) &&
            holds_all(all.bitmaps[closure_item], baskets, own, first, all.words))
            return true;
    return false;
}

/* Appends the columns from `begin` to `end` that are frequent among the child's baskets. */
static inline uint64_t *keep_frequent(Worker *worker, const Miner *miner, const Node *parent,
                                      const uint64_t *baskets, uint32_t begin, uint32_t end,
                                      uint32_t *counts, uint64_t *kept)
{
    uint32_t min_count = miner_min_count(miner);

    count_columns(worker, parent, baskets, begin, end, counts);
    for (uint32_t column = begin; column < end; column++) {
        *kept = with_count(column, counts[column]);
        kept += counts[column] >= min_count;
    }
    return kept;
}

/* A closed set without candidates is the end of its branch, so no other closure item can matter. */
static inline bool needs_closure_items(const Miner *miner, const uint64_t *kept,
                                       const uint64_t *end, uint32_t count)
{
    if (miner->query.pattern.target != TARGET_CLOSED)
        return miner_tests_closure(miner);
    while (kept < end && count_of(*kept) == count)
        kept++;
    return kept < end;
}

/* Appends the closure items with bounds for their counts. None is perfect. */
static inline uint64_t *keep_uncounted(const Node *parent, uint32_t child, uint64_t *kept)
{
    for (uint32_t column = child + 1; column < parent->column_count; column++)
        *kept++ = with_count(column, MIN(parent->counts[column], parent->counts[child] - 1));
    return kept;
}

/* The bitmaps of the kept columns, in their new order. */
static const uint64_t **pick_bitmaps(Worker *worker, Arena *arena, const uint64_t *const *bitmaps,
                                     const uint64_t *kept, uint32_t count)
{
    const uint64_t **picked = ARENA_NEW(worker, arena, const uint64_t *, count);

    for (uint32_t column = 0; column < count; column++)
        picked[column] = bitmaps[(uint32_t)kept[column]];
    return picked;
}

/* The ancestor's bitmaps as the child sees them: fewer columns, and a narrower mask of baskets. */
static WideBitmaps wide_child(Worker *worker, Arena *arena, WideBitmaps parent, uint32_t child,
                              const uint64_t *kept, uint32_t count)
{
    uint64_t *baskets = arena_push_words(worker, arena, parent.words);

    worker->bits->mask(baskets, parent.baskets, parent.bitmaps[child], parent.words);
    job_tick(worker, parent.words);
    return (WideBitmaps){pick_bitmaps(worker, arena, parent.bitmaps, kept, count), baskets,
                         parent.words};
}

/* Whether to stop projecting and counting the closure items from this node down; see node.h. */
static bool should_keep_wide(Worker *worker, const Miner *miner, const Node *node)
{
    size_t least_words = miner_min_count(miner) / WORD_BITS;

    return miner->query.pattern.target == TARGET_CLOSED && !node->wide.bitmaps &&
           plan_switch(worker->job, CHOICE_WIDE_BITMAPS,
                       least_words >= WIDE_FROM_WORDS &&
                           node->words <= MOST_TIMES_AS_WIDE * least_words);
}

/* Counts the parent's columns among one child's baskets, and builds that child. */
Node *bitmap_node_expand(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                         uint32_t child)
{
    uint32_t columns = miner_tests_closure(miner) ? parent->column_count : child;
    uint64_t *kept =
        arena_push(worker, arena, (columns + 1) * (sizeof(uint64_t) + sizeof(uint32_t)));
    uint32_t *room = (uint32_t *)(kept + columns + 1);

    if (miner_tests_closure(miner) && has_perfect_closure_item(parent, child))
        return NULL;

    const uint64_t *baskets =
        baskets_with(worker, parent, child, arena_push_words(worker, arena, parent->words));
    uint64_t *kept_end = keep_frequent(worker, miner, parent, baskets, 0, child, room, kept);
    if (needs_closure_items(miner, kept, kept_end, parent->counts[child]))
        kept_end = parent->wide.bitmaps ? keep_uncounted(parent, child, kept_end)
                                        : keep_frequent(worker, miner, parent, baskets, child + 1,
                                                        columns, room, kept_end);

    Node *node =
        node_from_counts(worker, arena, miner, parent, child, kept, (uint32_t)(kept_end - kept));
    if (!node)
        return NULL;

    if (parent->wide.bitmaps)
        node->wide = wide_child(worker, arena, parent->wide, child, kept, node->column_count);
    node->bitmaps = pick_bitmaps(worker, arena, parent->bitmaps, kept, narrow_columns(node));
    node->baskets = baskets;
    node->words = parent->words;

    if (should_keep_wide(worker, miner, node))
        node->wide = (WideBitmaps){node->bitmaps, baskets, node->words};
    if (should_project(worker, node, parent->counts[child]))
        project(worker, arena, node, parent->counts[child]);
    return bitmap_node_finish(worker, arena, miner, node);
}
