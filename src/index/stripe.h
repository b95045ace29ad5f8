/*
 * A stripe that is being read; format.h describes its contents. A call reads one in a few scans,
 * each of just the streams that it needs. The first ones narrow down which rows are selected, as
 * selection.h has it, and the last one copies those into a Dataset, as gather.h has it.
 *
 * Nothing that was stored is trusted. Every piece has a checksum, and no number serves as an index
 * before it is checked, so damage fails the job with MINE_BAD_INDEX.
 */
#pragma once

#include "containers/vector.h"
#include "index/format.h"

/* The most streams that one scan can take: enough for all columns, and as many joined ones. */
#define MAX_SCANNED_STREAMS (FIRST_COLUMN_STREAM + 4 * MAX_STRIPE_COLUMNS)

typedef VECTOR(Bytes) Fragments;

/* Where a stripe's body lies. Only the owner calls these, but helpers may be at work meanwhile. */
typedef struct StripeSource {
    void (*read)(Worker *owner, void *context, uint64_t offset, size_t size, char *to);
    void *context;
    const char *name; /* of the index, for messages */

    /*
     * Lending spares the owner the copy. It lists where the bytes lie, and any thread may copy them
     * from there until their loan, which is 0 or 1, is ended. They may change meanwhile, which
     * their checksum then shows. A loan has at most `most_lent` bytes, so 0 turns all this off.
     */
    size_t most_lent;
    void (*lend)(Worker *owner, void *context, int loan, uint64_t offset, size_t size,
                 Fragments *to);
    void (*end_loan)(void *context, int loan);
} StripeSource;

/* Either stored, or computed for this call and held in memory. Both have one for each granule. */
typedef struct Stream {
    const Piece *pieces;
    Numbers *held;
} Stream;

typedef struct StripeColumn {
    ColumnHeader header;
    Stream values;
    Stream nulls;
    bool is_joined;          /* it is another table's, so some of its codes may be in no row */
    const Bytes *dictionary; /* by code, once it is loaded; NULL has no data */
} StripeColumn;

typedef struct Granule {
    size_t number;
    uint32_t runs;
    uint32_t rows;
    uint64_t elements;
    size_t first_run;
    size_t first_row;
    uint64_t *selected; /* a bit for each row; it means nothing once no row is selected */
    uint32_t selected_rows;
} Granule;

/* Memory that all scans of a call share, so that they touch no fresh pages. */
typedef struct ScanRoom {
    ByteVector copies[2];
    Fragments fragments[2];
    struct GranuleScratch *scratch; /* per worker */
} ScanRoom;

typedef struct Stripe {
    StripeHeader header;
    StripeSource source;
    ScanRoom *room;
    size_t runs;
    size_t rows;
    const PageRows *pages;
    Stream streams[FIRST_COLUMN_STREAM];
    StripeColumn *columns;
    Granule *granules;
} Stripe;

/* The contents must be aligned, and last as long as the stripe. All rows are selected. */
Stripe stripe_open(Worker *owner, Bytes contents, StripeSource source, ScanRoom *room);

const Bytes *stripe_dictionary(Worker *owner, const Stripe *stripe, StripeColumn *column);

/* Cuts bytes into values by their sizes, as keys and dictionaries store them. */
void split_values(Worker *worker, const Stripe *stripe, Numbers sizes, Bytes bytes, size_t count,
                  Bytes *values);

size_t stripe_selected_rows(const Stripe *stripe);

static inline void require_sound_stripe(Worker *worker, const Stripe *stripe, bool is_sound)
{
    if (RARELY(!is_sound))
        job_fail(worker, MINE_BAD_INDEX, stripe->source.name);
}

/*
 * What a stream's numbers stand for: their entries in the table, or without one themselves. Unless
 * the table's size is 0, all numbers must lie below it.
 */
typedef struct Mapping {
    Stream stream;
    uint64_t *table;
    size_t table_size;
} Mapping;

/* The parts of a granule that a scan can ask for besides streams. They are checked and decoded. */
typedef enum GranulePart {
    WITH_RUNS = 1,
    WITH_KEYS = 2,
    WITH_ARRAYS = 4,
    WITH_ROOM = 8,
} GranulePart;

/* A granule as a scan hands it over. It lasts until the visit returns. */
typedef struct GranuleData {
    const Stripe *stripe;
    Granule *granule;
    const uint32_t *run_starts;     /* per run, and then the end of the last */
    const Bytes *keys;              /* per run; NULL has no data */
    const uint32_t *element_starts; /* per row, and then the end of the last */
    Numbers array_sizes;
    uint64_t *numbers;      /* room for one for each row */
    const Numbers *streams; /* in the scan's order */
} GranuleData;

typedef struct StripeScan {
    int parts;
    const Stream *streams;
    size_t stream_count;
    void (*visit)(Worker *worker, void *context, const GranuleData *data);
    void *context;
    bool stays_on_owner;               /* so that a visit may call the server */
    const atomic_size_t *left_to_find; /* if set, the scan ends early once this is 0 */
} StripeScan;

/* Visits each granule that has selected rows. */
void stripe_scan(Worker *owner, const Stripe *stripe, StripeScan scan);

/* A stream to be held in memory, and one granule's numbers for it. Any thread may give those. */
Stream stream_create(Worker *owner, const Stripe *stripe);
void stream_put(Worker *worker, Stream stream, const Granule *granule, const uint64_t *numbers);
void stream_free(Worker *owner, const Stripe *stripe, Stream stream);

/* The first row from `row` on that is selected, or is not; or else the granule's count of rows. */
static inline uint32_t next_row(const Granule *granule, uint32_t row, bool is_selected)
{
    uint64_t flip = is_selected ? 0 : UINT64_MAX;

    for (; row < granule->rows; row = (row | (WORD_BITS - 1)) + 1) {
        uint64_t ahead = (granule->selected[row / WORD_BITS] ^ flip) >> row % WORD_BITS;

        if (ahead != 0)
            return MIN(row + (uint32_t)__builtin_ctzll(ahead), granule->rows);
    }
    return granule->rows;
}

/* Neighbouring rows that are all selected. */
typedef struct Stretch {
    uint32_t begin;
    uint32_t end;
} Stretch;

/*
 * Moves on to the next longest stretch, starting from a zeroed one. Returns false after the last.
 */
static inline bool next_stretch(const Granule *granule, Stretch *stretch)
{
    stretch->begin = next_row(granule, stretch->end, true);
    stretch->end = next_row(granule, stretch->begin, false);
    return stretch->begin < stretch->end;
}
