/* Holds each engine to a brute-force answer on seeded random inputs. */
#ifndef PG_MINE_TEST_HARNESS_H
#define PG_MINE_TEST_HARNESS_H

#include <stdlib.h>

#include "base/grouping.h"
#include "base/pattern.h"

#define MAX_RECORD 2048

typedef struct Random {
    uint64_t state;
} Random;

/* From `least` to `most`, both included. */
static inline uint32_t pick(Random *random, uint32_t least, uint32_t most)
{
    return least + (uint32_t)(hash_word(random->state += 0x9E3779B97F4A7C15) % (most - least + 1));
}

static inline bool chance(Random *random, uint32_t percent)
{
    return pick(random, 0, 99) < percent;
}

#define PICK_FROM(random, array) (array)[pick(random, 0, sizeof(array) / sizeof *(array)-1)]

/* A result is a list of words, laid out so that better results sort first. */
typedef struct Record {
    uint32_t length;
    uint32_t words[MAX_RECORD];
} Record;

typedef struct Results {
    pthread_mutex_t lock;
    IdList **records;
    size_t count;
    size_t capacity;
} Results;

static inline void put(Record *record, uint32_t word)
{
    record->words[record->length++] = word;
}

void put_ids(Record *record, IdSet ids);
void put_rule_rank(Record *record, RuleRank rank_by, RuleCounts counts, uint32_t length);
void results_add(Results *results, const Record *record);
void results_clear(Results *results);
void results_keep_best(Results *results, uint64_t top_k);

/* Up to `most` distinct ids below `limit`, in `storage`. */
IdSet pick_set(Random *random, uint32_t *storage, uint32_t most, uint32_t limit);
PatternQuery pick_query(Random *random, uint32_t *storage, uint32_t items, uint32_t total);
RuleFilter pick_rule_filter(Random *random);
bool passes_rule_filter(const RuleFilter *filter, RuleCounts counts);

/* `prepare` makes a case, which free() releases, and its expected results. */
typedef struct Family {
    const char *name;
    void *(*prepare)(Random *random, Results *expected);
    void (*mine)(Worker *owner, const void *input, Results *results);
    bool is_cpu_only;
} Family;

extern const Family grouping_family, itemset_family, census_family, rule_family, sequence_family,
    sequential_rule_family, match_family, bicluster_family, fit_family;

#endif
