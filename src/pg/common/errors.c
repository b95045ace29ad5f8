/* The SQL error for each way in which a job can fail. */
#include "pg/common/errors.h"

void fail_on_damaged_index(const char *name)
{
    FAIL(ERRCODE_INDEX_CORRUPTED, "REINDEX it. Until then, calls work with pg_mine.use_index off.",
         "index \"%s\" is damaged", name);
}

void fail_as_job_did(const Job *job, const char *narrowing, const char *where,
                     const char *threshold)
{
    const char *detail = job->detail;

    switch ((MineStatus)job->status) {
    case MINE_MEMORY_LIMIT:
        if (job->quota.account_has_refused)
            FAIL(ERRCODE_OUT_OF_MEMORY,
                 psprintf("%s; or try again when mine_progress() shows fewer calls; or have a "
                          "superuser raise pg_mine.total_memory_limit.",
                          narrowing),
                 "all mining together needs more than pg_mine.total_memory_limit (%zu kB)%s",
                 job->options.account.limits[MEMORY_BYTES] / KILOBYTE, where);
        FAIL(ERRCODE_OUT_OF_MEMORY,
             psprintf("%s; or have a superuser raise pg_mine.memory_limit.", narrowing),
             "mining needs more than pg_mine.memory_limit (%zu kB)%s",
             job->options.memory_limit / KILOBYTE, where);
    case MINE_OUT_OF_MEMORY:
        FAIL(ERRCODE_OUT_OF_MEMORY, "Lower pg_mine.memory_limit to what the machine can give.",
             "the system refused memory for mining");
    case MINE_RESULT_LIMIT:
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the result has more than pg_mine.max_results (%llu) rows%s",
                       (unsigned long long)job->options.max_results, where),
                threshold ? errdetail("%s", threshold) : 0,
                errhint("%s; or raise pg_mine.max_results.", narrowing));
    case MINE_SIZE_LIMIT:
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the data is too large for pg_mine"), errdetail("%s", detail),
                errhint("Mine a part of it."));
    case MINE_WORK_LIMIT:
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("the search is too large"),
                errdetail("%s", detail), errhint("%s.", narrowing));
    case MINE_BAD_CHUNK:
        FAIL(ERRCODE_INVALID_BINARY_REPRESENTATION,
             "Check that all servers and sessions have loaded the same build of pg_mine.",
             "packed rows from another process are malformed");
    case MINE_BAD_INDEX:
        fail_on_damaged_index(detail);
    case MINE_THREAD_FAILED:
        FAIL(ERRCODE_INSUFFICIENT_RESOURCES,
             "Lower pg_mine.threads, or raise the server's limit on processes.",
             "could not start a mining thread");
    case MINE_DEVICE_MISSING:
        FAIL(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             "See mine_devices(), or set pg_mine.device to auto.", "no usable GPU: %s", detail);
    case MINE_DEVICE_FULL:
        FAIL(ERRCODE_OUT_OF_MEMORY,
             "Set pg_mine.device to auto, or have a superuser raise pg_mine.gpu_memory_limit.",
             "not enough GPU memory: %s", detail);
    case MINE_DEVICE_FAILED:
        FAIL(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             "Reconnect to use the GPU again, or set pg_mine.device to auto.", "the GPU failed: %s",
             detail);
    default:
        elog(ERROR, "mining ended with status %d", (int)job->status);
    }
}
