/* Merges equal rows, and stores the distinct ones by row and by column. */
#include "containers/sort.h"
#include "mining/biclusters/bibit.h"

/*
 * For each number of columns, how many zeros a member row may have. The rounding is that of
 * `missing::float8 / n_cols <= noise`.
 */
static const uint32_t *list_allowed_misses(Worker *owner, double noise, size_t columns)
{
    uint32_t *allowed = NEW_ZEROED(owner, uint32_t, columns + 1);

    for (uint32_t width = 1; width <= columns; width++)
        allowed[width] = allowed[width - 1] + ((double)(allowed[width - 1] + 1) / width <= noise);
    return allowed;
}

/* A row with fewer ones than this can be in no bicluster. */
static uint32_t fewest_ones(const Bibit *bibit)
{
    const uint32_t *allowed = bibit->membership.allowed_misses;
    uint32_t width = bibit->query->min_columns;

    return allowed && width <= bibit->baskets->item_count ? width - allowed[width] : width;
}

/* Returns each row's number among the distinct rows, or NO_ID if it has too few ones. */
static uint32_t *number_rows(Worker *owner, const Bibit *bibit, Dictionary *distinct,
                             IdVector *weights)
{
    const ItemView *baskets = bibit->baskets;
    size_t words = words_for(baskets->item_count);
    uint64_t *bits = NEW(owner, uint64_t, words);
    uint32_t *numbers = new_id_map(owner, baskets->dataset->count);

    for (size_t row = 0; row < baskets->dataset->count; row++) {
        IdList list = dataset_list(baskets->dataset, row);
        uint32_t ones = 0;

        memset(bits, 0, words * sizeof *bits);
        for (uint32_t i = 0; i < list.length; i++) {
            uint32_t column = baskets->item_of_id[list_id(list, i)];

            if (column != NO_ID)
                set_bit(bits, column);
            ones += column != NO_ID;
        }
        job_tick(owner, 3 * words + 2 * (size_t)list.length + 50);
        if (ones < fewest_ones(bibit))
            continue;
        numbers[row] = dictionary_add_string(owner, distinct, bits, words * sizeof *bits);
        if (numbers[row] == weights->count)
            VECTOR_PUSH(owner, weights, 0);
        weights->data[numbers[row]]++;
    }
    job_free(owner, bits);
    return numbers;
}

/* Transposes the matrix, one set bit at a time. */
static void write_columns(Worker *owner, PairMatrix *matrix, size_t columns)
{
    uint64_t *by_column = NEW_ZEROED(owner, uint64_t, columns * matrix->column_words);

    for (size_t row = 0; row < matrix->rows; row++) {
        for (size_t word = 0; word < matrix->row_words; word++) {
            for (uint64_t rest = matrix->by_row[row * matrix->row_words + word]; rest;
                 rest &= rest - 1)
                set_bit(by_column + (word * WORD_BITS + lowest_bit(rest)) * matrix->column_words,
                        row);
            job_tick(owner, 30);
        }
    }
    matrix->by_column = by_column;
}

void bibit_build_matrix(Worker *owner, Bibit *bibit)
{
    const ItemView *baskets = bibit->baskets;
    Dictionary distinct = {0};
    IdVector counts = {0};
    const BiclusterQuery *query = bibit->query;

    bibit->membership = (Membership){
        query->noise > 0 ? list_allowed_misses(owner, query->noise, baskets->item_count) : NULL,
        MAX(query->min_rows, query->complete ? 1 : 2)};

    uint32_t *numbers = number_rows(owner, bibit, &distinct, &counts);
    PairMatrix matrix = {
        .rows = distinct.count,
        .row_words = (uint32_t)words_for(baskets->item_count),
        .column_words = (uint32_t)words_for(distinct.count),
        .min_rows = query->noise > 0 ? 2 : bibit->membership.min_members,
        .min_columns = query->min_columns,
    };
    uint64_t *by_row = NEW(owner, uint64_t, (size_t)matrix.rows * matrix.row_words);
    uint32_t *weights = NEW(owner, uint32_t, matrix.rows);
    uint32_t *places = NEW(owner, uint32_t, matrix.rows);

    for (uint32_t number = 0; number < matrix.rows; number++) {
        matrix.repeated_rows += counts.data[number] > 1;
        matrix.repeats += counts.data[number] - 1;
    }
    /* Rows that repeat come first, so that only the first words of a set of rows need weights. */
    for (uint32_t number = 0, repeated = 0, single = matrix.repeated_rows; number < matrix.rows;
         number++) {
        const StoredBytes *bits = distinct.strings.data[number];
        size_t place = places[number] = counts.data[number] > 1 ? repeated++ : single++;

        weights[place] = counts.data[number];
        memcpy(by_row + place * matrix.row_words, bits->bytes, bits->size);
        job_tick(owner, matrix.row_words + 10);
    }
    dictionary_free(owner, &distinct);
    matrix.by_row = by_row;
    matrix.weights = weights;
    write_columns(owner, &matrix, baskets->item_count);

    /* Each distinct row lists the source's rows that it stands for. */
    uint32_t *firsts = list_cursors(owner, weights, matrix.rows);
    uint32_t *members = NEW(owner, uint32_t, matrix.rows + matrix.repeats);
    for (uint32_t row = 0; row < baskets->dataset->count; row++)
        if (numbers[row] != NO_ID)
            members[firsts[places[numbers[row]] + 1]++] = row;
    job_free(owner, numbers);
    job_free(owner, places);
    job_free(owner, counts.data);
    bibit->matrix = matrix;
    bibit->first_members = firsts;
    bibit->members = members;
}
