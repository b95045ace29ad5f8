/*
 * The search of miner.h, from counts alone. Classes wait on a stack, and each batch takes its rows
 * from the top, so that memory grows with the depth of the search and not with its width.
 */
#include "containers/sort.h"
#include "mining/counted/search.h"
#include "mining/itemsets/miner.h"

/* A prefix with its columns: the candidates by falling count, and then the closure items. */
typedef struct Class {
    Prefix prefix; /* it has no parent */
    uint32_t *columns;
    uint32_t candidates;
    uint32_t column_count;
    uint32_t next_row; /* the first candidate that has not been asked about */
    uint64_t counts[]; /* of the candidates */
} Class;

typedef struct Pending {
    Class *class;
    Question question;
    bool is_last;
} Pending;

typedef struct CountedSearch {
    Miner miner;
    uint64_t least;
    Batch batch;
    VECTOR(Class *) stack;
    VECTOR(Pending) pending;
    VECTOR(Keyed) candidates;
    IdVector items;
    IdVector closure_items;
} CountedSearch;

/* One row of sums. The columns up to `candidates` may be added to the prefix, and the rest are
 * closure items. */
typedef struct Counts {
    IdSpan columns;
    const uint64_t *sums;
    uint32_t candidates;
    uint32_t own; /* the column that the prefix has just got, or NO_ID */
} Counts;

static uint64_t least_now(const CountedSearch *search)
{
    const ItemsetQuery *query = &search->miner.query;

    return query->pattern.target == TARGET_MAXIMAL
               ? search->least
               : MAX(search->least, score_count(top_k_floor(query->bound)));
}

/* Keeps the node's candidates and closure items on the stack, in one allocation. */
static void push_class(Worker *owner, CountedSearch *search, Prefix prefix, Counts row)
{
    uint32_t candidates = (uint32_t)search->candidates.count;
    uint32_t columns = candidates + (uint32_t)search->closure_items.count;
    Class *class = job_alloc(owner, 1,
                             sizeof *class + candidates * sizeof(uint64_t) +
                                 (columns + search->items.count) * sizeof(uint32_t));

    *class = (Class){prefix, (uint32_t *)(class->counts + candidates), candidates, columns};
    sort_keyed(owner, search->candidates.data, candidates);
    for (uint32_t i = 0; i < candidates; i++) {
        class->columns[i] = row.columns.ids[search->candidates.data[i].value];
        class->counts[i] = row.sums[search->candidates.data[i].value];
    }

    uint32_t *items = copy_ids(class->columns + candidates, search->closure_items.data,
                               search->closure_items.count);
    copy_ids(items, search->items.data, search->items.count);
    class->prefix.items = items;
    VECTOR_PUSH(owner, &search->stack, class);
}

/* Reports the node whose first `fixed` items and perfect ones so far are in `items`. */
static void open_node(Worker *owner, CountedSearch *search, uint32_t fixed, uint64_t count,
                      Counts row)
{
    uint64_t least = least_now(search);

    search->candidates.count = search->closure_items.count = 0;
    job_tick(owner, 2 * (size_t)row.columns.count + 50);
    for (uint32_t column = 0; column < row.columns.count; column++) {
        uint64_t sum = row.sums[column];
        bool is_closure_item = column >= row.candidates;

        if (sum < least || column == row.own)
            continue;
        if (sum == count && is_closure_item)
            return;
        if (sum == count)
            VECTOR_PUSH(owner, &search->items, row.columns.ids[column]);
        else if (is_closure_item)
            VECTOR_PUSH(owner, &search->closure_items, row.columns.ids[column]);
        else
            VECTOR_PUSH(owner, &search->candidates, (Keyed){~sum, column});
    }

    uint32_t perfect = (uint32_t)search->items.count - fixed;
    Prefix prefix = {NULL, search->items.data, fixed, perfect, fixed, perfect};
    miner_report(owner, &search->miner, &prefix, count,
                 search->candidates.count + search->closure_items.count > 0);
    if (search->candidates.count > 0)
        push_class(owner, search, prefix, row);
}

/* The child that adds candidate `own`. */
static void open_child(Worker *owner, CountedSearch *search, const Class *class, Counts row)
{
    const Prefix *prefix = &class->prefix;

    search->items.count = 0;

    uint32_t *items =
        VECTOR_EXTEND(owner, &search->items, (size_t)prefix->fixed + prefix->perfect + 1);
    items[0] = class->columns[row.own];
    copy_ids(items + 1, prefix->items, (size_t)prefix->fixed + prefix->perfect);
    open_node(owner, search, prefix->fixed + 1, class->counts[row.own], row);
}

/* Settles the class's next children as long as they need no counts. Returns how many then do. */
static uint32_t rows_to_ask(Worker *owner, CountedSearch *search, Class *class)
{
    const Miner *miner = &search->miner;
    uint64_t least = least_now(search);
    uint32_t rows = 0;

    for (uint32_t row = class->next_row; row < class->candidates && class->counts[row] >= least;
         row++) {
        bool is_wanted = miner_wants_child(miner, &class->prefix, class->counts[row], row);

        if (is_wanted && !miner_stops_at_child(miner, &class->prefix, class->counts[row], row)) {
            rows++;
            continue;
        }
        if (rows > 0)
            return rows;
        if (is_wanted)
            open_child(owner, search, class, (Counts){.own = row});
        class->next_row++;
        job_tick(owner, 10);
    }
    if (rows == 0)
        class->next_row = class->candidates;
    return rows;
}

/* Takes rows from the top of the stack until the batch is full. */
static void fill_batch(Worker *owner, CountedSearch *search)
{
    bool is_triangular = !miner_tests_closure(&search->miner);

    batch_begin(owner, &search->batch);
    search->pending.count = 0;
    while (search->stack.count > 0) {
        Class *class = search->stack.data[search->stack.count - 1];
        uint32_t rows = rows_to_ask(owner, search, class);
        uint32_t first = class->next_row;

        if (rows == 0) {
            search->stack.count--;
            VECTOR_PUSH(owner, &search->pending, (Pending){class, .is_last = true});
            continue;
        }

        /* A triangle's rows grow, so it is taken in pieces that are about as wide as its first. */
        if (is_triangular)
            rows = MIN(rows, first + WORD_BITS);
        rows = MIN(rows,
                   batch_room(&search->batch, is_triangular ? first + rows : class->column_count));
        if (rows == 0)
            return;

        Question question = {{class->prefix.items, class->prefix.fixed},
                             {class->columns, is_triangular ? first + rows : class->column_count},
                             first,
                             rows,
                             is_triangular};
        question.first_cell = batch_add(&search->batch, question);
        class->next_row += rows;
        VECTOR_PUSH(owner, &search->pending, (Pending){class, question});
    }
}

/* Each batch is one round trip, whose sums open the next classes. */
static void search_classes(Worker *owner, CountedSearch *search, const Shards *shards)
{
    while (search->stack.count > 0) {
        fill_batch(owner, search);

        const uint64_t *sums = batch_ask(&search->batch, shards);
        for (size_t i = 0; i < search->pending.count; i++) {
            const Pending *pending = &search->pending.data[i];
            const Question *question = &pending->question;

            for (uint32_t row = 0; row < question->rows; row++) {
                uint32_t own = question->first_row + row;
                IdSpan columns = {question->columns.ids,
                                  question->is_triangular ? own : question->columns.count};

                open_child(
                    owner, search, pending->class,
                    (Counts){columns,
                             sums + question->first_cell + (size_t)row * question->columns.count,
                             own, own});
            }
            if (pending->is_last)
                job_free(owner, pending->class);
        }
    }
}

/* The root has the required items, so its counts are those among the baskets with all of them. */
static void open_root(Worker *owner, CountedSearch *search, const Shards *shards)
{
    IdSpan required = search->miner.query.pattern.containing;
    uint32_t *columns = NEW(owner, uint32_t, shards->item_count + 1);
    uint32_t count = 0;

    for (uint32_t item = 0; item < shards->item_count; item++)
        if (!id_set_has(required, item))
            columns[count++] = item;
    copy_ids(VECTOR_EXTEND(owner, &search->items, required.count), required.ids, required.count);

    Counts row = {{columns, count}, shards->item_counts, count, NO_ID};
    uint64_t baskets = shards->total;
    if (required.count > 0) {
        columns[count] = required.ids[required.count - 1];
        batch_add(&search->batch,
                  (Question){{required.ids, required.count - 1}, {columns, count + 1}, count, 1});
        row.sums = batch_ask(&search->batch, shards);
        baskets = row.sums[count];
    }
    if (baskets >= search->least)
        open_node(owner, search, required.count, baskets, row);
    job_free(owner, columns);
}

Histogram search_itemsets(Worker *owner, const Shards *shards, const PatternQuery *query,
                          uint64_t least, TopK *output)
{
    CountedSearch search = {{{*query, .bound = output ? top_k_bound(output) : NULL},
                             output,
                             NEW_PER_WORKER(owner, Reporter)},
                            least};

    batch_begin(owner, &search.batch);
    open_root(owner, &search, shards);
    search_classes(owner, &search, shards);
    batch_free(&search.batch);
    job_free(owner, search.stack.data);
    job_free(owner, search.pending.data);
    job_free(owner, search.candidates.data);
    job_free(owner, search.closure_items.data);
    return miner_histogram(owner, &search.miner);
}

static bool run_round(Worker *owner, void *context, Round round)
{
    const CountedRounds *rounds = context;
    TopK *top = top_k_create(owner, rounds->k, pattern_tie_order, rounds->sink);

    rounds->search(owner, rounds->context, round.threshold, top);
    if (top->count < rounds->k && !round.is_last)
        return true;
    top_k_finish(owner, top);
    return false;
}

void counted_search(Worker *owner, CountedRounds rounds, bool goes_by_count)
{
    const Shards *shards = &rounds.counted->shards;
    bool is_settled = rounds.counted->singles_are_results && shards->item_count >= rounds.k;
    Descent descent = {0, rounds.counted->least, 4};

    if (rounds.k > 0 && goes_by_count && !is_settled)
        for (uint32_t item = 0; item < shards->item_count; item++)
            descent.first = MAX(descent.first, shards->item_counts[item]);
    search_in_rounds(owner, descent, run_round, &rounds);
}

typedef struct ItemsetRounds {
    const Shards *shards;
    const PatternQuery *query;
} ItemsetRounds;

static void itemset_round(Worker *owner, const void *context, uint64_t least, TopK *top)
{
    const ItemsetRounds *rounds = context;

    search_itemsets(owner, rounds->shards, rounds->query, least, top);
}

void counted_itemsets_mine(Worker *owner, const CountedSource *counted, const PatternQuery *query,
                           Sink sink)
{
    job_name_algorithm(owner, "frontier expansion");
    counted_search(owner,
                   (CountedRounds){counted, query->top_k, itemset_round,
                                   &(ItemsetRounds){&counted->shards, query}, sink},
                   query->target != TARGET_MAXIMAL);
}

Histogram counted_itemsets_count(Worker *owner, const CountedSource *counted,
                                 const PatternQuery *query)
{
    job_name_algorithm(owner, "frontier expansion");
    return search_itemsets(owner, &counted->shards, query, counted->least, NULL);
}
