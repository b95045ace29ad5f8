/*
 * The bitmap kernels over an abstract vector of LANES words. Each SIMD level defines TARGET, LANES,
 * Lanes, and lanes_load, lanes_load_shifts, lanes_popcount and lanes_sum before including this.
 */
#include "base/bits.h"

#define INLINE static inline __attribute__((always_inline)) TARGET

/* Shorter ranges are counted word by word, which saves the sum across lanes. */
#define VECTORS_FROM 8

/* Operands that share one pass over `a`. */
#define BLOCK 4

#define COMPRESS_TILE 64
#define COMPRESS_STEPS 6

typedef enum Measure {
    BITS,
    WEIGHTED_BITS,
    SECTIONS,
} Measure;

/* Leaves the highest bit of each section that has any bit set. */
#define OCCUPIED(bits, ends) (((((bits) & ~(ends)) + ~(ends)) | (bits)) & (ends))

INLINE uint64_t measure_word(Measure measure, uint64_t bits, const void *extra, size_t word)
{
    if (measure == SECTIONS)
        bits = OCCUPIED(bits, ((const uint64_t *)extra)[word]);

    uint64_t count = (uint64_t)__builtin_popcountll(bits);
    return measure == WEIGHTED_BITS ? count << ((const uint8_t *)extra)[word] : count;
}

INLINE Lanes measure_lanes(Measure measure, Lanes bits, const void *extra, size_t word)
{
    if (measure == SECTIONS)
        bits = OCCUPIED(bits, lanes_load((const uint64_t *)extra + word));

    Lanes counts = lanes_popcount(bits);
    return measure == WEIGHTED_BITS ? counts << lanes_load_shifts((const uint8_t *)extra + word)
                                    : counts;
}

/* Measures `a` against a few bitmaps at once, so that each of its words is loaded only once. */
INLINE void measure_block(Measure measure, const uint64_t *a, const uint64_t *const *others,
                          int block, size_t word, size_t end, const void *extra, uint32_t *counts)
{
    uint64_t totals[BLOCK] = {0};

    if (end - word >= VECTORS_FROM) {
        Lanes sums[BLOCK] = {0};

        for (; word + LANES <= end; word += LANES) {
            Lanes mask = lanes_load(a + word);

#pragma GCC unroll 4
            for (int i = 0; i < block; i++)
                sums[i] += measure_lanes(measure, mask & lanes_load(others[i] + word), extra, word);
        }
#pragma GCC unroll 4
        for (int i = 0; i < block; i++)
            totals[i] = lanes_sum(sums[i]);
    }
    for (; word < end; word++) {
#pragma GCC unroll 4
        for (int i = 0; i < block; i++)
            totals[i] += measure_word(measure, a[word] & others[i][word], extra, word);
    }
#pragma GCC unroll 4
    for (int i = 0; i < block; i++)
        counts[i] = (uint32_t)totals[i];
}

INLINE void measure_all(Measure measure, const uint64_t *a, BitmapRange others, const void *extra,
                        uint32_t *counts)
{
    size_t i = 0;

    if (others.end - others.begin == 1) {
        for (size_t word = others.begin; i < others.count; i++)
            counts[i] =
                (uint32_t)measure_word(measure, a[word] & others.bitmaps[i][word], extra, word);
        return;
    }
    for (; i + BLOCK <= others.count; i += BLOCK)
        measure_block(measure, a, others.bitmaps + i, BLOCK, others.begin, others.end, extra,
                      counts + i);
    for (; i < others.count; i++)
        measure_block(measure, a, others.bitmaps + i, 1, others.begin, others.end, extra,
                      counts + i);
}

static TARGET void count_shared(const uint64_t *a, BitmapRange others, const uint8_t *shifts,
                                uint32_t *counts)
{
    if (shifts)
        measure_all(WEIGHTED_BITS, a, others, shifts, counts);
    else
        measure_all(BITS, a, others, NULL, counts);
}

static TARGET void count_sections(const uint64_t *a, BitmapRange others,
                                  const uint64_t *section_ends, uint32_t *counts)
{
    measure_all(SECTIONS, a, others, section_ends, counts);
}

static TARGET Sifted sift_words(uint64_t mask, uint32_t min_count, const TaggedWord *words,
                                uint32_t count, TaggedWord *kept, uint32_t *whole)
{
    size_t kept_count = 0;
    size_t whole_count = 0;

    for (uint32_t i = 0; i < count; i++) {
        uint64_t bits = words[i].bits & mask;
        uint32_t shared = (uint32_t)__builtin_popcountll(bits);

        whole[whole_count] = words[i].tag;
        kept[kept_count] = (TaggedWord){bits, words[i].tag, shared};
        whole_count += bits == mask;
        kept_count += (shared >= min_count) & (bits != mask);
    }
    return (Sifted){(uint32_t)kept_count, (uint32_t)whole_count};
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
