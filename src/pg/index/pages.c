/* Reads and writes single pages, and the directory. */
#include "pg/index/pages.h"

#include "access/generic_xlog.h"
#include "access/xloginsert.h"
#include "storage/lock.h"

#include "index/format.h"
#include "pg/common/errors.h"
#include "pg/common/settings.h"

/* "mine" */
#define INDEX_MAGIC 0x656E696D

void fail_as_damaged(Relation index)
{
    fail_on_damaged_index(RelationGetRelationName(index));
}

static bool is_named(Relation index, Page page, PageName name)
{
    const PageTail *tail = page_tail(page);
    size_t lower = ((PageHeader)page)->pd_lower;

    if (tail->magic != INDEX_MAGIC)
        return false;
    if (tail->version != INDEX_FORMAT_VERSION)
        FAIL(ERRCODE_INDEX_CORRUPTED, "REINDEX it.",
             "index \"%s\" has format version %u, but this pg_mine reads version %d",
             RelationGetRelationName(index), tail->version, INDEX_FORMAT_VERSION);
    return memcmp(&tail->name, &name, sizeof name) == 0 &&
           lower >= MAXALIGN(SizeOfPageHeaderData) && page_contents(page).size <= PAGE_ROOM;
}

/* The server itself refuses a block that is missing, or whose header or checksum is wrong. */
static void advise_reindex(void *unused)
{
    if (geterrcode() == ERRCODE_DATA_CORRUPTED)
        errhint("REINDEX it.");
}

Buffer pin_page(Relation index, BlockNumber block)
{
    ErrorContextCallback callback = {error_context_stack, advise_reindex};

    if (block == P_NEW)
        fail_as_damaged(index);
    error_context_stack = &callback;
    Buffer buffer = ReadBuffer(index, block);
    error_context_stack = callback.previous;
    return buffer;
}

Buffer lock_page(Relation index, PageName name, int mode)
{
    Buffer buffer = pin_page(index, name.block);

    LockBuffer(buffer, mode);
    if (is_named(index, BufferGetPage(buffer), name))
        return buffer;
    UnlockReleaseBuffer(buffer);
    return InvalidBuffer;
}

Bytes checked_contents(Relation index, Buffer buffer)
{
    if (!BufferIsValid(buffer))
        fail_as_damaged(index);

    Bytes contents = page_contents(BufferGetPage(buffer));
    if (checksum_of(contents.data, contents.size) != page_tail(BufferGetPage(buffer))->checksum)
        fail_as_damaged(index);
    return contents;
}

static void fill_page(Page page, PageName name, BlockNumber next, Bytes contents)
{
    ((PageHeader)page)->pd_lower = MAXALIGN(SizeOfPageHeaderData) + contents.size;
    memcpy(PageGetContents(page), contents.data, contents.size);
    *page_tail(page) =
        (PageTail){name.kind == PAGE_BODY ? 0 : checksum_of(contents.data, contents.size), name,
                   next, INDEX_MAGIC, INDEX_FORMAT_VERSION};
}

void rewrite_page(Relation index, Buffer buffer, Bytes contents)
{
    GenericXLogState *record = GenericXLogStart(index);
    Page page = GenericXLogRegisterBuffer(record, buffer, 0);

    fill_page(page, page_tail(page)->name, page_tail(page)->next, contents);
    GenericXLogFinish(record);
}

static void write_in_fork(Relation index, ForkNumber fork, PageName name, BlockNumber next,
                          Bytes contents)
{
    for (BlockNumber count = RelationGetNumberOfBlocksInFork(index, fork); count <= name.block;
         count++)
        ReleaseBuffer(ReadBufferExtended(index, fork, P_NEW, RBM_NORMAL, NULL));

    Buffer buffer = ReadBufferExtended(index, fork, name.block, RBM_ZERO_AND_LOCK, NULL);
    START_CRIT_SECTION();
    PageInit(BufferGetPage(buffer), BLCKSZ, sizeof(PageTail));
    fill_page(BufferGetPage(buffer), name, next, contents);
    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(index) || fork == INIT_FORKNUM)
        log_newpage_buffer(buffer, true);
    END_CRIT_SECTION();
    UnlockReleaseBuffer(buffer);
}

void write_new_page(Relation index, PageName name, BlockNumber next, Bytes contents)
{
    write_in_fork(index, MAIN_FORKNUM, name, next, contents);
}

static const PageName meta_name = {PAGE_META, META_BLOCK};

static Bytes used_part(const Directory *directory)
{
    return (Bytes){(const char *)directory,
                   offsetof(Directory, stripes) + directory->stripe_count * sizeof(StripeEntry)};
}

void create_directory(Relation index, ForkNumber fork)
{
    write_in_fork(index, fork, meta_name, InvalidBlockNumber, used_part(&(Directory){0}));
}

Directory *read_directory(Relation index)
{
    Directory *directory = palloc(sizeof *directory);
    Buffer buffer = lock_page(index, meta_name, BUFFER_LOCK_SHARE);
    Bytes contents = checked_contents(index, buffer);

    directory->stripe_count = 0;
    memcpy(directory, contents.data, Min(contents.size, sizeof *directory));
    UnlockReleaseBuffer(buffer);
    if (directory->stripe_count > MAX_STRIPES || used_part(directory).size != contents.size)
        fail_as_damaged(index);
    return directory;
}

uint32 count_map_pages(Relation index)
{
    Buffer buffer = lock_page(index, meta_name, BUFFER_LOCK_SHARE);
    uint32 count = ((const Directory *)checked_contents(index, buffer).data)->map_pages;

    UnlockReleaseBuffer(buffer);
    return count;
}

void write_directory(Relation index, const Directory *directory)
{
    Buffer buffer = lock_page(index, meta_name, BUFFER_LOCK_EXCLUSIVE);

    checked_contents(index, buffer);
    rewrite_page(index, buffer, used_part(directory));
    UnlockReleaseBuffer(buffer);
}

void step_is_done(IndexStep step)
{
    LOCKTAG tag;

    if (!index_steps_pause())
        return;
    SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, step, 1);
    LockAcquire(&tag, ShareLock, false, false);
    LockRelease(&tag, ShareLock, false);
}
