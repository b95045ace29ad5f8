/* A description reads like "public.size (small, large)". Two are only ever compared as a whole. */
#include "pg/shards/column_types.h"

#include "access/transam.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "catalog/pg_enum.h"
#include "utils/catcache.h"
#include "utils/guc.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "pg/common/value_text.h"
#include "pg/shards/protocol.h"

typedef struct Description {
    StringInfoData text;
    bool has_enum;
} Description;

/* A field of a catalog's row as text. It is NULL also if this version's catalog lacks the column.
 */
static const char *field_text(Oid catalog, int cache, HeapTuple row, const char *column)
{
    AttrNumber number = get_attnum(catalog, column);
    bool is_null = true;
    Datum value = number > 0 ? SysCacheGetAttr(cache, row, number, &is_null) : 0;
    TextWriter writer;

    if (is_null)
        return NULL;
    text_writer_init(&writer, get_atttype(catalog, number), CurrentMemoryContext);
    return value_text(&writer, value);
}

/* That of the library that carries it out. The server's function returns NULL if there is none. */
static const char *collation_version(PGFunction actual_version, Oid id)
{
    LOCAL_FCINFO(fcinfo, 1);

    InitFunctionCallInfoData(*fcinfo, NULL, 1, InvalidOid, NULL, NULL);
    fcinfo->args[0] = (NullableDatum){ObjectIdGetDatum(id), false};

    Datum version = actual_version(fcinfo);
    return fcinfo->isnull ? "unversioned" : TextDatumGetCString(version);
}

/*
 * A collation's name says little, so this gives its definition and its version. The default one is
 * defined in the database's row, by columns of like names.
 */
static void describe_collation(StringInfo out, Oid collation)
{
    static const char *const parts[] = {"provider",  "locprovider", "collate", "ctype",
                                        "iculocale", "locale",      "icurules"};
    bool is_default = collation == DEFAULT_COLLATION_OID;
    Oid id = is_default ? MyDatabaseId : collation;
    Oid catalog = is_default ? DatabaseRelationId : CollationRelationId;
    int cache = is_default ? DATABASEOID : COLLOID;
    HeapTuple row = SearchSysCache1(cache, ObjectIdGetDatum(id));

    appendStringInfoString(out, " collated by");
    for (size_t i = 0; i < lengthof(parts); i++) {
        const char *value = field_text(catalog, cache, row,
                                       psprintf("%s%s", is_default ? "dat" : "coll", parts[i]));

        if (value)
            appendStringInfo(out, " %s", value);
    }
    ReleaseSysCache(row);

    PGFunction version =
        is_default ? pg_database_collation_actual_version : pg_collation_actual_version;
    appendStringInfo(out, " %s%s", collation_version(version, id),
                     get_collation_isdeterministic(collation) ? "" : " nondeterministic");
}

static void describe_labels(StringInfo out, Oid type)
{
    ListCell *cell;

    foreach (cell, enum_values(type))
        appendStringInfo(out, " %s",
                         quote_literal_cstr(DatumGetCString(
                             DirectFunctionCall1(enum_out, ObjectIdGetDatum(lfirst_oid(cell))))));
}

/* Some types depend on more than their definition shows. */
static void describe_surroundings(StringInfo out, Oid type, const char *name)
{
    /* These sort or fold their strings as the database does, and an extension's type may. */
    if (type == JSONBOID || type >= FirstNormalObjectId)
        describe_collation(out, DEFAULT_COLLATION_OID);
    if (type == MONEYOID)
        appendStringInfo(out, " for %s", GetConfigOption("lc_monetary", false, false));

    /* regclass and its kin sort by OID, so only a shard in this very session agrees. */
    if (type < FirstNormalObjectId && strncmp(name, "reg", 3) == 0)
        appendStringInfo(out, " of session " UINT64_FORMAT, process_mark());
}

static void describe_type(Description *description, Oid type, int32 modifier, Oid collation)
{
    StringInfo out = &description->text;
    Oid base = getBaseTypeAndTypmod(type, &modifier);
    char *name =
        format_type_extended(base, modifier, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);

    check_stack_depth();
    appendStringInfo(out, "%s", name);
    if (OidIsValid(collation))
        describe_collation(out, collation);
    if (type_is_enum(base)) {
        description->has_enum = true;
        describe_labels(out, base);
    } else if (type_is_array(base)) {
        appendStringInfoString(out, " of ");
        describe_type(description, get_element_type(base), -1, InvalidOid);
    } else if (type_is_range(base) || type_is_multirange(base)) {
        Oid range = type_is_range(base) ? base : get_multirange_range(base);

        appendStringInfoString(out, " of ");
        describe_type(description, get_range_subtype(range), -1, get_range_collation(range));
    } else if (type_is_rowtype(base)) {
        TupleDesc fields = lookup_rowtype_tupdesc_copy(base, -1);

        for (int i = 0; i < fields->natts; i++) {
            Form_pg_attribute field = TupleDescAttr(fields, i);

            if (field->attisdropped)
                continue;
            appendStringInfoString(out, ", with ");
            describe_type(description, field->atttypid, field->atttypmod, field->attcollation);
        }
    } else {
        describe_surroundings(out, base, format_type_be(base));
    }
}

static Description description_of(Oid type, int32 modifier, Oid collation)
{
    Description description = {0};

    initStringInfo(&description.text);
    describe_type(&description, type, modifier, collation);
    return description;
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
    return description_of(type, modifier, collation).text.data;
}

bool hashes_enum(Oid type)
{
    return description_of(type, -1, InvalidOid).has_enum;
}

static float4 sort_order_of(const ListCell *value)
{
    HeapTuple row = SearchSysCache1(ENUMOID, ObjectIdGetDatum(lfirst_oid(value)));
    float4 order = ((Form_pg_enum)GETSTRUCT(row))->enumsortorder;

    ReleaseSysCache(row);
    return order;
}

static int compare_enum_values(const ListCell *a, const ListCell *b)
{
    return (sort_order_of(a) > sort_order_of(b)) - (sort_order_of(a) < sort_order_of(b));
}

List *enum_values(Oid type)
{
    CatCList *rows = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));
    List *values = NIL;

    for (int i = 0; i < rows->n_members; i++)
        values = lappend_oid(values, ((Form_pg_enum)GETSTRUCT(&rows->members[i]->tuple))->oid);
    ReleaseSysCacheList(rows);
    list_sort(values, compare_enum_values);
    return values;
}
