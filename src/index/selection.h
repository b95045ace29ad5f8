/*
 * Narrows down a stripe's selected rows. A condition on a column is not tested on each row. The
 * caller asks which codes the selected rows have, tests the values of those alone, and hands back
 * a mapping of verdicts. So no value of a row that has been ruled out is ever looked at.
 */
#pragma once

#include "index/stripe.h"

/* For each code of a column, whether a selected row has it. */
bool *stripe_used_codes(Worker *owner, const Stripe *stripe, const StripeColumn *column);

/* Keeps the rows that the mapping does not give 0. */
void stripe_select(Worker *owner, const Stripe *stripe, Mapping verdicts);

/* Keeps the rows of those among the stripe's pages whose bits are set. */
void stripe_select_pages(Worker *owner, const Stripe *stripe, const uint64_t *is_kept);

/* Keeps the rows whose number lies from `lowest` to `highest`. */
void stripe_select_range(Worker *owner, const Stripe *stripe, Stream stream, uint64_t lowest,
                         uint64_t highest);

/* `matches` has a number or NO_ID for each run with selected rows, as keys.h gives them. */
void stripe_select_runs(Worker *owner, const Stripe *stripe, const uint32_t *matches,
                        bool keeps_matched);

/* A stream that gives each row the code of its run's match, or NULL_CODE if that has none. */
Stream stripe_spread(Worker *owner, const Stripe *stripe, const uint32_t *matches,
                     const uint32_t *codes);
