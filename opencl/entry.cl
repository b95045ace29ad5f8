/*
 * Every kernel takes the pool, its launch, and one number that the host has worked out for it. No
 * argument may hold a pointer, so the launch comes as plain words. The host's struct must have the
 * same size, or OpenCL refuses it.
 */
#include "device/warp.h"

#define KERNEL(name, Launch, threads)                                                              \
    typedef struct {                                                                               \
        uint64_t words[sizeof(Launch) / sizeof(uint64_t)];                                         \
    } name##_words;                                                                                \
    __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void name(                       \
        GLOBAL char *pool, name##_words words, uint64_t size)

/* The first statement of a kernel. It declares `launch`. */
#define UNPACK(name, Launch)                                                                       \
    union {                                                                                        \
        name##_words words;                                                                        \
        Launch launch;                                                                             \
    } unpacked = {words};                                                                          \
    unpacked.launch.pool = pool;                                                                   \
    const Launch *launch = &unpacked.launch
