/*
 * Stripes on pages. A body lies on any free blocks. Its contents lie on a chain of others, and
 * begin with the list of the body's blocks: their count in 8 bytes, and then each in 4, padded
 * to 8.
 *
 * A reader takes no lock against a vacuum, which a standby could not honour anyway. So a stripe may
 * be replaced, and its blocks used again, while it is being read. The reader sees that from the
 * names of the pages, and its attempt then ends with MINE_ABANDONED.
 */
#pragma once

#include "pg/index/pages.h"

#include "index/stripe.h"
#include "index/writer.h"

typedef struct StripeFile {
    Relation index;
    StripeEntry entry;
    IdSpan body;
    IdVector content_blocks;
    Stripe stripe;
} StripeFile;

/* One for each of the directory's stripes. */
StripeFile *open_stripe_files(Worker *owner, Relation index, const Directory *directory,
                              ScanRoom *room);

/* Hands out the blocks that no live stripe has, the lowest first. */
typedef struct FreeBlocks {
    uint64_t *is_used;
    BlockNumber known; /* those from here on are all free */
    BlockNumber next;
} FreeBlocks;

FreeBlocks find_free_blocks(Worker *owner, Relation index, const StripeFile *files, size_t count);

/* Finishes the writer. The stripe is not live until the directory lists it. */
StripeEntry store_stripe(StripeWriter *writer, Relation index, uint32 number, FreeBlocks *free);

/* Finishes the writer into a stripe that lies in memory alone. */
Stripe hold_stripe(StripeWriter *writer, Relation index, ScanRoom *room);
