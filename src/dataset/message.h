/*
 * Messages between servers. A number takes seven bits in each byte, the lowest first, so messages
 * do not depend on a machine's byte order. A reader fails the job rather than pass any bound.
 */
#pragma once

#include "dataset/chunk.h"

#define MORE_BYTES 0x80U
#define MOST_VARINT_BYTES 10

typedef struct MessageWriter {
    Worker *worker;
    ByteVector bytes;
} MessageWriter;

static inline char *message_extend(MessageWriter *out, size_t size)
{
    return VECTOR_EXTEND(out->worker, &out->bytes, size);
}

static inline void serialize_number(MessageWriter *out, uint64_t number)
{
    char *at = message_extend(out, MOST_VARINT_BYTES);

    for (; number >= MORE_BYTES; number >>= 7)
        *at++ = (char)(number | MORE_BYTES);
    *at++ = (char)number;
    out->bytes.count = (size_t)(at - out->bytes.data);
}

static inline void serialize_bytes(MessageWriter *out, Bytes bytes)
{
    serialize_number(out, bytes.size);
    if (bytes.size > 0)
        memcpy(message_extend(out, bytes.size), bytes.data, bytes.size);
}

static inline Bytes message_bytes(const MessageWriter *out)
{
    return (Bytes){out->bytes.data ? out->bytes.data : "", out->bytes.count};
}

static inline ChunkReader message_reader(Worker *worker, Bytes bytes)
{
    return (ChunkReader){worker, bytes.data, bytes.data + bytes.size};
}

static inline bool has_more(const ChunkReader *in)
{
    return in->at < in->end;
}

/* The number must be at most `most`. */
static inline uint64_t deserialize_number(ChunkReader *in, uint64_t most)
{
    uint64_t number = 0;
    unsigned byte = MORE_BYTES;

    for (unsigned shift = 0; byte & MORE_BYTES; shift += 7) {
        require_sound_chunk(in->worker, shift < 64);
        byte = (unsigned char)*take_raw(in, 1);
        number |= (uint64_t)(byte & ~MORE_BYTES) << shift;
    }
    require_sound_chunk(in->worker, number <= most);
    return number;
}

static inline bool deserialize_flag(ChunkReader *in)
{
    return deserialize_number(in, 1);
}

/*
 * How many things follow. Each takes a byte at least, so no short message can ask for much memory.
 */
static inline uint32_t deserialize_count(ChunkReader *in)
{
    return (uint32_t)deserialize_number(in, MIN((size_t)(in->end - in->at), INT32_MAX));
}

static inline uint32_t deserialize_index(ChunkReader *in, size_t count)
{
    require_sound_chunk(in->worker, count > 0);
    return (uint32_t)deserialize_number(in, count - 1);
}

static inline Bytes deserialize_bytes(ChunkReader *in)
{
    size_t size = deserialize_count(in);

    return (Bytes){take_raw(in, size), size};
}
