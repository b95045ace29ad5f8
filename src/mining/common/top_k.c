/* A binary heap under one lock. Most offers fail against the floor and never take the lock. */
#include "mining/common/top_k.h"

#define FIRST_RECORD_BYTES (4 * KILOBYTE)
#define MOST_RECORD_BYTES (4 * MEGABYTE)

struct Ranked {
    Finding finding; /* its ids and its payload lie below */
    size_t room;     /* for so many ids */
    uint32_t ids[];
};

int id_order(const Finding *a, const Finding *b)
{
    return compare_ids(a->ids.ids, a->ids.count, b->ids.ids, b->ids.count);
}

int pattern_tie_order(const Finding *a, const Finding *b)
{
    uint32_t a_length = a->ids.count + a->other_ids.count;
    uint32_t b_length = b->ids.count + b->other_ids.count;

    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    if (a_length != b_length)
        return a_length < b_length ? -1 : 1;
    for (uint32_t i = 0; i < MIN(a->ids.count, b->ids.count); i++)
        if (item_of(a->ids.ids[i]) != item_of(b->ids.ids[i]))
            return item_of(a->ids.ids[i]) < item_of(b->ids.ids[i]) ? -1 : 1;

    /* The items are alike, so this compares the steps, or else the lengths of antecedents. */
    int order = id_order(a, b);
    return order != 0 ? order
                      : compare_ids(a->other_ids.ids, a->other_ids.count, b->other_ids.ids,
                                    b->other_ids.count);
}

TopK *top_k_create(Worker *worker, uint64_t k, TieOrder tie_order, Sink sink)
{
    TopK *top = NEW(worker, TopK, 1);

    *top = (TopK){k, tie_order, sink, sink.kept ? overlap_check_create(worker, sink.kept) : NULL,
                  PTHREAD_MUTEX_INITIALIZER};
    return top;
}

static bool beats(const TopK *top, const Finding *finding, const Ranked *other)
{
    return finding->score != other->finding.score ? finding->score > other->finding.score
                                                  : top->tie_order(finding, &other->finding) < 0;
}

/* Puts `record` in the place of the worst of the first `count`. */
static void sift_down(TopK *top, size_t count, Ranked *record)
{
    Ranked **heap = top->heap;
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && beats(top, &heap[child]->finding, heap[child + 1]))
            child++;
        if (!beats(top, &record->finding, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = record;
}

/* Adds a record at the end of the heap, and lets it rise towards the worst. */
static void sift_up(TopK *top, size_t at, Ranked *record)
{
    for (; at > 0 && beats(top, &top->heap[(at - 1) / 2]->finding, record); at = (at - 1) / 2)
        top->heap[at] = top->heap[(at - 1) / 2];
    top->heap[at] = record;
}

/*
 * A record that is too small for its successor is abandoned. Sizes are powers of two, so all that
 * is abandoned takes less than what is in use. Like `insert`, this returns its failure.
 */
static Ranked *new_record(Job *job, TopK *top, size_t ids, MineStatus *status)
{
    size_t room = power_of_two_from(MAX(ids, 2));
    size_t bytes = sizeof(Ranked) + room * sizeof(uint32_t);

    if (top->spare_bytes < bytes) {
        size_t size =
            MAX(bytes, CLAMP(top->count * bytes / 4, FIRST_RECORD_BYTES, MOST_RECORD_BYTES));

        top->spare = budget_alloc(&job->budget, size, false, status);
        top->spare_bytes = top->spare ? size : 0;
    }
    if (!top->spare)
        return NULL;

    Ranked *record = (Ranked *)top->spare;
    top->spare += bytes;
    top->spare_bytes -= bytes;
    record->room = room;
    return record;
}

/* Runs under the lock, so it returns its failure. */
static MineStatus insert(Job *job, TopK *top, const Finding *finding)
{
    MineStatus status = MINE_OK;
    size_t ids = (size_t)finding->ids.count + finding->other_ids.count +
                 divide_up(finding->payload.size, sizeof(uint32_t));
    bool is_full = top->count == top->k;

    if (!is_full && job->options.max_results > 0 && top->count >= job->options.max_results)
        return MINE_RESULT_LIMIT;
    if (!is_full && top->count == top->capacity) {
        size_t capacity = MAX(2 * top->capacity, 64);
        Ranked **heap =
            budget_resize(&job->budget, top->heap, capacity * sizeof(Ranked *), &status);

        if (!heap)
            return status;
        top->heap = heap;
        top->capacity = capacity;
    }

    Ranked *record =
        is_full && top->heap[0]->room >= ids ? top->heap[0] : new_record(job, top, ids, &status);
    if (!record)
        return status;

    record->finding = *finding;
    record->finding.ids.ids = record->ids;
    record->finding.other_ids.ids = copy_ids(record->ids, finding->ids.ids, finding->ids.count);

    char *payload = (char *)copy_ids(record->ids + finding->ids.count, finding->other_ids.ids,
                                     finding->other_ids.count);
    record->finding.payload.data = payload;
    copy_bytes(payload, finding->payload.data, finding->payload.size);
    if (is_full)
        sift_down(top, top->count, record);
    else
        sift_up(top, top->count++, record);
    if (top->count == top->k) {
        assert(top->heap[0]->finding.score >= top->floor);
        atomic_store_explicit(&top->floor_count, top->heap[0]->finding.count, memory_order_relaxed);
        atomic_store_explicit(&top->floor, top->heap[0]->finding.score, memory_order_release);
    }
    return MINE_OK;
}

bool top_k_keep(Worker *worker, TopK *top, const Finding *finding)
{
    if (finding->score < top_k_floor(top) ||
        (top->check &&
         (!top_k_would_keep(top, finding) || overlaps_kept(worker, top->check, finding))))
        return false;

    lock_take(&top->lock);
    bool enters = top->count < top->k || beats(top, finding, top->heap[0]);
    MineStatus status = enters ? insert(worker->job, top, finding) : MINE_OK;
    lock_release(&top->lock);
    if (status != MINE_OK)
        job_fail(worker, status, NULL);
    job_tick(worker, 100 + finding->ids.count);
    return enters;
}

bool top_k_would_keep(const TopK *bound, const Finding *finding)
{
    pthread_mutex_t *lock = (pthread_mutex_t *)&bound->lock;

    lock_take(lock);
    bool enters = bound->count < bound->k || beats(bound, finding, bound->heap[0]);
    lock_release(lock);
    return enters;
}

void top_k_finish(Worker *worker, TopK *top)
{
    for (size_t left = top->count; left > 1; left--) {
        Ranked *last = top->heap[left - 1];

        top->heap[left - 1] = top->heap[0];
        sift_down(top, left - 1, last);
        job_tick(worker, 200);
    }
    if (top->sink.kept) {
        kept_results_take(top->sink.kept, top);
        return;
    }
    for (size_t i = 0; i < top->count; i++) {
        sink_put(worker, top->sink, &top->heap[i]->finding);
        job_tick(worker, 50);
    }
}

const Finding *top_k_finding(const TopK *top, size_t rank)
{
    return &top->heap[rank]->finding;
}
