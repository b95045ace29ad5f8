/* Reads and writes stripes. A body's pieces have checksums, so its pages need no other check. */
#include "pg/index/stripe_files.h"

/* Some bytes of a body, and what is to be done with the part of them on each page. */
typedef struct BodyAccess {
    const StripeFile *file;
    uint64_t offset;
    size_t size;
    char *to;         /* if they are to be copied */
    Bytes *fragments; /* else */
    int loan;
} BodyAccess;

static void access_pages(BodyAccess access)
{
    ReadingRoom *room = access.file->room;

    while (access.size > 0) {
        size_t skipped = access.offset % PAGE_ROOM;
        Buffer buffer =
            pin_page(access.file->index, access.file->body.ids[access.offset / PAGE_ROOM]);
        Bytes part = {PageGetContents(BufferGetPage(buffer)) + skipped,
                      Min(access.size, PAGE_ROOM - skipped)};

        if (access.to) {
            access.to = (char *)memcpy(access.to, part.data, part.size) + part.size;
            ReleaseBuffer(buffer);
        } else {
            MemoryContext caller = MemoryContextSwitchTo(room->context);

            room->loans[access.loan] = lappend_int(room->loans[access.loan], buffer);
            MemoryContextSwitchTo(caller);
            *access.fragments++ = part;
        }
        access.offset += part.size;
        access.size -= part.size;
        CHECK_FOR_INTERRUPTS();
    }
}

static _Noreturn void fail_on_stripe(Worker *owner, const StripeFile *file)
{
    job_fail(owner, MINE_BAD_INDEX, RelationGetRelationName(file->index));
}

/* Helpers are at work meanwhile, and must have stopped before an error unwinds their stack. */
static void access_body(Worker *owner, const BodyAccess *access)
{
    uint64_t size = (uint64_t)access->file->body.count * PAGE_ROOM;

    if (access->offset > size || access->size > size - access->offset)
        fail_on_stripe(owner, access->file);
    PG_TRY();
    {
        access_pages(*access);
    }
    PG_CATCH();
    {
        job_halt(owner->job);
        PG_RE_THROW();
    }
    PG_END_TRY();
}

static void read_body(Worker *owner, void *file, uint64_t offset, size_t size, char *to)
{
    access_body(owner, &(BodyAccess){file, offset, size, to});
}

static void lend_body(Worker *owner, void *file, int loan, uint64_t offset, size_t size,
                      Fragments *to)
{
    size_t pages = divide_up(offset % PAGE_ROOM + size, PAGE_ROOM);

    access_body(owner,
                &(BodyAccess){file, offset, size, NULL, VECTOR_EXTEND(owner, to, pages), loan});
}

static void release_buffers(ReadingRoom *room, int loan)
{
    ListCell *cell;

    foreach (cell, room->loans[loan])
        ReleaseBuffer(lfirst_int(cell));
    list_free(room->loans[loan]);
    room->loans[loan] = NIL;
}

static void end_loan(void *file, int loan)
{
    release_buffers(((StripeFile *)file)->room, loan);
}

void end_all_loans(ReadingRoom *room)
{
    release_buffers(room, 0);
    release_buffers(room, 1);
}

/* Two loans together pin about a session's fair share of the buffers. */
static size_t most_lent(Relation index)
{
    return RelationUsesLocalBuffers(index) ? 0 : (size_t)(NBuffers / MaxBackends / 2) * PAGE_ROOM;
}

bool has_lost_stripes(Relation index, const Directory *earlier)
{
    const Directory *now = read_directory(index);

    /* Stripes are only ever taken out, or added at the end. */
    return now->stripe_count < earlier->stripe_count ||
           memcmp(now->stripes, earlier->stripes, earlier->stripe_count * sizeof(StripeEntry)) != 0;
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
        if (!BufferIsValid(buffer))
            fail_on_stripe(owner, file);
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
                              ReadingRoom *room)
{
    StripeFile *files = NEW(owner, StripeFile, directory->stripe_count);

    for (size_t i = 0; i < directory->stripe_count; i++) {
        StripeFile *file = &files[i];

        *file = (StripeFile){index, room, directory->stripes[i]};

        Bytes contents = read_contents(owner, file);
        uint64_t blocks = contents.size >= sizeof blocks ? load_word(contents.data) : UINT64_MAX;
        if (blocks > MaxBlockNumber || block_list_size(blocks) > contents.size)
            fail_as_damaged(index);
        file->body = (IdSpan){(const uint32_t *)(contents.data + sizeof blocks), (uint32_t)blocks};
        contents.data += block_list_size(blocks);
        contents.size -= block_list_size(blocks);
        file->stripe = stripe_open(owner, contents,
                                   (StripeSource){read_body, file, RelationGetRelationName(index),
                                                  most_lent(index), lend_body, end_loan},
                                   &room->scans);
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
