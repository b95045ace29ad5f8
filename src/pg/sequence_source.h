/* Reads a call's source as sequences. */
#ifndef PG_MINE_SEQUENCE_SOURCE_H
#define PG_MINE_SEQUENCE_SOURCE_H

#include "pg/items.h"
#include "pg/time_limits.h"

typedef struct SequenceSource {
    Call *call;
    Reader reader;
    TimeScale scale;
    Groups groups;
    Items items;
    Sequences sequences;
} SequenceSource;

void read_sequences(Call *call, SequenceSource *input, bool keeps_ids);

/* Ends the call's reading, once the caller has selected the items. */
void prepare_sequences(SequenceSource *input, bool keeps_times);

#endif
