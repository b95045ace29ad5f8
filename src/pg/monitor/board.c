/* The ledger's lock also guards the beginning and the end of a posting. */
#include "pg/monitor/board.h"

#include "utils/backend_status.h"
#include "utils/timestamp.h"

#define POSTINGS_PER_BACKEND 8

typedef struct Board {
    Ledger ledger;
    Posting postings[FLEXIBLE_ARRAY_MEMBER];
} Board;

const char *const phase_names[] = {"reading", "mining", "writing", "waiting"};

static Board *board;
static uint32 cpu_event, gpu_event;

static size_t posting_count(void)
{
    return (size_t)MaxBackends * POSTINGS_PER_BACKEND;
}

static void init_board(void *memory)
{
    Board *fresh = memory;

    ledger_init(&fresh->ledger);
    memset(fresh->postings, 0, posting_count() * sizeof(Posting));
}

Ledger *board_ledger(void)
{
    if (!board) {
        cpu_event = wait_event_named("PgMineCpu");
        gpu_event = wait_event_named("PgMineGpu");
        board = attach_named_segment("pg_mine 0.2",
                                     offsetof(Board, postings) + posting_count() * sizeof(Posting),
                                     init_board);
    }
    return &board->ledger;
}

Posting *posting_begin(const char *function)
{
    Ledger *ledger = board_ledger();
    Posting *posting = &board->postings[(size_t)backend_number() * POSTINGS_PER_BACKEND];
    TimestampTz now = GetCurrentTimestamp();

    for (int left = POSTINGS_PER_BACKEND - 1; left > 0 && posting->calls > 0; left--)
        posting++;
    lock_take(&ledger->lock);
    if (posting->calls == 0) {
        *posting = (Posting){.pid = MyProcPid, .role = MyBEEntry->st_userid, .started_at = now};
        strlcpy(posting->function, function, sizeof posting->function);
    }
    posting->calls++;
    lock_release(&ledger->lock);
    return posting;
}

Posting *posting_share(Posting *posting)
{
    lock_take(&board->ledger.lock);
    posting->calls++;
    lock_release(&board->ledger.lock);
    return posting;
}

void posting_end(Posting *posting)
{
    lock_take(&board->ledger.lock);
    posting->calls--;
    lock_release(&board->ledger.lock);
    pgstat_report_wait_end();
}

/* Each wait of the server's own clears the event, so it is reported anew every time. */
void posting_update(Posting *posting, Progress progress)
{
    posting->progress = progress;
    if (progress.phase == MINING)
        pgstat_report_wait_start(progress.is_on_gpu ? gpu_event : cpu_event);
    else
        pgstat_report_wait_end();
}

Posting *board_read(int *count)
{
    Ledger *ledger = board_ledger();
    char *memory = palloc_extended((posting_count() + 1) * sizeof(Posting), MCXT_ALLOC_HUGE);
    Posting *copies = (Posting *)(memory + (-(uintptr_t)memory & (CACHE_LINE - 1)));

    *count = 0;
    lock_take(&ledger->lock);
    for (size_t i = 0; i < posting_count(); i++)
        if (board->postings[i].calls > 0)
            copies[(*count)++] = board->postings[i];
    lock_release(&ledger->lock);
    return copies;
}
