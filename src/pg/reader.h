/* Reads a source into groups of item ids: baskets, sequences or the rows of a matrix. */
#ifndef PG_MINE_READER_H
#define PG_MINE_READER_H

#include "pg/columns.h"
#include "pg/values.h"

#include "base/grouping.h"

/* Any but the item may be NO_COLUMN. Without a key, each row is a group. */
typedef struct Roles {
    int key;
    int time;
    int item;
} Roles;

typedef struct Reader {
    Call *call;
    bool has_keys;
    bool has_times;
    Values keys;
    Values times;
    Values items;
    const uint32_t *lowest_items; /* what values_merge said of the items */

    Partitions partitions;

    /* Where a row holds a whole list, the partitions hold its number among these. */
    VECTOR(IdList *) lists;
    Arena storage;
    uint32_t own_id_count; /* so many items, from 0 on, have themselves as ids */
    size_t values_read;
    bool has_warmed_gpu;
} Reader;

/* What to do when the rows hold whole lists and a key comes twice. */
typedef enum RepeatedKeys {
    JOIN_LISTS,
    REFUSE_REPEATS,
} RepeatedKeys;

typedef struct Finishing {
    bool keeps_keys;
    RepeatedKeys repeats;
    const char *repeat_hint;
} Finishing;

/* Reads ids, times and items. NULL items become NO_ID. */
void reader_read(Reader *reader, Call *call, const Source *source, Roles roles);

/* Merges equal spellings of keys and items, and groups the rows. */
Groups reader_finish(Reader *reader, Finishing finishing);

/* For callers that turn rows into ids themselves. */
void reader_init(Reader *reader, Call *call, const Source *source, int key_column, bool has_extras);
void reader_init_values(Reader *reader, Values *values, const SourceColumn *column,
                        bool of_elements);
void reader_run(Reader *reader, const Source *source, Reading reading);
IdList *reader_add_list(Reader *reader, Datum key, size_t length);
void reader_note_values(Reader *reader, size_t count);

/* Counts a row, and returns false if it is to be skipped. */
static inline bool reader_admits(Reader *reader, bool lacks_id)
{
    Call *call = reader->call;

    if (RARELY(lacks_id))
        call->skipped_rows++;
    if (RARELY((++call->record.rows_read & 1023) == 0))
        reader_note_values(reader, 1024);
    return !lacks_id;
}

#endif
