/* The figures come from `bench/run auto quest gpu_sequences bibit gpu_polyfit`. */
#include "device/costs.h"

const CostProfile hopper_costs = {
    .start = 0.3,
    .search = 0.005,
    .upload_byte = 1 / 20e9,
    .products = {.node = 65e-9,
                 .node_word = 4e-12,
                 .cell = 0.2e-9,
                 .cell_word = 0.04e-12,
                 .batch_words = 8e10,
                 .words_per_slice = 400},
    .levels = {.node = 2e-9, .basket = 0.3e-9},
    .extensions = {.node = 130e-9, .cell = 1e-9, .word = 1e-12, .batch_words = 4e9},
    .row_pairs = {.call = 0.002, .speedup = 300, .speedup_with_noise = 25},
    .power_sums = {.call = 100e-6, .point = 3.2e-9},
    .related = {.pair = 0.08e-9},
    .cubes = {.row = 1.5e-12, .segment = 5e-12},
};

const CostProfile opencl_costs = {
    .start = 3,
    .search = 0.008,
    .upload_byte = 1 / 15e9,
    .products = {.node = 100e-9,
                 .node_word = 8e-12,
                 .cell = 0.3e-9,
                 .cell_word = 0.5e-12,
                 .batch_words = 8e10,
                 .words_per_slice = 100},
    .levels = {.node = 3e-9, .basket = 0.5e-9},
    .extensions = {.node = 200e-9, .cell = 1.5e-9, .word = 1.5e-12, .batch_words = 4e9},
    .row_pairs = {.call = 0.003, .speedup = 200, .speedup_with_noise = 20},
    .power_sums = {.call = 200e-6, .point = 4e-9},
    .related = {.pair = 0.12e-9},
    .cubes = {.row = 2e-12, .segment = 7e-12},
};

CostProfile costs_slowed(const CostProfile *costs, double times)
{
    CostProfile slow = *costs;

    slow.products.node_word *= times;
    slow.products.cell *= times;
    slow.products.cell_word *= times;
    slow.products.batch_words /= times;
    slow.levels.node *= times;
    slow.levels.basket *= times;
    slow.extensions.cell *= times;
    slow.extensions.word *= times;
    slow.extensions.batch_words /= times;
    slow.row_pairs.speedup /= times;
    slow.row_pairs.speedup_with_noise /= times;
    slow.power_sums.point *= times;
    slow.related.pair *= times;
    slow.cubes.row *= times;
    slow.cubes.segment *= times;
    return slow;
}
