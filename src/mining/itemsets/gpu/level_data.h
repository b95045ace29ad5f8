/*
 * What the search by levels keeps on a device.
 *
 * A level holds the classes of some patterns of one length. Each member of a class adds an item to
 * that pattern, and the members of all classes lie end to end. A batch takes some members as its
 * rows, and counts for each the others of its class in a table of cells. The frequent cells are the
 * members of the next level, and each row's are a class there.
 *
 * A sparse class has a segment for each of its baskets, which lists the members that it holds, and
 * for each member its occurrences in segments. A dense class has a bitmap for each member, over
 * only its own baskets. Its descendants stay dense.
 */
#pragma once

#include "device/elementwise.h"
#include "mining/common/score.h"

/* An entry of a segment is a member's number. This marks the last. */
#define LAST_ENTRY 0x80000000U

/* Results with fewer perfect items than this are counted on the device, if none is listed. */
#define HISTOGRAM_BINS 256

typedef enum MemberKind {
    CANDIDATE,
    ABSORBED, /* a candidate that is no row, as a look-ahead has settled its class */
    CLOSURE_ITEM,
    PERFECT,
} MemberKind;

typedef struct Member {
    uint32_t column; /* of the root */
    uint32_t count;
    uint32_t class_index;
    uint32_t source; /* the member of the level above that it was counted as */
    uint32_t kind;
    uint32_t listed; /* its occurrences that have any partner */
    uint64_t partners;
} Member;

typedef enum ClassForm {
    UNWANTED,
    AS_COUNTS, /* its candidates are results, but nothing below them is */
    AS_LISTS,
    AS_BITMAPS,
} ClassForm;

typedef struct LevelClass {
    uint32_t end; /* of its members */
    uint32_t size;
    uint32_t candidates;
    uint32_t own_perfect;
    uint32_t perfect; /* with those of its ancestors */
    uint32_t words;
    uint16_t form;
    uint16_t has_perfect_closure_item;
    uint64_t occurrences;
} LevelClass;

/* A zeroed one is unused. */
typedef struct SegmentOccurrence {
    uint32_t segment; /* its first entry */
    uint32_t member;  /* plus 1 */
} SegmentOccurrence;

typedef struct LevelData {
    uint32_t first_parent; /* class i belongs to this row of the level above, plus i */
    uint32_t member_count;
    IN_POOL(LevelClass) classes;
    IN_POOL(Member) members;

    /* For each member, the sums over those before it. Both have one more element for the totals. */
    IN_POOL(Sums) places; /* of occurrences, and of words */
    IN_POOL(Sums) costs;  /* of cells, and of work */

    IN_POOL(uint32_t) entries;
    IN_POOL(SegmentOccurrence) occurrences;
    IN_POOL(uint64_t) bitmaps; /* in a class by word and then by member, so that loads coalesce */
} LevelData;

/* The rows of a batch. */
typedef struct LevelCut {
    uint32_t first_row;
    uint32_t end_row;
    uint64_t first_cell;
    uint64_t cells;
    uint64_t first_occurrence;
    uint64_t occurrences;
    uint64_t words;
} LevelCut;

typedef struct LevelSummary {
    LevelCut cut;
    uint32_t hits;
    uint32_t entries;
    uint32_t record_ids;
    uint32_t results;
    uint32_t most_perfect;
    uint32_t histogram[HISTOGRAM_BINS]; /* by the number of perfect items */
} LevelSummary;

/* A result's record has these, then its own columns, and then its perfect ones. */
enum {
    RECORD_COUNT,
    RECORD_PERFECT,
    RECORD_HEADER,
};

typedef struct LevelLaunch {
    GLOBAL char *pool;
    size_t elements;
    LevelData from;
    LevelData to;
    LevelCut cut;
    Sums most; /* of a batch's costs */

    /* The query. `fixed` is the length of the rows' patterns, without their perfect items. */
    uint32_t fixed;
    uint32_t root_perfect;
    uint32_t min_count;
    Target target;
    Admission admission;
    bool takes_histogram;
    bool keeps_lists;

    /* Scratch. A table that has fewer cells than its row has partners is hashed, with keys. */
    IN_POOL(LevelSummary) summary;
    IN_POOL(uint32_t) counts;
    IN_POOL(uint32_t) keys;
    IN_POOL(const Hit) hits;
    IN_POOL(uint32_t) results; /* classes of `to` */

    /* For the root: its columns' counts, and its form. */
    IN_POOL(const uint32_t) column_counts;
    uint32_t root_words;

    /* If there are conflicts: their tags, and the item by which those know each column. */
    uint32_t tagged_items;
    IN_POOL(const uint32_t) column_items;
    IN_POOL(const uint32_t) tag_starts;
    IN_POOL(const uint32_t) tags;

    /* For records: all levels from the root to `to`. */
    IN_POOL(const LevelData) path;
    uint32_t depth;
    IN_POOL(uint32_t) records;
} LevelLaunch;

#define LEVEL_KERNELS(X)                                                                           \
    X(make_root, LevelLaunch)                                                                      \
    X(list_root, LevelLaunch)                                                                      \
    X(look_ahead_in_class, LevelLaunch)                                                            \
    X(price_member, LevelLaunch)                                                                   \
    X(cut_batch, LevelLaunch)                                                                      \
    X(tally_occurrence, LevelLaunch)                                                               \
    X(count_cell, LevelLaunch)                                                                     \
    X(drop_conflict, LevelLaunch)                                                                  \
    X(make_member, LevelLaunch)                                                                    \
    X(classify_row, LevelLaunch)                                                                   \
    X(measure_member, LevelLaunch)                                                                 \
    X(deliver_occurrence, LevelLaunch)                                                             \
    X(intersect_member, LevelLaunch)                                                               \
    X(write_record, LevelLaunch)

LEVEL_KERNELS(DECLARE_ELEMENTWISE)
