/* Methods that tests and benchmarks can force. No result depends on them, and 0 is each default. */
#ifndef PG_MINE_FORCED_H
#define PG_MINE_FORCED_H

#include "runtime/job.h"

typedef enum ProductKernel {
    PRODUCT_AUTO,
    PRODUCT_TENSOR,
    PRODUCT_POPC,
    PRODUCT_CANDIDATE,
} ProductKernel;

typedef enum Representation {
    REPRESENTATION_AUTO,
    REPRESENTATION_BITMAPS,
    REPRESENTATION_LISTS,
} Representation;

typedef enum AprioriCounting {
    APRIORI_AUTO,
    APRIORI_SLICING,
    APRIORI_BITMAPS,
} AprioriCounting;

typedef enum SpamMode {
    SPAM_AUTO,
    SPAM_CANDIDATE_WISE,
    SPAM_TRANSACTION_WISE,
} SpamMode;

typedef enum BibitRoute {
    ROUTE_AUTO,
    ROUTE_PAIRS,
    ROUTE_COLUMNS,
} BibitRoute;

/* The fields are ints, so that settings can be kept in them. */
typedef struct ForcedMethods {
    int product_kernel;
    int representation;
    int apriori_counting;
    int spam_mode;
    int bibit_route;
    int transfer;      /* a TransferMode, for the points of a fit */
    bool bounds_rules; /* wherever branch and bound can find them, and with its tightest bounds */
    bool lists_rules_in_rounds; /* even in a small or dense table */
    bool keeps_guards_wide;
    bool reads_by_word;
    bool shortens_lists; /* of biclusters, so that a limit on overlap takes several searches */
    bool masks_steps;    /* unless a representation is forced */
} ForcedMethods;

static inline const ForcedMethods *forced_methods(const Job *job)
{
    static const ForcedMethods none;

    return job->options.forced ? job->options.forced : &none;
}

#endif
