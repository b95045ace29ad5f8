/*
 * Work stealing by request. A busy thread pays one relaxed load per node; when it sees that another
 * is idle, it shares the shallowest node of its path that has children left.
 */
#include "runtime/search.h"

#include "runtime/threads.h"

#define WORK_PER_NODE 30

typedef struct Frame {
    SearchNode *node;
    struct Frame *below;
    struct Frame *above;
    ArenaMark mark;

    struct Frame *lender; /* the shared frame that this one is a child of, if any */
    bool shared;
    struct Frame *next_shared;
    uint32_t unfinished; /* of a shared frame's children; guarded by the job's lock */
} Frame;

typedef struct Search {
    ExpandFunction expand;
    void *context;
    Frame root;
    bool yields;
    Frame *shared; /* frames with children left to take, oldest first */
    _Alignas(CACHE_LINE) atomic_bool hungry;
} Search;

typedef struct Path {
    Worker *worker;
    Search *search;
    Arena arena;
    Frame *top;
    Frame *unshared; /* no frame below this one has children to give */
} Path;

static bool has_own_children(const Frame *frame)
{
    return !frame->shared && frame->node->next < frame->node->end;
}

/* Offers a frame's remaining children to all threads. The job's lock must be held. */
static void share(Search *search, Frame *frame)
{
    Frame **link = &search->shared;

    while (*link)
        link = &(*link)->next_shared;
    *link = frame;
    frame->next_shared = NULL;
    frame->shared = true;
    frame->unfinished = frame->node->end - frame->node->next;
    atomic_store_explicit(&search->hungry, false, memory_order_relaxed);
}

static void feed_idle_threads(Path *path)
{
    Job *job = path->worker->job;

    while (path->unshared != path->top && !has_own_children(path->unshared))
        path->unshared = path->unshared->above;
    if (!has_own_children(path->unshared))
        return;
    job_lock(job);
    share(path->search, path->unshared);
    job_wake_all(job);
    job_unlock(job);
}

static void finish_borrowed(Path *path, Frame *lender)
{
    Job *job = path->worker->job;

    if (lender == &path->search->root)
        job_step_done(job);
    job_lock(job);
    if (--lender->unfinished == 0)
        job_wake_all(job);
    job_unlock(job);
}

/* Expands one child, and pushes it if it has children. `lender` is set if it was borrowed. */
static inline void visit(Path *path, const SearchNode *parent, uint32_t child, Frame *lender)
{
    ArenaMark mark = arena_mark(&path->arena);
    SearchNode *node =
        path->search->expand(path->worker, &path->arena, path->search->context, parent, child);

    job_tick(path->worker, WORK_PER_NODE);
    if (!node) {
        arena_release(&path->arena, mark);
        if (lender)
            finish_borrowed(path, lender);
        return;
    }

    Frame *frame = ARENA_NEW(path->worker, &path->arena, Frame, 1);
    *frame = (Frame){.node = node, .below = path->top, .mark = mark, .lender = lender};
    if (path->top)
        path->top->above = frame;
    else
        path->unshared = frame;
    path->top = frame;
}

static void pop(Path *path)
{
    Frame *frame = path->top;

    path->top = frame->below;
    if (path->unshared == frame)
        path->unshared = frame->below;
    if (frame->lender)
        finish_borrowed(path, frame->lender);
    arena_release(&path->arena, frame->mark);
}

/* Takes a shared child, or returns NULL once all of `awaited`'s children are done. */
static Frame *borrow(Path *path, const Frame *awaited, uint32_t *child)
{
    Search *search = path->search;
    Job *job = path->worker->job;
    Frame *lender = NULL;

    job_lock(job);
    if (search->yields && search->shared == &search->root &&
        search->root.node->next >= job->yields_at - 1) {
        search->root.unfinished -= search->root.node->end - search->root.node->next;
        search->shared = search->root.next_shared;
        job_wake_all(job);
    }
    while (awaited->unfinished > 0 && !search->shared) {
        atomic_store_explicit(&search->hungry, true, memory_order_relaxed);
        job_wait(path->worker);
    }
    if (awaited->unfinished > 0) {
        lender = search->shared;
        *child = lender->node->next++;
        if (lender->node->next == lender->node->end)
            search->shared = lender->next_shared;
    }
    job_unlock(job);
    return lender;
}

/* One thread's loop: its own children first, then borrowed ones, until the root is done. */
static void walk(Worker *worker, void *argument)
{
    Search *search = argument;
    Path path = {.worker = worker, .search = search};

    for (;;) {
        Frame *top = path.top;
        uint32_t child;

        if (top && has_own_children(top)) {
            child = top->node->next++;
            if (RARELY(atomic_load_explicit(&search->hungry, memory_order_relaxed)))
                feed_idle_threads(&path);
            visit(&path, top->node, child, NULL);
            continue;
        }

        /* While others finish this thread's shared frame, it works on top of that frame. */
        Frame *lender = NULL;
        if (!top || top->shared)
            lender = borrow(&path, top ? top : &search->root, &child);
        if (lender)
            visit(&path, lender->node, child, lender);
        else if (top)
            pop(&path);
        else
            break;
    }
    arena_free(worker, &path.arena);
}

static void run(Worker *owner, Search *search)
{
    const SearchNode *root = search->root.node;

    if (root->next >= root->end)
        return;
    job_begin_steps(owner->job, root->end - root->next);
    share(search, &search->root);
    threads_run(owner, MAX_THREADS, walk, search);
}

void search_run(Worker *owner, SearchNode *root, ExpandFunction expand, void *context)
{
    run(owner, &(Search){expand, context, {root}});
}

void search_until_yield(Worker *owner, SearchNode *root, ExpandFunction expand, void *context)
{
    run(owner, &(Search){expand, context, {root}, .yields = true});
}

void search_alone(Worker *worker, Arena *arena, SearchNode *root, ExpandFunction expand,
                  void *context)
{
    Search search = {.expand = expand, .context = context, .root = {.node = root}};
    Path path = {worker, &search, *arena, root ? &search.root : NULL};

    search.root.mark = arena_mark(arena);
    while (path.top) {
        if (has_own_children(path.top))
            visit(&path, path.top->node, path.top->node->next++, NULL);
        else
            pop(&path);
    }
    *arena = path.arena;
}
