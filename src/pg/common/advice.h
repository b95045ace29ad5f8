/* Notices of likely mistakes. They change no row, and a statement gets each kind once. */
#pragma once

#include "pg/common/compat.h"

typedef enum Advice {
    UNSPLIT_BASKETS,
    EMPTY_ITEM,
    ZEROS_AS_ITEMS,
    UNKNOWN_ITEM,
    UNKNOWN_LABEL,
    HIGH_THRESHOLD, /* it is left out after any of those above, which may be its cause */
    IGNORED_RANKING,
} Advice;

/* Whether it would be given now. Ask this before any costly look at the data. */
bool advice_is_due(Advice advice);

/* The message names the cause, and the hint the cure. */
void advise(Advice advice, const char *message, const char *hint);

/* A user's text in double quotes, and cut short if it is long. */
char *cited(const char *text);
