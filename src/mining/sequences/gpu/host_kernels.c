/* The sequence kernels on the CPU, for the emulated GPU. */
#include "device/device.h"
#include "mining/sequences/gpu/bitmap_match.h"

static void count_task(Worker *worker, const ExtensionLaunch *launch, const ExtensionTask *task)
{
    const uint32_t *candidates = AT(launch, ids) + task->candidates;
    uint32_t *counts = AT(launch, counts) + task->first_cell;

    for (size_t word = 0; word < launch->bitmaps.short_words; word++) {
        uint64_t ends = match_short(launch, *task, word);
        uint64_t later = later_in_short(launch, ends, word);

        for (uint32_t i = 0; ends && i < task->candidate_count; i++) {
            uint64_t item = item_bitmap(launch, candidates[i])[word];

            counts[i] +=
                bit_count(occupied_sections((candidates[i] & NEW_STEP ? later : ends) & item,
                                            AT(launch, bitmaps.section_ends)[word]));
        }
        job_tick(worker, task->length + (ends ? task->candidate_count : 0));
    }
}

static void count_tasks(Worker *worker, const void *argument)
{
    const ExtensionLaunch *launch = argument;

    for (uint32_t i = 0; i < launch->task_count; i++)
        count_task(worker, launch, &AT(launch, tasks)[i]);
}

const Kernel extensions_kernel = {"extensions", count_tasks};

SEQUENCE_KERNELS(DEFINE_ELEMENTWISE)
