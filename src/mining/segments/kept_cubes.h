/*
 * Keeps the root's cubes from one round to the next. Their counts never change, and outside the
 * chosen segments all residuals move by one same shift. So a later round fills its cubes only from
 * the other rows, with what each has moved beyond that shift, and adds those to the kept sums.
 *
 * Say that a new segment lowers its own residuals by 8, and raises all others by 2. A cell of 100
 * rows, 10 of them in the segment, then gains 100 * 2 by the shift, and 10 * -10 from those ten
 * rows.
 */
#pragma once

#include "mining/segments/search.h"

/* Both arrays have a number for each cell. They are NULL until the cube is first filled. */
typedef struct KeptCube {
    double *sums;
    uint32_t *counts;
} KeptCube;

typedef struct KeptCubes {
    KeptCube *each;
    uint32_t *residuals; /* that the kept sums are of */
    double offset;       /* that those had; NaN before the first round */

    /* Unless `is_update` is set, this round fills its cubes from all rows. */
    bool is_update;
    double shift;
    uint32_t *moved_rows;
    uint32_t *moves; /* with RESIDUAL_BIAS */
    atomic_size_t moved_count;
} KeptCubes;

/* Returns NULL if there is no room, or too little to gain. */
KeptCubes *keep_cubes(Worker *owner, SegmentSearch *search);

/* Compares a new round's residuals with those of the last. */
void find_moved_rows(Worker *owner, SegmentSearch *search);
