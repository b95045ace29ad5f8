/* The ledger's lock also guards the beginning and the end of a slot. */
#include "pg/monitor/slots.h"

#include "utils/backend_status.h"
#include "utils/timestamp.h"

#define SLOTS_PER_BACKEND 8

/*
 * After an update, sessions with the old module and with the new one share the table. So its name
 * has the version that began its layout, and must change whenever the layout does.
 */
#define SLOT_TABLE_NAME "pg_mine 0.2"

typedef struct SlotTable {
    Ledger ledger;
    Slot slots[FLEXIBLE_ARRAY_MEMBER];
} SlotTable;

const char *const phase_names[] = {"reading", "mining", "writing", "waiting"};

static SlotTable *slot_table;
static uint32 cpu_event, gpu_event;

static size_t slot_count(void)
{
    return (size_t)MaxBackends * SLOTS_PER_BACKEND;
}

static void init_slot_table(void *memory)
{
    SlotTable *fresh = memory;

    ledger_init(&fresh->ledger);
    memset(fresh->slots, 0, slot_count() * sizeof(Slot));
}

Ledger *shared_ledger(void)
{
    if (!slot_table) {
        cpu_event = wait_event_named("PgMineCpu");
        gpu_event = wait_event_named("PgMineGpu");
        slot_table = attach_named_segment(SLOT_TABLE_NAME,
                                          offsetof(SlotTable, slots) + slot_count() * sizeof(Slot),
                                          init_slot_table);
    }
    return &slot_table->ledger;
}

Slot *slot_begin(const char *function)
{
    Ledger *ledger = shared_ledger();
    Slot *slot = &slot_table->slots[(size_t)backend_number() * SLOTS_PER_BACKEND];
    TimestampTz now = GetCurrentTimestamp();

    for (int left = SLOTS_PER_BACKEND - 1; left > 0 && slot->calls > 0; left--)
        slot++;
    lock_take(&ledger->lock);
    if (slot->calls == 0) {
        *slot = (Slot){.pid = MyProcPid, .role = MyBEEntry->st_userid, .started_at = now};
        strlcpy(slot->function, function, sizeof slot->function);
    }
    slot->calls++;
    lock_release(&ledger->lock);
    return slot;
}

Slot *slot_share(Slot *slot)
{
    lock_take(&slot_table->ledger.lock);
    slot->calls++;
    lock_release(&slot_table->ledger.lock);
    return slot;
}

void slot_end(Slot *slot)
{
    lock_take(&slot_table->ledger.lock);
    slot->calls--;
    lock_release(&slot_table->ledger.lock);
    pgstat_report_wait_end();
}

/* Each wait of the server's own clears the event, so it is reported anew every time. */
void slot_update(Slot *slot, Progress progress)
{
    slot->progress = progress;
    if (progress.phase == MINING)
        pgstat_report_wait_start(progress.is_on_gpu ? gpu_event : cpu_event);
    else
        pgstat_report_wait_end();
}

Slot *slots_read(int *count)
{
    Ledger *ledger = shared_ledger();
    char *memory = palloc_extended((slot_count() + 1) * sizeof(Slot), MCXT_ALLOC_HUGE);
    Slot *copies = (Slot *)(memory + (-(uintptr_t)memory & (CACHE_LINE - 1)));

    *count = 0;
    lock_take(&ledger->lock);
    for (size_t i = 0; i < slot_count(); i++)
        if (slot_table->slots[i].calls > 0)
            copies[(*count)++] = slot_table->slots[i];
    lock_release(&ledger->lock);
    return copies;
}
