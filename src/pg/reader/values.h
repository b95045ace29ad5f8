/*
 * The distinct values of one column, as their SQL type sees them: its equality, its order and its
 * text. A Dataset knows them only as bytes, so one value may have several spellings there, such as
 * 1.5 and 1.50. Each has an id, and the lowest id of a value stands for all of them.
 */
#pragma once

#include "pg/common/value_text.h"
#include "pg/reader/row_decoder.h"

#include "utils/sortsupport.h"

#include "containers/sort.h"

/* Where the reader works: a job, and two memory contexts of the server's. */
typedef struct Workspace {
    Worker *owner;
    MemoryContext context; /* lasts as long as what is read */
    MemoryContext scratch; /* for one value at a time; whoever uses it resets it */
} Workspace;

typedef struct Values {
    Workspace space;
    Field field;     /* its type */
    bool is_integer; /* it sorts as the signed integer that it is stored as */
    bool is_id;      /* an attribute whose entries hold ids, and not numbers that sort */
    bool has_one_spelling;
    SortSupportData order;
    FmgrInfo *hash; /* NULL if the type has no such function */
    TextWriter writer;
    const char *const *names; /* if set, the values are positions, and these their texts */

    /* The spellings have the ids from `first` up to `end`, and are words or strings. */
    uint32_t first;
    uint32_t end;
    const Dictionary *dictionary; /* NULL for the keys of lists */
    const uint64_t *words;
    const StoredBytes *const *strings;
    Datum *datums; /* made on demand */
    Arena storage;

    /* After values_merge, for a type with several spellings. */
    Keyed *by_hash;       /* the ids, sorted by hash and then by value */
    uint32_t *next_equal; /* chains each value's spellings from its lowest id */

    /* After values_rank. */
    IdSpan by_rank;
} Values;

/* These two are as the fields of Values with the like names. */
bool sorts_as_integer(Oid type);
bool has_one_spelling(Oid type, Oid collation);

/* Fails if the type cannot be sorted. `column` is for that message. */
void values_init(Values *values, Workspace space, Oid type, Oid collation, const char *column);

/* Whether equal values are shown alike. A char(n) may differ in its padding, which is not shown. */
bool values_have_one_text(const Values *values);

/* Gives the spellings: those of a dictionary, or the keys of a Dataset's lists. */
void values_bind(Values *values, const Dictionary *dictionary);
void values_bind_keys(Values *values, const StoredBytes *const *keys, size_t count);

/*
 * The bytes of a value that is passed by reference. A toasted one is copied to the current context.
 */
Bytes reference_bytes(const Values *values, Datum value);

/* The bytes by which a Dataset knows this key. `word` is room for them. */
Bytes values_key(const Values *values, Datum value, uint64_t *word);

/* Adds a value of this type to a dictionary that is still being filled. */
uint32_t values_add(const Values *values, Dictionary *dictionary, Datum value);

/* Returns each id's lowest equal id, or NULL if no two are equal. */
const uint32_t *values_merge(Values *values);

/* Merges, and returns each id's place in the type's order. NULL comes last. */
const uint32_t *values_rank(Values *values);

/* After values_merge: the lowest id of this value in the dictionary, or NO_ID. */
uint32_t values_find(Values *values, Datum value);

Datum values_datum(Values *values, uint32_t id);
void values_sort(Values *values, uint32_t *ids, size_t count);

/* Among the spellings of a lowest id, the one whose text is bytewise smallest. */
uint32_t values_best_spelling(Values *values, uint32_t id);

/* These texts lie in the scratch context. A position counts from 1, and has this index. */
const char *values_text(Values *values, uint32_t id);
const char *datum_text(Values *values, Datum value);
const char *position_text(Workspace space, uint64_t index);

/* Reads text with the type's input function. */
Datum values_parse(const Values *values, const char *text);
