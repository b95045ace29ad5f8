/*
 * The finishing half of the builder. Each thread takes a partition, whose entries have a place in
 * the columns that is known beforehand. It numbers the keys, moves each run to its list, and then
 * has the lists formed.
 */
#include "dataset/list_forms.h"
#include "dataset/partition.h"
#include "runtime/threads.h"

/* Where a partition's lists go, and what is known of them until all partitions are grouped. */
typedef struct PartitionLists {
    size_t first_entry;
    size_t first_list;
    size_t count;
    uint32_t *lengths;
    const StoredBytes **keys;
    const StoredBytes *repeated_key;
} PartitionLists;

typedef struct LayoutScratch {
    _Alignas(CACHE_LINE) Dictionary keys;
    IdVector list_of_run;
    IdVector run_lengths;
    WordVector cursors; /* per list: where its next entry goes */
    Arena lists;        /* what PartitionLists points to */
    Arena key_bytes;    /* these stay with the Dataset */
} LayoutScratch;

typedef struct Layout {
    DatasetBuilder *builder;
    BuildOptions options;
    Dataset dataset;
    PartitionLists *parts;
    LayoutScratch *scratch; /* per worker */
    ListForming forming;
} Layout;

static const StoredBytes *keep_key(Worker *worker, LayoutScratch *scratch, const Dictionary *keys,
                                   size_t list)
{
    const StoredBytes *key = keys->strings.data[list];

    job_tick(worker, 10);
    return store_bytes(worker, &scratch->key_bytes, key->bytes, key->size);
}

/* Lists are numbered as their keys first appear, so a run that opens no list repeats a key. */
static void keep_keys(Worker *worker, const Layout *layout, size_t index, const Dictionary *keys)
{
    LayoutScratch *scratch = &layout->scratch[worker->index];
    PartitionLists *part = &layout->parts[index];
    size_t run = 0;

    if (layout->options.repeated_key &&
        part->count < layout->builder->partitions.data[index].runs) {
        while (scratch->list_of_run.data[run] == run)
            run++;
        part->repeated_key = keep_key(worker, scratch, keys, scratch->list_of_run.data[run]);
    }
    if (!layout->options.keeps_keys)
        return;
    part->keys = ARENA_NEW(worker, &scratch->lists, const StoredBytes *, part->count);
    for (size_t list = 0; list < part->count; list++)
        part->keys[list] = keep_key(worker, scratch, keys, list);
}

/* A run's place follows from the one before it, so reading them would miss the cache one by one. */
static void prefetch_chunk(const StoredChunk *chunk)
{
    for (size_t at = 0; chunk && at < MIN(chunk->header.size, PARTITION_BUFFER_BYTES);
         at += CACHE_LINE)
        __builtin_prefetch(chunk->bytes + at, 0, 2);
}

/* Fills the scratch's list_of_run and run_lengths, and the part's count and keys. */
static void number_lists(Worker *worker, const Layout *layout, size_t index)
{
    LayoutScratch *scratch = &layout->scratch[worker->index];
    Partition *partition = &layout->builder->partitions.data[index];
    Dictionary *keys = partition->keys.count > 0 ? &partition->keys : &scratch->keys;
    uint32_t *lists = VECTOR_RESERVE(worker, &scratch->list_of_run, partition->runs);
    uint32_t *lengths = VECTOR_RESERVE(worker, &scratch->run_lengths, partition->runs);
    size_t done = 0;

    dictionary_clear(&scratch->keys);
    for (const StoredChunk *chunk = partition->first; chunk; chunk = chunk->next) {
        prefetch_chunk(chunk->next);
        number_runs(worker, layout->builder, chunk, keys, lists + done, lengths + done);
        done += chunk->header.count;
    }
    if (layout->builder->format.has_keys) {
        layout->parts[index].count = keys->count;
        keep_keys(worker, layout, index, keys);
        dictionary_free(worker, &partition->keys);
    } else {
        layout->parts[index].count = partition->runs;
        fill_with_indexes(lists, (uint32_t)partition->runs);
    }
}

/* Fills the part's lengths, and the scratch's cursors with the lists' first entries. */
static void measure_lists(Worker *worker, LayoutScratch *scratch, size_t runs, PartitionLists *part)
{
    uint64_t *cursors = VECTOR_RESERVE(worker, &scratch->cursors, part->count);
    uint64_t next = part->first_entry;

    memset(cursors, 0, part->count * sizeof *cursors);
    for (size_t run = 0; run < runs; run++)
        cursors[scratch->list_of_run.data[run]] += scratch->run_lengths.data[run];
    part->lengths = ARENA_NEW(worker, &scratch->lists, uint32_t, part->count);
    for (size_t list = 0; list < part->count; list++) {
        if (cursors[list] > MAX_LIST_LENGTH)
            job_fail(worker, MINE_SIZE_LIMIT, "One id may have at most 2000000000 items.");
        part->lengths[list] = (uint32_t)cursors[list];
        cursors[list] = next;
        next += part->lengths[list];
    }
    job_tick(worker, 2 * runs);
}

/* Copies one field of a run's entries into a column, through the sender's map if there is one. */
ALWAYS_INLINE void move_field(Worker *worker, const char *field, size_t width, size_t entry_bytes,
                              uint32_t count, const IdVector *map, Column to)
{
    const uint32_t *new_ids = map ? map->data : NULL;
    size_t id_count = map ? map->count : 0;

    for (uint32_t i = 0; i < count; i++, field += entry_bytes) {
        uint64_t value = load_field(field, width);

        if (map)
            require_sound_chunk(worker, value < id_count);
        column_put(to, i, map ? new_ids[value] : value);
    }
}

/* Copies each run to the end of its list. `lists` has the list of each run. */
static void move_chunk(Worker *worker, const Layout *layout, const StoredChunk *chunk,
                       const uint32_t *lists, uint64_t *cursors)
{
    DatasetFormat format = layout->builder->format;
    const Column *columns = layout->dataset.columns;
    size_t entry_bytes = entry_bytes_of(layout->builder, chunk);
    size_t id_bytes = chunk->header.id_bytes;
    size_t narrow = sizeof(uint16_t);
    bool is_narrow = entry_bytes == narrow && columns[ITEM_COLUMN].width == narrow;
    bool has_final_ids = chunk->maps == layout->builder->all_maps.data[0] &&
                         !(layout->options.new_ids && layout->options.new_ids[ITEM_COLUMN]);

    for (ChunkReader reader = open_chunk(worker, chunk); reader.at < reader.end; lists++) {
        Run run = take_run(&reader, entry_bytes);
        size_t first = cursors[*lists];

        cursors[*lists] += run.count;

        if (is_narrow && has_final_ids) {
            copy_bytes((char *)column_from(columns[ITEM_COLUMN], first).data, run.entries,
                       run.count * narrow);
            continue;
        }

        /*
         * The usual case of other senders, spelled with constants so that it gets a loop of its
         * own.
         */
        if (is_narrow) {
            move_field(worker, run.entries, narrow, narrow, run.count, &chunk->maps[ITEM_COLUMN],
                       column_from((Column){columns[ITEM_COLUMN].data, narrow}, first));
            continue;
        }
        move_field(worker, run.entries, id_bytes, entry_bytes, run.count, &chunk->maps[ITEM_COLUMN],
                   column_from(columns[ITEM_COLUMN], first));

        const char *field = run.entries + id_bytes;
        for (int i = FIRST_ATTRIBUTE; i < format.column_count; i++) {
            size_t width = attribute_width(format.codings[i]);

            move_field(worker, field, width, entry_bytes, run.count,
                       format.codings[i] == CODING_RAW ? NULL : &chunk->maps[i],
                       column_from(columns[i], first));
            field += width;
        }
    }
    job_tick(worker, 5 * (size_t)chunk->header.count + 2 * (size_t)chunk->header.entries);
}

/* All the work on one partition, which any thread may do. */
static void lay_out_partition(Worker *worker, void *argument, size_t index, size_t end)
{
    const Layout *layout = argument;
    const Partition *partition = &layout->builder->partitions.data[index];
    LayoutScratch *scratch = &layout->scratch[worker->index];
    PartitionLists *part = &layout->parts[index];

    (void)end;
    number_lists(worker, layout, index);
    measure_lists(worker, scratch, partition->runs, part);

    const uint32_t *lists = scratch->list_of_run.data;
    for (const StoredChunk *chunk = partition->first; chunk; chunk = chunk->next) {
        __builtin_prefetch(chunk->next);
        move_chunk(worker, layout, chunk, lists, scratch->cursors.data);
        lists += chunk->header.count;
    }
    form_lists(worker, &layout->forming, part->first_entry, part->lengths, part->count);
}

static void write_starts_and_keys(Worker *worker, void *argument, size_t index, size_t end)
{
    const Layout *layout = argument;
    const PartitionLists *part = &layout->parts[index];
    Column starts = column_from(layout->dataset.starts, part->first_list);
    size_t start = part->first_entry;

    (void)end;
    for (size_t list = 0; list < part->count; start += part->lengths[list++])
        column_put(starts, list, start);
    if (part->keys)
        memcpy((void *)(layout->dataset.keys + part->first_list), part->keys,
               part->count * sizeof *part->keys);
    job_tick(worker, part->count);
}

/* Leads every sender's ids straight to their final ones, so that each entry takes one look-up. */
static void complete_maps(Worker *owner, const DatasetBuilder *builder, BuildOptions options)
{
    for (int i = 0; i < builder->format.column_count; i++) {
        IdVector *own = &builder->all_maps.data[0][i];
        const uint32_t *new_ids = options.new_ids ? options.new_ids[i] : NULL;

        own->count = builder->dictionaries[i].count;
        fill_with_indexes(VECTOR_RESERVE(owner, own, own->count), (uint32_t)own->count);
        for (size_t sender = 0; new_ids && sender < builder->all_maps.count; sender++) {
            IdVector *map = &builder->all_maps.data[sender][i];

            for (size_t id = 0; id < map->count; id++)
                map->data[id] = new_ids[map->data[id]];
            job_tick(owner, map->count);
        }
    }
}

Dataset create_columns(Worker *owner, DatasetFormat format, const Dictionary *dictionaries,
                       BuildOptions options, size_t entries)
{
    Dataset dataset = {format, dictionaries, .id_count = dictionaries[ITEM_COLUMN].count};

    for (int i = 0; i < dataset.format.column_count; i++) {
        bool is_raw = dataset.format.codings[i] == CODING_RAW;

        dataset.columns[i] = column_create(
            owner, entries, width_for(is_raw ? UINT64_MAX : dictionaries[i].count - 1));
        if (i != ITEM_COLUMN && options.new_ids && options.new_ids[i])
            dataset.format.codings[i] = CODING_RAW;
    }
    return dataset;
}

/* Numbers the lists through all partitions, now that each partition's count is known. */
static void join_partitions(Worker *owner, Layout *layout, size_t entries)
{
    Dataset *dataset = &layout->dataset;
    size_t part_count = layout->builder->partitions.count;

    for (PartitionLists *part = layout->parts; part < layout->parts + part_count; part++) {
        part->first_list = dataset->count;
        dataset->count += part->count;
        if (part->repeated_key)
            *layout->options.repeated_key = part->repeated_key;
    }
    if (dataset->count > MAX_LISTS)
        job_fail(owner, MINE_SIZE_LIMIT, "A source may have at most 2000000000 ids or arrays.");
    dataset->starts =
        column_create(owner, dataset->count + 1, MAX(width_for(entries), sizeof(uint32_t)));
    if (layout->options.keeps_keys && dataset->format.has_keys)
        dataset->keys = NEW(owner, const StoredBytes *, dataset->count);
    parallel_for(owner, part_count, 1, write_starts_and_keys, layout);
    column_put(dataset->starts, dataset->count, entries);
}

static void free_chunks(Worker *owner, DatasetBuilder *builder)
{
    arena_free(owner, &builder->chunks);
    for (int i = 0; builder->numbered_chunks && i < owner->job->threads; i++)
        arena_free(owner, &builder->numbered_chunks[i]);
    for (size_t sender = 0; sender < builder->all_maps.count; sender++)
        for (int i = 0; i < builder->format.column_count; i++)
            job_free(owner, builder->all_maps.data[sender][i].data);
}

static void free_scratch(Worker *owner, LayoutScratch *all)
{
    for (LayoutScratch *scratch = all; scratch < all + owner->job->threads; scratch++) {
        dictionary_free(owner, &scratch->keys);
        job_free(owner, scratch->list_of_run.data);
        job_free(owner, scratch->run_lengths.data);
        job_free(owner, scratch->cursors.data);
        arena_free(owner, &scratch->lists);
    }
    job_free(owner, all);
}

/* About what a thread needs for each run of the partition that it is grouping. */
#define SCRATCH_BYTES_PER_RUN 64

Dataset builder_finish(Worker *owner, DatasetBuilder *builder, BuildOptions options)
{
    partition_early_runs(owner, builder);
    complete_maps(owner, builder, options);

    size_t part_count = builder->partitions.count;
    size_t id_count = builder->dictionaries[ITEM_COLUMN].count;
    size_t entries = 0;
    size_t most_runs = 0;
    Layout layout = {builder, options, .parts = NEW_ZEROED(owner, PartitionLists, part_count),
                     .scratch = NEW_PER_WORKER(owner, LayoutScratch)};

    for (size_t i = 0; i < part_count; i++) {
        layout.parts[i].first_entry = entries;
        entries += builder->partitions.data[i].entries;
        most_runs = MAX(most_runs, builder->partitions.data[i].runs);
    }
    if (options.repeated_key)
        *options.repeated_key = NULL;
    layout.dataset =
        create_columns(owner, builder->format, builder->dictionaries, options, entries);
    layout.forming = forming_begin(owner, &layout.dataset, options.form);
    parallel_for_within(owner, id_count * sizeof(IdTally) + most_runs * SCRATCH_BYTES_PER_RUN,
                        part_count, 1, lay_out_partition, &layout);
    free_chunks(owner, builder);
    join_partitions(owner, &layout, entries);
    layout.dataset.id_counts = forming_end(owner, &layout.forming);
    free_scratch(owner, layout.scratch);
    job_free(owner, layout.parts);
    job_free(owner, builder->partitions.data);
    assert(dataset_is_sound(&layout.dataset));
    return layout.dataset;
}
