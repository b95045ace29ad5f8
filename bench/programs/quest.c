/*
 * Synthetic baskets and sequences, written from the descriptions of IBM's Quest generator in
 * Agrawal and Srikant's papers of 1994 and 1995. The output is COPY text, and shards can run side
 * by side.
 *
 *   quest baskets FIRST COUNT ITEMS BASKET_SIZE PATTERN_SIZE
 *   quest sequences FIRST COUNT ITEMS STEP_SIZE STEPS
 */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATTERNS 2000
#define SEQUENCE_PATTERNS 1000
#define MEAN_SEQUENCE_PATTERN_STEPS 4
#define MEAN_STEP_PATTERN_SIZE 1.25
#define CORRELATION 0.5
#define LONGEST 1024

typedef struct List {
    int count;
    int values[LONGEST];
} List;

/* Patterns are drawn by weight, and lose members as their corruption level says. */
typedef struct Patterns {
    int count;
    List lists[PATTERNS];
    double weight_sums[PATTERNS];
    double corruptions[PATTERNS];
} Patterns;

static uint64_t state;

static double uniform(void)
{
    uint64_t bits = state += 0x9E3779B97F4A7C15;

    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return ((double)((bits ^ bits >> 31) >> 11) + 0.5) * 0x1p-53;
}

static int below(int limit)
{
    return (int)(uniform() * limit);
}

/* 1 plus a Poisson number, so that the mean is as given and nothing is empty. */
static int draw_size(double mean, int most)
{
    double limit = exp(1 - mean);
    double product = uniform();
    int size = 1;

    for (; product > limit && size < most; size++)
        product *= uniform();
    return size;
}

static void add_new(List *list, int value)
{
    for (int i = 0; i < list->count; i++)
        if (list->values[i] == value)
            return;
    if (list->count < LONGEST)
        list->values[list->count++] = value;
}

static int draw_pattern(const Patterns *patterns)
{
    double target = uniform() * patterns->weight_sums[patterns->count - 1];
    int low = 0;

    for (int high = patterns->count - 1; low < high;) {
        int middle = (low + high) / 2;

        if (patterns->weight_sums[middle] < target)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A pattern takes some members from the one before it, and the rest at random or from `parts`. */
static void make_patterns(Patterns *patterns, int count, int members, double mean_size,
                          const Patterns *parts)
{
    patterns->count = count;
    for (int i = 0; i < count; i++) {
        List *list = &patterns->lists[i];
        int size = draw_size(mean_size, members < LONGEST ? members : LONGEST);
        int inherited = i == 0 ? 0 : (int)(size * fmin(-CORRELATION * log(uniform()), 1));
        double normal = sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform());

        for (int tries = 0; tries < inherited; tries++)
            add_new(list, list[-1].values[below(list[-1].count)]);
        while (list->count < size)
            add_new(list, parts ? draw_pattern(parts) : below(members));
        patterns->weight_sums[i] = (i > 0 ? patterns->weight_sums[i - 1] : 0) - log(uniform());
        patterns->corruptions[i] = fmin(0.5 + sqrt(0.1) * normal, 0.99);
    }
}

static void draw_corrupted(const Patterns *patterns, List *out)
{
    int index = draw_pattern(patterns);

    out->count = patterns->lists[index].count;
    memcpy(out->values, patterns->lists[index].values, (size_t)out->count * sizeof(int));
    while (out->count > 0 && uniform() < patterns->corruptions[index]) {
        int dropped = below(out->count--);

        memmove(out->values + dropped, out->values + dropped + 1,
                (size_t)(out->count - dropped) * sizeof(int));
    }
}

static void print_number(long number)
{
    char digits[24];
    int count = 0;

    do
        digits[count++] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    while (count > 0)
        putchar_unlocked(digits[--count]);
}

static void print_array(const List *list)
{
    for (int i = 0; i < list->count; i++) {
        putchar_unlocked(i > 0 ? ',' : '{');
        print_number(list->values[i]);
    }
    puts(list->count > 0 ? "}" : "{}");
}

/* A pattern that overfills the basket goes in half of the time, and else into the next basket. */
static void print_basket(long id, const Patterns *patterns, int items, double mean_size,
                         long *last_basket, List *carried)
{
    List basket;
    int size = draw_size(mean_size, items < LONGEST ? items : LONGEST);

    for (basket.count = 0; basket.count < size; carried->count = 0) {
        if (carried->count == 0)
            draw_corrupted(patterns, carried);
        if (basket.count > 0 && basket.count + carried->count > size && uniform() < 0.5)
            break;
        for (int i = 0; i < carried->count && basket.count < LONGEST; i++) {
            if (last_basket[carried->values[i]] != id + 1)
                basket.values[basket.count++] = carried->values[i];
            last_basket[carried->values[i]] = id + 1;
        }
    }
    printf("%ld\t", id);
    print_array(&basket);
}

/* Each drawn pattern's steps go, in order, to randomly chosen steps of the sequence. */
static void print_sequence(long id, const Patterns *sequences, const Patterns *itemsets,
                           double step_size, double mean_steps)
{
    static List steps[LONGEST];
    int count = draw_size(mean_steps, LONGEST);
    int room = 0;
    List pattern;

    for (int step = 0; step < count; step++) {
        steps[step].count = 0;
        room += draw_size(step_size, LONGEST);
    }
    while (room > 0) {
        draw_corrupted(sequences, &pattern);
        for (int step = 0, next = 0; step < count && next < pattern.count; step++) {
            if (below(count - step) >= pattern.count - next)
                continue;

            const List *itemset = &itemsets->lists[pattern.values[next++]];
            for (int i = 0; i < itemset->count; i++, room--)
                add_new(&steps[step], itemset->values[i]);
        }
    }
    for (int step = 0; step < count; step++) {
        for (int i = 0; i < steps[step].count; i++)
            printf("%ld\t%d\t%d\n", id, step, steps[step].values[i]);
    }
}

int main(int argc, char **argv)
{
    static Patterns itemsets, sequences;
    static List carried;

    if (argc != 7) {
        fputs("usage: quest baskets|sequences FIRST COUNT ITEMS SIZE SIZE\n", stderr);
        return 2;
    }

    bool as_baskets = strcmp(argv[1], "baskets") == 0;
    long first = strtol(argv[2], NULL, 10);
    long end = first + strtol(argv[3], NULL, 10);
    int items = (int)strtol(argv[4], NULL, 10);
    double size = strtod(argv[5], NULL);
    double second_size = strtod(argv[6], NULL);
    long *last_basket = calloc((size_t)items, sizeof *last_basket);

    make_patterns(&itemsets, PATTERNS, items, as_baskets ? second_size : MEAN_STEP_PATTERN_SIZE,
                  NULL);
    make_patterns(&sequences, SEQUENCE_PATTERNS, PATTERNS, MEAN_SEQUENCE_PATTERN_STEPS, &itemsets);
    state = (uint64_t)(first + 1) << 32;
    for (long id = first; id < end; id++) {
        if (as_baskets)
            print_basket(id, &itemsets, items, size, last_basket, &carried);
        else
            print_sequence(id, &sequences, &itemsets, size, second_size);
    }
    free(last_basket);
    return 0;
}
