/*
 * A radix sort on the highest bits in which the keys differ, then within each bucket. It recurses
 * at most 13 deep. Define SORT_NAME, SORT_ELEMENT and SORT_KEY before each inclusion.
 */
void SORT_NAME(Worker *worker, SORT_ELEMENT *elements, size_t count)
{
    if (count <= INSERTION_SORT_UP_TO) {
        for (size_t i = 1; i < count; i++) {
            SORT_ELEMENT moved = elements[i];
            size_t at = i;

            for (; at > 0 && SORT_KEY(elements[at - 1]) > SORT_KEY(moved); at--)
                elements[at] = elements[at - 1];
            elements[at] = moved;
        }
        return;
    }

    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= SORT_KEY(elements[i]) ^ SORT_KEY(elements[0]);
        sorted &= SORT_KEY(elements[i - 1]) <= SORT_KEY(elements[i]);
    }
    job_tick(worker, count);
    if (sorted)
        return;

    int bits = count < 512 ? 5 : 8;
    int shift = MAX(64 - __builtin_clzll(differing) - bits, 0);
    size_t buckets = (size_t)1 << bits;
    size_t next[256];
    size_t end[256];

    memset(end, 0, buckets * sizeof *end);
    for (size_t i = 0; i < count; i++)
        end[SORT_KEY(elements[i]) >> shift & (buckets - 1)]++;
    for (size_t bucket = 0, total = 0; bucket < buckets; bucket++) {
        next[bucket] = total;
        total += end[bucket];
        end[bucket] = total;
    }
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        while (next[bucket] < end[bucket]) {
            size_t at = next[bucket];
            SORT_ELEMENT moved = elements[at];
            size_t home = next[SORT_KEY(moved) >> shift & (buckets - 1)]++;

            elements[at] = elements[home];
            elements[home] = moved;
            job_tick(worker, 5);
        }
    }
    for (size_t bucket = 0, begin = 0; shift > 0 && bucket < buckets; begin = end[bucket++])
        SORT_NAME(worker, elements + begin, end[bucket] - begin);
}

#undef SORT_NAME
#undef SORT_ELEMENT
#undef SORT_KEY
