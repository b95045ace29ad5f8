/* Counts a node's candidates, and writes their baskets. */
#include "mining/rules/antecedent_node.h"

#include "mining/itemsets/cpu/node.h"

/* Bounds a kernel call, so that a cancel is seen soon after it. */
#define WORDS_PER_CALL MEGABYTE

static void make_room(Worker *worker, Arena *arena, AntecedentNode *node, size_t candidates)
{
    node->columns = ARENA_NEW(worker, arena, uint32_t, 2 * candidates);
    node->counts = node->columns + candidates;
}

/* A basket's columns before `end`, which last until the next call. */
static inline IdSpan columns_of(Worker *worker, const ItemView *columns,
                                const ColumnScratch *scratch, uint32_t basket, uint32_t end)
{
    IdList list = dataset_list(columns->dataset, basket);
    const uint32_t *column_of_id = columns->item_of_id;
    uint32_t *restrict row = scratch->row;
    uint32_t length = 0;

    for (uint32_t i = 0; i < list.length; i++) {
        row[length] = column_of_id[list_id(list, i)];
        length += row[length] < end;
    }
    job_tick(worker, 2 * (size_t)list.length + 20);
    return (IdSpan){row, length};
}

void count_in_lists(Worker *worker, Arena *arena, const ItemView *columns, ColumnScratch *scratch,
                    IdSpan baskets, uint32_t end, uint32_t min_count, AntecedentNode *node)
{
    if (!scratch->tally)
        *scratch = (ColumnScratch){NEW_ZEROED(worker, uint32_t, columns->item_count),
                                   NEW(worker, uint32_t, columns->item_count + 1),
                                   NEW(worker, uint32_t, columns->item_count + 1)};

    uint32_t *restrict tally = scratch->tally;
    uint32_t *restrict touched = scratch->touched;
    uint32_t touched_count = 0;
    uint32_t kept = 0;

    for (uint32_t at = 0; at < baskets.count; at++) {
        IdSpan row = columns_of(worker, columns, scratch, baskets.ids[at], end);

        for (uint32_t i = 0; i < row.count; i++) {
            touched[touched_count] = row.ids[i];
            touched_count += tally[row.ids[i]]++ == 0;
        }
    }
    for (uint32_t i = 0; i < touched_count; i++) {
        if (tally[touched[i]] >= min_count)
            touched[kept++] = touched[i];
        else
            tally[touched[i]] = 0;
    }
    sort_ids(worker, touched, kept);
    make_room(worker, arena, node, node->candidate_count = kept);
    for (uint32_t i = 0; i < kept; i++) {
        node->columns[i] = touched[i];
        node->counts[i] = tally[touched[i]];
        tally[touched[i]] = 0;
    }
}

void count_in_bitmaps(Worker *worker, Arena *arena, const AntecedentNode *parent,
                      const uint64_t *baskets, uint32_t end, uint32_t min_count,
                      AntecedentNode *node)
{
    size_t group = MAX(WORDS_PER_CALL / parent->words, 1);

    make_room(worker, arena, node, end);
    node->bitmaps = ARENA_NEW(worker, arena, const uint64_t *, end);
    node->baskets = baskets;
    node->words = parent->words;
    for (size_t first = 0; first < end; first += group) {
        size_t count = MIN(group, end - first);

        worker->bits->count_shared(baskets,
                                   (BitmapRange){parent->bitmaps + first, count, 0, parent->words},
                                   node->counts + first);
        job_tick(worker, count * parent->words);
    }
    for (uint32_t i = 0; i < end; i++) {
        uint32_t at = node->candidate_count;

        node->columns[at] = parent->columns[i];
        node->bitmaps[at] = parent->bitmaps[i];
        node->counts[at] = node->counts[i];
        node->candidate_count += node->counts[at] >= min_count;
    }
}

/* Where the node's candidates end among all columns. */
static uint32_t candidate_end(const AntecedentNode *node)
{
    return node->columns[node->candidate_count - 1] + 1;
}

/* Columns that are no candidates land in a spare bitmap at the front, which saves a branch. */
static void write_bitmaps(Worker *worker, Arena *arena, const ItemView *columns,
                          const ColumnScratch *scratch, IdSpan baskets, AntecedentNode *node)
{
    size_t stride = bitmap_stride(node->words = words_for(baskets.count));
    uint64_t *bitmaps =
        arena_push_zeroed_words(worker, arena, stride * (node->candidate_count + 1));

    for (uint32_t at = 0; at < baskets.count; at++) {
        IdSpan row = columns_of(worker, columns, scratch, baskets.ids[at], candidate_end(node));

        for (uint32_t i = 0; i < row.count; i++)
            set_bit(bitmaps + stride * scratch->tally[row.ids[i]], at);
    }
    node->bitmaps = ARENA_NEW(worker, arena, const uint64_t *, node->candidate_count);
    for (uint32_t i = 0; i < node->candidate_count; i++)
        node->bitmaps[i] = bitmaps + (i + 1) * stride;
}

/* Writes each candidate's baskets into one array, as a counting sort would. */
static void write_lists(Worker *worker, Arena *arena, const ItemView *columns,
                        const ColumnScratch *scratch, IdSpan baskets, AntecedentNode *node)
{
    size_t *ends = ARENA_NEW(worker, arena, size_t, node->candidate_count + 1);
    size_t used = ends[0] = 0;

    /* Each start is kept one place up while it serves as a cursor, and ends as the next start. */
    for (uint32_t i = 0; i < node->candidate_count; used += node->counts[i++])
        ends[i + 1] = used;

    uint32_t *lists = ARENA_NEW(worker, arena, uint32_t, used);
    for (uint32_t at = 0; at < baskets.count; at++) {
        IdSpan row = columns_of(worker, columns, scratch, baskets.ids[at], candidate_end(node));

        for (uint32_t i = 0; i < row.count; i++)
            if (scratch->tally[row.ids[i]] > 0)
                lists[ends[scratch->tally[row.ids[i]]]++] = baskets.ids[at];
    }
    node->lists = lists;
    node->starts = ends;
}

void write_candidates(Worker *worker, Arena *arena, const ItemView *columns, ColumnScratch *scratch,
                      IdSpan baskets, AntecedentNode *node)
{
    uint64_t occurrences = 0;

    /* Meanwhile the tally holds each candidate's place, plus 1. */
    for (uint32_t i = 0; i < node->candidate_count; i++) {
        scratch->tally[node->columns[i]] = i + 1;
        occurrences += node->counts[i];
    }
    if (choose_representation(worker, baskets.count, node->candidate_count, occurrences) == BITMAPS)
        write_bitmaps(worker, arena, columns, scratch, baskets, node);
    else
        write_lists(worker, arena, columns, scratch, baskets, node);
    for (uint32_t i = 0; i < node->candidate_count; i++)
        scratch->tally[node->columns[i]] = 0;
}
