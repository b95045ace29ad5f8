/*
 * The column that group_col, label_col or value_col names. It is set aside before the shape is
 * read, and comes back as an id for each entry. A function has at most one of the three.
 */
#ifndef PG_MINE_ASIDE_H
#define PG_MINE_ASIDE_H

#include "pg/input/reader.h"

extern const Parameter group_col_parameter, label_col_parameter;

/* Fails if the function needs a group or a label and has none. */
Aside aside_find(Arguments arguments, Source *source);

static inline bool aside_is_group(const Aside *aside)
{
    return aside->parameter == &group_col_parameter;
}

/*
 * Reads the source with the aside, for which the request must have room. The Dataset lacks it, and
 * each of its lists lies within one group.
 */
void read_with_aside(Call *call, const Source *source, ReadRequest request, Aside aside,
                     Input *input);

#endif
