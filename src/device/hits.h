/* A batch's counts stay on the device, which picks out the few that are high enough: the hits. */
#pragma once

#include "containers/vector.h"
#include "device/device.h"

typedef VECTOR(Hit) HitVector;

/* The pool space that `cells` counts and their selection need. */
size_t tally_bytes(size_t cells);

/* How many cells a batch may have, so that all threads' batches fit the host, or both sides. */
size_t host_cell_limit(Worker *owner, size_t wanted);
size_t tally_cell_limit(Worker *owner, size_t wanted);

/* Replaces `hits` by the cells that reach `min_count`, in order, using what room is left. */
void device_select(Worker *worker, Device *device, PoolOffset counts, size_t cells,
                   uint32_t min_count, HitVector *hits);
