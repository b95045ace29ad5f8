/* Lists of ids: baskets, sequences and the rows of a matrix. */
#ifndef PG_MINE_ID_LIST_H
#define PG_MINE_ID_LIST_H

#include "base/arena.h"

/* A counted list: ids[0] to ids[length - 1]. */
typedef struct IdList {
    uint32_t length;
    uint32_t ids[];
} IdList;

static inline IdList *id_list_new(Worker *worker, Arena *arena, size_t length)
{
    IdList *list = arena_push(worker, arena, sizeof(IdList) + length * sizeof(uint32_t));

    list->length = (uint32_t)length;
    return list;
}

/* Replaces each id but NO_ID by new_ids[id], unless `new_ids` is NULL. */
void replace_ids(Worker *worker, IdList *const *lists, size_t count, const uint32_t *new_ids);

/*
 * For lists of the given lengths that will lie end to end. Entry i + 1 is where list i's next
 * element goes; once all are filled, entry i is where list i starts.
 */
uint32_t *list_cursors(Worker *worker, const uint32_t *lengths, size_t count);

#endif
