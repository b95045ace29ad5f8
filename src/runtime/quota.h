/*
 * A limit on counted bytes. A quota may draw on another, its lender, or else on an account,
 * which then limits it too. It borrows in slabs, so that many borrowers seldom touch the one
 * counter that they share.
 */
#pragma once

#include "runtime/ledger.h"

typedef struct Quota {
    size_t limit;
    struct Quota *lender; /* may be NULL */
    const Account *account;
    atomic_bool account_has_refused; /* rather than a limit, the last time that a charge failed */
    atomic_size_t used;
    atomic_size_t peak;
    atomic_size_t borrowed;
    pthread_mutex_t borrowing;
} Quota;

void quota_init(Quota *quota, size_t limit, Quota *lender, const Account *account);

/* Gives back all that it has borrowed. */
void quota_destroy(Quota *quota);

/* Returns false if the bytes do not fit. */
bool quota_charge(Quota *quota, size_t bytes);
void quota_refund(Quota *quota, size_t bytes);

/* The bytes that may still be charged. */
size_t quota_room(const Quota *quota);
