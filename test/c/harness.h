/* Holds each engine to a brute-force answer on seeded random inputs. */
#pragma once

#include <stdlib.h>

#include "dataset/builder.h"
#include "dataset/view.h"
#include "mining/common/rule_filter.h"
#include "mining/common/pattern.h"
#include "mining/common/rows.h"

#define MAX_RECORD 2048
#define MAX_CASE_LISTS 4200
#define MAX_CASE_ITEMS 100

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

/* A record that takes only the room it needs. */
typedef struct StoredRecord {
    uint32_t length;
    uint32_t ids[];
} StoredRecord;

typedef struct Results {
    pthread_mutex_t lock;
    StoredRecord **records;
    size_t count;
    size_t capacity;
    bool is_ranked; /* the engine must give them in this order */
} Results;

static inline void put(Record *record, uint32_t word)
{
    record->words[record->length++] = word;
}

void put_ids(Record *record, IdSpan ids);
void put_rule_rank(Record *record, RuleRank rank_by, RuleCounts counts, uint32_t length);
void results_add(Results *results, const Record *record);
void results_truncate(Results *results, size_t count);
void results_clear(Results *results);
void results_keep_best(Results *results, uint64_t top_k);

/* Gives the last record its baskets or sequences, which a query that limits the overlap needs. */
void results_add_baskets(Results *results, IdSpan baskets);

/* Keeps the query's top k, going down the ranking as max_overlap is defined. */
void results_keep_wanted(Results *results, const PatternQuery *query);

/* What a query points to. `clashes` has the conflicts pair by pair, apart from their tags. */
typedef struct QueryRoom {
    uint32_t containing[2];
    uint32_t any_of[4];
    Conflicts conflicts;
    uint32_t starts[MAX_CASE_ITEMS + 1];
    uint32_t tags[4 * MAX_CASE_ITEMS];
    bool clashes[MAX_CASE_ITEMS][MAX_CASE_ITEMS];
} QueryRoom;

/* Up to `most` distinct ids below `limit`, in `storage`. */
IdSpan pick_set(Random *random, uint32_t *storage, uint32_t most, uint32_t limit);
PatternQuery pick_query(Random *random, QueryRoom *room, uint32_t items, uint32_t total);

/* At times gives a query of target all a hierarchy's conflicts. */
void pick_conflicts(Random *random, QueryRoom *room, uint32_t items, PatternQuery *query);

/* Whether an itemset or a pattern has the length and the items that the query asks for. */
bool has_wanted_items(const PatternQuery *query, const QueryRoom *room, IdSpan ids);

RuleFilter pick_rule_filter(Random *random);

/* `labelled` is zeroed, and `total` at least 2. It leaves the query only what a contrast takes. */
Contrast pick_contrast(Random *random, uint64_t *labelled, uint32_t total, PatternQuery *query);
bool passes_rule_filter(const RuleFilter *filter, RuleCounts counts);

/*
 * Builds a Dataset from rows of numbers: a key, an item or NO_ID, and perhaps one in another role.
 */
typedef struct Loader {
    DatasetBuilder builder;
    Packer packer;
} Loader;

void loader_init(Worker *owner, Loader *loader, Role number); /* ROLE_ITEM for none */
void loader_add(Loader *loader, uint32_t key, uint32_t item, uint64_t number);

/* The view's items are the rows' own numbers, and list i has the key i. */
ItemView loader_finish(Loader *loader, uint32_t item_count);

/*
 * `prepare` makes a case, which free() releases, and its expected results. `mine` adds its results
 * itself, or writes them as rows, which `record` then adds.
 */
typedef struct Family {
    const char *name;
    void *(*prepare)(Random *random, Results *expected);
    void (*mine)(Worker *owner, const void *input, Results *results);
    void (*record)(const void *input, const Finding *finding, Results *results);
    bool is_cpu_only;
    bool hands_over; /* from the CPU to a GPU, in the midst of a search */
} Family;

extern const Family dataset_family, itemset_family, few_basket_family, histogram_family,
    rule_family, child_job_family, sequence_family, many_item_sequence_family,
    sequential_rule_family, match_family, bicluster_family, fit_family, related_family,
    utility_family, set_contrast_family, sequence_contrast_family, segment_family, episode_family,
    transition_family, trend_family, linear_family, stripe_family;
