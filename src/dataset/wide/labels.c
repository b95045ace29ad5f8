/*
 * Most tables have a column of ids or free text, whose dictionary would be far larger than all the
 * bins. So labels are first counted by their hash alone. Labels that share a counter only raise it,
 * and so one whose counter is still too low is surely rare.
 */
#include "dataset/wide/labels.h"

/* So many counters for each that could be frequent leave few high by chance. */
#define SPARE_COUNTERS 4

typedef struct ChunkLabels {
    size_t count;
    Bytes labels[CHUNK_ROWS];
    uint32_t rows[CHUNK_ROWS];
} ChunkLabels;

static size_t label_count(const ColumnChunk *chunk)
{
    return chunk->header.entries > 0 ? chunk_key_range(chunk).most + 1 : 0;
}

static void read_labels(Worker *worker, const ColumnChunk *chunk, ChunkLabels *read)
{
    uint64_t keys[CHUNK_ROWS];
    const char *at = chunk_keys(chunk, keys);
    size_t present = chunk->header.entries;

    read->count = label_count(chunk);
    for (size_t i = 0; i < read->count; i++) {
        uint32_t size;

        memcpy(&size, at, sizeof size);
        read->labels[i] = (Bytes){at + sizeof size, size};
        read->rows[i] = 0;
        at += sizeof size + size;
    }
    for (size_t i = 0; i < present; i++)
        read->rows[keys[i]]++;
    job_tick(worker, chunk->header.size + 50 * read->count);
}

Labels count_labels(Worker *worker, PackedColumn packed, uint32_t min_count)
{
    const ColumnChunk *end = packed.chunks + packed.chunk_count;
    ChunkLabels *read = NEW(worker, ChunkLabels, 1);
    Labels labels = {0};
    size_t chunk_labels = 0;

    for (const ColumnChunk *chunk = packed.chunks; chunk < end; chunk++) {
        chunk_labels += label_count(chunk);
        labels.row_count += chunk->header.entries;
    }

    size_t mask =
        power_of_two_from(MIN(chunk_labels, labels.row_count * SPARE_COUNTERS / min_count)) - 1;
    uint32_t *counters = NEW_ZEROED(worker, uint32_t, mask + 1);
    for (const ColumnChunk *chunk = packed.chunks; chunk < end; chunk++) {
        read_labels(worker, chunk, read);
        for (size_t i = 0; i < read->count; i++)
            counters[hash_memory(read->labels[i].data, read->labels[i].size) & mask] +=
                read->rows[i];
    }

    VECTOR_RESERVE(worker, &labels.chunk_ids, chunk_labels);
    for (const ColumnChunk *chunk = packed.chunks; chunk < end; chunk++) {
        read_labels(worker, chunk, read);
        for (size_t i = 0; i < read->count; i++) {
            Bytes label = read->labels[i];
            uint64_t hash = hash_memory(label.data, label.size);
            uint32_t id = NO_ID;

            if (counters[hash & mask] >= min_count) {
                id =
                    dictionary_add_hashed(worker, &labels.dictionary, label.data, label.size, hash);
                if (id == labels.counts.count)
                    VECTOR_PUSH(worker, &labels.counts, 0);
                labels.counts.data[id] += read->rows[i];
            }
            labels.chunk_ids.data[labels.chunk_ids.count++] = id;
        }
    }
    job_free(worker, counters);
    job_free(worker, read);
    return labels;
}

BinnedColumn bin_by_labels(Worker *worker, PackedColumn packed, const Labels *labels,
                           const uint32_t *bin_of_id, uint32_t value_bins)
{
    uint64_t rare_rows = labels->row_count;
    uint64_t keys[CHUNK_ROWS];
    uint32_t bins[CHUNK_ROWS];

    for (size_t id = 0; id < labels->counts.count; id++)
        rare_rows -= bin_of_id[id] == NO_ID ? 0 : labels->counts.data[id];

    BinnedColumn column = binned_column_create(worker, packed, value_bins, rare_rows > 0);
    const uint32_t *ids = labels->chunk_ids.data;
    for (const ColumnChunk *chunk = packed.chunks; chunk < packed.chunks + packed.chunk_count;
         chunk++) {
        uint32_t bin_of_key[CHUNK_ROWS];
        size_t present = chunk->header.entries;

        for (size_t key = 0, count = label_count(chunk); key < count; key++, ids++)
            bin_of_key[key] = MIN(*ids == NO_ID ? NO_ID : bin_of_id[*ids], column.bin_count - 1);
        chunk_keys(chunk, keys);
        for (size_t i = 0; i < present; i++)
            bins[i] = bin_of_key[keys[i]];
        chunk_store_bins(chunk, bins, &column);
        job_tick(worker, 4 * (size_t)chunk->header.count);
    }
    job_free(worker, labels->counts.data);
    job_free(worker, labels->chunk_ids.data);
    return column;
}
