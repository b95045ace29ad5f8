/*
 * The weighted least-squares fit of a target on a constant and some segments. It works on the
 * target less its mean, scaled to lie within [-1, 1].
 */
#pragma once

#include "containers/vector.h"
#include "mining/segments/row_sums.h"
#include "mining/segments/segments.h"

#define MOST_STRATA 16

typedef struct Fit {
    const RowTarget *target;
    uint32_t row_count;
    Scaled values;
    Scaled weights;
    Fixed total_weight;
    Fixed total_value;
    double mean;
    double gain; /* the scale of the values less their mean */
    double variation;

    /*
     * Cholesky's factor of the segments' overlaps, row after row; and the target's part along each
     * segment that the ones before it lack. The constant counts as the first segment.
     */
    VECTOR(double) factor;
    VECTOR(double) parts;
    VECTOR(double) coefficients;
    VECTOR(KeyDriver) drivers;

    /* A row's stratum stands for the strongest segment that holds it, and is 0 if none does. */
    double *residuals;
    uint8_t *strata;
    uint32_t stratum_count;
    double largest_residual;
    double largest_weighted; /* of the residuals times their weights */
} Fit;

Fit fit_create(Worker *owner, const RowTarget *target, uint32_t row_count);

/* Works out the residuals. Returns false if they are no more than rounding. */
bool fit_update_residuals(Worker *owner, Fit *fit);

/*
 * Adds a driver that has its segment, rows and p-value, and fills in the rest. Returns false if the
 * earlier segments already add up to this one.
 */
bool fit_add_driver(Worker *owner, Fit *fit, KeyDriver driver);
