/*
 * How likely chance is to give a segment as much of the residual as it has.
 *
 * Shuffling gives each row a draw at random, and the segment's excess is a sum of stakes times
 * draws. Chernoff's bound on such a sum uses the draws' whole distribution, and so it holds for
 * rare labels and heavy tails, where a t-test would not. The bound is the highest of these
 * shuffles:
 *
 *   shuffled                     the draw            the stake
 *   targets with their weights   weight * residual   1
 *   targets alone                residual            weight
 *   periods, for a change        period              weight * size
 *
 * Say that 1% of all rows are lost orders, and 12 of a segment's 100 are. Its excess is 11.
 * Shuffled, each of its rows draws 0.99 or -0.01, and the bound is on how often 100 such draws add
 * up to 11.
 *
 * The fit takes the mean out, so a stake counts by (1 - share) inside the segment, and by -share
 * outside. Rows of an earlier segment often vary more than others, as a rate of 30% does beside one
 * of 1%. So each row draws from its own stratum.
 *
 * A few huge values make any sum likely, and would hide a segment in which most rows are high. So a
 * target with such a tail is tested again with its largest draws clipped. The two tests share the
 * risk.
 */
#pragma once

#include "mining/segments/fit.h"

/* The logarithm of the bound, for one segment and the side on which it deviates. */
double log_chance(Worker *owner, const Fit *fit, const uint64_t *rows);
