/*
 * The part of OpenCL 1.2 that the driver uses. The functions come from the system's loader at run
 * time, so neither the build nor the package needs anything of OpenCL.
 */
#pragma once

#include "base/fault.h"
#include "device/driver.h"

/* A platform, device, context, queue, buffer, program, kernel or event. */
typedef struct ClObject *ClHandle;

enum {
    CL_SUCCESS = 0,
    CL_COMPLETE = 0,
    CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    CL_OUT_OF_RESOURCES = -5,
    CL_INVALID_KERNEL_NAME = -46,
    CL_INVALID_BUFFER_SIZE = -61,

    CL_DEVICE_TYPE_CPU = 1 << 1,
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_DEVICE_TYPE_ACCELERATOR = 1 << 3,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    CL_MAP_READ = 1 << 0,
    CL_MAP_WRITE = 1 << 1,

    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    CL_DEVICE_ADDRESS_BITS = 0x100D,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
    CL_DEVICE_ENDIAN_LITTLE = 0x1026,
    CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
    CL_DEVICE_NAME = 0x102B,
    CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_DEVICE_PCI_BUS_INFO_KHR = 0x410F,
};

#define CL_EVENTS uint32_t, const ClHandle *, ClHandle *
#define CL_ANSWER uint32_t, size_t, void *, size_t *

/* Name, result and parameters. A callback is a pointer here, since the driver passes none. */
#define CL_FUNCTIONS(X)                                                                            \
    X(GetPlatformIDs, int, uint32_t, ClHandle *, uint32_t *)                                       \
    X(GetPlatformInfo, int, ClHandle, CL_ANSWER)                                                   \
    X(GetDeviceIDs, int, ClHandle, uint64_t, uint32_t, ClHandle *, uint32_t *)                     \
    X(GetDeviceInfo, int, ClHandle, CL_ANSWER)                                                     \
    X(CreateContext, ClHandle, const intptr_t *, uint32_t, const ClHandle *, void *, void *,       \
      int *)                                                                                       \
    X(CreateCommandQueue, ClHandle, ClHandle, ClHandle, uint64_t, int *)                           \
    X(CreateBuffer, ClHandle, ClHandle, uint64_t, size_t, void *, int *)                           \
    X(CreateProgramWithSource, ClHandle, ClHandle, uint32_t, const char **, const size_t *, int *) \
    X(BuildProgram, int, ClHandle, uint32_t, const ClHandle *, const char *, void *, void *)       \
    X(GetProgramBuildInfo, int, ClHandle, ClHandle, CL_ANSWER)                                     \
    X(CreateKernel, ClHandle, ClHandle, const char *, int *)                                       \
    X(SetKernelArg, int, ClHandle, uint32_t, size_t, const void *)                                 \
    X(EnqueueNDRangeKernel, int, ClHandle, ClHandle, uint32_t, const size_t *, const size_t *,     \
      const size_t *, CL_EVENTS)                                                                   \
    X(EnqueueFillBuffer, int, ClHandle, ClHandle, const void *, size_t, size_t, size_t, CL_EVENTS) \
    X(EnqueueWriteBuffer, int, ClHandle, ClHandle, uint32_t, size_t, size_t, const void *,         \
      CL_EVENTS)                                                                                   \
    X(EnqueueReadBuffer, int, ClHandle, ClHandle, uint32_t, size_t, size_t, void *, CL_EVENTS)     \
    X(EnqueueMapBuffer, void *, ClHandle, ClHandle, uint32_t, uint64_t, size_t, size_t, CL_EVENTS, \
      int *)                                                                                       \
    X(EnqueueUnmapMemObject, int, ClHandle, ClHandle, void *, CL_EVENTS)                           \
    X(GetEventInfo, int, ClHandle, CL_ANSWER)                                                      \
    X(Flush, int, ClHandle)                                                                        \
    X(Finish, int, ClHandle)                                                                       \
    X(ReleaseEvent, int, ClHandle)                                                                 \
    X(ReleaseKernel, int, ClHandle)                                                                \
    X(ReleaseProgram, int, ClHandle)                                                               \
    X(ReleaseMemObject, int, ClHandle)                                                             \
    X(ReleaseCommandQueue, int, ClHandle)                                                          \
    X(ReleaseContext, int, ClHandle)

#define CL_MEMBER(name, result, ...) result (*name)(__VA_ARGS__);

/* Those of the loader, once it is open. */
extern struct ClFunctions {
    CL_FUNCTIONS(CL_MEMBER)
} cl;

/* Returns false, and says why, if there is no usable loader. */
bool cl_open_loader(char *message);

/* Explains an error in `message`. */
MineStatus cl_status(char *message, const char *what, int error);

/* These return from a function that has a `message`, if the call fails. */
#define CL_CHECK(what, error)                                                                      \
    do {                                                                                           \
        int error_ = fault_strikes(FAULT_OPENCL) ? CL_OUT_OF_RESOURCES : (error);                  \
        if (error_ != CL_SUCCESS)                                                                  \
            return cl_status(message, what, error_);                                               \
    } while (0)
#define CL_TRY(name, ...) CL_CHECK("cl" #name, cl.name(__VA_ARGS__))
#define CL_MAKE(target, name, ...)                                                                 \
    do {                                                                                           \
        int made_;                                                                                 \
        CL_CHECK("cl" #name, ((target) = cl.name(__VA_ARGS__, &made_), made_));                    \
    } while (0)

static inline void cl_release(int (*release)(ClHandle), ClHandle *object)
{
    if (*object)
        release(*object);
    *object = NULL;
}
