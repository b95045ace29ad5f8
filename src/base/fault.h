/* Fault injection: the C tests make each allocation, thread start and device call fail in turn. */
#pragma once

#include <stdbool.h>

typedef enum FaultSite {
    FAULT_ALLOCATION,
    FAULT_THREAD,
    FAULT_DEVICE,
    FAULT_OPENCL, /* within that driver */
} FaultSite;

/* Only the tests define this, so they can share their objects with a module that has assertions. */
#ifndef NDEBUG
bool is_fault_due(FaultSite site) __attribute__((weak));
#define fault_strikes(site) (is_fault_due && is_fault_due(site))
#else
#define fault_strikes(site) false
#endif
