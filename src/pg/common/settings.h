/* The pg_mine.* settings. */
#pragma once

#include "runtime/options.h"

typedef enum ShardWay {
    SHARDS_AUTO,
    SHARDS_OFF,
    SHARDS_SHIP,
    SHARDS_COUNT,
} ShardWay;

extern int shard_way;
extern int progress_interval_ms;
extern int parallel_read_rows;
extern bool use_index;

void settings_define(void);

/* Fails in a session that must not mine. */
JobOptions options_from_settings(void);
SimdLevel current_simd_level(void);
DeviceChoice current_device(void);
bool index_steps_pause(void);
