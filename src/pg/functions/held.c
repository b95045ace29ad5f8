/* A list of this backend's held shards, which the end of a transaction sweeps. */
#include "pg/functions/held.h"

#include "access/xact.h"

static Held *all_held;

/* These exist while anything is held. */
static Slot *shared_slot;
static Account shared_account;
static Quota shared_quota;

void held_free(Held *held)
{
    Held **link = &all_held;

    while (*link != held)
        link = &(*link)->next;
    *link = held->next;
    call_drop(&held->call);
    MemoryContextDelete(held->call.context);
    if (!all_held) {
        quota_destroy(&shared_quota);
        slot_end(shared_slot);
    }
}

static void free_from_level(int nesting)
{
    for (Held *held = all_held, *next; held; held = next) {
        next = held->next;
        if (held->nesting >= nesting)
            held_free(held);
    }
}

static void on_transaction_event(XactEvent event, void *unused)
{
    free_from_level(0);
}

static void on_subtransaction_event(SubXactEvent event, SubTransactionId own,
                                    SubTransactionId parent, void *unused)
{
    if (event == SUBXACT_EVENT_ABORT_SUB)
        free_from_level(GetCurrentTransactionNestLevel());
    for (Held *held = all_held; held && event == SUBXACT_EVENT_COMMIT_SUB; held = held->next)
        held->nesting = Min(held->nesting, GetCurrentTransactionNestLevel() - 1);
}

Held *held_create(HeldName name)
{
    static bool has_callbacks = false;
    JobOptions options = current_job_options();

    if (!has_callbacks) {
        RegisterXactCallback(on_transaction_event, NULL);
        RegisterSubXactCallback(on_subtransaction_event, NULL);
        has_callbacks = true;
    }

    MemoryContext context =
        AllocSetContextCreate(TopTransactionContext, "pg_mine shard", ALLOCSET_DEFAULT_SIZES);
    Held *held = MemoryContextAllocZero(context, sizeof *held);
    held->name = name;
    held->nesting = GetCurrentTransactionNestLevel();
    held->call.context = context;
    held->call.scratch = AllocSetContextCreate(context, "pg_mine value", ALLOCSET_DEFAULT_SIZES);
    if (!all_held) {
        shared_slot = slot_begin("mine_shard");
        quota_init(&shared_quota, 0, NULL, &shared_account);
    }
    shared_account = options.account;
    shared_account.holdings = &shared_slot->holdings;
    shared_quota.limit = Max(options.memory_limit, shared_quota.used);
    held->next = all_held;
    all_held = held;
    call_hold(&held->call, &options, &shared_quota, slot_share(shared_slot));
    return held;
}

Held *held_find(HeldName name)
{
    Held *held = all_held;

    while (held && (!held->call.owner || memcmp(&held->name, &name, sizeof name) != 0))
        held = held->next;
    return held;
}
