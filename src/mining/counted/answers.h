/* A shard's side of counting: it fills the cells of the questions that it is asked. */
#pragma once

#include "mining/counted/questions.h"
#include "mining/sequences/sequences.h"

/* It keeps its index between batches. The view or the sequences must last as long. */
typedef struct Answerer {
    size_t item_count;
    void (*fill)(Worker *owner, const struct Answerer *answerer, Asked *asked);
} Answerer;

const Answerer *basket_answerer(Worker *owner, const ItemView *baskets);
const Answerer *sequence_answerer(Worker *owner, const Sequences *sequences);

static inline void answer_batch(const Answerer *answerer, ChunkReader *in, MessageWriter *out)
{
    Asked asked = asked_read(in, answerer->item_count);

    answerer->fill(in->worker, answerer, &asked);
    asked_answer(&asked, out);
}
