/* The parts of messages that need the server. */
#include "pg/shards/protocol.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "common/pg_prng.h"
#include "mb/pg_wchar.h"
#include "utils/syscache.h"

void say_text(MessageWriter *out, const char *text)
{
    say_bytes(out, (Bytes){text, strlen(text)});
}

char *hear_text(ChunkReader *in)
{
    Bytes text = hear_bytes(in);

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

static char *database_locale(void)
{
    HeapTuple row = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
    char *locale = TextDatumGetCString(
        SysCacheGetAttr(DATABASEOID, row, Anum_pg_database_datcollate, &(bool){false}));

    ReleaseSysCache(row);
    return locale;
}

char *describe_column(Oid relation, const char *column)
{
    AttrNumber number = get_attnum(relation, column);
    Oid type;
    int32 modifier;
    Oid collation;

    if (number <= 0)
        return "missing";
    get_atttypetypmodcoll(relation, number, &type, &modifier, &collation);

    char *name =
        format_type_extended(type, modifier, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
    if (!OidIsValid(collation))
        return name;
    return psprintf("%s in %s with collation %s", name, GetDatabaseEncodingName(),
                    collation == DEFAULT_COLLATION_OID ? database_locale()
                                                       : get_collation_name(collation));
}
