/*
 * The search by levels on GPUs, for sparse baskets and short bitmaps. A device searches whole
 * subtrees of the root by itself, and the host only sizes its batches. Threads take turns at the
 * devices, and each leaves with some results to write.
 */
#include "mining/itemsets/gpu/level_batch.h"
#include "mining/itemsets/gpu/unpacking.h"
#include "runtime/threads.h"

/* The room for levels grows with the input, since a large pool is slow to get. */
#define LEAST_WORKING_BYTES MEGABYTE
#define SMALL_INPUT_BYTES (512 * MEGABYTE)
#define MOST_WORKING_BYTES (6144 * MEGABYTE)
#define BYTES_PER_OCCURRENCE 96
#define BYTES_PER_SMALL_OCCURRENCE 4096
#define WORKING_BYTES_PER_CELL 96
#define MOST_CELLS (32 * MEGABYTE)

#define PASSES_PER_DEVICE 4
#define FIRST_BOUNDED_COLUMNS 16

/* The root is bitmaps if those have at most so many cells and words for each pair in a basket. */
#define ROOT_WORDS_PER_PAIR 16

typedef struct LevelSearch {
    const Miner *miner;
    const Root *root;
    size_t pass_occurrences;
    uint32_t next_column; /* guarded by the job's lock */
    LevelStack *stacks;   /* per device */
    atomic_bool *is_done;
} LevelSearch;

/* The length of the root's bitmaps, or 0 if it is cheaper as lists. */
static size_t root_words(const Job *job, const Root *root)
{
    double density = root_density(root);

    return plan_forced(job, CHOICE_REPRESENTATION) != LISTS &&
                   ROOT_WORDS_PER_PAIR * WORD_BITS * density * density > 1 &&
                   root->basket_count < (size_t)PRODUCTS_FROM_WORDS * WORD_BITS
               ? words_for(root->basket_count)
               : 0;
}

static size_t resident_bytes(const Job *job, const Root *root)
{
    size_t words = root_words(job, root);

    return words > 0 ? words * root->column_count * sizeof(uint64_t)
                     : dataset_entries(root->columns.dataset) * sizeof(uint32_t);
}

/* A row's table fits these, and so does a record. */
static size_t fewest_cells(const Root *root)
{
    return (size_t)root->column_count + RECORD_HEADER;
}

/* With this, any one column can be a pass, and has some room below it. */
static size_t least_bytes(const Job *job, const Root *root)
{
    size_t highest_count = largest_of(root->columns.item_counts, root->column_count);

    return resident_bytes(job, root) + level_scratch_bytes(fewest_cells(root)) +
           unpacking_bytes(&root->columns) + LEAST_WORKING_BYTES +
           level_conflict_bytes(root->conflicts, root->column_count) +
           4 * level_root_bytes(root->column_count, highest_count);
}

bool levels_fit(const Job *job, const Root *root)
{
    return !job->gpus_proved_small && dataset_entries(root->columns.dataset) <= UINT32_MAX &&
           (job->device_count == 0 || least_bytes(job, root) + POOL_SLACK <= devices_limit(job));
}

/* Under a top k the passes double, from the most frequent columns on, so that it rises early. */
static bool push_next_pass(Worker *worker, LevelSearch *search, LevelStack *stack)
{
    const Root *root = search->root;
    const uint32_t *counts = root->columns.item_counts;
    size_t occurrences = 0;

    job_lock(worker->job);

    uint32_t first = search->next_column;
    size_t end =
        search->miner->query.bound
            ? MIN(2 * (size_t)first - root->first_child + FIRST_BOUNDED_COLUMNS, root->column_count)
            : root->column_count;
    uint32_t column = first;
    while (column < end && miner_admits(search->miner, counts[column], 1) &&
           (column == first || occurrences + counts[column] <= search->pass_occurrences))
        occurrences += counts[column++];
    search->next_column = column;
    job_unlock(worker->job);
    if (column > first)
        level_stack_push_root(worker, stack, first, column);
    return column > first;
}

static void report_records(Worker *worker, const LevelSearch *search, const IdVector *records,
                           uint32_t fixed)
{
    const Root *root = search->root;

    for (uint32_t *record = records->data; record < records->data + records->count;
         record += RECORD_HEADER + fixed + record[RECORD_PERFECT]) {
        uint32_t *items = record + RECORD_HEADER;
        uint32_t perfect = record[RECORD_PERFECT];
        Prefix prefix = {&root->prefix,
                         items,
                         fixed,
                         perfect,
                         root->prefix.fixed + fixed,
                         root->prefix.perfect + perfect};

        for (uint32_t i = 0; i < fixed + perfect; i++)
            items[i] = root->items[items[i]];
        miner_report(worker, search->miner, &prefix, record[RECORD_COUNT], false);
    }
}

/* Works on one device until it has results, and writes some of those while others have it. */
static void take_turn(Worker *worker, LevelSearch *search, int index, IdVector *records)
{
    LevelStack *stack = &search->stacks[index];
    Device *device = device_acquire_one(worker, index);
    uint32_t fixed = 0;

    records->count = 0;
    while (!search->is_done[index] && stack->next_result == stack->result_count) {
        search->is_done[index] =
            !level_stack_advance(worker, stack) && !push_next_pass(worker, search, stack);
        job_poll(worker);
    }
    if (!search->is_done[index])
        fixed = level_stack_fetch(worker, stack, records);
    device->resident = device->used;
    device_release(worker, device);
    if (records->count > 0)
        report_records(worker, search, records, fixed);
}

static void take_turns(Worker *worker, void *argument)
{
    LevelSearch *search = argument;
    int count = worker->job->device_count;
    IdVector records = {0};

    for (int i = 0; i < count; i++)
        while (!search->is_done[(worker->index + i) % count])
            take_turn(worker, search, (worker->index + i) % count, &records);
    job_free(worker, records.data);
}

static size_t wanted_working_bytes(const Root *root)
{
    return MAX(MIN(root->occurrences * BYTES_PER_SMALL_OCCURRENCE, SMALL_INPUT_BYTES),
               MIN(root->occurrences * BYTES_PER_OCCURRENCE, MOST_WORKING_BYTES));
}

void search_levels_on_devices(Worker *owner, const Miner *miner, const Root *root)
{
    Job *job = owner->job;
    size_t words = root_words(job, root);
    size_t least = least_bytes(job, root);
    size_t working = MIN(wanted_working_bytes(root), devices_limit(job) - POOL_SLACK - least);

    /* An emulated GPU takes its pool from the job's own memory. */
    if (job->devices[0].driver->is_host)
        working = MIN(working, job_room(owner) / 4 / (size_t)job->device_count);
    devices_reserve(owner, least + working);

    size_t cells = fewest_cells(root) + MIN(working / WORKING_BYTES_PER_CELL, MOST_CELLS);
    size_t passes = job->device_count > 1 ? (size_t)PASSES_PER_DEVICE * job->device_count : 1;
    LevelSearch search = {
        miner,
        root,
        MIN(root->occurrences / passes, words ? SIZE_MAX : working / 3 / sizeof(SegmentOccurrence)),
        root->first_child,
        NEW_ZEROED(owner, LevelStack, job->device_count),
        NEW_ZEROED(owner, atomic_bool, job->device_count)};

    job_name_algorithm(owner, "levels, from %s", words > 0 ? "bitmaps" : "occurrence lists");
    job_begin_steps(job, root->column_count - root->first_child);
    for (int i = 0; i < job->device_count; i++) {
        Device *device = &job->devices[i];
        UnpackTarget target = {device_take(owner, device, resident_bytes(job, root)), words > 0,
                               words > 0 ? root->column_count : 0};

        if (words > 0)
            device_zero(owner, device, target.place, resident_bytes(job, root));
        unpack_baskets(owner, device, &root->columns, target);
        search.stacks[i] = (LevelStack){miner, root, device};
        level_stack_init(owner, &search.stacks[i], cells, (uint32_t)words, target.place);
    }
    threads_run(owner, miner->output ? MAX_THREADS : job->device_count, take_turns, &search);
}
