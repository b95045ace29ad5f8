/* What the two routes to biclusters share. */
#pragma once

#include "mining/biclusters/biclusters.h"
#include "mining/biclusters/overlap.h"
#include "mining/common/plan.h"

typedef struct BibitScratch {
    PairScratch pairs;
    IdVector columns;
    IdVector rows;
    VECTOR(RowPair) found;
} BibitScratch;

typedef struct Bibit {
    const ItemView *baskets;
    const BiclusterQuery *query;
    Sink sink;

    /* Distinct row r stands for the rows from members[first_members[r]] on. */
    PairMatrix matrix;
    Membership membership;
    const uint32_t *first_members;
    const uint32_t *members;
    Cover *cover; /* NULL unless the overlap is limited */

    /* Made anew by bibit_begin_attempt. */
    TopK *top;
    Shortlist *shortlist; /* with a cover, it stands in for the top k */
    BibitScratch *scratch;
} Bibit;

void bibit_build_matrix(Worker *owner, Bibit *bibit);
void bibit_begin_attempt(Worker *owner, Bibit *bibit);
PairScratch *bibit_scratch(Worker *worker, const Bibit *bibit);

/* Biclusters with fewer cells may be skipped. */
uint64_t bibit_floor(const Bibit *bibit);

/* Reports the completed pattern in the worker's scratch. */
void bibit_report(Worker *worker, const Bibit *bibit);

void bibit_report_pair(Worker *worker, void *bibit, RowPair pair);
void pair_route_on_cpu(Worker *owner, void *bibit);
void pair_route_on_devices(Worker *owner, void *bibit);

/* Seconds on one thread, from a sample. The second may take about `allowance` seconds. */
double estimate_pair_route(Worker *owner, Bibit *bibit);
double estimate_column_route(Worker *owner, const Bibit *bibit, double allowance);
