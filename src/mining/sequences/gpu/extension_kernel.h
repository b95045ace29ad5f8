/*
 * SPAM's S-steps and I-steps in short sequences, on any GPU. A group matches its pattern in a chunk
 * of words, and keeps in local memory only the words where it occurs; its warps then take the
 * candidates.
 */
#pragma once

#include "device/warp.h"
#include "mining/sequences/gpu/bitmap_match.h"

/* They share one pass over the live words. */
#define CANDIDATES_AT_ONCE 4

typedef struct LiveWords {
    uint64_t ends[CHUNK_WORDS];
    uint64_t later[CHUNK_WORDS];
    uint64_t section_ends[CHUNK_WORDS];
    uint32_t words[CHUNK_WORDS];

    uint32_t count;
} LiveWords;

/* Collects the words of a chunk in which the pattern occurs, with what its candidates need. */
ON_GPU void find_live_words(const ExtensionLaunch *launch, ExtensionTask task, uint32_t first_word,
                            LOCAL LiveWords *live)
{
    const bool has_item_steps = !(AT(launch, ids)[task.candidates] & NEW_STEP);

    for (uint32_t word = first_word + THREAD_IN_GROUP; word < first_word + CHUNK_WORDS;
         word += GROUP_THREADS) {
        uint64_t ends = word < launch->bitmaps.short_words ? match_short(launch, task, word) : 0;
        uint64_t later = ends ? later_in_short(launch, ends, word) : 0;
        bool is_live = (has_item_steps ? ends : later) != 0;
        uint32_t at = take_local_place(&live->count, is_live);

        if (is_live) {
            live->ends[at] = ends;
            live->later[at] = later;
            live->section_ends[at] = AT(launch, bitmaps.section_ends)[word];
            live->words[at] = word;
        }
    }
}

/* Each warp counts a few candidates over those words. */
ON_GPU void count_live_words(const ExtensionLaunch *launch, ExtensionTask task,
                             LOCAL const LiveWords *live)
{
    for (uint32_t first = THREAD_IN_GROUP / WARP_LANES * CANDIDATES_AT_ONCE;
         first < task.candidate_count; first += GROUP_WARPS * CANDIDATES_AT_ONCE) {
        GLOBAL const uint64_t *bitmaps[CANDIDATES_AT_ONCE];
        bool steps[CANDIDATES_AT_ONCE];
        uint32_t counts[CANDIDATES_AT_ONCE] = {0};

#pragma unroll
        for (uint32_t i = 0; i < CANDIDATES_AT_ONCE; i++) {
            uint32_t id =
                AT(launch, ids)[task.candidates + min(first + i, task.candidate_count - 1)];

            bitmaps[i] = item_bitmap(launch, id);
            steps[i] = id & NEW_STEP;
        }
        for (uint32_t at = OWN_LANE; at < live->count; at += WARP_LANES) {
            uint64_t ends = live->ends[at];
            uint64_t later = live->later[at];
            uint64_t section_ends = live->section_ends[at];

#pragma unroll
            for (uint32_t i = 0; i < CANDIDATES_AT_ONCE; i++)
                counts[i] += bit_count(occupied_sections(
                    (steps[i] ? later : ends) & READ_ONLY(bitmaps[i] + live->words[at]),
                    section_ends));
        }
#pragma unroll
        for (uint32_t i = 0; i < CANDIDATES_AT_ONCE; i++)
            if (first + i < task.candidate_count)
                add_together(&AT(launch, counts)[task.first_cell + first + i], counts[i]);
    }
}

/* One of the `groups` that share a task. */
ON_GPU void extend_in_chunks(const ExtensionLaunch *launch, size_t task_index, size_t group,
                             size_t groups, LOCAL LiveWords *live)
{
    const ExtensionTask task = AT(launch, tasks)[task_index];

    for (size_t word = group * CHUNK_WORDS; word < launch->bitmaps.short_words;
         word += groups * CHUNK_WORDS) {
        GROUP_SYNC(); /* at the end of the loop instead, it would crash the compiler of PoCL 5 */
        if (THREAD_IN_GROUP == 0)
            live->count = 0;
        GROUP_SYNC();
        find_live_words(launch, task, (uint32_t)word, live);
        GROUP_SYNC();
        if (live->count > 0)
            count_live_words(launch, task, live);
    }
}
