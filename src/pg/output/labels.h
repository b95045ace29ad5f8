/* Each item's text is made once. A row's arrays and texts are then put together from those. */
#pragma once

#include "pg/common/compat.h"

#include "mining/common/rows.h"

/* Labels are copied in blocks of this size, so they and buffers have this much slack after them. */
#define LABEL_BLOCK 16

/* A text value as an array holds it: with its header, and padded with zeros to 4 bytes. */
typedef struct Label {
    const char *image;
    size_t size;
} Label;

static inline size_t label_room(const char *text)
{
    return INTALIGN(VARHDRSZ + strlen(text)) + LABEL_BLOCK;
}

/* `memory` has label_room(text) bytes. */
Label label_create(char *memory, const char *text);

static inline const char *label_text(Label label)
{
    return label.image + VARHDRSZ;
}

static inline Datum label_datum(Label label)
{
    return PointerGetDatum(label.image);
}

/* These build a value in `buffer`. The list is not empty, and its ids may carry NEW_STEP. */
Datum items_array(StringInfo buffer, const Label *labels, RowIds ids);
Datum steps_array(StringInfo buffer, RowIds ids);

/* The ids from `begin` to `end` as "{a,b} -> {c}", from labels that are quoted for arrays. */
Datum pattern_text(StringInfo buffer, const Label *quoted, RowIds ids, uint32_t begin,
                   uint32_t end);
