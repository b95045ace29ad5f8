/* The one writer of result rows. */
#include "mining/common/rows.h"

#include "runtime/outbox.h"

/* Three counts in halves, and two headers. */
#define MOST_ROW_NUMBERS 8
#define MAX_ROW_IDS (UINT32_MAX >> LIST_FLAG_BITS)

/* Writes the lower half. */
static inline char *put_number(char *at, uint64_t number)
{
    memcpy(at, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
    return at + sizeof(uint32_t);
}

/* Writes ids as two bytes each, and returns the union of their bits. */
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

    at = put_number(at, ids.count << LIST_FLAG_BITS | flags | (is_wide ? LIST_IS_WIDE : 0));
    if (RARELY(is_wide))
        memcpy(at, ids.ids, ids.count * sizeof(uint32_t));
    return at + ids.count * (is_wide ? sizeof(uint32_t) : sizeof(uint16_t));
}

static void write_row(Worker *worker, void *unused, const Finding *finding)
{
    size_t ids = (size_t)finding->ids.count + finding->other_ids.count;
    bool has_sequel = (finding->other_ids.count | finding->consequent_count) != 0;
    bool is_large = (finding->count | finding->antecedent_count | finding->consequent_count) >> 32;

    (void)unused;
    if (RARELY(ids > MAX_ROW_IDS))
        job_fail(worker, MINE_SIZE_LIMIT, "A result row may have at most 536870911 items.");

    char *at = outbox_reserve(worker, (ids + MOST_ROW_NUMBERS) * sizeof(uint32_t));
    at = put_ids(put_number(at, finding->count), finding->ids,
                 (has_sequel ? LIST_HAS_SEQUEL : 0) | (is_large ? LIST_HAS_UPPER_HALVES : 0));
    if (has_sequel) {
        at = put_number(put_number(at, finding->antecedent_count), finding->consequent_count);
        at = put_ids(at, finding->other_ids, 0);
    }
    if (RARELY(is_large)) {
        at = put_number(put_number(at, finding->count >> 32), finding->antecedent_count >> 32);
        at = put_number(at, finding->consequent_count >> 32);
    }
    outbox_commit(worker, at, 1);
}

Sink row_sink(const Job *job)
{
    return (Sink){write_row, NULL, job->options.max_results};
}
