/* Lists and ranges are both cuts: ascending values, each with a verdict at it and after it. */
#include "pg/shards/placement.h"

#include "catalog/partition.h"
#include "common/hashfn.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/partcache.h"
#include "utils/typcache.h"

#include "pg/common/value_text.h"
#include "pg/shards/column_types.h"

typedef enum RuleKind {
    BY_REMAINDER,
    BY_HASH_RANGE,
    BY_CUTS,
    RULE_KINDS,
} RuleKind;

/*
 * A boundary in the order of ids, and whether the shard takes an id at it, and those between it and
 * the next. The range [10, 20) is the cuts (10, yes, yes) and (20, no, no). The list (5) is the one
 * cut (5, yes, no).
 */
typedef struct Cut {
    Datum value;
    bool accepts_equal;
    bool accepts_greater;
} Cut;

struct PlacementRule {
    RuleKind kind;
    SortSupport order;
    FmgrInfo hash;
    uint32_t numbers[2]; /* the modulus and the remainder, or the lowest and highest hash */
    bool accepts_lowest;
    uint32_t cut_count;
    Cut *cuts;
};

static void serialize_numbers(MessageWriter *out, RuleKind kind, uint32_t first, uint32_t second)
{
    serialize_number(out, kind);
    serialize_number(out, first);
    serialize_number(out, second);
}

void serialize_hash_range_rule(MessageWriter *out, int32 lowest, int32 highest)
{
    serialize_numbers(out, BY_HASH_RANGE, (uint32_t)lowest, (uint32_t)highest);
}

/* A place without a partition of its own is the default partition's. */
static bool is_for(PartitionBoundInfo bounds, int place, int index)
{
    return (place < 0 || bounds->indexes[place] < 0 ? bounds->default_index
                                                    : bounds->indexes[place]) == index;
}

static void serialize_cut(MessageWriter *out, TextWriter *writer, Cut cut)
{
    serialize_number(out, true);
    serialize_text(out, value_text(writer, cut.value));
    serialize_number(out, cut.accepts_equal);
    serialize_number(out, cut.accepts_greater);
}

/* The hash that the server gives a row of a table that is partitioned by one column. */
static uint64 partition_hash(FmgrInfo *hash, Oid collation, Datum key)
{
    Datum own = FunctionCall2Coll(hash, collation, key, UInt64GetDatum(HASH_PARTITION_SEED));

    return hash_combine64(0, DatumGetUInt64(own));
}

/*
 * A shard has other OIDs for an enum's values, and so other hashes. It gets a list of the values
 * that hash to it.
 */
static void serialize_hashed_values(MessageWriter *out, PartitionKey key, PartitionBoundInfo bounds,
                                    int index)
{
    TextWriter writer;
    ListCell *cell;

    text_writer_init(&writer, key->parttypid[0], CurrentMemoryContext);
    serialize_number(out, BY_CUTS);
    serialize_number(out, false);
    foreach (cell, enum_values(key->parttypid[0])) {
        Datum value = ObjectIdGetDatum(lfirst_oid(cell));
        uint64 hash = partition_hash(&key->partsupfunc[0], InvalidOid, value);

        if (bounds->indexes[hash % bounds->nindexes] == index)
            serialize_cut(out, &writer, (Cut){value, true, false});
    }
    serialize_number(out, false);
}

/*
 * Walks the parent's bounds in order, and writes a cut wherever the verdict for partition `index`
 * changes. So a default partition, which takes what the others leave, needs no case of its own.
 */
static void serialize_cuts(MessageWriter *out, PartitionBoundInfo bounds, Oid type, int index)
{
    bool is_list = bounds->strategy == PARTITION_STRATEGY_LIST;
    int first =
        !is_list && bounds->ndatums > 0 && bounds->kind[0][0] == PARTITION_RANGE_DATUM_MINVALUE;
    bool accepts = is_for(bounds, is_list ? -1 : first, index);
    TextWriter writer;

    text_writer_init(&writer, type, CurrentMemoryContext);
    serialize_number(out, BY_CUTS);
    serialize_number(out, accepts);
    for (int i = first;
         i < bounds->ndatums && (is_list || bounds->kind[i][0] == PARTITION_RANGE_DATUM_VALUE);
         i++) {
        bool at = is_for(bounds, is_list ? i : i + 1, index);
        bool after = is_list ? accepts : at;

        if (at == accepts)
            continue;
        serialize_cut(out, &writer, (Cut){bounds->datums[i][0], at, accepts = after});
    }
    serialize_number(out, false);
}

void serialize_partition_rule(MessageWriter *out, Relation parent, PartitionDesc partitions,
                              int index)
{
    PartitionBoundInfo bounds = partitions->boundinfo;
    PartitionKey key = RelationGetPartitionKey(parent);

    if (bounds->strategy != PARTITION_STRATEGY_HASH) {
        serialize_cuts(out, bounds, key->parttypid[0], index);
        return;
    }
    if (type_is_enum(key->parttypid[0])) {
        serialize_hashed_values(out, key, bounds, index);
        return;
    }
    for (int i = 0; i < bounds->ndatums; i++)
        if (bounds->indexes[DatumGetInt32(bounds->datums[i][1])] == index)
            serialize_numbers(out, BY_REMAINDER, DatumGetUInt32(bounds->datums[i][0]),
                              DatumGetUInt32(bounds->datums[i][1]));
}

static void deserialize_cuts(ChunkReader *in, Oid type, PlacementRule *rule)
{
    Oid input;
    Oid parameter;

    getTypeInputInfo(type, &input, &parameter);
    rule->accepts_lowest = deserialize_flag(in);
    rule->cuts = palloc((size_t)(in->end - in->at) / 4 * sizeof(Cut));
    while (deserialize_flag(in)) {
        Cut cut = {OidInputFunctionCall(input, deserialize_text(in), parameter, -1)};

        cut.accepts_equal = deserialize_flag(in);
        cut.accepts_greater = deserialize_flag(in);
        rule->cuts[rule->cut_count++] = cut;
    }
}

PlacementRule *deserialize_rule(ChunkReader *in, Oid type, SortSupport order)
{
    PlacementRule *rule = palloc0(sizeof *rule);

    rule->kind = deserialize_index(in, RULE_KINDS);
    rule->order = order;
    if (rule->kind == BY_CUTS) {
        deserialize_cuts(in, type, rule);
        return rule;
    }

    const TypeCacheEntry *entry =
        lookup_type_cache(type, TYPECACHE_HASH_PROC | TYPECACHE_HASH_EXTENDED_PROC);
    Oid hash = rule->kind == BY_REMAINDER ? entry->hash_extended_proc : entry->hash_proc;
    for (size_t i = 0; i < lengthof(rule->numbers); i++)
        rule->numbers[i] = (uint32_t)deserialize_number(in, UINT32_MAX);
    require_sound_chunk(in->worker,
                        OidIsValid(hash) && (rule->kind == BY_HASH_RANGE || rule->numbers[0] > 0));
    fmgr_info(hash, &rule->hash);
    return rule;
}

/* A binary search for the last cut at or below the key. */
static bool cuts_accept(const PlacementRule *rule, Datum key)
{
    bool accepts = rule->accepts_lowest;

    for (uint32_t low = 0, high = rule->cut_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        int order = ApplySortComparator(key, false, rule->cuts[middle].value, false, rule->order);

        if (order == 0)
            return rule->cuts[middle].accepts_equal;
        if (order < 0) {
            high = middle;
        } else {
            accepts = rule->cuts[middle].accepts_greater;
            low = middle + 1;
        }
    }
    return accepts;
}

bool rule_accepts(PlacementRule *rule, Datum key)
{
    Oid collation = rule->order->ssup_collation;

    if (rule->kind == BY_CUTS)
        return cuts_accept(rule, key);
    if (rule->kind == BY_HASH_RANGE) {
        int32 hash = DatumGetInt32(FunctionCall1Coll(&rule->hash, collation, key));

        return hash >= (int32)rule->numbers[0] && hash <= (int32)rule->numbers[1];
    }
    return partition_hash(&rule->hash, collation, key) % rule->numbers[0] == rule->numbers[1];
}
