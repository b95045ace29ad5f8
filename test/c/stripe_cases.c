/*
 * Stripes against sorting their rows. Each case packs a table's pages into a few stripes, selects
 * rows by page, by value, by time and by a join, and gathers them into a Dataset. It also reads a
 * copy with one changed byte, which must never take any code out of its bounds.
 */
#include "harness.h"

#include "index/gather.h"
#include "index/keys.h"
#include "index/selection.h"
#include "index/writer.h"

#define MOST_STRIPES 3
#define MOST_PAGES 60
#define MOST_PAGE_ROWS 40
#define MOST_ELEMENTS 4
#define MOST_KEYS 500

/* Items and stores are numbers from 1 up to below this. 0 is NULL. */
#define VALUE_END 40

enum {
    KEY,
    TIME,
    ITEM,
    STORE,
    COLUMNS
};

typedef struct TestRow {
    uint64_t key; /* these three are never NULL */
    uint64_t time;
    uint64_t store;
    uint32_t items[MOST_ELEMENTS];
    uint32_t item_count;
} TestRow;

typedef struct TestPage {
    uint32_t stripe;
    bool is_trusted;
    uint32_t count;
    TestRow rows[MOST_PAGE_ROWS];
} TestPage;

typedef struct StripeCase {
    uint32_t stripe_count;
    bool has_arrays;
    bool has_word_keys;
    size_t most_lent;
    Grouping grouping; /* the other key is the store */

    uint64_t dropped_stores; /* a bit for each */
    uint64_t earliest;
    uint64_t latest;
    bool joins;
    bool keeps_matched;
    bool is_joined[MOST_KEYS];

    uint32_t damaged_place;
    uint8_t damage;
    bool damages_contents;

    uint32_t page_count;
    TestPage pages[MOST_PAGES];
} StripeCase;

static bool is_selected(const StripeCase *input, const TestPage *page, const TestRow *row)
{
    return page->is_trusted && !(input->dropped_stores >> row->store & 1) &&
           row->time >= input->earliest && row->time <= input->latest &&
           (!input->joins || input->is_joined[row->key] == input->keeps_matched);
}

static uint64_t entry_hash(uint64_t item, uint64_t time)
{
    return hash_word(item + hash_word(time));
}

/* A list's result is its key and the sum of its entries' hashes. */
static void put_list(Results *results, uint64_t key, uint64_t sum)
{
    Record record;

    record.length = 0;
    put_ids(&record, (IdSpan){(uint32_t[]){(uint32_t)key, (uint32_t)sum}, 2});
    results_add(results, &record);
}

static void sort_into_lists(const StripeCase *input, Results *expected)
{
    uint64_t sums[MOST_KEYS] = {0};
    bool has_rows[MOST_KEYS] = {0};

    for (const TestPage *page = input->pages; page < input->pages + input->page_count; page++) {
        for (const TestRow *row = page->rows; row < page->rows + page->count; row++) {
            uint64_t key = input->grouping == BY_OTHER_KEY ? row->store : row->key;
            uint64_t sum = row->item_count == 0 ? entry_hash(0, row->time) : 0;

            if (!is_selected(input, page, row))
                continue;
            for (uint32_t i = 0; i < row->item_count; i++)
                sum += entry_hash(row->items[i], row->time);
            if (input->grouping == EACH_ROW_ALONE)
                put_list(expected, 0, sum);
            sums[key] += sum;
            has_rows[key] = input->grouping != EACH_ROW_ALONE;
        }
    }
    for (uint64_t key = 0; key < MOST_KEYS; key++)
        if (has_rows[key])
            put_list(expected, key, sums[key]);
}

static void draw_pages(Random *random, StripeCase *input, uint32_t times)
{
    uint32_t keys = pick(random, 1, chance(random, 20) ? 3 : MOST_KEYS);
    uint32_t values = pick(random, 1, VALUE_END - 1);
    uint32_t same_key_share = chance(random, 50) ? 80 : 0;
    uint32_t trusted_share = chance(random, 50) ? 80 : 100;
    uint64_t key = 0;

    input->page_count = pick(random, 0, MOST_PAGES);
    for (TestPage *page = input->pages; page < input->pages + input->page_count; page++) {
        page->stripe = pick(random, 0, input->stripe_count - 1);
        page->is_trusted = chance(random, trusted_share);
        page->count = pick(random, 0, MOST_PAGE_ROWS);
        for (TestRow *row = page->rows; row < page->rows + page->count; row++) {
            row->key = key = chance(random, same_key_share) ? key : pick(random, 0, keys - 1);
            row->time = pick(random, 0, times);
            row->store = pick(random, 1, values);
            row->item_count = input->has_arrays ? pick(random, 0, MOST_ELEMENTS) : 1;
            for (uint32_t i = 0; i < row->item_count; i++)
                row->items[i] = pick(random, 0, values);
        }
    }
}

static void *prepare(Random *random, Results *expected)
{
    StripeCase *input = calloc(1, sizeof *input);

    /* Few times get a dictionary, and many are stored raw. */
    uint32_t times = chance(random, 50) ? 10 : 1000000;

    input->stripe_count = pick(random, 1, MOST_STRIPES);
    input->has_arrays = chance(random, 30);
    input->has_word_keys = chance(random, 50);
    input->most_lent = chance(random, 50) ? pick(random, 1, 8000) : 0;
    input->grouping = chance(random, 50) ? BY_STRIPE_KEY : pick(random, 0, EACH_ROW_ALONE);
    input->dropped_stores = chance(random, 50) ? hash_word(pick(random, 0, INT32_MAX)) : 0;
    input->earliest = chance(random, 30) ? pick(random, 0, times / 2) : 0;
    input->latest = chance(random, 30) ? pick(random, times / 3, times) : times;
    input->joins = chance(random, 30);
    input->keeps_matched = chance(random, 50);
    for (size_t key = 0; key < MOST_KEYS; key++)
        input->is_joined[key] = chance(random, 50);
    input->damaged_place = pick(random, 0, INT32_MAX);
    input->damage = (uint8_t)(1 << pick(random, 0, 7));
    input->damages_contents = chance(random, 70);
    draw_pages(random, input, times);
    sort_into_lists(input, expected);
    return input;
}

typedef struct StoredStripe {
    ByteVector body;
    ByteVector contents;
} StoredStripe;

static void append_body(Worker *owner, void *stored, const char *bytes, size_t size)
{
    memcpy(VECTOR_EXTEND(owner, &((StoredStripe *)stored)->body, size), bytes, size);
}

static const char *find_in_body(Worker *owner, const StoredStripe *stored, uint64_t offset,
                                size_t size)
{
    if (offset > stored->body.count || size > stored->body.count - offset)
        job_fail(owner, MINE_BAD_INDEX, NULL);
    return stored->body.data + offset;
}

static void read_body(Worker *owner, void *stored, uint64_t offset, size_t size, char *to)
{
    if (size > 0)
        memcpy(to, find_in_body(owner, stored, offset, size), size);
}

/* In two parts, as a piece that crosses a page's end is. */
static void lend_body(Worker *owner, void *stored, int loan, uint64_t offset, size_t size,
                      Fragments *to)
{
    const char *bytes = find_in_body(owner, stored, offset, size);

    (void)loan;
    VECTOR_PUSH(owner, to, (Bytes){bytes, size / 2});
    VECTOR_PUSH(owner, to, (Bytes){bytes + size / 2, size - size / 2});
}

static void end_loan(void *stored, int loan)
{
    (void)stored;
    (void)loan;
}

static Bytes word_at(const uint64_t *word)
{
    return (Bytes){(const char *)word, sizeof *word};
}

static void write_row(StripeWriter *writer, const StripeCase *input, const TestRow *row)
{
    const uint64_t *words[COLUMNS] = {&row->key, &row->time, NULL, &row->store};

    for (size_t column = 0; column < COLUMNS; column++)
        if (words[column])
            writer_add_values(writer, column, (Bytes[]){word_at(words[column])}, 1);
    if (input->has_arrays)
        writer_add_array(writer, row->item_count);
    for (const uint32_t *item = row->items; item < row->items + row->item_count; item++)
        writer_add_values(writer, ITEM, &(Bytes){*item ? (const char *)item : NULL, sizeof *item},
                          1);
}

/* Times are words, and so may keys be. Items and stores are strings. */
static void write_stripe(Worker *owner, const StripeCase *input, uint32_t number, StoredStripe *to)
{
    StripeShape shape = {COLUMNS, KEY, TIME, input->has_arrays ? ITEM : NO_STRIPE_COLUMN,
                         .word_lengths = {input->has_word_keys ? 8 : 0, 8}};
    StripeWriter writer;

    writer_init(&writer, owner, &shape);
    for (uint32_t page = 0; page < input->page_count; page++) {
        if (input->pages[page].stripe != number)
            continue;
        writer_add_page(&writer, page, input->pages[page].count);
        for (uint32_t i = 0; i < input->pages[page].count; i++)
            write_row(&writer, input, &input->pages[page].rows[i]);
    }
    to->contents = writer_finish(&writer, (StripeSink){append_body, to});
}

typedef struct StripeReading {
    const StripeCase *input;
    StoredStripe stored[MOST_STRIPES];
    Results *results;
} StripeReading;

/* Leads from each code that a selected row has to the number in its value's first bytes. */
static Mapping values_of(Worker *owner, Stripe *stripe, size_t number, uint64_t end)
{
    StripeColumn *column = &stripe->columns[number];
    size_t count = column->header.code_count;

    require_sound_stripe(owner, stripe, count > 0);

    const Bytes *values = stripe_dictionary(owner, stripe, column);
    const bool *is_used = stripe_used_codes(owner, stripe, column);
    uint64_t *table = NEW_ZEROED(owner, uint64_t, count);
    for (size_t code = 0; code < count; code++) {
        if (is_used[code] && values[code].data)
            memcpy(&table[code], values[code].data, MIN(values[code].size, sizeof *table));
        require_sound_stripe(owner, stripe, table[code] < end);
    }
    return (Mapping){column->values, table, count};
}

static void select_times(Worker *owner, const StripeCase *input, Stripe *stripe)
{
    if (stripe->columns[TIME].header.is_raw) {
        stripe_select_range(owner, stripe, stripe->columns[TIME].values,
                            integer_key(input->earliest), integer_key(input->latest));
        return;
    }

    Mapping times = values_of(owner, stripe, TIME, UINT64_MAX);
    for (uint64_t *time = times.table; time < times.table + times.table_size; time++)
        *time = *time >= input->earliest && *time <= input->latest;
    stripe_select(owner, stripe, times);
}

static void select_rows(Worker *owner, const StripeCase *input, const KeyTable *joined,
                        Stripe *stripe)
{
    uint64_t is_trusted[MOST_PAGES / WORD_BITS + 1] = {0};

    require_sound_stripe(owner, stripe, stripe->header.page_count <= MOST_PAGES);
    for (size_t i = 0; i < stripe->header.page_count; i++)
        if (input->pages[stripe->pages[i].page % MOST_PAGES].is_trusted)
            set_bit(is_trusted, i);
    if (stripe->rows > 0)
        stripe_select_pages(owner, stripe, is_trusted);

    Mapping stores = values_of(owner, stripe, STORE, VALUE_END);
    for (size_t code = 0; code < stores.table_size; code++)
        stores.table[code] = !(input->dropped_stores >> stores.table[code] & 1);
    stripe_select(owner, stripe, stores);
    select_times(owner, input, stripe);
    if (input->joins)
        stripe_select_runs(owner, stripe, stripe_match_keys(owner, stripe, joined, NO_ID),
                           input->keeps_matched);
}

static KeyTable joined_keys(Worker *owner, const StripeCase *input)
{
    const NumberedKey *keys[MOST_KEYS];
    KeyTable table = key_table_create(owner, MOST_KEYS);
    Arena arena = {0};
    uint32_t count = 0;

    for (uint64_t key = 0, room; key < MOST_KEYS; key++) {
        Bytes bytes = input->has_word_keys ? word_bytes(key, sizeof key, &room) : word_at(&key);

        if (input->is_joined[key])
            keys[count++] = numbered_key(owner, &arena, bytes, (uint32_t)key);
    }
    if (!key_table_add_all(owner, &table, keys, count))
        abort();
    return table;
}

static GatherPart map_fields(Worker *owner, Stripe *stripe)
{
    GatherPart part = {stripe,
                       values_of(owner, stripe, STORE, VALUE_END),
                       {values_of(owner, stripe, ITEM, VALUE_END), {stripe->columns[TIME].values}}};
    Mapping *times = &part.columns[FIRST_ATTRIBUTE];

    if (!stripe->columns[TIME].header.is_raw)
        *times = values_of(owner, stripe, TIME, UINT64_MAX);
    for (size_t code = 0; code < times->table_size; code++)
        times->table[code] = integer_key(times->table[code]);
    return part;
}

/* A list whose times are out of order gets a wrong sum. */
static void put_lists(const Dataset *dataset, Results *results)
{
    Column times = dataset->columns[FIRST_ATTRIBUTE];

    for (size_t list = 0; list < dataset->count; list++) {
        size_t first = dataset_start(dataset, list);
        uint64_t key = 0;
        uint64_t sum = 0;

        for (size_t at = first; at < dataset_start(dataset, list + 1); at++) {
            sum += entry_hash(column_at(dataset->columns[ITEM_COLUMN], at),
                              integer_key(column_at(times, at)));
            sum += at > first && column_at(times, at) < column_at(times, at - 1);
        }
        if (dataset->keys)
            memcpy(&key, dataset->keys[list]->bytes, MIN(dataset->keys[list]->size, sizeof key));
        put_list(results, key, sum);
    }
}

static void read_stripes(Worker *owner, void *argument)
{
    StripeReading *reading = argument;
    const StripeCase *input = reading->input;
    KeyTable joined = joined_keys(owner, input);
    Stripe stripes[MOST_STRIPES];
    GatherPart parts[MOST_STRIPES];
    ScanRoom room = {0};
    Dictionary stores = {0};
    Dictionary dictionaries[2] = {{.count = VALUE_END}};

    for (uint32_t i = 0; i < input->stripe_count; i++) {
        StoredStripe *stored = &reading->stored[i];
        StripeSource source = {read_body, stored, "test", input->most_lent, lend_body, end_loan};
        Stripe *stripe = &stripes[i];

        *stripe = stripe_open(owner, (Bytes){stored->contents.data, stored->contents.count}, source,
                              &room);

        /* The server holds a stripe to its index's shape in the same way. */
        require_sound_stripe(owner, stripe,
                             stripe->header.column_count == COLUMNS &&
                                 stripe->header.array_column ==
                                     (input->has_arrays ? ITEM : NO_STRIPE_COLUMN));
        select_rows(owner, input, &joined, stripe);
        parts[i] = map_fields(owner, stripe);
    }
    for (uint64_t store = 0; store < VALUE_END; store++)
        dictionary_add_string(owner, &stores, &store, sizeof store);

    DatasetFormat format = {
        input->grouping != EACH_ROW_ALONE, 2, {CODING_BYTES, CODING_RAW}, {ROLE_ITEM, ROLE_TIME}};
    Dataset dataset = stripes_gather(owner, &(GatherRequest){parts,
                                                             input->stripe_count,
                                                             input->grouping,
                                                             &stores,
                                                             input->has_arrays,
                                                             format,
                                                             dictionaries,
                                                             {LISTS_AS_READ, true}});
    put_lists(&dataset, reading->results);
}

/*
 * A changed body is either noticed or never read, so its results count. A page's checksum guards
 * the contents, and a change that gets past that may give any result. Returns whether they count.
 */
static bool read_damaged(Worker *owner, StripeReading *reading)
{
    const StripeCase *input = reading->input;
    ByteVector bytes =
        input->damages_contents ? reading->stored[0].contents : reading->stored[0].body;

    if (bytes.count == 0)
        return false;

    uint8_t *byte = (uint8_t *)bytes.data + input->damaged_place % bytes.count;
    *byte ^= input->damage;
    MineStatus status = job_attempt(owner, read_stripes, reading, NULL);
    *byte ^= input->damage;

    /* A changed size can ask for any amount of memory. */
    if (status != MINE_OK && status != MINE_BAD_INDEX && status != MINE_MEMORY_LIMIT)
        job_fail(owner, status, NULL);
    return status == MINE_OK && !input->damages_contents;
}

static void write_and_read(Worker *owner, const void *argument, Results *results)
{
    StripeReading reading = {argument, .results = results};

    for (uint32_t i = 0; i < reading.input->stripe_count; i++)
        write_stripe(owner, reading.input, i, &reading.stored[i]);
    if (read_damaged(owner, &reading))
        return;
    results_truncate(results, 0);
    read_stripes(owner, &reading);
}

const Family stripe_family = {"stripes", prepare, write_and_read, .is_cpu_only = true};
