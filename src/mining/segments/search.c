/*
 * Walks the nodes. A node with much work is shared: its cubes go to all threads, or to the GPUs.
 * Its other children are handed out whole, each to one thread.
 */
#include "mining/segments/kept_cubes.h"

#include "containers/sort.h"

/* Rows times cubes from which a node is shared. That is some milliseconds for one thread. */
#define SHARED_FROM_WORK 2e7

/* Bounds are sums of doubles, and get this much slack for their rounding. */
#define BOUND_SLACK (1 + 1e-6)

typedef struct Child {
    BinRange range; /* of a small column */
    uint32_t label; /* of a large one */
    IdSpan rows;
} Child;

/* Those that one column gives a node. */
typedef struct Children {
    SegmentSearch *search;
    const SegmentNode *parent;
    uint32_t column;
    uint32_t count;
    Child *each;
} Children;

static bool comes_before(const Candidate *a, const Candidate *b)
{
    if (a->score != b->score)
        return a->score > b->score;
    if (a->segment.length != b->segment.length)
        return a->segment.length < b->segment.length;

    size_t words = sizeof(Term) / sizeof(uint32_t);
    return compare_ids((const uint32_t *)a->segment.terms, words * a->segment.term_count,
                       (const uint32_t *)b->segment.terms, words * b->segment.term_count) < 0;
}

void offer_segment(Worker *worker, SegmentSearch *search, Candidate candidate)
{
    Term *terms = candidate.segment.terms;
    Candidate *best = &search->threads[worker->index].best;

    for (uint32_t i = 1; i < candidate.segment.term_count; i++) {
        Term term = terms[i];
        uint32_t at = i;

        for (; at > 0 && terms[at - 1].column > term.column; at--)
            terms[at] = terms[at - 1];
        terms[at] = term;
    }
    if (comes_before(&candidate, best))
        *best = candidate;
    raise_to(&search->bar, candidate.score);
}

static const BinnedColumn *column_at_place(const SegmentSearch *search, uint32_t place)
{
    return &search->table->columns[search->columns.in_table[place]];
}

static uint32_t row_at(IdSpan rows, size_t index)
{
    return rows.ids ? rows.ids[index] : (uint32_t)index;
}

/* Sorts rows by bin: by counting, unless most bins would be empty. */
static uint32_t *sort_by_bin(Worker *worker, Arena *arena, const BinnedColumn *column, IdSpan rows)
{
    uint32_t *sorted = ARENA_NEW(worker, arena, uint32_t, rows.count);
    ArenaMark mark = arena_mark(arena);

    if (column->bin_count > 4 * (size_t)rows.count) {
        uint64_t *pairs = ARENA_NEW(worker, arena, uint64_t, rows.count);

        for (uint32_t i = 0; i < rows.count; i++)
            pairs[i] = id_pair(bin_at(column, row_at(rows, i)), row_at(rows, i));
        sort_words(worker, pairs, rows.count);
        for (uint32_t i = 0; i < rows.count; i++)
            sorted[i] = (uint32_t)pairs[i];
    } else {
        uint32_t *starts =
            (uint32_t *)arena_push_zeroed_words(worker, arena, column->bin_count / 2 + 1);

        for (uint32_t i = 0; i < rows.count; i++, job_tick(worker, 3))
            starts[bin_at(column, row_at(rows, i)) + 1]++;
        for (uint32_t bin = 1; bin < column->bin_count; bin++)
            starts[bin] += starts[bin - 1];
        for (uint32_t i = 0; i < rows.count; i++, job_tick(worker, 6))
            sorted[starts[bin_at(column, row_at(rows, i))]++] = row_at(rows, i);
    }
    arena_release(arena, mark);
    return sorted;
}

/* Of rows that are sorted by bin, the first whose bin is at least this. */
static const uint32_t *first_from(const BinnedColumn *column, const uint32_t *rows,
                                  const uint32_t *end, uint32_t bin)
{
    while (rows < end) {
        const uint32_t *middle = rows + (end - rows) / 2;

        if (bin_at(column, *middle) < bin)
            rows = middle + 1;
        else
            end = middle;
    }
    return rows;
}

/* A condition that all of the parent's rows meet would only add its penalty. */
static void add_child(Children *children, Child child, const uint32_t *begin, const uint32_t *end)
{
    child.rows = (IdSpan){begin, (uint32_t)(end - begin)};
    if (child.rows.count >= children->search->query->min_count &&
        child.rows.count < children->parent->rows.count)
        children->each[children->count++] = child;
}

static Children list_children(Worker *worker, Arena *arena, SegmentSearch *search,
                              const SegmentNode *parent, uint32_t place)
{
    const SearchColumns *columns = &search->columns;
    const BinnedColumn *column = column_at_place(search, place);
    const uint32_t *rows = sort_by_bin(worker, arena, column, parent->rows);
    const uint32_t *end = rows + parent->rows.count;
    Children children = {search, parent, place};

    if (place < columns->large_count) {
        children.each =
            ARENA_NEW(worker, arena, Child,
                      MIN(column->bin_count, parent->rows.count / search->query->min_count));
        for (const uint32_t *next; rows < end; rows = next, job_tick(worker, 200)) {
            uint32_t label = bin_at(column, *rows);

            next = first_from(column, rows, end, label + 1);
            if (label < column->value_bins + column->has_nulls)
                add_child(&children, (Child){.range.conditions = 1, .label = label}, rows, next);
        }
        return children;
    }

    CubeAxis axis = columns->axes[place - columns->large_count];
    children.each = ARENA_NEW(worker, arena, Child, axis.end_range - axis.first_range);
    for (uint32_t i = axis.first_range + 1; i < axis.end_range; i++) {
        BinRange range = columns->ranges.data[i];

        if (parent->segment.length + range.conditions + CUBE_AXES <= search->query->max_length)
            add_child(&children, (Child){range}, first_from(column, rows, end, range.low),
                      first_from(column, rows, end, range.high));
    }
    return children;
}

static SegmentNode node_of(const Children *children, const Child *child)
{
    const SearchColumns *columns = &children->search->columns;
    SegmentNode node = {children->parent->segment, children->column + 1, child->rows};
    Term term = {columns->in_table[children->column], child->range.low, child->range.high};

    if (children->column < columns->large_count) {
        term.low = child->label;
        term.high = child->label + 1;
    }
    node.segment.terms[node.segment.term_count++] = term;
    node.segment.length += child->range.conditions;
    return node;
}

/*
 * Offers the node's own segment, and returns whether a longer one could be the best. By Cauchy and
 * Schwarz, no part of it has a sum^2 / weight above that of its positive residuals, taken one by
 * one.
 */
static bool assess_node(Worker *worker, SegmentSearch *search, const SegmentNode *node)
{
    Totals totals = {.count = node->rows.count};
    double squares[2] = {0}; /* of the positive and of the negative residuals */

    for (uint32_t i = 0; i < node->rows.count; i++, job_tick(worker, 5)) {
        uint32_t row = node->rows.ids[i];
        double residual = (double)search->root.residuals[row] - RESIDUAL_BIAS;
        double weight = search->root.weights ? search->root.weights[row] : 1;

        totals.sum += residual;
        totals.weight += weight;
        squares[residual < 0] += residual * residual / MAX(weight, 1);
    }

    uint32_t length = node->segment.length;
    double score = segment_score(search, totals, length);
    if (score > 0 && score >= search->bar)
        offer_segment(worker, search, (Candidate){score, totals.count, node->segment});
    if (length == search->query->max_length)
        return false;

    double most =
        search->query->direction == DIRECTION_BOTH ? MAX(squares[0], squares[1]) : squares[0];
    return most * search->penalties[length + 1] * BOUND_SLACK >
           search->bar * (search->total_weight - totals.weight);
}

/* The residuals and the weights count as two more columns. */
static void gather_columns(Worker *worker, void *argument, size_t begin, size_t end)
{
    const CubeSet *cubes = argument;
    const CubeRows *root = &cubes->search->root;
    IdSpan rows = cubes->node->rows;

    for (size_t i = begin; i < end; i++, job_tick(worker, 2 * (size_t)rows.count)) {
        if (i < cubes->choices) {
            const uint8_t *from = root->columns[cubes->first + i];
            uint8_t *to = (uint8_t *)cubes->rows.columns[cubes->first + i];

            for (uint32_t row = 0; row < rows.count; row++)
                to[row] = from[rows.ids[row]];
            continue;
        }

        const uint32_t *from = i == cubes->choices ? root->residuals : root->weights;
        uint32_t *to =
            (uint32_t *)(i == cubes->choices ? cubes->rows.residuals : cubes->rows.weights);
        for (uint32_t row = 0; to && row < rows.count; row++)
            to[row] = from[rows.ids[row]];
    }
}

static void gather_rows(Worker *worker, CubeSet *cubes, bool is_shared)
{
    Arena *arena = &cubes->search->threads[worker->index].arena;
    uint32_t count = cubes->node->rows.count;
    uint32_t end = cubes->first + cubes->choices;

    cubes->rows = (CubeRows){count, ARENA_NEW(worker, arena, const uint8_t *, end),
                             ARENA_NEW(worker, arena, uint32_t, count)};
    if (cubes->search->root.weights)
        cubes->rows.weights = ARENA_NEW(worker, arena, uint32_t, count);
    for (uint32_t column = cubes->first; column < end; column++)
        cubes->rows.columns[column] = ARENA_NEW(worker, arena, uint8_t, count);
    if (is_shared)
        parallel_for(worker, cubes->choices + 2, 1, gather_columns, cubes);
    else
        gather_columns(worker, cubes, 0, cubes->choices + 2);
}

static void search_own_cubes(Worker *worker, CubeSet cubes, bool is_shared)
{
    size_t tasks = 4 * (size_t)worker->job->threads;
    SegmentNode moved = {0};

    cubes.rows = cubes.search->root;
    if (cubes.node->rows.ids) {
        gather_rows(worker, &cubes, is_shared);
    } else if ((cubes.kept = cubes.search->kept) && cubes.kept->is_update) {
        moved.rows = (IdSpan){cubes.kept->moved_rows, (uint32_t)cubes.kept->moved_count};
        cubes.node = &moved;
        gather_rows(worker, &cubes, is_shared);
        cubes.rows.residuals = cubes.kept->moves;
    }
    if (!is_shared)
        search_cubes(worker, &cubes, 0, cubes.count);
    else if (cubes.search->devices)
        search_cubes_on_devices(worker, &cubes);
    else
        parallel_for_within(worker, cube_search_bytes(&cubes), cubes.count,
                            CLAMP(cubes.count / tasks, 1, CUBES_PER_TASK), search_cubes, &cubes);
}

static bool is_worth_sharing(const Worker *worker, SegmentSearch *search, const SegmentNode *node)
{
    if (worker->job->options.eager_threads)
        return node->rows.count > search->root.count / 4;
    return (double)node->rows.count * (double)cubes_of(search, node).count >= SHARED_FROM_WORK;
}

static void search_node(Worker *worker, SegmentSearch *search, const SegmentNode *node,
                        bool is_shared);

static void search_light_children(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Children *children = argument;

    for (size_t i = begin; i < end; i++) {
        SegmentNode node = node_of(children, &children->each[i]);

        if (!is_worth_sharing(worker, children->search, &node) &&
            assess_node(worker, children->search, &node))
            search_node(worker, children->search, &node, false);
    }
}

static void search_children(Worker *worker, Children children, bool is_shared)
{
    SegmentSearch *search = children.search;

    for (uint32_t i = 0; i < children.count; i++) {
        SegmentNode node = node_of(&children, &children.each[i]);

        if ((!is_shared || is_worth_sharing(worker, search, &node)) &&
            assess_node(worker, search, &node))
            search_node(worker, search, &node, is_shared);
        job_tick(worker, 30);
    }
    if (is_shared) {
        CubeSet cubes = cubes_of(search, children.parent);

        parallel_for_within(worker, cube_search_bytes(&cubes), children.count,
                            children.count / BLOCK_ROWS + 1, search_light_children, &children);
    }
}

/* The cubes come first, as they raise the bar for the children. */
static void search_node(Worker *worker, SegmentSearch *search, const SegmentNode *node,
                        bool is_shared)
{
    const SearchColumns *columns = &search->columns;
    Arena *arena = &search->threads[worker->index].arena;
    ArenaMark mark = arena_mark(arena);
    CubeSet cubes = cubes_of(search, node);
    uint32_t end = cubes.conditions > CUBE_AXES && cubes.choices > CUBE_AXES
                       ? columns->count - CUBE_AXES
                       : columns->large_count;

    if (cubes.count > 0)
        search_own_cubes(worker, cubes, is_shared);
    for (uint32_t place = node->first_column; place < end; place++) {
        arena_release(arena, mark);

        Children children = !node->rows.ids && place < columns->large_count
                                ? search->root_children[place]
                                : list_children(worker, arena, search, node, place);
        children.parent = node;
        search_children(worker, children, is_shared);
    }
    arena_release(arena, mark);
}

/* They are the same in every round. Their arenas last as long as the search. */
static void list_root_children(Worker *worker, void *argument, size_t begin, size_t end)
{
    SegmentSearch *search = argument;
    SegmentNode root = {.rows.count = search->root.count};

    for (size_t place = begin; place < end; place++)
        search->root_children[place] =
            list_children(worker, &(Arena){0}, search, &root, (uint32_t)place);
}

SegmentSearch *search_create(Worker *owner, const BinnedTable *table, const SegmentQuery *query)
{
    SegmentSearch *search = NEW(owner, SegmentSearch, 1);
    SearchColumns columns = arrange_columns(owner, table);

    *search =
        (SegmentSearch){table,
                        query,
                        columns,
                        {1},
                        NEW(owner, Children, columns.large_count),
                        .root = {table->row_count, NEW(owner, const uint8_t *, columns.count)},
                        .threads = NEW_PER_WORKER(owner, SearchThread)};
    for (int length = 1; length <= MAX_CONDITIONS; length++)
        search->penalties[length] = search->penalties[length - 1] * LENGTH_PENALTY_TENTHS / 10;
    for (uint32_t place = columns.large_count; place < columns.count; place++)
        search->root.columns[place - columns.large_count] = column_at_place(search, place)->bytes;
    parallel_for(owner, columns.large_count, 1, list_root_children, search);
    return search;
}

Candidate search_best_segment(Worker *owner, SegmentSearch *search)
{
    Candidate best = {0};

    if (search->kept)
        find_moved_rows(owner, search);
    search->bar = 0;
    for (int i = 0; i < owner->job->threads; i++)
        search->threads[i].best = best;
    search_node(owner, search, &(SegmentNode){.rows.count = search->root.count}, true);
    for (int i = 0; i < owner->job->threads; i++)
        if (comes_before(&search->threads[i].best, &best))
            best = search->threads[i].best;
    return best;
}
