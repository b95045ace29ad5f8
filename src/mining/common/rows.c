/* The one writer of result rows. */
#include "mining/common/rows.h"

#include "runtime/result_queue.h"

/* Three counts in halves, three headers and the group. */
#define MOST_ROW_NUMBERS 10
#define MAX_ROW_IDS (UINT32_MAX >> HEADER_FLAG_BITS)

/* Writes the lower half. */
static inline char *put_number(char *at, uint64_t number)
{
    memcpy(at, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
    return at + sizeof(uint32_t);
}

/*
 * Writes ids as two bytes each, and returns the union of their bits, which tells whether all have
 * fit. Or-ing the halves of an id moves NEW_STEP into the highest bit of the lower one.
 */
static inline uint32_t narrow_ids(char *out, IdSpan ids)
{
    typedef uint32_t Four __attribute__((vector_size(16)));
    typedef uint16_t NarrowFour __attribute__((vector_size(8)));
    Four any = {0};

    for (size_t i = 0; ids.count < 4 && i < ids.count; i++) {
        uint16_t narrow = (uint16_t)(ids.ids[i] >> 16 | ids.ids[i]);

        memcpy(out + i * sizeof narrow, &narrow, sizeof narrow);
        any |= ids.ids[i];
    }
    for (size_t i = 0; ids.count >= 4 && i < ids.count; i += 4) {
        size_t first = MIN(i, ids.count - 4); /* the last four overlap those before */
        Four four;

        memcpy(&four, ids.ids + first, sizeof four);
        any |= four;

        NarrowFour narrow = __builtin_convertvector(four >> 16 | four, NarrowFour);
        memcpy(out + first * sizeof(uint16_t), &narrow, sizeof narrow);
    }
    return any[0] | any[1] | any[2] | any[3];
}

static inline char *put_ids(char *at, IdSpan ids, uint32_t flags)
{
    bool is_wide = narrow_ids(at + sizeof(uint32_t), ids) & ~NARROW_ID_BITS;

    at = put_number(at, ids.count << HEADER_FLAG_BITS | flags | (is_wide ? LIST_IS_WIDE : 0));
    if (RARELY(is_wide))
        memcpy(at, ids.ids, ids.count * sizeof(uint32_t));
    return at + ids.count * (is_wide ? sizeof(uint32_t) : sizeof(uint16_t));
}

static char *put_trailer(char *at, const Finding *finding, bool is_large)
{
    at = put_number(at, finding->payload.size << HEADER_FLAG_BITS |
                            (finding->group > 0) * HAS_GROUP | is_large * HAS_UPPER_HALVES);
    if (finding->group > 0)
        at = put_number(at, finding->group);
    if (is_large) {
        at = put_number(put_number(at, finding->count >> 32), finding->antecedent_count >> 32);
        at = put_number(at, finding->consequent_count >> 32);
    }
    return copy_bytes(at, finding->payload.data, finding->payload.size);
}

static void write_row(Worker *worker, void *unused, const Finding *finding)
{
    size_t ids = (size_t)finding->ids.count + finding->other_ids.count;
    uint64_t side_counts = finding->antecedent_count | finding->consequent_count;
    bool is_large = (finding->count | side_counts) >> 32;
    bool has_trailer = is_large || finding->group > 0 || finding->payload.size > 0;
    bool goes_on = has_trailer || side_counts > 0 || finding->other_ids.count > 0;

    (void)unused;
    if (RARELY(ids + finding->payload.size > MAX_ROW_IDS))
        job_fail(worker, MINE_SIZE_LIMIT, "A result row may have at most 536870911 items.");

    char *at = result_queue_reserve(worker, (ids + MOST_ROW_NUMBERS) * sizeof(uint32_t) +
                                                finding->payload.size);
    at = put_ids(put_number(at, finding->count), finding->ids, goes_on * HAS_OTHER_IDS);
    if (goes_on)
        at = put_ids(at, finding->other_ids,
                     (side_counts > 0) * HAS_SIDE_COUNTS | has_trailer * HAS_TRAILER);
    if (side_counts > 0)
        at = put_number(put_number(at, finding->antecedent_count), finding->consequent_count);
    if (has_trailer)
        at = put_trailer(at, finding, is_large);
    result_queue_commit(worker, at, 1);
}

Sink row_sink(const Job *job)
{
    return (Sink){write_row, NULL, job->options.max_results};
}
