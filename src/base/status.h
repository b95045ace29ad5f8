/* How a job, an attempt or a device call ended. */
#pragma once

typedef enum MineStatus {
    MINE_OK,
    MINE_STOPPED,   /* the job's owner is leaving, as on a cancel */
    MINE_ABANDONED, /* a trial ran out of time */
    MINE_MEMORY_LIMIT,
    MINE_OUT_OF_MEMORY,
    MINE_RESULT_LIMIT,
    MINE_SIZE_LIMIT,
    MINE_WORK_LIMIT,
    MINE_BAD_CHUNK, /* packed data from another process is malformed */
    MINE_BAD_INDEX, /* the detail is its name */
    MINE_THREAD_FAILED,
    MINE_DEVICE_MISSING,
    MINE_DEVICE_FULL,
    MINE_DEVICE_FAILED,
} MineStatus;
