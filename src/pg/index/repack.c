/*
 * The old stripes stay live until all their pages are in new ones, so calls never lose the index.
 */
#include "pg/index/repack.h"

#include "commands/progress.h"
#include "pgstat.h"

#include "containers/sort.h"
#include "pg/index/coverage.h"
#include "pg/index/page_map.h"

typedef struct Repacking {
    Repack *request;
    Directory *directory;
    BlockNumber pages;
    uint64_t *is_wanted;
    size_t old_count;
    bool *is_replaced; /* per old stripe */
    size_t stripe_bytes;
} Repacking;

/* The pages for which a stripe is the first to be trusted, and their rows. */
typedef struct TrustedPages {
    IdVector pages;
    uint64_t rows;
} TrustedPages;

static TrustedPages take_trusted(Worker *owner, const Repacking *repacking, const StripeFile *file,
                                 const uint32 *since)
{
    TrustedPages trusted = {0};

    for (size_t i = 0; i < file->stripe.header.page_count; i++) {
        PageRows packed = file->stripe.pages[i];

        if (packed.page < repacking->pages && is_trusted(since[packed.page], file->entry.number) &&
            test_bit(repacking->is_wanted, packed.page)) {
            clear_bit(repacking->is_wanted, packed.page);
            VECTOR_PUSH(owner, &trusted.pages, packed.page);
            trusted.rows += packed.rows;
        }
    }
    job_tick(owner, 3 * file->stripe.header.page_count);
    return trusted;
}

/*
 * Sets the pages that are wanted, and the stripes that they replace. Returns how many are wanted.
 */
static size_t choose_pages(Worker *owner, Repacking *repacking, const StripeFile *files)
{
    size_t count = repacking->old_count;
    uint32 *since =
        read_page_map(owner, repacking->request->index, repacking->directory, repacking->pages);
    TrustedPages *trusted = NEW(owner, TrustedPages, count);
    Keyed *order = NEW(owner, Keyed, count);
    size_t wanted = repacking->pages;

    /* The newest come first, as they hold what an interrupted repack has already taken over. */
    memset(repacking->is_wanted, 0xFF, words_for(repacking->pages) * sizeof(uint64_t));
    for (size_t i = count; i-- > 0;) {
        trusted[i] = take_trusted(owner, repacking, &files[i], since);
        wanted -= trusted[i].pages.count;

        bool is_stale = 2 * trusted[i].pages.count < files[i].stripe.header.page_count ||
                        2 * trusted[i].rows < files[i].stripe.rows;
        order[i] = (Keyed){is_stale ? 0 : trusted[i].pages.count, (uint32_t)i};
    }
    sort_keyed(owner, order, count);
    for (const Keyed *next = order; next < order + count; next++) {
        const TrustedPages *own = &trusted[next->value];
        bool is_full = files[next->value].entry.is_full;

        repacking->is_replaced[next->value] = next->key == 0 || (next->key <= wanted && !is_full);
        if (repacking->is_replaced[next->value]) {
            for (size_t i = 0; i < own->pages.count; i++)
                set_bit(repacking->is_wanted, own->pages.data[i]);
            wanted += own->pages.count;
        } else {
            repacking->request->rows += (double)own->rows;
        }
        job_free(owner, own->pages.data);
    }
    job_free(owner, since);
    return wanted;
}

/* Fills the writer from the wanted pages, beginning at `page`. Returns where it has stopped. */
static BlockNumber pack_pages(const Repacking *repacking, PageReader *reader, StripeWriter *writer,
                              BlockNumber page)
{
    Repack *request = repacking->request;
    Worker *owner = writer->owner;
    size_t most_bytes = owner->job->quota.used + repacking->stripe_bytes;
    uint32 claimed = NO_ID;

    for (; page < repacking->pages; page++) {
        if (!test_bit(repacking->is_wanted, page))
            continue;
        if (writer->pages.count > 0 &&
            (owner->job->quota.used > most_bytes || writer_is_full(writer)))
            break;
        if (claimed != page / PAGES_PER_MAP_PAGE) {
            claimed = page / PAGES_PER_MAP_PAGE;
            claim_pages(request->index, repacking->directory, claimed, repacking->is_wanted,
                        repacking->pages);
            step_is_done(REPACK_CLAIMED);
        }
        if (read_settled_page(reader, page, request->is_build) && add_page_rows(reader, writer))
            request->rows += reader->count;
        else
            request->has_all_rows = false;
        if (request->reports)
            pgstat_progress_update_multi_param(
                2, (int[]){PROGRESS_SCAN_BLOCKS_DONE, PROGRESS_CREATEIDX_TUPLES_DONE},
                (int64[]){page + 1, (int64)request->rows});
        delay_vacuum();
    }
    step_is_done(REPACK_READ);
    return page;
}

/* The old stripes are the first in the directory, since new ones are added at its end. */
static void drop_replaced(const Repacking *repacking)
{
    Directory *directory = repacking->directory;
    size_t kept = 0;

    for (size_t i = 0; i < directory->stripe_count; i++)
        if (i >= repacking->old_count || !repacking->is_replaced[i])
            directory->stripes[kept++] = directory->stripes[i];
    if (kept == directory->stripe_count)
        return;
    directory->stripe_count = kept;
    write_directory(repacking->request->index, directory);
}

void repack(Worker *owner, void *argument)
{
    Repack *request = argument;
    Directory *directory = read_directory(request->index);
    BlockNumber pages = RelationGetNumberOfBlocks(request->table);
    Repacking repacking = {request,
                           directory,
                           pages,
                           NEW(owner, uint64_t, words_for(pages)),
                           directory->stripe_count,
                           NEW(owner, bool, directory->stripe_count)};
    const StripeFile *files =
        open_stripe_files(owner, request->index, directory, &(ReadingRoom){0});
    FreeBlocks free = find_free_blocks(owner, request->index, files, directory->stripe_count);
    PageReader *reader = page_reader_create(request->table, request->index, request->strategy);
    BlockNumber page = choose_pages(owner, &repacking, files) > 0 ? 0 : pages;

    step_is_done(REPACK_CHOSEN);
    repacking.stripe_bytes = job_room(owner) / 3;
    request->has_all_rows = true;
    if (request->reports)
        pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, pages);
    while (page < pages && directory->stripe_count < MAX_STRIPES) {
        StripeWriter writer;

        writer_init(&writer, owner, &reader->columns.shape);
        page = pack_pages(&repacking, reader, &writer, page);
        if (writer.pages.count == 0)
            break;
        presort_items(request->index, &reader->columns, &writer);

        StripeEntry entry =
            store_stripe(&writer, request->index, directory->last_stripe + 1, &free);
        step_is_done(REPACK_WRITTEN);
        entry.is_full = page < pages;
        directory->stripes[directory->stripe_count++] = entry;
        directory->last_stripe++;
        write_directory(request->index, directory);
        step_is_done(REPACK_PUBLISHED);
    }
    request->has_all_rows &= page == pages;
    drop_replaced(&repacking);
}
