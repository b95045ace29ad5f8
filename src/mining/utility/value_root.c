/* One pass sums up the items, and a second writes each basket as a row of the columns. */
#include "containers/sort.h"
#include "mining/utility/value_node.h"
#include "runtime/threads.h"

#define BASKETS_PER_RANGE 1024

typedef struct ItemSums {
    int64_t value;
    int64_t worth;        /* of the positive lines of its baskets */
    uint32_t last_basket; /* plus 1 */
} ItemSums;

typedef struct RootBuilding {
    const ItemView *baskets;
    LineValues lines;
    IdSpan required;
    ItemSums **sums;          /* per worker */
    uint32_t *column_of_item; /* the required items come first, and no row keeps them */
    uint32_t *columns;
    int64_t *values;
    ValueRow *rows; /* per basket */
} RootBuilding;

static void sum_range(Worker *worker, void *argument, size_t basket, size_t end)
{
    const RootBuilding *building = argument;
    const ItemView *baskets = building->baskets;
    ItemSums **sums = &building->sums[worker->index];

    if (!*sums)
        *sums = NEW_ZEROED(worker, ItemSums, baskets->item_count);
    for (; basket < end; basket++) {
        IdList list = dataset_list(baskets->dataset, basket);
        size_t start = dataset_start(baskets->dataset, basket);
        int64_t worth = 0;

        for (uint32_t i = 0; i < list.length; i++)
            if (baskets->item_of_id[list_id(list, i)] != NO_ID)
                worth += MAX(line_value(building->lines, start + i), 0);
        for (uint32_t i = 0; i < list.length; i++) {
            uint32_t item = baskets->item_of_id[list_id(list, i)];

            if (item == NO_ID)
                continue;

            ItemSums *own = &(*sums)[item];
            *own = (ItemSums){own->value + line_value(building->lines, start + i),
                              own->worth + (own->last_basket != basket + 1) * worth,
                              (uint32_t)basket + 1};
        }
        job_tick(worker, 6 * (size_t)list.length + 5);
    }
}

static ItemSums *sum_items(Worker *owner, RootBuilding *building)
{
    size_t item_count = building->baskets->item_count;
    ItemSums *total = NEW_ZEROED(owner, ItemSums, item_count);

    parallel_for_within(owner, item_count * sizeof *total, building->baskets->dataset->count,
                        BASKETS_PER_RANGE, sum_range, building);
    for (int i = 0; i < owner->job->threads; job_free(owner, building->sums[i++])) {
        for (size_t item = 0; building->sums[i] && item < item_count; item++) {
            total[item].value += building->sums[i][item].value;
            total[item].worth += building->sums[i][item].worth;
        }
    }
    return total;
}

/* If single items are results, the top k reach no lower than the k-th of them. */
static int64_t kth_single_value(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                                const ItemSums *sums)
{
    size_t count = baskets->item_count;

    if (query->top_k == 0 || query->top_k > count || query->min_length > 1 ||
        query->containing.count > 0 || query->containing_any.count > 0 || query->limits_overlap)
        return 0;

    uint64_t *values = NEW(owner, uint64_t, count);
    for (size_t item = 0; item < count; item++)
        values[item] =
            baskets->item_counts[item] >= query->min_count ? MAX(sums[item].value, 0) : 0;

    int64_t value = (int64_t)select_word(owner, values, count, count - query->top_k);
    job_free(owner, values);
    return value;
}

/* The items of which a result needs one come first, so that a result begins with one of them. */
static uint32_t *order_columns(Worker *owner, RootBuilding *building, const ItemSums *sums,
                               IdSpan any_of, ValueNeeds needs)
{
    const ItemView *baskets = building->baskets;
    Keyed *order = NEW(owner, Keyed, baskets->item_count);
    uint32_t *items = NEW(owner, uint32_t, baskets->item_count);
    uint32_t count = 0;

    for (uint32_t item = 0; item < baskets->item_count; item++) {
        if (id_set_has(building->required, item))
            order[count++] = (Keyed){0, item};
        else if (sums[item].worth >= needs.value && baskets->item_counts[item] >= needs.count)
            order[count++] = (Keyed){
                (uint64_t)sums[item].worth | (id_set_has(any_of, item) ? 0 : HIGHEST_BIT), item};
    }
    sort_keyed(owner, order, count);
    building->column_of_item = new_id_map(owner, baskets->item_count);
    for (uint32_t column = 0; column < count; column++)
        building->column_of_item[items[column] = order[column].value] = column;
    job_free(owner, order);
    return items;
}

/* A basket that lacks a required item gets no weight. */
static ValueRow write_row(Worker *worker, const RootBuilding *building, size_t basket,
                          uint64_t *order)
{
    const ItemView *baskets = building->baskets;
    IdList list = dataset_list(baskets->dataset, basket);
    size_t start = dataset_start(baskets->dataset, basket);
    ValueRow row = {building->columns + start, building->values + start};
    uint32_t count = 0;
    uint32_t required = 0;

    for (uint32_t i = 0; i < list.length; i++) {
        uint32_t item = baskets->item_of_id[list_id(list, i)];

        if (item != NO_ID && building->column_of_item[item] != NO_ID)
            order[count++] = id_pair(building->column_of_item[item], i);
    }
    sort_words(worker, order, count);
    for (uint32_t i = 0; i < count;) {
        uint32_t column = (uint32_t)(order[i] >> 32);
        int64_t value = 0;

        for (; i < count && order[i] >> 32 == column; i++)
            value += line_value(building->lines, start + (uint32_t)order[i]);
        if (column < building->required.count) {
            required++;
            row.own += value;
            continue;
        }
        row.columns[row.length] = column;
        row.values[row.length++] = value;
        row.gain += MAX(value, 0);
        row.largest = MAX(value, row.largest);
    }
    row.weight = required == building->required.count;
    job_tick(worker, 20 * (size_t)list.length + 10);
    return row;
}

static void write_range(Worker *worker, void *argument, size_t basket, size_t end)
{
    const RootBuilding *building = argument;
    WordVector order = {0};

    for (; basket < end; basket++)
        building->rows[basket] =
            write_row(worker, building, basket,
                      VECTOR_RESERVE(worker, &order,
                                     dataset_list(building->baskets->dataset, basket).length));
    job_free(worker, order.data);
}

const uint32_t *value_root_build(Worker *owner, const ItemView *baskets, LineValues values,
                                 const PatternQuery *query, ValueNeeds *needs, ValueNode *root)
{
    const Dataset *dataset = baskets->dataset;
    RootBuilding building = {baskets, values, query->containing, NEW_PER_WORKER(owner, ItemSums *)};
    const ItemSums *sums = sum_items(owner, &building);
    int64_t kth_value = kth_single_value(owner, baskets, query, sums);

    needs->value = MAX(needs->value, kth_value);

    const uint32_t *items = order_columns(owner, &building, sums, query->containing_any, *needs);
    job_free(owner, sums);
    building.columns = NEW(owner, uint32_t, dataset_entries(dataset));
    building.values = NEW(owner, int64_t, dataset_entries(dataset));
    building.rows = NEW(owner, ValueRow, dataset->count);
    parallel_for(owner, dataset->count, BASKETS_PER_RANGE, write_range, &building);
    *root = (ValueNode){.items = query->containing, .rows = building.rows, .last_column = NO_ID};
    for (size_t basket = 0; basket < dataset->count; basket++)
        if (building.rows[basket].weight > 0)
            root->rows[root->row_count++] = building.rows[basket];
    return items;
}
