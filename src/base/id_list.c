/* Passes over lists of ids. */
#include "base/id_list.h"

uint32_t *list_cursors(Worker *worker, const uint32_t *lengths, size_t count)
{
    uint32_t *cursors = NEW(worker, uint32_t, count + 2);

    cursors[0] = cursors[1] = 0;
    for (size_t i = 0; i < count; i++)
        cursors[i + 2] = cursors[i + 1] + lengths[i];
    return cursors;
}

void replace_ids(Worker *worker, IdList *const *lists, size_t count, const uint32_t *new_ids)
{
    for (size_t index = 0; new_ids && index < count; index++) {
        IdList *list = lists[index];

        for (uint32_t i = 0; i < list->length; i++)
            list->ids[i] = list->ids[i] == NO_ID ? NO_ID : new_ids[list->ids[i]];
        job_tick(worker, list->length + 5);
    }
}
