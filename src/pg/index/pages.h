/*
 * The pages of a mine index. All have the server's usual header, their contents up to pd_lower, and
 * a PageTail at the end. New pages are logged whole, and changes as generic WAL records.
 *
 *   block 0          the meta page, which lists the stripes that are live
 *   1, 33, 65, ...   the page map, which tells what has changed in the table; see page_map.h
 *   all others       a stripe's body or its contents, or free
 *
 * A block is free if no live stripe lists it, so a crash can leak none. Only a process that holds
 * at least a vacuum's lock on the table writes stripes, so there is one such writer at a time.
 */
#pragma once

#include "pg/common/compat.h"

#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "base/bytes.h"

/* It covers index/format.h too. */
#define INDEX_FORMAT_VERSION 1

#define META_BLOCK 0
#define MAP_STRIDE 32

typedef enum PageKind {
    PAGE_META = 1,
    PAGE_MAP,
    PAGE_CONTENTS,
    PAGE_BODY,
} PageKind;

/* What a page should be. A stripe's number is never used again once it has been live. */
typedef struct PageName {
    uint32 kind;
    BlockNumber block;
    uint32 stripe; /* 0 for the meta page and the map */
} PageName;

typedef struct PageTail {
    uint64 checksum; /* of the contents; a body's pieces have their own instead */
    PageName name;
    BlockNumber next; /* of a stripe's contents */
    uint32 magic;
    uint32 version;
} PageTail;

#define PAGE_ROOM (BLCKSZ - MAXALIGN(SizeOfPageHeaderData) - sizeof(PageTail))

typedef struct StripeEntry {
    uint32 number;
    BlockNumber first_block; /* of its contents */
    uint64 size;             /* likewise */
    uint64 is_full;          /* it was as large as the memory allowed */
} StripeEntry;

#define MAX_STRIPES (PAGE_ROOM / sizeof(StripeEntry) - 1)

/* The meta page's contents. */
typedef struct Directory {
    uint32 last_stripe; /* the highest number that has been live */
    uint32 map_pages;
    uint64 stripe_count;
    StripeEntry stripes[MAX_STRIPES];
} Directory;

static inline BlockNumber map_block(uint32 map_page)
{
    return META_BLOCK + 1 + map_page * MAP_STRIDE;
}

_Noreturn void fail_as_damaged(Relation index);

Buffer pin_page(Relation index, BlockNumber block);

/* The page with this name, locked, or InvalidBuffer if its block holds any other. */
Buffer lock_page(Relation index, PageName name, int mode);

static inline PageTail *page_tail(Page page)
{
    return (PageTail *)((char *)page + BLCKSZ) - 1;
}

static inline Bytes page_contents(Page page)
{
    return (Bytes){PageGetContents(page),
                   ((PageHeader)page)->pd_lower - MAXALIGN(SizeOfPageHeaderData)};
}

/* The same for what lock_page has returned. It fails unless they match their checksum. */
Bytes checked_contents(Relation index, Buffer buffer);

/* Replaces the contents of a page that is locked exclusively. */
void rewrite_page(Relation index, Buffer buffer, Bytes contents);

/* Writes a page that nobody can be using, and extends the index as far as that needs. */
void write_new_page(Relation index, PageName name, BlockNumber next, Bytes contents);

void create_directory(Relation index, ForkNumber fork);
Directory *read_directory(Relation index);
uint32 count_map_pages(Relation index);
void write_directory(Relation index, const Directory *directory);

/*
 * Tests stop a read or a repack between its steps. Under debug_force's index_pauses, each of these
 * waits for the advisory lock with its number.
 */
typedef enum IndexStep {
    READ_DIRECTORY = 1,
    READ_CONTENTS,
    READ_VISIBILITY,
    READ_PAGE_MAP,
    READ_TABLE,
    REPACK_CHOSEN = 11,
    REPACK_CLAIMED,
    REPACK_READ,
    REPACK_WRITTEN,
    REPACK_PUBLISHED,
} IndexStep;

void step_is_done(IndexStep step);
