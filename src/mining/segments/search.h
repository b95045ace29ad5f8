/*
 * One round's search for the best of all segments. Nothing is sampled or capped.
 *
 * A node is some conditions and the rows that meet them; the root has none. Cubes over each three
 * columns score all segments that add conditions on at most three (kernels.h). The other segments
 * are left to the node's children:
 *
 *   - A column of so many labels that its cubes would be mostly empty is called large. Each of its
 *     labels makes a child.
 *   - While more than three conditions may follow, each condition on a small column makes one.
 *
 * Take a table of hour, rain, carrier and plane, with thousands of planes. One cube over the first
 * three has a cell for (17, true, 'EV'), and scores "hour >= 17 AND rain = true" as a box of such
 * cells. Each plane is a child. Its own cubes, over two columns, score such segments as
 * "plane = 'N14228' AND hour < 9".
 *
 * A child takes only later columns, and is left if its residuals could not beat the best so far.
 */
#pragma once

#include "containers/vector.h"
#include "mining/segments/kernels.h"
#include "mining/segments/row_sums.h"
#include "mining/segments/segments.h"
#include "runtime/arena.h"

/* The table's columns in the order of the search: the large ones, and then the small by size. */
typedef struct SearchColumns {
    uint32_t count;
    uint32_t large_count;
    uint32_t *in_table;

    /*
     * For each small column, counted from 0. Its first range holds all bins, and is no condition.
     */
    CubeAxis *axes;
    VECTOR(BinRange) ranges;
} SearchColumns;

/* A node's rows as cubes read them. The arrays are compact, and only later columns are there. */
typedef struct CubeRows {
    uint32_t count;
    const uint8_t **columns; /* for each small column */
    const uint32_t *residuals;
    const uint32_t *weights; /* NULL if all are 1 */
} CubeRows;

typedef struct SegmentNode {
    Segment segment;
    uint32_t first_column;
    IdSpan rows; /* the root has only their count */
} SegmentNode;

/* A node's cubes, which are numbered in the order of their columns. */
typedef struct CubeSet {
    struct SegmentSearch *search;
    const SegmentNode *node;
    CubeRows rows;
    uint32_t first;   /* of the small columns */
    uint32_t choices; /* how many of those there are from it on */
    uint32_t axis_count;
    uint32_t conditions; /* that a segment may add */
    size_t count;
    size_t most_cells;
    const struct KeptCubes *kept; /* only the root may have them */
} CubeSet;

/* A segment's sums. They are integers, and small enough for doubles to hold exactly. */
typedef struct Totals {
    double sum;
    double count;
    double weight;
} Totals;

typedef struct Candidate {
    double score; /* 0 if there is none */
    double count;
    Segment segment;
} Candidate;

typedef struct SearchThread {
    _Alignas(CACHE_LINE) Candidate best;
    Arena arena;
} SearchThread;

typedef struct SegmentSearch {
    const BinnedTable *table;
    const SegmentQuery *query;
    SearchColumns columns;
    double penalties[MAX_CONDITIONS + 1]; /* by length */
    struct Children *root_children;       /* for each large column */
    struct CubeDevices *devices;          /* NULL on the CPU */
    struct KeptCubes *kept;               /* may be NULL */

    /* The caller fills these in. Residuals have their weights and RESIDUAL_BIAS in them. */
    CubeRows root;
    double total_weight;
    double scale;
    double offset; /* the fit's constant, as an integer of the same scale */

    SearchThread *threads;
    _Atomic double bar; /* no segment with a lower score is the best */
} SegmentSearch;

/*
 * How large the integers of so many rows may be, so that a few sums of all are exact in a double.
 */
static inline double integer_limit(uint32_t row_count)
{
    return MIN(0x1p51 / (double)power_of_two_from(row_count), 0x1p30);
}

SegmentSearch *search_create(Worker *owner, const BinnedTable *table, const SegmentQuery *query);
Candidate search_best_segment(Worker *owner, SegmentSearch *search);

/*
 * A sum of up to 1 a row may be all rounding. The score lacks a factor of the total weight, which
 * is the same for all.
 */
static inline double segment_score(const SegmentSearch *search, Totals totals, uint32_t length)
{
    const SegmentQuery *query = search->query;
    double sum = query->direction == DIRECTION_BOTH ? fabs(totals.sum) : totals.sum;
    double spread = totals.weight * (search->total_weight - totals.weight);

    if (totals.count < query->min_count || search->root.count - totals.count < query->min_count ||
        sum <= totals.count || spread <= 0)
        return 0;
    return sum * sum / spread * search->penalties[length];
}

/* The segment's terms may be in any order. */
void offer_segment(Worker *worker, SegmentSearch *search, Candidate candidate);

/* columns.c */

SearchColumns arrange_columns(Worker *owner, const BinnedTable *table);

/* How many segments have so many conditions. */
double count_segments(const BinnedTable *table, uint32_t length);

CubeSet cubes_of(SegmentSearch *search, const SegmentNode *node);

/* Walks a set's cubes, from any number on. */
typedef struct CubeCursor {
    uint32_t picks[CUBE_AXES];
} CubeCursor;

CubeCursor cube_cursor(const CubeSet *cubes, size_t number);
Cube next_cube(const CubeSet *cubes, CubeCursor *cursor);

/* cpu_cubes.c */

#define CUBES_PER_TASK 8

/* Offers the segments of a CubeSet's cubes from `begin` to `end`. */
void search_cubes(Worker *worker, void *cube_set, size_t begin, size_t end);

/* What a thread needs for that. */
size_t cube_search_bytes(const CubeSet *cubes);

/* device_cubes.c */

struct CubeDevices *prepare_devices(Worker *owner, SegmentSearch *search);
void search_cubes_on_devices(Worker *owner, const CubeSet *cubes);
