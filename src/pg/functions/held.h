/*
 * What a shard holds between the round trips of one call. It is freed by CLOSE, by an error, or
 * when the transaction or subtransaction that began it ends. All that a backend holds shares one
 * memory limit.
 */
#pragma once

#include "pg/input/sequences/sequence_source.h"
#include "pg/shards/shipping.h"

#include "mining/counted/answers.h"

typedef struct HeldName {
    uint64_t coordinator;
    uint64_t token;
    uint64_t shard;
    uint64_t role;
} HeldName;

typedef struct Held {
    struct Held *next;
    HeldName name;
    int nesting; /* of the transaction that it belongs to */
    Call call;
    bool is_busy; /* a view that it reads could call mine_shard again */

    SequenceSource source; /* if it is shaped as sequences */
    Sequences sequences;
    bool has_steps; /* it was read as sequences are */
    bool has_sets;  /* it was read as baskets are */
    bool is_shaped;
    ItemView view; /* once the items are selected */
    Shipment shipment;
    const Answerer *answerer;
} Held;

Held *held_create(HeldName name);

/* Returns NULL if there is none. */
Held *held_find(HeldName name);
void held_free(Held *held);
