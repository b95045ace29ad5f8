/* Reads a call's source as baskets. */
#ifndef PG_MINE_BASKETS_H
#define PG_MINE_BASKETS_H

#include "pg/reader.h"
#include "pg/thresholds.h"

typedef struct BasketInput {
    Call *call;
    Reader reader;
    Items items;
    Baskets baskets;
} BasketInput;

/* The first half of read_baskets, after which the caller may add items of its own. */
void read_basket_rows(Call *call, BasketInput *input);

/* Ends the call's reading. Returns false if there can be no result. */
bool read_baskets(Call *call, Thresholds *thresholds, BasketInput *input);

#endif
