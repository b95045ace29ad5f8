/* The table has each sender's rows together, in the order in which that sent them. */
#include "pg/reader/chunk_store.h"

/* Slabs grow with their column up to this size, which gets huge pages. */
#define LARGEST_SLAB (2 * HUGE_PAGE - 4 * KILOBYTE)

ChunkStore chunk_store_create(Workspace space, size_t column_count)
{
    return (ChunkStore){space, NEW_ZEROED(space.owner, StoredColumn, column_count),
                        job_room(space.owner) / 2};
}

static size_t next_slab_bytes(const StoredColumn *column, size_t size)
{
    return size <= column->slab_room ? 0 : MAX(size, MIN(column->held_bytes / 2, LARGEST_SLAB));
}

static char *take_room(Worker *owner, StoredColumn *column, size_t size)
{
    size_t slab_bytes = next_slab_bytes(column, size);

    if (slab_bytes > 0) {
        VECTOR_PUSH(owner, &column->slabs, column->slab_top = NEW(owner, char, slab_bytes));
        column->slab_room = slab_bytes;
    }
    column->held_bytes += size;
    column->slab_room -= size;
    column->slab_top += size;
    return column->slab_top - size;
}

static void spill(ChunkStore *store, ChunkPlace *place, const char *bytes, size_t size)
{
    MemoryContext caller = MemoryContextSwitchTo(store->space.context);

    if (!store->file)
        store->file = BufFileCreateTemp(false);
    BufFileTell(store->file, &place->file_number, &place->offset);
    BufFileWrite(store->file, (char *)bytes, size);
    MemoryContextSwitchTo(caller);
}

void chunk_store_take(ChunkStore *store, uint32_t sender, ChunkHeader header, const char *bytes)
{
    Worker *owner = store->space.owner;
    StoredColumn *column = &store->columns[header.place];
    size_t size = MAXALIGN(header.size);
    size_t slab_bytes = next_slab_bytes(column, size);
    ColumnChunk chunk = {header};
    ChunkPlace place = {sender};

    while (store->sender_rows.count <= sender)
        VECTOR_PUSH(owner, &store->sender_rows, 0);
    if (header.place == 0) {
        store->sender_rows.data[sender] += header.count;
        store->row_count += header.count;
    }
    if (store->row_count > INT32_MAX)
        job_fail(owner, MINE_SIZE_LIMIT, "A wide table may have at most 2147483647 rows.");
    if (slab_bytes <= store->room) {
        store->room -= slab_bytes;
        chunk.bytes = memcpy(take_room(owner, column, size), bytes, header.size);
    } else {
        spill(store, &place, bytes, header.size);
        column->spilled_bytes += size;
    }
    VECTOR_PUSH(owner, &column->chunks, chunk);
    VECTOR_PUSH(owner, &column->places, place);
}

static const char *read_back(ChunkStore *store, StoredColumn *column, ChunkPlace place, size_t size)
{
    char *bytes = take_room(store->space.owner, column, MAXALIGN(size));

    if (BufFileSeek(store->file, place.file_number, place.offset, SEEK_SET) != 0 ||
        BufFileRead(store->file, bytes, size) != size)
        FAIL(ERRCODE_IO_ERROR, "Check the disk that holds the server's temporary files.",
             "could not read the source's rows back from a temporary file");
    job_tick(store->space.owner, size);
    return bytes;
}

PackedColumn chunk_store_load(ChunkStore *store, size_t index)
{
    Worker *owner = store->space.owner;
    StoredColumn *column = &store->columns[index];
    uint32_t *next_rows = NEW_ZEROED(owner, uint32_t, store->sender_rows.count);

    for (size_t sender = 1; sender < store->sender_rows.count; sender++)
        next_rows[sender] = next_rows[sender - 1] + (uint32_t)store->sender_rows.data[sender - 1];
    for (size_t i = 0; i < column->chunks.count; i++) {
        ColumnChunk *chunk = &column->chunks.data[i];
        ChunkPlace place = column->places.data[i];

        chunk->first_row = next_rows[place.sender];
        next_rows[place.sender] += chunk->header.count;
        if (!chunk->bytes)
            chunk->bytes = read_back(store, column, place, chunk->header.size);
    }
    job_free(owner, next_rows);
    return (PackedColumn){column->chunks.data, column->chunks.count, (uint32_t)store->row_count};
}

void chunk_store_drop(Worker *worker, ChunkStore *store, size_t index)
{
    StoredColumn *column = &store->columns[index];

    for (size_t i = 0; i < column->slabs.count; i++, job_tick(worker, 1000))
        job_free(worker, column->slabs.data[i]);
    job_free(worker, column->slabs.data);
    job_free(worker, column->chunks.data);
    job_free(worker, column->places.data);
}

void chunk_store_close(ChunkStore *store)
{
    if (store->file)
        BufFileClose(store->file);
}
