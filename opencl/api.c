/* The loader is never closed, since the threads of its drivers live on. */
#include "api.h"

#include <dlfcn.h>
#include <stdio.h>

struct ClFunctions cl;

#define CL_FIND(name, ...) is_complete &= (*(void **)&cl.name = dlsym(loader, "cl" #name)) != NULL;

bool cl_open_loader(char *message)
{
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    bool is_complete = loader != NULL;

    if (loader) {
        CL_FUNCTIONS(CL_FIND)
    }
    if (!is_complete)
        snprintf(message, DRIVER_MESSAGE_SIZE, "no libOpenCL.so.1 of version 1.2 or later");
    return is_complete;
}

MineStatus cl_status(char *message, const char *what, int error)
{
    snprintf(message, DRIVER_MESSAGE_SIZE, "%s gave OpenCL error %d", what, error);
    return error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_INVALID_BUFFER_SIZE
               ? MINE_DEVICE_FULL
               : MINE_DEVICE_FAILED;
}
