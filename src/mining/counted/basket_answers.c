/*
 * A shard's answers about baskets. A question is a table of counts: the cell in row r and column c
 * is how many baskets hold the prefix and the items r and c. The CPU counts each row in bitmaps or
 * by reading its baskets, whichever is cheaper. A GPU counts the table as a matrix product.
 */
#include "device/choice.h"
#include "mining/counted/answers.h"
#include "mining/itemsets/gpu/product.h"
#include "mining/itemsets/support.h"
#include "runtime/threads.h"

#define WORD_SECONDS 0.4e-9
#define ENTRY_SECONDS 3e-9
#define ROWS_PER_RANGE 4
#define COLUMNS_AT_ONCE 32

typedef struct RowScratch {
    _Alignas(CACHE_LINE) IdVector items;
    IdVector baskets;
    uint64_t *mask;
    uint32_t *column_of_id; /* NO_ID between questions */
    const Question *mapped; /* the question that it is set for */
} RowScratch;

typedef struct BasketAnswerer {
    Answerer answerer;
    const ItemView *baskets;
    const SupportIndex *index;
    uint32_t *id_of_item;
    size_t words;
    double mean_length;
} BasketAnswerer;

typedef struct Filling {
    const BasketAnswerer *source;
    Asked *asked;
    RowScratch *scratch; /* per worker */
    uint64_t *rows;      /* each is a question's number and a row's */
} Filling;

static bool have_bitmaps(const BasketAnswerer *source, IdSpan items)
{
    for (uint32_t i = 0; i < items.count; i++)
        if (!support_bitmap(source->index, items.ids[i]))
            return false;
    return true;
}

static double bitmap_seconds(const BasketAnswerer *source, size_t columns)
{
    return (double)columns * (double)source->words * WORD_SECONDS;
}

static double reading_seconds(const BasketAnswerer *source, size_t baskets)
{
    return (double)baskets * source->mean_length * ENTRY_SECONDS;
}

/*
 * Points column_of_id at the question's columns. Only the entries of the last question are reset.
 */
static void map_columns(Worker *worker, const BasketAnswerer *source, RowScratch *scratch,
                        const Question *question)
{
    const Question *old = scratch->mapped;

    if (!scratch->column_of_id)
        scratch->column_of_id = new_id_map(worker, source->baskets->dataset->id_count);
    if (old == question)
        return;
    for (uint32_t i = 0; old && i < old->columns.count; i++)
        scratch->column_of_id[source->id_of_item[old->columns.ids[i]]] = NO_ID;
    for (uint32_t i = 0; i < question->columns.count; i++)
        scratch->column_of_id[source->id_of_item[question->columns.ids[i]]] = i;
    scratch->column_of_id[NULL_ID] = NO_ID;
    scratch->mapped = question;
}

/* Returns false, having counted nothing, if reading the baskets is faster. */
static bool count_in_bitmaps(Worker *worker, const BasketAnswerer *source, RowScratch *scratch,
                             IdSpan items, IdSpan columns, uint32_t *cells)
{
    const uint64_t *so_far = support_bitmap(source->index, items.ids[0]);
    size_t baskets = 0;

    if (!scratch->mask)
        scratch->mask = NEW_ZEROED(worker, uint64_t, bitmap_stride(source->words));
    for (uint32_t i = items.count > 1; i < items.count; i++, so_far = scratch->mask)
        baskets = worker->bits->intersect(
            scratch->mask, so_far, support_bitmap(source->index, items.ids[i]), source->words);
    job_tick(worker, items.count * source->words);
    if (reading_seconds(source, baskets) < bitmap_seconds(source, columns.count))
        return baskets == 0;
    for (uint32_t first = 0; first < columns.count; first += COLUMNS_AT_ONCE) {
        const uint64_t *bitmaps[COLUMNS_AT_ONCE];
        uint32_t count = MIN(COLUMNS_AT_ONCE, columns.count - first);

        for (uint32_t i = 0; i < count; i++)
            bitmaps[i] = support_bitmap(source->index, columns.ids[first + i]);
        worker->bits->count_shared(scratch->mask, (BitmapRange){bitmaps, count, 0, source->words},
                                   cells + first);
        job_tick(worker, count * source->words / 2 + 50);
    }
    return true;
}

static void count_row(Worker *worker, const Filling *filling, const Question *question,
                      uint32_t row)
{
    const BasketAnswerer *source = filling->source;
    const uint32_t *item_counts = source->baskets->item_counts;
    RowScratch *scratch = &filling->scratch[worker->index];
    uint32_t *cells = filling->asked->cells + question->first_cell +
                      (size_t)(row - question->first_row) * question->columns.count;
    IdSpan columns = {question->columns.ids,
                      question->is_triangular ? row : question->columns.count};
    uint32_t *ids = VECTOR_RESERVE(worker, &scratch->items, question->prefix.count + 1);
    IdSpan items = {ids, question->prefix.count + 1};

    *copy_ids(ids, question->prefix.ids, question->prefix.count) = question->columns.ids[row];

    uint32_t most = item_counts[rarest_item(item_counts, items)];
    job_tick(worker, 50);
    if (most == 0 || columns.count == 0)
        return;
    if (question->columns.count == 1) {
        *cells = support_count(worker, source->index, items);
        return;
    }
    if (reading_seconds(source, most) > bitmap_seconds(source, columns.count) &&
        have_bitmaps(source, items) && have_bitmaps(source, columns) &&
        count_in_bitmaps(worker, source, scratch, items, columns, cells))
        return;

    uint32_t *baskets = VECTOR_RESERVE(worker, &scratch->baskets, (size_t)most + 1);
    uint32_t count = support_list(worker, source->index, items, baskets);
    map_columns(worker, source, scratch, question);
    for (uint32_t i = 0; i < count; i++) {
        IdList basket = dataset_list(source->baskets->dataset, baskets[i]);

        for (uint32_t entry = 0; entry < basket.length; entry++) {
            uint32_t column = scratch->column_of_id[list_id(basket, entry)];

            if (column < columns.count)
                cells[column]++;
        }
        job_tick(worker, 3 * (size_t)basket.length + 10);
    }
}

static void count_rows(Worker *worker, void *argument, size_t at, size_t end)
{
    const Filling *filling = argument;

    for (; at < end; at++)
        count_row(worker, filling, &filling->asked->questions.data[filling->rows[at] >> 32],
                  (uint32_t)filling->rows[at]);
}

static void fill_on_cpu(Worker *owner, void *argument)
{
    Filling filling = *(const Filling *)argument;
    const Asked *asked = filling.asked;
    WordVector rows = {0};

    memset(asked->cells, 0, asked->cell_count * sizeof *asked->cells);
    for (size_t i = 0; i < asked->questions.count; i++)
        for (uint32_t row = 0; row < asked->questions.data[i].rows; row++)
            VECTOR_PUSH(owner, &rows,
                        (uint64_t)i << 32 | (asked->questions.data[i].first_row + row));
    filling.rows = rows.data;
    filling.scratch = NEW_PER_WORKER(owner, RowScratch);
    parallel_for(owner, rows.count, ROWS_PER_RANGE, count_rows, &filling);
}

/*
 * Counts the products so far, and copies their hits into the answer. `owners` has the question of
 * each.
 */
static void flush_products(Worker *owner, const ProductCounter *counter, Asked *asked,
                           IdVector *owners)
{
    const ProductBatch *batch = &counter->batches[owner->index];
    const Product *product = batch->products.data;

    product_batch_count(owner, counter, 1);
    for (size_t i = 0; i < batch->hits.count; i++) {
        Hit hit = batch->hits.data[i];

        while (hit.cell >= product->first_cell + product->rows * product->columns)
            product++;

        const Question *question =
            &asked->questions.data[owners->data[product - batch->products.data]];
        uint32_t cell = hit.cell - product->first_cell;
        size_t row = product->first_row - question->first_row + cell / product->columns;
        asked->cells[question->first_cell + row * question->columns.count +
                     cell % product->columns] = hit.count;
        job_tick(owner, 10);
    }
    product_batch_begin(owner, counter);
    owners->count = 0;
}

/* A question that is too large for one batch is cut into pieces of whole rows. */
static void count_products(Worker *owner, void *argument)
{
    const Filling *filling = argument;
    const ProductCounter *counter = product_counter_create(owner, filling->source->baskets, 0);
    IdVector owners = {0};

    product_batch_begin(owner, counter);
    for (size_t i = 0; i < filling->asked->questions.count; i++) {
        const Question *question = &filling->asked->questions.data[i];

        for (uint32_t done = 0; done < question->rows;) {
            Product piece =
                product_piece(counter, (Product){0, question->prefix.count, question->columns.count,
                                                 question->first_row + done, question->rows - done,
                                                 question->is_triangular});

            if (!product_fits(owner, counter, piece))
                flush_products(owner, counter, filling->asked, &owners);
            copy_ids(copy_ids(product_add(owner, counter, piece), question->prefix.ids,
                              question->prefix.count),
                     question->columns.ids, piece.columns);
            VECTOR_PUSH(owner, &owners, (uint32_t)i);
            done += piece.rows;
        }
    }
    flush_products(owner, counter, filling->asked, &owners);
}

/* Checks the questions, which came over the wire, and estimates them to pick a device. */
static void fill_cells(Worker *owner, const Answerer *answerer, Asked *asked)
{
    const BasketAnswerer *source = (const BasketAnswerer *)answerer;
    const Dataset *dataset = source->baskets->dataset;
    const CostProfile *costs = gpu_costs(&owner->job->options);
    double words = (double)source->words;
    double cpu_seconds = 0;

    for (size_t i = 0; i < asked->questions.count; i++) {
        const Question *question = &asked->questions.data[i];
        size_t ids = (size_t)question->prefix.count + question->columns.count;

        require_sound_chunk(owner, ids <= answerer->item_count);
        for (size_t at = 0; at < ids; at++)
            require_sound_chunk(owner, question->prefix.ids[at] < answerer->item_count);
        for (uint32_t row = question->first_row; row < question->first_row + question->rows; row++)
            cpu_seconds += MIN(
                bitmap_seconds(source, question->columns.count),
                reading_seconds(source, source->baskets->item_counts[question->columns.ids[row]]));
    }
    if (dataset->count == 0 || asked->cell_count == 0)
        return;

    double bytes = (double)(dataset_entries(dataset) * dataset->columns[ITEM_COLUMN].width) +
                   (double)answerer->item_count * words;
    Forecast forecast = forecast_device(
        &owner->job->options, cpu_seconds / owner->job->threads,
        costs->search + 2 * bytes * costs->upload_byte +
            (double)asked->cell_count * (costs->products.cell + words * costs->products.cell_word));
    DevicePlan plan = {fill_on_cpu, count_products, &(Filling){source, asked}, forecast.prospect};

    /* The cells are older than the mark, so all else that the batch has needed goes. */
    MemoryMark mark = job_mark(owner);
    run_on_best_device(owner, plan);
    job_release(owner, mark);
}

const Answerer *basket_answerer(Worker *owner, const ItemView *baskets)
{
    const Dataset *dataset = baskets->dataset;
    BasketAnswerer *source = NEW(owner, BasketAnswerer, 1);

    *source = (BasketAnswerer){{baskets->item_count, fill_cells},
                               baskets,
                               support_index_build(owner, baskets),
                               NEW_ZEROED(owner, uint32_t, baskets->item_count),
                               words_for(dataset->count),
                               (double)dataset_entries(dataset) / (double)MAX(dataset->count, 1)};
    for (uint32_t id = 0; id < dataset->id_count; id++)
        if (baskets->item_of_id[id] != NO_ID)
            source->id_of_item[baskets->item_of_id[id]] = id;
    return &source->answerer;
}
