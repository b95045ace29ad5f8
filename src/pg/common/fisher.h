/* Fisher's exact test of a rule's counts. */
#pragma once

#include "pg/common/compat.h"

/* The baskets with both sides, the antecedent only, the consequent only, and neither. */
typedef struct Contingency {
    int64 both;
    int64 only_antecedent;
    int64 only_consequent;
    int64 neither;
} Contingency;

static inline Contingency table_of_counts(int64 both, int64 antecedent, int64 consequent,
                                          int64 total)
{
    return (Contingency){both, antecedent - both, consequent - both,
                         total - antecedent - (consequent - both)};
}

/* The difference is taken exactly, since it nearly cancels for independent sides. */
static inline double determinant(Contingency table)
{
    return (double)((int128)table.both * table.neither -
                    (int128)table.only_antecedent * table.only_consequent);
}

/* One-sided: the chance of at least so many in `both`. */
double fisher_p_value(Contingency table);

/* Its logarithm, which cannot underflow. `both` must have at least as many as chance would give. */
double fisher_log_p_value(Contingency table);
