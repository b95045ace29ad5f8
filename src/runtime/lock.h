/*
 * A mutex that debug builds count. A failing thread unwinds by longjmp and would never release its
 * locks, so everything that can fail asserts that its thread holds none.
 */
#pragma once

#include <pthread.h>

#include "base/util.h"

extern _Thread_local int locks_held;

static inline void lock_take(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
#ifndef NDEBUG
    locks_held++;
#endif
}

static inline void lock_release(pthread_mutex_t *lock)
{
#ifndef NDEBUG
    locks_held--;
#endif
    pthread_mutex_unlock(lock);
}
