/* Most inserts find their page's number 0 already, and so need neither a write nor a checksum. */
#include "pg/index/page_map.h"

#include "base/bits.h"

static Buffer lock_map_page(Relation index, uint32 map_page, int mode)
{
    Buffer buffer = lock_page(index, (PageName){PAGE_MAP, map_block(map_page)}, mode);

    if (!BufferIsValid(buffer) || page_contents(BufferGetPage(buffer)).size != sizeof(MapPage))
        fail_as_damaged(index);
    return buffer;
}

static Buffer copy_map_page(Relation index, uint32 map_page, int mode, MapPage *to)
{
    Buffer buffer = lock_map_page(index, map_page, mode);

    memcpy(to, checked_contents(index, buffer).data, sizeof *to);
    return buffer;
}

void read_map_page(Relation index, uint32 map_page, MapPage *to)
{
    UnlockReleaseBuffer(copy_map_page(index, map_page, BUFFER_LOCK_SHARE, to));
}

void distrust_pages(Relation index, const BlockNumber *pages, size_t count)
{
    MapPage map;
    Buffer buffer =
        copy_map_page(index, pages[0] / PAGES_PER_MAP_PAGE, BUFFER_LOCK_EXCLUSIVE, &map);

    for (size_t i = 0; i < count; i++)
        map.since[pages[i] % PAGES_PER_MAP_PAGE] = 0;
    rewrite_page(index, buffer, (Bytes){(const char *)&map, sizeof map});
    UnlockReleaseBuffer(buffer);
}

void note_insert(Relation index, BlockNumber page)
{
    /* The map grows before any page is claimed there, so such a claim will meet the new row. */
    if (page / PAGES_PER_MAP_PAGE >= count_map_pages(index))
        return;

    Buffer buffer = lock_map_page(index, page / PAGES_PER_MAP_PAGE, BUFFER_LOCK_SHARE);
    uint32 since =
        ((MapPage *)PageGetContents(BufferGetPage(buffer)))->since[page % PAGES_PER_MAP_PAGE];
    UnlockReleaseBuffer(buffer);
    if (since != 0)
        distrust_pages(index, &page, 1);
}

void claim_pages(Relation index, Directory *directory, uint32 map_page, const uint64_t *is_wanted,
                 BlockNumber page_count)
{
    MapPage map = {0};
    Bytes contents = {(const char *)&map, sizeof map};
    BlockNumber first = map_page * PAGES_PER_MAP_PAGE;
    bool has_claimed = false;

    while (directory->map_pages <= map_page) {
        write_new_page(index, (PageName){PAGE_MAP, map_block(directory->map_pages++)},
                       InvalidBlockNumber, contents);
        write_directory(index, directory);
    }

    Buffer buffer = copy_map_page(index, map_page, BUFFER_LOCK_EXCLUSIVE, &map);
    for (BlockNumber i = 0; i < Min(PAGES_PER_MAP_PAGE, page_count - first); i++) {
        if (map.since[i] == 0 && test_bit(is_wanted, first + i)) {
            map.since[i] = directory->last_stripe + 1;
            has_claimed = true;
        }
    }
    if (has_claimed)
        rewrite_page(index, buffer, contents);
    UnlockReleaseBuffer(buffer);
}
