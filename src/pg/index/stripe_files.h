/*
 * Stripes on pages. A body lies on any free blocks. Its contents lie on a chain of others, and
 * begin with the list of the body's blocks: their count in 8 bytes, and then each in 4, padded
 * to 8.
 *
 * A reader takes no lock against a vacuum, which a standby could not honour anyway. So a stripe may
 * be replaced, and its blocks used again, while it is being read. That fails the reader's attempt
 * as damage does, with MINE_BAD_INDEX, and has_lost_stripes tells the two apart.
 */
#pragma once

#include "pg/index/pages.h"

#include "index/stripe.h"
#include "index/writer.h"

/* What all the stripes of a call share. It must outlast the attempt that reads them. */
typedef struct ReadingRoom {
    ScanRoom scans;
    MemoryContext context;
    List *loans[2]; /* pinned buffers */
} ReadingRoom;

/* After an attempt has failed, some loans may not have been ended. */
void end_all_loans(ReadingRoom *room);

/* Whether the index no longer has all the stripes that this earlier directory lists. */
bool has_lost_stripes(Relation index, const Directory *earlier);

typedef struct StripeFile {
    Relation index;
    ReadingRoom *room;
    StripeEntry entry;
    IdSpan body;
    IdVector content_blocks;
    Stripe stripe;
} StripeFile;

/* One for each of the directory's stripes. */
StripeFile *open_stripe_files(Worker *owner, Relation index, const Directory *directory,
                              ReadingRoom *room);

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
