/* Random tables, and counting in them the slow way. */
#include "table.h"

void table_fill(Random *random, Table *table, uint32_t rows, uint32_t columns, uint32_t percent)
{
    uint32_t repeats = chance(random, 40) ? pick(random, 10, 98) : 0;

    table->rows = rows;
    table->columns = columns;
    for (uint32_t column = 0; column < columns; column++) {
        uint32_t own = chance(random, columns < 16 ? 4 : 0)
                           ? 100
                           : pick(random, percent / 2, MIN(3 * percent / 2, 98));
        uint32_t implied_by =
            column > 0 && chance(random, 15) ? pick(random, 0, column - 1) : NO_ID;

        if (implied_by != NO_ID && chance(random, 50))
            own = 0;
        for (uint32_t row = 0; row < rows; row++)
            table->cells[row][column] =
                chance(random, own) || (implied_by != NO_ID && table->cells[row][implied_by]);
    }
    for (uint32_t row = 1; row < rows; row++)
        if (chance(random, repeats))
            memcpy(table->cells[row], table->cells[pick(random, 0, row - 1)], columns);
    if (chance(random, 30))
        memset(table->cells[pick(random, 0, rows - 1)], 0, columns);
}

uint32_t table_count(const Table *table, IdSpan columns, uint32_t *rows)
{
    uint32_t count = 0;

    for (uint32_t row = 0; row < table->rows; row++) {
        uint32_t found = 0;

        while (found < columns.count && table->cells[row][columns.ids[found]])
            found++;
        if (rows)
            rows[count] = row;
        count += found == columns.count;
    }
    return count;
}

void table_add_baskets(const Table *table, IdSpan columns, const PatternQuery *query,
                       Results *results)
{
    uint32_t rows[MAX_TABLE_ROWS + 1];

    if (query->limits_overlap)
        results_add_baskets(results, (IdSpan){rows, table_count(table, columns, rows)});
}

ItemView table_baskets(Worker *owner, const Table *table)
{
    Loader loader;

    loader_init(owner, &loader, ROLE_ITEM);
    for (uint32_t column = table->columns; column-- > 0;) {
        for (uint32_t row = 0; row < table->rows; row++) {
            bool is_one = table->cells[row][column];

            if (is_one)
                loader_add(&loader, row, column, 0);
            if (column == 0 || (row + column) % 7 == 0)
                loader_add(&loader, row, is_one ? column : NO_ID, 0);
        }
    }
    return loader_finish(&loader, table->columns);
}
