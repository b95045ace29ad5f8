/*
 * The windows of a node overlap, and both their beginnings and their ends rise from head to head.
 * So one sweep over the entries serves them all. The windows that hold an entry are neighbours in
 * the node's list, and those among them that have not met its item yet are neighbours too. The work
 * is thus the entries that lie in any window, and not the sum of the windows' lengths.
 */
#include "mining/sequences/paths/episodes.h"

#include "dataset/steps.h"
#include "runtime/search.h"
#include "runtime/threads.h"

/* What is left of one head's span, as entries of the Dataset. */
typedef struct Remainder {
    uint32_t head;
    uint32_t begin;
    uint32_t end;
} Remainder;

typedef struct Extension {
    uint32_t id;
    uint32_t count;
    Remainder *windows;
} Extension;

typedef struct EpisodeNode {
    SearchNode search;
    IdSpan items;
    uint32_t count;
    Extension *extensions; /* its children */
} EpisodeNode;

/* An item during a sweep. */
typedef struct ItemState {
    uint32_t count;
    uint32_t served;  /* the windows below this one have met it, or are over */
    Remainder *fills; /* where the next window of its extension goes, if it has one */
} ItemState;

typedef struct EpisodeScratch {
    _Alignas(CACHE_LINE) ItemState *states; /* by id */
    IdVector touched;
    WordVector spans;
} EpisodeScratch;

typedef struct EpisodeSearch {
    const ItemView *view;
    const EpisodeQuery *query;
    TopK *top;
    Column ids;
    Column times;
    uint32_t *step_ends; /* per entry */
    uint32_t step_count;
    uint32_t *followed; /* by id: the steps that it follows within the span */
    EpisodeScratch *scratch;
    double most_looks;
    atomic_uint_fast64_t looks;
} EpisodeSearch;

static void note_looks(Worker *worker, EpisodeSearch *search, uint64_t looks)
{
    if (isfinite(search->most_looks) &&
        (double)(atomic_fetch_add(&search->looks, looks) + looks) > search->most_looks)
        job_fail(worker, MINE_WORK_LIMIT,
                 "The windows hold so many events that the search would take too long.");
}

/* Gives an entry's item to the windows from `first` up to `end` that have not met it yet. */
ALWAYS_INLINE void serve(const EpisodeSearch *search, EpisodeScratch *scratch,
                         const Remainder *windows, uint32_t first, uint32_t end, uint32_t entry,
                         bool writes)
{
    uint32_t id = (uint32_t)column_at(search->ids, entry);
    ItemState *state = &scratch->states[id];

    first = MAX(first, state->served);
    if (!writes) {
        scratch->touched.data[scratch->touched.count] = id;
        scratch->touched.count += state->served == 0;
        state->count += end - first;
    }
    for (; writes && state->fills && first < end; first++)
        *state->fills++ =
            (Remainder){windows[first].head, search->step_ends[entry], windows[first].end};
    state->served = end;
}

/* Counts the windows that hold each item, or writes the extensions' windows. Returns its work. */
ALWAYS_INLINE uint64_t sweep(Worker *worker, const EpisodeSearch *search, const Remainder *windows,
                             uint32_t count, bool writes)
{
    EpisodeScratch *scratch = &search->scratch[worker->index];
    uint64_t looks = count;

    /*
     * The windows from `first` up to `end` are open. That changes only where one opens or closes.
     */
    for (uint32_t first = 0, end = 0, entry = 0; first < count;) {
        if (first == end)
            entry = windows[end].begin;
        while (end < count && windows[end].begin <= entry) {
            __builtin_prefetch(
                column_from(search->ids, windows[MIN(end + 8, count - 1)].begin).data);
            end++;
        }

        uint32_t stop =
            end < count ? MIN(windows[first].end, windows[end].begin) : windows[first].end;
        looks += stop - entry;
        job_tick(worker, 10 + 2 * (size_t)(stop - entry));
        for (; entry < stop; entry++)
            serve(search, scratch, windows, first, end, entry, writes);
        while (first < end && windows[first].end <= entry)
            first++;
    }
    return looks;
}

static EpisodeScratch *begin_sweep(Worker *worker, const EpisodeSearch *search)
{
    EpisodeScratch *scratch = &search->scratch[worker->index];
    size_t id_count = search->view->dataset->id_count;

    if (!scratch->states)
        scratch->states = NEW_ZEROED(worker, ItemState, id_count);
    VECTOR_RESERVE(worker, &scratch->touched, id_count + 1);
    scratch->touched.count = 0;
    return scratch;
}

static void end_sweep(EpisodeScratch *scratch)
{
    for (size_t i = 0; i < scratch->touched.count; i++)
        scratch->states[scratch->touched.data[i]] = (ItemState){0};
}

/* The higher count comes first, and then the longer episode. */
static uint64_t episode_score(uint32_t count, uint32_t length)
{
    return id_pair(count, length);
}

static bool is_frequent(const EpisodeSearch *search, uint32_t count)
{
    const PatternQuery *pattern = &search->query->pattern;

    return count >= pattern->min_count &&
           episode_score(count, pattern->max_length) >= top_k_floor(top_k_bound(search->top));
}

/* The products are whole numbers, so a lift of exactly min_lift is not rounded below it. */
static double lift_of(const EpisodeSearch *search, uint32_t count, uint32_t prefix_count,
                      uint32_t id)
{
    return (double)count * search->step_count / ((double)prefix_count * search->followed[id]);
}

/* How many more items an episode needs before it can pass the filters. */
static uint32_t missing_items(const EpisodeQuery *query, IdSpan items)
{
    IdSpan wanted = query->pattern.containing;
    uint32_t missing = 0;

    for (uint32_t i = 0; i < wanted.count; i++) {
        uint32_t at = 0;

        while (at < items.count && item_of(items.ids[at]) != wanted.ids[i])
            at++;
        missing += at == items.count;
    }

    bool lacks_end =
        query->ends_with != NO_ID && item_of(items.ids[items.count - 1]) != query->ends_with;
    return MAX(missing, (uint32_t)(lacks_end || lacks_any(&query->pattern, items)));
}

static void report(Worker *worker, const EpisodeSearch *search, const EpisodeNode *parent,
                   const Extension *own, IdSpan items)
{
    uint64_t *spans = VECTOR_RESERVE(worker, &search->scratch[worker->index].spans, own->count);

    /* A window begins right behind the step that ends the match. */
    for (uint32_t i = 0; i < own->count; i++)
        spans[i] = gap_key(&search->query->measure, column_at(search->times, own->windows[i].head),
                           column_at(search->times, own->windows[i].begin - 1));
    job_tick(worker, 20 * (size_t)own->count);

    EpisodePayload payload = {median_gap(worker, &search->query->measure, spans, own->count),
                              lift_of(search, own->count, parent->count, own->id)};
    top_k_offer(worker, search->top,
                &(Finding){items, own->count, parent->count,
                           .score = episode_score(own->count, items.count),
                           .payload = PAYLOAD(payload)});
}

/*
 * Sorts extensions by falling count, so that a top k fills with good ones, and long jobs start
 * first.
 */
static Extension *create_extensions(Worker *worker, Arena *arena, ItemState *states,
                                    uint64_t *counted, uint32_t count)
{
    Extension *extensions = ARENA_NEW(worker, arena, Extension, count);

    sort_words(worker, counted, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = (uint32_t)counted[i];

        states[id].fills = ARENA_NEW(worker, arena, Remainder, count_of(counted[i]));
        extensions[i] = (Extension){id, count_of(counted[i]), states[id].fills};
    }
    return extensions;
}

static EpisodeNode *extend(Worker *worker, Arena *arena, EpisodeSearch *search,
                           const Extension *own, IdSpan items)
{
    EpisodeScratch *scratch = begin_sweep(worker, search);
    uint64_t looks = sweep(worker, search, own->windows, own->count, false);
    uint64_t *counted = ARENA_NEW(worker, arena, uint64_t, scratch->touched.count);
    EpisodeNode *node = ARENA_NEW(worker, arena, EpisodeNode, 1);
    uint32_t kept = 0;

    for (size_t i = 0; i < scratch->touched.count; i++) {
        uint32_t id = scratch->touched.data[i];
        uint32_t count = scratch->states[id].count;

        scratch->states[id].served = 0;
        if (search->view->item_of_id[id] != NO_ID && is_frequent(search, count) &&
            lift_of(search, count, own->count, id) >= search->query->min_lift)
            counted[kept++] = with_count(id, count);
    }
    *node = (EpisodeNode){{0, kept},
                          items,
                          own->count,
                          create_extensions(worker, arena, scratch->states, counted, kept)};
    if (kept > 0)
        looks += sweep(worker, search, own->windows, own->count, true);
    end_sweep(scratch);
    note_looks(worker, search, looks);
    return kept > 0 ? node : NULL;
}

static SearchNode *visit_episode(Worker *worker, Arena *arena, void *context,
                                 const SearchNode *above, uint32_t child)
{
    EpisodeSearch *search = context;
    const EpisodeNode *parent = (const EpisodeNode *)above;
    const Extension *own = &parent->extensions[child];
    const PatternQuery *pattern = &search->query->pattern;
    uint32_t *ids = ARENA_NEW(worker, arena, uint32_t, parent->items.count + 1);
    IdSpan items = {ids, parent->items.count + 1};

    *copy_ids(ids, parent->items.ids, parent->items.count) =
        search->view->item_of_id[own->id] | NEW_STEP;
    if (!is_frequent(search, own->count))
        return NULL;

    uint32_t missing = missing_items(search->query, items);
    if (missing == 0 && items.count > 1)
        report(worker, search, parent, own, items);
    if (items.count >= pattern->max_length || missing > pattern->max_length - items.count)
        return NULL;
    return (SearchNode *)extend(worker, arena, search, own, items);
}

/* Gives each step its window, and each entry the end of its step. Returns the windows' sum. */
static double list_steps(Worker *owner, EpisodeSearch *search, Remainder *steps)
{
    const Dataset *dataset = search->view->dataset;
    const TimeLimits *limits = search->query->limits;
    double sum = 0;

    for (size_t list = 0; list < dataset->count; list++) {
        uint32_t last = (uint32_t)dataset_start(dataset, list + 1);

        for (uint32_t head = (uint32_t)dataset_start(dataset, list), next, end = 0; head < last;
             head = next) {
            uint64_t time = column_at(search->times, head);

            for (next = head + 1; next < last && column_at(search->times, next) == time;)
                next++;
            for (end = MAX(end, next); end < last && limits->allows(limits->context, MAX_SPAN, time,
                                                                    column_at(search->times, end));)
                end++;
            for (uint32_t entry = head; entry < next; entry++)
                search->step_ends[entry] = next;
            steps[search->step_count++] = (Remainder){head, next, end};
            sum += end - next;
            job_tick(owner, 15 * (size_t)(next - head));
        }
    }
    return sum;
}

/* The windows of all steps tell how common each item is in a window. */
static void count_followed(Worker *owner, EpisodeSearch *search, const Remainder *steps)
{
    EpisodeScratch *scratch = begin_sweep(owner, search);

    sweep(owner, search, steps, search->step_count, false);
    for (size_t id = 0; id < search->view->dataset->id_count; id++)
        search->followed[id] = scratch->states[id].count;
    end_sweep(scratch);
}

/* The root's children are the first items, each with the windows of the steps that hold it. */
static EpisodeNode create_root(Worker *owner, Arena *arena, EpisodeSearch *search,
                               const Remainder *steps)
{
    const ItemView *view = search->view;
    const Dataset *dataset = view->dataset;
    ItemState *states = NEW_ZEROED(owner, ItemState, dataset->id_count);
    uint64_t *counted = NEW(owner, uint64_t, dataset->id_count);
    uint32_t starts_with = search->query->starts_with;
    uint32_t kept = 0;

    for (size_t entry = dataset_start(dataset, 0); entry < dataset_start(dataset, dataset->count);
         entry++) {
        states[column_at(search->ids, entry)].count++;
        job_tick(owner, 2);
    }
    for (uint32_t id = 0; id < dataset->id_count; id++)
        if (view->item_of_id[id] != NO_ID && is_frequent(search, states[id].count) &&
            (starts_with == NO_ID || view->item_of_id[id] == starts_with))
            counted[kept++] = with_count(id, states[id].count);

    EpisodeNode root = {{0, kept},
                        .extensions = create_extensions(owner, arena, states, counted, kept)};
    double looks = 0;
    for (const Remainder *step = steps; step < steps + search->step_count; step++) {
        for (uint32_t entry = step->head; entry < step->begin; entry++) {
            ItemState *state = &states[column_at(search->ids, entry)];

            if (!state->fills)
                continue;
            *state->fills++ = *step;
            looks += step->end - MAX(step->begin, state->served);
            state->served = step->end;
        }
        job_tick(owner, 10 * (size_t)(step->begin - step->head));
    }

    /* The work of the first items is known beforehand, so a hopeless search is refused at once. */
    if (looks > search->most_looks)
        note_looks(owner, search, (uint64_t)looks);
    job_free(owner, states);
    job_free(owner, counted);
    return root;
}

void episodes_mine(Worker *owner, const ItemView *view, const EpisodeQuery *query, Sink sink)
{
    const Dataset *dataset = view->dataset;
    size_t entries = dataset_start(dataset, dataset->count);
    Arena arena = {0};

    job_name_algorithm(owner, "head frequency by sweeps");
    if (entries >= UINT32_MAX)
        job_fail(owner, MINE_SIZE_LIMIT, "Episodes may be mined in at most 4294967294 events.");

    /* A score has the count and the length, so only the items are left to break a tie. */
    EpisodeSearch search = {view,
                            query,
                            top_k_create(owner, query->pattern.top_k, id_order, sink),
                            dataset->columns[ITEM_COLUMN],
                            dataset_attribute(dataset, ROLE_TIME),
                            NEW(owner, uint32_t, entries),
                            .followed = NEW(owner, uint32_t, dataset->id_count),
                            .scratch = NEW_PER_WORKER(owner, EpisodeScratch)};
    Remainder *steps = NEW(owner, Remainder, entries);
    double window_sum = list_steps(owner, &search, steps);
    search.most_looks =
        window_sum > WIDE_WINDOW * (double)search.step_count ? MOST_LOOKS(entries) : INFINITY;
    count_followed(owner, &search, steps);

    EpisodeNode root = create_root(owner, &arena, &search, steps);
    job_free(owner, steps);
    if (query->measure.needs_owner)
        search_alone(owner, &arena, &root.search, visit_episode, &search);
    else
        search_run(owner, &root.search, visit_episode, &search);
    top_k_finish(owner, search.top);
}
