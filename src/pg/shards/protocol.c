/* The parts of messages that need the server. */
#include "pg/shards/protocol.h"

#include "common/pg_prng.h"
#include "mb/pg_wchar.h"

#define VERSION "0.3.0"

const char *protocol_version(void)
{
    static char version[NAMEDATALEN];

    if (!version[0])
        snprintf(version, sizeof version, VERSION " in %s", GetDatabaseEncodingName());
    return version;
}

void serialize_text(MessageWriter *out, const char *text)
{
    serialize_bytes(out, (Bytes){text, strlen(text)});
}

char *deserialize_text(ChunkReader *in)
{
    Bytes text = deserialize_bytes(in);

    require_sound_chunk(in->worker, pg_verifymbstr(text.data, (int)text.size, true));
    job_tick(in->worker, 100 + text.size);
    return pnstrdup(text.data, text.size);
}

uint64_t process_mark(void)
{
    static uint64_t mark;

    while (mark == 0)
        mark = pg_prng_uint64(&pg_global_prng_state);
    return mark;
}
