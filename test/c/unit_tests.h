/* cmocka, and the groups of tests that are not families of random cases. */
#ifndef PG_MINE_UNIT_TESTS_H
#define PG_MINE_UNIT_TESTS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

/* Each returns its number of failures. */
int run_machine_tests(void);

#endif
