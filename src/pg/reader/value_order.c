/*
 * Sorts, merges and finds values. Equal spellings are found by the type's hash function, so that
 * only collisions need comparing.
 */
#include "pg/reader/values.h"

static int compare_values(const void *a, const void *b, void *context)
{
    Values *values = context;

    return ApplySortComparator(values_datum(values, *(const uint32_t *)a), false,
                               values_datum(values, *(const uint32_t *)b), false, &values->order);
}

/* An index gives most values in order already, so only those behind that order are sorted. */
static void sort_by_comparing(Values *values, uint32_t *ids, size_t count)
{
    Worker *owner = values->space.owner;
    size_t ordered = MIN(count, 1);

    for (; ordered < count && compare_values(&ids[ordered - 1], &ids[ordered], values) <= 0;
         ordered++)
        job_tick(owner, 50);

    size_t left = count - ordered;
    uint32_t *rest = NEW(owner, uint32_t, left);
    copy_ids(rest, ids + ordered, left);
    qsort_interruptible(rest, left, sizeof *ids, compare_values, values);
    for (; left > 0; job_tick(owner, 50)) {
        bool takes_rest =
            ordered == 0 || compare_values(&ids[ordered - 1], &rest[left - 1], values) <= 0;

        ids[--count] = takes_rest ? rest[--left] : ids[--ordered];
    }
    job_free(owner, rest);
}

void values_sort(Values *values, uint32_t *ids, size_t count)
{
    Worker *owner = values->space.owner;

    if (!values->is_integer) {
        sort_by_comparing(values, ids, count);
        return;
    }

    Keyed *keyed = NEW(owner, Keyed, count);
    for (size_t i = 0; i < count; i++)
        keyed[i] = (Keyed){integer_key(values_datum(values, ids[i])), ids[i]};
    sort_keyed(owner, keyed, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = keyed[i].value;
    job_free(owner, keyed);
}

/* Without a hash function all values collide, and the comparisons sort them out. */
static uint64_t hash_of(Values *values, Datum value)
{
    if (!values->hash)
        return 0;
    return DatumGetUInt32(FunctionCall1Coll(values->hash, values->order.ssup_collation, value));
}

static int compare_keyed_values(const void *a, const void *b, void *values)
{
    return compare_values(&((const Keyed *)a)->value, &((const Keyed *)b)->value, values);
}

/* Orders the ids so that equal values are neighbours. */
static void sort_by_hash(Values *values)
{
    Workspace space = values->space;
    size_t count = values->end - values->first;
    Keyed *sorted = NEW(space.owner, Keyed, count);
    MemoryContext caller = MemoryContextSwitchTo(space.scratch);

    for (uint32_t id = values->first; id < values->end; id++) {
        sorted[id - values->first] = (Keyed){hash_of(values, values_datum(values, id)), id};
        MemoryContextReset(space.scratch);
        job_tick(space.owner, 50);
    }
    MemoryContextSwitchTo(caller);
    sort_keyed(space.owner, sorted, count);
    for (size_t begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && sorted[end].key == sorted[begin].key)
            end++;
        if (end - begin > 1)
            qsort_interruptible(sorted + begin, end - begin, sizeof *sorted, compare_keyed_values,
                                values);
    }
    values->by_hash = sorted;
}

/* Chains the equal spellings from `begin` to `end` of by_hash, which then has the lowest first. */
static void chain_spellings(Values *values, size_t begin, size_t end, uint32_t *lowest)
{
    Keyed *sorted = values->by_hash;

    for (size_t i = begin + 1; i < end; i++) {
        if (sorted[i].value < sorted[begin].value) {
            Keyed lower = sorted[i];

            sorted[i] = sorted[begin];
            sorted[begin] = lower;
        }
    }
    for (size_t i = begin; i < end; i++) {
        lowest[sorted[i].value] = sorted[begin].value;
        values->next_equal[sorted[i].value] = i + 1 < end ? sorted[i + 1].value : NO_ID;
    }
}

const uint32_t *values_merge(Values *values)
{
    Worker *owner = values->space.owner;
    size_t count = values->end - values->first;
    bool has_merged = false;

    if (values->has_one_spelling)
        return NULL;
    job_free(owner, values->by_hash);
    job_free(owner, values->next_equal);
    sort_by_hash(values);

    const Keyed *sorted = values->by_hash;
    uint32_t *lowest = NEW_ZEROED(owner, uint32_t, values->end);
    values->next_equal = NEW(owner, uint32_t, values->end);
    for (size_t begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && sorted[end].key == sorted[begin].key &&
               compare_keyed_values(&sorted[begin], &sorted[end], values) == 0)
            end++;
        chain_spellings(values, begin, end, lowest);
        has_merged |= end - begin > 1;
        job_tick(owner, 20 * (end - begin));
    }
    if (has_merged)
        return lowest;
    job_free(owner, lowest);
    return NULL;
}

const uint32_t *values_rank(Values *values)
{
    Worker *owner = values->space.owner;
    const uint32_t *lowest = values_merge(values);
    uint32_t *rank_of_id = NEW(owner, uint32_t, values->end);
    uint32_t *ids = NEW(owner, uint32_t, values->end);
    uint32_t count = 0;

    for (uint32_t id = values->first; id < values->end; id++)
        if (!lowest || lowest[id] == id)
            ids[count++] = id;
    values_sort(values, ids, count);
    for (uint32_t rank = 0; rank < count; rank++)
        rank_of_id[ids[rank]] = rank;
    for (uint32_t id = values->first; lowest && id < values->end; id++)
        rank_of_id[id] = rank_of_id[lowest[id]];
    rank_of_id[NULL_ID] = count;
    values->by_rank = (IdSpan){ids, count};
    return rank_of_id;
}

uint32_t values_find(Values *values, Datum value)
{
    if (values->has_one_spelling && values->field.by_value)
        return dictionary_find_word(values->dictionary, sign_extended(value, values->field.length));
    if (values->has_one_spelling) {
        Bytes bytes = reference_bytes(values, value);

        return dictionary_find_string(values->dictionary, bytes.data, bytes.size);
    }

    /* A binary search in by_hash for the first equal spelling, which has the lowest id. */
    uint64_t hash = hash_of(values, value);
    uint32_t found = NO_ID;
    for (size_t low = 0, high = values->end - values->first; low < high;) {
        size_t middle = low + (high - low) / 2;
        Keyed other = values->by_hash[middle];
        int order = other.key != hash ? (other.key < hash ? -1 : 1)
                                      : ApplySortComparator(values_datum(values, other.value),
                                                            false, value, false, &values->order);

        found = order == 0 ? other.value : found;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return found;
}
