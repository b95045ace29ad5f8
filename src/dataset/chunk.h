/*
 * The packed form of a Dataset, in which rows travel from whoever reads them to whoever builds the
 * lists. It is a stream of chunks, each a header and `size` bytes, in the host's byte order.
 *
 * A sender numbers values in dictionaries of its own, so rows carry only narrow ids. Neighbouring
 * rows with one key form a run, which carries the key once. Runs are sorted into partitions by the
 * hash of their key, so that the receiver's threads can each group a partition within their cache.
 *
 *   BEGIN    nothing; the sender's dictionaries start afresh
 *   VALUES   the next `count` values of the dictionary of column `place`, each a size and bytes
 *   RUNS     `count` runs of partition `place`, each the key's size and bytes, and then the number
 *            of entries and the entries. An entry is an item id of `id_bytes`, and for each
 * attribute an id of 4 bytes or a raw value of 8.
 *
 * A size or number is one byte, or the byte 255 and then four.
 */
#pragma once

#include "dataset/dataset.h"

typedef enum ChunkKind {
    CHUNK_BEGIN,
    CHUNK_VALUES,
    CHUNK_RUNS,
    CHUNK_COLUMN, /* of a wide table; see wide/column_chunks.h */
} ChunkKind;

typedef struct ChunkHeader {
    uint8_t kind;
    uint8_t id_bytes;
    uint16_t place;
    uint32_t size;
    uint32_t count;
    uint32_t entries;
} ChunkHeader;

/* The place of runs that are in no partition, because they have no keys or are few so far. */
#define UNPARTITIONED UINT16_MAX
#define MAX_PARTITIONS 1024

/* A chunk must fit one of PostgreSQL's values. */
#define MAX_CHUNK_BYTES (1000 * MEGABYTE)

#define LONG_NUMBER 255
#define MOST_NUMBER_BYTES (1 + sizeof(uint32_t))

/* Takes a chunk, whose bytes last only for this call. */
typedef struct ChunkSink {
    void (*take)(Worker *worker, void *context, ChunkHeader header, const char *bytes);
    void *context;
} ChunkSink;

typedef struct Run {
    Bytes key;
    uint32_t count;
    const char *entries;
} Run;

static inline size_t attribute_width(Coding coding)
{
    return coding == CODING_RAW ? sizeof(uint64_t) : sizeof(uint32_t);
}

/* What an entry takes besides its item id. */
static inline size_t attribute_bytes(DatasetFormat format)
{
    size_t bytes = 0;

    for (int i = FIRST_ATTRIBUTE; i < format.column_count; i++)
        bytes += attribute_width(format.codings[i]);
    return bytes;
}

/* The dictionaries use a hash's low bits, so partitions use its high ones. */
static inline size_t partition_of(uint64_t hash, size_t partition_count)
{
    return (hash >> 48) * partition_count >> 16;
}

static inline char *put_number(char *at, uint32_t number)
{
    *at = (char)MIN(number, LONG_NUMBER);
    if (number < LONG_NUMBER)
        return at + 1;
    memcpy(at + 1, &number, sizeof number);
    return at + MOST_NUMBER_BYTES;
}

static inline char *put_bytes(char *at, Bytes bytes)
{
    return copy_bytes(put_number(at, (uint32_t)bytes.size), bytes.data, bytes.size);
}

/* An unaligned id or raw value of 2, 4 or 8 bytes. */
static inline uint64_t load_field(const char *at, size_t width)
{
    uint16_t narrow;
    uint32_t wide;

    if (width == sizeof narrow)
        return memcpy(&narrow, at, sizeof narrow), narrow;
    if (width == sizeof wide)
        return memcpy(&wide, at, sizeof wide), wide;
    return load_word(at);
}

static inline char *put_field(char *at, uint64_t value, size_t width)
{
    if (width == sizeof(uint16_t))
        memcpy(at, &(uint16_t){(uint16_t)value}, width);
    else if (width == sizeof(uint32_t))
        memcpy(at, &(uint32_t){(uint32_t)value}, width);
    else
        memcpy(at, &value, sizeof value);
    return at + width;
}

/* Reads a chunk's bytes, and fails the job rather than pass their end. */
typedef struct ChunkReader {
    Worker *worker;
    const char *at;
    const char *end;
} ChunkReader;

static inline void require_sound_chunk(Worker *worker, bool is_sound)
{
    if (RARELY(!is_sound))
        job_fail(worker, MINE_BAD_CHUNK, NULL);
}

static inline const char *take_raw(ChunkReader *reader, size_t size)
{
    require_sound_chunk(reader->worker, size <= (size_t)(reader->end - reader->at));
    reader->at += size;
    return reader->at - size;
}

static inline uint32_t take_number(ChunkReader *reader)
{
    uint32_t number = (unsigned char)*take_raw(reader, 1);

    if (RARELY(number == LONG_NUMBER))
        memcpy(&number, take_raw(reader, sizeof number), sizeof number);
    return number;
}

static inline Bytes take_bytes(ChunkReader *reader)
{
    size_t size = take_number(reader);

    return (Bytes){take_raw(reader, size), size};
}

static inline Run take_run(ChunkReader *reader, size_t entry_bytes)
{
    Run run = {.key = take_bytes(reader)};

    run.count = take_number(reader);
    run.entries = take_raw(reader, run.count * entry_bytes);
    return run;
}
