/*
 * Detours on a device. A pattern's detour extends one of its siblings, so the batch has just
 * counted it. Only where it is frequent enough does the device compare their ends.
 */
#include "mining/sequences/pending.h"

#define MOST_CHECKS_PER_PATTERN 4
#define TASK_IDS (sizeof(ExtensionTask) / sizeof(uint32_t))

static uint32_t last_id(const Counted *counted)
{
    return counted->pending->ids[counted->pending->length - 1];
}

static bool are_siblings(const Pending *a, const Pending *b)
{
    return compare_ids(a->ids, a->length - 1, b->ids, b->length - 1) == 0;
}

static void add_check(Worker *worker, DetourScratch *scratch, Counted *pattern, const Counted *via,
                      uint32_t hit)
{
    uint32_t length = pattern->pending->length;
    uint32_t first = (uint32_t)scratch->ids.count;
    uint32_t cell = (uint32_t)scratch->checks.count;
    uint32_t *ids = VECTOR_EXTEND(worker, &scratch->ids, 2 * length + 1);

    *copy_ids(copy_ids(ids, pattern->pending->ids, length), via->pending->ids, length) =
        hit_id(via, hit);
    VECTOR_PUSH(worker, &scratch->tasks, (ExtensionTask){first, length, .first_cell = cell});
    VECTOR_PUSH(worker, &scratch->tasks, (ExtensionTask){first + length, length + 1});
    VECTOR_PUSH(worker, &scratch->checks, (DetourCheck){pattern, via->hits[hit].count});
}

static void find_checks(Worker *worker, const Spam *spam, DetourScratch *scratch, Counted *siblings,
                        uint32_t count, size_t room)
{
    Keyed *by_id = VECTOR_RESERVE(worker, &scratch->siblings, count);
    uint32_t *ids = VECTOR_RESERVE(worker, &scratch->last_ids, 2 * (size_t)count);
    uint32_t *checked = memset(ids + count, 0, count * sizeof *checked);

    for (uint32_t i = 0; i < count; i++)
        by_id[i] = (Keyed){last_id(&siblings[i]), i};
    sort_keyed(worker, by_id, count);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = (uint32_t)by_id[i].key;
    for (const Counted *via = siblings; via < siblings + count; via++) {
        for (uint32_t hit = 0; hit < via->hit_count; hit++) {
            uint32_t at =
                id_set_find((IdSpan){ids, count}, hit_id(via, hit) | (last_id(via) & NEW_STEP));
            Counted *pattern = at == NO_ID ? NULL : &siblings[by_id[at].value];
            uint32_t detour_count = via->hits[hit].count;

            job_tick(worker, 30);
            if (!pattern || pattern == via || pattern->hit_count == 0 ||
                detour_count < pattern->pending->count ||
                (spam->listed_for == TARGET_CLOSED && detour_count > pattern->pending->count) ||
                checked[at]++ >= MOST_CHECKS_PER_PATTERN)
                continue;
            if (scratch->ids.count + (scratch->tasks.count + 2) * TASK_IDS +
                    2 * (size_t)via->pending->length >=
                room)
                return;
            add_check(worker, scratch, pattern, via, hit);
        }
    }
}

void prune_detours(Worker *worker, const Spam *spam, const ExtensionCounter *counter,
                   DetourScratch *scratch, Counted *batch, size_t count, size_t room)
{
    scratch->checks.count = scratch->tasks.count = scratch->ids.count = 0;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && are_siblings(batch[first].pending, batch[end].pending))
            end++;
        find_checks(worker, spam, scratch, batch + first, (uint32_t)(end - first), room);
    }
    compare_task_ends(worker, counter,
                      (TaskBatch){scratch->tasks.data,
                                  scratch->tasks.count,
                                  {scratch->ids.data, (uint32_t)scratch->ids.count},
                                  scratch->checks.count},
                      &scratch->verdicts);
    for (size_t cell = 0, next = 0; cell < scratch->checks.count; cell++) {
        DetourCheck check = scratch->checks.data[cell];
        bool differs = next < scratch->verdicts.count && scratch->verdicts.data[next].cell == cell;
        EndsVerdict verdict = differs ? scratch->verdicts.data[next++].count : SAME_ENDS;

        check.pattern->is_pruned |=
            verdict == SAME_ENDS ||
            (verdict == SECOND_HAS_MORE && tolerates_more_ends(spam, check.count));
    }
}
