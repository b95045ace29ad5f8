/*
 * Numbers the values of one column. While reading, values are told apart by their bytes, which is
 * fast and works for any type. Where the type has several spellings of one value, the distinct
 * spellings are sorted afterwards, and the equal ones merged.
 */
#ifndef PG_MINE_VALUES_H
#define PG_MINE_VALUES_H

#include "pg/call.h"
#include "pg/elements.h"
#include "pg/value_text.h"

#include "utils/sortsupport.h"

#include "base/dictionary.h"

typedef struct Values {
    Call *call;
    Oid type;
    int16 length;
    bool by_value;
    char alignment;
    bool is_integer; /* it sorts as the signed integer that it is stored as */
    bool has_one_spelling;
    SortSupportData order;
    TextWriter writer;

    Dictionary dictionary;
    uint32_t own_count;   /* spellings numbered from here on are not the source's, if it is not 0 */
    uint32_t *next_equal; /* after a merge, chains each value's spellings from its lowest id */
    Datum *datums;        /* made on demand */
    Arena storage;
} Values;

/* Fails if the type cannot be sorted. */
void values_init(Values *values, Call *call, Oid type, Oid collation, const char *column);

uint32_t values_add_reference(Values *values, Datum value);

static inline uint64_t sign_extended(Datum value, int length)
{
    int spare = 64 - 8 * length;

    return (uint64_t)((int64_t)((uint64_t)value << spare) >> spare);
}

static inline uint32_t values_add(Values *values, Datum value)
{
    if (values->by_value)
        return dictionary_add_word(values->call->owner, &values->dictionary,
                                   sign_extended(value, values->length));
    return values_add_reference(values, value);
}

/* The key of an integer is its distance from the type's least value, and so sorts as it does. */
static inline uint64_t key_origin(const Values *values)
{
    return values->length > 4 ? (uint64_t)INT64_MIN : (uint64_t)INT32_MIN;
}

/* Other types' keys are ids. */
static inline uint64_t values_key(Values *values, Datum value)
{
    return values->is_integer ? sign_extended(value, values->length) - key_origin(values)
                              : values_add(values, value);
}

/* values_add and values_key for many values of a type that is passed by value. */
void values_add_all(Values *values, const Datum *datums, size_t count, uint32_t *ids);
void values_keys(Values *values, const Datum *datums, size_t count, uint64_t *keys);

/* Ends the adding. Returns each id's lowest equal id, or NULL if no two are equal. */
const uint32_t *values_merge(Values *values);

Datum values_datum(Values *values, uint32_t id);
void values_sort(Values *values, uint32_t *ids, size_t count);

/* The text of the bytewise smallest spelling, in the call's scratch context. */
const char *values_text(Values *values, uint32_t id);
const char *values_key_text(Values *values, uint64_t key);

/* The text of the position, counted from 1, that has this index. In the scratch context too. */
const char *position_text(Call *call, uint64_t index);

/* Reads text with the type's input function. */
Datum values_parse(const Values *values, const char *text);

/* The position of `value` among sorted ids, or NO_ID. */
uint32_t values_find(Values *values, IdSet sorted, Datum value);

/* A value in plain form. If that is a copy, it lies in the call's scratch context. */
struct varlena *flatten_value(Call *call, Datum value);

#endif
