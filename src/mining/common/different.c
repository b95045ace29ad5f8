/*
 * The kept results' baskets, and the passes. A frequent result has a bitmap. The rare ones are
 * chained by basket, so that testing a finding costs no more with thousands of them.
 */
#include "mining/common/different.h"

#include "containers/vector.h"
#include "mining/common/plan.h"

/* The results in a shortlist for each that is still wanted. It grows after each pass. */
#define FIRST_SURPLUS 8
#define MOST_SURPLUS 512
#define LONGEST_SHORTLIST (1U << 18)

/* A rare result in one basket. */
typedef struct Link {
    uint32_t result; /* among the rare ones */
    uint32_t next;
} Link;

struct KeptResults {
    BasketLister lister;
    const void *index;
    size_t total;
    double max_overlap;
    uint32_t largest; /* of their sizes; 0 while none is kept */

    VECTOR(const uint64_t *) bitmaps;
    IdVector frequent_sizes;

    uint32_t *first_links; /* per basket */
    VECTOR(Link) links;
    IdVector rare_sizes;

    const TopK *shortlist; /* of the running pass */
    uint64_t ceiling;      /* the floor of the one before */
};

typedef struct CheckScratch {
    _Alignas(CACHE_LINE) uint64_t *bitmap; /* zero between checks, like the tally */
    IdVector tally;                        /* the shared baskets, for each rare result */
    IdVector touched;
} CheckScratch;

struct OverlapCheck {
    const KeptResults *kept;
    void *lister;
    CheckScratch *scratch; /* per worker */
};

OverlapCheck *overlap_check_create(Worker *owner, const KeptResults *kept)
{
    OverlapCheck *check = NEW(owner, OverlapCheck, 1);

    *check = (OverlapCheck){kept, kept->lister.open(owner, kept->index),
                            NEW_PER_WORKER(owner, CheckScratch)};
    return check;
}

void *overlap_check_lister(const OverlapCheck *check)
{
    return check->lister;
}

uint64_t overlap_check_ceiling(const OverlapCheck *check)
{
    return check ? check->kept->ceiling : 0;
}

/*
 * Of `size` baskets, a kept result has `shared`. A subset of `least` of them overlaps it least if
 * it takes all the others, and fills up with shared ones. Say that a node is in 100 baskets, that a
 * kept result of 90 has 80 of them, and that a result needs 85. Then each result below the node
 * shares at least 85 - 20 baskets with the kept one, of at most 90 + 20 that have either.
 */
static bool must_overlap(const KeptResults *kept, uint32_t kept_size, uint32_t size,
                         uint32_t shared, uint32_t least)
{
    uint32_t others = size - shared;

    return least > others &&
           (double)(least - others) / ((double)kept_size + others) > kept->max_overlap;
}

static bool overlaps_frequent(Worker *worker, const OverlapCheck *check, IdSpan baskets,
                              uint32_t least)
{
    const KeptResults *kept = check->kept;
    CheckScratch *scratch = &check->scratch[worker->index];
    size_t words = words_for(kept->total);
    bool overlaps = false;

    if (!scratch->bitmap)
        scratch->bitmap = NEW_ZEROED(worker, uint64_t, words);
    for (uint32_t i = 0; i < baskets.count; i++)
        set_bit(scratch->bitmap, baskets.ids[i]);
    for (size_t i = 0; i < kept->bitmaps.count && !overlaps; i++) {
        uint32_t size = kept->frequent_sizes.data[i];
        uint32_t shared;

        /* Sizes that are far apart settle it without counting. */
        if (!must_overlap(kept, size, baskets.count, MIN(size, baskets.count), least))
            continue;
        worker->bits->count_shared(scratch->bitmap,
                                   (BitmapRange){kept->bitmaps.data + i, 1, 0, words}, &shared);
        overlaps = must_overlap(kept, size, baskets.count, shared, least);
        job_tick(worker, words);
    }
    for (uint32_t i = 0; i < baskets.count; i++)
        scratch->bitmap[baskets.ids[i] / WORD_BITS] = 0;
    return overlaps;
}

static bool overlaps_rare(Worker *worker, const OverlapCheck *check, IdSpan baskets, uint32_t least)
{
    const KeptResults *kept = check->kept;
    CheckScratch *scratch = &check->scratch[worker->index];
    uint32_t *touched = VECTOR_RESERVE(worker, &scratch->touched, kept->rare_sizes.count + 1);
    uint32_t touched_count = 0;
    bool overlaps = false;

    while (scratch->tally.count < kept->rare_sizes.count)
        VECTOR_PUSH(worker, &scratch->tally, 0);
    for (uint32_t i = 0; i < baskets.count; i++) {
        for (uint32_t at = kept->first_links[baskets.ids[i]]; at != NO_ID;
             at = kept->links.data[at].next) {
            touched[touched_count] = kept->links.data[at].result;
            touched_count += scratch->tally.data[kept->links.data[at].result]++ == 0;
            job_tick(worker, 3);
        }
    }
    for (uint32_t i = 0; i < touched_count; i++) {
        overlaps |= must_overlap(kept, kept->rare_sizes.data[touched[i]], baskets.count,
                                 scratch->tally.data[touched[i]], least);
        scratch->tally.data[touched[i]] = 0;
    }
    return overlaps;
}

static bool baskets_overlap(Worker *worker, const OverlapCheck *check, IdSpan baskets,
                            uint64_t least)
{
    uint32_t fewest = (uint32_t)MIN(least, baskets.count);

    job_tick(worker, 3 * (size_t)baskets.count + 20);
    return (check->kept->bitmaps.count > 0 && overlaps_frequent(worker, check, baskets, fewest)) ||
           (check->kept->first_links && overlaps_rare(worker, check, baskets, fewest));
}

bool all_within_overlap(Worker *worker, const OverlapCheck *check, const Finding *finding,
                        uint64_t least)
{
    const KeptResults *kept = check->kept;

    /* A set that may lose so many baskets can get away from any one result. */
    if (kept->largest == 0 || (double)least <= kept->max_overlap * (double)finding->count)
        return false;

    /* Two sets that have more than all baskets between them share the surplus. */
    uint64_t both_sizes = MIN(least, finding->count) + kept->largest;
    if (both_sizes > kept->total &&
        (double)(both_sizes - kept->total) / (double)kept->total > kept->max_overlap)
        return true;
    return baskets_overlap(worker, check, kept->lister.list(worker, check->lister, finding), least);
}

bool overlaps_kept(Worker *worker, const OverlapCheck *check, const Finding *finding)
{
    return all_within_overlap(worker, check, finding, UINT64_MAX);
}

void kept_results_take(KeptResults *kept, const TopK *shortlist)
{
    kept->shortlist = shortlist;
}

static void keep_baskets(Worker *owner, KeptResults *kept, IdSpan baskets)
{
    size_t words = words_for(kept->total);

    kept->largest = MAX(kept->largest, baskets.count);
    if (baskets.count >= words) {
        uint64_t *bitmap = NEW_ZEROED(owner, uint64_t, words);

        for (uint32_t i = 0; i < baskets.count; i++)
            set_bit(bitmap, baskets.ids[i]);
        VECTOR_PUSH(owner, &kept->bitmaps, bitmap);
        VECTOR_PUSH(owner, &kept->frequent_sizes, baskets.count);
        return;
    }
    if (!kept->first_links)
        kept->first_links = new_id_map(owner, kept->total);
    if (kept->links.count + baskets.count >= NO_ID)
        job_fail(owner, MINE_SIZE_LIMIT, "The kept results may have 4294967294 baskets in all.");
    for (uint32_t i = 0; i < baskets.count; i++) {
        uint32_t *first = &kept->first_links[baskets.ids[i]];

        VECTOR_PUSH(owner, &kept->links, (Link){(uint32_t)kept->rare_sizes.count, *first});
        *first = (uint32_t)kept->links.count - 1;
    }
    VECTOR_PUSH(owner, &kept->rare_sizes, baskets.count);
}

/* Goes down the shortlist, and passes on up to `wanted` results. Returns how many. */
static uint64_t keep_different(Worker *owner, KeptResults *kept, uint64_t wanted, Sink sink)
{
    const TopK *shortlist = kept->shortlist;
    uint64_t count = 0;

    for (size_t rank = 0; rank < shortlist->count && count < wanted; rank++) {
        const Finding *finding = top_k_finding(shortlist, rank);
        IdSpan baskets = kept->lister.list(owner, shortlist->check->lister, finding);

        if (baskets_overlap(owner, shortlist->check, baskets, UINT64_MAX))
            continue;
        keep_baskets(owner, kept, baskets);
        sink_put(owner, sink, finding);
        count++;
    }
    return count;
}

void mine_different(Worker *owner, const PatternQuery *query, Sink sink, BasketLister lister,
                    MiningPass mine, const void *context)
{
    if (!query->limits_overlap) {
        mine(owner, context, query, sink);
        return;
    }

    KeptResults kept = {lister, .max_overlap = query->max_overlap};
    uint64_t longest = MIN(LONGEST_SHORTLIST, owner->job->options.max_results ?: UINT64_MAX);
    uint64_t wanted = query->top_k;
    uint64_t surplus = plan_switch(owner->job, CHOICE_SHORT_LISTS, false) ? 1 : FIRST_SURPLUS;
    PatternQuery pass = *query;

    kept.index = lister.prepare(owner, lister.input, &kept.total);
    for (bool has_more = true; has_more && wanted > 0; surplus = MIN(4 * surplus, MOST_SURPLUS)) {
        MemoryMark before = job_mark(owner);

        pass.top_k = MIN(MIN(wanted, longest) * surplus, longest);
        kept.shortlist = NULL;
        mine(owner, context, &pass, (Sink){.kept = &kept});

        /* A shortlist that never had a floor has turned nothing away. */
        MemoryMark after = job_mark(owner);
        kept.ceiling = top_k_floor(kept.shortlist);
        has_more = kept.ceiling > 0;
        wanted -= kept.shortlist ? keep_different(owner, &kept, wanted, sink) : 0;
        job_release_between(owner, before, after);
    }
}
