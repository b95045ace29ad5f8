/* Biclusters by the definition: intersect rows, and complete each distinct intersection. */
#include "mining/biclusters/biclusters.h"
#include "table.h"

typedef struct BiclusterCase {
    Table table;
    BiclusterQuery query;
} BiclusterCase;

static void add_bicluster(const void *unused, const Finding *bicluster, Results *results)
{
    IdSpan columns = bicluster->ids;
    IdSpan rows = bicluster->other_ids;
    Record record;

    (void)unused;
    record.length = 0;
    put(&record, ~(rows.count * columns.count));
    for (uint32_t i = 0; i < columns.count; i++)
        put(&record, columns.ids[i] + 1);
    put(&record, 0);
    put_ids(&record, rows);
    results_add(results, &record);
}

static void add_intersection(const Table *table, const bool *a, const bool *b, Results *patterns)
{
    Record pattern;

    pattern.length = 0;
    for (uint32_t column = 0; column < table->columns; column++)
        if (a[column] && b[column])
            put(&pattern, column);
    results_add(patterns, &pattern);
}

static void drop_repeats(Results *patterns)
{
    size_t kept = 0;

    results_keep_best(patterns, 0);
    for (size_t i = 0; i < patterns->count; i++) {
        StoredRecord *pattern = patterns->records[i];

        if (kept > 0 && compare_ids(pattern->ids, pattern->length, patterns->records[kept - 1]->ids,
                                    patterns->records[kept - 1]->length) == 0)
            free(pattern);
        else
            patterns->records[kept++] = pattern;
    }
    patterns->count = kept;
}

/* The intersections of two rows, or with `complete` of any one or more. */
static void list_patterns(const BiclusterCase *input, Results *patterns)
{
    const Table *table = &input->table;

    for (uint32_t row = 0; row < table->rows; row++) {
        for (size_t i = 0, count = input->query.complete ? patterns->count : 0; i < count; i++) {
            bool cells[MAX_TABLE_COLUMNS] = {false};

            for (uint32_t at = 0; at < patterns->records[i]->length; at++)
                cells[patterns->records[i]->ids[at]] = true;
            add_intersection(table, table->cells[row], cells, patterns);
        }
        for (uint32_t other = 0; other < row + input->query.complete; other++)
            add_intersection(table, table->cells[row], table->cells[other], patterns);
        if (input->query.complete || row + 1 == table->rows)
            drop_repeats(patterns);
    }
}

static uint32_t list_members(const BiclusterCase *input, IdSpan pattern, uint32_t *members)
{
    uint32_t count = 0;

    for (uint32_t row = 0; row < input->table.rows; row++) {
        double missing = 0;

        for (uint32_t i = 0; i < pattern.count; i++)
            missing += !input->table.cells[row][pattern.ids[i]];
        if (missing / pattern.count <= input->query.noise)
            members[count++] = row;
    }
    return count;
}

/* Counts the cells of a record that `covered` has, and if `marks`, gives it the others. */
static uint32_t meet_cover(const StoredRecord *record, Table *covered, bool marks)
{
    const uint32_t *rows = record->ids + 1;
    uint32_t shared = 0;

    while (*rows++ != 0)
        continue;
    for (const uint32_t *column = record->ids + 1; *column != 0; column++) {
        for (const uint32_t *row = rows; row < record->ids + record->length; row++) {
            shared += covered->cells[*row][*column - 1];
            covered->cells[*row][*column - 1] |= marks;
        }
    }
    return shared;
}

static void drop_overlapping(Results *sorted, double max_overlap)
{
    Table *covered = calloc(1, sizeof *covered);
    size_t kept = 0;

    for (size_t i = 0; i < sorted->count; i++) {
        StoredRecord *record = sorted->records[i];

        if ((double)meet_cover(record, covered, false) / ~record->ids[0] <= max_overlap)
            meet_cover(sorted->records[kept++] = record, covered, true);
        else
            free(record);
    }
    sorted->count = kept;
    free(covered);
}

static void *prepare_biclusters(Random *random, Results *expected)
{
    static const uint32_t sizes[] = {1, 2, 5, 9, 14, 63, 64, 65, 130, 255, 256, 257};
    BiclusterCase *input = calloc(1, sizeof *input);
    Results patterns = {PTHREAD_MUTEX_INITIALIZER};
    uint32_t rows = PICK_FROM(random, sizes);
    uint32_t columns = PICK_FROM(random, sizes);
    bool is_large = MIN(rows, columns) > 9;
    uint32_t members[MAX_TABLE_ROWS];

    rows = is_large ? MIN(rows, 65) : rows;
    table_fill(random, &input->table, rows, columns, pick(random, 4, is_large ? 14 : 70));
    input->query = (BiclusterQuery){pick(random, 1, 5), pick(random, 1, 4), chance(random, 25),
                                    chance(random, 25) ? pick(random, 1, 20) : 0};
    input->query.noise =
        !input->query.complete && chance(random, 40) ? pick(random, 1, 19) / 20.0 : 0;
    input->query.limits_overlap = chance(random, 30);
    input->query.max_overlap = pick(random, 0, 9) / 10.0;
    if (input->query.limits_overlap)
        input->query.top_k = pick(random, 1, 30);
    list_patterns(input, &patterns);
    for (size_t i = 0; i < patterns.count; i++) {
        IdSpan pattern = {patterns.records[i]->ids, patterns.records[i]->length};
        IdSpan tids = {members, pattern.count > 0 ? list_members(input, pattern, members) : 0};

        if (pattern.count >= input->query.min_columns && tids.count >= input->query.min_rows)
            add_bicluster(input, &(Finding){pattern, .other_ids = tids}, expected);
    }
    results_keep_best(expected, 0);
    if (input->query.limits_overlap)
        drop_overlapping(expected, input->query.max_overlap);
    results_keep_best(expected, input->query.top_k);
    results_clear(&patterns);
    return input;
}

static void mine_biclusters(Worker *owner, const void *argument, Results *results)
{
    const BiclusterCase *input = argument;
    ItemView matrix = table_baskets(owner, &input->table);

    (void)results;
    biclusters_mine(owner, &matrix, &input->query, row_sink(owner->job));
}

const Family bicluster_family = {"biclusters", prepare_biclusters, mine_biclusters, add_bicluster};
