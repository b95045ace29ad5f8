/*
 * Evaluates a branch's expressions on the selected rows of a stripe, in one of three ways.
 *
 * - By code, if an expression reads one column with a dictionary: once for each value that a
 *   selected row has. `store IN (7, 8)` is tested 1,000 times, however many rows there are.
 * - As a range, if a condition compares a raw column with a constant: `at >= '2025-03-01'` holds
 *   from some number on, which a binary search finds. Threads then compare numbers alone.
 * - By row, in the backend, for all else. Neighbouring rows with equal inputs share one result.
 *
 * None of them shows a function a value of a row that the snapshot, row security or an earlier
 * condition has ruled out, as the function could leak it or fail on it.
 */
#pragma once

#include "pg/reader/indexed/joined_rows.h"

/* Turns an expression's value into the number that a mapping gives for it. */
typedef struct Numbering {
    uint64_t (*number_of)(void *context, Datum value, bool is_null);
    void *context;
} Numbering;

typedef struct Evaluator {
    Worker *owner;
    const Branch *branch;
    Stripe *stripe;
    PlanState *parent;
    StripeColumn *inputs[MAX_STRIPE_COLUMNS]; /* as the branch lists them; joined ones come later */
} Evaluator;

Evaluator evaluator_create(Worker *owner, const Branch *branch, Stripe *stripe, PlanState *parent);

void apply_conditions(Evaluator *evaluator, List *conditions);

/* Drops the rows that the join does, and gives the others the joined columns. */
void apply_join(Evaluator *evaluator, const JoinedRows *joined);

/* Drops the rows in which an expression is NULL. */
void require_value(Evaluator *evaluator, Expr *expression);

/* The raw column that an expression just reads, or NULL. */
const StripeColumn *raw_column(const Evaluator *evaluator, Expr *expression);

Mapping evaluate(Evaluator *evaluator, Expr *expression, Numbering numbering);

/* The same for the elements of the stripe's arrays. */
Mapping evaluate_elements(Evaluator *evaluator, Numbering numbering);
