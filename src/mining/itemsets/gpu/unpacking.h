/* Sends baskets to a device as they are packed. It maps their ids to columns itself. */
#pragma once

#include "dataset/view.h"
#include "device/device.h"

/*
 * Where the baskets go: into zeroed bitmaps with these strides, or with strides of 0 into entries.
 */
typedef struct UnpackTarget {
    PoolOffset place;
    size_t column_stride;
    size_t word_stride;
} UnpackTarget;

/* The least room that unpacking needs meanwhile. And the room in which it is fastest. */
size_t unpacking_bytes(const ItemView *columns);
size_t unpacking_room(const ItemView *columns);

void unpack_baskets(Worker *owner, Device *device, const ItemView *columns, UnpackTarget target);
