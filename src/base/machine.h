/*
 * The cores and the memory that this process may use. In a container, or under systemd, control
 * groups can allow less than the machine has.
 */
#pragma once

#include "base/util.h"

typedef struct MachineLimits {
    size_t cores;
    size_t memory_bytes;
} MachineLimits;

MachineLimits machine_limits(void);

/*
 * The tightest limits of a process's control groups and their ancestors, in either version of the
 * interface, or SIZE_MAX. `process_folder` is its folder in /proc.
 */
MachineLimits cgroup_limits(const char *process_folder);
