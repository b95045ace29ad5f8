/*
 * Only the owner can fetch pieces from the server's buffers, while any thread can check and use
 * them. So a scan goes in batches of granules. The owner fetches the next batch while the helpers
 * work on the current one, and then joins them. If it can, it only borrows the pieces, since
 * copying them all would take it longer than the helpers need for the rest.
 */
#include "index/stripe.h"
#include "runtime/threads.h"

/* A batch of copies should stay in the cache. One that is lent should make helpers wait seldom. */
#define COPIED_PER_THREAD 2
#define MOST_GRANULES (COPIED_PER_THREAD * MAX_THREADS)

typedef struct GranuleScratch {
    _Alignas(CACHE_LINE) IdVector run_starts;
    IdVector element_starts;
    VECTOR(Bytes) keys;
    WordVector numbers;
    ByteVector copy;
} GranuleScratch;

typedef struct Batch {
    size_t count;
    bool is_lent;
    Granule *granules[MOST_GRANULES];

    /*
     * Where each one's pieces begin among the room's copies or fragments, and the last one's end.
     */
    size_t starts[MOST_GRANULES + 1];
} Batch;

typedef struct Scanning {
    const Stripe *stripe;
    StripeScan scan;
    size_t threads;

    /*
     * The scan's own streams lie behind those of its parts, of which the unwanted ones are zeroed.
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

static size_t stored_size(Worker *worker, const Scanning *scanning, const Granule *granule)
{
    size_t size = 0;

    for (size_t stream = 0; stream < scanning->stream_count; stream++) {
        const Piece *piece = piece_of(scanning, stream, granule);

        require_sound_stripe(worker, scanning->stripe, !piece || piece->size < SIZE_MAX >> 24);
        size += piece ? piece->size : 0;
    }
    return size;
}

/* Lent batches double in size, so that the helpers need not wait for a large first one. */
static size_t choose_granules(Worker *owner, Scanning *scanning, Batch *batch)
{
    const Stripe *stripe = scanning->stripe;
    size_t most_lent = scanning->threads > 1 ? stripe->source.most_lent : 0;
    size_t least = scanning->threads > 1 ? COPIED_PER_THREAD * scanning->threads : 1;
    size_t most = MIN(2 * scanning->batches[scanning->current].count, MOST_GRANULES);
    size_t size = 0;

    for (batch->count = 0; scanning->fetched < stripe->header.granule_count; scanning->fetched++) {
        Granule *granule = &stripe->granules[scanning->fetched];

        if (granule->selected_rows == 0)
            continue;

        size_t own = stored_size(owner, scanning, granule);
        if (batch->count >= least && (batch->count >= most || size + own >= most_lent))
            break;
        batch->granules[batch->count++] = granule;
        size += own;
    }
    batch->is_lent = size < most_lent;
    return size;
}

static void fetch_next_batch(Worker *owner, Scanning *scanning)
{
    const StripeSource *source = &scanning->stripe->source;
    int next = !scanning->current;
    Batch *batch = &scanning->batches[next];
    Fragments *fragments = &scanning->stripe->room->fragments[next];
    ByteVector *copies = &scanning->stripe->room->copies[next];

    if (batch->is_lent)
        source->end_loan(source->context, next);

    size_t size = choose_granules(owner, scanning, batch);
    VECTOR_RESERVE(owner, copies, batch->is_lent ? 0 : size);
    fragments->count = copies->count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        for (size_t stream = 0; stream < scanning->stream_count; stream++) {
            const Piece *piece = piece_of(scanning, stream, batch->granules[i]);

            if (!piece || piece->size == 0)
                continue;
            if (batch->is_lent)
                source->lend(owner, source->context, next, piece->offset, piece->size, fragments);
            else
                source->read(owner, source->context, piece->offset, piece->size,
                             VECTOR_EXTEND(owner, copies, piece->size));
            job_tick(owner, piece->size / 4);
        }
        batch->starts[i + 1] = batch->is_lent ? fragments->count : copies->count;
    }
}

/* The pieces of a granule of the current batch, end to end. */
static const char *bytes_of_granule(Worker *worker, const Scanning *scanning, size_t index)
{
    const Batch *batch = &scanning->batches[scanning->current];
    const ScanRoom *room = scanning->stripe->room;

    if (!batch->is_lent)
        return room->copies[scanning->current].data + batch->starts[index];

    const Bytes *fragments = room->fragments[scanning->current].data;
    char *copy = VECTOR_RESERVE(worker, &room->scratch[worker->index].copy,
                                stored_size(worker, scanning, batch->granules[index]));
    for (size_t at = batch->starts[index], used = 0; at < batch->starts[index + 1];
         used += fragments[at++].size)
        memcpy(copy + used, fragments[at].data, fragments[at].size);
    return copy;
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
        visit_granule(worker, scanning, batch->granules[i], bytes_of_granule(worker, scanning, i));
}

void stripe_scan(Worker *owner, const Stripe *stripe, StripeScan scan)
{
    static const int part_of_stream[FIRST_COLUMN_STREAM] = {
        [STREAM_RUN_LENGTHS] = WITH_RUNS,
        [STREAM_KEY_SIZES] = WITH_KEYS,
        [STREAM_KEY_BYTES] = WITH_KEYS,
        [STREAM_ARRAY_SIZES] = WITH_ARRAYS,
    };
    size_t threads = scan.stays_on_owner ? 1 : (size_t)threads_granted(owner->job);
    Scanning *scanning = NEW_ZEROED(owner, Scanning, 1);

    scanning->stripe = stripe;
    scanning->scan = scan;
    scanning->threads = threads;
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
    } while (scanning->batches[scanning->current].count > 0 &&
             !(scan.left_to_find && *scan.left_to_find == 0));
    for (int loan = 0; loan < 2; loan++)
        if (scanning->batches[loan].is_lent)
            stripe->source.end_loan(stripe->source.context, loan);
    job_free(owner, scanning);
}
