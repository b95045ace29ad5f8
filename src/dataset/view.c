/* Views, and the two ways to turn one round: for each item its lists, as numbers or as bits. */
#include "dataset/view.h"

#include "containers/sort.h"
#include "runtime/threads.h"

#define LISTS_PER_RANGE 2048

/* A thread that inverts needs a cursor for each item, and enough entries to make up for those. */
#define ENTRIES_PER_CURSOR 16
#define FEWEST_CURSORS 128

/* Bitmaps are written in tiles of one cache line per item, which stay in the cache until full. */
#define TILE_WORDS 8
#define MOST_TILED_ITEMS 4096

ItemView view_create(Worker *owner, const Dataset *dataset, const uint32_t *item_of_id,
                     size_t item_count)
{
    uint32_t *counts = NEW_ZEROED(owner, uint32_t, item_count);

    assert(item_of_id[NULL_ID] == NO_ID);
    for (size_t id = 0; id < dataset->id_count; id++) {
        if (item_of_id[id] == NO_ID)
            continue;
        assert(item_of_id[id] < item_count && counts[item_of_id[id]] == 0);
        counts[item_of_id[id]] = dataset->id_counts[id];
    }
    job_tick(owner, dataset->id_count);
    return (ItemView){dataset, item_of_id, item_count, counts};
}

ItemView view_renumber(Worker *owner, const ItemView *view, const uint32_t *new_items,
                       size_t item_count)
{
    size_t id_count = view->dataset->id_count;
    uint32_t *item_of_id = NEW(owner, uint32_t, id_count);

    for (size_t id = 0; id < id_count; id++)
        item_of_id[id] = view->item_of_id[id] == NO_ID ? NO_ID : new_items[view->item_of_id[id]];
    return view_create(owner, view->dataset, item_of_id, item_count);
}

ItemView view_restrict(Worker *owner, const ItemView *view, IdSpan some, IdSpan others)
{
    uint32_t *kept = new_id_map(owner, view->item_count);

    for (uint32_t item = 0; item < view->item_count; item++)
        if (id_set_has(some, item) || id_set_has(others, item))
            kept[item] = item;

    ItemView restricted = view_renumber(owner, view, kept, view->item_count);
    job_free(owner, kept);
    return restricted;
}

uint64_t view_count_sum(const ItemView *view)
{
    uint64_t sum = 0;

    for (size_t item = 0; item < view->item_count; item++)
        sum += view->item_counts[item];
    return sum;
}

uint32_t view_occurrences(Worker *owner, const ItemView *view)
{
    uint64_t total = view_count_sum(view);

    if (total >= UINT32_MAX)
        job_fail(owner, MINE_SIZE_LIMIT, "The frequent items may occur at most 4294967294 times.");
    return (uint32_t)total;
}

typedef struct ItemCursor {
    uint32_t next;
    uint32_t last_list; /* plus 1 */
} ItemCursor;

/* Each range of lists has cursors of its own, which a first pass sets apart. */
typedef struct Inverting {
    const ItemView *view;
    size_t range_lists;
    ItemCursor *cursors;
    uint32_t *lists; /* NULL in that first pass */
} Inverting;

/*
 * Appends each list to its items, or only counts. An item that a sequence repeats is listed once.
 */
static void invert_range(Worker *worker, void *argument, size_t index, size_t end)
{
    const Inverting *inverting = argument;
    const ItemView *view = inverting->view;
    ItemCursor *cursors = inverting->cursors + index / inverting->range_lists * view->item_count;
    uint32_t *lists = inverting->lists;

    for (; index < end; index++) {
        IdList list = dataset_list(view->dataset, index);

        for (uint32_t i = 0; i < list.length; i++) {
            uint32_t item = view->item_of_id[list_id(list, i)];

            if (item == NO_ID || cursors[item].last_list == index + 1)
                continue;
            if (lists)
                lists[cursors[item].next] = (uint32_t)index;
            cursors[item] = (ItemCursor){cursors[item].next + 1, (uint32_t)index + 1};
        }
        job_tick(worker, 4 * (size_t)list.length + 2);
    }
}

InvertedIndex view_invert(Worker *owner, const ItemView *view)
{
    size_t items = view->item_count;
    size_t count = view->dataset->count;
    uint32_t total = view_occurrences(owner, view);
    size_t ranges = CLAMP(total / ENTRIES_PER_CURSOR / (items + FEWEST_CURSORS), 1,
                          (size_t)owner->job->threads);
    Inverting inverting = {view, count / ranges + 1, NEW_ZEROED(owner, ItemCursor, ranges * items)};
    uint32_t *starts = NEW(owner, uint32_t, items + 1);

    if (ranges > 1)
        parallel_for(owner, count, inverting.range_lists, invert_range, &inverting);
    starts[0] = 0;
    for (size_t item = 0; item < items; item++) {
        starts[item + 1] = starts[item] + view->item_counts[item];
        for (size_t range = 0, next = starts[item]; range < ranges; range++) {
            ItemCursor *cursor = &inverting.cursors[range * items + item];
            uint32_t own = cursor->next;

            *cursor = (ItemCursor){(uint32_t)next};
            next += own;
        }
        job_tick(owner, 5 * ranges);
    }
    inverting.lists = NEW(owner, uint32_t, total);
    if (ranges > 1)
        parallel_for(owner, count, inverting.range_lists, invert_range, &inverting);
    else
        invert_range(owner, &inverting, 0, count);
    job_free(owner, inverting.cursors);
    return (InvertedIndex){starts, inverting.lists};
}

ItemView view_transpose(Worker *owner, const ItemView *view)
{
    InvertedIndex index = view_invert(owner, view);
    size_t list_count = view->dataset->count;
    uint32_t *ids = (uint32_t *)index.lists;
    uint32_t *id_counts = NEW_ZEROED(owner, uint32_t, list_count + 1);
    uint32_t *item_of_id = new_id_map(owner, list_count + 1);
    Dataset *dataset = NEW(owner, Dataset, 1);

    /* List i gets the id i + 1, as the first one stands for NULL. */
    fill_with_indexes(item_of_id + 1, (uint32_t)list_count);
    for (size_t entry = 0; entry < index.starts[view->item_count]; entry++)
        id_counts[++ids[entry]]++;
    *dataset = dataset_assemble((DatasetFormat){.column_count = 1}, view->item_count,
                                (Column){index.starts, sizeof *index.starts},
                                &(Column){ids, sizeof *ids}, id_counts, list_count + 1);
    return view_create(owner, dataset, item_of_id, list_count);
}

typedef struct BitmapWriting {
    const ItemView *view;
    uint64_t *bitmaps;
    size_t stride;
    uint64_t **tiles; /* per worker */
} BitmapWriting;

/* Sets the bits of `words` words of lists. `bitmaps` points at item 0's word for the first. */
static void set_list_bits(Worker *worker, const ItemView *view, size_t first_word, size_t words,
                          uint64_t *bitmaps, size_t stride)
{
    const uint32_t *item_of_id = view->item_of_id;
    size_t first = first_word * WORD_BITS;
    size_t end = MIN(first + words * WORD_BITS, view->dataset->count);

    for (size_t index = first; index < end; index++) {
        IdList list = dataset_list(view->dataset, index);
        uint64_t *word = bitmaps + (index - first) / WORD_BITS;
        uint64_t bit = 1ULL << index % WORD_BITS;

        for (uint32_t i = 0; i < list.length; i++) {
            uint32_t item = item_of_id[list_id(list, i)];

            if (item != NO_ID)
                word[item * stride] |= bit;
        }
        job_tick(worker, list.length + 2);
    }
}

/* Sets bits in a small tile that stays in the cache, and copies that to the far-apart bitmaps. */
static void write_words(Worker *worker, void *argument, size_t begin, size_t end)
{
    const BitmapWriting *writing = argument;
    size_t items = writing->view->item_count;

    if (items > MOST_TILED_ITEMS || writing->stride <= TILE_WORDS) {
        set_list_bits(worker, writing->view, begin, end - begin, writing->bitmaps + begin,
                      writing->stride);
        return;
    }
    if (!writing->tiles[worker->index])
        writing->tiles[worker->index] = NEW(worker, uint64_t, items * TILE_WORDS);

    uint64_t *tile = writing->tiles[worker->index];
    for (size_t word = begin; word < end; word += TILE_WORDS) {
        size_t words = MIN(TILE_WORDS, end - word);

        memset(tile, 0, items * TILE_WORDS * sizeof *tile);
        set_list_bits(worker, writing->view, word, words, tile, TILE_WORDS);
        for (size_t item = 0; item < items; item++)
            memcpy(writing->bitmaps + item * writing->stride + word, tile + item * TILE_WORDS,
                   words * sizeof *tile);
    }
}

uint64_t *view_bitmaps(Worker *owner, const ItemView *view, size_t stride)
{
    BitmapWriting writing = {view, NEW_ZEROED(owner, uint64_t, view->item_count * stride), stride,
                             NEW_PER_WORKER(owner, uint64_t *)};

    assert(stride >= words_for(view->dataset->count));
    parallel_for(owner, words_for(view->dataset->count), LISTS_PER_RANGE / WORD_BITS, write_words,
                 &writing);
    for (int i = 0; i < owner->job->threads; i++)
        job_free(owner, writing.tiles[i]);
    job_free(owner, writing.tiles);
    return writing.bitmaps;
}

InvertedIndex index_pairs(Worker *owner, WordVector pairs, size_t count)
{
    uint32_t *starts = NEW_ZEROED(owner, uint32_t, count + 1);
    uint32_t *seconds = NEW(owner, uint32_t, pairs.count);
    uint32_t used = 0;

    if (pairs.count >= NO_ID)
        job_fail(owner, MINE_SIZE_LIMIT, "A hierarchy may relate at most 4294967294 pairs.");
    sort_words(owner, pairs.data, pairs.count);
    for (size_t first = 0, at = 0; first < count; starts[++first] = used)
        for (; at < pairs.count && pairs.data[at] >> 32 == first; at++)
            if (at == 0 || pairs.data[at] != pairs.data[at - 1])
                seconds[used++] = (uint32_t)pairs.data[at];
    job_free(owner, pairs.data);
    return (InvertedIndex){starts, seconds};
}
