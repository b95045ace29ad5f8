/* cmocka, and the groups of tests that are not families of random cases. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "runtime/job.h"

/* Runs a function that writes no rows in a job of its own. */
MineStatus run_in_job(const JobOptions *options, WorkFunction function, void *argument);

/* Each returns its number of failures. */
int run_machine_tests(void);
int run_chunk_tests(void);
int run_total_tests(void);
int run_device_tests(void);
int run_opencl_tests(void);
