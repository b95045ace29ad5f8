/* The loader is never closed, since the threads of its drivers live on. */
#include "api.h"

#include <dlfcn.h>
#include <glob.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct ClFunctions cl;

#define CL_FIND(name, ...) is_complete &= (*(void **)&cl.name = dlsym(loader, "cl" #name)) != NULL;

/* A deeply bound library would not get such a malloc, and would free what that has allocated. */
static bool has_foreign_malloc(void)
{
    return dlsym(RTLD_DEFAULT, "malloc") != dlsym(dlopen(LIBC_SO, RTLD_NOW), "malloc");
}

/*
 * The server's JIT puts its LLVM among the global symbols. A driver with another version of LLVM
 * would bind to parts of that, and crash. So the drivers are opened here before the loader opens
 * them, with all symbols bound at once and to their own libraries first.
 */
static void open_drivers(int binding)
{
    char text[PATH_MAX];
    glob_t files;

    snprintf(text, sizeof text, "%s", getenv("OCL_ICD_FILENAMES") ?: "");
    for (char *rest = text, *name; (name = strtok_r(rest, ":", &rest));)
        dlopen(name, RTLD_NOW | RTLD_LOCAL | binding);
    snprintf(text, sizeof text, "%s/*.icd", getenv("OCL_ICD_VENDORS") ?: "/etc/OpenCL/vendors");
    if (glob(text, 0, NULL, &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "re");

        if (file && fgets(text, sizeof text, file)) {
            text[strcspn(text, "\r\n")] = '\0';
            dlopen(text, RTLD_NOW | RTLD_LOCAL | binding);
        }
        if (file)
            fclose(file);
    }
    globfree(&files);
}

bool cl_open_loader(char *message)
{
    if (has_foreign_malloc() && dlsym(RTLD_DEFAULT, "LLVMContextCreate")) {
        snprintf(message, DRIVER_MESSAGE_SIZE,
                 "with a preloaded malloc, OpenCL cannot follow the JIT; reconnect with jit = off");
        return false;
    }
    open_drivers(has_foreign_malloc() ? 0 : RTLD_DEEPBIND);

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
