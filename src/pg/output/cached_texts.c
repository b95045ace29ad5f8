/* Lays out arrays and texts directly, as this is most of what returning a row costs. */
#include "pg/output/cached_texts.h"

#include "pg/common/errors.h"

/* A row has at most four such values, and must fit the server's limit of 1 GB. */
#define MOST_VALUE_BYTES (250 * MEGABYTE)
#define STEP_SEPARATOR "} -> {"

CachedText cached_text_create(char *memory, const char *text)
{
    size_t length = strlen(text);

    memset(memory, 0, cached_text_room(text));
    SET_VARSIZE(memory, VARHDRSZ + length);
    memcpy(memory + VARHDRSZ, text, length + 1);
    return (CachedText){memory, INTALIGN(VARHDRSZ + length)};
}

static pg_noinline char *enlarge(StringInfo buffer, const char *at, size_t more)
{
    size_t used = (size_t)(at - buffer->data);

    if (used + more > MOST_VALUE_BYTES)
        FAIL(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "Mine shorter items, such as their keys.",
             "a value in a result row would take more than %zu MB", MOST_VALUE_BYTES / MEGABYTE);
    enlargeStringInfo(buffer, (int)(used + more) + TEXT_BLOCK);
    return buffer->data + used;
}

/* Returns where `at` is once there is room after it. */
static inline char *make_room(StringInfo buffer, char *at, size_t more)
{
    bool fits = more + TEXT_BLOCK <= (size_t)(buffer->data + buffer->maxlen - at);

    return likely(fits) ? at : enlarge(buffer, at, more);
}

static inline char *append_padded(char *at, const char *bytes, size_t size)
{
    memcpy(at, bytes, TEXT_BLOCK);
    for (size_t done = TEXT_BLOCK; done < size; done += TEXT_BLOCK)
        memcpy(at + done, bytes + done, TEXT_BLOCK);
    return at + size;
}

/* A new buffer has room for this header. */
static inline char *begin_array(StringInfo buffer, Oid element_type, uint32_t count)
{
    ArrayType *array = (ArrayType *)buffer->data;

    array->ndim = 1;
    array->dataoffset = 0;
    array->elemtype = element_type;
    ARR_DIMS(array)[0] = (int)count;
    ARR_LBOUND(array)[0] = 1;
    return (char *)array + ARR_OVERHEAD_NONULLS(1);
}

static inline Datum end_value(StringInfo buffer, const char *end)
{
    SET_VARSIZE(buffer->data, end - buffer->data);
    return PointerGetDatum(buffer->data);
}

Datum items_array(StringInfo buffer, const CachedText *texts, RowIds ids)
{
    char *at = begin_array(buffer, TEXTOID, ids.count);

    for (uint32_t i = 0; i < ids.count;) {
        const char *last = buffer->data + buffer->maxlen - TEXT_BLOCK;
        CachedText cached;

        /* Short texts, the usual ones, take one copy each. */
        for (; i < ids.count && (cached = texts[row_id(ids, i) & ~NEW_STEP]).size <= TEXT_BLOCK &&
               at <= last;
             i++) {
            memcpy(at, cached.image, TEXT_BLOCK);
            at += cached.size;
        }
        if (i < ids.count) {
            at = append_padded(make_room(buffer, at, cached.size), cached.image, cached.size);
            i++;
        }
    }
    return end_value(buffer, at);
}

Datum steps_array(StringInfo buffer, RowIds ids)
{
    char *at = begin_array(buffer, INT4OID, ids.count);
    int32 *steps = (int32 *)make_room(buffer, at, ids.count * sizeof *steps);
    int32 step = 0;

    for (uint32_t i = 0; i < ids.count; i++)
        steps[i] = step += (row_id(ids, i) & NEW_STEP) != 0;
    return end_value(buffer, (char *)(steps + ids.count));
}

Datum pattern_text(StringInfo buffer, const CachedText *quoted, RowIds ids, uint32_t begin,
                   uint32_t end)
{
    char *at = buffer->data + VARHDRSZ;

    for (uint32_t i = begin; i < end; i++) {
        uint32_t id = row_id(ids, i);
        CachedText cached = quoted[id & ~NEW_STEP];

        at = make_room(buffer, at, sizeof STEP_SEPARATOR + cached.size);
        if (i > begin && id & NEW_STEP)
            at = stpcpy(at, STEP_SEPARATOR);
        else
            *at++ = i > begin ? ',' : '{';
        at = append_padded(at, cached_string(cached), VARSIZE(cached.image) - VARHDRSZ);
    }
    *at++ = '}';
    return end_value(buffer, at);
}
