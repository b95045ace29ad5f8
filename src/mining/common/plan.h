/*
 * The choices that make up a search's plan. No row depends on any of them.
 *
 * Each family has one choose_plan, which estimates what its routes would cost from the data's
 * statistics and the query. The outcome passes through here, for two reasons: the job records it,
 * so that EXPLAIN ANALYZE can show it, and pg_mine.debug_force can overrule it. Both use one
 * notation, as in "rules=stored, itemsets=bitmaps, projection".
 */
#pragma once

#include "runtime/job.h"

typedef enum Choice {
    CHOICE_RULES,
    CHOICE_BIBIT_ROUTE,
    CHOICE_ITEMSETS,
    CHOICE_SEQUENCES,
    CHOICE_REPRESENTATION,
    CHOICE_GPU_KERNEL,
    CHOICE_APRIORI_COUNTING,
    CHOICE_SPAM_MODE,
    CHOICE_SIMD,

    /* The rest are switches. `bench/run strategies` measures those that speed a search up. */
    CHOICE_PROJECTION,
    CHOICE_SMALL_NODES,
    CHOICE_WIDE_BITMAPS,
    CHOICE_SPARSE_PAIRS,
    CHOICE_LONE_PAIRS,
    CHOICE_COUNTEREXAMPLES,
    CHOICE_POSITION_MASKS,
    CHOICE_BACKWARD_PRUNING,
    CHOICE_CANCELLING,
    CHOICE_KEPT_CUBES,
    CHOICE_SHORT_LISTS,
    CHOICE_EMULATE_GPU,
    CHOICE_EAGER_THREADS,
    CHOICE_INDEX_PAUSES,
    CHOICE_COUNT,
} Choice;

#define FIRST_SWITCH CHOICE_PROJECTION

/* The values of each choice count from 1. This stands for none. */
#define UNDECIDED 0

typedef enum {
    RULES_STORED = 1,
    RULES_IN_ROUNDS,
    RULES_STREAMED,
    RULES_BOUNDED
} RuleRoute;
typedef enum {
    ROUTE_PAIRS = 1,
    ROUTE_COLUMNS
} BibitRoute;
typedef enum {
    PRODUCT_TENSOR = 1,
    PRODUCT_POPC,
    PRODUCT_CANDIDATE
} ProductKernel;
typedef enum {
    APRIORI_SLICING = 1,
    APRIORI_BITMAPS
} AprioriCounting;
typedef enum {
    SPAM_CANDIDATE_WISE = 1,
    SPAM_TRANSACTION_WISE
} SpamMode;
typedef enum {
    SWITCHED_ON = 1,
    SWITCHED_OFF
} Switch;

/* How a node holds its baskets or sequences. Only the root of a search for sequences has masks. */
typedef enum {
    BITMAPS = 1,
    LISTS,
    STEP_MASKS
} Representation;

typedef enum {
    ITEMSETS_FROM_BITMAPS = BITMAPS,
    ITEMSETS_FROM_LISTS = LISTS,
    ITEMSETS_TRANSPOSED,
    ITEMSETS_BY_APRIORI,
    ITEMSETS_BY_LEVELS,
    ITEMSETS_BY_PRODUCTS,
} ItemsetRoute;

/* A choice's spelling, and that of its values in their order. */
typedef struct ChoiceNames {
    const char *name;
    const char *values[7]; /* NULL follows the last */
} ChoiceNames;

extern const ChoiceNames choice_names[CHOICE_COUNT];

static inline int plan_forced(const Job *job, Choice choice)
{
    return job->options.forced[choice];
}

/* Returns the value. It writes only a change, since all threads may be recording the same. */
static inline int plan_record(Job *job, Choice choice, int value)
{
    if (atomic_load_explicit(&job->plan[choice], memory_order_relaxed) != value)
        atomic_store_explicit(&job->plan[choice], (uint8_t)value, memory_order_relaxed);
    return value;
}

/* Records and returns the forced value, or else the cheapest. Every value must be possible. */
static inline int plan_choose(Job *job, Choice choice, int cheapest)
{
    return plan_record(job, choice, plan_forced(job, choice) ?: cheapest);
}

/* Whether to use a strategy that is possible here. The plan has it if any node has used it. */
static inline bool plan_switch(Job *job, Choice choice, bool is_cheaper)
{
    bool is_on = plan_forced(job, choice) ? plan_forced(job, choice) == SWITCHED_ON : is_cheaper;

    if (is_on)
        plan_record(job, choice, SWITCHED_ON);
    return is_on;
}

/*
 * What work costs on one thread of the CPU; device/costs.h has the same for GPUs. These are in
 * units of counting one word of a bitmap, and choose between routes.
 */
#define LIST_PAIR_COST 6.0     /* a pair of items in one basket, as lists */
#define LIST_COLUMN_COST 200.0 /* setting up a column's list */
#define LIST_ENTRY_COST 8      /* an entry of a basket, in the search for antecedents */
#define SLICE_COST 50          /* looking up one basket id, in Apriori's slicing */
#define EVENT_COST 5.0         /* scanning an event of a sequence twice */
#define OCCURRENCE_COST 40     /* an occurrence of a pattern, besides its events */

/* These are in seconds, and choose between the CPU and a GPU. */
#define ROW_SECONDS 40e-9            /* writing a result */
#define STORING_SECONDS 50e-9        /* storing an itemset for its rules */
#define SPLITTING_SECONDS 2e-6       /* splitting one into rules at once */
#define COLUMN_SET_SECONDS 2e-6      /* checking one as a bicluster */
#define LISTING_SECONDS 25e-9        /* writing an occurrence into the root's lists */
#define RELATED_BASKET_SECONDS 20e-9 /* fetching a basket of an item, for its partners */
#define RELATED_PAIR_SECONDS 2e-9    /* counting one partner there */
#define CUBE_ROW_SECONDS 0.8e-9      /* adding a row to a cube */
#define WORD_PAIR_SECONDS 0.1e-9     /* counting the bits that two words share, in a product */
#define SEGMENT_SECONDS 0.5e-9       /* scoring a segment there */
