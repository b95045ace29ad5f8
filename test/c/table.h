/* A random table of ones and zeros: baskets by items, or rows by columns. */
#pragma once

#include "harness.h"
#include "mining/itemsets/itemsets.h"

#define MAX_TABLE_ROWS MAX_CASE_LISTS
#define MAX_TABLE_COLUMNS 260

typedef struct Table {
    uint32_t rows;
    uint32_t columns;
    bool cells[MAX_TABLE_ROWS][MAX_TABLE_COLUMNS];
} Table;

/* Has equal rows, empty rows, and columns that copy, imply or fill others. */
void table_fill(Random *random, Table *table, uint32_t rows, uint32_t columns, uint32_t percent);

/* Lists the rows that have all of `columns`, if `rows` is not NULL, and counts them. */
uint32_t table_count(const Table *table, IdSpan columns, uint32_t *rows);

/* Gives the last result the rows that have these columns, if the query needs them. */
void table_add_baskets(const Table *table, IdSpan columns, const PatternQuery *query,
                       Results *results);

/* Ids differ from items and come twice at times, as from a reader. */
ItemView table_baskets(Worker *owner, const Table *table);
