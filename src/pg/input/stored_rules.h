/* Opens a source of rules. */
#pragma once

#include "pg/input/input.h"

/* How many of the columns antecedent, consequent, confidence and lift are needed. */
typedef enum RuleColumns {
    RULE_SIDES = 2,
    RULE_SIDES_AND_MEASURES = 4,
} RuleColumns;

typedef struct StoredRules {
    const char *query; /* of those columns, as c0, c1 and so on */
    Oid item_type;     /* that of both sides, or text if they have no one type that sorts */
    Oid collation;
} StoredRules;

/* The caller ends with source_close. */
StoredRules open_stored_rules(Arguments arguments, RuleColumns count);
