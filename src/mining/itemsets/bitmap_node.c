/* Dense nodes: a bitmap over the node's baskets for each column. */
#include "runtime/threads.h"
#include "mining/itemsets/node.h"

/* Bounds a kernel call, so that a cancel is seen soon after it. */
#define WORDS_PER_CALL MEGABYTE

/* Past this size a node's bitmaps leave the cache, and all its pairs are counted slice by slice. */
#define CACHED_BYTES (384 * KILOBYTE)
#define MOST_PAIRED_COLUMNS 1024

/* Guards stay wide where every bitmap is this long, and theirs at most so many times as long. */
#define WIDE_GUARDS_FROM_WORDS 8
#define WIDEST_GUARDS 32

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

uint64_t *node_new_bitmaps(Worker *worker, Arena *arena, Node *node, size_t words, size_t *stride)
{
    *stride = bitmap_stride(words);

    uint64_t *bitmaps = arena_push_words(worker, arena, *stride * narrow_columns(node));
    node->words = words;
    node_set_bitmaps(worker, arena, node, bitmaps, *stride);
    return bitmaps;
}

/* The node's baskets that have the column, in words `begin` to `end`. It may use `room`. */
static inline const uint64_t *baskets_with(Worker *worker, const Node *node, uint32_t column,
                                           size_t begin, size_t end, uint64_t *room)
{
    if (!node->baskets)
        return node->bitmaps[column];
    if (end - begin == 1)
        room[begin] = node->baskets[begin] & node->bitmaps[column][begin];
    else
        worker->bits->mask(room + begin, node->baskets + begin, node->bitmaps[column] + begin,
                           end - begin);
    return room;
}

static inline uint32_t count_bits(Worker *worker, const Node *node, const uint64_t *a,
                                  const uint64_t *b)
{
    uint32_t count;

    worker->bits->count_shared(a, (BitmapRange){&b, 1, 0, node->words}, node->shifts, &count);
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
    const uint64_t *so_far =
        baskets_with(worker, node, node->candidate_count - 1, 0, node->words, common);
    uint32_t count = node->counts[node->candidate_count - 1];

    for (uint32_t column = node->candidate_count - 1; column-- > 0 && count >= min_count;) {
        count =
            (uint32_t)worker->bits->intersect(common, so_far, node->bitmaps[column], node->words);
        so_far = common;
        if (node->shifts)
            count = count_bits(worker, node, common, common);
        job_tick(worker, node->words);
    }
    if (count >= min_count) {
        Trail trail = {&node->trail,
                       node->items,
                       node->candidate_count,
                       0,
                       node->trail.fixed + node->candidate_count,
                       node->trail.perfect};
        bool extensible = false;

        for (uint32_t guard = node->candidate_count; guard < node->column_count && !extensible;
             guard++)
            extensible = count_bits(worker, node, so_far, node->bitmaps[guard]) >= min_count;
        miner_report(worker, miner, &trail, count, extensible);
    }
    arena_release(arena, mark);
    return count >= min_count;
}

typedef struct Pairing {
    const Node *node;
    bool with_guards;
    size_t slice_words;
    uint64_t *room;  /* threads use different words of it */
    uint32_t **sums; /* per worker */
} Pairing;

static void count_pairs_in(Worker *worker, const Pairing *pairing, size_t begin, size_t end,
                           uint32_t *sums)
{
    const Node *node = pairing->node;
    uint32_t counts[MOST_PAIRED_COLUMNS];

    for (uint32_t row = node->search.next; row < node->candidate_count; row++) {
        uint32_t columns = pairing->with_guards ? node->column_count : row;
        uint32_t *row_sums = sums + (size_t)row * node->column_count;

        worker->bits->count_shared(baskets_with(worker, node, row, begin, end, pairing->room),
                                   (BitmapRange){node->bitmaps, columns, begin, end}, node->shifts,
                                   counts);
        for (uint32_t column = 0; column < columns; column++)
            row_sums[column] += counts[column];
        job_tick(worker, columns * (end - begin) / 2);
    }
}

static void count_root_pairs(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Pairing *pairing = argument;
    size_t cells = (size_t)pairing->node->candidate_count * pairing->node->column_count;

    if (!pairing->sums[worker->index])
        pairing->sums[worker->index] = NEW_ZEROED(worker, uint32_t, cells);
    count_pairs_in(worker, pairing, begin, end, pairing->sums[worker->index]);
}

/* Fills pair_counts, a slice of words at a time, so that each slice is loaded only once. */
static void count_all_pairs(Worker *worker, Arena *arena, const Miner *miner, Node *node,
                            bool is_root)
{
    size_t cells = (size_t)node->candidate_count * node->column_count;
    uint32_t *sums = memset(ARENA_NEW(worker, arena, uint32_t, cells), 0, cells * sizeof *sums);
    size_t slice = round_up(CACHED_BYTES / sizeof(uint64_t) / narrow_columns(node), 64);
    Pairing pairing = {node, miner_has_guards(miner) && !node->wide.bitmaps, MIN(slice, 1024),
                       arena_push_words(worker, arena, node->words), NULL};

    node->pair_counts = sums;
    if (!is_root) {
        for (size_t word = 0; word < node->words; word += pairing.slice_words)
            count_pairs_in(worker, &pairing, word, MIN(word + pairing.slice_words, node->words),
                           sums);
        return;
    }
    pairing.sums = NEW_PER_WORKER(worker, uint32_t *);
    pairing.sums[0] = sums;
    parallel_for_within(worker, cells * sizeof *sums, node->words, pairing.slice_words,
                        count_root_pairs, &pairing);
    for (int i = 1; i < worker->job->threads; i++) {
        for (size_t cell = 0; pairing.sums[i] && cell < cells; cell++)
            sums[cell] += pairing.sums[i][cell];
        job_free(worker, pairing.sums[i]);
    }
}

Node *bitmap_node_finish(Worker *worker, Arena *arena, const Miner *miner, Node *node, bool is_root)
{
    if (!is_root &&
        (search_if_one_word(worker, arena, miner, node) || search_if_small(worker, miner, node)))
        return NULL;
    if (miner->query.pattern.target == TARGET_MAXIMAL && look_ahead(worker, arena, miner, node))
        return NULL;
    if (node->words * narrow_columns(node) * sizeof(uint64_t) > CACHED_BYTES &&
        node->candidate_count > 4 && node->column_count <= MOST_PAIRED_COLUMNS &&
        node->words >= 128 && !miner->query.bound)
        count_all_pairs(worker, arena, miner, node, is_root);
    return node;
}

/* A plane is a range of words whose bits all stand for the same number of baskets. */
static size_t plane_end(const Node *node, size_t begin)
{
    size_t end = node->shifts ? begin + 1 : node->words;

    while (end < node->words && node->shifts[end] == node->shifts[begin])
        end++;
    return end;
}

static size_t packed_words(Worker *worker, const Node *node, uint32_t count, size_t begin,
                           size_t end)
{
    if (node->shifts)
        worker->bits->count_shared(node->baskets, (BitmapRange){&node->baskets, 1, begin, end},
                                   NULL, &count);
    return words_for(count);
}

/*
 * The length of the node's bitmaps if they are cut down to its `count` baskets, or 0 if that would
 * cost more than it saves. Each candidate meets half of the others, and deeper levels as many
 * again.
 */
static size_t projected_words(Worker *worker, const Node *node, uint32_t count)
{
    size_t meetings = node->candidate_count;
    size_t words = 0;

    if (meetings <= worker->bits->compress_cost || node->words < 2)
        return 0;
    for (size_t begin = 0, end; begin < node->words; begin = end) {
        end = plane_end(node, begin);
        words += packed_words(worker, node, count, begin, end);
    }
    meetings += meetings * meetings / 32;
    return meetings * (node->words - words) > 2 * worker->bits->compress_cost * node->words ? words
                                                                                            : 0;
}

/* Gives the node bitmaps of its own, with bits for only its `count` baskets. */
static void project(Worker *worker, Arena *arena, Node *node, uint32_t count, size_t words)
{
    const Node whole = *node;
    uint8_t *shifts = whole.shifts ? ARENA_NEW(worker, arena, uint8_t, words) : NULL;
    size_t stride;
    uint64_t *bitmaps = node_new_bitmaps(worker, arena, node, words, &stride);

    for (size_t begin = 0, end, written = 0; begin < whole.words; begin = end) {
        end = plane_end(&whole, begin);

        size_t plane_words = packed_words(worker, &whole, count, begin, end);
        size_t group = MAX(WORDS_PER_CALL / (end - begin), 8);
        for (size_t first = 0; first < narrow_columns(node); first += group) {
            size_t columns = MIN(group, narrow_columns(node) - first);

            worker->bits->compress(whole.baskets,
                                   (BitmapRange){whole.bitmaps + first, columns, begin, end},
                                   bitmaps + first * stride + written, stride);
            job_tick(worker, 2 * columns * (end - begin));
        }
        if (shifts)
            memset(shifts + written, whole.shifts[begin], plane_words);
        written += plane_words;
    }
    node->baskets = NULL;
    node->shifts = shifts;
}

static inline void count_columns(Worker *worker, const Node *node, const uint64_t *baskets,
                                 uint32_t begin, uint32_t end, uint32_t *counts)
{
    while (begin < end) {
        uint32_t count =
            (end - begin) * node->words <= WORDS_PER_CALL ? end - begin : MIN(end - begin, 16);

        worker->bits->count_shared(baskets,
                                   (BitmapRange){node->bitmaps + begin, count, 0, node->words},
                                   node->shifts, counts + begin);
        job_tick(worker, count * node->words);
        begin += count;
    }
}

static bool holds_all(const uint64_t *guard, const uint64_t *a, const uint64_t *b, size_t word,
                      size_t end)
{
    while (word < end && (a[word] & b[word] & ~guard[word]) == 0)
        word++;
    return word == end;
}

/* Most guards are too rare to hold all baskets, and most others miss one of the first. */
static bool has_perfect_guard(const Node *parent, uint32_t child)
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
    for (uint32_t guard = child + 1; guard < parent->column_count; guard++)
        if (((parent->counts[guard] >= parent->counts[child]) &
             ((first_baskets & ~all.bitmaps[guard][first]) == 0)) &&
            holds_all(all.bitmaps[guard], baskets, own, first, all.words))
            return true;
    return false;
}

/* Appends the columns from `begin` to `end` that are frequent among the child's baskets. */
static inline uint64_t *keep_frequent(Worker *worker, const Miner *miner, const Node *parent,
                                      uint32_t child, const uint64_t *baskets, uint32_t begin,
                                      uint32_t end, uint32_t *room, uint64_t *kept)
{
    uint32_t min_count = miner_min_count(miner);
    const uint32_t *counts = room;

    if (parent->pair_counts)
        counts = parent->pair_counts + (size_t)child * parent->column_count;
    else
        count_columns(worker, parent, baskets, begin, end, room);
    for (uint32_t column = begin; column < end; column++) {
        *kept = with_count(column, counts[column]);
        kept += counts[column] >= min_count;
    }
    return kept;
}

/* A closed set without candidates is the end of its branch, so no other guard can matter. */
static inline bool needs_guards(const Miner *miner, const uint64_t *kept, const uint64_t *end,
                                uint32_t count)
{
    if (miner->query.pattern.target != TARGET_CLOSED)
        return miner_has_guards(miner);
    while (kept < end && count_of(*kept) == count)
        kept++;
    return kept < end;
}

/* Appends the guards with bounds for their counts. None is perfect. */
static inline uint64_t *keep_uncounted(const Node *parent, uint32_t child, uint64_t *kept)
{
    for (uint32_t column = child + 1; column < parent->column_count; column++)
        *kept++ = with_count(column, MIN(parent->counts[column], parent->counts[child] - 1));
    return kept;
}

static const uint64_t **pick_bitmaps(Worker *worker, Arena *arena, const uint64_t *const *bitmaps,
                                     const uint64_t *kept, uint32_t count)
{
    const uint64_t **picked = ARENA_NEW(worker, arena, const uint64_t *, count);

    for (uint32_t column = 0; column < count; column++)
        picked[column] = bitmaps[(uint32_t)kept[column]];
    return picked;
}

static WideBitmaps wide_child(Worker *worker, Arena *arena, WideBitmaps parent, uint32_t child,
                              const uint64_t *kept, uint32_t count)
{
    uint64_t *baskets = arena_push_words(worker, arena, parent.words);

    worker->bits->mask(baskets, parent.baskets, parent.bitmaps[child], parent.words);
    job_tick(worker, parent.words);
    return (WideBitmaps){pick_bitmaps(worker, arena, parent.bitmaps, kept, count), baskets,
                         parent.words};
}

static bool wide_guards_pay(Worker *worker, const Miner *miner, const Node *node)
{
    size_t least_words = miner_min_count(miner) / WORD_BITS;

    return miner->query.pattern.target == TARGET_CLOSED && !node->wide.bitmaps &&
           (forced_methods(worker->job)->keeps_guards_wide ||
            (least_words >= WIDE_GUARDS_FROM_WORDS && !node->shifts &&
             node->words <= WIDEST_GUARDS * least_words));
}

/* Counts the parent's columns among one child's baskets, and builds that child. */
Node *bitmap_node_expand(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                         uint32_t child)
{
    uint32_t columns = miner_has_guards(miner) ? parent->column_count : child;
    uint64_t *kept =
        arena_push(worker, arena, (columns + 1) * (sizeof(uint64_t) + sizeof(uint32_t)));
    uint32_t *room = (uint32_t *)(kept + columns + 1);

    if (miner_has_guards(miner) && has_perfect_guard(parent, child))
        return NULL;

    const uint64_t *baskets = baskets_with(worker, parent, child, 0, parent->words,
                                           arena_push_words(worker, arena, parent->words));
    uint64_t *kept_end = keep_frequent(worker, miner, parent, child, baskets, 0, child, room, kept);
    if (needs_guards(miner, kept, kept_end, parent->counts[child]))
        kept_end = parent->wide.bitmaps ? keep_uncounted(parent, child, kept_end)
                                        : keep_frequent(worker, miner, parent, child, baskets,
                                                        child + 1, columns, room, kept_end);

    Node *node =
        node_from_counts(worker, arena, miner, parent, child, kept, (uint32_t)(kept_end - kept));
    if (!node)
        return NULL;

    if (parent->wide.bitmaps)
        node->wide = wide_child(worker, arena, parent->wide, child, kept, node->column_count);
    node->bitmaps = pick_bitmaps(worker, arena, parent->bitmaps, kept, narrow_columns(node));
    node->baskets = baskets;
    node->words = parent->words;
    node->shifts = parent->shifts;

    if (wide_guards_pay(worker, miner, node))
        node->wide = (WideBitmaps){node->bitmaps, baskets, node->words};

    size_t words = projected_words(worker, node, parent->counts[child]);
    if (words > 0)
        project(worker, arena, node, parent->counts[child], words);
    return bitmap_node_finish(worker, arena, miner, node, false);
}
