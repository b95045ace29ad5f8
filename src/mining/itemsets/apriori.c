/*
 * Level-wise Apriori (Agrawal and Srikant): all frequent itemsets of one length are known before
 * any longer one is counted.
 *
 * A level is a set of classes. A class is a prefix of columns in descending order, with the smaller
 * columns that each complete it to a frequent itemset: dc and db make the class d with the members
 * c and b. Two members join to a candidate, here dcb. That is counted only if its other subset, cb,
 * is frequent too.
 *
 * Each level is counted in whichever way is cheaper: as products of bitmaps, or by slicing.
 */
#include "containers/dictionary.h"
#include "containers/sort.h"
#include "runtime/threads.h"
#include "mining/itemsets/gpu/product.h"
#include "mining/itemsets/miner.h"
#include "mining/itemsets/gpu/slicing.h"

#define ROWS_PER_UNIT 64
#define SAMPLED_UNITS 128

/* Each range ends with a launch, so a small level is not spread thin. */
#define UNITS_PER_GPU_RANGE 1024

/* Sparser bitmaps than this take longer to write than lists take to count. */
#define MOST_WORDS_PER_OCCURRENCE 32

/* What finding a pair in the baskets costs, in units of listing one candidate. */
#define FOUND_PAIR_COST 4

/* The prefix and then the members. */
typedef struct Class {
    uint32_t length;
    uint32_t ids[];
} Class;

/* Some members of a class, each of which is joined with all members before it. */
typedef struct Unit {
    const uint32_t *prefix; /* the members follow */
    uint32_t first_row;
    uint32_t end_row;
} Unit;

typedef struct Level {
    uint32_t prefix_length;
    Dictionary prefixes;
    VECTOR(const Class *) classes; /* by the number of their prefix */
    VECTOR(Unit) units;
    Arena *storage; /* per worker */
} Level;

typedef struct LevelScratch {
    _Alignas(CACHE_LINE) IdVector subset;
    IdVector partners;
    IdVector columns;
    VECTOR(bool) used;
    IdVector items;
    VECTOR(const Class *) found;
} LevelScratch;

typedef struct Apriori {
    const Miner *miner;
    const Root *root;
    ProductCounter *products; /* NULL if bitmaps are ruled out */
    SliceCounter *slices;     /* NULL if lists are */
    InvertedIndex tids;       /* if few pairs occur at all, so that only those are candidates */
    Level level;
    Arena *next_storage;
    LevelScratch *scratch;
} Apriori;

/* Room for a prefix and its members, which are `length` ids in all. */
static Class *new_class(Worker *worker, Arena *arena, size_t length)
{
    Class *class = arena_push(worker, arena, sizeof *class + length * sizeof(uint32_t));

    class->length = (uint32_t)length;
    return class;
}

/* Lists the columns before this one that share a basket with it. */
static uint32_t find_neighbours(Worker *worker, const Apriori *apriori, uint32_t column)
{
    const ItemView *columns = &apriori->root->columns;
    IdVector *found = &apriori->scratch[worker->index].partners;
    IdSpan baskets = lists_holding(&apriori->tids, column);

    found->count = 0;
    for (uint32_t at = 0; at < baskets.count; at++) {
        IdList list = dataset_list(columns->dataset, baskets.ids[at]);

        for (uint32_t i = 0; i < list.length; i++)
            if (columns->item_of_id[list_id(list, i)] < column)
                VECTOR_PUSH(worker, found, columns->item_of_id[list_id(list, i)]);
        job_tick(worker, 5 * (size_t)list.length);
    }
    return sort_distinct_ids(worker, found->data, found->count);
}

/* Lists the positions of the members before `row` that survive subset pruning with it. */
static uint32_t find_partners(Worker *worker, const Apriori *apriori, const Unit *unit,
                              uint32_t row)
{
    const Level *level = &apriori->level;
    LevelScratch *scratch = &apriori->scratch[worker->index];
    uint32_t length = level->prefix_length;
    const uint32_t *members = unit->prefix + length;
    uint32_t *subset = VECTOR_RESERVE(worker, &scratch->subset, length);
    uint32_t *partners = VECTOR_RESERVE(worker, &scratch->partners, row + 1);
    uint32_t count = row;

    if (length == 0 && apriori->tids.starts)
        return find_neighbours(worker, apriori, row);
    if (length == 0)
        fill_with_indexes(partners, row);
    for (uint32_t dropped = 0; dropped < length && count > 0; dropped++) {
        *copy_ids(copy_ids(subset, unit->prefix, dropped), unit->prefix + dropped + 1,
                  length - dropped - 1) = members[row];

        uint32_t class = dictionary_find_string(&level->prefixes, subset, length * sizeof *subset);
        if (class == NO_ID)
            return 0;

        const Class *list = level->classes.data[class];
        IdSpan frequent = {list->ids + length, list->length - length};
        bool is_shorter = dropped == 0 && frequent.count < row;
        uint32_t kept = 0;
        for (uint32_t i = 0; is_shorter && i < frequent.count; i++) {
            partners[kept] = id_set_find((IdSpan){members, row}, frequent.ids[i]);
            kept += partners[kept] != NO_ID;
        }
        for (uint32_t i = 0; !is_shorter && i < count; i++) {
            partners[kept] = dropped == 0 ? i : partners[i];
            kept += id_set_has(frequent, members[partners[kept]]);
        }
        job_tick(worker, 10 * (size_t)MIN(count, frequent.count) + 50);
        count = kept;
    }
    job_tick(worker, count + 20);
    return count;
}

/* Reports one itemset's frequent extensions, and keeps them as a class of the next level. */
static void add_class(Worker *worker, const Apriori *apriori, const uint32_t *stem,
                      uint32_t row_column, const uint32_t *columns, size_t column_step,
                      uint32_t first_cell, const Hit *hits, size_t count)
{
    const Root *root = apriori->root;
    LevelScratch *scratch = &apriori->scratch[worker->index];
    uint32_t length = apriori->level.prefix_length + 1;
    Class *class = new_class(worker, &apriori->next_storage[worker->index], length + count);
    uint32_t *items = VECTOR_RESERVE(worker, &scratch->items, length);
    Prefix prefix = {&root->prefix,       items, length, 0, root->prefix.fixed + length,
                     root->prefix.perfect};

    *copy_ids(class->ids, stem, length - 1) = row_column;
    for (uint32_t i = 0; i < length; i++)
        items[i] = root->items[class->ids[i]];
    for (size_t i = 0; i < count; i++) {
        class->ids[length + i] = columns[(hits[i].cell - first_cell) * column_step];
        miner_report_leaf(worker, apriori->miner, &prefix, root->items[class->ids[length + i]],
                          hits[i].count);
    }
    VECTOR_PUSH(worker, &scratch->found, class);
}

/* Counts the worker's batch of products, and makes a class of each row's hits. */
static void flush_products(Worker *worker, const Apriori *apriori)
{
    ProductBatch *batch = &apriori->products->batches[worker->index];

    product_batch_count(worker, apriori->products, apriori->miner->query.pattern.min_count);

    const Product *product = batch->products.data;
    const Hit *hits = batch->hits.data;
    for (size_t begin = 0, end; begin < batch->hits.count; begin = end) {
        while (hits[begin].cell >= product->first_cell + product->rows * product->columns)
            product++;

        uint32_t row =
            product->first_row + (hits[begin].cell - product->first_cell) / product->columns;
        uint32_t first_cell = product_cell(product, row, 0);
        const uint32_t *prefix = batch->ids.data + product->first_id;
        const uint32_t *columns = prefix + product->prefix_length;

        for (end = begin;
             end < batch->hits.count && hits[end].cell < first_cell + product->columns;)
            end++;
        add_class(worker, apriori, prefix, columns[row], columns, 1, first_cell, hits + begin,
                  end - begin);
    }
    product_batch_begin(worker, apriori->products);
}

/* The unit as a product over the members of surviving candidates, which go to `columns`. */
static Product prune_unit(Worker *worker, const Apriori *apriori, const Unit *unit,
                          uint64_t *candidates)
{
    LevelScratch *scratch = &apriori->scratch[worker->index];
    Product shape = {.prefix_length = apriori->level.prefix_length, .triangular = true};
    bool *used = memset(VECTOR_RESERVE(worker, &scratch->used, unit->end_row), 0, unit->end_row);
    uint32_t *columns = VECTOR_RESERVE(worker, &scratch->columns, unit->end_row);

    for (uint32_t row = unit->first_row; row < unit->end_row; row++) {
        uint32_t count = find_partners(worker, apriori, unit, row);

        used[row] = count > 0;
        for (uint32_t i = 0; i < count; i++)
            used[scratch->partners.data[i]] = true;
        *candidates += count;
    }
    for (uint32_t member = 0; member < unit->end_row; member++) {
        columns[shape.columns] = unit->prefix[shape.prefix_length + member];
        shape.columns += used[member];
        shape.first_row += used[member] && member < unit->first_row;
    }
    shape.rows = shape.columns - shape.first_row;
    return shape;
}

/* Counts a range of units as products of bitmaps. */
static void count_by_products(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Apriori *apriori = argument;
    const LevelScratch *scratch = &apriori->scratch[worker->index];
    uint64_t candidates = 0;

    for (const Unit *unit = apriori->level.units.data + begin; begin < end; begin++, unit++) {
        for (Product rest = prune_unit(worker, apriori, unit, &candidates); rest.rows > 0;) {
            Product piece = product_piece(apriori->products, rest);

            if (!product_fits(worker, apriori->products, piece))
                flush_products(worker, apriori);
            copy_ids(copy_ids(product_add(worker, apriori->products, piece), unit->prefix,
                              piece.prefix_length),
                     scratch->columns.data, piece.columns);
            rest.first_row += piece.rows;
            rest.rows -= piece.rows;
        }
        job_step_done(worker->job);
    }
    flush_products(worker, apriori);
}

/* Counts the worker's batch of candidates, and makes a class of the hits that share a prefix. */
static void flush_slices(Worker *worker, const Apriori *apriori)
{
    SliceBatch *batch = &apriori->slices->batches[worker->index];
    uint32_t length = apriori->level.prefix_length + 2;

    slice_batch_count(worker, apriori->slices, length, apriori->miner->query.pattern.min_count);

    const uint32_t *ids = batch->candidates.data;
    const Hit *hits = batch->hits.data;
    for (size_t begin = 0, end; begin < batch->hits.count; begin = end) {
        const uint32_t *first = ids + (size_t)hits[begin].cell * length;

        for (end = begin + 1; end < batch->hits.count; end++)
            if (compare_ids(first, length - 1, ids + (size_t)hits[end].cell * length, length - 1) !=
                0)
                break;
        add_class(worker, apriori, first, first[length - 2], ids + length - 1, length, 0,
                  hits + begin, end - begin);
    }
    batch->candidates.count = 0;
}

/* Counts a range of units candidate by candidate, through the baskets of the rarest item. */
static void count_by_slices(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Apriori *apriori = argument;
    const LevelScratch *scratch = &apriori->scratch[worker->index];
    IdVector *candidates = &apriori->slices->batches[worker->index].candidates;
    size_t length = apriori->level.prefix_length + 2;

    for (const Unit *unit = apriori->level.units.data + begin; begin < end; begin++, unit++) {
        const uint32_t *members = unit->prefix + length - 2;

        for (uint32_t row = unit->first_row; row < unit->end_row; row++) {
            uint32_t count = find_partners(worker, apriori, unit, row);

            /* A batch never splits a row, whose frequent candidates must form one class. */
            if (candidates->count + count * length > apriori->slices->batch_ids)
                flush_slices(worker, apriori);

            uint32_t *ids = VECTOR_EXTEND(worker, candidates, count * length);
            for (uint32_t i = 0; i < count; i++) {
                ids = copy_ids(ids, unit->prefix, length - 2);
                *ids++ = members[row];
                *ids++ = members[scratch->partners.data[i]];
            }
        }
        job_step_done(worker->job);
    }
    flush_slices(worker, apriori);
}

/* Prices both ways of counting this level, on a sample of its units. */
static bool slicing_is_cheaper(Worker *owner, const Apriori *apriori)
{
    const Level *level = &apriori->level;
    bool on_cpu = owner->job->devices[0].is_cpu;
    double slices = 0;
    double cells = 0;

    if (!apriori->products || !apriori->slices)
        return apriori->slices != NULL;
    for (size_t i = 0; i < level->units.count; i += divide_up(level->units.count, SAMPLED_UNITS)) {
        const Unit *unit = &level->units.data[i];
        uint64_t candidates = 0;
        Product shape = prune_unit(owner, apriori, unit, &candidates);
        uint32_t rarest =
            unit->prefix[level->prefix_length > 0 ? 0 : (unit->first_row + unit->end_row) / 2];

        slices += (double)candidates * apriori->root->columns.item_counts[rarest];
        if (candidates > 0)
            cells += on_cpu ? shape.rows * (shape.columns - shape.rows / 2.0 + 2) +
                                  2.0 * shape.prefix_length
                            : (double)product_cost(apriori->products, shape);
    }
    return slices *
               (on_cpu ? SLICE_COST : owner->job->devices[0].lane.costs->products.words_per_slice) <
           cells * (double)apriori->products->bitmaps.stride;
}

/* Makes the class known by its prefix, and cuts its rows into units of work. */
static void add_to_level(Worker *owner, Level *level, const Class *class)
{
    uint32_t members = class->length - level->prefix_length;

    dictionary_add_string(owner, &level->prefixes, class->ids,
                          level->prefix_length * sizeof(uint32_t));
    VECTOR_PUSH(owner, &level->classes, class);
    for (uint32_t row = 0; members > 1 && row < members; row += ROWS_PER_UNIT)
        VECTOR_PUSH(owner, &level->units,
                    (Unit){class->ids, row, MIN(row + ROWS_PER_UNIT, members)});
    job_tick(owner, 100);
}

/* Makes the classes that were just found the level, and frees the one before. */
static void begin_next_level(Worker *owner, Apriori *apriori)
{
    Level *level = &apriori->level;
    Arena *spent = level->storage;

    dictionary_free(owner, &level->prefixes);
    level->classes.count = level->units.count = 0;
    level->prefix_length++;
    level->storage = apriori->next_storage;
    apriori->next_storage = spent;
    for (int i = 0; i < owner->job->threads; i++) {
        LevelScratch *scratch = &apriori->scratch[i];

        arena_free(owner, &spent[i]);
        for (size_t class = 0; class < scratch->found.count; class ++)
            add_to_level(owner, level, scratch->found.data[class]);
        scratch->found.count = 0;
    }
}

/* Prepares each way of counting whose data fits. */
static void create_counters(Worker *owner, Apriori *apriori)
{
    const Root *root = apriori->root;
    AprioriCounting forced = plan_forced(owner->job, CHOICE_APRIORI_COUNTING);
    size_t stride = round_up(words_for(root->basket_count), DEVICE_WORD_GROUP);
    size_t bitmap_words = root->column_count * stride;
    bool bitmaps_fit = bitmap_words * sizeof(uint64_t) <= job_room(owner) / 2;
    SliceCounter *slices = slice_counter_create(owner, root);
    bool lists_fit = slices->pool_bytes <= devices_limit(owner->job) / 2 &&
                     root->occurrences * sizeof(uint32_t) <= job_room(owner) / 3;

    if (forced == APRIORI_SLICING || (forced == UNDECIDED && (lists_fit || !bitmaps_fit)))
        apriori->slices = slices;
    if (lists_fit && bitmap_words > MOST_WORDS_PER_OCCURRENCE * root->occurrences)
        bitmaps_fit = false;
    if (forced == APRIORI_BITMAPS || (forced == UNDECIDED && bitmaps_fit))
        apriori->products =
            product_counter_create(owner, &root->columns, apriori->slices ? slices->pool_bytes : 0);
    else
        devices_reserve(owner, slices->pool_bytes);
}

/* Whether the baskets hold far fewer pairs than the columns could form, as in a large catalogue. */
static bool few_pairs_occur(Worker *owner, const Root *root)
{
    const Dataset *baskets = root->columns.dataset;
    double pairs = 0;

    for (size_t basket = 0; basket < baskets->count; basket++) {
        double length = dataset_list(baskets, basket).length;

        pairs += length * length;
        job_tick(owner, 2);
    }
    return FOUND_PAIR_COST * pairs < (double)root->column_count * root->column_count &&
           root->occurrences * sizeof(uint32_t) <= job_room(owner) / 4;
}

void search_by_apriori(Worker *owner, const Miner *miner, const Root *root)
{
    Apriori apriori = {miner, root, .level = {.storage = NEW_PER_WORKER(owner, Arena)},
                       .next_storage = NEW_PER_WORKER(owner, Arena),
                       .scratch = NEW_PER_WORKER(owner, LevelScratch)};
    Level *level = &apriori.level;
    Class *singles = new_class(owner, &level->storage[0], root->column_count);
    int sliced_levels = 0;
    int product_levels = 0;

    for (uint32_t column = 0; column < root->column_count; column++) {
        singles->ids[column] = column;
        miner_report_leaf(owner, miner, &root->prefix, root->items[column],
                          root->columns.item_counts[column]);
    }
    add_to_level(owner, level, singles);
    if (owner->job->device_count == 0)
        devices_open_cpu(owner);
    create_counters(owner, &apriori);
    if (apriori.slices &&
        plan_switch(owner->job, CHOICE_SPARSE_PAIRS, few_pairs_occur(owner, root)))
        apriori.tids = slice_counter_tids(owner, apriori.slices);

    while (level->units.count > 0 &&
           root->prefix.fixed + level->prefix_length + 2 <= miner->query.pattern.max_length) {
        bool slicing = slicing_is_cheaper(owner, &apriori);
        size_t ranges =
            owner->job->devices[0].is_cpu
                ? 4 * (size_t)owner->job->threads
                : MIN((size_t)owner->job->threads, level->units.count / UNITS_PER_GPU_RANGE + 1);
        size_t grain = divide_up(level->units.count, ranges);

        if (slicing)
            slice_counter_upload(owner, apriori.slices);
        job_begin_steps(owner->job, level->units.count);
        parallel_for(owner, level->units.count, grain,
                     slicing ? count_by_slices : count_by_products, &apriori);
        sliced_levels += slicing;
        product_levels += !slicing;
        begin_next_level(owner, &apriori);
    }
    job_name_algorithm(owner, "apriori, levels by slicing: %d, by bitmaps: %d", sliced_levels,
                       product_levels);
}
