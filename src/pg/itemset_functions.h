/* The rows of frequent_itemsets, which itemset_support returns too. */
#ifndef PG_MINE_ITEMSET_FUNCTIONS_H
#define PG_MINE_ITEMSET_FUNCTIONS_H

#include "pg/call.h"

#define ITEMSET_COLUMNS "ailfl"

void write_itemset(Worker *worker, void *call, const uint32_t *items, uint32_t length,
                   uint32_t count);
void render_itemset(Results *results, Row *row, Datum *values, bool *nulls);

#endif
