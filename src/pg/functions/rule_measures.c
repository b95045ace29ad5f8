/* rule_measures: further measures of a rule, from its counts. */
#include "pg/common/errors.h"

#include <float.h>
#include <math.h>

#include "pg/output/records.h"

PG_FUNCTION_INFO_V1(pg_mine_rule_measures);

/* The baskets with both sides, the antecedent only, the consequent only, and neither. */
typedef struct Table {
    int64 both;
    int64 only_antecedent;
    int64 only_consequent;
    int64 neither;
} Table;

/* The difference is taken exactly, since it nearly cancels for independent sides. */
static double determinant(Table table)
{
    return (double)((int128)table.both * table.neither -
                    (int128)table.only_antecedent * table.only_consequent);
}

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
static double log_probability(Table table)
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

/* The chance of this table or of one with more in `both`, where that is the falling side. */
static double upper_tail(Table table)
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
    return exp(log_first + log(sum));
}

static double fisher_p_value(Table table)
{
    if (table.both == 0 || table.neither == 0)
        return 1;
    if (determinant(table) > 0)
        return upper_tail(table);
    return 1 - upper_tail((Table){table.only_antecedent + 1, table.both - 1, table.neither - 1,
                                  table.only_consequent + 1});
}

static NullableDatum ratio(double dividend, double divisor)
{
    return measure_field(divisor == 0 && dividend != 0 ? INFINITY : dividend / divisor);
}

Datum pg_mine_rule_measures(PG_FUNCTION_ARGS)
{
    int64 count = PG_GETARG_INT64(0);
    int64 antecedent = PG_GETARG_INT64(1);
    int64 consequent = PG_GETARG_INT64(2);
    int64 total = PG_GETARG_INT64(3);

    if (count < 0 || antecedent < count || consequent < count || total < antecedent ||
        total - antecedent < consequent - count)
        BAD_ARGUMENT("Pass count, antecedent_count, consequent_count and total, in that order, as "
                     "association_rules returns them.",
                     "no set of baskets has these counts");

    Table table = {count, antecedent - count, consequent - count,
                   total - antecedent - (consequent - count)};
    double both = (double)count;
    double sides = (double)antecedent * (double)consequent;
    double others = (double)(total - antecedent) * (double)(total - consequent);
    double excess = determinant(table);
    NullableDatum measures[] = {
        ratio(both, (double)(total - table.neither)),
        ratio(both, sqrt(sides)),
        ratio(both * ((double)antecedent + (double)consequent), 2 * sides),
        ratio(excess, fmax(both * (double)(total - antecedent),
                           (double)antecedent * (double)table.only_consequent)),
        ratio(both * (double)table.neither,
              (double)table.only_antecedent * (double)table.only_consequent),
        ratio((double)total * excess * excess, sides * others),
        field(Float8GetDatum(fisher_p_value(table))),
    };

    return make_record(fcinfo, measures, lengthof(measures));
}
