/* Numbers the keys of runs, and moves runs between chunks. */
#include "dataset/partition.h"

#include "runtime/threads.h"

void partition_append(Partition *partition, StoredChunk *chunk)
{
    chunk->next = NULL;
    *(partition->last ? &partition->last->next : &partition->first) = chunk;
    partition->last = chunk;
    partition->runs += chunk->header.count;
    partition->entries += chunk->header.entries;
}

void number_runs(Worker *worker, const DatasetBuilder *builder, const StoredChunk *chunk,
                 Dictionary *keys, uint32_t *lists, uint32_t *lengths)
{
    ChunkReader reader = open_chunk(worker, chunk);
    size_t entry_bytes = entry_bytes_of(builder, chunk);
    bool looks_up = builder->format.has_keys && !chunk->is_numbered;
    size_t entries = 0;

    for (size_t first = 0; first < chunk->header.count; first += STRINGS_AT_ONCE) {
        size_t count = MIN(STRINGS_AT_ONCE, chunk->header.count - first);
        Bytes run_keys[STRINGS_AT_ONCE];

        for (size_t i = 0; i < count; i++) {
            Run run = take_run(&reader, entry_bytes);

            run_keys[i] = run.key;
            entries += lengths[first + i] = run.count;
        }
        if (looks_up)
            dictionary_add_strings(worker, keys, run_keys, count, lists + first);
        for (size_t i = 0; chunk->is_numbered && i < count; i++)
            lists[first + i] = (uint32_t)load_field(run_keys[i].data, sizeof(uint32_t));
    }
    require_sound_chunk(worker, entries == chunk->header.entries && reader.at == reader.end);
    job_tick(worker, 15 * (size_t)chunk->header.count);
}

/* Adds a run to a chunk that has room for it. */
static void append_run(StoredChunk *chunk, Bytes key, Run run, size_t entry_bytes)
{
    char *at = put_number(put_bytes(chunk->bytes + chunk->header.size, key), run.count);

    memcpy(at, run.entries, run.count * entry_bytes);
    chunk->header.size = (uint32_t)(at - chunk->bytes + run.count * entry_bytes);
    chunk->header.count++;
    chunk->header.entries += run.count;
}

static StoredChunk *empty_like(Worker *worker, Arena *arena, const StoredChunk *model, size_t room)
{
    StoredChunk *chunk = arena_push(worker, arena, sizeof *chunk + room);

    *chunk = (StoredChunk){.maps = model->maps, .header = {CHUNK_RUNS, model->header.id_bytes}};
    return chunk;
}

static size_t partition_of_run(const DatasetBuilder *builder, Run run)
{
    return partition_of(hash_memory(run.key.data, run.key.size), builder->partition_count);
}

/*
 * Deals a chunk's runs out to their partitions, in one pass to measure and one to copy. `sizes` is
 * zero before and after.
 */
static void split_chunk(Worker *owner, DatasetBuilder *builder, const StoredChunk *chunk,
                        size_t *sizes, StoredChunk **parts)
{
    size_t entry_bytes = entry_bytes_of(builder, chunk);

    for (ChunkReader reader = open_chunk(owner, chunk); reader.at < reader.end;) {
        const char *begin = reader.at;
        size_t partition = partition_of_run(builder, take_run(&reader, entry_bytes));

        sizes[partition] += (size_t)(reader.at - begin);
    }
    for (size_t i = 0; i < builder->partition_count; sizes[i++] = 0)
        parts[i] = sizes[i] > 0 ? empty_like(owner, &builder->chunks, chunk, sizes[i]) : NULL;
    for (ChunkReader reader = open_chunk(owner, chunk); reader.at < reader.end;) {
        Run run = take_run(&reader, entry_bytes);

        append_run(parts[partition_of_run(builder, run)], run.key, run, entry_bytes);
    }
    for (size_t i = 0; i < builder->partition_count; i++)
        if (parts[i])
            partition_append(&builder->partitions.data[i], parts[i]);
    job_tick(owner, 30 * (size_t)chunk->header.count);
}

void partition_early_runs(Worker *owner, DatasetBuilder *builder)
{
    Partition early = builder->unpartitioned;

    if (!builder->format.has_keys || !early.first)
        return;
    builder->unpartitioned = (Partition){0};
    if (builder->partitions.count == 0) {
        builder->partition_count = 1;
        VECTOR_PUSH(owner, &builder->partitions, early);
        return;
    }

    size_t *sizes = NEW_ZEROED(owner, size_t, builder->partition_count);
    StoredChunk **parts = NEW(owner, StoredChunk *, builder->partition_count);
    for (const StoredChunk *chunk = early.first; chunk; chunk = chunk->next)
        split_chunk(owner, builder, chunk, sizes, parts);
    job_free(owner, sizes);
    job_free(owner, parts);
}

/* The chunk with each key replaced by its number in `keys`. */
static StoredChunk *numbered_copy(Worker *worker, const DatasetBuilder *builder,
                                  const StoredChunk *chunk, Dictionary *keys, IdVector *scratch)
{
    size_t runs = chunk->header.count;
    size_t entry_bytes = entry_bytes_of(builder, chunk);
    uint32_t *lists = VECTOR_RESERVE(worker, scratch, 2 * runs);
    uint32_t *lengths = lists + runs;
    size_t room = 0;

    number_runs(worker, builder, chunk, keys, lists, lengths);
    for (size_t i = 0; i < runs; i++)
        room += 1 + sizeof *lists + (lengths[i] < LONG_NUMBER ? 1 : MOST_NUMBER_BYTES) +
                lengths[i] * entry_bytes;

    StoredChunk *copy = empty_like(worker, &builder->numbered_chunks[worker->index], chunk, room);
    ChunkReader reader = open_chunk(worker, chunk);
    copy->is_numbered = true;
    for (size_t i = 0; i < runs; i++)
        append_run(copy, (Bytes){(const char *)&lists[i], sizeof *lists},
                   take_run(&reader, entry_bytes), entry_bytes);
    return copy;
}

/* Replaces the partition's chunks by numbered ones, so that each key is stored only once. */
static void squeeze_partition(Worker *worker, void *argument, size_t index, size_t end)
{
    const DatasetBuilder *builder = argument;
    Partition *partition = &builder->partitions.data[index];
    StoredChunk *next = partition->first;
    IdVector scratch = {0};

    (void)end;
    *partition = (Partition){.keys = partition->keys};
    for (StoredChunk *chunk; (chunk = next);) {
        next = chunk->next;
        partition_append(partition, chunk->is_numbered ? chunk
                                                       : numbered_copy(worker, builder, chunk,
                                                                       &partition->keys, &scratch));
    }
    job_free(worker, scratch.data);
}

void squeeze_keys(Worker *owner, DatasetBuilder *builder)
{
    assert(builder->partitions.count == builder->partition_count);
    partition_early_runs(owner, builder);
    if (!builder->numbered_chunks)
        builder->numbered_chunks = NEW_PER_WORKER(owner, Arena);
    parallel_for(owner, builder->partitions.count, 1, squeeze_partition, builder);
    arena_free(owner, &builder->chunks);
    builder->chunk_bytes = builder->key_bytes = 0;
}
