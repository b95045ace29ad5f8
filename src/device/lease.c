/* The watcher stops the drivers under the lock, so a call that begins just then waits for it. */
#include "device/lease.h"

#include <time.h>

#include "device/startup.h"
#include "runtime/threads.h"

#define RECHECK_SECONDS 0.1

static struct {
    pthread_mutex_t lock;
    pthread_cond_t wakeup;
    Account account;
    atomic_bool is_held;
    int pins;
    bool is_renewed; /* since it was last unpinned */
    double last_use;
    double idle_seconds;
    pthread_t watcher;
    bool has_watcher; /* it has yet to be joined */
    bool is_watched;
} lease = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void give_back(void)
{
    if (lease.is_held)
        account_return(&lease.account, GPU_LEASES, 1);
    lease.is_held = false;
    pthread_cond_signal(&lease.wakeup);
}

static void stop_and_give_back(void)
{
    if (lease.is_held)
        gpu_runtime_stop();
    give_back();
}

static void sleep_for(double seconds)
{
    struct timespec until;

    clock_gettime(CLOCK_REALTIME, &until);
    seconds += 1e-9 * (double)until.tv_nsec;
    until.tv_sec += (time_t)seconds;
    until.tv_nsec = (long)(1e9 * (seconds - (double)(time_t)seconds));
    pthread_cond_timedwait(&lease.wakeup, &lease.lock, &until);
}

/*
 * The watcher's thread: it stops the drivers once the GPU has been idle long enough. It looks again
 * by itself while the lease is pinned, which spares each small call a wake-up.
 */
static void *watch(void *unused)
{
    pthread_setname_np(pthread_self(), "pg_mine lease");
    lock_take(&lease.lock);
    while (lease.is_held && lease.idle_seconds > 0) {
        double left = lease.last_use + lease.idle_seconds - clock_seconds();

        if (left > 0)
            sleep_for(left);
        else if (lease.pins > 0 || gpu_runtime_is_starting())
            sleep_for(RECHECK_SECONDS);
        else
            stop_and_give_back();
    }
    lease.is_watched = false;
    lock_release(&lease.lock);
    return unused;
}

static void join_watcher(void)
{
    if (lease.has_watcher)
        pthread_join(lease.watcher, NULL);
    lease.has_watcher = false;
}

void lease_pin(void)
{
    lock_take(&lease.lock);
    lease.pins++;
    lock_release(&lease.lock);
}

void lease_unpin(const JobOptions *options)
{
    lock_take(&lease.lock);
    assert(lease.pins > 0);
    if (--lease.pins == 0 && lease.is_held) {
        if (lease.is_renewed)
            lease.last_use = clock_seconds();
        lease.is_renewed = false;
        if (lease.idle_seconds != options->gpu_idle_seconds)
            pthread_cond_signal(&lease.wakeup);
        lease.idle_seconds = options->gpu_idle_seconds;
        if (!lease.is_watched && lease.idle_seconds > 0) {
            join_watcher();
            lease.is_watched = lease.has_watcher =
                thread_start(&lease.watcher, DRIVER_STACK, watch, NULL);
        }
    }
    lock_release(&lease.lock);
}

bool lease_is_available(const JobOptions *options)
{
    return lease.is_held || account_room(&options->account, GPU_LEASES) > 0;
}

bool lease_take(const JobOptions *options)
{
    lock_take(&lease.lock);
    if (!lease.is_held) {
        lease.account = options->account;
        lease.account.holdings = NULL; /* it outlives the call */
        lease.is_held = account_take(&lease.account, GPU_LEASES, 1);
    }

    bool is_held = lease.is_renewed = lease.is_held;
    lock_release(&lease.lock);
    return is_held;
}

void lease_return(void)
{
    lock_take(&lease.lock);
    give_back();
    lock_release(&lease.lock);
}

/* The pin keeps the watcher away from the drivers' start, which needs the lock to finish. */
void lease_end(void)
{
    lease_pin();
    gpu_runtime_join();
    lock_take(&lease.lock);
    stop_and_give_back();
    lease.pins--;
    lock_release(&lease.lock);
    join_watcher();
}
