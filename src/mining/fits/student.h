/* Student's t distribution. */
#pragma once

/*
 * The t for which |T| <= t has the chance `level`, which lies between 0 and 1. `freedom` is at
 * least 1.
 */
double student_bound(double level, double freedom);

/* The chance that |T| is at least |t|. */
double student_tails(double t, double freedom);
