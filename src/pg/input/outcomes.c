/* A list has the label if any of its entries does. */
#include "pg/input/outcomes.h"

#include "dataset/steps.h"
#include "pg/common/advice.h"
#include "pg/input/hierarchy.h"
#include "pg/input/items.h"
#include "runtime/threads.h"

#define WORDS_PER_RANGE 32

typedef struct Labelling {
    const Dataset *lists;
    Column ids; /* per entry: the labels, or the items if those are the labels */
    uint32_t id;
    uint64_t *labelled; /* these two have a bit for each list */
    uint64_t *known;
} Labelling;

/* Ranges are whole words of lists, so that no two threads write one word. */
static void label_range(Worker *worker, void *argument, size_t word, size_t end)
{
    const Labelling *labelling = argument;
    const Dataset *lists = labelling->lists;

    for (size_t list = word * WORD_BITS; list < MIN(end * WORD_BITS, lists->count); list++) {
        size_t last = dataset_start(lists, list + 1);
        bool has_label = false;
        bool is_known = false;

        for (size_t entry = dataset_start(lists, list); entry < last; entry++) {
            uint64_t id = column_at(labelling->ids, entry);

            has_label |= id == labelling->id;
            is_known |= id != NULL_ID;
        }
        labelling->labelled[list / WORD_BITS] |= (uint64_t)has_label << list % WORD_BITS;
        labelling->known[list / WORD_BITS] |= (uint64_t)is_known << list % WORD_BITS;
        job_tick(worker, last - dataset_start(lists, list) + 2);
    }
}

static uint32_t count_bits(const uint64_t *bits, size_t words)
{
    uint32_t count = 0;

    for (size_t word = 0; word < words; word++)
        count += (uint32_t)__builtin_popcountll(bits[word]);
    return count;
}

/*
 * Drops the lists whose labels are all NULL. Returns which of the lists that stay have the label.
 */
static uint64_t *keep_known(Input *input, const Labelling *labelling, uint32_t known)
{
    Worker *owner = input->space.owner;
    Dataset all = input->dataset;
    uint32_t *lists = NEW(owner, uint32_t, known);
    uint64_t *labelled = NEW_ZEROED(owner, uint64_t, words_for(known));

    for (uint32_t list = 0, kept = 0; list < all.count; list++) {
        if (test_bit(labelling->labelled, list))
            set_bit(labelled, kept);
        if (test_bit(labelling->known, list))
            lists[kept++] = list;
        job_tick(owner, 3);
    }
    dataset_replace(owner, &input->dataset, dataset_select(owner, &all, (IdSpan){lists, known}));
    job_free(owner, lists);
    return labelled;
}

/* How many of a sequence's entries lie before its first step with this item. */
static uint32_t entries_before(TimedList sequence, uint32_t id)
{
    uint32_t step_start = 0;

    for (uint32_t entry = 0; entry < sequence.items.length; entry++) {
        if (entry > 0 && begins_step(sequence, entry))
            step_start = entry;
        if (list_id(sequence.items, entry) == id)
            return step_start;
    }
    return sequence.items.length;
}

/*
 * When the label is an item, it must not predict itself. It leaves each basket, and a sequence ends
 * before its first step with the label, as nothing later can have led to it.
 */
static void hide_label(Input *input, uint32_t id, bool has_sequences)
{
    Worker *owner = input->space.owner;
    Dataset whole = input->dataset;
    uint64_t *kept = NEW_ZEROED(owner, uint64_t, words_for(dataset_start(&whole, whole.count)));

    for (size_t list = 0; list < whole.count; list++) {
        TimedList entries = timed_list(&whole, list);
        uint32_t end = has_sequences ? entries_before(entries, id) : entries.items.length;

        for (uint32_t entry = 0; entry < end; entry++)
            if (list_id(entries.items, entry) != id)
                set_bit(kept, dataset_start(&whole, list) + entry);
        job_tick(owner, 4 * (size_t)entries.items.length + 2);
    }
    dataset_replace(owner, &input->dataset, dataset_mask(owner, &whole, kept));
    job_free(owner, kept);
}

static uint32_t find_label(Call *call)
{
    Input *input = &call->input;
    const char *label = text_argument(call->arguments, &label_parameter);
    uint32_t id = find_id(input_values(input, ROLE_LABEL) ?: &input->items, label);

    if (id == NO_ID && input->dataset.count > 0)
        advise(UNKNOWN_LABEL, psprintf("no row has the label %s", cited(label)),
               "Spell the label as the source does, with its case and its spaces.");
    return id;
}

static uint32_t count_distinct(const Dataset *lists)
{
    uint32_t count = 0;

    for (size_t id = 0; id < lists->id_count; id++)
        count += lists->id_counts[id] > 0;
    return count;
}

Outcomes find_outcomes(Call *call, bool has_sequences)
{
    Input *input = &call->input;
    Worker *owner = input->space.owner;
    size_t words = words_for(input->dataset.count);
    int place = attribute_place(&input->dataset.format, ROLE_LABEL);
    Labelling labelling = {&input->dataset, input->dataset.columns[place], find_label(call),
                           NEW_ZEROED(owner, uint64_t, words), NEW_ZEROED(owner, uint64_t, words)};

    parallel_for(owner, words, WORDS_PER_RANGE, label_range, &labelling);
    dataset_replace(owner, &input->dataset, dataset_without(&input->dataset, ROLE_LABEL));

    Outcomes outcomes = {labelling.labelled, count_bits(labelling.labelled, words)};
    uint32_t known = count_bits(labelling.known, words);
    size_t unknown = input->dataset.count - known;
    if (unknown > 0) {
        ereport(NOTICE,
                errmsg("left out %zu %s%s whose labels are all NULL", unknown,
                       has_sequences ? "sequence" : "basket", unknown > 1 ? "s" : ""),
                errhint("To count them among the others, give them a label with coalesce."));
        outcomes.labelled = keep_known(input, &labelling, known);
    }
    outcomes.distinct_items = count_distinct(&input->dataset);
    if (place == ITEM_COLUMN)
        hide_label(input, labelling.id, has_sequences);

    /* Only now, as the label's own ancestors would give it away. */
    if (call->hierarchy) {
        outcomes.distinct_items -= count_distinct(&input->dataset);
        add_ancestors(call);
        outcomes.distinct_items += count_distinct(&input->dataset);
    }
    return outcomes;
}
