/* A seccomp filter applies only to the thread that installs it, and to its descendants. */
#include "shield.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "device/startup.h"
#include "runtime/threads.h"

#define NEW_ACTION offsetof(struct seccomp_data, args[1])

typedef struct Shielded {
    void (*function)(void *);
    void *argument;
} Shielded;

/* The call seems to succeed, since PoCL asserts that it does. */
static bool ignore_new_handlers(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigaction, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, NEW_ACTION),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, NEW_ACTION + sizeof(uint32_t)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

/* A system that allows no filter at least gets its handlers back afterwards. */
static void *run(void *argument)
{
    const Shielded *shielded = argument;
    struct sigaction before[NSIG];
    bool is_shielded = ignore_new_handlers();

    for (int number = 1; !is_shielded && number < SIGSYS; number++)
        sigaction(number, NULL, &before[number]);
    shielded->function(shielded->argument);
    for (int number = 1; !is_shielded && number < SIGSYS; number++)
        sigaction(number, &before[number], NULL);
    return NULL;
}

bool run_shielded(void (*function)(void *), void *argument)
{
    Shielded shielded = {function, argument};
    pthread_t thread;

    return thread_start(&thread, DRIVER_STACK, run, &shielded) && pthread_join(thread, NULL) == 0;
}
