/*
 * Only the owner can fetch pieces from the server's buffers, while any thread can check and use
 * them. So a scan goes in batches of granules. The owner fetches the next batch while the helpers
 * work on the current one, and then joins them. The two batches take turns in the same memory,
 * which therefore stays in the cache.
 */
#include "index/stripe.h"
#include "runtime/threads.h"

#define GRANULES_PER_THREAD 2

typedef struct GranuleScratch {
    _Alignas(CACHE_LINE) IdVector run_starts;
    IdVector element_starts;
    VECTOR(Bytes) keys;
    WordVector numbers;
} GranuleScratch;

typedef struct Batch {
    size_t count;
    Granule *granules[GRANULES_PER_THREAD * MAX_THREADS];
    const char *bytes[GRANULES_PER_THREAD * MAX_THREADS]; /* of each one's pieces, end to end */
} Batch;

typedef struct Scanning {
    const Stripe *stripe;
    StripeScan scan;
    size_t batch_size;

    /* The scan's own streams lie behind those of its parts, of which the unwanted ones are zeroed.
     */
    Stream streams[MAX_SCANNED_STREAMS];
    size_t stream_count;

    Batch batches[2];
    int current;
    size_t fetched; /* granules */
    atomic_size_t taken;
} Scanning;

static const Piece *piece_of(const Scanning *scanning, size_t stream, const Granule *granule)
{
    const Piece *pieces = scanning->streams[stream].pieces;

    return pieces ? &pieces[granule->number] : NULL;
}

static void fetch_next_batch(Worker *owner, Scanning *scanning)
{
    const Stripe *stripe = scanning->stripe;
    Batch *batch = &scanning->batches[!scanning->current];
    size_t size = 0;

    batch->count = 0;
    while (batch->count < scanning->batch_size &&
           scanning->fetched < stripe->header.granule_count) {
        Granule *granule = &stripe->granules[scanning->fetched++];

        if (granule->selected_rows == 0)
            continue;
        batch->granules[batch->count++] = granule;
        for (size_t stream = 0; stream < scanning->stream_count; stream++) {
            const Piece *piece = piece_of(scanning, stream, granule);

            require_sound_stripe(owner, stripe,
                                 !piece || !__builtin_add_overflow(size, piece->size, &size));
        }
    }

    char *to = VECTOR_RESERVE(owner, &stripe->room->batches[!scanning->current], size);
    for (size_t i = 0; i < batch->count; i++) {
        batch->bytes[i] = to;
        for (size_t stream = 0; stream < scanning->stream_count; stream++) {
            const Piece *piece = piece_of(scanning, stream, batch->granules[i]);

            if (!piece)
                continue;
            stripe->source.read(owner, stripe->source.context, piece->offset, piece->size, to);
            to += piece->size;
            job_tick(owner, piece->size / 4);
        }
    }
}

/* Turns lengths into starts. A stored length is `bias` more than the real one, or else 0. */
static const uint32_t *add_up(Worker *worker, const Stripe *stripe, Numbers lengths, size_t count,
                              uint64_t bias, uint64_t total, IdVector *room)
{
    uint32_t *starts = VECTOR_RESERVE(worker, room, count + 1);
    uint64_t sum = 0;
    uint64_t longest = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t length = MAX(number_at(lengths, i), bias) - bias;

        starts[i] = (uint32_t)sum;
        sum += length;
        longest = MAX(longest, length);
    }
    starts[count] = (uint32_t)sum;
    require_sound_stripe(worker, stripe, sum == total && longest <= total);
    return starts;
}

static void visit_granule(Worker *worker, const Scanning *scanning, Granule *granule,
                          const char *bytes)
{
    const Stripe *stripe = scanning->stripe;
    GranuleScratch *scratch = &stripe->room->scratch[worker->index];
    Numbers numbers[MAX_SCANNED_STREAMS];
    GranuleData data = {stripe, granule, .streams = numbers + FIRST_COLUMN_STREAM};
    Bytes key_bytes = {0};

    for (size_t stream = 0; stream < scanning->stream_count; stream++) {
        const Piece *piece = piece_of(scanning, stream, granule);

        if (!piece) {
            const Numbers *held = scanning->streams[stream].held;

            numbers[stream] = held ? held[granule->number] : numbers_in(NULL, 0, 0);
            continue;
        }
        require_sound_stripe(worker, stripe, checksum_of(bytes, piece->size) == piece->checksum);
        if (stream == STREAM_KEY_BYTES)
            key_bytes = (Bytes){bytes, piece->size};
        else
            numbers[stream] = numbers_in(bytes, piece->base, piece->bits);
        bytes += piece->size;
    }
    if (scanning->scan.parts & WITH_RUNS)
        data.run_starts = add_up(worker, stripe, numbers[STREAM_RUN_LENGTHS], granule->runs, 0,
                                 granule->rows, &scratch->run_starts);
    if (scanning->scan.parts & WITH_KEYS) {
        data.keys = VECTOR_RESERVE(worker, &scratch->keys, granule->runs);
        split_values(worker, stripe, numbers[STREAM_KEY_SIZES], key_bytes, granule->runs,
                     scratch->keys.data);
    }
    if (scanning->scan.parts & WITH_ARRAYS) {
        data.array_sizes = numbers[STREAM_ARRAY_SIZES];
        data.element_starts = add_up(worker, stripe, data.array_sizes, granule->rows, 1,
                                     granule->elements, &scratch->element_starts);
    }
    if (scanning->scan.parts & WITH_ROOM)
        data.numbers = VECTOR_RESERVE(worker, &scratch->numbers, granule->rows);
    scanning->scan.visit(worker, scanning->scan.context, &data);
    job_tick(worker, 2 * (granule->rows + granule->elements));
}

static void work_on_batch(Worker *worker, void *argument)
{
    Scanning *scanning = argument;
    const Batch *batch = &scanning->batches[scanning->current];

    if (worker->index == 0)
        fetch_next_batch(worker, scanning);
    for (size_t i; (i = atomic_fetch_add(&scanning->taken, 1)) < batch->count;)
        visit_granule(worker, scanning, batch->granules[i], batch->bytes[i]);
}

void stripe_scan(Worker *owner, const Stripe *stripe, StripeScan scan)
{
    static const int part_of_stream[FIRST_COLUMN_STREAM] = {
        [STREAM_RUN_LENGTHS] = WITH_RUNS,
        [STREAM_KEY_SIZES] = WITH_KEYS,
        [STREAM_KEY_BYTES] = WITH_KEYS,
        [STREAM_ARRAY_SIZES] = WITH_ARRAYS,
    };
    size_t threads = scan.stays_on_owner ? 1 : (size_t)owner->job->threads;
    Scanning *scanning = NEW_ZEROED(owner, Scanning, 1);

    scanning->stripe = stripe;
    scanning->scan = scan;
    scanning->batch_size = threads > 1 ? GRANULES_PER_THREAD * threads : 1;
    for (size_t stream = 0; stream < FIRST_COLUMN_STREAM; stream++)
        if (scan.parts & part_of_stream[stream])
            scanning->streams[stream] = stripe->streams[stream];
    scanning->stream_count = FIRST_COLUMN_STREAM + scan.stream_count;
    assert(scanning->stream_count <= MAX_SCANNED_STREAMS);
    for (size_t stream = 0; stream < scan.stream_count; stream++)
        scanning->streams[FIRST_COLUMN_STREAM + stream] = scan.streams[stream];
    if (!stripe->room->scratch)
        stripe->room->scratch = NEW_PER_WORKER(owner, GranuleScratch);

    /* The first batch is empty, and only has the next one fetched. */
    do {
        size_t granules = scanning->batches[scanning->current].count;

        scanning->taken = 0;
        if (threads > 1 && granules > 1)
            threads_run(owner, (int)MIN(granules, threads), work_on_batch, scanning);
        else
            work_on_batch(owner, scanning);
        scanning->current = !scanning->current;
    } while (scanning->batches[scanning->current].count > 0);
    job_free(owner, scanning);
}
