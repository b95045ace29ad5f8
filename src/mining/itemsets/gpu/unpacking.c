/* The lists travel in chunks, each of which is unpacked while the next is copied. */
#include "mining/itemsets/gpu/unpacking.h"

#include "mining/itemsets/gpu/unpack_kernel.h"

#define FEWEST_CHUNK_ENTRIES 4096
#define MOST_CHUNK_ENTRIES (64 * MEGABYTE)

/* A chunk has at most as many baskets as entries. */
#define BYTES_PER_CHUNK_ENTRY 16

size_t unpacking_bytes(const ItemView *columns)
{
    return columns->dataset->id_count * sizeof(uint32_t) +
           (size_t)FEWEST_CHUNK_ENTRIES * BYTES_PER_CHUNK_ENTRY;
}

size_t unpacking_room(const ItemView *columns)
{
    return MIN(dataset_entries(columns->dataset), MOST_CHUNK_ENTRIES / 2) * BYTES_PER_CHUNK_ENTRY;
}

/* The last basket from `first` on, and before `end`, that starts at or before the entry. */
static size_t basket_at(const Dataset *dataset, size_t first, size_t end, size_t entry)
{
    for (size_t left = end - first; left > 1; left -= left / 2)
        if (dataset_start(dataset, first + left / 2) <= entry)
            first += left / 2;
    return first;
}

void unpack_baskets(Worker *owner, Device *device, const ItemView *columns, UnpackTarget target)
{
    const Dataset *dataset = columns->dataset;
    Column ids = dataset->columns[ITEM_COLUMN];
    size_t before = device->used;
    size_t origin = dataset_start(dataset, 0);
    UnpackLaunch launch = {.id_width = (uint32_t)ids.width,
                           .start_width = (uint32_t)dataset->starts.width,
                           .column_stride = target.column_stride,
                           .word_stride = target.word_stride};

    launch.column_of_id.offset =
        device_place(owner, device, columns->item_of_id, dataset->id_count * sizeof(uint32_t));

    size_t chunk_start = device->used;
    size_t most = MIN(device_room(device) / BYTES_PER_CHUNK_ENTRY, MOST_CHUNK_ENTRIES);
    for (size_t entry = origin; entry < dataset_start(dataset, dataset->count);
         entry += launch.elements) {
        size_t first = basket_at(dataset, 0, dataset->count, entry);
        size_t last =
            basket_at(dataset, first, MIN(first + most, dataset->count), entry + most - 1);

        launch.elements = MIN(dataset_start(dataset, last + 1) - entry, most);
        launch.first_entry = entry;
        launch.first_basket = (uint32_t)first;
        launch.basket_count = (uint32_t)(last + 1 - first);
        launch.target.offset =
            target.place + (target.word_stride ? 0 : (entry - origin) * sizeof(uint32_t));
        launch.ids.offset = device_place_large(owner, device, column_from(ids, entry).data,
                                               launch.elements * ids.width);
        launch.starts.offset =
            device_place_large(owner, device, column_from(dataset->starts, first).data,
                               (launch.basket_count + 1) * dataset->starts.width);
        device_launch(owner, device, &unpack_entry_kernel, &launch);
        device->used = chunk_start;
    }
    device->used = before;
}
