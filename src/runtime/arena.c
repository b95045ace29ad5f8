/* The chunks behind an arena. They double in size, so small calls stay small. */
#include "runtime/arena.h"

#define FIRST_CHUNK (16 * KILOBYTE)
#define LARGEST_CHUNK (32 * MEGABYTE)

struct ArenaChunk {
    ArenaChunk *next;
    size_t size;
    char memory[];
};

static void free_chunks(Worker *worker, ArenaChunk **link)
{
    while (*link) {
        ArenaChunk *chunk = *link;

        *link = chunk->next;
        job_free(worker, chunk);
    }
}

void arena_advance(Worker *worker, Arena *arena, size_t bytes)
{
    ArenaChunk **link = arena->chunk ? &arena->chunk->next : &arena->first;

    if (*link && (*link)->size < bytes)
        free_chunks(worker, link);
    if (!*link) {
        size_t share = job_room(worker) / 16 / (size_t)worker->job->threads;
        size_t doubled = arena->chunk ? 2 * arena->chunk->size : FIRST_CHUNK;
        size_t size = MAX(bytes, MIN(doubled, CLAMP(share, FIRST_CHUNK, LARGEST_CHUNK)));

        *link = job_alloc(worker, sizeof(ArenaChunk) + size, 1);
        **link = (ArenaChunk){NULL, size};
    }
    arena->chunk = *link;
    arena->top = arena->chunk->memory;
    arena->left = arena->chunk->size;
}

uint64_t *arena_push_zeroed_words(Worker *worker, Arena *arena, size_t words)
{
    uint64_t *memory = arena_push_words(worker, arena, words);

    for (size_t done = 0; done < words; done += MEGABYTE) {
        size_t piece = MIN(words - done, MEGABYTE);

        memset(memory + done, 0, piece * sizeof *memory);
        job_tick(worker, piece);
    }
    return memory;
}

void arena_free(Worker *worker, Arena *arena)
{
    free_chunks(worker, &arena->first);
    *arena = (Arena){0};
}
