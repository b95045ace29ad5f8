/* The sequence kernels on the CPU, for the emulated GPU. */
#include "device/device.h"
#include "mining/sequences/bitmap_match.h"

static void set_bits(Worker *worker, const void *argument)
{
    const SetBitsLaunch *launch = argument;

    job_tick(worker, launch->sequence_count);
    for (uint32_t sequence = 0; sequence < launch->sequence_count; sequence++)
        for (uint32_t i = AT(launch, first_events)[sequence];
             i < AT(launch, first_events)[sequence + 1]; i++)
            if (AT(launch, first_bits)[sequence] != NO_BIT)
                set_bit(AT(launch, bitmaps) + AT(launch, events)[i].item * launch->stride,
                        AT(launch, first_bits)[sequence] + AT(launch, events)[i].step);
}

static void count_task(Worker *worker, const ExtensionLaunch *launch, const ExtensionTask *task)
{
    const uint32_t *candidates = AT(launch, ids) + task->candidates;
    uint32_t *counts = AT(launch, counts) + task->first_cell;

    for (size_t word = 0; word < launch->short_words; word++) {
        uint64_t ends = AT(launch, section_ends)[word];
        uint64_t bits = match_short(launch, task, word);

        for (uint32_t i = 0; bits && i < task->candidate_count; i++) {
            uint64_t allowed = candidates[i] & NEW_STEP ? after_first(bits, ends) : bits;

            counts[i] += (uint32_t)__builtin_popcountll(
                occupied_sections(allowed & item_word(launch, candidates[i], word), ends));
        }
        job_tick(worker, task->length + (bits ? task->candidate_count : 0));
    }
    for (uint32_t sequence = 0; sequence < launch->long_count; sequence++) {
        LongMatch match = match_long(launch, task, sequence);

        for (uint32_t i = 0; match.bit != NO_BIT && i < task->candidate_count; i++)
            counts[i] += extends_long(launch, &match, candidates[i]);
        job_tick(worker, task->length + task->candidate_count);
    }
}

static void count_extensions(Worker *worker, const void *argument)
{
    const ExtensionLaunch *launch = argument;

    for (uint32_t i = 0; i < launch->task_count; i++)
        count_task(worker, launch, &AT(launch, tasks)[i]);
}

const Kernel set_bits_kernel = {"set_bits", set_bits};
const Kernel extensions_kernel = {"extensions", count_extensions};
