/*
 * The cover only grows, so a bicluster that overlaps too much now always will. All threads can
 * therefore drop those, a block of candidates at a time, and one thread decides on the few that are
 * left.
 */
#include "mining/biclusters/overlap.h"

#include <stdlib.h>

#include "containers/sort.h"
#include "mining/common/plan.h"
#include "runtime/threads.h"

#define FIRST_LIST_BYTES (64 * MEGABYTE)
#define FEWEST_LIST_BYTES 256
#define LIST_GROWTH 4
#define FIRST_BLOCK 16
#define PREFETCH_CANDIDATES 3
#define CANDIDATES_PER_RANGE 128

struct Cover {
    const PairMatrix *matrix;
    Membership membership;
    const BiclusterQuery *query;
    uint64_t *by_column;
    bool *is_touched; /* per column */
    uint64_t kept;
    uint64_t ceiling; /* biclusters with so many cells or more are decided */
    size_t list_bytes;
};

typedef struct Candidate {
    uint32_t height; /* 0 once it is struck out */
    uint32_t width;
    uint32_t columns[];
} Candidate;

typedef struct ListPart {
    _Alignas(CACHE_LINE) IdVector candidates; /* end to end */
    size_t count;
    size_t most_ids;
    VECTOR(const uint64_t *) covered;
    IdVector counts;
    PairScratch pairs;
} ListPart;

struct Shortlist {
    Cover *cover;
    ListPart *parts; /* per worker */
    atomic_uint_fast64_t floor;
    Candidate **block;
};

Cover *cover_create(Worker *owner, const PairMatrix *matrix, Membership membership, size_t columns,
                    const BiclusterQuery *query)
{
    Cover *cover = NEW(owner, Cover, 1);

    *cover = (Cover){matrix,
                     membership,
                     query,
                     NEW_ZEROED(owner, uint64_t, columns * matrix->column_words),
                     NEW_ZEROED(owner, bool, columns),
                     0,
                     UINT64_MAX,
                     plan_switch(owner->job, CHOICE_SHORT_LISTS, false) ? FEWEST_LIST_BYTES
                                                                        : FIRST_LIST_BYTES};
    return cover;
}

Shortlist *shortlist_create(Worker *owner, Cover *cover)
{
    Shortlist *shortlist = NEW(owner, Shortlist, 1);
    size_t bytes = MIN(cover->list_bytes, job_room(owner) / 8);

    *shortlist = (Shortlist){cover, NEW_PER_WORKER(owner, ListPart)};
    for (int i = 0; i < owner->job->threads; i++)
        shortlist->parts[i].most_ids = bytes / sizeof(uint32_t) / (size_t)owner->job->threads;
    return shortlist;
}

uint64_t shortlist_floor(const Shortlist *shortlist)
{
    return atomic_load_explicit(&shortlist->floor, memory_order_relaxed);
}

static uint64_t cells_of(const Candidate *candidate)
{
    return (uint64_t)candidate->height * candidate->width;
}

static size_t ids_of(uint32_t width)
{
    return sizeof(Candidate) / sizeof(uint32_t) + width;
}

static Candidate *candidate_at(const ListPart *part, size_t at)
{
    return (Candidate *)(part->candidates.data + at);
}

static bool exceeds_limit(const Cover *cover, uint64_t part, uint64_t whole)
{
    return (double)part / (double)whole > cover->query->max_overlap;
}

/* The scratch has the completed pattern. */
static bool overlaps_too_much(Worker *worker, const Cover *cover, ListPart *part,
                              const PairScratch *scratch, IdSpan columns)
{
    const PairMatrix *matrix = cover->matrix;
    const uint64_t **covered = VECTOR_RESERVE(worker, &part->covered, columns.count);
    uint32_t *counts = VECTOR_RESERVE(worker, &part->counts, columns.count);
    uint64_t cells = (uint64_t)scratch->height * columns.count;
    uint64_t shared = 0;
    size_t count = 0;

    for (uint32_t i = 0; i < columns.count; i++)
        if (cover->is_touched[columns.ids[i]])
            covered[count++] = cover->by_column + (size_t)columns.ids[i] * matrix->column_words;
    worker->bits->count_shared(scratch->members,
                               (BitmapRange){covered, count, 0, matrix->column_words}, counts);
    job_tick(worker, count * matrix->column_words + columns.count);
    for (size_t i = 0; i < count; i++)
        shared += counts[i];
    for (size_t i = 0; i < count && !exceeds_limit(cover, shared, cells); i++)
        shared += shared_repeats(matrix, scratch->members, covered[i]);
    return exceeds_limit(cover, shared, cells);
}

/* Raises the floor to the median of the part's candidates, and drops those below. */
static void make_room(Worker *worker, Shortlist *shortlist, ListPart *part)
{
    uint64_t *sizes = NEW(worker, uint64_t, part->count);
    size_t used = 0;

    for (size_t i = 0, at = 0; i < part->count; i++, at += ids_of(candidate_at(part, at)->width))
        sizes[i] = cells_of(candidate_at(part, at));

    uint64_t median = select_word(worker, sizes, part->count, part->count / 2);
    uint64_t floor = shortlist->floor;
    job_free(worker, sizes);
    while (floor < median && !atomic_compare_exchange_weak(&shortlist->floor, &floor, median))
        continue;
    floor = MAX(floor, median);
    for (size_t at = 0, ids; at < part->candidates.count; at += ids) {
        bool stays = cells_of(candidate_at(part, at)) >= floor;

        ids = ids_of(candidate_at(part, at)->width);
        if (stays)
            copy_ids(part->candidates.data + used, part->candidates.data + at, ids);
        used += stays * ids;
        part->count -= !stays;
    }
    part->candidates.count = used;

    /* Ties stay, however many they are. */
    part->most_ids = MAX(part->most_ids, used + used / 2);
}

void shortlist_offer(Worker *worker, Shortlist *shortlist, const PairScratch *scratch,
                     IdSpan columns)
{
    const Cover *cover = shortlist->cover;
    ListPart *part = &shortlist->parts[worker->index];
    uint64_t cells = (uint64_t)scratch->height * columns.count;

    if (cells >= cover->ceiling || cells < shortlist_floor(shortlist) ||
        (cover->kept > 0 && overlaps_too_much(worker, cover, part, scratch, columns)))
        return;

    Candidate *candidate =
        (Candidate *)VECTOR_EXTEND(worker, &part->candidates, ids_of(columns.count));
    *candidate = (Candidate){scratch->height, columns.count};
    copy_ids(candidate->columns, columns.ids, columns.count);
    part->count++;
    if (part->candidates.count > part->most_ids)
        make_room(worker, shortlist, part);
}

/* Leaves the candidate's pattern completed in the worker's part. */
static bool is_struck_out(Worker *worker, const Shortlist *shortlist, const Candidate *candidate)
{
    const Cover *cover = shortlist->cover;
    ListPart *part = &shortlist->parts[worker->index];
    IdSpan columns = {candidate->columns, candidate->width};

    if (!part->pairs.columns)
        part->pairs = pair_scratch_create(worker, cover->matrix, cover->membership);
    set_pattern(cover->matrix, &part->pairs, columns);
    complete_pattern(worker, cover->matrix, &part->pairs, 0);
    return overlaps_too_much(worker, cover, part, &part->pairs, columns);
}

static void strike_out(Worker *worker, void *argument, size_t index, size_t end)
{
    const Shortlist *shortlist = argument;

    for (; index < end; index++) {
        __builtin_prefetch(shortlist->block[MIN(index + PREFETCH_CANDIDATES, end - 1)]);
        if (is_struck_out(worker, shortlist, shortlist->block[index]))
            shortlist->block[index]->height = 0;
    }
}

static int compare_candidates(const void *left, const void *right)
{
    const Candidate *a = *(Candidate *const *)left;
    const Candidate *b = *(Candidate *const *)right;

    if (cells_of(a) != cells_of(b))
        return cells_of(a) > cells_of(b) ? -1 : 1;
    return compare_ids(a->columns, a->width, b->columns, b->width);
}

static void decide_block(Worker *owner, Shortlist *shortlist, size_t count, Sink sink)
{
    Cover *cover = shortlist->cover;
    size_t words = cover->matrix->column_words;
    Candidate **block = shortlist->block;
    size_t left = 0;

    parallel_for(owner, count, CANDIDATES_PER_RANGE, strike_out, shortlist);
    for (size_t i = 0; i < count; i++)
        if (block[i]->height > 0)
            block[left++] = block[i];
    qsort(block, left, sizeof(Candidate *), compare_candidates);
    for (size_t i = 0; i < left && cover->kept < cover->query->top_k; i++) {
        if (is_struck_out(owner, shortlist, block[i]))
            continue;
        for (const uint32_t *column = block[i]->columns;
             column < block[i]->columns + block[i]->width; column++) {
            cover->is_touched[*column] = true;
            for (size_t word = 0; word < words; word++)
                cover->by_column[*column * words + word] |= shortlist->parts->pairs.members[word];
        }
        cover->kept++;
        sink_put(owner, sink, &(Finding){{block[i]->columns, block[i]->width}});
    }
}

/*
 * Lists the candidates that reach the floor. `order` gets their places in that list, the largest
 * first.
 */
static size_t sort_candidates(Worker *owner, const Shortlist *shortlist, Candidate ***all,
                              Keyed **order)
{
    size_t most = 0;
    uint32_t count = 0;

    for (int i = 0; i < owner->job->threads; i++)
        most += shortlist->parts[i].count;
    *all = NEW(owner, Candidate *, most);
    *order = NEW(owner, Keyed, most);
    for (const ListPart *part = shortlist->parts; part < shortlist->parts + owner->job->threads;
         part++) {
        for (size_t at = 0; at < part->candidates.count;
             at += ids_of(candidate_at(part, at)->width)) {
            (*all)[count] = candidate_at(part, at);
            (*order)[count] = (Keyed){~cells_of(candidate_at(part, at)), count};
            count += cells_of(candidate_at(part, at)) >= shortlist_floor(shortlist);
            job_tick(owner, 5);
        }
    }
    sort_keyed(owner, *order, count);
    return count;
}

bool cover_extend(Worker *owner, Shortlist *shortlist, Sink sink)
{
    Cover *cover = shortlist->cover;
    Candidate **all;
    Keyed *order;
    size_t count = sort_candidates(owner, shortlist, &all, &order);

    shortlist->block = NEW(owner, Candidate *, count);
    for (size_t first = 0, end; first < count && cover->kept < cover->query->top_k; first = end) {
        /* A block ends between two sizes. */
        for (end = first; end < count && (end < first + first / 4 + FIRST_BLOCK ||
                                          order[end].key == order[end - 1].key);
             end++)
            shortlist->block[end - first] = all[order[end].value];
        decide_block(owner, shortlist, end - first, sink);
    }
    cover->ceiling = shortlist_floor(shortlist);
    cover->list_bytes = MIN(cover->list_bytes, SIZE_MAX / LIST_GROWTH) * LIST_GROWTH;
    return cover->kept == cover->query->top_k || cover->ceiling == 0;
}
