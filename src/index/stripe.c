/* Opens a stripe: checks its table of contents, and loads dictionaries on demand. */
#include "index/stripe.h"

static const void *take(Worker *owner, const Stripe *stripe, Bytes *contents, size_t count,
                        size_t size)
{
    const char *taken = contents->data;

    require_sound_stripe(owner, stripe, count <= contents->size / size);
    *contents = (Bytes){taken + count * size, contents->size - count * size};
    return taken;
}

static bool holds_numbers(const Piece *piece, uint64_t count)
{
    return (piece->bits <= MOST_SHIFTED_BITS || piece->bits == 64) &&
           piece->size == packed_size(count, piece->bits);
}

/* The numbers that a granule has in a stream, unless that is empty. */
static uint64_t stream_length(const Stripe *stripe, size_t stream, const Granule *granule)
{
    if (stream == STREAM_RUN_LENGTHS || stream == STREAM_KEY_SIZES)
        return granule->runs;
    if (stripe->header.array_column != NO_STRIPE_COLUMN &&
        stream == values_stream(stripe->header.array_column))
        return granule->elements;
    return granule->rows;
}

static void open_granules(Worker *owner, Stripe *stripe, const GranuleHeader *headers)
{
    size_t words = 0;

    stripe->granules = NEW(owner, Granule, stripe->header.granule_count);
    for (size_t i = 0; i < stripe->header.granule_count; i++) {
        GranuleHeader header = headers[i];

        require_sound_stripe(owner, stripe,
                             header.runs > 0 && header.runs <= header.rows &&
                                 stripe->rows + header.rows <= INT32_MAX &&
                                 header.elements < UINT32_MAX);
        stripe->granules[i] =
            (Granule){i,    header.runs, header.rows, header.elements, stripe->runs, stripe->rows,
                      NULL, header.rows};
        stripe->runs += header.runs;
        stripe->rows += header.rows;
        words += words_for(header.rows);
    }

    uint64_t *selected = memset(NEW(owner, uint64_t, words), 0xFF, words * sizeof *selected);
    for (size_t i = 0; i < stripe->header.granule_count; i++) {
        stripe->granules[i].selected = selected;
        selected += words_for(headers[i].rows);
        selected[-1] >>= -headers[i].rows % WORD_BITS;
    }
}

Stripe stripe_open(Worker *owner, Bytes contents, StripeSource source, ScanRoom *room)
{
    Stripe stripe = {.source = source, .room = room};
    StripeHeader header = *(const StripeHeader *)take(owner, &stripe, &contents, 1, sizeof header);
    size_t stream_count = values_stream(header.column_count);

    require_sound_stripe(owner, &stripe, header.column_count <= MAX_STRIPE_COLUMNS);

    const ColumnHeader *columns =
        take(owner, &stripe, &contents, header.column_count, sizeof *columns);
    const Piece *pieces =
        take(owner, &stripe, &contents, stream_count * header.granule_count, sizeof *pieces);
    stripe.header = header;
    open_granules(owner, &stripe,
                  take(owner, &stripe, &contents, header.granule_count, sizeof(GranuleHeader)));
    stripe.pages = take(owner, &stripe, &contents, header.page_count, sizeof(PageRows));

    for (size_t stream = 0; stream < stream_count; stream++) {
        for (size_t i = 0; stream != STREAM_KEY_BYTES && i < header.granule_count; i++)
            require_sound_stripe(
                owner, &stripe,
                holds_numbers(&pieces[stream * header.granule_count + i],
                              stream_length(&stripe, stream, &stripe.granules[i])));
        if (stream < FIRST_COLUMN_STREAM)
            stripe.streams[stream].pieces = pieces + stream * header.granule_count;
    }
    stripe.columns = NEW(owner, StripeColumn, header.column_count);
    for (size_t i = 0; i < header.column_count; i++) {
        require_sound_stripe(owner, &stripe,
                             holds_numbers(&columns[i].sizes, columns[i].code_count));
        stripe.columns[i] = (StripeColumn){columns[i],
                                           {pieces + values_stream(i) * header.granule_count},
                                           {pieces + nulls_stream(i) * header.granule_count}};
    }
    return stripe;
}

static const char *load_piece(Worker *owner, const Stripe *stripe, const Piece *piece)
{
    char *bytes = NEW(owner, char, piece->size);

    stripe->source.read(owner, stripe->source.context, piece->offset, piece->size, bytes);
    require_sound_stripe(owner, stripe, checksum_of(bytes, piece->size) == piece->checksum);
    return bytes;
}

void split_values(Worker *worker, const Stripe *stripe, Numbers sizes, Bytes bytes, size_t count,
                  Bytes *values)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t stored = number_at(sizes, i);
        uint64_t size = MAX(stored, 1) - 1;

        require_sound_stripe(worker, stripe, size <= bytes.size);
        values[i] = (Bytes){stored > 0 ? bytes.data : NULL, size};
        bytes = (Bytes){bytes.data + size, bytes.size - size};
    }
    job_tick(worker, 2 * count);
}

const Bytes *stripe_dictionary(Worker *owner, const Stripe *stripe, StripeColumn *column)
{
    const ColumnHeader *header = &column->header;

    if (column->dictionary)
        return column->dictionary;

    Bytes *values = NEW(owner, Bytes, header->code_count);
    const char *sizes = load_piece(owner, stripe, &header->sizes);
    split_values(owner, stripe, numbers_in(sizes, header->sizes.base, header->sizes.bits),
                 (Bytes){load_piece(owner, stripe, &header->bytes), header->bytes.size},
                 header->code_count, values);
    job_free(owner, sizes);
    return column->dictionary = values;
}

size_t stripe_selected_rows(const Stripe *stripe)
{
    size_t rows = 0;

    for (size_t i = 0; i < stripe->header.granule_count; i++)
        rows += stripe->granules[i].selected_rows;
    return rows;
}

Stream stream_create(Worker *owner, const Stripe *stripe)
{
    return (Stream){.held = NEW_ZEROED(owner, Numbers, stripe->header.granule_count)};
}

void stream_put(Worker *worker, Stream stream, const Granule *granule, const uint64_t *numbers)
{
    Numbers frame = frame_of(numbers, granule->rows);

    if (frame.bits > 0) {
        uint64_t *packed = job_alloc(worker, packed_size(granule->rows, frame.bits), 1);

        pack_numbers(frame, numbers, granule->rows, packed);
        frame.bytes = (const char *)packed;
    }
    stream.held[granule->number] = frame;
    job_tick(worker, 2 * (size_t)granule->rows);
}

void stream_free(Worker *owner, const Stripe *stripe, Stream stream)
{
    for (size_t i = 0; stream.held && i < stripe->header.granule_count; i++)
        if (stream.held[i].bits > 0)
            job_free(owner, stream.held[i].bytes);
    job_free(owner, stream.held);
}
