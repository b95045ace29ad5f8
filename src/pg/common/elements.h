/* Walks the elements of an array, without copying them. */
#pragma once

#include "pg/common/errors.h"

#include "access/tupmacs.h"

typedef struct Elements {
    const char *next;
    const bits8 *present;
    int index;
    int count;
} Elements;

/* Those of an array of any shape, row after row. */
static inline Elements all_elements_of(ArrayType *array)
{
    int count = ARR_NDIM(array) == 1 ? ARR_DIMS(array)[0]
                                     : ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));

    return (Elements){ARR_DATA_PTR(array), ARR_NULLBITMAP(array), 0, count};
}

/* The rows of a nested array may be steps, baskets or points, and flattening it would lose that. */
static inline ArrayType *require_flat(ArrayType *array)
{
    if (unlikely(ARR_NDIM(array) > 1))
        BAD_ARGUMENT("Give each inner array a row of its own, as in (sequence, time, item[]) for "
                     "steps of several items. To flatten it, use ARRAY(SELECT unnest(...)).",
                     "an array has %d dimensions, but must have one", ARR_NDIM(array));
    return array;
}

static inline Elements elements_of(ArrayType *array)
{
    return all_elements_of(require_flat(array));
}

/* Returns false for a NULL element. */
static inline bool next_element(Elements *elements, int16 length, bool by_value, char alignment,
                                Datum *value)
{
    int index = elements->index++;

    if (elements->present && !(elements->present[index / 8] >> index % 8 & 1))
        return false;
    *value = fetch_att(elements->next, by_value, length);
    elements->next = att_addlength_pointer(elements->next, length, elements->next);
    elements->next = (const char *)att_align_nominal(elements->next, alignment);
    return true;
}

static inline bool next_text(Elements *elements, Datum *value)
{
    return next_element(elements, -1, false, TYPALIGN_INT, value);
}

static inline bool next_float8(Elements *elements, Datum *value)
{
    return next_element(elements, sizeof(double), true, TYPALIGN_DOUBLE, value);
}
