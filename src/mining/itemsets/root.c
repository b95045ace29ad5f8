/* Prepares the baskets for a search: counts, the required items, and the order of the columns. */
#include "mining/itemsets/miner.h"

#include "containers/sort.h"

#define LONG_BASKET 2048

/* The baskets that hold all required items, as a view of the same items. */
static ItemView keep_containing(Worker *owner, const ItemView *baskets, IdSpan required)
{
    const Dataset *all = baskets->dataset;
    uint32_t *kept = NEW(owner, uint32_t, baskets->item_counts[required.ids[0]]);
    bool *is_required = NEW(owner, bool, all->id_count);
    Dataset *selected = NEW(owner, Dataset, 1);
    uint32_t kept_count = 0;

    for (size_t id = 0; id < all->id_count; id++)
        is_required[id] = id_set_has(required, baskets->item_of_id[id]);
    for (uint32_t index = 0; index < all->count; index++) {
        IdList list = dataset_list(all, index);
        uint32_t found = 0;

        for (uint32_t i = 0; i < list.length; i++)
            found += is_required[list_id(list, i)];
        if (found == required.count)
            kept[kept_count++] = index;
        job_tick(owner, list.length + 2);
    }
    *selected = dataset_select(owner, all, (IdSpan){kept, kept_count});
    job_free(owner, is_required);
    job_free(owner, kept);
    return view_create(owner, selected, baskets->item_of_id, baskets->item_count);
}

/*
 * An item in all baskets is perfect, and so optional in each result. That will not do if it may be
 * the one that a result needs of `any_of`, so such an item stays a column.
 */
static bool is_perfect_at_root(const ItemView *baskets, IdSpan any_of, uint32_t item)
{
    return baskets->item_counts[item] == baskets->dataset->count && !id_set_has(any_of, item);
}

static bool has_long_basket(const ItemView *baskets)
{
    const Dataset *dataset = baskets->dataset;

    for (size_t basket = 0; baskets->item_count > LONG_BASKET && basket < dataset->count; basket++)
        if (dataset_list(dataset, basket).length > LONG_BASKET)
            return true;
    return false;
}

/*
 * Of items with the same baskets, only the last can begin a closed set. A long basket has thousands
 * of such items. Sorting by a hash of their baskets puts them side by side, where the search can
 * tell at once that they are equal.
 */
static const uint32_t *hash_baskets(Worker *owner, const ItemView *baskets)
{
    const Dataset *dataset = baskets->dataset;
    uint32_t *hashes = NEW_ZEROED(owner, uint32_t, baskets->item_count + 1);

    for (size_t basket = 0; basket < dataset->count; basket++) {
        IdList list = dataset_list(dataset, basket);
        uint32_t hash = (uint32_t)hash_word(basket);

        for (uint32_t i = 0; i < list.length; i++)
            hashes[MIN(baskets->item_of_id[list_id(list, i)], baskets->item_count)] += hash;
        job_tick(owner, 2 * (size_t)list.length + 5);
    }
    return hashes;
}

/*
 * Numbers the columns. A child only ever adds columns that come before its own. So if a result
 * needs one of `any_of`, those are put last, and only they become children of the root.
 */
static void order_columns(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                          IdSpan any_of, Root *root)
{
    const uint32_t *counts = baskets->item_counts;
    const uint32_t *hashes = query->target != TARGET_ALL && has_long_basket(baskets)
                                 ? hash_baskets(owner, baskets)
                                 : NULL;
    Keyed *keys = NEW(owner, Keyed, baskets->item_count);
    uint32_t columns = 0;

    for (uint32_t item = 0; item < baskets->item_count; item++) {
        if (counts[item] < query->min_count || is_perfect_at_root(baskets, any_of, item) ||
            conflicts_with_any(query->conflicts, item, query->containing))
            continue;

        bool is_child = any_of.count == 0 || id_set_has(any_of, item);
        uint32_t tie = hashes ? hashes[item] : item;
        keys[columns++] =
            (Keyed){(uint64_t)is_child << 63 | id_pair(INT32_MAX - counts[item], tie), item};
        root->first_child += !is_child;
    }
    sort_keyed(owner, keys, columns);
    root->column_count = columns;
    root->items = NEW(owner, uint32_t, columns);
    root->column_of_item = new_id_map(owner, baskets->item_count);
    for (uint32_t column = 0; column < columns; column++) {
        uint32_t item = keys[column].value;

        root->items[column] = item;
        root->occurrences += counts[item];
        root->column_of_item[item] = column;
    }
    root->columns = view_renumber(owner, baskets, root->column_of_item, columns);
    job_free(owner, hashes);
    job_free(owner, keys);
}

bool root_build(Worker *owner, const Miner *miner, const ItemView *all_baskets, Root *root)
{
    const PatternQuery *query = &miner->query.pattern;
    IdSpan required = query->containing;
    ItemView baskets =
        required.count > 0 ? keep_containing(owner, all_baskets, required) : *all_baskets;

    *root = (Root){.basket_count = baskets.dataset->count,
                   .conflicts = query->conflicts,
                   .prunes_on_host = query->limits_overlap || miner->query.least_area};
    if (root->basket_count < query->min_count || query->min_length > query->max_length ||
        has_conflict(query->conflicts, required))
        return false;

    IdSpan any_of = lacks_any(query, required) ? query->containing_any : (IdSpan){0};
    uint32_t *items = NEW(owner, uint32_t, baskets.item_count);
    uint32_t perfect = 0;
    copy_ids(items, required.ids, required.count);
    for (uint32_t item = 0; item < baskets.item_count; item++)
        if (is_perfect_at_root(&baskets, any_of, item) && !id_set_has(required, item))
            items[required.count + perfect++] = item;
    root->prefix = (Prefix){NULL, items, required.count, perfect, required.count, perfect};
    order_columns(owner, &baskets, query, any_of, root);
    return true;
}
