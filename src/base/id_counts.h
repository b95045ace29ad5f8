/* How many baskets or sequences hold each id, and which ids can matter. */
#ifndef PG_MINE_ID_COUNTS_H
#define PG_MINE_ID_COUNTS_H

#include "base/id_list.h"
#include "base/pattern.h"

/* With `as_sets`, repeated ids and NO_ID are also removed from the lists, in any order. */
uint32_t *count_ids(Worker *owner, IdList *const *lists, size_t list_count, size_t id_count,
                    bool as_sets);

/* If single items are results, the k-th of them is as far down as the top k can reach. */
uint32_t kth_largest_count(Worker *owner, const uint32_t *counts, size_t id_count, uint64_t k);

#endif
