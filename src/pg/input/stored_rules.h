/* Opens the rules that recommendations are made from. */
#ifndef PG_MINE_STORED_RULES_H
#define PG_MINE_STORED_RULES_H

#include "pg/input/source.h"

extern const Parameter rules_parameter;

typedef struct StoredRules {
    const char
        *query;    /* of the antecedent, the consequent, the confidence and the lift, as c0 to c3 */
    Oid item_type; /* of the antecedent */
} StoredRules;

/* The caller ends with source_close. */
StoredRules open_stored_rules(Arguments arguments);

#endif
