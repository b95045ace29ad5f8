/*
 * SPAM's search from counts alone. Patterns wait on a stack, as the classes of itemsets do. Pairs
 * come first, and then prune all candidates (the co-occurrence map of Fournier-Viger and others).
 */
#include "mining/counted/search.h"
#include "mining/sequences/spam.h"

/* A pattern, and its frequent extensions: I-steps, and S-steps from `first_step` on. */
typedef struct Branch {
    IdSpan pattern;
    IdSpan extensions;
    uint32_t first_step;
    uint32_t next; /* the first extension that has not been asked about */
    uint64_t counts[];
} Branch;

/* A question about the branch's extension, or with no cells the end of the branch. */
typedef struct Pending {
    Branch *branch;
    uint32_t extension;
    size_t first_cell;
    size_t cells;
} Pending;

typedef struct PatternSearch {
    const Shards *shards;
    const SequenceQuery *query;
    const TimeLimits *limits;
    uint64_t least;

    const Spam *spam;
    Batch batch;
    VECTOR(Branch *) stack;
    VECTOR(Pending) pending;
    IdVector candidates; /* by cell */
    IdVector pattern;
    Branch *root;      /* it is not on the stack */
    IdSpan *followers; /* per item, once known: its frequent extensions */
} PatternSearch;

static IdSpan steps_of(const Branch *branch)
{
    return (IdSpan){branch->extensions.ids + branch->first_step,
                    branch->extensions.count - branch->first_step};
}

/* It lasts until the next call. */
static IdSpan extended(Worker *owner, PatternSearch *search, IdSpan pattern, uint32_t id)
{
    uint32_t *ids = VECTOR_RESERVE(owner, &search->pattern, pattern.count + 1);

    *copy_ids(ids, pattern.ids, pattern.count) = id;
    return (IdSpan){ids, pattern.count + 1};
}

static void keep_followers(Worker *owner, PatternSearch *search, uint32_t item, IdSpan steps)
{
    uint32_t *ids = NEW(owner, uint32_t, steps.count);

    copy_ids(ids, steps.ids, steps.count);
    search->followers[item] = (IdSpan){ids, steps.count};
}

/* Reports the frequent ones among the candidates. */
static Branch *open_branch(Worker *owner, PatternSearch *search, IdSpan pattern, IdSpan candidates,
                           const uint64_t *sums)
{
    uint64_t least = MAX(search->least, score_count(top_k_floor(search->spam->bound)));
    uint32_t count = 0;

    for (uint32_t i = 0; i < candidates.count; i++)
        count += sums[i] >= least;

    Branch *branch = job_alloc(owner, 1,
                               sizeof *branch + count * sizeof(uint64_t) +
                                   ((size_t)count + pattern.count) * sizeof(uint32_t));
    uint32_t *ids = (uint32_t *)(branch->counts + count);
    *branch = (Branch){{ids + count, pattern.count}, {ids, 0}};
    copy_ids(ids + count, pattern.ids, pattern.count);
    for (uint32_t i = 0; i < candidates.count; i++) {
        if (sums[i] < least)
            continue;
        branch->counts[branch->extensions.count] = sums[i];
        ids[branch->extensions.count++] = candidates.ids[i];
        branch->first_step += !(candidates.ids[i] & NEW_STEP);
        spam_report(
            owner, search->spam,
            &(Finding){extended(owner, search, branch->pattern, candidates.ids[i]), sums[i]});
    }
    if (pattern.count == 1)
        keep_followers(owner, search, item_of(branch->pattern.ids[0]), branch->extensions);
    job_tick(owner, 3 * (size_t)candidates.count + 100);
    return branch;
}

/* Keeps those of the ascending ids that may follow the item, and returns how many they are. */
static uint32_t keep_following(const PatternSearch *search, uint32_t item, uint32_t *ids,
                               uint32_t count)
{
    IdSpan known = search->followers[item];
    uint32_t kept = 0;

    for (uint32_t i = 0, at = 0; known.ids && i < count; i++) {
        while (at < known.count && known.ids[at] < ids[i])
            at++;
        ids[kept] = ids[i];
        kept += at < known.count && known.ids[at] == ids[i];
    }
    return known.ids ? kept : count;
}

/*
 * Writes them after the batch's own. Under time limits, a step that cannot follow may do so later.
 */
static IdSpan list_candidates(Worker *owner, PatternSearch *search, const Branch *branch)
{
    uint32_t next = branch->next;
    uint32_t id = branch->extensions.ids[next];
    IdSpan steps = steps_of(limits_steps(search->limits) && id & NEW_STEP ? search->root : branch);
    uint32_t joining =
        (next < branch->first_step ? branch->first_step : branch->extensions.count) - next - 1;
    size_t used = search->candidates.count;
    uint32_t *ids = VECTOR_RESERVE(owner, &search->candidates, used + joining + steps.count) + used;

    for (uint32_t i = 0; i < joining; i++)
        ids[i] = item_of(branch->extensions.ids[next + 1 + i]);
    copy_ids(ids + joining, steps.ids, steps.count);
    job_tick(owner, 2 * ((size_t)joining + steps.count + search->followers[item_of(id)].count));
    return (IdSpan){ids, keep_following(search, item_of(id), ids, joining + steps.count)};
}

/* Returns false if the batch has become full. */
static bool ask_about_branch(Worker *owner, PatternSearch *search, Branch *branch)
{
    for (; branch->next < branch->extensions.count; branch->next++) {
        uint32_t id = branch->extensions.ids[branch->next];
        uint64_t count = branch->counts[branch->next];
        IdSpan pattern = extended(owner, search, branch->pattern, id);

        job_tick(owner, 50);
        if (!spam_admits(search->spam, count, pattern.count + 1) ||
            !spam_may_lead_on(owner, search->spam, pattern, count))
            continue;

        IdSpan candidates = list_candidates(owner, search, branch);
        if (candidates.count == 0)
            continue;
        if (batch_room(&search->batch, candidates.count) == 0)
            return false;
        search->candidates.count += candidates.count;
        VECTOR_PUSH(owner, &search->pending,
                    (Pending){branch, id,
                              batch_add(&search->batch, (Question){pattern, candidates, 0, 1}),
                              candidates.count});
    }
    return true;
}

static void fill_batch(Worker *owner, PatternSearch *search)
{
    batch_begin(owner, &search->batch);
    search->pending.count = search->candidates.count = 0;
    ask_about_branch(owner, search, search->root);
    if (search->pending.count > 0)
        return;
    for (; search->stack.count > 0; search->stack.count--) {
        Branch *branch = search->stack.data[search->stack.count - 1];

        if (!ask_about_branch(owner, search, branch))
            return;
        VECTOR_PUSH(owner, &search->pending, (Pending){branch});
    }
}

static void take_sums(Worker *owner, PatternSearch *search, const uint64_t *sums)
{
    for (size_t i = 0; i < search->pending.count; i++) {
        Pending asked = search->pending.data[i];

        if (asked.cells == 0) {
            job_free(owner, asked.branch);
            continue;
        }

        IdSpan pattern = extended(owner, search, asked.branch->pattern, asked.extension);
        IdSpan candidates = {search->candidates.data + asked.first_cell, (uint32_t)asked.cells};
        VECTOR_PUSH(owner, &search->stack,
                    open_branch(owner, search, pattern, candidates, sums + asked.first_cell));
    }
}

static void list_patterns(Worker *owner, const Spam *spam, void *context)
{
    PatternSearch search = *(const PatternSearch *)context;
    uint32_t items = search.shards->item_count;
    uint32_t *steps = NEW(owner, uint32_t, items);

    search.spam = spam;
    search.followers = NEW_ZEROED(owner, IdSpan, items);
    for (uint32_t item = 0; item < items; item++)
        steps[item] = item | NEW_STEP;
    search.root = open_branch(owner, &search, (IdSpan){steps, 0}, (IdSpan){steps, items},
                              search.shards->item_counts);
    do {
        fill_batch(owner, &search);
        take_sums(owner, &search, batch_ask(&search.batch, search.shards));
    } while (search.stack.count > 0);
    for (uint32_t item = 0; item < items; item++)
        job_free(owner, search.followers[item].ids);
    batch_free(&search.batch);
    job_free(owner, search.followers);
    job_free(owner, search.stack.data);
    job_free(owner, search.pending.data);
    job_free(owner, search.candidates.data);
    job_free(owner, search.root);
    job_free(owner, steps);
}

static void count_exceptions(Worker *owner, Comparison *pairs, size_t count, void *context)
{
    const Shards *shards = ((const PatternSearch *)context)->shards;
    Batch batch = {0};

    for (size_t done = 0, asked = 0; done < count;) {
        batch_begin(owner, &batch);
        for (; asked < count && batch_room(&batch, pairs[asked].shorter.count) > 0; asked++)
            batch_add(&batch, (Question){pairs[asked].longer, pairs[asked].shorter, 0, 1,
                                         .is_comparison = true});
        for (const uint64_t *sums = batch_ask(&batch, shards); done < asked; done++) {
            pairs[done].exceptions = sums[0];
            sums += pairs[done].shorter.count;
        }
    }
    batch_free(&batch);
}

static void pattern_round(Worker *owner, const void *context, uint64_t least, TopK *top)
{
    PatternSearch search = *(const PatternSearch *)context;
    Spam spam = {.query = *search.query,
                 .bound = top_k_bound(top),
                 .sink = {offer_pattern, top},
                 .reported_below = UINT64_MAX,
                 .filter_scratch = NEW_PER_WORKER(owner, FilterScratch)};

    search.least = least;
    spam.query.pattern.min_length = MAX(spam.query.pattern.min_length, spam.query.min_steps);
    if (spam.query.pattern.target == TARGET_ALL)
        list_patterns(owner, &spam, &search);
    else
        spam_by_containment(
            owner, &spam,
            (PatternSource){list_patterns,
                            limits_longest_gap(search.limits) ? count_exceptions : NULL, &search});
}

void counted_sequences_mine(Worker *owner, const CountedSource *counted, const SequenceQuery *query,
                            const TimeLimits *limits, Sink sink)
{
    job_name_algorithm(owner, "SPAM");
    counted_search(owner,
                   (CountedRounds){counted, query->pattern.top_k, pattern_round,
                                   &(PatternSearch){&counted->shards, query, limits}, sink},
                   query->pattern.target != TARGET_MAXIMAL);
}
