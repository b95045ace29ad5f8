/* Stripes are scanned one after another, and threads share out the granules of each. */
#include "index/gather.h"

#include "dataset/list_forms.h"
#include "index/keys.h"
#include "runtime/threads.h"

#define SLOTS_PER_RANGE (64 * KILOBYTE)

/* A basket may be empty, so a slot's count has this bit once any row has come. */
#define HAS_ROWS ((uint64_t)1 << 63)

/* Neighbouring rows of a granule that go to the same slot, and later to neighbouring entries. */
typedef struct Move {
    Stretch rows;
    uint64_t to;
} Move;

typedef struct GatherScratch {
    _Alignas(CACHE_LINE) VECTOR(Move) moves;
    Arena keys; /* these stay with the Dataset */
} GatherScratch;

typedef struct Gathering {
    const GatherRequest *request;
    Dataset dataset;
    GatherScratch *scratch; /* per worker */

    size_t slot_count;
    size_t *first_slots;        /* per part */
    uint32_t **slots_of_runs;   /* per part: NO_ID, or no array, where a run keeps its own slot */
    atomic_uint_fast64_t *next; /* per slot: first its count, and then its next entry */
    uint32_t *list_of_slot;     /* if keys are kept */

    size_t part; /* the one that is being scanned */
} Gathering;

static const Stripe *stripe_of(const Gathering *gathering, size_t part)
{
    return gathering->request->parts[part].stripe;
}

/*
 * Finds the runs that share a key. Those of the largest stripe are only looked up, so after a few
 * changes to a large table, the hash table has just the keys of the changed pages.
 */
static void match_stripes(Worker *owner, Gathering *gathering)
{
    size_t count = gathering->request->part_count;
    size_t largest = 0;
    size_t keys = 0;
    size_t most_keys = 0;

    for (size_t part = 0; part < count; part++) {
        const Stripe *stripe = stripe_of(gathering, part);
        size_t own = MIN(stripe->runs, stripe_selected_rows(stripe));

        keys += own;
        largest = own > most_keys ? part : largest;
        most_keys = MAX(most_keys, own);
    }

    KeyTable table = key_table_create(owner, keys - most_keys);
    for (size_t part = 0; part < count; part++)
        if (part != largest)
            gathering->slots_of_runs[part] = stripe_match_keys(
                owner, stripe_of(gathering, part), &table, (uint32_t)gathering->first_slots[part]);
    gathering->slots_of_runs[largest] =
        stripe_match_keys(owner, stripe_of(gathering, largest), &table, NO_ID);
    key_table_free(owner, &table);
}

static void number_slots(Worker *owner, Gathering *gathering)
{
    const GatherRequest *request = gathering->request;

    gathering->first_slots = NEW(owner, size_t, request->part_count);
    gathering->slots_of_runs = NEW_ZEROED(owner, uint32_t *, request->part_count);
    for (size_t part = 0; part < request->part_count; part++) {
        const Stripe *stripe = stripe_of(gathering, part);

        gathering->first_slots[part] = gathering->slot_count;
        gathering->slot_count += request->grouping == BY_STRIPE_KEY ? stripe->runs : stripe->rows;
    }
    if (request->grouping == BY_OTHER_KEY)
        gathering->slot_count = request->other_keys->count;
    if (gathering->slot_count > MAX_LISTS)
        job_fail(owner, MINE_SIZE_LIMIT, "A source may have at most 2000000000 ids or arrays.");
    if (request->grouping == BY_STRIPE_KEY && request->part_count > 1)
        match_stripes(owner, gathering);
}

ALWAYS_INLINE uint64_t mapped(Worker *worker, const Stripe *stripe, const Mapping *mapping,
                              Numbers numbers, size_t index)
{
    uint64_t number = number_at(numbers, index);

    if (mapping->table_size == 0)
        return number;
    require_sound_stripe(worker, stripe, number < mapping->table_size);
    return mapping->table ? mapping->table[number] : number;
}

static inline size_t slot_of_run(const Gathering *gathering, const Granule *granule, uint32_t run)
{
    const uint32_t *slots = gathering->slots_of_runs[gathering->part];
    size_t number = granule->first_run + run;

    return slots && slots[number] != NO_ID ? slots[number]
                                           : gathering->first_slots[gathering->part] + number;
}

/* Lists a granule's moves in the scratch, each with its slot. The key's stream comes first. */
static size_t list_moves(Worker *worker, const Gathering *gathering, const GranuleData *data)
{
    const Granule *granule = data->granule;
    const Mapping *key = &gathering->request->parts[gathering->part].key;
    Grouping grouping = gathering->request->grouping;
    Move *moves =
        VECTOR_RESERVE(worker, &gathering->scratch[worker->index].moves, granule->selected_rows);
    size_t count = 0;
    uint32_t run = 0;

    for (Stretch rows = {0}; next_stretch(granule, &rows);) {
        for (uint32_t row = rows.begin, end; row < rows.end; row = end) {
            uint64_t slot;

            end = row + 1;
            if (grouping == BY_STRIPE_KEY) {
                while (data->run_starts[run + 1] <= row)
                    run++;
                end = MIN(data->run_starts[run + 1], rows.end);
                slot = slot_of_run(gathering, granule, run);
            } else if (grouping == BY_OTHER_KEY) {
                slot = mapped(worker, data->stripe, key, data->streams[0], row);
                while (end < rows.end &&
                       number_at(data->streams[0], end) == number_at(data->streams[0], row))
                    end++;
            } else {
                slot = gathering->first_slots[gathering->part] + granule->first_row + row;
            }
            moves[count++] = (Move){{row, end}, slot};
        }
    }
    return count;
}

/* A step without items still has a time, which needs an entry. */
static inline uint32_t least_entries(const Gathering *gathering)
{
    return gathering->request->format.column_count > FIRST_ATTRIBUTE;
}

static inline uint64_t entries_of(const Gathering *gathering, const GranuleData *data, Stretch rows)
{
    const uint32_t *starts = data->element_starts;
    uint64_t entries = 0;

    if (!starts)
        return rows.end - rows.begin;
    for (uint32_t row = rows.begin; row < rows.end; row++)
        entries += MAX(starts[row + 1] - starts[row], least_entries(gathering));
    return entries;
}

/* Adds to a slot, and returns what it had. Only other keys let two granules meet in one slot. */
static inline uint64_t advance(const Gathering *gathering, size_t slot, uint64_t entries)
{
    atomic_uint_fast64_t *next = &gathering->next[slot];
    uint64_t old;

    if (gathering->request->grouping != BY_OTHER_KEY) {
        old = atomic_load_explicit(next, memory_order_relaxed);
        atomic_store_explicit(next, (old + entries) | HAS_ROWS, memory_order_relaxed);
    } else if (!((old = atomic_fetch_add(next, entries)) & HAS_ROWS)) {
        atomic_fetch_or(next, HAS_ROWS);
    }
    return old & ~HAS_ROWS;
}

static void count_entries(Worker *worker, void *context, const GranuleData *data)
{
    const Gathering *gathering = context;
    size_t count = list_moves(worker, gathering, data);
    const Move *moves = gathering->scratch[worker->index].moves.data;

    for (size_t i = 0; i < count; i++)
        advance(gathering, moves[i].to, entries_of(gathering, data, moves[i].rows));
}

/* What a range of slots has, and later what all ranges before it have. */
typedef struct RangeTotal {
    size_t lists;
    uint64_t entries;
} RangeTotal;

typedef struct Placing {
    const Gathering *gathering;
    RangeTotal *ranges;
    Column starts;
} Placing;

static void total_range(Worker *worker, void *argument, size_t first, size_t end)
{
    const Placing *placing = argument;
    const uint64_t *counts = (const uint64_t *)placing->gathering->next;
    RangeTotal total = {0};
    uint64_t longest = 0;

    for (size_t slot = first; slot < end; slot++) {
        total.lists += counts[slot] >= HAS_ROWS;
        total.entries += counts[slot] & ~HAS_ROWS;
        longest = MAX(longest, counts[slot] & ~HAS_ROWS);
    }
    if (longest > MAX_LIST_LENGTH)
        job_fail(worker, MINE_SIZE_LIMIT, "One id may have at most 2000000000 items.");
    placing->ranges[first / SLOTS_PER_RANGE] = total;
    job_tick(worker, end - first);
}

static void place_range(Worker *worker, void *argument, size_t first, size_t end)
{
    const Placing *placing = argument;
    uint64_t *next = (uint64_t *)placing->gathering->next;
    uint32_t *list_of_slot = placing->gathering->list_of_slot;
    RangeTotal before = placing->ranges[first / SLOTS_PER_RANGE];

    for (size_t slot = first; slot < end; slot++) {
        uint64_t count = next[slot];

        if (list_of_slot)
            list_of_slot[slot] = count >= HAS_ROWS ? (uint32_t)before.lists : NO_ID;
        if (count < HAS_ROWS)
            continue;
        column_put(placing->starts, before.lists++, before.entries);
        next[slot] = before.entries | HAS_ROWS;
        before.entries += count & ~HAS_ROWS;
    }
    job_tick(worker, 2 * (end - first));
}

/* Makes a list of each slot that has rows, and creates the Dataset with room for them. */
static void place_lists(Worker *owner, Gathering *gathering)
{
    const GatherRequest *request = gathering->request;
    size_t range_count = divide_up(gathering->slot_count, SLOTS_PER_RANGE);
    Placing placing = {gathering, NEW(owner, RangeTotal, range_count)};
    RangeTotal all = {0};

    parallel_for(owner, gathering->slot_count, SLOTS_PER_RANGE, total_range, &placing);
    for (size_t range = 0; range < range_count; range++) {
        RangeTotal own = placing.ranges[range];

        placing.ranges[range] = all;
        all = (RangeTotal){all.lists + own.lists, all.entries + own.entries};
    }
    placing.starts =
        column_create(owner, all.lists + 1, MAX(width_for(all.entries), sizeof(uint32_t)));
    parallel_for(owner, gathering->slot_count, SLOTS_PER_RANGE, place_range, &placing);
    column_put(placing.starts, all.lists, all.entries);
    job_free(owner, placing.ranges);

    gathering->dataset = create_columns(owner, request->format, request->dictionaries,
                                        request->options, all.entries);
    gathering->dataset.count = all.lists;
    gathering->dataset.starts = placing.starts;
    for (int i = 0; i < request->format.column_count; i++)
        touch_pages(owner, (void *)gathering->dataset.columns[i].data,
                    all.entries * gathering->dataset.columns[i].width);
}

ALWAYS_INLINE void copy_numbers(Worker *worker, const Stripe *stripe, const Mapping *mapping,
                                Numbers numbers, Stretch from, Column to)
{
    for (uint32_t at = from.begin; at < from.end; at++)
        column_put(to, at - from.begin, mapped(worker, stripe, mapping, numbers, at));
}

/* Each width is spelled as a constant, so that it gets a loop of its own. */
static void copy_stretch(Worker *worker, const Stripe *stripe, Mapping mapping, Numbers numbers,
                         Stretch from, Column to)
{
    if (to.width == sizeof(uint16_t))
        copy_numbers(worker, stripe, &mapping, numbers, from, (Column){to.data, sizeof(uint16_t)});
    else if (to.width == sizeof(uint32_t))
        copy_numbers(worker, stripe, &mapping, numbers, from, (Column){to.data, sizeof(uint32_t)});
    else
        copy_numbers(worker, stripe, &mapping, numbers, from, (Column){to.data, sizeof(uint64_t)});
}

/* Each element of a row's array gets that row's attributes. */
static void copy_arrays(Worker *worker, const Gathering *gathering, const GranuleData *data,
                        int number, Move move)
{
    const Mapping *mapping = &gathering->request->parts[gathering->part].columns[number];
    Numbers numbers = data->streams[1 + number];
    Column column = gathering->dataset.columns[number];

    for (uint32_t row = move.rows.begin; row < move.rows.end; row++) {
        Stretch elements = {data->element_starts[row], data->element_starts[row + 1]};
        uint64_t end = move.to + entries_of(gathering, data, (Stretch){row, row + 1});
        uint64_t rest = NULL_ID;

        if (number == ITEM_COLUMN) {
            copy_stretch(worker, data->stripe, *mapping, numbers, elements,
                         column_from(column, move.to));
            move.to += elements.end - elements.begin;
        } else {
            rest = mapped(worker, data->stripe, mapping, numbers, row);
        }
        for (; move.to < end; move.to++)
            column_put(column, move.to, rest);
    }
}

static void copy_entries(Worker *worker, void *context, const GranuleData *data)
{
    const Gathering *gathering = context;
    const GatherPart *part = &gathering->request->parts[gathering->part];
    size_t listed = list_moves(worker, gathering, data);
    Move *moves = gathering->scratch[worker->index].moves.data;
    size_t count = 0;

    /* Moves that continue each other on both sides become one. */
    for (uint64_t i = 0, last_end = 0; i < listed; i++) {
        Stretch rows = moves[i].rows;
        uint64_t entries = entries_of(gathering, data, rows);
        uint64_t to = advance(gathering, moves[i].to, entries);

        if (count > 0 && to == last_end && rows.begin == moves[count - 1].rows.end)
            moves[count - 1].rows.end = rows.end;
        else
            moves[count++] = (Move){rows, to};
        last_end = to + entries;
    }
    for (int number = 0; number < gathering->dataset.format.column_count; number++) {
        for (const Move *move = moves; move < moves + count; move++) {
            if (data->element_starts)
                copy_arrays(worker, gathering, data, number, *move);
            else
                copy_stretch(worker, data->stripe, part->columns[number], data->streams[1 + number],
                             move->rows, column_from(gathering->dataset.columns[number], move->to));
        }
    }
}

static void keep_keys(Worker *worker, void *context, const GranuleData *data)
{
    const Gathering *gathering = context;
    const StoredBytes **keys = (const StoredBytes **)gathering->dataset.keys;

    for (uint32_t run = 0; run < data->granule->runs; run++) {
        uint32_t list = gathering->list_of_slot[slot_of_run(gathering, data->granule, run)];
        Bytes key = data->keys[run];

        if (list == NO_ID || keys[list])
            continue;
        require_sound_stripe(worker, data->stripe, key.data);
        keys[list] =
            store_bytes(worker, &gathering->scratch[worker->index].keys, key.data, key.size);
    }
}

/* Scans all parts. With `columns`, their streams follow that of the key. */
static void scan_parts(Worker *owner, Gathering *gathering, int columns, int parts,
                       void (*visit)(Worker *, void *, const GranuleData *))
{
    const GatherRequest *request = gathering->request;
    Stream streams[1 + ROLE_COUNT];

    for (gathering->part = 0; gathering->part < request->part_count; gathering->part++) {
        const GatherPart *part = &request->parts[gathering->part];

        streams[0] = part->key.stream;
        for (int i = 0; i < columns; i++)
            streams[1 + i] = part->columns[i].stream;
        stripe_scan(owner, part->stripe,
                    (StripeScan){parts, streams, 1 + (size_t)columns, visit, gathering});
    }
}

static void gather_keys(Worker *owner, Gathering *gathering)
{
    const Dictionary *other_keys = gathering->request->other_keys;
    const StoredBytes **keys = NEW_ZEROED(owner, const StoredBytes *, gathering->dataset.count);

    gathering->dataset.keys = keys;
    if (gathering->request->grouping == BY_STRIPE_KEY) {
        scan_parts(owner, gathering, 0, WITH_KEYS, keep_keys);
        return;
    }
    for (size_t slot = 0; slot < gathering->slot_count; slot++) {
        const StoredBytes *key = other_keys->strings.data[slot];

        if (gathering->list_of_slot[slot] != NO_ID)
            keys[gathering->list_of_slot[slot]] =
                store_bytes(owner, &gathering->scratch[0].keys, key->bytes, key->size);
        job_tick(owner, 10);
    }
}

static void free_scratch(Worker *owner, Gathering *gathering)
{
    for (int i = 0; i < owner->job->threads; i++)
        job_free(owner, gathering->scratch[i].moves.data);
    for (size_t part = 0; part < gathering->request->part_count; part++)
        job_free(owner, gathering->slots_of_runs[part]);
    job_free(owner, gathering->next);
    job_free(owner, gathering->list_of_slot);
}

Dataset stripes_gather(Worker *owner, const GatherRequest *request)
{
    Gathering gathering = {request, .scratch = NEW_PER_WORKER(owner, GatherScratch)};
    Dataset *dataset = &gathering.dataset;
    int parts = (request->grouping == BY_STRIPE_KEY ? WITH_RUNS : 0) |
                (request->has_arrays ? WITH_ARRAYS : 0);

    number_slots(owner, &gathering);
    gathering.next = NEW_ZEROED(owner, atomic_uint_fast64_t, gathering.slot_count);
    touch_pages(owner, gathering.next, gathering.slot_count * sizeof *gathering.next);
    if (request->options.keeps_keys && request->format.has_keys)
        gathering.list_of_slot = NEW(owner, uint32_t, gathering.slot_count);
    scan_parts(owner, &gathering, 0, parts, count_entries);
    place_lists(owner, &gathering);
    scan_parts(owner, &gathering, dataset->format.column_count, parts, copy_entries);
    if (gathering.list_of_slot)
        gather_keys(owner, &gathering);

    form_all_lists(owner, dataset, request->options.form);
    free_scratch(owner, &gathering);
    assert(dataset_is_sound(dataset));
    return *dataset;
}
