/*
 * Finds the cuts without sorting. The keys are counted in buckets of equal width. Each bucket that
 * is too full to be cut around is divided again, and its keys are counted in another pass. One or
 * two passes suffice for most columns, and eight for any.
 */
#include "dataset/wide/cuts.h"

#define EVEN_BINS 16

/* A bucket may stay whole if it has at most this share of a bin's rows. */
#define BUCKETS_PER_BIN 16

#define FIRST_PASS_BITS 12
#define LATER_PASS_BITS 8

/* The buckets form a tree, whose root is the first. */
typedef struct Bucket {
    KeyRange keys;
    uint32_t count;
    uint32_t children; /* the first of them, or 0 */
    uint32_t shift;    /* a child covers 2^shift keys */
    uint32_t bin;      /* of a leaf, once the cuts are chosen */
} Bucket;

typedef struct Histogram {
    VECTOR(Bucket) buckets;
    IdVector leaves; /* those with any rows, in the order of their keys */
} Histogram;

static bool has_one_value(const Bucket *bucket)
{
    return bucket->keys.least == bucket->keys.most;
}

static uint32_t child_count(const Bucket *bucket)
{
    return (uint32_t)((bucket->keys.most - bucket->keys.least) >> bucket->shift) + 1;
}

static void divide(Worker *worker, Histogram *histogram, uint32_t index, int bits)
{
    Bucket *bucket = &histogram->buckets.data[index];

    bucket->shift =
        MAX(WORD_BITS - __builtin_clzll(bucket->keys.most - bucket->keys.least) - bits, 0);
    bucket->children = (uint32_t)histogram->buckets.count;
    for (uint32_t left = child_count(bucket); left > 0; left--)
        VECTOR_PUSH(worker, &histogram->buckets, (Bucket){{UINT64_MAX, 0}});
}

/* `root` is a copy of the first bucket, which the compiler can keep in registers. */
static inline Bucket *leaf_of(Bucket *buckets, const Bucket *root, uint64_t key)
{
    Bucket *bucket = &buckets[root->children + ((key - root->keys.least) >> root->shift)];

    while (bucket->children)
        bucket = &buckets[bucket->children + ((key - bucket->keys.least) >> bucket->shift)];
    return bucket;
}

/* Counts the keys that belong in the buckets from `first_new` on. */
static void count_keys(Worker *worker, PackedColumn packed, Bucket *buckets, size_t first_new)
{
    const Bucket root = buckets[0];
    uint64_t keys[CHUNK_ROWS];

    for (const ColumnChunk *chunk = packed.chunks; chunk < packed.chunks + packed.chunk_count;
         chunk++) {
        size_t present = chunk->header.entries;

        chunk_keys(chunk, keys);
        for (size_t i = 0; i < present; i++) {
            Bucket *bucket = leaf_of(buckets, &root, keys[i]);

            bucket->count += bucket >= buckets + first_new;
            if (RARELY(keys[i] < bucket->keys.least))
                bucket->keys.least = keys[i];
            if (RARELY(keys[i] > bucket->keys.most))
                bucket->keys.most = keys[i];
        }
        job_tick(worker, 3 * present + 20);
    }
}

static void list_leaves(Worker *worker, Histogram *histogram, uint32_t index)
{
    const Bucket *bucket = &histogram->buckets.data[index];

    if (!bucket->children && bucket->count > 0)
        VECTOR_PUSH(worker, &histogram->leaves, index);
    for (uint32_t child = 0; bucket->children && child < child_count(bucket); child++)
        list_leaves(worker, histogram, bucket->children + child);
}

static Bucket *leaf(const Histogram *histogram, size_t place)
{
    return &histogram->buckets.data[histogram->leaves.data[place]];
}

static bool fills_a_bin(const Bucket *bucket, double bin_rows)
{
    return has_one_value(bucket) && bucket->count >= bin_rows;
}

/* Each value that fills a bin leaves fewer rows to the other bins, which more values then fill. */
static double rows_per_bin(const Histogram *histogram)
{
    double bin_rows = INFINITY;

    for (;;) {
        double rows = 0;
        int bins = EVEN_BINS;

        for (size_t i = 0; i < histogram->leaves.count; i++)
            if (fills_a_bin(leaf(histogram, i), bin_rows))
                bins--;
            else
                rows += leaf(histogram, i)->count;
        if (bins <= 0 || rows / bins >= bin_rows)
            return bin_rows;
        bin_rows = rows / bins;
    }
}

/* While there are few leaves, all are divided, as the column may turn out to have few values. */
static void refine(Worker *worker, PackedColumn packed, Histogram *histogram)
{
    for (int bits = FIRST_PASS_BITS;; bits = LATER_PASS_BITS) {
        size_t first_new = histogram->buckets.count;

        histogram->leaves.count = 0;
        list_leaves(worker, histogram, 0);

        double most_rows = histogram->leaves.count <= MOST_ORDERED_BINS
                               ? 0
                               : rows_per_bin(histogram) / BUCKETS_PER_BIN;
        for (size_t i = 0; i < histogram->leaves.count; i++)
            if (!has_one_value(leaf(histogram, i)) && leaf(histogram, i)->count > most_rows)
                divide(worker, histogram, histogram->leaves.data[i], bits);
        if (histogram->buckets.count == first_new)
            return;
        count_keys(worker, packed, histogram->buckets.data, first_new);
    }
}

/* A leaf belongs to the bin in which its middle row lies. Returns the number of bins. */
static uint32_t choose_cuts(const Histogram *histogram, uint64_t *cuts)
{
    bool cuts_all = histogram->leaves.count <= MOST_ORDERED_BINS;
    double bin_rows = cuts_all ? 1 : rows_per_bin(histogram);
    double rows_before = 0;
    double last_bin = NAN; /* which equals no bin */
    uint32_t count = 0;

    for (size_t i = 0; i < histogram->leaves.count; i++) {
        Bucket *bucket = leaf(histogram, i);
        bool is_alone = fills_a_bin(bucket, bin_rows);
        double bin = is_alone ? NAN : floor((rows_before + bucket->count / 2.0) / bin_rows);

        if (bin != last_bin && count < MOST_ORDERED_BINS)
            cuts[count++] = bucket->keys.least;
        bucket->bin = count - 1;
        rows_before += is_alone ? 0 : bucket->count;
        last_bin = bin;
    }
    return count;
}

static void store_bins(Worker *worker, PackedColumn packed, Bucket *buckets,
                       const BinnedColumn *column)
{
    const Bucket root = buckets[0];
    uint64_t keys[CHUNK_ROWS];
    uint32_t bins[CHUNK_ROWS];

    for (const ColumnChunk *chunk = packed.chunks; chunk < packed.chunks + packed.chunk_count;
         chunk++) {
        size_t present = chunk->header.entries;

        chunk_keys(chunk, keys);
        for (size_t i = 0; i < present; i++)
            bins[i] = leaf_of(buckets, &root, keys[i])->bin;
        chunk_store_bins(chunk, bins, column);
        job_tick(worker, 2 * (size_t)chunk->header.count);
    }
}

BinnedColumn bin_by_cuts(Worker *worker, PackedColumn packed, uint64_t cuts[MOST_ORDERED_BINS])
{
    Histogram histogram = {0};
    Bucket root = {packed_key_range(packed)};

    for (size_t i = 0; i < packed.chunk_count; i++)
        root.count += packed.chunks[i].header.entries;
    VECTOR_PUSH(worker, &histogram.buckets, root);
    refine(worker, packed, &histogram);

    BinnedColumn column =
        binned_column_create(worker, packed, choose_cuts(&histogram, cuts), false);
    column.is_ordered = true;
    store_bins(worker, packed, histogram.buckets.data, &column);
    job_free(worker, histogram.buckets.data);
    job_free(worker, histogram.leaves.data);
    return column;
}
