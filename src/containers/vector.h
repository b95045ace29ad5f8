/* Growable arrays in a job's budget. A zeroed vector is empty. */
#pragma once

#include "runtime/job.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *data;                                                                                \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

typedef VECTOR(uint32_t) IdVector;
typedef VECTOR(uint64_t) WordVector;
typedef VECTOR(char) ByteVector;

static inline void *vector_grown(Worker *worker, void *data, size_t *capacity, size_t needed,
                                 size_t size)
{
    if (RARELY(needed > *capacity || !data)) {
        size_t grown = MAX(MAX(needed, 16), *capacity * 2);

        data = job_resize(worker, data, grown, size);
        *capacity = grown;
    }
    return data;
}

/* Makes room for `needed` elements in all, and returns the first. */
#define VECTOR_RESERVE(worker, vector, needed)                                                     \
    ((vector)->data = vector_grown(worker, (vector)->data, &(vector)->capacity, needed,            \
                                   sizeof *(vector)->data))

/* Adds `more` unset elements, and returns the first of them. `more` is evaluated repeatedly. */
#define VECTOR_EXTEND(worker, vector, more)                                                        \
    (VECTOR_RESERVE(worker, vector, (vector)->count + (more)), (vector)->count += (more),          \
     (vector)->data + ((vector)->count - (more)))

#define VECTOR_PUSH(worker, vector, ...)                                                           \
    do {                                                                                           \
        __typeof__(*(vector)->data) pushed_ = (__VA_ARGS__);                                       \
        *VECTOR_EXTEND(worker, vector, 1) = pushed_;                                               \
    } while (0)
