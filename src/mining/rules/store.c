/* A hash table that all threads fill at once. */
#include "mining/rules/store.h"

#include "runtime/threads.h"

/* An itemset's work is about the number of its rules. It also notes each item's longest itemset. */
static void store_itemset(Worker *worker, void *context, const Finding *found)
{
    ItemsetStore *store = context;
    StorePart *part = &store->parts[worker->index];
    StoredItemset *itemset =
        arena_push(worker, &part->storage, sizeof *itemset + found->ids.count * sizeof(uint32_t));
    double work = found->ids.count == 2 ? store->limit.work_of_pair : 1;

    for (uint32_t size = 2; size <= MIN(store->limit.consequent_length, found->ids.count / 2);
         size++)
        work *= (double)(found->ids.count - size + 1) / size;
    if ((part->work += work) > store->limit.work_per_thread) {
        store->is_full = true;
        job_poll(worker);
    }
    *itemset = (StoredItemset){found->count, found->ids.count};
    copy_ids(itemset->items, found->ids.ids, found->ids.count);
    VECTOR_PUSH(worker, &part->itemsets, itemset);
    for (uint32_t i = 0; itemset->length > 2 && i < itemset->length; i++) {
        atomic_uint *longest = &store->longest[itemset->items[i]];

        for (unsigned known = *longest; known < itemset->length;)
            atomic_compare_exchange_weak(longest, &known, itemset->length);
    }
}

Sink store_sink(Worker *owner, ItemsetStore *store, size_t item_count, StoreLimit limit)
{
    *store = (ItemsetStore){.parts = NEW_PER_WORKER(owner, StorePart),
                            .longest = NEW_ZEROED(owner, atomic_uint, item_count),
                            .limit = limit};
    return (Sink){store_itemset, store, job_room(owner) / STORED_ITEMSET_BYTES + 1};
}

/* Sparse baskets give mostly pairs that no longer itemset has, and those need no slot. */
static void find_subsets(Worker *worker, void *argument, size_t begin, size_t end)
{
    const ItemsetStore *store = argument;

    for (StorePart *part = store->parts + begin; part < store->parts + end; part++) {
        for (size_t i = 0; i < part->itemsets.count; i++) {
            const StoredItemset *itemset = part->itemsets.data[i];
            uint32_t at = 0;

            while (at < itemset->length && store->longest[itemset->items[at]] > itemset->length)
                at++;
            if (at == itemset->length)
                VECTOR_PUSH(worker, &part->subsets, itemset);
            job_tick(worker, 10);
        }
    }
}

/* Threads claim free slots by compare-and-swap, so the table needs no lock. */
static void index_parts(Worker *worker, void *argument, size_t begin, size_t end)
{
    const ItemsetStore *store = argument;

    for (const StorePart *part = store->parts + begin; part < store->parts + end; part++) {
        for (size_t i = 0; i < part->subsets.count; i++) {
            const StoredItemset *itemset = part->subsets.data[i];

            for (size_t at = hash_memory(itemset->items, itemset->length * sizeof(uint32_t));;
                 at++) {
                const StoredItemset *free_slot = NULL;

                if (atomic_compare_exchange_strong(&store->slots[at & (store->slot_count - 1)],
                                                   &free_slot, itemset))
                    break;
            }
            job_tick(worker, 50);
        }
        job_free(worker, part->subsets.data);
    }
}

void store_index(Worker *owner, ItemsetStore *store)
{
    size_t subsets = 0;

    parallel_for(owner, (size_t)owner->job->threads, 1, find_subsets, store);
    for (int i = 0; i < owner->job->threads; i++) {
        store->count += store->parts[i].itemsets.count;
        subsets += store->parts[i].subsets.count;
    }
    store->slot_count = power_of_two_from(3 * subsets);
    store->slots = job_alloc_zeroed(owner, store->slot_count, sizeof(StoredItemset *));
    parallel_for(owner, (size_t)owner->job->threads, 1, index_parts, store);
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
