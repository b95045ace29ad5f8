/*
 * The bitmap kernels over an abstract vector of LANES words. Each SIMD level defines TARGET, LANES,
 * Lanes, and lanes_load, lanes_popcount and lanes_sum before including this.
 */
#include "base/bits.h"

#define INLINE static inline __attribute__((always_inline)) TARGET

/* Shorter ranges are counted word by word, which saves the sum across lanes. */
#define VECTORS_FROM 8

/* Operands that share one pass over `a`. */
#define BLOCK 4

#define COMPRESS_TILE 64
#define COMPRESS_STEPS 6

/* Leaves the highest bit of each section that has any bit set. */
#define OCCUPIED(bits, ends) (((((bits) & ~(ends)) + ~(ends)) | (bits)) & (ends))

/* These count bits, or with `by_section` the sections that have any. That flag is a constant. */
INLINE uint64_t count_word(bool by_section, uint64_t bits, const uint64_t *ends, size_t word)
{
    return (uint64_t)__builtin_popcountll(by_section ? OCCUPIED(bits, ends[word]) : bits);
}

INLINE Lanes count_lanes(bool by_section, Lanes bits, const uint64_t *ends, size_t word)
{
    return lanes_popcount(by_section ? OCCUPIED(bits, lanes_load(ends + word)) : bits);
}

/* Counts `a` against a few bitmaps at once, so that each of its words is loaded only once. */
INLINE void count_block(bool by_section, const uint64_t *a, const uint64_t *const *others,
                        int block, size_t word, size_t end, const uint64_t *ends, uint32_t *counts)
{
    uint64_t totals[BLOCK] = {0};

    if (end - word >= VECTORS_FROM) {
        Lanes sums[BLOCK] = {0};

        for (; word + LANES <= end; word += LANES) {
            Lanes mask = lanes_load(a + word);

#pragma GCC unroll 4
            for (int i = 0; i < block; i++)
                sums[i] += count_lanes(by_section, mask & lanes_load(others[i] + word), ends, word);
        }
#pragma GCC unroll 4
        for (int i = 0; i < block; i++)
            totals[i] = lanes_sum(sums[i]);
    }
    for (; word < end; word++) {
#pragma GCC unroll 4
        for (int i = 0; i < block; i++)
            totals[i] += count_word(by_section, a[word] & others[i][word], ends, word);
    }
#pragma GCC unroll 4
    for (int i = 0; i < block; i++)
        counts[i] = (uint32_t)totals[i];
}

INLINE void count_all(bool by_section, const uint64_t *a, BitmapRange others, const uint64_t *ends,
                      uint32_t *counts)
{
    size_t i = 0;

    if (others.end - others.begin == 1) {
        for (size_t word = others.begin; i < others.count; i++)
            counts[i] =
                (uint32_t)count_word(by_section, a[word] & others.bitmaps[i][word], ends, word);
        return;
    }
    for (; i + BLOCK <= others.count; i += BLOCK)
        count_block(by_section, a, others.bitmaps + i, BLOCK, others.begin, others.end, ends,
                    counts + i);
    for (; i < others.count; i++)
        count_block(by_section, a, others.bitmaps + i, 1, others.begin, others.end, ends,
                    counts + i);
}

static TARGET void count_shared(const uint64_t *a, BitmapRange others, uint32_t *counts)
{
    count_all(false, a, others, NULL, counts);
}

static TARGET void count_sections(const uint64_t *a, BitmapRange others,
                                  const uint64_t *section_ends, uint32_t *counts)
{
    count_all(true, a, others, section_ends, counts);
}

static TARGET void mask_words(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t words)
{
    size_t word = 0;

    for (; word + LANES <= words; word += LANES) {
        Lanes bits = lanes_load(a + word) & lanes_load(b + word);

        memcpy(out + word, &bits, sizeof bits);
    }
    for (; word < words; word++)
        out[word] = a[word] & b[word];
}

static TARGET uint64_t intersect(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t words)
{
    uint64_t total = 0;
    size_t word = 0;

    if (words >= VECTORS_FROM) {
        Lanes sums = {0};

        for (; word + LANES <= words; word += LANES) {
            Lanes bits = lanes_load(a + word) & lanes_load(b + word);

            memcpy(out + word, &bits, sizeof bits);
            sums += lanes_popcount(bits);
        }
        total = lanes_sum(sums);
    }
    for (; word < words; word++) {
        out[word] = a[word] & b[word];
        total += (uint64_t)__builtin_popcountll(out[word]);
    }
    return total;
}

INLINE Lanes load_up_to(const uint64_t *words, size_t available)
{
    uint64_t padded[LANES] = {0};

    if (available >= LANES)
        return lanes_load(words);
    for (size_t i = 0; i < available; i++)
        padded[i] = words[i];
    return lanes_load(padded);
}

/* Each place has a counter of its misses, a bit in each plane, which overflows at one too many. */
INLINE Lanes too_many_misses(BitmapRange bitmaps, size_t word, size_t available, uint32_t misses,
                             int planes)
{
    Lanes none = {0};
    Lanes counters[32];
    Lanes overflown = none;

    for (int plane = 0; plane < planes; plane++)
        counters[plane] = misses >> plane & 1 ? none : ~none;
    for (size_t i = 0; i < bitmaps.count; i++) {
        Lanes carry = ~load_up_to(bitmaps.bitmaps[i] + word, available);

        for (int plane = 0; plane < planes; plane++) {
            Lanes next = counters[plane] & carry;

            counters[plane] ^= carry;
            carry = next;
        }
        overflown |= carry;
    }
    return overflown;
}

/* The last vector overlaps the one before it. */
INLINE void mark_mostly_set(uint64_t *out, BitmapRange bitmaps, uint32_t misses, int planes)
{
    size_t words = bitmaps.end - bitmaps.begin;
    Lanes kept;

    if (words < LANES) {
        kept = ~too_many_misses(bitmaps, bitmaps.begin, words, misses, planes);
        memcpy(out + bitmaps.begin, &kept, words * sizeof *out);
        return;
    }
    for (size_t word = bitmaps.begin; word < bitmaps.end; word += LANES) {
        size_t first = MIN(word, bitmaps.end - LANES);

        kept = ~too_many_misses(bitmaps, first, LANES, misses, planes);
        memcpy(out + first, &kept, sizeof kept);
    }
}

/* A constant number of planes stays in registers. */
static TARGET uint64_t mostly_set(uint64_t *out, BitmapRange bitmaps, uint32_t misses)
{
    uint64_t *own = out + bitmaps.begin;

    assert(misses < bitmaps.count);
    if (misses == 0)
        mark_mostly_set(out, bitmaps, misses, 0);
    else if (misses < 4)
        mark_mostly_set(out, bitmaps, misses, 2);
    else if (misses < 16)
        mark_mostly_set(out, bitmaps, misses, 4);
    else
        mark_mostly_set(out, bitmaps, misses, 32 - __builtin_clz(misses));
    return intersect(own, own, own, bitmaps.end - bitmaps.begin);
}

/* Where the packed bits of a tile of mask words go. One plan serves every source. */
typedef struct PackPlan {
    size_t words;
    size_t first_bit;
    size_t end_bit;
    uint8_t offset[COMPRESS_TILE]; /* within the output word */
    uint8_t spills[COMPRESS_TILE]; /* 1 if the output word is full afterwards */
} PackPlan;

INLINE void plan_packing(PackPlan *plan, const uint64_t *mask, size_t words)
{
    plan->words = words;
    plan->first_bit = plan->end_bit;
    for (size_t word = 0; word < words; word++) {
        size_t offset = plan->end_bit % WORD_BITS;
        size_t bits = (size_t)__builtin_popcountll(mask[word]);

        plan->offset[word] = (uint8_t)offset;
        plan->spills[word] = offset + bits >= WORD_BITS;
        plan->end_bit += bits;
    }
}

INLINE void append_packed(const PackPlan *plan, const uint64_t *packed, uint64_t *out)
{
    uint64_t tile[COMPRESS_TILE + 1];
    size_t first = plan->first_bit / WORD_BITS;
    uint64_t pending = plan->first_bit % WORD_BITS ? out[first] : 0;
    size_t filled = 0;

    for (size_t word = 0; word < plan->words; word++) {
        uint64_t bits = packed[word];
        uint64_t keep = (uint64_t)plan->spills[word] - 1;

        pending |= bits << plan->offset[word];
        tile[filled] = pending;
        filled += plan->spills[word];
        pending = (pending & keep) | bits >> 1 >> (63 - plan->offset[word]);
    }
    tile[filled] = pending;
    memcpy(out + first, tile, (words_for(plan->end_bit) - first) * sizeof *out);
}

#ifdef HAS_PEXT
static TARGET void compress_with_pext(const uint64_t *mask, BitmapRange sources, uint64_t *out,
                                      size_t out_stride)
{
    PackPlan plan;
    uint64_t packed[COMPRESS_TILE];

    plan.end_bit = 0;
    for (size_t begin = sources.begin; begin < sources.end; begin += COMPRESS_TILE) {
        plan_packing(&plan, mask + begin, MIN(COMPRESS_TILE, sources.end - begin));
        for (size_t i = 0; i < sources.count; i++) {
            const uint64_t *source = sources.bitmaps[i] + begin;

            for (size_t word = 0; word < plan.words; word++)
                packed[word] = _pext_u64(source[word], mask[begin + word]);
            append_packed(&plan, packed, out + i * out_stride);
        }
    }
}
#endif

#ifdef NEEDS_SHIFTING_COMPRESS
/* moves[s] = the bits that go right by 2^s in step s (parallel suffix method). */
INLINE void plan_moves(Lanes mask, Lanes *moves)
{
    Lanes gaps = ~mask << 1;

    for (int step = 0; step < COMPRESS_STEPS; step++) {
        Lanes odd = gaps;

#pragma GCC unroll 6
        for (int width = 1; width < WORD_BITS; width *= 2)
            odd ^= odd << width;
        moves[step] = odd & mask;
        mask = (mask ^ moves[step]) | moves[step] >> (1 << step);
        gaps &= ~odd;
    }
}

/*
 * Packs the masked bits without PEXT. The moves depend only on the mask, so all sources share them.
 */
static TARGET void compress_by_shifting(const uint64_t *mask, BitmapRange sources, uint64_t *out,
                                        size_t out_stride)
{
    PackPlan plan;
    Lanes masks[COMPRESS_TILE / LANES];
    Lanes moves[COMPRESS_TILE / LANES][COMPRESS_STEPS];
    uint64_t packed[COMPRESS_TILE];

    plan.end_bit = 0;
    for (size_t begin = sources.begin; begin < sources.end; begin += COMPRESS_TILE) {
        plan_packing(&plan, mask + begin, MIN(COMPRESS_TILE, sources.end - begin));
        for (size_t word = 0; word < plan.words; word += LANES) {
            masks[word / LANES] = load_up_to(mask + begin + word, plan.words - word);
            plan_moves(masks[word / LANES], moves[word / LANES]);
        }
        for (size_t i = 0; i < sources.count; i++) {
            for (size_t word = 0; word < plan.words; word += LANES) {
                Lanes bits = load_up_to(sources.bitmaps[i] + begin + word, plan.words - word) &
                             masks[word / LANES];

#pragma GCC unroll 6
                for (int step = 0; step < COMPRESS_STEPS; step++) {
                    Lanes moving = bits & moves[word / LANES][step];

                    bits = (bits ^ moving) | moving >> (1 << step);
                }
                memcpy(packed + word, &bits, sizeof bits);
            }
            append_packed(&plan, packed, out + i * out_stride);
        }
    }
}
#endif
