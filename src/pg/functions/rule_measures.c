/* rule_measures: further measures of a rule, from its counts. */
#include "pg/common/errors.h"

#include <math.h>

#include "pg/common/fisher.h"
#include "pg/output/records.h"

PG_FUNCTION_INFO_V1(pg_mine_rule_measures);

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

    Contingency table = table_of_counts(count, antecedent, consequent, total);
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
