/* The matrix of ranks, and the rows that rise along an order. */
#include "mining/biclusters/trends/search.h"

#include "base/words.h"
#include "containers/sort.h"
#include "runtime/threads.h"

typedef struct Ranking {
    const ItemView *matrix;
    RankMatrix ranks;
} Ranking;

static void rank_rows(Worker *worker, void *argument, size_t row, size_t end)
{
    const Ranking *ranking = argument;
    const Dataset *dataset = ranking->matrix->dataset;
    Column values = dataset_attribute(dataset, ROLE_CELL);
    size_t columns = ranking->ranks.columns;
    VECTOR(Keyed) cells = {0};

    for (; row < end; row++) {
        uint16_t *ranks = ranking->ranks.by_row + row * columns;
        IdList list = dataset_list(dataset, row);

        VECTOR_RESERVE(worker, &cells, list.length);
        cells.count = 0;
        for (uint32_t i = 0; i < list.length; i++) {
            uint64_t bits = column_at(values, dataset_start(dataset, row) + i);
            double value;

            memcpy(&value, &bits, sizeof value);
            if (!isnan(value))
                cells.data[cells.count++] =
                    (Keyed){ordered_bits(value), ranking->matrix->item_of_id[list_id(list, i)]};
        }
        sort_keyed(worker, cells.data, cells.count);
        for (size_t i = 0, rank = NO_RANK; i < cells.count; i++) {
            rank += i == 0 || cells.data[i].key != cells.data[i - 1].key;
            ranks[cells.data[i].value] = (uint16_t)rank;
            if (ranking->ranks.rows > dataset->count)
                ranks[dataset->count * columns + cells.data[i].value] =
                    (uint16_t)(columns + 1 - rank);
        }
        job_tick(worker, 30 * (size_t)list.length + 10);
    }
    job_free(worker, cells.data);
}

static void transpose_words(Worker *worker, void *argument, size_t word, size_t end)
{
    const RankMatrix *ranks = argument;

    for (; word < end; word++) {
        for (size_t column = 0; column < ranks->columns; column++)
            for (size_t row = word * WORD_BITS; row < MIN((word + 1) * WORD_BITS, ranks->rows);
                 row++)
                ranks->by_column[column * ranks->words * WORD_BITS + row] =
                    ranks->by_row[row * ranks->columns + column];
        job_tick(worker, WORD_BITS * ranks->columns);
    }
}

static RankMatrix create_ranks(Worker *owner, size_t rows, size_t columns)
{
    size_t cells = words_for(rows) * WORD_BITS * columns;
    uint16_t *both = NEW_ZEROED(owner, uint16_t, 2 * cells);

    touch_pages(owner, both, 2 * cells * sizeof *both);
    return (RankMatrix){rows, columns, words_for(rows), both, both + cells};
}

RankMatrix rank_cells(Worker *owner, const ItemView *matrix, bool takes_falling)
{
    size_t rows = matrix->dataset->count;
    Ranking ranking = {matrix, create_ranks(owner, rows << takes_falling, matrix->item_count)};

    parallel_for(owner, rows, WORD_BITS, rank_rows, &ranking);
    parallel_for(owner, ranking.ranks.words, 4, transpose_words, &ranking.ranks);
    return ranking.ranks;
}

RankMatrix copy_ranks(Worker *owner, const RankMatrix *ranks)
{
    RankMatrix copy = create_ranks(owner, ranks->rows, ranks->columns);

    memcpy(copy.by_row, ranks->by_row, ranks->rows * ranks->columns * sizeof(uint16_t));
    memcpy(copy.by_column, ranks->by_column,
           ranks->words * WORD_BITS * ranks->columns * sizeof(uint16_t));
    return copy;
}

void hide_cell(RankMatrix *ranks, size_t row, size_t column)
{
    ranks->by_row[row * ranks->columns + column] = NO_RANK;
    ranks->by_column[column * ranks->words * WORD_BITS + row] = NO_RANK;
}

/*
 * The compiler makes vectors of the comparisons. A product then gathers each 8 bytes into 8 bits.
 */
uint64_t rising_word(const RankMatrix *ranks, size_t a, size_t b, size_t word)
{
    const int16_t *lower =
        (const int16_t *)ranks->by_column + (a * ranks->words + word) * WORD_BITS;
    const int16_t *higher =
        (const int16_t *)ranks->by_column + (b * ranks->words + word) * WORD_BITS;
    uint8_t rises[WORD_BITS];
    uint64_t bits = 0;

    for (size_t i = 0; i < WORD_BITS; i++)
        rises[i] = (lower[i] != NO_RANK) & (lower[i] < higher[i]);
    for (size_t i = 0; i < WORD_BITS; i += 8)
        bits |= le64toh(load_word(rises + i)) * 0x0102040810204080ULL >> 56 << i;
    return bits;
}

IdSpan rising_rows(Worker *worker, const TrendSearch *search, const RankMatrix *ranks, IdSpan order)
{
    TrendScratch *scratch = &search->scratch[worker->index];
    uint64_t *bits = VECTOR_RESERVE(worker, &scratch->bits, ranks->words);

    for (size_t word = 0; word < ranks->words; word++) {
        bits[word] = UINT64_MAX;
        for (uint32_t i = 1; i < order.count && bits[word] != 0; i++)
            bits[word] &= rising_word(ranks, order.ids[i - 1], order.ids[i], word);
        job_tick(worker, 15 * (size_t)order.count);
    }

    uint32_t *rows = ARENA_NEW(worker, &scratch->arena, uint32_t,
                               worker->bits->intersect(bits, bits, bits, ranks->words));
    return (IdSpan){rows, (uint32_t)list_bits(bits, ranks->words, rows)};
}
