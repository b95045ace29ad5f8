/* Random tables, and counting in them the slow way. */
#include "table.h"

#include "base/id_counts.h"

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

uint32_t table_count(const Table *table, IdSet columns, uint32_t *rows)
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

Baskets table_baskets(Worker *owner, const Table *table)
{
    uint32_t *item_of_id = NEW(owner, uint32_t, table->columns);
    uint32_t *counts = NEW(owner, uint32_t, table->columns);
    IdList **lists = NEW(owner, IdList *, table->rows);
    Partitions partitions;

    partitions_init(owner, &partitions, false);
    for (uint32_t id = 0; id < table->columns; id++) {
        item_of_id[id] = table->columns - 1 - id;
        for (uint32_t row = 0; row < table->rows; row++) {
            bool is_one = table->cells[row][item_of_id[id]];

            if (is_one)
                partitions_add(owner, &partitions, row, id, 0);
            if (id == 0 || (row + id) % 7 == 0)
                partitions_add(owner, &partitions, row, is_one ? id : NO_ID, 0);
        }
    }

    Groups groups = group_rows(owner, &partitions, true);
    const uint32_t *id_counts = count_ids(owner, groups.values, groups.count, table->columns, true);
    for (size_t group = 0; group < groups.count; group++)
        lists[groups.keys[group]] = groups.values[group];
    for (uint32_t id = 0; id < table->columns; id++)
        counts[item_of_id[id]] = id_counts[id];
    return (Baskets){groups.count, lists, table->columns, item_of_id, table->columns, counts};
}
