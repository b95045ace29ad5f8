/* A hash table that all threads fill at once. */
#include "itemsets/store.h"

#include "base/pool.h"

static void shelve(Worker *worker, void *context, const uint32_t *items, uint32_t length,
                   uint32_t count)
{
    StoreShelf *shelf = &((ItemsetStore *)context)->shelves[worker->index];
    StoredItemset *itemset =
        arena_push(worker, &shelf->storage, sizeof *itemset + length * sizeof *items);

    *itemset = (StoredItemset){count, length};
    copy_ids(itemset->items, items, length);
    VECTOR_PUSH(worker, &shelf->itemsets, itemset);
}

ItemsetSink store_sink(Worker *owner, ItemsetStore *store)
{
    *store = (ItemsetStore){.shelves = NEW_PER_WORKER(owner, StoreShelf)};
    return (ItemsetSink){shelve, store, job_room(owner) / STORED_ITEMSET_BYTES + 1};
}

static void index_shelves(Worker *worker, void *argument, size_t begin, size_t end)
{
    const ItemsetStore *store = argument;

    for (const StoreShelf *shelf = store->shelves + begin; shelf < store->shelves + end; shelf++) {
        for (size_t i = 0; i < shelf->itemsets.count; i++) {
            const StoredItemset *itemset = shelf->itemsets.data[i];

            for (size_t at = hash_memory(itemset->items, itemset->length * sizeof(uint32_t));;
                 at++) {
                const StoredItemset *free_slot = NULL;

                if (atomic_compare_exchange_strong(&store->slots[at & (store->slot_count - 1)],
                                                   &free_slot, itemset))
                    break;
            }
            job_tick(worker, 50);
        }
    }
}

void store_index(Worker *owner, ItemsetStore *store)
{
    for (int i = 0; i < owner->job->threads; i++)
        store->count += store->shelves[i].itemsets.count;
    store->slot_count = power_of_two_from(3 * store->count);
    store->slots = job_alloc_zeroed(owner, store->slot_count, sizeof(StoredItemset *));
    parallel_for(owner, (size_t)owner->job->threads, 1, index_shelves, store);
}

uint32_t store_count(const ItemsetStore *store, const uint32_t *items, uint32_t length)
{
    for (size_t at = hash_memory(items, length * sizeof *items);; at++) {
        const StoredItemset *itemset =
            atomic_load_explicit(&store->slots[at & (store->slot_count - 1)], memory_order_relaxed);

        if (itemset->length == length && compare_ids(itemset->items, length, items, length) == 0)
            return itemset->count;
    }
}
