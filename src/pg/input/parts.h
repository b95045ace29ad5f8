/* Runs a miner on the whole source, or on each of its groups. */
#ifndef PG_MINE_PARTS_H
#define PG_MINE_PARTS_H

#include "pg/input/thresholds.h"

#include "mining/common/groups.h"

void mine_parts(Input *input, const Items *items, const Thresholds *thresholds, PartMiner mine,
                const void *context);

#endif
