/* The columns that a source of rules needs. */
#include "pg/input/stored_rules.h"

#include "catalog/pg_collation.h"
#include "utils/typcache.h"

#include "pg/reader/columns.h"

#define RULES_HINT "Pass rules with the columns of association_rules."

StoredRules open_stored_rules(Arguments arguments, RuleColumns count)
{
    static const char *const names[] = {"antecedent", "consequent", "confidence", "lift"};
    Source source = source_open(arguments, &rules_parameter);
    int columns[lengthof(names)] = {0};

    for (size_t i = 0; i < count; i++)
        columns[i] = column_named(&source, names[i], RULES_HINT);
    if (!is_array_column(&source, columns[0]) || !is_array_column(&source, columns[1]))
        fail_on_shape(&source, "antecedent and consequent must be arrays", RULES_HINT);

    const SourceColumn *antecedent = &source.columns[columns[0]];
    Oid type = antecedent->element_type;
    const char *query = source_select(&source, columns, (int)count);
    if (type != source.columns[columns[1]].element_type || !OidIsValid(get_array_type(type)) ||
        !OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr))
        return (StoredRules){query, TEXTOID, DEFAULT_COLLATION_OID};
    return (StoredRules){query, type, antecedent->collation};
}
