/* The score of a trend, and the order that follows from it. */
#include "mining/biclusters/trends/search.h"

#include <float.h>
#include <stdlib.h>

static double log_factorial(double number)
{
    int sign;

    return lgamma_r(number + 1, &sign);
}

/*
 * If each row's order were random, the rows with a given one would be binomial. The terms of a tail
 * fall away from the mean, so the tail on the far side of it is summed, relative to its first term.
 */
double trend_score(const TrendSearch *search, size_t rows, size_t length)
{
    double all = (double)search->source_rows;
    double log_chance = (search->query->takes_falling ? M_LN2 : 0) - log_factorial((double)length);
    double chance = exp(log_chance);
    double odds = chance / (1 - chance);
    bool is_upper = (double)rows > all * chance;
    double first = is_upper ? (double)rows : (double)rows - 1;
    double sum = 0;

    if (rows == 0 || (search->query->takes_falling && length == 2))
        return 0;

    double term = 1;
    double at = first;
    while (term > DBL_EPSILON * sum) {
        sum += term;
        term *= is_upper ? odds * (all - at) / (at + 1) : at / (odds * (all - at + 1));
        at += is_upper ? 1 : -1;
    }

    double log_tail = log_factorial(all) - log_factorial(first) - log_factorial(all - first) +
                      first * log_chance + (all - first) * log1p(-chance) + log(sum);
    return -(is_upper ? log_tail : log1p(-exp(log_tail))) / M_LN10 + 0.0; /* -0 becomes 0 */
}

static int compare_trends(const void *first, const void *second)
{
    const Trend *a = first;
    const Trend *b = second;

    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return compare_ids(a->order.ids, a->order.count, b->order.ids, b->order.count);
}

size_t sort_trends(Trend *trends, size_t count)
{
    size_t kept = 0;

    if (count > 0)
        qsort(trends, count, sizeof *trends, compare_trends);
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && compare_trends(&trends[kept - 1], &trends[i]) == 0)
            trends[kept - 1].was_climbed |= trends[i].was_climbed;
        else if (trends[i].order.count > 0)
            trends[kept++] = trends[i];
    }
    return kept;
}
