/* Builds a card's kernels, and measures its speed, which its properties do not tell. */
#include <stdio.h>
#include <stdlib.h>

#include "cards.h"
#include "device/warp.h"
#include "runtime/job.h"
#include "shield.h"

#define PROBE_SECONDS 0.002
#define PROBE_GROUPS_PER_UNIT 8
#define PROBE_COUNTS_PER_ROUND 4

/* Bit counts of 32-bit words a second, on the card that hopper_costs were measured on. */
#define HOPPER_COUNTS 3e12

/* The build makes these from the .cl files. */
extern const char integer_kernels_source[], double_kernels_source[];

static void explain_failed_build(const ClCard *card, ClHandle program, char *message)
{
    size_t size = 0;

    cl.GetProgramBuildInfo(program, card->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);

    char *log = calloc(size + 1, 1);
    if (log && cl.GetProgramBuildInfo(program, card->device, CL_PROGRAM_BUILD_LOG, size, log,
                                      NULL) == CL_SUCCESS) {
        const char *first = strstr(log, "error") ?: log;

        snprintf(message, DRIVER_MESSAGE_SIZE, "OpenCL could not build the kernels: %.*s",
                 (int)strcspn(first, "\n"), first);
    }
    free(log);
}

static MineStatus build(const ClCard *card, const char *source, ClHandle *program, char *message)
{
    CL_MAKE(*program, CreateProgramWithSource, card->context, 1, &source, NULL);
    CL_TRY(BuildProgram, *program, 1, &card->device, "-cl-std=CL1.2 -w", NULL, NULL);
    return MINE_OK;
}

typedef struct Probe {
    ClHandle queue;
    ClHandle kernel;
    ClHandle result;
    double counts_a_second;
} Probe;

/* The first launch may include compiling, so it does not count. */
static MineStatus run_probe(const ClCard *card, Probe *probe, char *message)
{
    size_t group = GROUP_THREADS;
    size_t threads = group * PROBE_GROUPS_PER_UNIT * MAX(card->units, 1);
    double seconds = 0;

    CL_MAKE(probe->queue, CreateCommandQueue, card->context, card->device, 0);
    CL_MAKE(probe->kernel, CreateKernel, card->programs[INTEGER_PROGRAM], "count_for_a_while");
    CL_MAKE(probe->result, CreateBuffer, card->context, CL_MEM_READ_WRITE, sizeof(uint32_t), NULL);
    CL_TRY(SetKernelArg, probe->kernel, 0, sizeof(ClHandle), &probe->result);
    for (uint32_t rounds = 4; rounds <= 16 || seconds < PROBE_SECONDS; rounds *= 4) {
        double start = clock_seconds();

        CL_TRY(SetKernelArg, probe->kernel, 1, sizeof rounds, &rounds);
        CL_TRY(EnqueueNDRangeKernel, probe->queue, probe->kernel, 1, NULL, &threads, &group, 0,
               NULL, NULL);
        CL_TRY(Finish, probe->queue);
        seconds = clock_seconds() - start;
        probe->counts_a_second = MAX(probe->counts_a_second,
                                     (double)threads * rounds * PROBE_COUNTS_PER_ROUND / seconds);
    }
    return MINE_OK;
}

static MineStatus measure(ClCard *card, char *message)
{
    Probe probe = {0};
    MineStatus status = run_probe(card, &probe, message);

    if (probe.queue)
        cl.Finish(probe.queue);
    cl_release(cl.ReleaseMemObject, &probe.result);
    cl_release(cl.ReleaseKernel, &probe.kernel);
    cl_release(cl.ReleaseCommandQueue, &probe.queue);
    card->costs =
        costs_slowed(&opencl_costs, MAX(HOPPER_COUNTS / MAX(probe.counts_a_second, 1), 1));
    return status;
}

static MineStatus prepare(ClCard *card, char *message)
{
    const char *sources[PROGRAM_COUNT] = {integer_kernels_source,
                                          card->has_doubles ? double_kernels_source : NULL};

    CL_MAKE(card->context, CreateContext, NULL, 1, &card->device, NULL, NULL);
    for (int i = 0; i < PROGRAM_COUNT; i++) {
        if (!sources[i] || build(card, sources[i], &card->programs[i], message) == MINE_OK)
            continue;
        if (card->programs[i])
            explain_failed_build(card, card->programs[i], message);
        return MINE_DEVICE_FAILED;
    }
    return measure(card, message);
}

static void prepare_or_note_failure(void *card)
{
    pthread_setname_np(pthread_self(), "pg_mine opencl");
    prepare(card, ((ClCard *)card)->failure);
}

MineStatus cl_prepare_card(ClCard *card, char *message)
{
    if (!card->context && !card->failure[0] && !run_shielded(prepare_or_note_failure, card))
        strcpy(card->failure, "could not start a thread to build the kernels");
    memcpy(message, card->failure, sizeof card->failure);
    return card->failure[0] ? MINE_DEVICE_FAILED : MINE_OK;
}
