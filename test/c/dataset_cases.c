/*
 * Building a Dataset against sorting its rows: from one packer or several senders, with keys and
 * ids of every width, any number of attributes, and through its packed form once more.
 */
#include "harness.h"

#define MOST_ATTRIBUTES 4
#define MOST_SENDERS 3
#define MOST_KEY_BYTES 9000

typedef struct TestRow {
    uint32_t key;
    uint32_t item; /* 0 is NULL */
    uint32_t attributes[MOST_ATTRIBUTES];
    uint32_t sender;
} TestRow;

typedef struct DatasetCase {
    DatasetFormat format;
    ListForm form;
    bool has_times;
    uint32_t senders; /* 0 for the builder's own packer */
    uint32_t partition_count;
    uint32_t key_bytes;
    bool merges_keys; /* key k is joined with key k / 3 * 3, by regrouping */
    bool is_cramped;  /* most of the memory is taken while the rows arrive */
    size_t count;
    TestRow rows[];
} DatasetCase;

/* What a list holds, whatever the order of its entries. */
typedef struct Digest {
    uint64_t items;
    uint64_t attributes;
} Digest;

static void add_entry(const DatasetCase *input, Digest *digest, uint32_t item,
                      const uint32_t *attributes)
{
    uint64_t all = hash_memory(attributes, (input->format.column_count - 1) * sizeof *attributes);
    uint64_t partner = input->form == LISTS_AS_READ ? all : input->has_times ? attributes[0] : 0;

    digest->items += item ? hash_word(item + hash_word(partner)) : 0;
    digest->attributes += all;
}

static void put_result(Results *results, uint32_t kind, uint32_t key, uint64_t first,
                       uint64_t second)
{
    Record record;

    record.length = 0;
    put_ids(&record, (IdSpan){(uint32_t[]){kind, key, (uint32_t)first, (uint32_t)second}, 4});
    results_add(results, &record);
}

static int compare_rows(const void *a, const void *b)
{
    return compare_ids(a, 3, b, 3); /* the key, the item and the first attribute */
}

/* One result for each list, and one for the sum over all items of their counts. */
static void sort_into_lists(const DatasetCase *input, Results *expected)
{
    TestRow *rows = malloc((input->count + 1) * sizeof *rows);
    Digest digest = {0};
    uint64_t counts = 0;

    for (size_t i = 0; i < input->count; i++) {
        rows[i] = input->rows[i];
        rows[i].key -= input->merges_keys ? rows[i].key % 3 : 0;
    }
    qsort(rows, input->count, sizeof *rows, compare_rows);
    for (const TestRow *row = rows; row < rows + input->count; row++) {
        bool is_repeat = row > rows && row->key == row[-1].key && row->item == row[-1].item;
        bool is_dropped = is_repeat && input->form == LISTS_AS_SETS &&
                          (!input->has_times || row->attributes[0] == row[-1].attributes[0]);

        add_entry(input, &digest, is_dropped ? 0 : row->item, row->attributes);
        counts += row->item && !is_repeat ? hash_word(row->item) : 0;
        if (row + 1 == rows + input->count || row[1].key != row->key) {
            put_result(expected, 0, row->key, digest.items, digest.attributes);
            digest = (Digest){0};
        }
    }
    put_result(expected, 1, 0, counts, 0);
    free(rows);
}

static void *prepare(Random *random, Results *expected)
{
    static const uint32_t key_sizes[] = {4, 4, 8, 9, 16, 36, 36, 300};
    bool is_large = chance(random, 6);
    size_t count = is_large ? pick(random, 70000, 90000) : pick(random, 0, 3000);
    DatasetCase *input = calloc(1, sizeof *input + count * sizeof(TestRow));
    uint32_t keys = pick(random, 1, chance(random, 20) ? 5 : 3000);
    uint32_t items = is_large && chance(random, 50) ? 4000000 : pick(random, 1, 300);
    bool is_in_order = chance(random, 40);

    input->count = count;
    input->format = (DatasetFormat){true, (int)pick(random, 1, 1 + MOST_ATTRIBUTES),
                                    .roles = {ROLE_ITEM, ROLE_LABEL, ROLE_VALUE, ROLE_CELL}};
    for (int i = 0; i < input->format.column_count; i++)
        input->format.codings[i] =
            pick(random, CODING_WORDS, i == ITEM_COLUMN ? CODING_BYTES : CODING_RAW);
    input->form = pick(random, LISTS_AS_READ, LISTS_AS_SETS);
    input->has_times = input->format.column_count > 1 && chance(random, 50);
    if (input->has_times) {
        input->format.codings[FIRST_ATTRIBUTE] = CODING_RAW;
        input->format.roles[FIRST_ATTRIBUTE] = ROLE_TIME;
    }
    input->senders = pick(random, 0, MOST_SENDERS);
    input->partition_count = pick(random, 1, 9);
    input->key_bytes = count < 200 ? MOST_KEY_BYTES : key_sizes[pick(random, 0, is_large ? 6 : 7)];
    input->merges_keys = chance(random, 25);
    input->is_cramped = is_large && items < 1000;
    for (size_t i = 0; i < count; i++) {
        TestRow *row = &input->rows[i];

        row->key = is_in_order ? (uint32_t)(i * keys / count) : pick(random, 0, keys - 1);
        row->item = chance(random, 3) ? 0 : pick(random, 1, items);
        for (int attribute = 0; attribute < MOST_ATTRIBUTES; attribute++)
            row->attributes[attribute] = pick(random, 1, 5 << 3 * attribute);
        row->sender = (uint32_t)(i / 100 % MAX(input->senders, 1));
    }
    sort_into_lists(input, expected);
    return input;
}

/* A string's size follows from its number, and some lie in a dictionary's slot and some do not. */
static uint32_t add_value(Worker *owner, Coding coding, Dictionary *dictionary, uint32_t value)
{
    uint32_t words[4] = {value};

    if (coding == CODING_RAW || value == 0)
        return value;
    return coding == CODING_WORDS ? dictionary_add_word(owner, dictionary, value)
                                  : dictionary_add_string(owner, dictionary, words, 4 + value % 11);
}

static uint32_t value_at(const Dataset *dataset, int column, size_t id)
{
    const Dictionary *dictionary = &dataset->dictionaries[column];

    if (dataset->format.codings[column] == CODING_RAW || id == NULL_ID)
        return (uint32_t)id;
    return (uint32_t)(dataset->format.codings[column] == CODING_WORDS
                          ? dictionary->words.data[id]
                          : load_field(dictionary->strings.data[id]->bytes, sizeof(uint32_t)));
}

typedef struct Sender {
    DatasetBuilder *builder;
    size_t number;
    Dictionary *dictionaries;
    Packer packer;
} Sender;

static void take_chunk(Worker *owner, void *context, ChunkHeader header, const char *bytes)
{
    const Sender *sender = context;

    builder_take(owner, sender->builder, sender->number, header, bytes);
}

static void open_sender(Worker *owner, const DatasetCase *input, Sender *sender)
{
    if (input->senders == 0) {
        sender->dictionaries = sender->builder->dictionaries;
        builder_open_packer(owner, sender->builder, &sender->packer);
        return;
    }
    sender->dictionaries = NEW_ZEROED(owner, Dictionary, input->format.column_count);
    for (int i = 0; i < input->format.column_count; i++)
        dictionary_skip_zero(owner, &sender->dictionaries[i]);
    packer_init(&sender->packer, owner, input->format, sender->dictionaries, input->partition_count,
                (ChunkSink){take_chunk, sender}, true);
    if (sender->number > 0)
        packer_partition_now(&sender->packer);
}

static void send_rows(Worker *owner, const DatasetCase *input, DatasetBuilder *builder)
{
    Sender senders[MOST_SENDERS];
    char *key = NEW_ZEROED(owner, char, MOST_KEY_BYTES);
    size_t taken =
        input->is_cramped && job_room(owner) > 64 * MEGABYTE ? job_room(owner) - 8 * MEGABYTE : 0;
    char *ballast = NEW(owner, char, taken);

    for (size_t i = 0; i < MAX(input->senders, 1); i++) {
        senders[i] = (Sender){builder, i};
        open_sender(owner, input, &senders[i]);
    }
    for (const TestRow *row = input->rows; row < input->rows + input->count; row++) {
        Sender *sender = &senders[row->sender];
        uint32_t id = add_value(owner, input->format.codings[0], sender->dictionaries, row->item);
        uint64_t attributes[MOST_ATTRIBUTES];

        for (int i = FIRST_ATTRIBUTE; i < input->format.column_count; i++)
            attributes[i - 1] = add_value(owner, input->format.codings[i], &sender->dictionaries[i],
                                          row->attributes[i - 1]);
        memcpy(key, &row->key, sizeof row->key);
        if (row->item % 5 == 0)
            packer_add_list(&sender->packer, (Bytes){key, input->key_bytes}, (IdSpan){&id, 1},
                            attributes, 0);
        else
            packer_add_entry(&sender->packer, (Bytes){key, input->key_bytes}, id, attributes);
        if (input->senders > 0 && row - input->rows == 1000) {
            packer_finish(&sender->packer);
            open_sender(owner, input, sender);
        }
    }
    for (size_t i = 0; i < MAX(input->senders, 1); i++)
        packer_finish(&senders[i].packer);
    job_free(owner, ballast);
}

static uint32_t key_of(const Dataset *dataset, size_t list)
{
    return (uint32_t)load_field(dataset->keys[list]->bytes, sizeof(uint32_t));
}

static Dataset merge_keys(Worker *owner, const Dataset *dataset, BuildOptions options)
{
    const StoredBytes **keys = NEW(owner, const StoredBytes *, dataset->count);
    Arena storage = {0};

    for (size_t list = 0; list < dataset->count; list++)
        keys[list] = store_bytes(owner, &storage, &(uint32_t){key_of(dataset, list) / 3 * 3},
                                 sizeof(uint32_t));
    return dataset_regroup(owner, dataset, keys, options);
}

static void build(Worker *owner, const void *argument, Results *results)
{
    const DatasetCase *input = argument;
    BuildOptions options = {input->form, true};
    DatasetBuilder builder;
    uint64_t counts = 0;

    builder_init(owner, &builder, input->format, input->partition_count);
    send_rows(owner, input, &builder);

    Dataset dataset = builder_finish(owner, &builder, options);
    if (input->merges_keys)
        dataset = merge_keys(owner, &dataset, options);
    for (size_t list = 0; list < dataset.count; list++) {
        Digest digest = {0};
        uint32_t values[1 + MOST_ATTRIBUTES] = {0};

        for (size_t at = dataset_start(&dataset, list); at < dataset_start(&dataset, list + 1);
             at++) {
            uint32_t last_time = values[FIRST_ATTRIBUTE];

            for (int i = 0; i < input->format.column_count; i++)
                values[i] = value_at(&dataset, i, column_at(dataset.columns[i], at));
            add_entry(input, &digest, values[ITEM_COLUMN], values + FIRST_ATTRIBUTE);
            digest.items += input->has_times && values[FIRST_ATTRIBUTE] < last_time;
        }
        put_result(results, 0, key_of(&dataset, list), digest.items, digest.attributes);
    }
    for (size_t id = 0; id < dataset.id_count; id++)
        counts += dataset.id_counts[id] * hash_word(value_at(&dataset, ITEM_COLUMN, id));
    put_result(results, 1, 0, counts, 0);
}

const Family dataset_family = {"datasets", prepare, build, .is_cpu_only = true};
