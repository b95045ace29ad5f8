/* The search on the CPU: its root, and the step that both kinds of node share. */
#include "mining/itemsets/cpu/node.h"

typedef struct CpuSearch {
    const Miner *miner;
    uint32_t column_count;
    ListScratch *scratch; /* per worker */
} CpuSearch;

/* Only the child's new item can conflict, as the parent has dropped all that its own items do. */
static uint32_t drop_conflicts(const Conflicts *conflicts, const Node *parent, uint32_t child,
                               uint64_t *columns, uint32_t count)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < count; i++) {
        columns[kept] = columns[i];
        kept +=
            !items_conflict(conflicts, parent->items[child], parent->items[(uint32_t)columns[i]]);
    }
    return kept;
}

/* No itemset below a node loses more baskets than all its candidates do together. */
static uint32_t count_with_all(uint32_t count, const uint64_t *candidates, uint32_t candidate_count)
{
    uint32_t left = count;

    for (uint32_t i = 0; i < candidate_count; i++)
        left -= MIN(left, count - count_of(candidates[i]));
    return left;
}

/* An itemset that gains j candidates is no more frequent than the j-th most frequent of them. */
static bool may_reach_area(Worker *worker, Arena *arena, const Miner *miner, const Prefix *prefix,
                           const uint64_t *candidates, uint32_t count)
{
    uint64_t least = miner->query.least_area(miner->query.area_context);
    uint64_t *sorted =
        memcpy(ARENA_NEW(worker, arena, uint64_t, count), candidates, count * sizeof *sorted);

    sort_words(worker, sorted, count);
    for (uint32_t i = 0; i < count; i++)
        if ((uint64_t)(prefix->fixed + prefix->perfect + i + 1) * count_of(sorted[i]) >= least)
            return true;
    return false;
}

Node *node_from_counts(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                       uint32_t child, uint64_t *kept, uint32_t kept_count)
{
    uint32_t count = parent->counts[child];
    uint32_t *added = ARENA_NEW(worker, arena, uint32_t, kept_count + 1);
    uint32_t perfect = 0;
    uint32_t columns = 0;
    uint32_t candidates = 0;

    added[0] = parent->items[child];
    if (miner->query.pattern.conflicts)
        kept_count =
            drop_conflicts(miner->query.pattern.conflicts, parent, child, kept, kept_count);
    for (uint32_t i = 0; i < kept_count; i++) {
        uint64_t counted = kept[i];
        bool is_perfect = count_of(counted) == count;
        bool is_candidate = (uint32_t)counted < child;

        /* A perfect closure item: nothing in this subtree is closed. */
        if (is_perfect && !is_candidate)
            return NULL;
        added[1 + perfect] = parent->items[(uint32_t)counted];
        perfect += is_perfect;
        kept[columns] = counted;
        columns += !is_perfect;
        candidates += !is_perfect && is_candidate;
    }

    Prefix prefix = prefix_extend(&parent->prefix, added, perfect);
    miner_report(worker, miner, &prefix, count, columns > 0);
    if (candidates == 0 || !miner_wants_child(miner, &prefix, count - 1, candidates - 1))
        return NULL;
    if (miner->query.least_area && !may_reach_area(worker, arena, miner, &prefix, kept, candidates))
        return NULL;
    if (top_k_check(miner->query.bound) &&
        miner_subtree_overlaps(worker, miner, &prefix, count,
                               count_with_all(count, kept, candidates)))
        return NULL;

    /* Rare items lead, so that subtrees are small. Lists keep the order that their rows are in. */
    if (!parent->rows.data)
        sort_words(worker, kept, candidates);
    if (miner_stops_at_child(miner, &prefix, count - 1, candidates - 1)) {
        for (uint32_t i = 0; i < candidates; i++)
            miner_report_leaf(worker, miner, &prefix, parent->items[(uint32_t)kept[i]],
                              count_of(kept[i]));
        return NULL;
    }

    Node *node = arena_push(worker, arena, sizeof(Node) + 2 * sizeof(uint32_t) * columns);
    uint32_t *items = (uint32_t *)(node + 1);
    *node = (Node){{0, candidates}, prefix,         candidates,
                   columns,         .items = items, .counts = items + columns};
    for (uint32_t i = 0; i < columns; i++) {
        node->items[i] = parent->items[(uint32_t)kept[i]];
        node->counts[i] = count_of(kept[i]);
    }
    return node;
}

/* Visits one child, unless its count or its length rules it out. */
static SearchNode *expand(Worker *worker, Arena *arena, void *context, const SearchNode *searched,
                          uint32_t child)
{
    const CpuSearch *search = context;
    const Miner *miner = search->miner;
    const Node *parent = (const Node *)searched;
    uint32_t count = parent->counts[child];

    if (!miner_wants_child(miner, &parent->prefix, count, child))
        return NULL;
    if (miner_stops_at_child(miner, &parent->prefix, count, child)) {
        miner_report_leaf(worker, miner, &parent->prefix, parent->items[child], count);
        return NULL;
    }
    job_note_nodes(worker, 1, miner_tests_closure(miner) ? parent->column_count : child);
    if (parent->bitmaps)
        return (SearchNode *)bitmap_node_expand(worker, arena, miner, parent, child);

    ListScratch *scratch = &search->scratch[worker->index];
    if (!scratch->tally)
        *scratch = (ListScratch){NEW_ZEROED(worker, uint32_t, search->column_count),

                                 NEW(worker, uint32_t, search->column_count + 1)};
    return (SearchNode *)list_node_expand(worker, arena, miner, parent, child, scratch);
}

void search_on_cpu(Worker *owner, const Miner *miner, Root *root, Representation representation)
{
    CpuSearch search = {miner, root->column_count, NEW_PER_WORKER(owner, ListScratch)};
    size_t words = words_for(root->basket_count);
    size_t stride = bitmap_stride(words);
    Arena arena = {0};
    Node node = {{root->first_child, root->column_count},
                 root->prefix,
                 root->column_count,
                 root->column_count,
                 .items = root->items,
                 .counts = (uint32_t *)root->columns.item_counts};

    if (representation == LISTS) {
        job_name_algorithm(owner, "frontier expansion, lists");
        list_root_search(owner, miner, root, &node, expand, &search);
        return;
    }
    job_name_algorithm(owner, "frontier expansion, bitmaps");
    node.words = words;
    node_set_bitmaps(owner, &arena, &node, view_bitmaps(owner, &root->columns, stride), stride);
    root->first_child = root->column_count;
    if (bitmap_node_finish(owner, &arena, miner, &node)) {
        search_until_yield(owner, &node.search, expand, &search);
        root->first_child = node.search.next;
    }
}
