/*
 * Turns rows of ids into chunks; chunk.h describes those. Each process that reads a source has one
 * packer, with a buffer for each partition, and sends a buffer whenever it is full.
 */
#pragma once

#include "dataset/chunk.h"

/* The bytes that a packer buffers for each partition. */
#define PARTITION_BUFFER_BYTES (8 * KILOBYTE)

/* From so many rows on, grouping them in partitions beats grouping them at once. */
#define PARTITIONED_FROM_ROWS (128 * KILOBYTE)

#define NO_KEY ((Bytes){"", 0})

typedef struct RunBuffer {
    char *next;
    char *end;
    char *begin;
    uint32_t runs;
    uint32_t entries;
} RunBuffer;

typedef struct Packer {
    Worker *worker;
    DatasetFormat format;
    const Dictionary *dictionaries; /* per column; the caller numbers its values in them */
    ChunkSink sink;
    uint32_t *sent_values; /* per column, unless the receiver shares the dictionaries */
    size_t id_bytes;
    size_t entry_bytes;

    RunBuffer *buffers;
    size_t buffer_count; /* 1 until the runs are partitioned */
    size_t partition_count;
    size_t unpartitioned_bytes;

    /* For a run that is larger than a buffer. It is sent before the next one begins. */
    RunBuffer oversized;
    uint16_t oversized_place;

    /* The last run, which the next row joins if it has the same key. */
    RunBuffer *open;
    Bytes open_key;
    unsigned char *open_count;
} Packer;

/*
 * `partition_count` must be the receiver's. With `sends_values` the stream includes the
 * dictionaries, and so can go to another process.
 */
void packer_init(Packer *packer, Worker *worker, DatasetFormat format,
                 const Dictionary *dictionaries, size_t partition_count, ChunkSink sink,
                 bool sends_values);

/* A packer starts with one buffer, which costs small sources nothing. Large ones can skip that. */
void packer_partition_now(Packer *packer);

/* Sends all that is buffered, and frees the buffers. */
void packer_finish(Packer *packer);

/*
 * Adds a run. `attributes` has a value for each attribute column, and each entry's lie `stride`
 * further on.
 */
void packer_add_list(Packer *packer, Bytes key, IdSpan ids, const uint64_t *attributes,
                     size_t stride);

/* Begins a run with one entry, which later ones can extend. */
void packer_open_run(Packer *packer, Bytes key, uint32_t id, const uint64_t *attributes);

static inline char *put_entry(const Packer *packer, char *at, uint32_t id,
                              const uint64_t *attributes)
{
    at = put_field(at, id, packer->id_bytes);
    for (int i = FIRST_ATTRIBUTE; i < packer->format.column_count; i++)
        at = put_field(at, attributes[i - FIRST_ATTRIBUTE],
                       attribute_width(packer->format.codings[i]));
    return at;
}

/* Whether the last run can take one more entry, with this id. */
ALWAYS_INLINE bool packer_can_extend(const Packer *packer, uint32_t id)
{
    return packer->open && *packer->open_count < LONG_NUMBER - 1 &&
           (size_t)(packer->open->end - packer->open->next) >= packer->entry_bytes &&
           (id <= UINT16_MAX || packer->id_bytes > sizeof(uint16_t));
}

ALWAYS_INLINE void packer_extend(Packer *packer, uint32_t id, const uint64_t *attributes)
{
    RunBuffer *buffer = packer->open;

    buffer->entries++;
    buffer->next = put_entry(packer, buffer->next, id, attributes);
    ++*packer->open_count;
}

/* Adds one entry to the list of `key`. */
ALWAYS_INLINE void packer_add_entry(Packer *packer, Bytes key, uint32_t id,
                                    const uint64_t *attributes)
{
    if (packer_can_extend(packer, id) && bytes_equal(key, packer->open_key))
        packer_extend(packer, id, attributes);
    else
        packer_open_run(packer, key, id, attributes);
}

/*
 * Sends a Dataset in its packed form, dictionaries included. `keys` has one for each list, and is
 * NULL to send none. The receiver joins lists that have the same key.
 */
void dataset_pack(Worker *worker, const Dataset *dataset, const StoredBytes *const *keys,
                  size_t partition_count, ChunkSink sink);
