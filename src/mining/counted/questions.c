/* The written form of questions and answers. An answer is pairs of a distance and a count. */
#include "mining/counted/questions.h"

#include "mining/common/new_step.h"

/* A cell has a sum and a place in an answer, and may become a candidate for many batches. */
#define ROOM_PER_CELL 128
#define FEWEST_BATCH_CELLS 256

/* A question's own bytes and bookkeeping, in cells. */
#define BYTES_PER_CELL 2

void batch_begin(Worker *owner, Batch *batch)
{
    batch->questions.worker = owner;
    batch->questions.bytes.count = batch->cells = 0;
    batch->most_cells =
        CLAMP(job_room(owner) / ROOM_PER_CELL, FEWEST_BATCH_CELLS, MOST_BATCH_CELLS);
}

uint32_t batch_room(const Batch *batch, size_t columns)
{
    size_t used = MAX(batch->cells, batch->questions.bytes.count * BYTES_PER_CELL);
    size_t rows = (batch->most_cells - MIN(used, batch->most_cells)) / columns;

    /* An empty batch takes one row however wide it is, or the search could not go on. */
    return (uint32_t)MAX(rows, used == 0);
}

/* NEW_STEP becomes the lowest bit, so that small ids stay short. */
static void serialize_ids(MessageWriter *out, IdSpan ids)
{
    serialize_number(out, ids.count);
    for (uint32_t i = 0; i < ids.count; i++)
        serialize_number(out, ids.ids[i] << 1 | ids.ids[i] / NEW_STEP);
    job_tick(out->worker, 5 * (size_t)ids.count + 20);
}

size_t batch_add(Batch *batch, Question question)
{
    size_t first_cell = batch->cells;

    serialize_ids(&batch->questions, question.prefix);
    serialize_ids(&batch->questions, question.columns);
    serialize_number(&batch->questions, question.first_row);
    serialize_number(&batch->questions, question.rows);
    serialize_number(&batch->questions, question.is_triangular);
    serialize_number(&batch->questions, question.is_comparison);
    batch->cells += (size_t)question.rows * question.columns.count;
    return first_cell;
}

const uint64_t *batch_ask(Batch *batch, const Shards *shards)
{
    memset(VECTOR_RESERVE(batch->questions.worker, &batch->sums, batch->cells), 0,
           batch->cells * sizeof(uint64_t));
    if (batch->cells > 0)
        shards->ask(shards->context, batch);
    return batch->sums.data;
}

void batch_add_answer(Batch *batch, ChunkReader *answer)
{
    for (size_t cell = 0; has_more(answer); cell++) {
        cell += deserialize_index(answer, batch->cells - cell);
        batch->sums.data[cell] += deserialize_number(answer, MAX_LISTS);
        job_tick(answer->worker, 5);
    }
}

void batch_free(Batch *batch)
{
    job_free(batch->questions.worker, batch->questions.bytes.data);
    job_free(batch->questions.worker, batch->sums.data);
}

static IdSpan deserialize_ids(ChunkReader *in, size_t item_count, uint32_t **room)
{
    IdSpan ids = {*room, deserialize_count(in)};

    for (uint32_t i = 0; i < ids.count; i++) {
        uint32_t number = deserialize_index(in, 2 * item_count);

        *(*room)++ = number >> 1 | number * NEW_STEP;
    }
    job_tick(in->worker, 5 * (size_t)ids.count + 20);
    return ids;
}

Asked asked_read(ChunkReader *in, size_t item_count)
{
    Asked asked = {.ids = NEW(in->worker, uint32_t, (size_t)(in->end - in->at))};

    for (uint32_t *room = asked.ids; has_more(in);) {
        Question question = {.first_cell = asked.cell_count};

        question.prefix = deserialize_ids(in, item_count, &room);
        question.columns = deserialize_ids(in, item_count, &room);
        question.first_row = deserialize_index(in, question.columns.count);
        question.rows =
            (uint32_t)deserialize_number(in, question.columns.count - question.first_row);
        question.is_triangular = deserialize_flag(in);
        question.is_comparison = deserialize_flag(in);
        asked.cell_count += (size_t)question.rows * question.columns.count;
        require_sound_chunk(in->worker,
                            question.rows > 0 &&
                                asked.cell_count <= MAX(MOST_BATCH_CELLS, 2 * item_count));
        VECTOR_PUSH(in->worker, &asked.questions, question);
    }
    asked.cells = NEW_ZEROED(in->worker, uint32_t, asked.cell_count);
    return asked;
}

void asked_answer(Asked *asked, MessageWriter *out)
{
    for (size_t cell = 0, next = 0; cell < asked->cell_count; cell++) {
        if (asked->cells[cell] == 0)
            continue;
        serialize_number(out, cell - next);
        serialize_number(out, asked->cells[cell]);
        job_tick(out->worker, cell - next + 5);
        next = cell + 1;
    }
    job_free(out->worker, asked->questions.data);
    job_free(out->worker, asked->ids);
    job_free(out->worker, asked->cells);
}
