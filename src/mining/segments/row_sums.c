/* Each thread has sums of its own, which are added at the end. */
#include "mining/segments/row_sums.h"

typedef struct Extent {
    const double *numbers;
    _Atomic double largest;
} Extent;

static void measure_rows(Worker *worker, void *argument, size_t begin, size_t end)
{
    Extent *extent = argument;
    double largest = 0;

    for (size_t row = begin; row < end; row++)
        largest = MAX(largest, fabs(extent->numbers[row]));
    raise_to(&extent->largest, largest);
    job_tick(worker, end - begin);
}

Scaled scaled_numbers(Worker *owner, const double *numbers, size_t count)
{
    Extent extent = {numbers};

    if (!numbers)
        return (Scaled){NULL, 1};
    parallel_for(owner, count, BLOCK_ROWS, measure_rows, &extent);
    return (Scaled){numbers, scale_for(extent.largest)};
}

typedef struct Summing {
    RowSummer summer;
    const void *argument;
    Fixed *sums;
    size_t stride;
} Summing;

static void sum_block(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Summing *summing = argument;

    summing->summer(summing->argument, begin, end, summing->sums + worker->index * summing->stride);
    job_tick(worker, (end - begin) * summing->stride / 2);
}

void sum_rows(Worker *owner, size_t row_count, RowSummer summer, const void *argument, Fixed *sums,
              size_t sum_count)
{
    size_t threads = (size_t)owner->job->threads;
    size_t stride = round_up(sum_count, CACHE_LINE / sizeof(Fixed));
    Summing summing = {summer, argument, NEW_ZEROED(owner, Fixed, threads * stride), stride};

    parallel_for(owner, row_count, BLOCK_ROWS, sum_block, &summing);
    for (size_t i = 0; i < sum_count; i++) {
        sums[i] = 0;
        for (size_t thread = 0; thread < threads; thread++)
            sums[i] += summing.sums[thread * stride + i];
    }
    job_free(owner, summing.sums);
}
