/* A packer's buffers, and the chunks of dictionary values that it sends among those of runs. */
#include "dataset/packer.h"

/* New values wait until there are this many, and go in chunks of about this size. */
#define VALUES_PER_CHUNK 256
#define VALUE_CHUNK_BYTES (16 * KILOBYTE)

/* A source that was expected to be small is partitioned once this much of it has been sent. */
#define PARTITIONED_FROM_BYTES (2 * MEGABYTE)

static void require_chunk_size(Worker *worker, size_t bytes)
{
    if (bytes > MAX_CHUNK_BYTES)
        job_fail(worker, MINE_SIZE_LIMIT, "One row may take at most 1000 MB once it is packed.");
}

static void send_chunk(const Packer *packer, ChunkHeader header, const char *bytes)
{
    packer->sink.take(packer->worker, packer->sink.context, header, bytes);
    job_tick(packer->worker, 10 * (size_t)header.count + 2 * (size_t)header.entries);
}

static Bytes dictionary_value(const Dictionary *dictionary, Coding coding, uint32_t id)
{
    if (coding == CODING_WORDS)
        return (Bytes){(const char *)&dictionary->words.data[id], sizeof(uint64_t)};
    return (Bytes){dictionary->strings.data[id]->bytes, dictionary->strings.data[id]->size};
}

/* Sends the values that a column's dictionary has gained since the last time. */
static void send_column_values(Packer *packer, int column)
{
    const Dictionary *dictionary = &packer->dictionaries[column];
    uint32_t *sent = &packer->sent_values[column];
    ByteVector chunk = {0};

    while (*sent < dictionary->count) {
        uint32_t first = *sent;

        for (chunk.count = 0; *sent < dictionary->count && chunk.count < VALUE_CHUNK_BYTES;) {
            Bytes value = dictionary_value(dictionary, packer->format.codings[column], (*sent)++);
            size_t room = chunk.count + MOST_NUMBER_BYTES + value.size;

            require_chunk_size(packer->worker, room);
            VECTOR_RESERVE(packer->worker, &chunk, room);
            chunk.count = (size_t)(put_bytes(chunk.data + chunk.count, value) - chunk.data);
        }
        send_chunk(
            packer,
            (ChunkHeader){CHUNK_VALUES, 0, (uint16_t)column, (uint32_t)chunk.count, *sent - first},
            chunk.data);
    }
    job_free(packer->worker, chunk.data);
}

/* Values go out along the way, so that the receiver can merge them while the reading lasts. */
static void send_new_values(Packer *packer, uint32_t least)
{
    for (int i = 0; packer->sent_values && i < packer->format.column_count; i++)
        if (packer->format.codings[i] != CODING_RAW &&
            packer->dictionaries[i].count - packer->sent_values[i] >= least)
            send_column_values(packer, i);
}

/* The partition that a buffer's runs belong to. */
static uint16_t place_of(const Packer *packer, const RunBuffer *buffer)
{
    return buffer == &packer->oversized ? packer->oversized_place
           : packer->buffer_count > 1   ? (uint16_t)(buffer - packer->buffers)
                                        : UNPARTITIONED;
}

static void send_runs(Packer *packer, RunBuffer *buffer)
{
    ChunkHeader header = {CHUNK_RUNS,
                          (uint8_t)packer->id_bytes,
                          place_of(packer, buffer),
                          (uint32_t)(buffer->next - buffer->begin),
                          buffer->runs,
                          buffer->entries};

    packer->open = NULL;
    if (buffer->runs == 0)
        return;
    send_new_values(packer, VALUES_PER_CHUNK);
    send_chunk(packer, header, buffer->begin);
    packer->unpartitioned_bytes += header.size;
    *buffer = (RunBuffer){buffer->begin, buffer->end, buffer->begin};
}

static void send_all_runs(Packer *packer)
{
    send_runs(packer, &packer->oversized);
    for (size_t i = 0; i < packer->buffer_count; i++)
        send_runs(packer, &packer->buffers[i]);
}

static void free_buffers(Packer *packer)
{
    job_free(packer->worker, packer->buffers[0].begin);
    job_free(packer->worker, packer->buffers);
}

/* Buffers lie a cache line more than their size apart, so that their ends share no cache set. */
static void create_buffers(Packer *packer, size_t count)
{
    size_t stride = PARTITION_BUFFER_BYTES + CACHE_LINE;
    char *memory = job_alloc(packer->worker, count, stride);

    packer->buffers = NEW(packer->worker, RunBuffer, count);
    packer->buffer_count = count;
    for (size_t i = 0; i < count; i++, memory += stride)
        packer->buffers[i] = (RunBuffer){memory, memory + PARTITION_BUFFER_BYTES, memory};
}

void packer_init(Packer *packer, Worker *worker, DatasetFormat format,
                 const Dictionary *dictionaries, size_t partition_count, ChunkSink sink,
                 bool sends_values)
{
    assert(partition_count >= 1 && partition_count <= MAX_PARTITIONS);
    *packer = (Packer){worker,
                       format,
                       dictionaries,
                       sink,
                       .id_bytes = sizeof(uint16_t),
                       .entry_bytes = sizeof(uint16_t) + attribute_bytes(format),
                       .partition_count = format.has_keys ? partition_count : 1};
    create_buffers(packer, 1);
    if (!sends_values)
        return;
    packer->sent_values = NEW(worker, uint32_t, format.column_count);
    for (int i = 0; i < format.column_count; i++)
        packer->sent_values[i] = NULL_ID + 1;
    send_chunk(packer, (ChunkHeader){CHUNK_BEGIN}, "");
}

void packer_partition_now(Packer *packer)
{
    if (packer->buffer_count == packer->partition_count)
        return;
    send_all_runs(packer);
    free_buffers(packer);
    create_buffers(packer, packer->partition_count);
}

void packer_finish(Packer *packer)
{
    send_all_runs(packer);
    send_new_values(packer, 1);
    free_buffers(packer);
    job_free(packer->worker, packer->oversized.begin);
    job_free(packer->worker, packer->sent_values);
}

/* A chunk has one width of ids, so all narrow ones go out first. */
static void widen_ids(Packer *packer)
{
    send_all_runs(packer);
    packer->id_bytes = sizeof(uint32_t);
    packer->entry_bytes = packer->id_bytes + attribute_bytes(packer->format);
}

static RunBuffer *buffer_for(const Packer *packer, Bytes key)
{
    if (packer->buffer_count == 1)
        return packer->buffers;
    return &packer->buffers[partition_of(hash_memory(key.data, key.size), packer->buffer_count)];
}

/* Sends the key's buffer, and returns one that has room for `bytes`. */
static __attribute__((noinline)) RunBuffer *make_room(Packer *packer, Bytes key, size_t bytes)
{
    send_runs(packer, buffer_for(packer, key));
    if (packer->unpartitioned_bytes >= PARTITIONED_FROM_BYTES)
        packer_partition_now(packer);

    RunBuffer *buffer = buffer_for(packer, key);
    if (bytes <= PARTITION_BUFFER_BYTES)
        return buffer;
    /* A run that no partition's buffer could hold gets a buffer to itself. */
    require_chunk_size(packer->worker, bytes);
    packer->oversized_place = place_of(packer, buffer);
    if ((size_t)(packer->oversized.end - packer->oversized.begin) < bytes) {
        job_free(packer->worker, packer->oversized.begin);

        char *memory = NEW(packer->worker, char, bytes);
        packer->oversized = (RunBuffer){memory, memory + bytes, memory};
    }
    return &packer->oversized;
}

/*
 * Writes a run's key and length, and leaves room for `count` entries. An oversized run is sent
 * first, so that the runs of one key stay in order.
 */
ALWAYS_INLINE RunBuffer *begin_run(Packer *packer, Bytes key, uint32_t count)
{
    size_t bytes = 2 * MOST_NUMBER_BYTES + key.size + count * packer->entry_bytes;

    if (RARELY(packer->oversized.runs > 0))
        send_runs(packer, &packer->oversized);

    RunBuffer *buffer = buffer_for(packer, key);
    if (RARELY((size_t)(buffer->end - buffer->next) < bytes))
        buffer = make_room(packer, key, bytes);

    char *at = put_bytes(buffer->next, key);
    __builtin_prefetch(at + CACHE_LINE, 1);
    packer->open = NULL;
    packer->open_key = (Bytes){at - key.size, key.size};
    packer->open_count = (unsigned char *)at;
    buffer->next = put_number(at, count);
    buffer->runs++;
    buffer->entries += count;
    return buffer;
}

static RunBuffer *begin_list(Packer *packer, Bytes key, uint32_t count)
{
    if (width_for(packer->dictionaries[ITEM_COLUMN].count - 1) > packer->id_bytes)
        widen_ids(packer);
    return begin_run(packer, key, count);
}

void packer_open_run(Packer *packer, Bytes key, uint32_t id, const uint64_t *attributes)
{
    if (RARELY(width_for(id) > packer->id_bytes))
        widen_ids(packer);

    RunBuffer *buffer = begin_run(packer, key, 1);
    buffer->next = put_entry(packer, buffer->next, id, attributes);
    packer->open = buffer;
}

void packer_add_list(Packer *packer, Bytes key, IdSpan ids, const uint64_t *attributes,
                     size_t stride)
{
    RunBuffer *buffer = begin_list(packer, key, ids.count);
    char *restrict at = buffer->next;

    buffer->next += ids.count * packer->entry_bytes;
    if (packer->entry_bytes == sizeof(uint16_t))
        for (size_t i = 0; i < ids.count; i++)
            put_field(at + i * sizeof(uint16_t), ids.ids[i], sizeof(uint16_t));
    else
        for (size_t i = 0; i < ids.count; i++)
            at = put_entry(packer, at, ids.ids[i], attributes + i * stride);
}

void dataset_pack(Worker *worker, const Dataset *dataset, const StoredBytes *const *keys,
                  size_t partition_count, ChunkSink sink)
{
    DatasetFormat format = dataset->format;
    uint64_t *entry = NEW(worker, uint64_t, format.column_count);
    Packer packer;

    format.has_keys = keys != NULL;
    packer_init(&packer, worker, format, dataset->dictionaries, partition_count, sink, true);
    for (size_t list = 0; list < dataset->count; list++) {
        size_t start = dataset_start(dataset, list);
        uint32_t length = dataset_list(dataset, list).length;
        RunBuffer *buffer = begin_list(
            &packer, keys ? (Bytes){keys[list]->bytes, keys[list]->size} : NO_KEY, length);

        for (size_t at = start; at < start + length; at++) {
            for (int i = 0; i < format.column_count; i++)
                entry[i] = column_at(dataset->columns[i], at);
            buffer->next = put_entry(&packer, buffer->next, (uint32_t)entry[ITEM_COLUMN],
                                     entry + FIRST_ATTRIBUTE);
        }
    }
    packer_finish(&packer);
    job_free(worker, entry);
}
