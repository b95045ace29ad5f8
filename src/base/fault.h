/* Fault injection: the C tests make each allocation, thread start and device call fail in turn. */
#ifndef PG_MINE_FAULT_H
#define PG_MINE_FAULT_H

#include <stdbool.h>

typedef enum FaultSite {
    FAULT_ALLOCATION,
    FAULT_THREAD,
    FAULT_DEVICE,
    FAULT_OPENCL, /* within that driver */
} FaultSite;

#ifdef PG_MINE_FAULTS
bool fault_strikes(FaultSite site);
#else
#define fault_strikes(site) false
#endif

#endif
