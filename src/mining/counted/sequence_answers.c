/* Neighbouring questions share their prefixes, so each thread takes a stretch of them. */
#include "mining/counted/answers.h"
#include "mining/sequences/pattern_counter.h"
#include "runtime/threads.h"

#define RANGES_PER_THREAD 64

typedef struct SequenceAnswerer {
    Answerer answerer;
    const PatternCounter *counter;
} SequenceAnswerer;

typedef struct Filling {
    const PatternCounter *counter;
    Asked *asked;
} Filling;

/* Within a step, items ascend. */
static bool may_follow(IdSpan pattern, uint32_t id)
{
    return id & NEW_STEP || (pattern.count > 0 && id > item_of(pattern.ids[pattern.count - 1]));
}

static bool is_pattern(IdSpan ids)
{
    for (uint32_t i = 0; i < ids.count; i++)
        if (!may_follow((IdSpan){ids.ids, i}, ids.ids[i]))
            return false;
    return true;
}

static bool is_sound(const Question *question)
{
    if (question->rows != 1 || !is_pattern(question->prefix))
        return false;
    if (question->is_comparison)
        return question->prefix.count > 0 && is_pattern(question->columns);
    for (uint32_t i = 0; i < question->columns.count; i++)
        if (!may_follow(question->prefix, question->columns.ids[i]))
            return false;
    return true;
}

static void count_questions(Worker *worker, void *argument, size_t at, size_t end)
{
    const Filling *filling = argument;

    for (; at < end; at++) {
        const Question *question = &filling->asked->questions.data[at];
        uint32_t *cells = filling->asked->cells + question->first_cell;

        require_sound_chunk(worker, is_sound(question));
        if (question->is_comparison)
            cells[0] = pattern_count_exceptions(worker, filling->counter, question->prefix,
                                                question->columns);
        else
            pattern_count_extensions(worker, filling->counter, question->prefix, question->columns,
                                     cells);
    }
}

static void fill_cells(Worker *owner, const Answerer *answerer, Asked *asked)
{
    size_t count = asked->questions.count;

    parallel_for(owner, count, count / RANGES_PER_THREAD / (size_t)owner->job->threads + 1,
                 count_questions, &(Filling){((const SequenceAnswerer *)answerer)->counter, asked});
}

const Answerer *sequence_answerer(Worker *owner, const Sequences *sequences)
{
    SequenceAnswerer *source = NEW(owner, SequenceAnswerer, 1);

    *source =
        (SequenceAnswerer){{sequences->item_count, fill_cells},
                           pattern_counter_create(owner, sequences, sequences->item_counts, 1)};
    return &source->answerer;
}
