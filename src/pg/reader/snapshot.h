/*
 * TRUNCATE and an ALTER TABLE that rewrites leave a table empty for all older snapshots. A plain
 * SELECT under READ COMMITTED never sees that, as it locks its tables before it takes its snapshot.
 * A miner locks its source only when its statement has one already, and may wait there for just
 * such a reload to commit.
 */
#pragma once

#include "pg/common/compat.h"

/*
 * The snapshot to run a plan under: the caller's, or a new one if a table has been reloaded since.
 * Where the isolation level allows no new one, that is a serialization failure.
 */
Snapshot snapshot_for(const PlannedStmt *plan);
