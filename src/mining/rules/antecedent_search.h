/* What antecedents.c, which has the idea, shares with the rounds that run it. */
#pragma once

#include "mining/rules/antecedent_node.h"
#include "mining/rules/evaluator.h"

typedef struct SearchScratch {
    ColumnScratch columns;
    IdVector antecedent;
    IdVector best;
    IdVector pool;
    Arena arena; /* for longer consequents */
} SearchScratch;

typedef struct AntecedentSearch {
    const RuleEvaluator *evaluator;
    const PatternQuery *query;
    const TopK *bound;
    SearchScratch *scratch; /* per worker */
    SearchNode root;
    IdSpan consequents;        /* the single ones */
    ItemView consequent_items; /* for longer ones */

    ItemView columns;
    uint32_t *items;            /* by column */
    IdSpan items_in_order;      /* the same, ascending */
    AntecedentNode all_baskets; /* the columns that have bitmaps in the index */

    /* If the antecedent's items are limited, a bit for each basket that has any of them. */
    const uint64_t *has_column;

    bool counterexamples_matter; /* to a filter or to the ranking */

    /* This round finds the rules with counts from its threshold up to below found_from. */
    uint32_t threshold;
    uint32_t found_from;
    uint32_t column_end;
    atomic_bool *was_cut_short; /* a rule may have been lost just for its length */
} AntecedentSearch;

/* The count that a rule needs by now. Under a ranking by count, that is the floor's too. */
static inline uint32_t least_count(const AntecedentSearch *search)
{
    bool by_count = search->evaluator->query->filter.rank_by == RANK_BY_COUNT;

    return (uint32_t)MAX(search->threshold, by_count ? score_count(top_k_floor(search->bound)) : 0);
}

/* It writes only a change, since all threads may be noting the same. */
static inline void note_length_limit(const AntecedentSearch *search)
{
    if (!atomic_load_explicit(search->was_cut_short, memory_order_relaxed))
        *search->was_cut_short = true;
}

/* A consequent's first antecedent is the required items but for itself, and may be empty. */
SearchNode *open_consequent(Worker *worker, Arena *arena, const AntecedentSearch *search,
                            IdSpan consequent, uint32_t consequent_count);

/* A child of the root takes a consequent. Any other adds a candidate to the antecedent. */
SearchNode *expand_antecedent(Worker *worker, Arena *arena, void *context,
                              const SearchNode *searched, uint32_t child);
