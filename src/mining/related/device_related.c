/*
 * Related items on GPUs. Every device gets all baskets, and has a table of counts for each item of
 * a batch. It sends back only the partners that may be among the k best. While one thread ranks
 * those, another has the device.
 */
#include "containers/sort.h"
#include "device/device.h"
#include "mining/related/kernels.h"
#include "mining/related/ranking.h"
#include "runtime/threads.h"

#define ENTRIES_PER_LAUNCH (64 * MEGABYTE)
#define MOST_BATCH_BYTES (512 * MEGABYTE)
#define MOST_BATCH_PAIRS (64 * MEGABYTE)
#define FEWEST_BATCHES 4

/* With so many lanes for each of the k, few of the best share one, and the floor is tight. */
#define LANES_PER_PARTNER 4
#define FEWEST_LANES 128
#define MOST_LANES 2048

RELATED_KERNELS(DEFINE_ELEMENTWISE)

typedef struct Batch {
    uint32_t first_table;
    uint32_t table_count;
    size_t tids;
    size_t words;
    size_t partners; /* at most */
    size_t pairs;
    size_t bytes;
} Batch;

typedef struct BatchScratch {
    _Alignas(CACHE_LINE) VECTOR(SiftedPartner) sifted;
    VECTOR(Keyed) order;
    Ranking ranking;
} BatchScratch;

typedef struct DeviceSearch {
    const RelatedSearch *common;
    RelatedLaunch *resident; /* per device */
    VECTOR(PartnerTable) tables;
    VECTOR(Batch) batches;
    BatchScratch *scratch; /* per worker */
} DeviceSearch;

/* A hashed table is at most half full. */
static PartnerTable table_for(size_t id_count, uint64_t pairs)
{
    bool is_hashed = 4 * pairs < id_count;

    return (PartnerTable){.slots = (uint32_t)(is_hashed ? 2 * pairs + 1 : id_count),
                          .is_hashed = is_hashed};
}

static size_t table_words(PartnerTable table)
{
    return (size_t)table.slots << table.is_hashed;
}

static size_t table_bytes(size_t id_count, uint64_t pairs, size_t lanes)
{
    return sizeof(PartnerTable) + table_words(table_for(id_count, pairs)) * sizeof(uint32_t) +
           (lanes + 1) * sizeof(Partner) + MIN(pairs, id_count) * sizeof(SiftedPartner);
}

/* Returns where each id's baskets begin, and at the end how many there are in all. */
static uint32_t *place_tids(Worker *owner, const ItemView *ranked)
{
    const Dataset *dataset = ranked->dataset;
    uint32_t *firsts = new_id_map(owner, dataset->id_count + 1);
    uint32_t total = view_occurrences(owner, ranked);

    for (uint32_t id = 0, next = 0; id < dataset->id_count; id++) {
        if (ranked->item_of_id[id] == NO_ID || dataset->id_counts[id] == 0)
            continue;
        firsts[id] = next;
        next += dataset->id_counts[id];
    }
    firsts[dataset->id_count] = total;
    return firsts;
}

static void list_tids(Worker *owner, Device *device, const ItemView *baskets,
                      const uint32_t *firsts, RelatedLaunch *launch)
{
    const Dataset *dataset = baskets->dataset;
    size_t entries = dataset_start(dataset, dataset->count);
    size_t id_bytes = dataset->id_count * sizeof(uint32_t);

    launch->ids.offset = device_place_large(owner, device, dataset->columns[ITEM_COLUMN].data,
                                            entries * launch->id_width);
    launch->starts.offset = device_place_large(owner, device, dataset->starts.data,
                                               (dataset->count + 1) * launch->start_width);
    launch->item_of_id.offset = device_place(owner, device, baskets->item_of_id, id_bytes);
    launch->id_counts.offset = device_place(owner, device, dataset->id_counts, id_bytes);
    launch->cursors.offset = device_place(owner, device, firsts, id_bytes);
    launch->pair_counts.offset = device_take_zeroed(owner, device, 2 * id_bytes);
    launch->tids.offset = device_take(owner, device, firsts[dataset->id_count] * sizeof(uint32_t));
    for (launch->first_entry = 0; launch->first_entry < entries;
         launch->first_entry += launch->elements) {
        launch->elements = MIN(entries - launch->first_entry, ENTRIES_PER_LAUNCH);
        device_launch(owner, device, &list_holder_kernel, launch);
    }
}

static void plan_batches(Worker *owner, DeviceSearch *search, const uint32_t *firsts,
                         size_t batch_bytes)
{
    const Dataset *dataset = search->common->baskets->dataset;
    uint64_t *pairs = NEW(owner, uint64_t, dataset->id_count);
    Batch *batch = NULL;

    device_fetch(owner, owner->job->devices, pairs, search->resident->pair_counts.offset,
                 dataset->id_count * sizeof *pairs);
    for (uint32_t id = 0; id < dataset->id_count; id++) {
        if (firsts[id] == NO_ID)
            continue;

        PartnerTable table = table_for(dataset->id_count, pairs[id]);
        size_t bytes = table_bytes(dataset->id_count, pairs[id], search->resident->lanes);
        if (!batch || batch->bytes + bytes > batch_bytes ||
            batch->pairs + pairs[id] > MOST_BATCH_PAIRS) {
            batch = VECTOR_EXTEND(owner, &search->batches, 1);
            *batch = (Batch){(uint32_t)search->tables.count};
        }
        table.id = id;
        table.first_holder = firsts[id];
        table.first_word = (uint32_t)batch->words;
        VECTOR_PUSH(owner, &search->tables, table);
        batch->table_count++;
        batch->tids += dataset->id_counts[id];
        batch->words += table_words(table);
        batch->partners += MIN(pairs[id], dataset->id_count);
        batch->pairs += pairs[id];
        batch->bytes += bytes;
        job_tick(owner, 20);
    }
    job_free(owner, pairs);
}

static void sift_batch(Worker *worker, const DeviceSearch *search, const Batch *batch,
                       BatchScratch *own)
{
    Device *device = device_acquire(worker);
    RelatedLaunch launch = search->resident[device->index];
    size_t lanes = (size_t)batch->table_count * launch.lanes;
    uint32_t count;

    launch.table_count = batch->table_count;
    launch.tables.offset = device_place(worker, device, search->tables.data + batch->first_table,
                                        batch->table_count * sizeof(PartnerTable));
    launch.words.offset = device_take_zeroed(worker, device, batch->words * sizeof(uint32_t));
    launch.lane_bests.offset = device_take(worker, device, lanes * sizeof(Partner));
    launch.floors.offset = device_take_zeroed(worker, device, batch->table_count * sizeof(Partner));
    launch.sifted.offset = device_take(worker, device, batch->partners * sizeof(SiftedPartner));
    launch.sifted_count.offset = device_take_zeroed(worker, device, sizeof count);
    launch.elements = batch->tids;
    device_launch(worker, device, &tally_partners_kernel, &launch);
    launch.elements = lanes;
    device_launch(worker, device, &find_lane_best_kernel, &launch);
    device_launch(worker, device, &find_partner_floor_kernel, &launch);
    device_launch(worker, device, &sift_partners_kernel, &launch);
    device_fetch(worker, device, &count, launch.sifted_count.offset, sizeof count);
    device_fetch(worker, device, VECTOR_RESERVE(worker, &own->sifted, count), launch.sifted.offset,
                 count * sizeof(SiftedPartner));
    own->sifted.count = count;
    device_release(worker, device);
}

static void run_batch(Worker *worker, void *argument, size_t index, size_t end)
{
    const DeviceSearch *search = argument;
    const Batch *batch = &search->batches.data[index];
    const PartnerTable *tables = search->tables.data + batch->first_table;
    BatchScratch *own = &search->scratch[worker->index];

    (void)end;
    sift_batch(worker, search, batch, own);

    const SiftedPartner *sifted = own->sifted.data;
    size_t count = own->sifted.count;
    Keyed *order = VECTOR_RESERVE(worker, &own->order, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (Keyed){sifted[i].table, i};
    sort_keyed(worker, order, count);
    for (size_t i = 0; i < count; i++) {
        SiftedPartner partner = sifted[order[i].value];

        ranking_offer(worker, search->common, &own->ranking, partner.id, partner.count);
        if (i + 1 == count || order[i + 1].key != partner.table)
            ranking_report(worker, search->common, &own->ranking,
                           search->common->baskets->item_of_id[tables[partner.table].id]);
    }
    job_step_done(worker->job);
}

/* As large as the devices and the host can afford, but with room for any one table. */
static size_t size_batches(Worker *owner, const ItemView *ranked, size_t lanes,
                           size_t resident_bytes)
{
    size_t id_count = ranked->dataset->id_count;
    size_t largest = table_bytes(id_count, id_count, lanes);
    size_t limit = devices_limit(owner->job);
    size_t room = MIN(limit - MIN(limit, resident_bytes + 2 * POOL_SLACK), job_room(owner) / 4);

    return MAX(largest,
               MIN(MIN(room, MOST_BATCH_BYTES), ranked->item_count * largest / FEWEST_BATCHES));
}

void related_on_devices(Worker *owner, void *argument)
{
    Job *job = owner->job;
    const RelatedSearch *common = argument;
    const RelatedQuery *query = common->query;
    const Dataset *dataset = common->baskets->dataset;
    const uint32_t *firsts = place_tids(owner, &common->ranked);
    RelatedLaunch launch = {.id_width = (uint32_t)dataset->columns[ITEM_COLUMN].width,
                            .start_width = (uint32_t)dataset->starts.width,
                            .basket_count = (uint32_t)dataset->count,
                            .rank_by = query->rank_by,
                            .k = query->k,
                            .min_count = query->min_count,
                            .lanes = (uint32_t)MIN(CLAMP(LANES_PER_PARTNER * (size_t)query->k,
                                                         FEWEST_LANES, MOST_LANES),
                                                   divide_up(dataset->id_count, 2))};
    size_t resident_bytes = dataset_start(dataset, dataset->count) * launch.id_width +
                            (dataset->count + 1) * launch.start_width +
                            (5 * dataset->id_count + firsts[dataset->id_count]) * sizeof(uint32_t);
    size_t batch_bytes = size_batches(owner, &common->ranked, launch.lanes, resident_bytes);
    DeviceSearch search = {common, NEW(owner, RelatedLaunch, job->device_count),
                           .scratch = NEW_PER_WORKER(owner, BatchScratch)};

    job_name_algorithm(owner, "tallies by item");
    devices_reserve(owner, resident_bytes + batch_bytes);
    for (int i = 0; i < job->device_count; i++) {
        search.resident[i] = launch;
        list_tids(owner, &job->devices[i], common->baskets, firsts, &search.resident[i]);
    }
    plan_batches(owner, &search, firsts, batch_bytes);
    job_begin_steps(job, search.batches.count);
    parallel_for(owner, search.batches.count, 1, run_batch, &search);
}
