/* pattern_support, pattern_matches and sequence_matches. */
#include "pg/input/search.h"

#include "mining/sequences/pattern_counter.h"
#include "pg/input/given.h"
#include "pg/input/sequences/match_rows.h"

static const ResultColumn match_columns[] = {
    PATTERN_COLUMNS,
    {"sequence_id", TEXTOID, render_sequence_id},
    {"times", TEXTARRAYOID, render_times},
    {0},
};

/* Reads the source, and the one pattern or the source of patterns that the function takes. */
static void read_both(Call *call, SequenceSource *source, Given *given, bool for_matches)
{
    ArrayType *items = array_argument(call->arguments, &items_parameter);
    ArrayType *steps = array_argument(call->arguments, &steps_parameter);
    bool has_many = has_parameter(call->arguments, &patterns_parameter);

    if (!has_many)
        check_pattern(items, steps);
    read_sequences(call, source, for_matches, (ShardUse){.may_count = !for_matches});
    given_init(given, call);
    if (has_many)
        given_read_patterns(given);
    else
        given_add_pattern(given, items, steps);
    given_finish(given);
    call_quote_texts(call, given->texts.count);
    call_begin_mining(call);
    call->narrowing_hint = has_many ? "Pass fewer patterns" : NULL;
}

static void pattern_support(Call *call)
{
    SequenceSource source;
    Given given;

    read_both(call, &source, &given, false);
    count_given_patterns(call, &given.view, &given.lists, &source.scale.limits);
}

DEFINE_MINER(pattern_support, pattern_columns, pattern_support)

static void find_matches(Call *call)
{
    IdVector room = {0};
    SequenceSource source;
    Given given;

    read_both(call, &source, &given, true);

    InvertedIndex tids = view_invert(call->owner, &given.view);
    job_begin_steps(&call->job, given.lists.count);
    for (size_t index = 0; index < given.lists.count; index++) {
        IdSpan pattern = given_pattern(call->owner, &given.lists, index, &room);
        IdSpan among = lists_holding(&tids, rarest_in_pattern(given.view.item_counts, pattern));

        write_matches(call, &source, &given.view,
                      (MatchQuery){pattern, &among, &source.scale.limits},
                      given_ids(&given.lists, index, 1), false);
        job_step_done(&call->job);
    }
}

DEFINE_MINER(pattern_matches, match_columns, find_matches)
DEFINE_MINER(sequence_matches, match_columns, find_matches)
