/* One thread's stack-like allocator. Memory never moves, and is reused after a release. */
#pragma once

#include "runtime/job.h"

typedef struct ArenaChunk ArenaChunk;

/* A zeroed arena is empty. */
typedef struct Arena {
    ArenaChunk *first;
    ArenaChunk *chunk;
    char *top;
    size_t left;
} Arena;

typedef struct ArenaMark {
    ArenaChunk *chunk;
    char *top;
    size_t left;
} ArenaMark;

/* Moves on to a chunk with room for `bytes`. */
void arena_advance(Worker *worker, Arena *arena, size_t bytes);
uint64_t *arena_push_zeroed_words(Worker *worker, Arena *arena, size_t words);
void arena_free(Worker *worker, Arena *arena);

static inline void *arena_push(Worker *worker, Arena *arena, size_t bytes)
{
    bytes = round_up(bytes, sizeof(uint64_t));
    if (RARELY(bytes >= arena->left))
        arena_advance(worker, arena, bytes);

    char *memory = arena->top;
    arena->top += bytes;
    arena->left -= bytes;
    return memory;
}

#define ARENA_NEW(worker, arena, type, count)                                                      \
    ((type *)arena_push(worker, arena, (size_t)(count) * sizeof(type)))

/* Bitmaps start on a cache line, so that no vector load straddles two. */
static inline uint64_t *arena_push_words(Worker *worker, Arena *arena, size_t words)
{
    char *memory = arena_push(worker, arena, words * sizeof(uint64_t) + CACHE_LINE);

    return (uint64_t *)(memory + (-(uintptr_t)memory & (CACHE_LINE - 1)));
}

/* arena_release drops all that was pushed since the mark. A zeroed mark drops everything. */
static inline ArenaMark arena_mark(const Arena *arena)
{
    return (ArenaMark){arena->chunk, arena->top, arena->left};
}

static inline void arena_release(Arena *arena, ArenaMark mark)
{
    arena->chunk = mark.chunk;
    arena->top = mark.top;
    arena->left = mark.left;
}
