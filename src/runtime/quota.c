/* Charging and refunding take no lock, unless the loan must change. */
#include "runtime/quota.h"

/* A quota borrows this much more than it needs, so that most charges touch nothing shared. */
#define SLAB_BYTES (256 * KILOBYTE)

void quota_init(Quota *quota, size_t limit, Quota *lender, const Account *account)
{
    *quota = (Quota){limit, lender, account, .borrowing = PTHREAD_MUTEX_INITIALIZER};
}

static void pay_back(Quota *quota, size_t bytes)
{
    if (quota->lender)
        quota_refund(quota->lender, bytes);
    else
        account_return(quota->account, MEMORY_BYTES, bytes);
}

void quota_destroy(Quota *quota)
{
    pay_back(quota, atomic_exchange(&quota->borrowed, 0));
    pthread_mutex_destroy(&quota->borrowing);
}

static bool borrow(Quota *quota, size_t bytes)
{
    bool is_lent = quota->lender ? quota_charge(quota->lender, bytes)
                                 : account_take(quota->account, MEMORY_BYTES, bytes);

    quota->borrowed += is_lent ? bytes : 0;
    return is_lent;
}

static bool borrow_up_to(Quota *quota, size_t needed)
{
    lock_take(&quota->borrowing);
    size_t lack = needed - MIN(needed, quota->borrowed);
    bool is_lent = lack == 0 || borrow(quota, lack + SLAB_BYTES) || borrow(quota, lack);
    lock_release(&quota->borrowing);
    return is_lent;
}

bool quota_charge(Quota *quota, size_t bytes)
{
    size_t used = quota->used;

    do {
        if (bytes > quota->limit - MIN(used, quota->limit)) {
            quota->account_has_refused = false;
            return false;
        }
    } while (!atomic_compare_exchange_weak(&quota->used, &used, used + bytes));
    if (used + bytes > quota->borrowed && !borrow_up_to(quota, used + bytes)) {
        quota->used -= bytes;
        quota->account_has_refused = !quota->lender || quota->lender->account_has_refused;
        return false;
    }
    for (size_t peak = quota->peak; peak < used + bytes;)
        if (atomic_compare_exchange_weak(&quota->peak, &peak, used + bytes))
            break;
    return true;
}

/* The loan is lowered before it is repaid. A charge that has not seen that yet shows in `used`. */
static void repay(Quota *quota)
{
    lock_take(&quota->borrowing);
    size_t before = quota->borrowed;
    quota->borrowed = 0;
    size_t needed = quota->used + SLAB_BYTES;
    quota->borrowed = MIN(before, needed);
    pay_back(quota, before - quota->borrowed);
    lock_release(&quota->borrowing);
}

void quota_refund(Quota *quota, size_t bytes)
{
    assert(bytes <= quota->used);
    if ((quota->used -= bytes) + 2 * SLAB_BYTES < quota->borrowed)
        repay(quota);
}

size_t quota_room(const Quota *quota)
{
    size_t used = quota->used;
    size_t borrowed = quota->borrowed;
    size_t room = quota->limit - MIN(used, quota->limit);
    size_t outer =
        quota->lender ? quota_room(quota->lender) : account_room(quota->account, MEMORY_BYTES);
    size_t lendable = MIN(outer, SIZE_MAX - borrowed) + borrowed;

    return MIN(room, lendable - MIN(used, lendable));
}
