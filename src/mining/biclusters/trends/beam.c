/*
 * A beam search from the seeds. Each step gives every order its best two insertions, and keeps the
 * best half of those. Hill climbing then mends a result that a greedy step has led astray.
 *
 * All insertions of an order are counted in one pass over its rows. A row's ranks in the order's
 * columns cut its other ranks into stretches, and a column belongs at the place of its stretch.
 */
#include "mining/biclusters/trends/search.h"

#include "runtime/threads.h"

#define CHILDREN 2
#define NARROWEST_BEAM 8
#define MOST_CLIMBING_STEPS 32

/* For each place in the order and each column, the rows that would stay. It is in the scratch. */
static const uint32_t *count_insertions(Worker *worker, const TrendSearch *search,
                                        const Trend *trend)
{
    const RankMatrix *ranks = &search->shown;
    uint32_t length = trend->order.count;
    uint32_t columns = (uint32_t)ranks->columns;
    uint32_t nowhere = (length + 1) * columns;
    uint32_t *counts =
        VECTOR_RESERVE(worker, &search->scratch[worker->index].counts, nowhere + columns);
    uint32_t place_of_rank[MAX_TREND_COLUMNS + 2];

    memset(counts, 0, (nowhere + columns) * sizeof *counts);
    for (uint32_t i = 0; i < trend->rows.count; i++) {
        const uint16_t *row = ranks->by_row + trend->rows.ids[i] * ranks->columns;

        /* A missing cell has no place, and neither has one that ties with a column of the order. */
        for (uint32_t place = 0, rank = NO_RANK; place <= length; place++) {
            uint32_t end = place < length ? row[trend->order.ids[place]] : columns + 1;

            for (place_of_rank[rank++] = nowhere; rank < end; rank++)
                place_of_rank[rank] = place * columns;
        }
        for (uint32_t column = 0; column < columns; column++)
            counts[place_of_rank[row[column]] + column]++;
        job_tick(worker, 2 * (size_t)columns);
    }
    return counts;
}

static Trend with_insertion(Worker *worker, const TrendSearch *search, const Trend *parent,
                            uint32_t cell, uint32_t count)
{
    const RankMatrix *ranks = &search->shown;
    Arena *arena = &search->scratch[worker->index].arena;
    uint32_t length = parent->order.count + 1;
    uint32_t place = cell / (uint32_t)ranks->columns;
    uint32_t *order = ARENA_NEW(worker, arena, uint32_t, length);
    uint32_t *rows = ARENA_NEW(worker, arena, uint32_t, count + 1);
    uint32_t kept = 0;

    copy_ids(order, parent->order.ids, place);
    order[place] = cell % (uint32_t)ranks->columns;
    copy_ids(order + place + 1, parent->order.ids + place, length - place - 1);
    for (uint32_t i = 0; i < parent->rows.count; i++) {
        const uint16_t *row = ranks->by_row + parent->rows.ids[i] * ranks->columns;
        uint16_t own = row[order[place]];

        rows[kept] = parent->rows.ids[i];
        kept += own > (place > 0 ? row[order[place - 1]] : NO_RANK) &&
                (place + 1 == length || own < row[order[place + 1]]);
    }
    assert(kept == count);
    job_tick(worker, 5 * (size_t)parent->rows.count);
    return (Trend){{order, length}, {rows, count}, trend_score(search, count, length)};
}

/* Writes the insertions that keep the most rows. Those with too few get no columns. */
static void best_insertions(Worker *worker, const TrendSearch *search, const Trend *parent,
                            Trend *children, int wanted)
{
    uint32_t *counts = (uint32_t *)count_insertions(worker, search, parent);
    uint32_t cells = (parent->order.count + 1) * (uint32_t)search->shown.columns;

    for (int child = 0; child < wanted; child++) {
        uint32_t best = 0;

        for (uint32_t cell = 1; cell < cells; cell++)
            best = counts[cell] > counts[best] ? cell : best;
        children[child] = counts[best] >= search->query->min_rows
                              ? with_insertion(worker, search, parent, best, counts[best])
                              : (Trend){0};
        counts[best] = 0;
    }
}

static Trend with_rows(Worker *worker, const TrendSearch *search, IdSpan order)
{
    IdSpan rows = rising_rows(worker, search, &search->shown, order);

    return (Trend){order, rows, trend_score(search, rows.count, order.count)};
}

typedef struct BeamStep {
    const TrendSearch *search;
    Trend *parents;
    Trend *children;
} BeamStep;

static void grow_one(Worker *worker, void *argument, size_t index, size_t end)
{
    const BeamStep *step = argument;
    Trend *parent = &step->parents[index];

    (void)end;
    if (!parent->rows.ids)
        *parent = with_rows(worker, step->search, parent->order);
    best_insertions(worker, step->search, parent, step->children + CHILDREN * index, CHILDREN);
}

static bool is_result(const TrendSearch *search, const Trend *trend)
{
    return trend->order.count >= search->query->min_columns &&
           trend->rows.count >= search->query->min_rows;
}

static void add_results(Worker *owner, const TrendSearch *search, Trends *found,
                        const Trend *trends, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_result(search, &trends[i]))
            VECTOR_PUSH(owner, found, trends[i]);
}

static void keep_better(const TrendSearch *search, Trend *best, Trend other)
{
    if (is_result(search, &other) && other.score > best->score)
        *best = other;
}

/* The neighbours of an order have one column more, one less, or one in exchange for another. */
static Trend best_neighbour(Worker *worker, const TrendSearch *search, Trend trend)
{
    IdSpan order = trend.order;
    Trend best = trend;
    Trend longer;

    best_insertions(worker, search, &trend, &longer, 1);
    keep_better(search, &best, longer);
    for (uint32_t place = 0; order.count > 2 && place < order.count; place++) {
        uint32_t *rest =
            ARENA_NEW(worker, &search->scratch[worker->index].arena, uint32_t, order.count);

        copy_ids(copy_ids(rest, order.ids, place), order.ids + place + 1, order.count - place - 1);

        Trend shorter = with_rows(worker, search, (IdSpan){rest, order.count - 1});
        best_insertions(worker, search, &shorter, &longer, 1);
        keep_better(search, &best, shorter);
        keep_better(search, &best, longer);
    }
    return best;
}

Trend climb_from(Worker *worker, const TrendSearch *search, IdSpan order)
{
    Trend best = with_rows(worker, search, order);

    for (int step = 0; step < MOST_CLIMBING_STEPS; step++) {
        Trend next = best_neighbour(worker, search, best);

        if (next.score <= best.score)
            break;
        best = next;
    }
    return best;
}

Trends grow_seeds(Worker *owner, const TrendSearch *search, Trends beam)
{
    size_t narrowest = (size_t)ceil(NARROWEST_BEAM * search->query->effort);
    Trends found = {0};

    while (beam.count > 0) {
        BeamStep step = {search, beam.data, NEW(owner, Trend, CHILDREN * beam.count)};

        parallel_for(owner, beam.count, 1, grow_one, &step);
        add_results(owner, search, &found, beam.data, beam.count);

        size_t distinct = sort_trends(step.children, CHILDREN * beam.count);
        beam = (Trends){step.children, MIN(distinct, MAX(beam.count / 2, narrowest))};
    }
    found.count = sort_trends(found.data, found.count);
    return found;
}
