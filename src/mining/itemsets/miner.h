/*
 * The search for frequent itemsets, and what its forms on the CPU, a GPU and shards share.
 *
 * It goes depth first. A node is a prefix, which is a set of items, with the baskets that hold it.
 * A child adds one item and keeps only the baskets that hold that too (Zaki's Eclat). Under a
 * prefix each frequent item is one of three things:
 *
 *   perfect       It is in all of the prefix's baskets. Adding it changes no count, so it is never
 *                 searched: each result just comes with and without it.
 *   candidate     The subtree may add it.
 *   closure item  Another subtree adds it. It is counted only for closed and maximal itemsets.
 *
 * Take the baskets abc, abc, abd and bd, and a count of 2. Item b is perfect at the root, and a, c
 * and d are its candidates. Child c has two baskets, in which a is perfect too. So that one node
 * gives c, ac, bc and abc, and abc is its closed set.
 *
 * If a closure item is perfect, every set in the subtree has a superset of the same count, and none
 * is closed (Uno, Kiyomi and Arimura's LCM). If one is frequent, the prefix is not maximal. So
 * neither target needs a store of results.
 */
#pragma once

#include "mining/common/plan.h"
#include "mining/itemsets/itemsets.h"

/* The items of a search node. Each link holds those that its node added. */
typedef struct Prefix {
    const struct Prefix *parent;
    const uint32_t *items; /* the fixed ones, then the perfect ones */
    uint32_t own_fixed;
    uint32_t own_perfect;
    uint32_t fixed;
    uint32_t perfect;
} Prefix;

/* One thread's buffers for turning prefixs into results. */
typedef struct Reporter {
    _Alignas(CACHE_LINE) IdVector items;
    VECTOR(WordVector) histogram; /* families by fixed and optional items */
} Reporter;

typedef struct Miner {
    ItemsetQuery query;
    TopK *output; /* NULL if families of itemsets are only counted */
    Reporter *reporters;
} Miner;

/*
 * The search's root. Its columns are its candidates: the items that are frequent, but not perfect,
 * in the baskets that hold all required items. The most frequent come first.
 */
typedef struct Root {
    ItemView columns; /* those baskets, with columns as their items */
    size_t basket_count;
    uint32_t column_count;
    uint32_t first_child; /* the columns before it are only ever added to later ones */
    uint32_t *items;      /* by column */
    uint32_t *column_of_item;
    uint64_t occurrences; /* of all columns in all baskets */
    Prefix prefix;
    const Conflicts *conflicts; /* the query's */
    bool prunes_on_host;        /* by bounds that a GPU's search by levels knows nothing of */
} Root;

static inline Prefix prefix_extend(const Prefix *parent, const uint32_t *items, uint32_t perfect)
{
    return (Prefix){parent, items, 1, perfect, parent->fixed + 1, parent->perfect + perfect};
}

static inline bool miner_tests_closure(const Miner *miner)
{
    return miner->query.pattern.target != TARGET_ALL;
}

static inline bool miner_admits(const Miner *miner, uint64_t count, uint32_t length)
{
    return query_admits(&miner->query.pattern, miner->query.bound, count, length);
}

/* Whether a child of `prefix`, with `candidates` more to come, can give a result. */
static inline bool miner_wants_child(const Miner *miner, const Prefix *prefix, uint64_t count,
                                     uint32_t candidates)
{
    uint32_t shortest = prefix->fixed + 1 + (miner_tests_closure(miner) ? prefix->perfect : 0);

    return miner_admits(miner, count, shortest) &&
           prefix->fixed + 1 + prefix->perfect + candidates >= miner->query.pattern.min_length;
}

/* Whether such a child is the only result of its subtree, so that nothing need be counted. */
static inline bool miner_stops_at_child(const Miner *miner, const Prefix *prefix, uint64_t count,
                                        uint32_t candidates)
{
    return !miner_tests_closure(miner) &&
           (candidates == 0 || !miner_admits(miner, count, prefix->fixed + 2));
}

static inline uint32_t miner_min_count(const Miner *miner)
{
    return query_min_count(&miner->query.pattern, top_k_floor(miner->query.bound));
}

/* Reports a node's results. `extensible` says whether it has any candidate or closure item. */
void miner_report(Worker *worker, const Miner *miner, const Prefix *prefix, uint64_t count,
                  bool extensible);

/* Whether all results below a node overlap kept ones. None of them has a count below `least`. */
bool miner_subtree_overlaps(Worker *worker, const Miner *miner, const Prefix *prefix,
                            uint32_t count, uint32_t least);

/* Reports the child that adds just `item`. */
static inline void miner_report_leaf(Worker *worker, const Miner *miner, const Prefix *parent,
                                     uint32_t item, uint64_t count)
{
    Prefix prefix = prefix_extend(parent, &item, 0);

    miner_report(worker, miner, &prefix, count, false);
}

void histogram_make_room(Worker *worker, Reporter *reporter, uint32_t fixed, uint32_t optional);

static inline void count_family(Worker *worker, Reporter *reporter, uint32_t fixed,
                                uint32_t optional)
{
    if (RARELY(reporter->histogram.count <= fixed ||
               reporter->histogram.data[fixed].count <= optional))
        histogram_make_room(worker, reporter, fixed, optional);
    reporter->histogram.data[fixed].data[optional]++;
    worker->effort[FINDINGS] += 1U << MIN(optional, 20); /* at least so many, and no overflow */
}

Histogram miner_histogram(Worker *owner, const Miner *miner);

/* Returns false if there can be no result. */
bool root_build(Worker *owner, const Miner *miner, const ItemView *baskets, Root *root);

static inline double root_density(const Root *root)
{
    return (double)root->occurrences / (double)root->basket_count / root->column_count;
}

/* A matrix product wins where bitmaps are this long, unless they are nearly empty. */
#define PRODUCTS_FROM_WORDS 2048

/* The route for a whole search. It is one for GPUs if the job has any open. */
ItemsetRoute choose_itemset_plan(Worker *owner, const Miner *miner, const Root *root,
                                 ItemsetMethod method);
ItemsetRoute choose_gpu_route(Job *job, const Root *root);

/* The faster form for one node on the CPU. */
Representation choose_representation(Worker *worker, size_t baskets, size_t columns,
                                     uint64_t occurrences);

/* The routes. That on the CPU moves the root's first_child on, to its end unless it has yielded. */
void search_on_cpu(Worker *owner, const Miner *miner, Root *root, Representation representation);
void search_transposed(Worker *owner, const Miner *miner, const ItemView *baskets);
bool levels_fit(const Job *job, const Root *root);
void search_levels_on_devices(Worker *owner, const Miner *miner, const Root *root);
void search_products_on_devices(Worker *owner, const Miner *miner, const Root *root);

void search_by_apriori(Worker *owner, const Miner *miner, const Root *root);
