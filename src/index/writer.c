/* The first half of the writer: it turns values into codes. encoder.c has the second. */
#include "index/writer.h"

/* A dictionary of this many words still fits a core's cache, and holds any shop's catalogue. */
#define MOST_WORD_CODES (1 << 18)

/* Dates stay below this, and timestamps soon pass it. */
#define MOST_TIME_CODES (1 << 13)

/* Tests use threads for the smallest work, and then also want raw columns in small tables. */
#define MOST_WORD_CODES_IN_TESTS 16

#define MOST_STRIPE_ENTRIES (1 << 30)

void writer_init(StripeWriter *writer, Worker *owner, const StripeShape *shape)
{
    *writer = (StripeWriter){owner, *shape};
    for (size_t column = 0; column < shape->column_count; column++)
        dictionary_skip_zero(owner, &writer->columns[column].dictionary);
}

void writer_add_page(StripeWriter *writer, uint32_t page, uint32_t rows)
{
    uint32_t *pages = VECTOR_EXTEND(writer->owner, &writer->page_of_row, rows);

    for (uint32_t row = 0; row < rows; row++)
        pages[row] = (uint32_t)writer->pages.count;
    VECTOR_PUSH(writer->owner, &writer->pages, (PageRows){page, rows});
}

void writer_add_array(StripeWriter *writer, uint32_t elements)
{
    VECTOR_PUSH(writer->owner, &writer->array_sizes, elements == NO_ID ? 0 : elements + 1);
}

bool writer_is_full(const StripeWriter *writer)
{
    size_t entries = writer->page_of_row.count;

    if (writer->shape.array_column != NO_STRIPE_COLUMN)
        entries += writer->columns[writer->shape.array_column].codes.count;
    return entries >= MOST_STRIPE_ENTRIES;
}

/* A NULL repeats the number before it, so that it does not widen its piece. */
static void add_raw(Worker *owner, GrowingColumn *column, const void *word)
{
    size_t row = column->raw.count;
    uint64_t previous = row > 0 ? column->raw.data[row - 1] : integer_key(0);

    if (row % WORD_BITS == 0)
        VECTOR_PUSH(owner, &column->null_bits, 0);
    if (!word)
        set_bit(column->null_bits.data, row);
    VECTOR_PUSH(owner, &column->raw, word ? integer_key(load_word(word)) : previous);
}

static void make_raw(Worker *owner, GrowingColumn *column)
{
    for (size_t row = 0; row < column->codes.count; row++) {
        uint32_t code = column->codes.data[row];

        add_raw(owner, column, code == NULL_CODE ? NULL : &column->dictionary.words.data[code]);
        job_tick(owner, 5);
    }
    dictionary_free(owner, &column->dictionary);
    job_free(owner, column->codes.data);
    column->codes = (IdVector){0};
    column->is_raw = true;
}

static void add_words(Worker *owner, GrowingColumn *column, const Bytes *values, size_t count)
{
    uint32_t *codes = VECTOR_EXTEND(owner, &column->codes, count);

    for (size_t i = 0; i < count; i++)
        codes[i] = values[i].data
                       ? dictionary_add_word(owner, &column->dictionary, load_word(values[i].data))
                       : NULL_CODE;
}

/* Strings are looked up in batches, as their cache misses then overlap. Keys come in long runs. */
static void add_strings(Worker *owner, GrowingColumn *column, const Bytes *values, size_t count)
{
    uint32_t *codes = VECTOR_EXTEND(owner, &column->codes, count);

    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        Bytes batch[STRINGS_AT_ONCE];
        uint32_t found[STRINGS_AT_ONCE];
        uint32_t size = 0;

        /* For now, a code is the value's place in the batch, plus 1. */
        for (; end < count && size < STRINGS_AT_ONCE; end++) {
            if (values[end].data && (size == 0 || !bytes_equal(values[end], batch[size - 1])))
                batch[size++] = values[end];
            codes[end] = values[end].data ? size : NULL_CODE;
        }
        dictionary_add_strings(owner, &column->dictionary, batch, size, found);
        for (size_t i = begin; i < end; i++)
            codes[i] = codes[i] == NULL_CODE ? NULL_CODE : found[codes[i] - 1];
    }
}

static size_t most_codes(const StripeWriter *writer, size_t column)
{
    if (writer->owner->job->options.eager_threads)
        return MOST_WORD_CODES_IN_TESTS;
    return column == writer->shape.time_column ? MOST_TIME_CODES : MOST_WORD_CODES;
}

void writer_add_values(StripeWriter *writer, size_t number, const Bytes *values, size_t count)
{
    Worker *owner = writer->owner;
    GrowingColumn *column = &writer->columns[number];
    bool is_key = number == writer->shape.key_column;

    for (size_t i = 0; i < count; i++)
        column->has_nulls |= !values[i].data;
    job_tick(owner, 20 * count);
    if (column->is_raw) {
        for (size_t i = 0; i < count; i++)
            add_raw(owner, column, values[i].data);
    } else if (writer->shape.word_lengths[number] == 0 || is_key) {
        add_strings(owner, column, values, count);
    } else {
        add_words(owner, column, values, count);
        if (column->dictionary.count > most_codes(writer, number) &&
            number != writer->shape.array_column)
            make_raw(owner, column);
    }
}

void writer_reorder_values(StripeWriter *writer, size_t number, const uint32_t *codes)
{
    Worker *owner = writer->owner;
    GrowingColumn *column = &writer->columns[number];
    size_t count = column->dictionary.count;
    uint32_t *new_codes = NEW(owner, uint32_t, count);
    const StoredBytes **strings = NEW(owner, const StoredBytes *, count);

    memcpy((void *)strings, column->dictionary.strings.data, count * sizeof *strings);
    for (uint32_t code = 0; code < count; code++) {
        column->dictionary.strings.data[code] = strings[codes[code]];
        new_codes[codes[code]] = code;
    }
    for (size_t at = 0; at < column->codes.count; at++) {
        column->codes.data[at] = new_codes[column->codes.data[at]];
        job_tick(owner, 1);
    }
    job_free(owner, new_codes);
    job_free(owner, strings);
}
