/* Launches a batch's kernels, and lays the next level out in the pool above the others. */
#include "mining/itemsets/gpu/level_batch.h"

/* Keeps a batch to a few milliseconds. */
#define MOST_WORK (2048 * (uint64_t)MEGABYTE)

/* A level of several rows may take this share of the room, as deeper ones need theirs. */
#define LEVEL_SHARE 3

/* Results are fetched in pieces for all threads to write, but each piece costs a turn. */
#define FEWEST_RESULTS_PER_PIECE 8192
#define MOST_RESULTS_PER_PIECE 65536

#define BYTES_PER_MEMBER (sizeof(Member) + 2 * sizeof(Sums))
#define BYTES_PER_OCCURRENCE (sizeof(SegmentOccurrence) + sizeof(uint32_t))

size_t level_scratch_bytes(size_t cells)
{
    return cells * (2 * sizeof(uint32_t) + sizeof(Hit)) + SUMS_SCRATCH_BYTES(cells + 1) +
           sizeof(LevelSummary);
}

size_t level_root_bytes(size_t columns, size_t occurrences)
{
    return (columns + 1) * (BYTES_PER_MEMBER + sizeof(uint32_t)) +
           occurrences * sizeof(SegmentOccurrence);
}

size_t level_conflict_bytes(const Conflicts *conflicts, size_t columns)
{
    return conflicts
               ? (columns + conflicts->item_count + 1 + conflicts->starts[conflicts->item_count]) *
                     sizeof(uint32_t)
               : 0;
}

static void place_conflicts(Worker *worker, LevelStack *stack, const Conflicts *conflicts)
{
    const Root *root = stack->root;
    LevelLaunch *launch = &stack->launch;
    uint32_t *items = NEW(worker, uint32_t, root->column_count);
    size_t item_count = launch->tagged_items = conflicts->item_count;

    for (uint32_t column = 0; column < root->column_count; column++)
        items[column] = tagged_item(conflicts, root->items[column]);
    launch->column_items.offset =
        device_place(worker, stack->device, items, root->column_count * sizeof *items);
    launch->tag_starts.offset =
        device_place(worker, stack->device, conflicts->starts, (item_count + 1) * sizeof *items);
    launch->tags.offset = device_place(worker, stack->device, conflicts->tags,
                                       conflicts->starts[item_count] * sizeof *items);
}

void level_stack_init(Worker *worker, LevelStack *stack, size_t cells, uint32_t root_words,
                      PoolOffset resident)
{
    Device *device = stack->device;
    const Root *root = stack->root;
    LevelLaunch *launch = &stack->launch;
    LevelData *data = VECTOR_RESERVE(worker, &stack->levels, 1);

    *launch = (LevelLaunch){
        .root_perfect = root->prefix.perfect,
        .target = stack->miner->query.pattern.target,
        .takes_histogram = !stack->miner->output,
        .keeps_lists = plan_forced(worker->job, CHOICE_REPRESENTATION) == LISTS,
        .root_words = root_words,
    };
    launch->summary.offset = device_take(worker, device, sizeof(LevelSummary));
    launch->counts.offset = device_take(worker, device, 2 * cells * sizeof(uint32_t));
    launch->hits.offset = device_take(worker, device, cells * sizeof(Hit));
    launch->column_counts.offset = device_place(worker, device, root->columns.item_counts,
                                                root->column_count * sizeof(uint32_t));
    if (root->conflicts)
        place_conflicts(worker, stack, root->conflicts);
    stack->cub_scratch = device_take(worker, device, SUMS_SCRATCH_BYTES(cells + 1));
    stack->most = (Sums){cells, MOST_WORK};
    *data = (LevelData){
        .member_count = root->column_count, .entries = {resident}, .bitmaps = {resident}};
}

static void run(Worker *worker, LevelStack *stack, const Kernel *kernel, size_t elements)
{
    stack->launch.elements = elements;
    if (elements > 0)
        device_launch(worker, stack->device, kernel, &stack->launch);
}

/* Runs a kernel that gives each member of the new level two numbers, and sums those. */
static void sum_members(Worker *worker, LevelStack *stack, const Kernel *kernel, PoolOffset sums)
{
    SumsLaunch launch = {.sums = {sums},
                         .count = stack->launch.to.member_count + 1,
                         .scratch = {stack->cub_scratch}};

    run(worker, stack, kernel, launch.count);
    device_launch(worker, stack->device, &sums_kernel, &launch);
}

static void take_members(Worker *worker, Device *device, LevelData *data, size_t classes)
{
    size_t count = (size_t)data->member_count + 1;

    data->classes.offset = device_take_zeroed(worker, device, classes * sizeof(LevelClass));
    data->members.offset = device_take(worker, device, count * sizeof(Member));
    data->places.offset = device_take(worker, device, count * sizeof(Sums));
    data->costs.offset = device_take(worker, device, count * sizeof(Sums));
}

/*
 * Brings the query up to date for the members of the level at this depth, as a top k raises the
 * threshold while the search runs.
 */
static void set_query(LevelStack *stack, size_t depth)
{
    const Miner *miner = stack->miner;

    stack->launch.fixed = stack->root->prefix.fixed + (uint32_t)depth + 1;

    /* In this order, a row that the count leaves without its perfect items is not admitted. */
    stack->launch.min_count = miner_min_count(miner);
    stack->launch.admission = query_admission(&miner->query.pattern, miner->query.bound);
}

/*
 * Makes the new level the top of the stack. Running sums of its members' costs let the GPU cut
 * batches.
 */
static void push_level(Worker *worker, LevelStack *stack, LevelFrame frame)
{
    set_query(stack, stack->frames.count);
    if (frame.next_row < frame.end_row)
        sum_members(worker, stack, &price_member_kernel, stack->launch.to.costs.offset);
    stack->levels.count = stack->frames.count;
    VECTOR_PUSH(worker, &stack->levels, stack->launch.to);
    VECTOR_PUSH(worker, &stack->frames, frame);
}

void level_stack_push_root(Worker *worker, LevelStack *stack, uint32_t first, uint32_t end)
{
    const Dataset *baskets = stack->root->columns.dataset;
    LevelLaunch *launch = &stack->launch;
    LevelFrame frame = {first, end, stack->device->used, launch->root_words > 0, stack->most};
    size_t occurrences = 0;

    launch->to = stack->levels.data[0];
    launch->cut = (LevelCut){first, end};
    take_members(worker, stack->device, &launch->to, 1);
    sum_members(worker, stack, &make_root_kernel, launch->to.places.offset);
    if (!frame.has_bitmaps) {
        for (uint32_t column = first; column < end; column++)
            occurrences += stack->root->columns.item_counts[column];
        launch->to.occurrences.offset =
            device_take_zeroed(worker, stack->device, occurrences * sizeof(SegmentOccurrence));
        run(worker, stack, &list_root_kernel, dataset_entries(baskets));
    }
    push_level(worker, stack, frame);
}

static void fetch_summary(Worker *worker, const LevelStack *stack, LevelSummary *summary)
{
    device_fetch(worker, stack->device, summary, stack->launch.summary.offset, sizeof *summary);
}

/* Picks the batch's rows and counts their cells. Returns how many are frequent. */
static uint32_t count_rows(Worker *worker, LevelStack *stack, const LevelFrame *frame)
{
    LevelLaunch *launch = &stack->launch;
    LevelSummary summary;

    launch->cut = (LevelCut){frame->next_row, frame->end_row};
    launch->most = frame->most;
    device_zero(worker, stack->device, launch->summary.offset, sizeof summary);
    run(worker, stack, &cut_batch_kernel, 1);
    fetch_summary(worker, stack, &summary);
    launch->cut = summary.cut;
    if (summary.cut.cells == summary.cut.end_row - summary.cut.first_row)
        return 0;

    size_t bytes = summary.cut.cells * sizeof(uint32_t);
    SelectLaunch select = {.counts = {launch->counts.offset},
                           .cells = (uint32_t)summary.cut.cells,
                           .min_count = launch->min_count,
                           .hits = {launch->hits.offset},
                           .hit_count = {launch->summary.offset + offsetof(LevelSummary, hits)},
                           .scratch = {stack->cub_scratch}};
    launch->keys.offset = launch->counts.offset + bytes;
    device_zero(worker, stack->device, launch->counts.offset, 2 * bytes);
    run(worker, stack, &tally_occurrence_kernel, summary.cut.occurrences);
    run(worker, stack, &count_cell_kernel, frame->has_bitmaps ? summary.cut.cells : 0);
    run(worker, stack, &drop_conflict_kernel, launch->tagged_items > 0 ? summary.cut.cells : 0);
    device_launch(worker, stack->device, &select_kernel, &select);
    fetch_summary(worker, stack, &summary);
    return summary.hits;
}

/* If the level is too large for its share, shrinks the frame's batches so that it should fit. */
static bool must_shrink(const LevelStack *stack, LevelFrame *frame, size_t bytes, size_t share)
{
    const LevelCut *cut = &stack->launch.cut;

    if (bytes <= share || cut->end_row == cut->first_row + 1)
        return false;
    frame->most.first = (uint64_t)(0.8 * (double)cut->cells * (double)share / (double)bytes);
    return true;
}

/*
 * Fills the new level's classes with their occurrence lists or their bitmaps. `totals` has the
 * number of occurrences, and then that of words.
 */
static void write_classes(Worker *worker, LevelStack *stack, Sums totals, bool from_bitmaps)
{
    LevelLaunch *launch = &stack->launch;
    Device *device = stack->device;

    if (totals.first > UINT32_MAX)
        job_fail(worker, MINE_DEVICE_FULL, "a class has too many occurrences");
    launch->to.entries.offset = device_take(worker, device, totals.first * sizeof(uint32_t));
    launch->to.occurrences.offset = device_take_zeroed(worker, device,
                                                       totals.first * sizeof(SegmentOccurrence) +
                                                           totals.second * sizeof(uint64_t));
    launch->to.bitmaps.offset =
        launch->to.occurrences.offset + totals.first * sizeof(SegmentOccurrence);
    if (totals.first + totals.second > 0)
        run(worker, stack, &deliver_occurrence_kernel, launch->cut.occurrences);
    if (totals.second > 0 && from_bitmaps)
        run(worker, stack, &intersect_member_kernel, launch->to.member_count);
    if (totals.second > 0 && launch->target == TARGET_MAXIMAL)
        run(worker, stack, &look_ahead_in_class_kernel,
            launch->cut.end_row - launch->cut.first_row);
}

/*
 * When itemsets are only counted, the GPU returns how many rows have each number of perfect
 * extensions.
 */
static void take_histogram(Worker *worker, const LevelStack *stack, const LevelSummary *summary)
{
    Reporter *reporter = &stack->miner->reporters[worker->index];

    for (uint32_t perfect = 0; perfect < HISTOGRAM_BINS; perfect++) {
        uint32_t optional = stack->launch.target == TARGET_ALL ? perfect : 0;
        uint32_t fixed = stack->launch.fixed + perfect - optional;

        if (summary->histogram[perfect] == 0)
            continue;
        histogram_make_room(worker, reporter, fixed, optional);
        reporter->histogram.data[fixed].data[optional] += summary->histogram[perfect];
    }
}

/*
 * Expands the next rows of the top level into a new level: counts their cells, makes a member of
 * each frequent one, measures the classes and writes them. Returns false, having changed nothing
 * but the frame's limits, if the batch was too large.
 */
static bool try_batch(Worker *worker, LevelStack *stack)
{
    Device *device = stack->device;
    LevelLaunch *launch = &stack->launch;
    size_t depth = stack->frames.count - 1;
    LevelFrame *frame = &stack->frames.data[depth];
    size_t start = device->used;
    size_t share = device_room(device) / LEVEL_SHARE;
    LevelSummary summary;
    Sums totals = {0, 0};

    set_query(stack, depth);
    launch->from = stack->levels.data[depth];
    launch->to = (LevelData){frame->next_row, count_rows(worker, stack, frame)};

    size_t rows = launch->cut.end_row - launch->cut.first_row;
    size_t members = launch->to.member_count;
    size_t bytes = members * BYTES_PER_MEMBER + rows * (sizeof(LevelClass) + sizeof(uint32_t));
    if (must_shrink(stack, frame, bytes, share))
        return false;
    take_members(worker, device, &launch->to, rows);
    launch->results.offset = device_take(worker, device, rows * sizeof(uint32_t));
    run(worker, stack, &make_member_kernel, members);
    run(worker, stack, &classify_row_kernel, rows);
    if (members > 0) {
        sum_members(worker, stack, &measure_member_kernel, launch->to.places.offset);
        device_fetch(worker, device, &totals, launch->to.places.offset + members * sizeof totals,
                     sizeof totals);
    }
    bytes += totals.first * BYTES_PER_OCCURRENCE + totals.second * sizeof(uint64_t);
    if (must_shrink(stack, frame, bytes, share)) {
        device->used = start;
        return false;
    }
    fetch_summary(worker, stack, &summary);
    take_histogram(worker, stack, &summary);
    write_classes(worker, stack, totals, frame->has_bitmaps);
    stack->next_result = 0;
    stack->result_count = summary.results;
    stack->record_length = RECORD_HEADER + (uint32_t)depth + 1 + summary.most_perfect;
    frame->next_row = launch->cut.end_row;
    /* A batch that had to shrink may grow again once there is room to spare. */
    if (bytes < share / 2)
        frame->most.first = MIN(2 * frame->most.first + 1, stack->most.first);
    if (depth == 0)
        worker->job->steps_done += rows;
    push_level(worker, stack,
               (LevelFrame){0, (uint32_t)members, start, totals.second > 0, stack->most});
    return true;
}

bool level_stack_advance(Worker *worker, LevelStack *stack)
{
    while (stack->frames.count > 0) {
        const LevelFrame *top = &stack->frames.data[stack->frames.count - 1];

        if (top->next_row == top->end_row) {
            stack->device->used = top->pool_start;
            stack->frames.count--;
        } else if (try_batch(worker, stack)) {
            return true;
        }
    }
    return false;
}

/* Between batches the cells' scratch is free, and takes the records. */
uint32_t level_stack_fetch(Worker *worker, LevelStack *stack, IdVector *records)
{
    Device *device = stack->device;
    LevelLaunch launch = stack->launch;
    size_t before = device->used;
    size_t most_ids = MIN(2 * stack->most.first, job_room(worker) / 64 / worker->job->threads);
    PoolOffset counter = launch.summary.offset + offsetof(LevelSummary, record_ids);
    size_t piece = CLAMP(stack->result_count / (size_t)worker->job->threads,
                         FEWEST_RESULTS_PER_PIECE, MOST_RESULTS_PER_PIECE);
    uint32_t ids;

    launch.elements = MIN(CLAMP(most_ids / stack->record_length, 1, piece),
                          stack->result_count - stack->next_result);
    launch.results.offset += stack->next_result * sizeof(uint32_t);
    launch.records.offset = launch.counts.offset;
    launch.depth = (uint32_t)stack->frames.count - 1;
    launch.path.offset =
        device_place(worker, device, stack->levels.data, stack->levels.count * sizeof(LevelData));
    device_zero(worker, device, counter, sizeof ids);
    device_launch(worker, device, &write_record_kernel, &launch);
    device_fetch(worker, device, &ids, counter, sizeof ids);
    device_fetch(worker, device, VECTOR_RESERVE(worker, records, ids), launch.records.offset,
                 ids * sizeof(uint32_t));
    records->count = ids;
    stack->next_result += (uint32_t)launch.elements;
    device->used = before;
    return launch.depth;
}
