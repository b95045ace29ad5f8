/* Prepares the baskets for a search: counts, the required items, and the order of the columns. */
#include "base/pool.h"
#include "base/sort.h"
#include "itemsets/miner.h"

#define BASKETS_PER_RANGE 2048

/* Bitmaps are written in tiles of one cache line per column. */
#define TILE_WORDS 8
#define MOST_TILED_COLUMNS 4096

/* Keeps the baskets that hold all required items, and returns the items' counts in those. */
static const uint32_t *keep_containing(Worker *owner, const Baskets *baskets, IdSet required,
                                       Root *root)
{
    IdList **kept = NEW(owner, IdList *, baskets->item_counts[required.ids[0]]);
    uint32_t *counts = NEW_ZEROED(owner, uint32_t, baskets->item_count);
    bool *is_required = NEW_ZEROED(owner, bool, baskets->id_count);

    for (size_t id = 0; id < baskets->id_count; id++)
        is_required[id] = id_set_has(required, baskets->item_of_id[id]);
    root->lists = kept;
    root->basket_count = 0;
    for (size_t index = 0; index < baskets->count; index++) {
        IdList *list = baskets->lists[index];
        uint32_t found = 0;

        job_tick(owner, list->length + 2);
        for (uint32_t i = 0; i < list->length; i++)
            found += is_required[list->ids[i]];
        if (found < required.count)
            continue;
        kept[root->basket_count++] = list;
        for (uint32_t i = 0; i < list->length; i++)
            if (baskets->item_of_id[list->ids[i]] != NO_ID)
                counts[baskets->item_of_id[list->ids[i]]]++;
    }
    job_free(owner, is_required);
    return counts;
}

static bool holds_any(const Trail *trail, IdSet items)
{
    for (uint32_t i = 0; i < trail->fixed + trail->perfect; i++)
        if (id_set_has(items, trail->items[i]))
            return true;
    return false;
}

/* A column is combined with those before it, so the wanted ones go last and alone lead. */
static void order_columns(Worker *owner, const Baskets *baskets, const uint32_t *counts,
                          uint32_t min_count, IdSet any_of, Root *root)
{
    uint64_t *keys = NEW(owner, uint64_t, baskets->item_count);
    uint32_t *column_of_item = new_id_map(owner, baskets->item_count);
    uint32_t columns = 0;

    for (uint32_t item = 0; item < baskets->item_count; item++) {
        if (counts[item] < min_count || counts[item] == root->basket_count)
            continue;

        bool leads = any_of.count == 0 || id_set_has(any_of, item);
        keys[columns++] = (uint64_t)leads << 63 | (uint64_t)(INT32_MAX - counts[item]) << 32 | item;
        root->first_child += !leads;
    }
    sort_words(owner, keys, columns);
    root->column_count = columns;
    root->items = NEW(owner, uint32_t, columns);
    root->counts = NEW(owner, uint32_t, columns);
    for (uint32_t column = 0; column < columns; column++) {
        uint32_t item = (uint32_t)keys[column];

        root->items[column] = item;
        root->counts[column] = counts[item];
        root->occurrences += counts[item];
        column_of_item[item] = column;
    }
    root->column_of_id = NEW(owner, uint32_t, baskets->id_count);
    for (size_t id = 0; id < baskets->id_count; id++)
        root->column_of_id[id] =
            baskets->item_of_id[id] == NO_ID ? NO_ID : column_of_item[baskets->item_of_id[id]];
    job_free(owner, keys);
    root->column_of_item = column_of_item;
}

bool root_build(Worker *owner, const Miner *miner, const Baskets *baskets, Root *root)
{
    const PatternQuery *query = &miner->query.pattern;
    IdSet required = query->containing;
    const uint32_t *counts = baskets->item_counts;

    *root = (Root){
        .basket_count = baskets->count, .lists = baskets->lists, .id_count = baskets->id_count};
    if (required.count > 0)
        counts = keep_containing(owner, baskets, required, root);
    if (root->basket_count < query->min_count || query->min_length > query->max_length)
        return false;

    uint32_t *items = NEW(owner, uint32_t, baskets->item_count);
    uint32_t perfect = 0;
    copy_ids(items, required.ids, required.count);
    for (uint32_t item = 0; item < baskets->item_count; item++)
        if (counts[item] == root->basket_count && !id_set_has(required, item))
            items[required.count + perfect++] = item;
    root->trail = (Trail){NULL, items, required.count, perfect, required.count, perfect};

    IdSet any_of = holds_any(&root->trail, miner->query.any_of) ? (IdSet){0} : miner->query.any_of;
    order_columns(owner, baskets, counts, query->min_count, any_of, root);
    miner_report(owner, miner, &root->trail, (uint32_t)root->basket_count, root->column_count > 0);
    return root->first_child < root->column_count;
}

typedef struct BitmapWriting {
    const Root *root;
    uint64_t *bitmaps;
    size_t stride;
    uint64_t **tiles; /* per worker */
} BitmapWriting;

static void set_basket_bits(Worker *worker, const Root *root, size_t first_word, size_t words,
                            uint64_t *bitmaps, size_t stride)
{
    const uint32_t *column_of_id = root->column_of_id;
    size_t first = first_word * WORD_BITS;

    for (size_t basket = first; basket < MIN(first + words * WORD_BITS, root->basket_count);
         basket++) {
        const IdList *list = root->lists[basket];
        uint64_t *word = bitmaps + (basket - first) / WORD_BITS;
        uint64_t bit = 1ULL << basket % WORD_BITS;

        for (uint32_t i = 0, length = list->length; i < length; i++) {
            uint32_t column = column_of_id[list->ids[i]];

            if (column != NO_ID)
                word[column * stride] |= bit;
        }
        job_tick(worker, list->length + 2);
    }
}

static void write_words(Worker *worker, void *argument, size_t begin, size_t end)
{
    const BitmapWriting *writing = argument;
    size_t columns = writing->root->column_count;

    if (columns > MOST_TILED_COLUMNS || writing->stride <= TILE_WORDS) {
        set_basket_bits(worker, writing->root, begin, end - begin, writing->bitmaps + begin,
                        writing->stride);
        return;
    }
    if (!writing->tiles[worker->index])
        writing->tiles[worker->index] = NEW(worker, uint64_t, columns * TILE_WORDS);

    uint64_t *tile = writing->tiles[worker->index];
    for (size_t word = begin; word < end; word += TILE_WORDS) {
        size_t words = MIN(TILE_WORDS, end - word);

        memset(tile, 0, columns * TILE_WORDS * sizeof *tile);
        set_basket_bits(worker, writing->root, word, words, tile, TILE_WORDS);
        for (size_t column = 0; column < columns; column++)
            memcpy(writing->bitmaps + column * writing->stride + word, tile + column * TILE_WORDS,
                   words * sizeof *tile);
    }
}

uint64_t *root_bitmaps(Worker *owner, const Root *root, size_t stride)
{
    BitmapWriting writing = {root, NEW_ZEROED(owner, uint64_t, root->column_count * stride), stride,
                             NEW_PER_WORKER(owner, uint64_t *)};

    parallel_for(owner, words_for(root->basket_count), BASKETS_PER_RANGE / WORD_BITS, write_words,
                 &writing);
    for (int i = 0; i < owner->job->threads; i++)
        job_free(owner, writing.tiles[i]);
    return writing.bitmaps;
}

BasketLists root_basket_lists(Worker *owner, const Root *root)
{
    if (root->occurrences > UINT32_MAX)
        job_fail(owner, MINE_SIZE_LIMIT, "The frequent items may occur at most 4294967295 times.");

    uint32_t *starts = list_cursors(owner, root->counts, root->column_count);
    uint32_t *baskets = NEW(owner, uint32_t, root->occurrences);

    for (uint32_t basket = 0; basket < root->basket_count; basket++) {
        const IdList *list = root->lists[basket];

        for (uint32_t i = 0; i < list->length; i++)
            if (root->column_of_id[list->ids[i]] != NO_ID)
                baskets[starts[root->column_of_id[list->ids[i]] + 1]++] = basket;
        job_tick(owner, 4 * (size_t)list->length + 2);
    }
    return (BasketLists){starts, baskets};
}
