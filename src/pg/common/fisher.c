/* Sums the tail of the hypergeometric distribution from its largest term. */
#include "pg/common/fisher.h"

#include <float.h>
#include <math.h>

/* log(n!) - (n log n - n) */
static double stirling_rest(double n)
{
    if (n < 30)
        return n == 0 ? 0 : lgamma(n + 1) - n * log(n) + n;
    return 0.5 * log(2 * M_PI * n) +
           (1.0 / 12 - (1.0 / 360 - (1.0 / 1260 - 1.0 / 1680 / (n * n)) / (n * n)) / (n * n)) / n;
}

/* observed log(observed / expected) - excess, where the excess is observed - expected. */
static double deviance(double observed, double expected, double excess)
{
    double ratio = excess / (observed + expected);
    double sum = excess * ratio;
    double power = 2 * observed * ratio;

    if (observed == 0 || fabs(ratio) > 0.1)
        return observed == 0 ? expected : observed * log(observed / expected) - excess;
    for (int odd = 3; odd < 20; odd += 2) {
        power *= ratio * ratio;
        sum += power / odd;
    }
    return sum;
}

/* By Loader's saddle-point form, in which the factorials' large terms cancel before rounding. */
static double log_probability(Contingency table)
{
    double cells[2][2] = {{(double)table.both, (double)table.only_antecedent},
                          {(double)table.only_consequent, (double)table.neither}};
    double rows[] = {cells[0][0] + cells[0][1], cells[1][0] + cells[1][1]};
    double columns[] = {cells[0][0] + cells[1][0], cells[0][1] + cells[1][1]};
    double total = rows[0] + rows[1];
    double excess = determinant(table) / total;
    double sum = -stirling_rest(total);

    for (int i = 0; i < 2; i++) {
        sum += stirling_rest(rows[i]) + stirling_rest(columns[i]);
        for (int j = 0; j < 2; j++)
            sum -= stirling_rest(cells[i][j]) +
                   deviance(cells[i][j], rows[i] * columns[j] / total, i == j ? excess : -excess);
    }
    return sum;
}

double fisher_log_p_value(Contingency table)
{
    double log_first = log_probability(table);
    double term = 1;
    double sum = 1;

    while (table.only_antecedent > 0 && table.only_consequent > 0 &&
           term > DBL_EPSILON * DBL_EPSILON * sum) {
        term *= (double)table.only_antecedent-- / (double)++table.both *
                ((double)table.only_consequent-- / (double)++table.neither);
        sum += term;
        CHECK_FOR_INTERRUPTS();
    }
    return log_first + log(sum);
}

double fisher_p_value(Contingency table)
{
    if (table.both == 0 || table.neither == 0)
        return 1;
    if (determinant(table) > 0)
        return exp(fisher_log_p_value(table));
    return 1 - exp(fisher_log_p_value((Contingency){table.only_antecedent + 1, table.both - 1,
                                                    table.neither - 1, table.only_consequent + 1}));
}
