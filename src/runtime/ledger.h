/*
 * What all jobs of a server hold together. A ledger may lie in memory that processes share. Each
 * job draws on it through an account, which brings the limits.
 */
#pragma once

#include <stdatomic.h>

#include "runtime/lock.h"
#include "runtime/options.h"

typedef struct Holdings {
    atomic_size_t of[RESOURCE_KINDS];
} Holdings;

/* Under its lock, the holdings of all accounts add up to no more than the total. */
typedef struct Ledger {
    pthread_mutex_t lock;
    Holdings total;
} Ledger;

void ledger_init(Ledger *ledger);

/* Takes all or nothing. Any thread may call these. */
bool account_take(const Account *account, Resource resource, size_t amount);
void account_return(const Account *account, Resource resource, size_t amount);
size_t account_room(const Account *account, Resource resource);
