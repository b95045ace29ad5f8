/*
 * What a coordinator and its shards say to each other, through mine_shard(request, shard, anchor).
 *
 * A request is the same for all shards: the protocol's version, the coordinator's process, the
 * call's token, a verb, and that verb's body. `shard` is the same in all round trips: the shard's
 * number, whether it is remote, its table, the columns to read, and the keys that belong there.
 *
 * A reply is the shard's version, its number, whether it ran where it should, and a body. Those
 * first fields are the same in every version. Values travel as text, which their type then checks.
 */
#pragma once

#include "pg/common/varlena.h"

#include "dataset/message.h"

typedef enum Verb {
    DESCRIBE,     /* replies with the columns' types */
    OPEN,         /* reads the table and holds its lists; replies with a summary of the items */
    SHAPE,        /* applies time limits, sessions and collapsing; replies with a new summary */
    SELECT_ITEMS, /* numbers the items that matter */
    SHIP,         /* replies with the next lists */
    COUNT,        /* answers a batch of questions */
    CLOSE,
    VERB_COUNT,
} Verb;

/* As in "0.3.0 in UTF8". Texts travel as they are, so the encoding has to agree too. */
const char *protocol_version(void);

void serialize_text(MessageWriter *out, const char *text);

/* A valid string in the server's encoding, in the current context. */
char *deserialize_text(ChunkReader *in);

/* A random number by which a backend knows its own requests. */
uint64_t process_mark(void);
