/* Each batch of questions is a round. */
#include "pg/input/shard_counts.h"

static void add_answer(void *batch, uint32_t shard, ChunkReader *body)
{
    batch_add_answer(batch, body);
}

static void ask_shards(void *rounds, Batch *batch)
{
    say_bytes(round_begin(rounds, COUNT), message_bytes(&batch->questions));
    round_run(rounds, add_answer, batch);
}

const CountedSource *count_on_shards(Input *input, const ItemView *view)
{
    Gathering *gathering = input->gathering;
    Worker *owner = input->call->owner;
    uint64_t *counts = NEW_ZEROED(owner, uint64_t, view->item_count);
    CountedSource *counted = NEW(owner, CountedSource, 1);

    for (size_t id = 0; id < gathering->id_counts.count; id++)
        if (view->item_of_id[id] != NO_ID)
            counts[view->item_of_id[id]] = gathering->id_counts.data[id];
    select_on_shards(gathering, view->item_of_id, view->item_count);
    *counted = (CountedSource){
        {gathering->total, (uint32_t)view->item_count, counts, ask_shards, &gathering->rounds},
        gathering->least,
        gathering->singles_are_results};
    return counted;
}
