/* Included first wherever PostgreSQL is used. It holds all differences between versions. */
#pragma once

#include "postgres.h"

#if PG_VERSION_NUM < 150000
#error "pg_mine needs PostgreSQL 15 or later"
#endif

#ifndef USE_FLOAT8_BYVAL
#error "pg_mine needs a 64-bit server"
#endif

/* Version 16 moved the varlena macros out of postgres.h. */
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "fmgr.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "storage/dsm.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc_tables.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM >= 170000
#include "storage/dsm_registry.h"
#endif

/* Version 18 split this header. */
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#else
#include "commands/explain.h"
#endif

/* Version 16 merged the checks of rights on objects. */
static inline bool may_execute(Oid function)
{
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
#else
    return pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

/* A Var for each column. `names` may be NULL. Version 18 added an argument for RETURNING OLD. */
static inline List *range_table_columns(RangeTblEntry *entry, int index, List **names)
{
    List *columns;

#if PG_VERSION_NUM >= 180000
    expandRTE(entry, index, 0, VAR_RETURNING_DEFAULT, -1, false, names, &columns);
#else
    expandRTE(entry, index, 0, -1, false, names, &columns);
#endif
    return columns;
}

/*
 * Adds a relation that one query reads to the range table of another, with the rights that it
 * needs. Version 16 moved those to a list of their own.
 */
static inline void append_checked_relation(Query *to, const RangeTblEntry *entry, const Query *from)
{
    RangeTblEntry *copy = makeNode(RangeTblEntry);

    copy->rtekind = RTE_RELATION;
    copy->relid = entry->relid;
    copy->relkind = entry->relkind;
    copy->rellockmode = entry->rellockmode;
    copy->eref = copyObjectImpl(entry->eref);
#if PG_VERSION_NUM >= 160000
    if (entry->perminfoindex > 0) {
        to->rteperminfos =
            lappend(to->rteperminfos,
                    copyObjectImpl(list_nth(from->rteperminfos, (int)entry->perminfoindex - 1)));
        copy->perminfoindex = list_length(to->rteperminfos);
    }
#else
    copy->requiredPerms = entry->requiredPerms;
    copy->checkAsUser = entry->checkAsUser;
    copy->selectedCols = bms_copy(entry->selectedCols);
#endif
    to->rtable = lappend(to->rtable, copy);
}

/* Runs a started query to its end, with workers if it has any. Version 18 dropped an argument. */
static inline void run_to_end(QueryDesc *query)
{
#if PG_VERSION_NUM >= 180000
    ExecutorRun(query, ForwardScanDirection, 0);
#else
    ExecutorRun(query, ForwardScanDirection, 0, true);
#endif
}

/* Notices a cancel, and sleeps if a vacuum has used up its budget. Version 18 added an argument. */
static inline void delay_vacuum(void)
{
#if PG_VERSION_NUM >= 180000
    vacuum_delay_point(false);
#else
    vacuum_delay_point();
#endif
}

/* Version 17 added infinite intervals. */
static inline bool is_infinite_interval(const Interval *interval)
{
#if PG_VERSION_NUM >= 170000
    return INTERVAL_NOT_FINITE(interval);
#else
    return false;
#endif
}

/* A setting or its placeholder, or NULL. Version 16 began to export the look-up. */
static inline const struct config_generic *find_setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
    return find_option(name, false, true, ERROR);
#else
    for (int i = 0; i < GetNumConfigOptions(); i++)
        if (pg_strcasecmp(get_guc_variables()[i]->name, name) == 0)
            return get_guc_variables()[i];
    return NULL;
#endif
}

/* Below MaxBackends. Version 17 renamed it. */
static inline int backend_number(void)
{
#if PG_VERSION_NUM >= 170000
    return MyProcNumber;
#else
    return MyProc->pgprocno;
#endif
}

/* Before version 17, all extensions share one wait event. */
static inline uint32 wait_event_named(const char *name)
{
#if PG_VERSION_NUM >= 170000
    return WaitEventExtensionNew(name);
#else
    return PG_WAIT_EXTENSION;
#endif
}

/*
 * Memory that all backends share until the server stops, with no preload. Before version 17, its
 * handle lies in the slack that the server leaves in its main shared memory.
 */
static inline void *attach_named_segment(const char *name, size_t size, void (*init)(void *))
{
    bool found;

#if PG_VERSION_NUM >= 170000
    return GetNamedDSMSegment(name, size, init, &found);
#else
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);

    dsm_handle *handle = ShmemInitStruct(name, sizeof *handle, &found);
    if (!found)
        *handle = DSM_HANDLE_INVALID;

    dsm_segment *segment =
        *handle == DSM_HANDLE_INVALID ? dsm_create(size, 0) : dsm_attach(*handle);
    if (*handle == DSM_HANDLE_INVALID) {
        init(dsm_segment_address(segment));
        dsm_pin_segment(segment);
        *handle = dsm_segment_handle(segment);
    }
    dsm_pin_mapping(segment);
    LWLockRelease(AddinShmemInitLock);
    return dsm_segment_address(segment);
#endif
}

/* Version 16 began to declare this in fmgr.h. */
#if PG_VERSION_NUM < 160000
extern PGDLLEXPORT void _PG_init(void);
#endif
