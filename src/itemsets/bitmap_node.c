/* Dense nodes: a bitmap over the node's baskets for each column. */
#include "base/pool.h"
#include "itemsets/node.h"

#define WEIGHT_PLANES 32

/* Past this size a node's bitmaps leave the cache, and all its pairs are counted slice by slice. */
#define CACHED_BYTES (384 * KILOBYTE)
#define MOST_PAIRED_COLUMNS 1024

void node_set_bitmaps(Worker *worker, Arena *arena, Node *node, const uint64_t *bitmaps,
                      size_t stride)
{
    node->bitmaps = ARENA_NEW(worker, arena, const uint64_t *, node->column_count);
    for (uint32_t column = 0; column < node->column_count; column++)
        node->bitmaps[column] = bitmaps + column * stride;
}

static uint64_t *new_bitmaps(Worker *worker, Arena *arena, Node *node, size_t words, size_t *stride)
{
    *stride = bitmap_stride(words);

    uint64_t *bitmaps = arena_push_words(worker, arena, *stride * node->column_count);
    node->words = words;
    node_set_bitmaps(worker, arena, node, bitmaps, *stride);
    return bitmaps;
}

MaskTable mask_table_create(Worker *worker, Arena *arena, size_t baskets, uint32_t columns)
{
    size_t room = MIN(baskets / 2, columns < 20 ? (size_t)1 << columns : MEGABYTE);
    size_t slots = power_of_two_from(room + room / 2 + 1);
    MaskTable table = {ARENA_NEW(worker, arena, uint64_t, slots),
                       ARENA_NEW(worker, arena, uint32_t, slots), slots - 1, room};

    memset(table.masks, 0, slots * sizeof *table.masks);
    memset(table.weights, 0, slots * sizeof *table.weights);
    return table;
}

/* A basket of weight w gets a bit in plane p for each bit p of w. Planes start on a word. */
bool node_set_merged_bitmaps(Worker *worker, Arena *arena, Node *node, const MaskTable *table,
                             size_t plain_words)
{
    size_t next_bit[WEIGHT_PLANES] = {0};
    size_t words = 0;
    size_t stride;

    for (size_t slot = 0; slot <= table->slot_mask; slot++)
        for (uint32_t rest = table->weights[slot]; rest; rest &= rest - 1)
            next_bit[__builtin_ctz(rest)]++;
    for (int plane = 0; plane < WEIGHT_PLANES; plane++)
        words += words_for(next_bit[plane]);
    if (3 * words > 2 * plain_words)
        return false;

    uint64_t *bitmaps = new_bitmaps(worker, arena, node, words, &stride);
    uint8_t *shifts = ARENA_NEW(worker, arena, uint8_t, words);
    memset(bitmaps, 0, stride * node->column_count * sizeof *bitmaps);
    for (size_t plane = 0, word = 0; plane < WEIGHT_PLANES; plane++) {
        size_t plane_words = words_for(next_bit[plane]);

        memset(shifts + word, (int)plane, plane_words);
        next_bit[plane] = word * WORD_BITS;
        word += plane_words;
    }
    for (size_t slot = 0; slot <= table->slot_mask; slot++) {
        for (uint32_t rest = table->weights[slot]; rest; rest &= rest - 1) {
            size_t bit = next_bit[__builtin_ctz(rest)]++;

            for (uint64_t mask = table->masks[slot]; mask; mask &= mask - 1)
                set_bit(bitmaps + (size_t)__builtin_ctzll(mask) * stride, bit);
            job_tick(worker, node->column_count);
        }
    }
    node->shifts = shifts;
    return true;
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
    const uint64_t *so_far = node->bitmaps[node->candidate_count - 1];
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

        worker->bits->count_shared(node->bitmaps[row],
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

static void count_all_pairs(Worker *worker, Arena *arena, const Miner *miner, Node *node,
                            bool is_root)
{
    size_t cells = (size_t)node->candidate_count * node->column_count;
    uint32_t *sums = memset(ARENA_NEW(worker, arena, uint32_t, cells), 0, cells * sizeof *sums);
    size_t slice = round_up(CACHED_BYTES / sizeof(uint64_t) / node->column_count, 64);
    Pairing pairing = {node, miner_has_guards(miner), MIN(slice, 1024), NULL};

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
    if (miner->query.pattern.target == TARGET_MAXIMAL && look_ahead(worker, arena, miner, node))
        return NULL;
    if (node->words * node->column_count * sizeof(uint64_t) > CACHED_BYTES &&
        node->candidate_count > 4 && node->column_count <= MOST_PAIRED_COLUMNS &&
        node->words >= 128 && !miner->query.bound &&
        !miner_stops_at_child(miner, &node->trail, UINT32_MAX, 1))
        count_all_pairs(worker, arena, miner, node, is_root);
    return node;
}

static size_t plane_end(const Node *node, size_t begin)
{
    size_t end = node->shifts ? begin + 1 : node->words;

    while (end < node->words && node->shifts[end] == node->shifts[begin])
        end++;
    return end;
}

static size_t packed_words(Worker *worker, const Node *parent, uint32_t child, size_t begin,
                           size_t end)
{
    uint32_t bits = parent->counts[child];

    if (parent->shifts)
        worker->bits->count_shared(parent->bitmaps[child],
                                   (BitmapRange){&parent->bitmaps[child], 1, begin, end}, NULL,
                                   &bits);
    return words_for(bits);
}

/*
 * The length of the child's bitmaps if they are cut down to its own baskets, or 0 if that would
 * cost more than it saves. Each candidate meets half of the others, and deeper levels as many
 * again.
 */
static size_t projected_words(Worker *worker, const Node *parent, uint32_t child, const Node *node)
{
    size_t meetings = node->candidate_count;
    size_t words = 0;

    if (meetings <= worker->bits->compress_cost || parent->words < 2)
        return 0;
    for (size_t begin = 0, end; begin < parent->words; begin = end) {
        end = plane_end(parent, begin);
        words += packed_words(worker, parent, child, begin, end);
    }
    meetings += meetings * meetings / 32;
    return meetings * (parent->words - words) > worker->bits->compress_cost * parent->words ? words
                                                                                            : 0;
}

static void project(Worker *worker, Arena *arena, const Node *parent, uint32_t child,
                    const uint64_t *kept, Node *node, size_t words)
{
    const uint64_t **sources = ARENA_NEW(worker, arena, const uint64_t *, node->column_count);
    uint8_t *shifts = parent->shifts ? ARENA_NEW(worker, arena, uint8_t, words) : NULL;
    size_t stride;
    uint64_t *bitmaps = new_bitmaps(worker, arena, node, words, &stride);

    for (uint32_t column = 0; column < node->column_count; column++)
        sources[column] = parent->bitmaps[(uint32_t)kept[column]];
    for (size_t begin = 0, end, written = 0; begin < parent->words; begin = end) {
        end = plane_end(parent, begin);

        size_t plane_words = packed_words(worker, parent, child, begin, end);
        size_t group = MAX(8 * MEGABYTE / (end - begin) / 8, 8);
        for (size_t first = 0; first < node->column_count; first += group) {
            size_t count = MIN(group, node->column_count - first);

            worker->bits->compress(parent->bitmaps[child],
                                   (BitmapRange){sources + first, count, begin, end},
                                   bitmaps + first * stride + written, stride);
            job_tick(worker, 2 * count * (end - begin));
        }
        if (shifts)
            memset(shifts + written, parent->shifts[begin], plane_words);
        written += plane_words;
    }
    node->shifts = shifts;
}

static void intersect(Worker *worker, Arena *arena, const Node *parent, uint32_t child,
                      const uint64_t *kept, Node *node)
{
    size_t words = parent->words;
    size_t stride;
    uint64_t *bitmaps = new_bitmaps(worker, arena, node, words, &stride);
    const uint64_t *mask = parent->bitmaps[child];

    node->shifts = parent->shifts;
    if (words == 1) {
        for (uint32_t column = 0; column < node->column_count; column++)
            bitmaps[column] = *mask & *parent->bitmaps[(uint32_t)kept[column]];
        return;
    }
    for (uint32_t column = 0; column < node->column_count; column++) {
        worker->bits->mask(bitmaps + column * stride, mask, parent->bitmaps[(uint32_t)kept[column]],
                           words);
        job_tick(worker, words);
    }
}

static inline void count_columns(Worker *worker, const Node *node, uint32_t child, uint32_t begin,
                                 uint32_t end, uint32_t *counts)
{
    uint32_t group = node->words < 1024 ? UINT32_MAX : 64;

    for (uint32_t count; begin < end; begin += count) {
        count = MIN(group, end - begin);
        worker->bits->count_shared(node->bitmaps[child],
                                   (BitmapRange){node->bitmaps + begin, count, 0, node->words},
                                   node->shifts, counts + begin);
        job_tick(worker, count * node->words);
    }
}

Node *bitmap_node_expand(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                         uint32_t child)
{
    uint32_t columns = miner_has_guards(miner) ? parent->column_count : child;
    uint32_t min_count = miner_min_count(miner);
    uint64_t *kept =
        arena_push(worker, arena, (columns + 1) * (sizeof(uint64_t) + sizeof(uint32_t)));
    uint32_t *fresh = (uint32_t *)(kept + columns + 1);
    const uint32_t *counts = fresh;
    uint32_t kept_count = 0;

    if (parent->pair_counts) {
        counts = parent->pair_counts + (size_t)child * parent->column_count;
    } else {
        count_columns(worker, parent, child, child + 1, columns, fresh);
        for (uint32_t guard = child + 1; guard < columns; guard++)
            if (fresh[guard] == parent->counts[child])
                return NULL;
        count_columns(worker, parent, child, 0, child, fresh);
        fresh[child] = 0;
    }
    for (uint32_t column = 0; column < columns; column++) {
        kept[kept_count] = counted_column(column, counts[column]);
        kept_count += counts[column] >= min_count && column != child;
    }

    Node *node = node_from_counts(worker, arena, miner, parent, child, kept, kept_count);
    if (!node)
        return NULL;

    size_t words = projected_words(worker, parent, child, node);
    if (words > 0)
        project(worker, arena, parent, child, kept, node, words);
    else
        intersect(worker, arena, parent, child, kept, node);
    return bitmap_node_finish(worker, arena, miner, node, false);
}
