/* A binary heap under one lock. Most offers fail against the floor and never take the lock. */
#include "base/top_k.h"

TopK *top_k_create(Worker *worker, uint64_t k)
{
    TopK *top = NEW(worker, TopK, 1);

    *top = (TopK){.lock = PTHREAD_MUTEX_INITIALIZER, .k = k};
    return top;
}

static bool beats(uint64_t score, const uint32_t *words, size_t length, const Ranked *other)
{
    if (score != other->score)
        return score > other->score;
    return compare_ids(words, length, other->words, other->length) < 0;
}

static bool is_better(const Ranked *a, const Ranked *b)
{
    return beats(a->score, a->words, a->length, b);
}

static void sift_down(Ranked **heap, size_t count, Ranked *record)
{
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && is_better(heap[child], heap[child + 1]))
            child++;
        if (!is_better(record, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = record;
}

static void sift_up(Ranked **heap, size_t at, Ranked *record)
{
    for (; at > 0 && is_better(heap[(at - 1) / 2], record); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = record;
}

/* Runs under the lock, so it returns its failure. */
static MineStatus insert(Job *job, TopK *top, uint64_t score, const uint32_t *words, size_t length)
{
    MineStatus status = MINE_OK;
    bool full = top->count == top->k;

    if (!full && job->options.max_results > 0 && top->count >= job->options.max_results)
        return MINE_RESULT_LIMIT;
    if (!full && top->count == top->capacity) {
        size_t capacity = MAX(2 * top->capacity, 64);
        Ranked **heap =
            budget_resize(&job->budget, top->heap, capacity * sizeof(Ranked *), &status);

        if (!heap)
            return status;
        top->heap = heap;
        top->capacity = capacity;
    }

    Ranked *record = full ? top->heap[0] : NULL;
    if (!record || record->length < length) {
        record =
            budget_resize(&job->budget, record, sizeof *record + length * sizeof *words, &status);
        if (!record)
            return status;
    }
    record->score = score;
    record->length = length;
    copy_ids(record->words, words, length);
    if (full)
        sift_down(top->heap, top->count, record);
    else
        sift_up(top->heap, top->count++, record);
    if (top->count == top->k)
        atomic_store_explicit(&top->floor, top->heap[0]->score, memory_order_relaxed);
    return MINE_OK;
}

bool top_k_offer(Worker *worker, TopK *top, uint64_t score, const uint32_t *words, size_t length)
{
    if (score < top_k_floor(top))
        return false;

    pthread_mutex_lock(&top->lock);
    bool enters = top->count < top->k || beats(score, words, length, top->heap[0]);
    MineStatus status = enters ? insert(worker->job, top, score, words, length) : MINE_OK;
    pthread_mutex_unlock(&top->lock);
    if (status != MINE_OK)
        job_fail(worker, status, NULL);
    job_tick(worker, 100 + length);
    return enters;
}

void top_k_finish(Worker *worker, TopK *top)
{
    for (size_t left = top->count; left > 1; left--) {
        Ranked *last = top->heap[left - 1];

        top->heap[left - 1] = top->heap[0];
        sift_down(top->heap, left - 1, last);
        job_tick(worker, 200);
    }
}
