/*
 * What work costs on a kind of device. Each driver names its profile, from which follow the choice
 * of device and the size of batches. Times are in seconds. A node is a class or a pattern whose
 * extensions are counted, a cell is one such count, and a word is 64 bits of a bitmap.
 */
#pragma once

typedef struct CostProfile {
    double start;  /* once per process */
    double search; /* opening the devices, and a search's first batches */
    double upload_byte;

    /* A batch of `batch_words` pairs or loads of words takes a few milliseconds. */
    struct {
        double node, node_word, cell, cell_word, batch_words;
        double words_per_slice; /* the words that could be counted instead of one list look-up */
    } products;
    struct {
        double node, basket; /* for each that a node has at the least */
    } levels;
    struct {
        double node, cell, word, batch_words;
    } extensions;
    struct {
        double call, speedup, speedup_with_noise; /* over one thread of the host */
    } row_pairs;
    struct {
        double call, point;
    } power_sums;
    struct {
        double pair;
    } related;
    struct {
        double row, segment; /* in one cube */
    } cubes;
} CostProfile;

#ifdef __cplusplus
extern "C" {
#endif

/* Measured on an H100 and an H200, and used for all of NVIDIA's cards. */
extern const CostProfile hopper_costs;

/* The same cards through OpenCL, which has no tensor cores and must build its kernels. */
extern const CostProfile opencl_costs;

/* For a card that counts bits so many times as slowly. */
CostProfile costs_slowed(const CostProfile *costs, double times);

#ifdef __cplusplus
}
#endif
