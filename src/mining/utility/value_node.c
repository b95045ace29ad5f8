/* Dropping a column lowers the bounds of the others, so that is repeated while it drops many. */
#include "mining/utility/value_node.h"

#include "containers/sort.h"

/* Rows are narrowed again as long as more than 1 column in this many fails. */
#define REPEATS_FROM_SHARE 16
#define MERGED_FROM_ROWS 8

/* The most that the itemset can be worth in a row, if it gains up to `room` items. */
static inline int64_t row_bound(int64_t own, int64_t gain, int64_t largest, uint32_t room)
{
    int64_t most;

    if (!__builtin_mul_overflow(largest, room, &most))
        gain = MIN(gain, most);
    return MAX(own + gain, 0);
}

void value_node_project(Worker *worker, Arena *arena, const ValueNode *parent,
                        const Extension *child, ValueNode *node)
{
    node->rows = ARENA_NEW(worker, arena, ValueRow, child->end_place - child->first_place);
    for (size_t i = child->first_place; i < child->end_place; i++) {
        ValuePlace place = parent->places[i];
        const ValueRow *row = &parent->rows[place.row];
        uint32_t next = place.at + 1;

        node->rows[node->row_count++] = (ValueRow){row->columns + next,
                                                   row->values + next,
                                                   row->length - next,
                                                   row->weight,
                                                   row->own + row->values[place.at],
                                                   place.gain,
                                                   row->largest};
        job_tick(worker, 10);
    }
}

/*
 * Adds each row's bound and weight to its columns, and returns how many columns it met. The sum of
 * the bounds is the most that any itemset below the node with that column can be worth.
 */
static uint32_t tally_columns(Worker *worker, ValueScratch *scratch, uint32_t room,
                              const ValueNode *node)
{
    ColumnTally *restrict tallies = scratch->tallies;
    uint32_t *restrict touched = scratch->touched;
    uint32_t count = 0;

    for (const ValueRow *row = node->rows; row < node->rows + node->row_count; row++) {
        int64_t worth = row_bound(row->own, row->gain, row->largest, room);

        for (uint32_t i = 0; i < row->length; i++) {
            ColumnTally *tally = &tallies[row->columns[i]];

            /* Written always and kept only if new, as a branch here would be unpredictable. */
            touched[count] = row->columns[i];
            count += tally->count == 0;
            tally->worth += worth;
            tally->count += row->weight;
        }
        job_tick(worker, 2 * (size_t)row->length + 5);
    }
    return count;
}

/* Gives a place to each of the touched columns that meets the needs, and clears the others. */
static uint32_t choose_columns(ValueScratch *scratch, ValueNeeds needs, uint32_t count)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < count; i++) {
        uint32_t column = scratch->touched[i];
        ColumnTally *tally = &scratch->tallies[column];
        bool stays = tally->worth >= needs.value && tally->count >= needs.count;

        scratch->touched[kept] = column;
        kept += stays;
        *tally = (ColumnTally){0, stays ? tally->count : 0, stays ? kept : 0};
    }
    return kept;
}

/* Writes the entries that have a place to `out`, which may be where they are, and tallies anew. */
static void narrow_rows(Worker *worker, ValueScratch *scratch, uint32_t room, ValueRow out,
                        ValueNode *node)
{
    ColumnTally *restrict tallies = scratch->tallies;
    uint32_t kept = 0;

    for (uint32_t index = 0; index < node->row_count; index++) {
        ValueRow from = node->rows[index];
        ValueRow row = {out.columns, out.values, 0, from.weight, from.own};

        for (uint32_t i = 0; i < from.length; i++) {
            uint32_t column = from.columns[i];

            row.values[row.length] = from.values[i];
            row.columns[row.length] = column;
            row.length += tallies[column].place > 0;
        }
        for (uint32_t i = 0; i < row.length; i++) {
            row.gain += MAX(row.values[i], 0);
            row.largest = MAX(row.values[i], row.largest);
        }

        int64_t worth = row_bound(row.own, row.gain, row.largest, room);
        for (uint32_t i = 0; i < row.length; i++)
            tallies[row.columns[i]].worth += worth;
        out.columns += row.length;
        out.values += row.length;
        node->rows[kept] = row;
        kept += row.length > 0;
        job_tick(worker, 4 * (size_t)from.length + 10);
    }
    node->row_count = kept;
}

/* Room for the kept entries. Both their counts and the rows' lengths bound how many they are. */
static ValueRow room_for_entries(Worker *worker, Arena *arena, const ValueScratch *scratch,
                                 uint32_t columns, const ValueNode *node)
{
    size_t weighted = 1;
    size_t all = 1;

    for (uint32_t i = 0; i < columns; i++)
        weighted += scratch->tallies[scratch->touched[i]].count;
    for (uint32_t i = 0; i < node->row_count; i++)
        all += node->rows[i].length;

    uint32_t *room = ARENA_NEW(worker, arena, uint32_t, MIN(weighted, all));
    return (ValueRow){room, ARENA_NEW(worker, arena, int64_t, MIN(weighted, all))};
}

/* Merges a row into one with the same columns. */
static void add_row(ValueRow *to, const ValueRow *row)
{
    to->weight += row->weight;
    to->own += row->own;
    to->gain = to->largest = 0;
    for (uint32_t i = 0; i < row->length; i++) {
        to->values[i] += row->values[i];
        to->gain += MAX(to->values[i], 0);
        to->largest = MAX(to->values[i], to->largest);
    }
}

/*
 * Rows with the same columns behave alike below the node, so they are added into one. The columns
 * must be so few that a row is one word, which is then its key in a hash table.
 */
static void merge_rows(Worker *worker, Arena *arena, const ColumnTally *tallies, uint32_t columns,
                       ValueNode *node)
{
    ArenaMark mark = arena_mark(arena);
    size_t size = 2 * power_of_two_from(MIN(node->row_count, 1ULL << MIN(columns, 32)));
    Keyed *slots = memset(ARENA_NEW(worker, arena, Keyed, size), 0, size * sizeof *slots);
    uint32_t kept = 0;

    for (const ValueRow *row = node->rows; row < node->rows + node->row_count; row++) {
        uint64_t word = 0;

        for (uint32_t i = 0; i < row->length; i++)
            word |= 1ULL << (tallies[row->columns[i]].place - 1);

        size_t at = hash_word(word) & (size - 1);
        while (slots[at].key != 0 && slots[at].key != word)
            at = (at + 1) & (size - 1);
        if (slots[at].key == word) {
            add_row(&node->rows[slots[at].value], row);
        } else {
            slots[at] = (Keyed){word, kept};
            node->rows[kept++] = *row;
        }
        job_tick(worker, 3 * (size_t)row->length + 20);
    }
    node->row_count = kept;
    arena_release(arena, mark);
}

/*
 * Gives each extension its exact value, and a bound for the itemsets below it. Rows are read
 * backwards, so that `gain` is what the later columns could add. Meanwhile `end_place` counts the
 * rows that go on after the column.
 */
static void sum_extensions(Worker *worker, const ColumnTally *tallies, uint32_t room,
                           ValueNode *node)
{
    for (const ValueRow *row = node->rows; row < node->rows + node->row_count; row++) {
        int64_t gain = 0;

        for (uint32_t i = row->length; i-- > 0; gain += MAX(row->values[i], 0)) {
            Extension *extension = &node->extensions[tallies[row->columns[i]].place - 1];
            int64_t value = row->own + row->values[i];
            bool goes_on = i + 1 < row->length;

            extension->value += value;
            extension->bound += goes_on * row_bound(value, gain, row->largest, room - 1);
            extension->end_place += goes_on;
        }
        job_tick(worker, 3 * (size_t)row->length + 5);
    }
}

void value_node_count(Worker *worker, Arena *arena, ValueScratch *scratch, ValueNeeds needs,
                      bool owns_entries, ValueNode *node)
{
    uint32_t count =
        choose_columns(scratch, needs, tally_columns(worker, scratch, needs.room, node));

    if (count == 0)
        return;

    ValueRow out =
        owns_entries ? node->rows[0] : room_for_entries(worker, arena, scratch, count, node);
    for (;;) {
        uint32_t failing = 0;

        narrow_rows(worker, scratch, needs.room, out, node);
        for (uint32_t i = 0; i < count; i++)
            failing += scratch->tallies[scratch->touched[i]].worth < needs.value;
        if (failing <= count / REPEATS_FROM_SHARE)
            break;
        count = choose_columns(scratch, needs, count);
        if (count == 0)
            return;
    }
    if (count <= WORD_BITS && node->row_count >= MERGED_FROM_ROWS && needs.room > 1)
        merge_rows(worker, arena, scratch->tallies, count, node);
    node->extensions = ARENA_NEW(worker, arena, Extension, count);
    node->extension_count = count;
    for (uint32_t i = 0; i < count; i++)
        node->extensions[i] =
            (Extension){scratch->touched[i], scratch->tallies[scratch->touched[i]].count};
    sum_extensions(worker, scratch->tallies, needs.room, node);
    for (uint32_t i = 0; i < count; i++)
        scratch->tallies[scratch->touched[i]] = (ColumnTally){0};
}

/* Tells each child where its column lies in each row that goes on after it. */
static void write_places(Worker *worker, const ColumnTally *tallies, Extension *children,
                         ValuePlace *places, const ValueNode *node)
{
    for (uint32_t index = 0; index < node->row_count; index++) {
        const ValueRow *row = &node->rows[index];
        int64_t gain = row->gain;

        for (uint32_t i = 0; i + 1 < row->length; i++) {
            uint32_t place = tallies[row->columns[i]].place;

            gain -= MAX(row->values[i], 0);
            if (place > 0)
                places[children[place - 1].end_place++] = (ValuePlace){index, i, gain};
        }
        job_tick(worker, 2 * (size_t)row->length + 5);
    }
}

void value_node_open(Worker *worker, Arena *arena, ValueScratch *scratch, int64_t floor,
                     ValueNode *node)
{
    Keyed *order = ARENA_NEW(worker, arena, Keyed, node->extension_count);
    uint32_t count = 0;
    size_t places = 0;

    /* The highest bound goes first, as its results raise the floor soonest. */
    for (uint32_t i = 0; i < node->extension_count; i++)
        if (node->extensions[i].bound >= floor)
            order[count++] = (Keyed){~(uint64_t)node->extensions[i].bound, i};
    node->search = (SearchNode){0, count};
    if (count == 0)
        return;
    sort_keyed(worker, order, count);

    Extension *children = ARENA_NEW(worker, arena, Extension, count);
    for (uint32_t i = 0; i < count; i++) {
        children[i] = node->extensions[order[i].value];
        children[i].first_place = children[i].end_place = places;
        places += node->extensions[order[i].value].end_place;
        scratch->tallies[children[i].column].place = i + 1;
    }

    ValuePlace *room = ARENA_NEW(worker, arena, ValuePlace, places);
    write_places(worker, scratch->tallies, children, room, node);
    for (uint32_t i = 0; i < count; i++)
        scratch->tallies[children[i].column].place = 0;
    node->places = room;
    node->extensions = children;
    node->extension_count = count;
}

static bool gains_by(const ValueRow *row, uint32_t column)
{
    uint32_t at = id_set_find((IdSpan){row->columns, row->length}, column);

    return at != NO_ID && row->values[at] > 0;
}

uint32_t first_gainful_column(Worker *worker, const ValueNode *node, uint32_t count)
{
    const ValueRow *end = node->rows + node->row_count;
    uint32_t weight = 0;

    for (const ValueRow *row = node->rows; row < end; row++)
        weight += row->weight;
    for (uint32_t i = 0; weight == count && i < node->rows->length; i++) {
        const ValueRow *row = node->rows;

        while (row < end && gains_by(row, node->rows->columns[i]))
            row++;
        if (row == end)
            return node->rows->columns[i];
        job_tick(worker, 20 * (size_t)(row - node->rows + 1));
    }
    return NO_ID;
}
