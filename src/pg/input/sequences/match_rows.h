/* Rows that name a sequence, with the times of its match. */
#pragma once

#include "pg/input/sequences/sequence_source.h"

#include "mining/sequences/matches.h"
#include "pg/output/renderers.h"

RENDERER(render_sequence_id);
RENDERER(render_times);

/*
 * Writes a row for each sequence that matches, whose ids are `shown`. With `takes_beginnings` any
 * that gets some way does, and its ids are as many of those. It sets the query's `emit` itself.
 */
void write_matches(Call *call, const SequenceSource *source, const ItemView *view, MatchQuery query,
                   IdSpan shown, bool takes_beginnings);
