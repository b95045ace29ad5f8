/*
 * Depth-first search of a tree on all threads, with work stolen at any depth.
 *
 * The path lies on the heap, so depth is bounded by memory alone. A node stays alive and unchanged
 * until its whole subtree is done, whichever threads took part, so children may point into it.
 */
#pragma once

#include "runtime/arena.h"

/* The first member of an engine's node. Its children are numbered from `next` up to `end`. */
typedef struct SearchNode {
    uint32_t next;
    uint32_t end;
} SearchNode;

/* Visits one child. Returns it, built in `arena`, if it has children of its own; else NULL. */
typedef SearchNode *(*ExpandFunction)(Worker *worker, Arena *arena, void *context,
                                      const SearchNode *parent, uint32_t child);

void search_run(Worker *owner, SearchNode *root, ExpandFunction expand, void *context);

/*
 * The same, but once the job should yield, it leaves the root's children from `next` on unsearched.
 */
void search_until_yield(Worker *owner, SearchNode *root, ExpandFunction expand, void *context);

/* Searches below `root`, which may be NULL, on the calling thread, and on top of its arena. */
void search_alone(Worker *worker, Arena *arena, SearchNode *root, ExpandFunction expand,
                  void *context);
