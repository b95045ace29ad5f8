/* Two live stripes may both be trusted for a page while a repack is under way. The first counts. */
#include "pg/index/coverage.h"

#include "access/visibilitymap.h"
#include "storage/predicate.h"

#include "index/selection.h"
#include "pg/index/page_map.h"

uint32 *read_page_map(Worker *owner, Relation index, const Directory *directory,
                      BlockNumber page_count)
{
    size_t needed = divide_up(page_count, PAGES_PER_MAP_PAGE);
    MapPage *map = NEW_ZEROED(owner, MapPage, needed);

    for (uint32 map_page = 0; map_page < Min(needed, directory->map_pages); map_page++) {
        read_map_page(index, map_page, &map[map_page]);
        job_tick(owner, sizeof *map);
    }
    return (uint32 *)map;
}

static uint64_t *read_visibility(Worker *owner, Relation table, BlockNumber page_count)
{
    uint64_t *is_all_visible = NEW_ZEROED(owner, uint64_t, words_for(page_count));
    Buffer buffer = InvalidBuffer;

    for (BlockNumber page = 0; page < page_count; page++) {
        if (VM_ALL_VISIBLE(table, page, &buffer))
            set_bit(is_all_visible, page);
        CHECK_FOR_INTERRUPTS();
    }
    if (BufferIsValid(buffer))
        ReleaseBuffer(buffer);
    return is_all_visible;
}

static void find_trusted_pages(Worker *owner, Coverage *coverage, const uint32 *since)
{
    coverage->is_right = NEW(owner, uint64_t *, coverage->file_count);
    coverage->is_covered = NEW_ZEROED(owner, uint64_t, words_for(coverage->pages));
    coverage->uncovered_pages = coverage->pages;
    for (size_t number = 0; number < coverage->file_count; number++) {
        const StripeFile *file = &coverage->files[number];
        size_t count = file->stripe.header.page_count;

        coverage->is_right[number] = NEW_ZEROED(owner, uint64_t, words_for(count));
        for (size_t i = 0; i < count; i++) {
            BlockNumber page = file->stripe.pages[i].page;

            if (page >= coverage->pages || !is_trusted(since[page], file->entry.number) ||
                test_bit(coverage->is_covered, page))
                continue;
            set_bit(coverage->is_right[number], i);
            set_bit(coverage->is_covered, page);
            coverage->uncovered_pages--;
            coverage->unvacuumed_pages += !test_bit(coverage->is_all_visible, page);
        }
        job_tick(owner, 3 * count);
    }
}

/* Any later write conflicts with the lock. An earlier one is on a page that is not all-visible. */
const Directory *directory_for(Relation table, Relation index, Snapshot snapshot)
{
    PredicateLockRelation(table, snapshot);

    const Directory *directory = read_directory(index);
    step_is_done(READ_DIRECTORY);
    return directory;
}

Coverage coverage_begin(Worker *owner, Relation table, Relation index, const Directory *directory,
                        Snapshot snapshot, ReadingRoom *room)
{
    Coverage coverage = {table, index, snapshot, room, directory->stripe_count};

    coverage.files = open_stripe_files(owner, index, directory, room);
    coverage.pages = RelationGetNumberOfBlocks(table);
    step_is_done(READ_CONTENTS);

    coverage.is_all_visible = read_visibility(owner, table, coverage.pages);
    step_is_done(READ_VISIBILITY);

    uint32 *since = read_page_map(owner, index, directory, coverage.pages);
    find_trusted_pages(owner, &coverage, since);
    job_free(owner, since);
    step_is_done(READ_PAGE_MAP);
    return coverage;
}

static void add_visible_rows(Coverage *coverage, StripeWriter *writer)
{
    if (!add_page_rows(coverage->reader, writer) || writer_is_full(writer))
        job_fail(writer->owner, MINE_ABANDONED,
                 "the table has a value that is too large, or an array that is nested or does not "
                 "begin at 1");
}

/*
 * Counts the rows of the pages that are not all-visible, and then selects those of the right ones.
 */
static void check_stripe(Worker *owner, Coverage *coverage, size_t number, StripeWriter *writer)
{
    const Stripe *stripe = &coverage->files[number].stripe;
    const StripeShape *shape = &coverage->reader->columns.shape;
    uint64_t *is_right = coverage->is_right[number];
    size_t count = stripe->header.page_count;
    bool has_wrong_rows = false;

    require_sound_stripe(owner, stripe,
                         stripe->header.column_count == shape->column_count &&
                             stripe->header.key_column == shape->key_column &&
                             stripe->header.array_column == shape->array_column);
    for (size_t i = 0; i < count; i++) {
        PageRows packed = stripe->pages[i];

        if (test_bit(is_right, i) && !test_bit(coverage->is_all_visible, packed.page)) {
            if (read_visible_rows(coverage->reader, packed.page, coverage->snapshot, packed.rows)) {
                add_visible_rows(coverage, writer);
                clear_bit(is_right, i);
                coverage->uncovered_pages++;
                coverage->unvacuumed_pages--;
            }
            job_tick(owner, 2000);
        }
        has_wrong_rows |= packed.rows > 0 && !test_bit(is_right, i);
    }
    if (has_wrong_rows)
        stripe_select_pages(owner, stripe, is_right);
}

Stripes coverage_finish(Worker *owner, Coverage *coverage)
{
    /* As for a scan, many pages go through a ring, so that they do not push all else out. */
    bool is_bulk =
        coverage->uncovered_pages + coverage->unvacuumed_pages > (BlockNumber)NBuffers / 4;
    Stripes stripes = {0};
    StripeWriter writer;

    coverage->reader = page_reader_create(coverage->table, coverage->index,
                                          is_bulk ? GetAccessStrategy(BAS_BULKREAD) : NULL);
    writer_init(&writer, owner, &coverage->reader->columns.shape);
    for (BlockNumber page = 0; page < coverage->pages; page++) {
        if (test_bit(coverage->is_covered, page))
            continue;
        read_visible_rows(coverage->reader, page, coverage->snapshot, NO_ID);
        add_visible_rows(coverage, &writer);
        job_tick(owner, 2000);
    }
    for (size_t number = 0; number < coverage->file_count; number++) {
        check_stripe(owner, coverage, number, &writer);
        VECTOR_PUSH(owner, &stripes, &coverage->files[number].stripe);
    }
    VECTOR_PUSH(owner, &stripes, NEW(owner, Stripe, 1));
    *stripes.data[stripes.count - 1] =
        hold_stripe(&writer, coverage->index, &coverage->room->scans);
    step_is_done(READ_TABLE);
    return stripes;
}
