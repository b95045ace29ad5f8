/* Grouping against sorting, with keys and values of every width. */
#include "harness.h"

typedef struct KeyedRow {
    uint64_t key;
    uint64_t extra;
    uint32_t value;
} KeyedRow;

typedef struct GroupingCase {
    bool has_extras;
    uint32_t merged_keys; /* if not 0, the keys are below this, and each is merged with key / 3 */
    size_t count;
    KeyedRow rows[];
} GroupingCase;

/* A digest of the rows in their order, or in any order where keys are merged. */
static uint64_t add_to_digest(const GroupingCase *input, uint64_t digest, uint32_t value,
                              uint64_t extra)
{
    uint64_t row = hash_word(value + hash_word(input->has_extras ? extra : 0) + 1);

    return input->merged_keys > 0 ? digest + row : hash_word(digest) + row;
}

static void put_group(Results *results, uint64_t key, uint64_t digest)
{
    Record record;

    record.length = 0;
    put(&record, (uint32_t)(key >> 32));
    put(&record, (uint32_t)key);
    put(&record, (uint32_t)digest);
    results_add(results, &record);
}

static int by_key_and_arrival(const void *a, const void *b)
{
    const KeyedRow *left = a;
    const KeyedRow *right = b;

    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return (left->extra > right->extra) - (left->extra < right->extra);
}

static void sort_into_groups(const GroupingCase *input, Results *expected)
{
    KeyedRow *rows = malloc((input->count + 1) * sizeof *rows);
    uint64_t digest = 0;

    for (size_t i = 0; i < input->count; i++) {
        rows[i] = input->rows[i];
        rows[i].key /= input->merged_keys > 0 ? 3 : 1;
    }
    qsort(rows, input->count, sizeof *rows, by_key_and_arrival);
    for (size_t i = 0; i < input->count; i++) {
        digest = add_to_digest(input, digest, rows[i].value, rows[i].extra);
        if (i + 1 == input->count || rows[i + 1].key != rows[i].key) {
            put_group(expected, rows[i].key, digest);
            digest = 0;
        }
    }
    free(rows);
}

static void *prepare(Random *random, Results *expected)
{
    static const uint64_t firsts[] = {0, 1ULL << 31, (1ULL << 63) - 100, UINT64_MAX - 100};
    static const uint64_t spacings[] = {1, 1, 2, 512, 70001, 1ULL << 33, 0x9E3779B97F4A7C15};
    static const uint32_t last_values[] = {20, 65534, 65535, 65536, NO_ID};
    size_t count = chance(random, 30) ? pick(random, 60000, 100000) : pick(random, 0, 5000);
    GroupingCase *input = malloc(sizeof *input + count * sizeof(KeyedRow));
    uint32_t keys = pick(random, 1, 3000);
    uint64_t first = PICK_FROM(random, firsts);
    uint64_t spacing = PICK_FROM(random, spacings);
    uint32_t last_value = 20;
    bool ascends = chance(random, 30);

    *input = (GroupingCase){.has_extras = chance(random, 50), .count = count};
    input->merged_keys = chance(random, 20) ? keys : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = ascends ? i * keys / count : pick(random, 0, keys - 1);

        /* Changes half way make pages of several widths. */
        if (pick(random, 0, (uint32_t)count) == 0)
            spacing = PICK_FROM(random, spacings);
        if (pick(random, 0, (uint32_t)count) == 0)
            last_value = PICK_FROM(random, last_values);
        input->rows[i] =
            (KeyedRow){input->merged_keys > 0 ? key : first + key * spacing, i << 40 | key,
                       chance(random, 5) ? NO_ID : last_value - pick(random, 0, 20)};
    }
    sort_into_groups(input, expected);
    return input;
}

static void mine(Worker *owner, const void *argument, Results *results)
{
    const GroupingCase *input = argument;
    uint32_t *new_keys = NEW(owner, uint32_t, input->merged_keys);
    Partitions partitions;

    partitions_init(owner, &partitions, input->has_extras);
    for (const KeyedRow *row = input->rows; row < input->rows + input->count; row++)
        partitions_add(owner, &partitions, row->key, row->value, row->extra);
    for (uint32_t key = 0; key < input->merged_keys; key++)
        new_keys[key] = key / 3;
    if (input->merged_keys > 0)
        partitions_rekey(owner, &partitions, new_keys);

    Groups groups = group_rows(owner, &partitions, true);
    for (size_t group = 0; group < groups.count; group++) {
        uint64_t digest = 0;

        for (uint32_t i = 0; i < groups.values[group]->length; i++)
            digest = add_to_digest(input, digest, groups.values[group]->ids[i],
                                   groups.extras ? groups.extras[group][i] : 0);
        put_group(results, groups.keys[group], digest);
    }
}

const Family grouping_family = {"grouping", prepare, mine, .is_cpu_only = true};
