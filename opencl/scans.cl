/*
 * Selection and running sums, in two passes. In the first, each group adds up its part of the
 * elements. In the second, it starts from the totals of the parts before its own.
 */

ON_GPU ulong2 pair_of(Sums sums)
{
    return (ulong2)(sums.first, sums.second);
}

/* Returns the sum over the threads before this one, and sets the sum over all. */
ON_GPU ulong2 sum_before(LOCAL ulong2 *room, ulong2 own, ulong2 *total)
{
    uint32_t thread = THREAD_IN_GROUP;
    ulong2 sum = own;

    for (uint32_t distance = 1; distance < GROUP_THREADS; distance *= 2) {
        room[thread] = sum;
        GROUP_SYNC();
        if (thread >= distance)
            sum += room[thread - distance];
        GROUP_SYNC();
    }
    room[thread] = sum;
    GROUP_SYNC();
    *total = room[GROUP_THREADS - 1];
    GROUP_SYNC();
    return sum - own;
}

ON_GPU void write_part_total(LOCAL ulong2 *room, GLOBAL char *scratch, ulong2 own)
{
    ulong2 total;

    sum_before(room, own, &total);
    if (THREAD_IN_GROUP == 0)
        ((GLOBAL ulong2 *)scratch)[get_group_id(0)] = total;
}

ON_GPU ulong2 total_of_earlier_parts(LOCAL ulong2 *room, GLOBAL const char *scratch)
{
    ulong2 own = 0;
    ulong2 total;

    for (uint32_t part = THREAD_IN_GROUP; part < get_group_id(0); part += GROUP_THREADS)
        own += ((GLOBAL const ulong2 *)scratch)[part];
    sum_before(room, own, &total);
    return total;
}

/* In all four, `size` is that of a part. */
KERNEL(count_hits, SelectLaunch, GROUP_THREADS)
{
    UNPACK(count_hits, SelectLaunch);
    LOCAL ulong2 room[GROUP_THREADS];
    size_t end = MIN((get_group_id(0) + 1) * size, launch->cells);
    uint32_t hits = 0;

    for (size_t cell = get_group_id(0) * size + THREAD_IN_GROUP; cell < end; cell += GROUP_THREADS)
        hits += AT(launch, counts)[cell] >= launch->min_count;
    write_part_total(room, AT(launch, scratch), (ulong2)(hits, 0));
}

KERNEL(write_hits, SelectLaunch, GROUP_THREADS)
{
    UNPACK(write_hits, SelectLaunch);
    LOCAL ulong2 room[GROUP_THREADS];
    GLOBAL const uint32_t *counts = AT(launch, counts);
    size_t end = MIN((get_group_id(0) + 1) * size, launch->cells);
    uint64_t written = total_of_earlier_parts(room, AT(launch, scratch)).x;

    for (size_t begin = get_group_id(0) * size; begin < end;
         begin += GROUP_THREADS * CELLS_PER_THREAD) {
        size_t first = begin + THREAD_IN_GROUP * CELLS_PER_THREAD;
        uint32_t hits = 0;
        ulong2 total;

        for (uint32_t i = 0; i < CELLS_PER_THREAD; i++)
            hits |= (uint32_t)(first + i < end && counts[first + i] >= launch->min_count) << i;

        uint64_t at = written + sum_before(room, (ulong2)(popcount(hits), 0), &total).x;
        for (; hits; hits &= hits - 1) {
            Hit hit = {(uint32_t)first + lowest_bit(hits), counts[first + lowest_bit(hits)]};

            AT(launch, hits)[at++] = hit;
        }
        written += total.x;
    }
    if (get_global_id(0) + 1 == get_global_size(0))
        *AT(launch, hit_count) = (uint32_t)written;
}

KERNEL(add_up_parts, SumsLaunch, GROUP_THREADS)
{
    UNPACK(add_up_parts, SumsLaunch);
    LOCAL ulong2 room[GROUP_THREADS];
    size_t end = MIN((get_group_id(0) + 1) * size, launch->count);
    ulong2 own = 0;

    for (size_t at = get_group_id(0) * size + THREAD_IN_GROUP; at < end; at += GROUP_THREADS)
        own += pair_of(AT(launch, sums)[at]);
    write_part_total(room, AT(launch, scratch), own);
}

KERNEL(write_sums, SumsLaunch, GROUP_THREADS)
{
    UNPACK(write_sums, SumsLaunch);
    LOCAL ulong2 room[GROUP_THREADS];
    GLOBAL Sums *sums = AT(launch, sums);
    size_t end = MIN((get_group_id(0) + 1) * size, launch->count);
    ulong2 earlier = total_of_earlier_parts(room, AT(launch, scratch));

    for (size_t begin = get_group_id(0) * size; begin < end;
         begin += GROUP_THREADS * SUMS_PER_THREAD) {
        size_t first = begin + THREAD_IN_GROUP * SUMS_PER_THREAD;
        size_t last = MIN(first + SUMS_PER_THREAD, end);
        ulong2 own = 0;
        ulong2 total;

        for (size_t at = first; at < last; at++)
            own += pair_of(sums[at]);

        ulong2 running = earlier + sum_before(room, own, &total);
        for (size_t at = first; at < last; at++) {
            Sums before = {running.x, running.y};

            running += pair_of(sums[at]);
            sums[at] = before;
        }
        earlier += total;
    }
}
