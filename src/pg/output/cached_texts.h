/* Each item's text is made once. A row's arrays and texts are then put together from those. */
#pragma once

#include "pg/common/compat.h"

#include "mining/common/rows.h"

/* Texts are copied in blocks of this size, so they and buffers have this much slack after them. */
#define TEXT_BLOCK 16

/* A text value as an array holds it: with its header, and padded with zeros to 4 bytes. */
typedef struct CachedText {
    const char *image;
    size_t size;
} CachedText;

static inline size_t cached_text_room(const char *text)
{
    return INTALIGN(VARHDRSZ + strlen(text)) + TEXT_BLOCK;
}

/* `memory` has cached_text_room(text) bytes. */
CachedText cached_text_create(char *memory, const char *text);

static inline const char *cached_string(CachedText cached)
{
    return cached.image + VARHDRSZ;
}

static inline NullableDatum cached_field(CachedText cached)
{
    return (NullableDatum){PointerGetDatum(cached.image), false};
}

/* These build a value in `buffer`. The list is not empty, and its ids may carry NEW_STEP. */
Datum items_array(StringInfo buffer, const CachedText *texts, RowIds ids);
Datum steps_array(StringInfo buffer, RowIds ids);

/* The ids from `begin` to `end` as "{a,b} -> {c}", from texts that are quoted for arrays. */
Datum pattern_text(StringInfo buffer, const CachedText *quoted, RowIds ids, uint32_t begin,
                   uint32_t end);
