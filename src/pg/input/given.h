/*
 * Takes in arrays of items that are to be counted or matched. Rows show them as they were given, so
 * that results join back, and the source gets only the items that they name.
 */
#pragma once

#include "pg/input/items.h"

#include "mining/common/given_lists.h"
#include "pg/input/input.h"

/* The distinct elements of one type that have been seen. */
typedef struct KnownElements {
    Field type;
    TextWriter writer;
    Dictionary spellings;
    IdVector ids;
} KnownElements;

typedef struct Given {
    Call *call;
    KnownElements known[2]; /* a rule's sides may differ in type */
    IdVector starts;
    IdVector ids;
    VECTOR(CachedText) texts; /* by id, which is the number of a spelling */

    /* Set by given_finish. */
    GivenLists lists;
    ItemView view;
} Given;

void given_init(Given *given, Call *call);

/* Adds a list. A NULL element has the id NULL_ID. */
void given_add(Given *given, ArrayType *items);

/* `steps` is NULL for one item a step. Fails unless the two make a pattern. */
void given_add_pattern(Given *given, ArrayType *items, ArrayType *steps);
void check_pattern(ArrayType *items, ArrayType *steps);

/* These two add all rows of a source in which no array of items is NULL. A rule is two lists. */
void given_read_rules(Given *given);
void given_read_patterns(Given *given);

/* Gives the call's rows the texts of the given ids. */
void given_keep_texts(const Given *given);

/* That, and finds the ids among the source's items. */
void given_finish(Given *given);

/* Opens a source of rules. */

/* How many of the columns antecedent, consequent, confidence and lift are needed. */
typedef enum RuleColumns {
    RULE_SIDES = 2,
    RULE_SIDES_AND_MEASURES = 4,
} RuleColumns;

typedef struct StoredRules {
    const char *query; /* of those columns, as c0, c1 and so on */
    NamedRows rows;    /* that it may name */
    Oid item_type;     /* that of both sides, or text if they have no one type that sorts */
    Oid collation;
} StoredRules;

/* The caller ends with source_close. */
StoredRules open_stored_rules(Arguments arguments, RuleColumns count);
