/* A page is copied under its lock, so no thread of a job ever looks into a shared buffer. */
#include "pg/index/stripe_files.h"

/* Returns false at the first page that is not the stripe's. */
static bool copy_body(const StripeFile *file, uint64_t offset, size_t size, char *to)
{
    while (size > 0) {
        size_t skipped = offset % PAGE_ROOM;
        size_t copied = Min(size, PAGE_ROOM - skipped);
        PageName name = {PAGE_BODY, file->body.ids[offset / PAGE_ROOM], file->entry.number};
        Buffer buffer = lock_page(file->index, name, BUFFER_LOCK_SHARE);

        if (!BufferIsValid(buffer))
            return false;
        memcpy(to, PageGetContents(BufferGetPage(buffer)) + skipped, copied);
        UnlockReleaseBuffer(buffer);
        offset += copied;
        size -= copied;
        to += copied;
        CHECK_FOR_INTERRUPTS();
    }
    return true;
}

/* A page that is not as the stripe says is damaged, unless the stripe has been replaced by now. */
static void require_replaced(const StripeFile *file)
{
    const Directory *directory = read_directory(file->index);

    for (size_t i = 0; i < directory->stripe_count; i++)
        if (directory->stripes[i].number == file->entry.number)
            fail_as_damaged(file->index);
}

static _Noreturn void abandon(Worker *owner)
{
    job_fail(owner, MINE_ABANDONED, "a vacuum replaced a part of it during the call");
}

/* Helpers are at work meanwhile, and must have stopped before an error unwinds their stack. */
static void read_body(Worker *owner, void *context, uint64_t offset, size_t size, char *to)
{
    const StripeFile *file = context;
    uint64_t room = (uint64_t)file->body.count * PAGE_ROOM;
    volatile bool is_whole = false;

    if (offset > room || size > room - offset)
        job_fail(owner, MINE_BAD_INDEX, RelationGetRelationName(file->index));
    PG_TRY();
    {
        is_whole = copy_body(file, offset, size, to);
        if (!is_whole)
            require_replaced(file);
    }
    PG_CATCH();
    {
        job_halt(owner->job);
        PG_RE_THROW();
    }
    PG_END_TRY();
    if (!is_whole)
        abandon(owner);
}

static Bytes read_contents(Worker *owner, StripeFile *file)
{
    char *contents = NEW(owner, char, file->entry.size);
    BlockNumber block = file->entry.first_block;

    for (uint64_t done = 0; done < file->entry.size; done += PAGE_ROOM) {
        size_t size = Min(file->entry.size - done, PAGE_ROOM);

        VECTOR_PUSH(owner, &file->content_blocks, block);

        Buffer buffer = lock_page(file->index, (PageName){PAGE_CONTENTS, block, file->entry.number},
                                  BUFFER_LOCK_SHARE);
        if (!BufferIsValid(buffer)) {
            require_replaced(file);
            abandon(owner);
        }
        if (checked_contents(file->index, buffer).size != size)
            fail_as_damaged(file->index);
        memcpy(contents + done, PageGetContents(BufferGetPage(buffer)), size);
        block = page_tail(BufferGetPage(buffer))->next;
        UnlockReleaseBuffer(buffer);
        job_tick(owner, PAGE_ROOM);
    }
    return (Bytes){contents, file->entry.size};
}

static size_t block_list_size(uint64_t count)
{
    return sizeof count + MAXALIGN(count * sizeof(BlockNumber));
}

StripeFile *open_stripe_files(Worker *owner, Relation index, const Directory *directory,
                              ScanRoom *room)
{
    StripeFile *files = NEW(owner, StripeFile, directory->stripe_count);

    for (size_t i = 0; i < directory->stripe_count; i++) {
        StripeFile *file = &files[i];

        *file = (StripeFile){index, directory->stripes[i]};

        Bytes contents = read_contents(owner, file);
        uint64_t blocks = contents.size >= sizeof blocks ? load_word(contents.data) : UINT64_MAX;
        if (blocks > MaxBlockNumber || block_list_size(blocks) > contents.size)
            fail_as_damaged(index);
        file->body = (IdSpan){(const uint32_t *)(contents.data + sizeof blocks), (uint32_t)blocks};
        contents.data += block_list_size(blocks);
        contents.size -= block_list_size(blocks);
        file->stripe = stripe_open(
            owner, contents, (StripeSource){read_body, file, RelationGetRelationName(index)}, room);
    }
    return files;
}

static void mark_used(FreeBlocks *free, Relation index, const uint32_t *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (blocks[i] >= free->known)
            fail_as_damaged(index);
        set_bit(free->is_used, blocks[i]);
    }
}

FreeBlocks find_free_blocks(Worker *owner, Relation index, const StripeFile *files, size_t count)
{
    BlockNumber known = RelationGetNumberOfBlocks(index);
    FreeBlocks free = {NEW_ZEROED(owner, uint64_t, words_for(known)), known, META_BLOCK + 1};

    for (const StripeFile *file = files; file < files + count; file++) {
        mark_used(&free, index, file->body.ids, file->body.count);
        mark_used(&free, index, file->content_blocks.data, file->content_blocks.count);
    }
    return free;
}

static BlockNumber take_block(FreeBlocks *free)
{
    while (free->next % MAP_STRIDE == map_block(0) ||
           (free->next < free->known && test_bit(free->is_used, free->next)))
        free->next++;
    return free->next++;
}

typedef struct Storing {
    Relation index;
    uint32 number;
    FreeBlocks *free;
    IdVector blocks;
    size_t filled;
    char page[PAGE_ROOM];
} Storing;

static void flush_body(Worker *owner, Storing *storing)
{
    BlockNumber block = take_block(storing->free);

    VECTOR_PUSH(owner, &storing->blocks, block);
    write_new_page(storing->index, (PageName){PAGE_BODY, block, storing->number},
                   InvalidBlockNumber, (Bytes){storing->page, storing->filled});
    storing->filled = 0;
    delay_vacuum();
}

static void append_to_pages(Worker *owner, void *context, const char *bytes, size_t size)
{
    Storing *storing = context;

    for (size_t copied; size > 0; bytes += copied, size -= copied) {
        copied = Min(size, PAGE_ROOM - storing->filled);
        memcpy(storing->page + storing->filled, bytes, copied);
        storing->filled += copied;
        if (storing->filled == PAGE_ROOM)
            flush_body(owner, storing);
    }
}

StripeEntry store_stripe(StripeWriter *writer, Relation index, uint32 number, FreeBlocks *free)
{
    Worker *owner = writer->owner;
    Storing storing = {index, number, free};
    ByteVector contents = writer_finish(writer, (StripeSink){append_to_pages, &storing});

    if (storing.filled > 0)
        flush_body(owner, &storing);

    uint64_t count = storing.blocks.count;
    StripeEntry entry = {number, take_block(free), block_list_size(count) + contents.count};
    char *all = NEW_ZEROED(owner, char, entry.size);
    memcpy(all, &count, sizeof count);
    copy_ids((uint32_t *)(all + sizeof count), storing.blocks.data, count);
    memcpy(all + block_list_size(count), contents.data, contents.count);

    BlockNumber block = entry.first_block;
    for (uint64_t done = 0; done < entry.size; done += PAGE_ROOM) {
        BlockNumber next = done + PAGE_ROOM < entry.size ? take_block(free) : InvalidBlockNumber;

        write_new_page(index, (PageName){PAGE_CONTENTS, block, number}, next,
                       (Bytes){all + done, Min(entry.size - done, PAGE_ROOM)});
        block = next;
        delay_vacuum();
    }
    job_free(owner, all);
    job_free(owner, contents.data);
    job_free(owner, storing.blocks.data);
    return entry;
}

static void append_in_memory(Worker *owner, void *body, const char *bytes, size_t size)
{
    memcpy(VECTOR_EXTEND(owner, (ByteVector *)body, size), bytes, size);
}

static void read_in_memory(Worker *owner, void *body, uint64_t offset, size_t size, char *to)
{
    if (size > 0)
        memcpy(to, (const char *)body + offset, size);
}

Stripe hold_stripe(StripeWriter *writer, Relation index, ScanRoom *room)
{
    ByteVector body = {0};
    ByteVector contents = writer_finish(writer, (StripeSink){append_in_memory, &body});

    return stripe_open(writer->owner, (Bytes){contents.data, contents.count},
                       (StripeSource){read_in_memory, body.data, RelationGetRelationName(index)},
                       room);
}
