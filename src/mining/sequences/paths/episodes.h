/*
 * Serial episodes in a stream of events (Mannila, Toivonen and Verkamo 1997), counted by their head
 * frequency (Iwanuma, Takano and Nabeshima 2004).
 *
 * An episode's count is the steps that hold its first item, and from which the others follow in
 * order within the span. Such a step is a head. In the stream a@1 a@2 b@3 c@9 with a span of 5, a
 * -> b has two heads, and a -> b -> c has none.
 *
 * Episodes grow by one item at a time. For each head, a node has the window that is left: from
 * behind the earliest match of its episode to the end of the head's span. An item extends it for
 * each window that holds that item. Its lift compares that with the windows of all steps, so an
 * item that is just common has a lift near 1, and the search ends there.
 */
#pragma once

#include "mining/sequences/paths/gaps.h"
#include "mining/sequences/sequences.h"

/* A finding's antecedent_count is the count without its last item. */
typedef struct EpisodePayload {
    double median_span;
    double lift;
} EpisodePayload;

typedef struct EpisodeQuery {
    PatternQuery pattern; /* it has no target, min_length or limit on overlaps */
    uint32_t starts_with; /* NO_ID is any, for both */
    uint32_t ends_with;
    double min_lift;
    const TimeLimits *limits; /* for its max_span */
    GapMeasure measure;
} EpisodeQuery;

/* Each of the view's lists is a stream, and has times. It fails with MINE_WORK_LIMIT; see below. */
void episodes_mine(Worker *owner, const ItemView *view, const EpisodeQuery *query, Sink sink);

/*
 * Windows that hold much of the stream make each node cost as much as the whole stream, and leave
 * countless nodes. So where they have over WIDE_WINDOW events on average, a search may look at only
 * so many events in all.
 */
#define WIDE_WINDOW 1000
#define MOST_LOOKS(events) (2e9 + 2000 * (double)(events))
