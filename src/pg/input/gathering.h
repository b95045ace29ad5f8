/* The coordinator's side of reading a source on its shards. */
#ifndef PG_MINE_GATHERING_H
#define PG_MINE_GATHERING_H

#include "pg/input/reader.h"
#include "pg/shards/rounds.h"

typedef struct Gathering {
    Rounds rounds;
    Input *input;
    Dictionary *dictionaries; /* per column */

    /* The census of all shards. */
    uint64_t total;
    uint64_t entries;
    WordVector id_counts; /* of equal spellings, the lowest id has the sum and the others 0 */

    uint64_t least; /* in count mode: the count that a result needs */
    bool singles_are_results;
} Gathering;

/*
 * Fills the builder as scan_source would, or sets input->gathering. Otherwise it has read nothing,
 * and returns why. It fails instead if pg_mine.shards forces a way.
 */
const char *gather_from_shards(Input *input, const Source *source, const ReadRequest *request,
                               const RowLayout *layout, DatasetBuilder *builder);

/* After the rows were read here: records that reason, if any of them came from shards. */
void note_refusal(Call *call, const Source *source, const char *refusal);

/* Runs a round whose replies are censuses, and adds them up. */
void take_census(Gathering *gathering);

/* Tells the shards each id's item, or NO_ID. */
void select_on_shards(Gathering *gathering, const uint32_t *item_of_id, size_t item_count);

#endif
