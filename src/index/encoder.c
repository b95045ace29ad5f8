/*
 * The second half of the writer. A counting sort by key gives the order of the rows, and threads
 * sort each run by time. Then each stream is gathered in that order, a granule at a time, and
 * packed. Runs keep the order in which their keys first came, so whatever rises with the table's
 * pages, as dates often do, needs few bits in each piece.
 */
#include "containers/sort.h"
#include "index/writer.h"
#include "runtime/threads.h"

/* Its pieces stay in a core's cache while they are checked and copied. */
#define GRANULE_ENTRIES (32 * KILOBYTE)
#define GRANULE_ENTRIES_IN_TESTS 100

#define RUNS_PER_RANGE 2048

typedef struct Encoder {
    StripeWriter *writer;
    StripeSink sink;
    uint64_t written;

    size_t run_count;
    uint32_t first_key;       /* the code of the first run's key */
    uint32_t *run_starts;     /* places in `order` */
    uint32_t *order;          /* the rows, run after run */
    uint32_t *element_starts; /* per row, in the order in which they came */
    VECTOR(GranuleHeader) granules;

    WordVector numbers; /* of the piece that is being written, like the next two */
    WordVector packed;
    ByteVector bytes;
} Encoder;

static void group_rows(Encoder *encoder)
{
    const StripeWriter *writer = encoder->writer;
    const GrowingColumn *keys = &writer->columns[0];
    Worker *owner = writer->owner;
    uint32_t rows = (uint32_t)writer->page_of_row.count;

    encoder->order = NEW(owner, uint32_t, rows);
    if (writer->shape.key_column == NO_STRIPE_COLUMN) {
        encoder->run_count = rows;
        encoder->run_starts = NEW(owner, uint32_t, (size_t)rows + 1);
        fill_with_indexes(encoder->run_starts, rows + 1);
        fill_with_indexes(encoder->order, rows);
        return;
    }

    encoder->first_key = keys->has_nulls ? NULL_CODE : NULL_CODE + 1;
    encoder->run_count = keys->dictionary.count - encoder->first_key;

    uint32_t *lengths = NEW_ZEROED(owner, uint32_t, encoder->run_count);
    for (uint32_t row = 0; row < rows; row++) {
        lengths[keys->codes.data[row] - encoder->first_key]++;
        job_tick(owner, 3);
    }
    encoder->run_starts = list_cursors(owner, lengths, encoder->run_count);
    for (uint32_t row = 0; row < rows; row++) {
        encoder->order[encoder->run_starts[keys->codes.data[row] - encoder->first_key + 1]++] = row;
        job_tick(owner, 10);
    }
    job_free(owner, lengths);
}

/* A call checks the order of each list, so a wrong one, as of negative floats, only costs time. */
static void sort_runs(Worker *worker, void *argument, size_t run, size_t end)
{
    const Encoder *encoder = argument;
    const GrowingColumn *times = &encoder->writer->columns[encoder->writer->shape.time_column];
    uint32_t first = encoder->run_starts[run];
    uint32_t count = encoder->run_starts[end] - first;
    uint32_t *rows = encoder->order + first;
    Keyed *timed = NEW(worker, Keyed, count);

    for (uint32_t i = 0; i < count; i++) {
        timed[i].value = rows[i];
        timed[i].key = times->is_raw
                           ? times->raw.data[rows[i]]
                           : integer_key(times->dictionary.words.data[times->codes.data[rows[i]]]);
    }
    for (; run < end; run++)
        sort_keyed(worker, timed + encoder->run_starts[run] - first,
                   encoder->run_starts[run + 1] - encoder->run_starts[run]);
    for (uint32_t i = 0; i < count; i++)
        rows[i] = timed[i].value;
    job_free(worker, timed);
}

static uint32_t elements_of_row(const Encoder *encoder, uint32_t row)
{
    return MAX(encoder->writer->array_sizes.data[row], 1) - 1;
}

/* A run is never cut, so a long one makes a large granule. */
static void cut_granules(Encoder *encoder)
{
    const StripeWriter *writer = encoder->writer;
    Worker *owner = writer->owner;
    size_t most = owner->job->options.eager_threads ? GRANULE_ENTRIES_IN_TESTS : GRANULE_ENTRIES;
    bool has_arrays = writer->shape.array_column != NO_STRIPE_COLUMN;
    GranuleHeader granule = {0};

    encoder->element_starts = NEW(owner, uint32_t, writer->array_sizes.count);
    for (uint32_t row = 0, next = 0; row < writer->array_sizes.count; row++) {
        encoder->element_starts[row] = next;
        next += elements_of_row(encoder, row);
    }
    for (size_t run = 0; run < encoder->run_count; run++) {
        uint32_t begin = encoder->run_starts[run];
        uint32_t end = encoder->run_starts[run + 1];

        granule.runs++;
        granule.rows += end - begin;
        for (uint32_t at = begin; has_arrays && at < end; at++)
            granule.elements += elements_of_row(encoder, encoder->order[at]);
        if (MAX(granule.rows, granule.elements) >= most || run + 1 == encoder->run_count) {
            VECTOR_PUSH(owner, &encoder->granules, granule);
            granule = (GranuleHeader){0};
        }
        job_tick(owner, 5);
    }
}

static Piece write_piece(Encoder *encoder, const char *bytes, size_t size, Numbers frame)
{
    Piece piece = {encoder->written, size, checksum_of(bytes, size), frame.base, frame.bits};

    if (size > 0)
        encoder->sink.append(encoder->writer->owner, encoder->sink.context, bytes, size);
    encoder->written += size;
    return piece;
}

static Piece write_numbers(Encoder *encoder)
{
    Worker *owner = encoder->writer->owner;
    WordVector *numbers = &encoder->numbers;
    Numbers frame = frame_of(numbers->data, numbers->count);
    size_t size = packed_size(numbers->count, frame.bits);
    uint64_t *packed = VECTOR_RESERVE(owner, &encoder->packed, size / sizeof *packed);

    pack_numbers(frame, numbers->data, numbers->count, packed);
    job_tick(owner, 10 * numbers->count);
    numbers->count = 0;
    return write_piece(encoder, (const char *)packed, size, frame);
}

/* The stored bytes of a code's value. `room` is for those of a word. */
static Bytes value_of(const StripeWriter *writer, size_t column, uint32_t code, uint64_t *room)
{
    const Dictionary *dictionary = &writer->columns[column].dictionary;
    int length = writer->shape.word_lengths[column];

    if (length == 0)
        return stored_bytes(dictionary->strings.data[code]);

    /* Keys are looked up as strings, even if they are words. */
    return word_bytes(column == writer->shape.key_column
                          ? load_word(dictionary->strings.data[code]->bytes)
                          : dictionary->words.data[code],
                      length, room);
}

/* Lists the sizes and the bytes of some neighbouring codes' values. */
static void list_values(Encoder *encoder, size_t column, uint32_t first, uint32_t count)
{
    Worker *owner = encoder->writer->owner;
    uint64_t *sizes = VECTOR_EXTEND(owner, &encoder->numbers, count);
    uint64_t room;

    encoder->bytes.count = 0;
    for (uint32_t code = first; code < first + count; code++) {
        Bytes value =
            code == NULL_CODE ? (Bytes){""} : value_of(encoder->writer, column, code, &room);

        copy_bytes(VECTOR_EXTEND(owner, &encoder->bytes, value.size), value.data, value.size);
        *sizes++ = code == NULL_CODE ? 0 : value.size + 1;
        job_tick(owner, 10);
    }
}

static Piece write_bytes(Encoder *encoder)
{
    encoder->numbers.count = 0;
    return write_piece(encoder, encoder->bytes.data, encoder->bytes.count, (Numbers){0});
}

static void list_ids(Encoder *encoder, const uint32_t *ids, IdSpan rows)
{
    uint64_t *numbers = VECTOR_EXTEND(encoder->writer->owner, &encoder->numbers, rows.count);

    for (uint32_t i = 0; i < rows.count; i++)
        numbers[i] = ids[rows.ids[i]];
}

static void list_column(Encoder *encoder, size_t stream, IdSpan rows)
{
    const StripeWriter *writer = encoder->writer;
    size_t number = (stream - FIRST_COLUMN_STREAM) / 2;
    const GrowingColumn *column = &writer->columns[number];

    if (column->is_raw) {
        uint64_t *numbers = VECTOR_EXTEND(writer->owner, &encoder->numbers, rows.count);

        for (uint32_t i = 0; i < rows.count; i++)
            numbers[i] = stream == values_stream(number)
                             ? column->raw.data[rows.ids[i]]
                             : column->has_nulls && test_bit(column->null_bits.data, rows.ids[i]);
    } else if (stream == nulls_stream(number) || number == writer->shape.key_column) {
        return;
    } else if (number != writer->shape.array_column) {
        list_ids(encoder, column->codes.data, rows);
    } else {
        for (uint32_t i = 0; i < rows.count; i++) {
            uint32_t first = encoder->element_starts[rows.ids[i]];
            uint32_t count = elements_of_row(encoder, rows.ids[i]);
            uint64_t *numbers = VECTOR_EXTEND(writer->owner, &encoder->numbers, count);

            for (uint32_t element = 0; element < count; element++)
                numbers[element] = column->codes.data[first + element];
        }
    }
}

/* One granule's piece of a stream. A stream that the shape lacks is empty. */
static Piece write_stream(Encoder *encoder, size_t stream, size_t first_run, uint32_t runs)
{
    const StripeWriter *writer = encoder->writer;
    const uint32_t *starts = encoder->run_starts + first_run;
    IdSpan rows = {encoder->order + starts[0], starts[runs] - starts[0]};

    if (stream == STREAM_RUN_LENGTHS) {
        for (uint32_t run = 0; run < runs; run++)
            VECTOR_PUSH(writer->owner, &encoder->numbers, starts[run + 1] - starts[run]);
    } else if (stream == STREAM_KEY_SIZES || stream == STREAM_KEY_BYTES) {
        list_values(encoder, 0, encoder->first_key + (uint32_t)first_run,
                    writer->shape.key_column == NO_STRIPE_COLUMN ? 0 : runs);
    } else if (stream == STREAM_PAGES) {
        list_ids(encoder, writer->page_of_row.data, rows);
    } else if (stream >= FIRST_COLUMN_STREAM) {
        list_column(encoder, stream, rows);
    } else if (writer->shape.array_column != NO_STRIPE_COLUMN) {
        list_ids(encoder, writer->array_sizes.data, rows);
    }
    return stream == STREAM_KEY_BYTES ? write_bytes(encoder) : write_numbers(encoder);
}

static ColumnHeader write_dictionary(Encoder *encoder, size_t number)
{
    const GrowingColumn *column = &encoder->writer->columns[number];
    ColumnHeader header = {column->is_raw, column->has_nulls, .lowest = UINT64_MAX};

    for (size_t row = 0; row < column->raw.count; row++) {
        header.lowest = MIN(header.lowest, column->raw.data[row]);
        header.highest = MAX(header.highest, column->raw.data[row]);
    }
    if (number != encoder->writer->shape.key_column)
        header.code_count = column->dictionary.count;
    list_values(encoder, number, NULL_CODE, header.code_count);
    header.sizes = write_numbers(encoder);
    header.bytes = write_bytes(encoder);
    return header;
}

static void append(Worker *owner, ByteVector *to, const void *bytes, size_t size)
{
    copy_bytes(VECTOR_EXTEND(owner, to, size), bytes, size);
}

static void free_rows(Encoder *encoder)
{
    StripeWriter *writer = encoder->writer;
    const void *arrays[] = {encoder->run_starts,      encoder->order,
                            encoder->element_starts,  encoder->granules.data,
                            encoder->numbers.data,    encoder->packed.data,
                            encoder->bytes.data,      writer->pages.data,
                            writer->page_of_row.data, writer->array_sizes.data};

    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        job_free(writer->owner, arrays[i]);
    for (size_t column = 0; column < writer->shape.column_count; column++) {
        dictionary_free(writer->owner, &writer->columns[column].dictionary);
        job_free(writer->owner, writer->columns[column].codes.data);
        job_free(writer->owner, writer->columns[column].raw.data);
        job_free(writer->owner, writer->columns[column].null_bits.data);
    }
}

ByteVector writer_finish(StripeWriter *writer, StripeSink sink)
{
    Worker *owner = writer->owner;
    const StripeShape *shape = &writer->shape;
    Encoder encoder = {writer, sink};
    ByteVector contents = {0};

    group_rows(&encoder);
    if (shape->time_column != NO_STRIPE_COLUMN && shape->word_lengths[shape->time_column] > 0)
        parallel_for(owner, encoder.run_count, RUNS_PER_RANGE, sort_runs, &encoder);
    cut_granules(&encoder);

    StripeHeader header = {shape->column_count, shape->key_column, shape->array_column,
                           (uint32_t)encoder.granules.count, writer->pages.count};
    append(owner, &contents, &header, sizeof header);
    for (size_t column = 0; column < shape->column_count; column++) {
        ColumnHeader described = write_dictionary(&encoder, column);

        append(owner, &contents, &described, sizeof described);
    }
    for (size_t stream = 0; stream < values_stream(shape->column_count); stream++) {
        for (size_t granule = 0, run = 0; granule < encoder.granules.count; granule++) {
            Piece piece = write_stream(&encoder, stream, run, encoder.granules.data[granule].runs);

            append(owner, &contents, &piece, sizeof piece);
            run += encoder.granules.data[granule].runs;
        }
    }
    append(owner, &contents, encoder.granules.data, encoder.granules.count * sizeof(GranuleHeader));
    append(owner, &contents, writer->pages.data, writer->pages.count * sizeof(PageRows));
    free_rows(&encoder);
    return contents;
}
