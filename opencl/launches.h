/* Which functions of the programs make up each kernel, and on what grids they run. */
#pragma once

#include "cards.h"

#define MOST_PASSES 2
#define MOST_FUNCTIONS 48

typedef struct Pass {
    const char *function; /* NULL after the last */
    size_t threads;       /* of a group */
    size_t groups[2];
    uint64_t size; /* the function's last argument */
} Pass;

typedef struct Passes {
    Pass each[MOST_PASSES];
} Passes;

typedef struct Launcher {
    const char *kernel;
    size_t launch_bytes;
    Passes (*plan)(const void *launch);
    ClProgram program;
} Launcher;

/* Returns NULL if this driver lacks the kernel. */
const Launcher *find_launcher(const Kernel *kernel);
