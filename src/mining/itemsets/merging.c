/* Counts equal baskets as masks of columns, and writes weighted bitmaps from those. */
#include "mining/itemsets/merging.h"

#include "runtime/threads.h"

#define WEIGHT_PLANES 32
#define BASKETS_PER_RANGE 4096

MaskTable mask_table_create(Worker *worker, Arena *arena, size_t baskets, uint32_t columns)
{
    size_t room = MIN(baskets / 2, columns < 20 ? (size_t)1 << columns : MEGABYTE);
    size_t slots = power_of_two_from(room + room / 2 + 1);
    MaskTable table = {ARENA_NEW(worker, arena, uint64_t, slots),
                       ARENA_NEW(worker, arena, uint32_t, slots), slots - 1, room};

    memset(table.masks, 0, slots * sizeof *table.masks);
    memset(table.weights, 0, slots * sizeof *table.weights);
    return table;
}

/* A basket of weight w gets a bit in plane p for each bit p of w. Planes start on a word. */
bool node_set_merged_bitmaps(Worker *worker, Arena *arena, Node *node, const MaskTable *table,
                             size_t plain_words)
{
    size_t next_bit[WEIGHT_PLANES] = {0};
    size_t words = 0;
    size_t stride;

    for (size_t slot = 0; slot <= table->slot_mask; slot++)
        for (uint32_t rest = table->weights[slot]; rest; rest &= rest - 1)
            next_bit[__builtin_ctz(rest)]++;
    for (int plane = 0; plane < WEIGHT_PLANES; plane++)
        words += words_for(next_bit[plane]);
    if (3 * words > 2 * plain_words)
        return false;

    uint64_t *bitmaps = node_new_bitmaps(worker, arena, node, words, &stride);
    uint8_t *shifts = ARENA_NEW(worker, arena, uint8_t, words);
    memset(bitmaps, 0, stride * node->column_count * sizeof *bitmaps);
    for (size_t plane = 0, word = 0; plane < WEIGHT_PLANES; plane++) {
        size_t plane_words = words_for(next_bit[plane]);

        memset(shifts + word, (int)plane, plane_words);
        next_bit[plane] = word * WORD_BITS;
        word += plane_words;
    }
    for (size_t slot = 0; slot <= table->slot_mask; slot++) {
        for (uint32_t rest = table->weights[slot]; rest; rest &= rest - 1) {
            size_t bit = next_bit[__builtin_ctz(rest)]++;

            for (uint64_t mask = table->masks[slot]; mask; mask &= mask - 1)
                set_bit(bitmaps + (size_t)__builtin_ctzll(mask) * stride, bit);
            job_tick(worker, node->column_count);
        }
    }
    node->shifts = shifts;
    return true;
}

typedef struct Masking {
    const Root *root;
    size_t first;
    uint64_t *masks;
    const uint64_t *bit_of_id;
} Masking;

static void mask_baskets(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Masking *masking = argument;

    for (size_t basket = begin; basket < end; basket++) {
        IdList list = dataset_list(masking->root->columns.dataset, masking->first + basket);
        uint64_t mask = 0;

        for (uint32_t i = 0; i < list.length; i++)
            mask |= masking->bit_of_id[list_id(list, i)];
        masking->masks[basket] = mask;
        job_tick(worker, list.length);
    }
}

bool merge_root(Worker *owner, Arena *arena, const Root *root, Node *node)
{
    size_t round = MIN(root->basket_count, (size_t)64 * BASKETS_PER_RANGE);
    size_t id_count = root->columns.dataset->id_count;
    const uint32_t *column_of_id = root->columns.item_of_id;

    if (root->column_count > MERGED_UP_TO_COLUMNS || root->basket_count < MERGED_FROM_BASKETS ||
        job_room(owner) < 32 * (root->basket_count + id_count))
        return false;

    MaskTable table = mask_table_create(owner, arena, root->basket_count, root->column_count);
    uint64_t *bit_of_id = ARENA_NEW(owner, arena, uint64_t, id_count);
    Masking masking = {root, 0, ARENA_NEW(owner, arena, uint64_t, round), bit_of_id};

    for (size_t id = 0; id < id_count; id++)
        bit_of_id[id] = column_of_id[id] == NO_ID ? 0 : 1ULL << column_of_id[id];
    for (; masking.first < root->basket_count; masking.first += round) {
        size_t count = MIN(round, root->basket_count - masking.first);

        parallel_for(owner, count, BASKETS_PER_RANGE, mask_baskets, &masking);
        for (size_t i = 0; i < count; i++)
            if (!mask_table_add(&table, masking.masks[i]))
                return false;
    }
    return node_set_merged_bitmaps(owner, arena, node, &table, words_for(root->basket_count));
}
