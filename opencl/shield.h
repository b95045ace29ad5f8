/*
 * Some OpenCL drivers, and the LLVM within them, install signal handlers of their own. One of those
 * would swallow the server's SIGUSR1, even if it were in place only for a moment.
 */
#pragma once

#include <stdbool.h>

/*
 * Runs a function to its end on a thread of its own, where sigaction changes nothing. The same then
 * holds for all threads that it starts. Returns false if there is no thread to be had.
 */
bool run_shielded(void (*function)(void *), void *argument);
