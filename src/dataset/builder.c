/* The receiving half of the builder: it checks headers, stores runs and merges dictionaries. */
#include "dataset/partition.h"
#include "runtime/threads.h"

/* A partition of this many rows is grouped within a core's own cache. */
#define ROWS_PER_PARTITION (96 * KILOBYTE)
#define FEWEST_PARTITIONS 32
#define USUAL_PARTITIONS 256

/* Rows without keys are cut into pieces of this many runs and entries, for threads to share. */
#define WORK_PER_PIECE (64 * KILOBYTE)

/* Keys up to this size are no larger than their number and their share of a dictionary. */
#define SHORT_KEY_BYTES 8

size_t partitions_for(Worker *owner, double rows, int packers)
{
    size_t affordable = job_room(owner) / 16 / PARTITION_BUFFER_BYTES / (size_t)packers;
    size_t wanted =
        rows < PARTITIONED_FROM_ROWS
            ? USUAL_PARTITIONS /* they are needed only if the estimate is far too low */
            : (size_t)CLAMP(rows / ROWS_PER_PARTITION, FEWEST_PARTITIONS, MAX_PARTITIONS);

    return CLAMP(affordable, 1, wanted);
}

static IdMaps add_maps(Worker *owner, DatasetBuilder *builder)
{
    IdMaps maps = NEW_ZEROED(owner, IdVector, builder->format.column_count);

    for (int i = 0; i < builder->format.column_count; i++)
        VECTOR_PUSH(owner, &maps[i], NULL_ID);
    VECTOR_PUSH(owner, &builder->all_maps, maps);
    return maps;
}

void builder_init(Worker *owner, DatasetBuilder *builder, DatasetFormat format,
                  size_t partition_count)
{
    assert(format.codings[ITEM_COLUMN] != CODING_RAW);
    *builder = (DatasetBuilder){format, NEW_ZEROED(owner, Dictionary, format.column_count),
                                partition_count};
    for (int i = 0; i < format.column_count; i++)
        dictionary_skip_zero(owner, &builder->dictionaries[i]);
    add_maps(owner, builder);
}

/* The partition that a chunk of runs belongs to. It is created when first needed. */
static Partition *partition_for(Worker *owner, DatasetBuilder *builder, ChunkHeader header)
{
    size_t count = builder->partitions.count;

    if (!builder->format.has_keys) {
        const Partition *last = count > 0 ? &builder->partitions.data[count - 1] : NULL;

        if (!last || last->runs + last->entries >= WORK_PER_PIECE)
            VECTOR_PUSH(owner, &builder->partitions, (Partition){0});
        return &builder->partitions.data[builder->partitions.count - 1];
    }
    if (header.place == UNPARTITIONED)
        return &builder->unpartitioned;
    require_sound_chunk(owner, header.place < builder->partition_count);
    while (builder->partitions.count < builder->partition_count)
        VECTOR_PUSH(owner, &builder->partitions, (Partition){0});
    return &builder->partitions.data[header.place];
}

/* Rows in random order each carry their key. If those are long, they can fill the memory. */
static bool should_squeeze(Worker *owner, const DatasetBuilder *builder)
{
    return builder->partitions.count > 0 && 3 * builder->key_bytes > 2 * builder->chunk_bytes &&
           builder->chunk_bytes > MAX(job_room(owner) / 2, MEGABYTE);
}

static void store_runs(Worker *owner, DatasetBuilder *builder, IdMaps maps, ChunkHeader header,
                       const char *bytes)
{
    size_t least = 2 * (size_t)header.count +
                   header.entries * (header.id_bytes + attribute_bytes(builder->format));

    require_sound_chunk(owner, least <= header.size && (header.id_bytes == sizeof(uint16_t) ||
                                                        header.id_bytes == sizeof(uint32_t)));

    StoredChunk *chunk = arena_push(owner, &builder->chunks, sizeof *chunk + header.size);
    *chunk = (StoredChunk){.maps = maps, .header = header};
    memcpy(chunk->bytes, bytes, header.size);
    partition_append(partition_for(owner, builder, header), chunk);
    builder->entries += header.entries;
    builder->chunk_bytes += header.size;
    if (builder->format.has_keys && header.size - least > (size_t)header.count * SHORT_KEY_BYTES)
        builder->key_bytes += header.size - least;
    if (should_squeeze(owner, builder))
        squeeze_keys(owner, builder);
}

static void store_own_runs(Worker *owner, void *context, ChunkHeader header, const char *bytes)
{
    DatasetBuilder *builder = context;

    store_runs(owner, builder, builder->all_maps.data[0], header, bytes);
}

void builder_open_packer(Worker *owner, DatasetBuilder *builder, Packer *packer)
{
    packer_init(packer, owner, builder->format, builder->dictionaries, builder->partition_count,
                (ChunkSink){store_own_runs, builder}, false);
}

/* Adds a sender's new values to the builder's dictionary, and extends that sender's map. */
static void merge_values(Worker *owner, DatasetBuilder *builder, IdMaps maps, ChunkHeader header,
                         const char *bytes)
{
    ChunkReader reader = {owner, bytes, bytes + header.size};
    int column = header.place;

    require_sound_chunk(owner, column < builder->format.column_count &&
                                   builder->format.codings[column] != CODING_RAW);

    Dictionary *dictionary = &builder->dictionaries[column];
    bool holds_words = builder->format.codings[column] == CODING_WORDS;
    for (uint32_t i = 0; i < header.count; i++) {
        Bytes value = take_bytes(&reader);

        require_sound_chunk(owner, !holds_words || value.size == sizeof(uint64_t));
        VECTOR_PUSH(owner, &maps[column],
                    holds_words ? dictionary_add_word(owner, dictionary, load_word(value.data))
                                : dictionary_add_string(owner, dictionary, value.data, value.size));
    }
    require_sound_chunk(owner, reader.at == reader.end);
}

/* All senders would wait for fresh pages otherwise. */
static void prepare_room(Worker *owner, Arena *chunks, size_t bytes)
{
    if (chunks->left > bytes)
        return;
    arena_advance(owner, chunks, bytes);
    touch_pages(owner, chunks->top, chunks->left);
}

void builder_take(Worker *owner, DatasetBuilder *builder, size_t sender, ChunkHeader header,
                  const char *bytes)
{
    while (builder->maps_of_sender.count <= sender)
        VECTOR_PUSH(owner, &builder->maps_of_sender, NULL);

    IdMaps *maps = &builder->maps_of_sender.data[sender];
    require_sound_chunk(owner, header.kind == CHUNK_BEGIN || (*maps && header.kind <= CHUNK_RUNS));
    if (header.kind == CHUNK_BEGIN) {
        *maps = add_maps(owner, builder);
    } else if (header.kind == CHUNK_VALUES) {
        merge_values(owner, builder, *maps, header, bytes);
    } else {
        prepare_room(owner, &builder->chunks,
                     round_up(sizeof(StoredChunk) + header.size, sizeof(uint64_t)));
        store_runs(owner, builder, *maps, header, bytes);
    }
    job_tick(owner, header.size);
}

static void take_from_one_sender(Worker *owner, void *builder, ChunkHeader header,
                                 const char *bytes)
{
    builder_take(owner, builder, 0, header, bytes);
}

/* An empty dictionary gives the values their old ids again, as they arrive in that order. */
Dataset dataset_regroup(Worker *owner, const Dataset *dataset, const StoredBytes *const *keys,
                        BuildOptions options)
{
    DatasetBuilder builder;

    assert(dataset->format.has_keys);
    builder_init(owner, &builder, dataset->format,
                 partitions_for(owner, (double)dataset->count, 1));
    dataset_pack(owner, dataset, keys, builder.partition_count,
                 (ChunkSink){take_from_one_sender, &builder});
    return builder_finish(owner, &builder, options);
}
