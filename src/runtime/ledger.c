/* A process that dies with the lock restarts the whole server, so the lock need not be robust. */
#include "runtime/ledger.h"

void ledger_init(Ledger *ledger)
{
    pthread_mutexattr_t shared;

    *ledger = (Ledger){0};
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&ledger->lock, &shared);
    pthread_mutexattr_destroy(&shared);
}

size_t account_room(const Account *account, Resource resource)
{
    if (!account->ledger)
        return SIZE_MAX;

    size_t taken = account->ledger->total.of[resource];
    return account->limits[resource] - MIN(taken, account->limits[resource]);
}

bool account_take(const Account *account, Resource resource, size_t amount)
{
    if (!account->ledger)
        return true;
    /* Those who keep asking in vain do not hold up the others. */
    if (amount > account_room(account, resource))
        return false;
    lock_take(&account->ledger->lock);

    bool fits = amount <= account_room(account, resource);
    if (fits)
        account->ledger->total.of[resource] += amount;
    if (fits && account->holdings)
        account->holdings->of[resource] += amount;
    lock_release(&account->ledger->lock);
    return fits;
}

void account_return(const Account *account, Resource resource, size_t amount)
{
    if (!account->ledger || amount == 0)
        return;
    lock_take(&account->ledger->lock);
    assert(amount <= account->ledger->total.of[resource]);
    account->ledger->total.of[resource] -= amount;
    if (account->holdings)
        account->holdings->of[resource] -= amount;
    lock_release(&account->ledger->lock);
}
