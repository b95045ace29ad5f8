/*
 * Sparse nodes: rows of columns, and for each candidate the rows that hold it. This is LCM's
 * occurrence deliver. Its cost follows the occurrences, however many distinct items there are.
 *
 * To make the child c, one pass over c's rows tallies the columns before c. From the rows abc, ac
 * and bc that gives a: 2 and b: 2. A second pass writes the child's own rows with just the frequent
 * ones, and delivers each row to the lists of its columns.
 */
#include "mining/itemsets/cpu/node.h"

#define PREFETCH_ROWS 16

/*
 * A parent's rows that hold one candidate, and those of their columns that the child can have. The
 * functions that take one are inlined for each width of rows.
 */
typedef struct Selection {
    Column rows;
    const uint32_t *offsets;
    uint32_t count;
    uint32_t column_end;
    const uint32_t *child_columns; /* plus 1; 0 for a dropped column */
} Selection;

/* Where a selected row begins. Rows lie far apart, so a later one is fetched meanwhile. */
ALWAYS_INLINE size_t selected_row(Selection selection, uint32_t index)
{
    if (index + PREFETCH_ROWS < selection.count)
        __builtin_prefetch(
            column_from(selection.rows, selection.offsets[index + PREFETCH_ROWS]).data);
    return selection.offsets[index];
}

/* Every row ends with row_end, so one comparison ends the loop. */
#define FOR_COLUMNS(column, selection, index)                                                      \
    for (size_t entry = selected_row(selection, index), (column);                                  \
         ((column) = column_at((selection).rows, entry)) < (selection).column_end; entry++)

/* Counts into `tally`, and lists the columns that it touched. */
ALWAYS_INLINE uint32_t tally_columns(Worker *worker, Selection selection, uint32_t *restrict tally,
                                     uint32_t *restrict touched)
{
    uint32_t touched_count = 0;

    /* With many rows most columns are touched, and a plain count has the shorter loop. */
    if (selection.count > selection.column_end / 4) {
        for (uint32_t row = 0; row < selection.count; row++) {
            FOR_COLUMNS (column, selection, row)
                tally[column]++;
            job_tick(worker, 30);
        }
        for (uint32_t column = 0; column < selection.column_end; column++) {
            touched[touched_count] = column;
            touched_count += tally[column] > 0;
        }
        return touched_count;
    }
    for (uint32_t row = 0; row < selection.count; row++) {
        FOR_COLUMNS (column, selection, row) {
            touched[touched_count] = (uint32_t)column;
            touched_count += tally[column]++ == 0;
        }
        job_tick(worker, 30);
    }
    return touched_count;
}

/* Writes the child as bitmaps, with a bit for each selected row. */
ALWAYS_INLINE void write_bitmaps(Worker *worker, Arena *arena, Selection selection, Node *node)
{
    size_t words = words_for(selection.count);
    size_t stride = bitmap_stride(words);
    size_t size = stride * (node->column_count + 1);

    /* Dropped columns all land in one spare bitmap at the front, which saves a branch. */
    uint64_t *bitmaps = arena_push_zeroed_words(worker, arena, size);
    for (uint32_t row = 0; row < selection.count; row++) {
        uint64_t *word = bitmaps + row / WORD_BITS;
        uint64_t bit = 1ULL << row % WORD_BITS;

        FOR_COLUMNS (column, selection, row)
            word[selection.child_columns[column] * stride] |= bit;
        job_tick(worker, 30);
    }
    node->words = words;
    node_set_bitmaps(worker, arena, node, bitmaps + stride, stride);
}

/* Writes the child as rows of its own columns, with each candidate's occurrences. */
ALWAYS_INLINE void write_lists(Worker *worker, Arena *arena, Selection selection, Node *node,
                               size_t occurrences, bool tests_closure)
{
    size_t width = selection.rows.width;
    Column rows = {arena_push(worker, arena, (occurrences + selection.count + 1) * width), width};
    uint32_t *starts = ARENA_NEW(worker, arena, uint32_t, 2 * node->candidate_count);
    uint32_t *ends = starts + node->candidate_count;
    uint32_t used = 0;

    for (uint32_t column = 0; column < node->candidate_count; used += node->counts[column++])
        starts[column] = ends[column] = used;

    uint32_t *offsets = ARENA_NEW(worker, arena, uint32_t, used);
    uint32_t out = 0;
    for (uint32_t row = 0; row < selection.count; row++) {
        uint32_t begin = out;

        FOR_COLUMNS (column, selection, row) {
            uint32_t kept = selection.child_columns[column];

            column_put(rows, out, (kept - 1) & row_end(rows));
            out += kept > 0;
        }
        job_tick(worker, 50);
        if (!is_useful_row(out - begin, tests_closure)) {
            out = begin;
            continue;
        }
        column_put(rows, out++, row_end(rows));
        for (size_t at = begin + !tests_closure; column_at(rows, at) < node->candidate_count; at++)
            offsets[ends[column_at(rows, at)]++] = begin;
    }
    node->rows = rows;
    node->occurrences = offsets;
    node->starts = starts;
    node->ends = ends;
}

/* Writes the child in whichever form is faster. */
ALWAYS_INLINE void write_child(Worker *worker, Arena *arena, Selection selection, Node *node,
                               bool tests_closure)
{
    size_t occurrences = 0;

    for (uint32_t column = 0; column < node->column_count; column++)
        occurrences += node->counts[column];
    if (choose_representation(worker, selection.count, node->column_count, occurrences) == BITMAPS)
        write_bitmaps(worker, arena, selection, node);
    else
        write_lists(worker, arena, selection, node, occurrences, tests_closure);
}

/* Counts the columns of one child's rows, and builds that child in the cheaper form. */
ALWAYS_INLINE Node *expand_rows(Worker *worker, Arena *arena, const Miner *miner,
                                const Node *parent, uint32_t child, ListScratch *scratch,
                                size_t width)
{
    uint32_t *tally = scratch->tally;
    uint32_t *touched = scratch->touched;
    Selection selection = {{parent->rows.data, width},
                           parent->occurrences + parent->starts[child],
                           parent->ends[child] - parent->starts[child],
                           miner_tests_closure(miner) ? parent->column_count : child,
                           tally};

    /* Too few rows hold any other column for one to be frequent, so the child has no children. */
    if (selection.count < miner_min_count(miner) && !miner_tests_closure(miner))
        return node_from_counts(worker, arena, miner, parent, child, NULL, 0);

    uint32_t touched_count = tally_columns(worker, selection, tally, touched);
    uint32_t min_count = miner_min_count(miner);
    uint32_t kept_count = 0;

    tally[child] = 0;
    for (uint32_t i = 0; i < touched_count; i++) {
        uint32_t column = touched[i];
        bool is_frequent = tally[column] >= min_count;

        /* Writing always and advancing only on success avoids a branch that cannot be predicted. */
        touched[kept_count] = column;
        kept_count += is_frequent;
        tally[column] &= -(uint32_t)is_frequent;
    }
    sort_ids(worker, touched, kept_count);

    uint64_t *kept = ARENA_NEW(worker, arena, uint64_t, kept_count);
    for (uint32_t i = 0; i < kept_count; i++) {
        kept[i] = with_count(touched[i], tally[touched[i]]);
        tally[touched[i]] = 0;
    }

    Node *node = node_from_counts(worker, arena, miner, parent, child, kept, kept_count);
    if (!node)
        return NULL;

    /* While the child is written, the tally maps the parent's columns to its own. */
    for (uint32_t column = 0; column < node->column_count; column++)
        tally[(uint32_t)kept[column]] = column + 1;
    write_child(worker, arena, selection, node, miner_tests_closure(miner));
    for (uint32_t column = 0; column < node->column_count; column++)
        tally[(uint32_t)kept[column]] = 0;
    return node->bitmaps ? bitmap_node_finish(worker, arena, miner, node) : node;
}

/* Whether the next column has just the same rows, and so is a perfect closure item of the child. */
static bool equals_next_column(const Node *node, uint32_t child)
{
    uint32_t count = node->counts[child];

    return child + 1 < node->search.end && node->counts[child + 1] == count &&
           node->ends[child] - node->starts[child] == count &&
           node->ends[child + 1] - node->starts[child + 1] == count &&
           memcmp(node->occurrences + node->starts[child],
                  node->occurrences + node->starts[child + 1], count * sizeof(uint32_t)) == 0;
}

Node *list_node_expand(Worker *worker, Arena *arena, const Miner *miner, const Node *parent,
                       uint32_t child, ListScratch *scratch)
{
    if (miner_tests_closure(miner) && equals_next_column(parent, child))
        return NULL;
    return parent->rows.width == sizeof(uint16_t)
               ? expand_rows(worker, arena, miner, parent, child, scratch, sizeof(uint16_t))
               : expand_rows(worker, arena, miner, parent, child, scratch, sizeof(uint32_t));
}
