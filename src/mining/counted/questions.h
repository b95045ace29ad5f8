/*
 * What a search asks of shards that keep their lists: batches of questions, each a block of cells.
 * A shard answers with its cells that are not 0, and the batch adds up the answers.
 *
 * A question could be: among the baskets with a, how many hold bc, bd and cd? If one shard says 5,
 * 0 and 1, and another 2, 3 and 0, the search goes on as if a single table had given 7, 3 and 1.
 */
#pragma once

#include "dataset/message.h"

#define MOST_BATCH_CELLS (4 * MEGABYTE)

/*
 * The rows are some of the columns. For baskets, a cell counts those with the prefix, the row's
 * item and the column's. For sequences there is one row, and a cell counts the prefix with the
 * column's id added.
 */
typedef struct Question {
    IdSpan prefix;
    IdSpan columns;
    uint32_t first_row;
    uint32_t rows;
    bool is_triangular; /* only the cells whose column is before their row are counted */
    bool is_comparison; /* the columns are a pattern, and the first cell counts the exceptions */
    size_t first_cell;  /* within the batch */
} Question;

typedef struct Batch {
    MessageWriter questions;
    size_t cells;
    size_t most_cells;
    WordVector sums;
} Batch;

/* All shards together, as a search sees them. */
typedef struct Shards {
    uint64_t total;
    uint32_t item_count;
    const uint64_t *item_counts;
    /* Sends the questions to each shard, and gives each answer to batch_add_answer. */
    void (*ask)(void *context, Batch *batch);
    void *context;
} Shards;

/* Empties the batch, which may be zeroed, and sizes it to the memory that is left. */
void batch_begin(Worker *owner, Batch *batch);

/* How many rows of so many columns still fit. An empty batch takes at least one. */
uint32_t batch_room(const Batch *batch, size_t columns);

/* Returns the question's first cell. */
size_t batch_add(Batch *batch, Question question);

/* Returns the sums of all cells, which last until the next time. */
const uint64_t *batch_ask(Batch *batch, const Shards *shards);
void batch_add_answer(Batch *batch, ChunkReader *answer);
void batch_free(Batch *batch);

/* A batch as a shard has it. */
typedef struct Asked {
    VECTOR(Question) questions;
    uint32_t *ids;
    uint32_t *cells; /* zeroed */
    size_t cell_count;
} Asked;

Asked asked_read(ChunkReader *in, size_t item_count);

/* Writes the cells, and frees all. */
void asked_answer(Asked *asked, MessageWriter *out);
