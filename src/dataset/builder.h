/*
 * Builds a Dataset from chunks. While a source is read, the builder only stores its runs and merges
 * the senders' dictionaries into its own, so one thread keeps up with many senders. At the end all
 * threads group the partitions and write the lists.
 */
#pragma once

#include "dataset/packer.h"

/* What a sender's ids are in the builder's dictionaries: for each column, a map. */
typedef IdVector *IdMaps;

typedef struct StoredChunk {
    struct StoredChunk *next;
    IdMaps maps;
    bool is_numbered; /* its keys have been replaced by the numbers of their lists */
    ChunkHeader header;
    char bytes[];
} StoredChunk;

/* All runs of the keys of one hash range. Without keys, some neighbouring runs. */
typedef struct Partition {
    StoredChunk *first;
    StoredChunk *last;
    size_t runs;
    size_t entries;
    Dictionary keys; /* those of its numbered chunks */
} Partition;

typedef struct DatasetBuilder {
    DatasetFormat format;
    Dictionary *dictionaries; /* per column */

    size_t partition_count; /* of keyed runs, once they are partitioned */
    VECTOR(Partition) partitions;
    Partition unpartitioned;
    size_t entries;

    /* The first maps are for a packer that shares the dictionaries, and are filled at the end. */
    VECTOR(IdMaps) all_maps;
    VECTOR(IdMaps) maps_of_sender;

    Arena chunks;
    size_t chunk_bytes;
    size_t key_bytes;       /* the part of chunk_bytes that long keys take */
    Arena *numbered_chunks; /* per worker */
} DatasetBuilder;

/*
 * What becomes of the entries of a list, once their group, time and tie have sorted them. A dropped
 * entry stays, with NULL_ID as its item.
 */
typedef enum ListForm {
    LISTS_AS_READ,
    LISTS_AS_SETS, /* an item counts once among the entries that tie in the order */
} ListForm;

typedef struct BuildOptions {
    ListForm form;
    bool keeps_keys;

    /*
     * Per column, NULL or what each id becomes. For the items that is another id, which merges the
     * two. For an attribute it is any number below the count of ids, and makes the column raw.
     */
    const uint32_t *const *new_ids;

    /* If set, it gets a key that several runs have, or NULL. */
    const StoredBytes **repeated_key;

} BuildOptions;

/* A good number of partitions for so many rows, if each of `packers` is to buffer them all. */
size_t partitions_for(Worker *owner, double rows, int packers);

void builder_init(Worker *owner, DatasetBuilder *builder, DatasetFormat format,
                  size_t partition_count);

/* A packer on the owner's thread, whose caller numbers values in the builder's own dictionaries. */
void builder_open_packer(Worker *owner, DatasetBuilder *builder, Packer *packer);

/* Takes a chunk of another packer. Whatever its bytes are, no code leaves its bounds. */
void builder_take(Worker *owner, DatasetBuilder *builder, size_t sender, ChunkHeader header,
                  const char *bytes);

/* Frees the chunks. Without keys, lists come in the order of their runs; else in no set order. */
Dataset builder_finish(Worker *owner, DatasetBuilder *builder, BuildOptions options);

/* A Dataset that has no lists yet, but its format and room for all entries. */
Dataset create_columns(Worker *owner, DatasetFormat format, const Dictionary *dictionaries,
                       BuildOptions options, size_t entries);

/* Joins the lists that `keys` gives the same key. It keeps the keys that `options` asks for. */
Dataset dataset_regroup(Worker *owner, const Dataset *dataset, const StoredBytes *const *keys,
                        BuildOptions options);
