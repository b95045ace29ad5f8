/* The packed form: damaged streams, and long keys under a tight limit. */
#include "unit_tests.h"

#include "table.h"

#define DAMAGED_STREAMS 3000

typedef struct Stream {
    ByteVector bytes;
    DatasetFormat format;
    size_t entries; /* of the Dataset that was built from it */
} Stream;

static void append_chunk(Worker *owner, void *context, ChunkHeader header, const char *bytes)
{
    ByteVector *stream = context;

    memcpy(VECTOR_EXTEND(owner, stream, sizeof header), &header, sizeof header);
    memcpy(VECTOR_EXTEND(owner, stream, header.size), bytes, header.size);
}

static void build_from_stream(Worker *owner, void *argument)
{
    Stream *stream = argument;
    ChunkReader reader = {owner, stream->bytes.data, stream->bytes.data + stream->bytes.count};
    DatasetBuilder builder;
    ChunkHeader header;

    builder_init(owner, &builder, stream->format, 3);
    while (reader.at < reader.end) {
        memcpy(&header, take_raw(&reader, sizeof header), sizeof header);
        builder_take(owner, &builder, 0, header, take_raw(&reader, header.size));
    }

    Dataset built = builder_finish(owner, &builder, (BuildOptions){LISTS_AS_SETS, true});
    assert_true(dataset_is_sound(&built));
    stream->entries = dataset_start(&built, built.count);
}

static void damage_streams(Worker *owner, void *unused)
{
    static Table table;
    Random random = {1};
    int refusals = 0;

    (void)unused;
    table_fill(&random, &table, 20, 9, 40);

    const Dataset *dataset = table_baskets(owner, &table).dataset;
    for (int has_keys = 0; has_keys <= 1; has_keys++) {
        Stream stream = {.format = {has_keys, 1, {dataset->format.codings[ITEM_COLUMN]}}};

        dataset_pack(owner, dataset, has_keys ? dataset->keys : NULL, 3,
                     (ChunkSink){append_chunk, &stream.bytes});
        build_from_stream(owner, &stream);
        assert_int_equal(stream.entries, dataset_start(dataset, dataset->count));
        for (int round = 0; round < DAMAGED_STREAMS; round++) {
            char *byte = &stream.bytes.data[pick(&random, 0, (uint32_t)stream.bytes.count - 1)];
            char intact = *byte;

            *byte = (char)(chance(&random, 30) ? LONG_NUMBER : pick(&random, 0, 255));

            MineStatus status = job_attempt(owner, build_from_stream, &stream, NULL);
            assert_true(status == MINE_OK || status == MINE_BAD_CHUNK);
            refusals += status != MINE_OK;
            *byte = intact;
        }
    }
    assert_true(refusals > DAMAGED_STREAMS / 2);
}

static void damaged_chunks_are_refused_or_harmless(void **unused)
{
    (void)unused;
    assert_int_equal(
        run_in_job(&(JobOptions){.memory_limit = 2048 * MEGABYTE}, damage_streams, NULL), MINE_OK);
}

/* The keys alone are five times the memory limit, but only a thousand of them differ. */
static void build_with_long_keys(Worker *owner, void *unused)
{
    uint32_t key[25] = {0};
    DatasetBuilder builder;
    Packer packer;

    (void)unused;
    builder_init(owner, &builder, (DatasetFormat){true, 1, {CODING_WORDS}}, 8);
    builder_open_packer(owner, &builder, &packer);
    for (uint32_t row = 0; row < 1000000; row++) {
        key[0] = row % 1000;
        packer_add_entry(&packer, (Bytes){(const char *)key, sizeof key},
                         dictionary_add_word(owner, builder.dictionaries, row / 1000), NULL);
    }
    packer_finish(&packer);

    Dataset built = builder_finish(owner, &builder, (BuildOptions){LISTS_AS_SETS});
    assert_int_equal(built.count, 1000);
    for (size_t id = NULL_ID + 1; id <= 1000; id++)
        assert_int_equal(built.id_counts[id], 1000);
}

static void repeated_keys_do_not_fill_the_memory(void **unused)
{
    (void)unused;
    assert_int_equal(
        run_in_job(&(JobOptions){2, .memory_limit = 20 * MEGABYTE}, build_with_long_keys, NULL),
        MINE_OK);
}

int run_chunk_tests(void)
{
    const struct CMUnitTest chunks[] = {cmocka_unit_test(damaged_chunks_are_refused_or_harmless),
                                        cmocka_unit_test(repeated_keys_do_not_fill_the_memory)};

    return cmocka_run_group_tests(chunks, NULL, NULL);
}
