/*
 * The deep nodes of sparse data have so few baskets that a column is one word. These are searched
 * by plain recursion. Each level loses a basket, which bounds its depth.
 */
#include "mining/itemsets/node.h"

/* No other thread can take work from here, so the subtree must be small. */
#define MOST_CANDIDATES 20

typedef struct WordSearch {
    Worker *worker;
    Arena *arena;
    const Miner *miner;
    bool has_guards;
} WordSearch;

/* The candidates, and then the guards. Their tags are their items. */
typedef struct Columns {
    const TaggedWord *words;
    uint32_t candidate_count;
    uint32_t count;
} Columns;

static bool has_perfect_guard(Columns columns, uint32_t child)
{
    uint64_t baskets = columns.words[child].bits;
    bool is_found = false;

    for (uint32_t guard = child + 1; guard < columns.count; guard++)
        is_found |= (baskets & ~columns.words[guard].bits) == 0;
    return is_found;
}

/* Reports all results below `trail`, by the same steps as a node of any other kind. */
static void search_columns(const WordSearch *search, const Trail *trail, Columns columns)
{
    Worker *worker = search->worker;
    const Miner *miner = search->miner;
    ArenaMark mark = arena_mark(search->arena);
    TaggedWord *kept = ARENA_NEW(worker, search->arena, TaggedWord, columns.count);
    uint32_t added[MOST_CANDIDATES + 1];

    for (uint32_t child = 0; child < columns.candidate_count; child++) {
        TaggedWord own = columns.words[child];
        uint32_t min_count = miner_min_count(miner);

        if (!miner_wants_child(miner, trail, own.count, child) ||
            (search->has_guards && has_perfect_guard(columns, child)))
            continue;

        Sifted candidates =
            worker->bits->sift_words(own.bits, min_count, columns.words, child, kept, added + 1);
        uint32_t count = candidates.kept;
        if (search->has_guards && (count > 0 || miner->query.pattern.target == TARGET_MAXIMAL))
            count += worker->bits
                         ->sift_words(own.bits, min_count, columns.words + child + 1,
                                      columns.count - child - 1, kept + count,
                                      added + 1 + candidates.whole)
                         .kept;
        added[0] = own.tag;

        Trail extended = trail_extend(trail, added, candidates.whole);
        miner_report(worker, miner, &extended, own.count, count > 0);
        if (candidates.kept > 0)
            search_columns(search, &extended, (Columns){kept, candidates.kept, count});
    }
    job_note_nodes(worker, columns.candidate_count,
                   (size_t)columns.candidate_count * columns.count);
    job_tick(worker, (size_t)columns.candidate_count * (columns.count + 20));
    arena_release(search->arena, mark);
}

bool search_if_one_word(Worker *worker, Arena *arena, const Miner *miner, const Node *node)
{
    if (node->words > 1 || node->shifts || node->wide.bitmaps ||
        node->candidate_count > MOST_CANDIDATES)
        return false;

    uint64_t baskets = node->baskets ? *node->baskets : UINT64_MAX;
    TaggedWord *words = ARENA_NEW(worker, arena, TaggedWord, node->column_count);
    for (uint32_t column = 0; column < node->column_count; column++)
        words[column] = (TaggedWord){*node->bitmaps[column] & baskets, node->items[column],
                                     node->counts[column]};
    search_columns(&(WordSearch){worker, arena, miner, miner_has_guards(miner)}, &node->trail,
                   (Columns){words, node->candidate_count, node->column_count});
    return true;
}
