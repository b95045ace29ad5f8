/* Each row is summed about three times while it is in the frame, however long that is. */
#include "pg/functions/fits/sliding_sums.h"

#define FIRST_CAPACITY 16

static Stack stack_create(MemoryContext context, size_t size)
{
    return (Stack){MemoryContextAlloc(context, FIRST_CAPACITY * size), size, 0, FIRST_CAPACITY};
}

static void *stack_at(const Stack *stack, size_t index)
{
    return stack->data + index * stack->size;
}

/* Makes room for one more element, and returns that. The caller counts it. */
static void *stack_above(Stack *stack)
{
    if (stack->count == stack->capacity) {
        stack->data = repalloc_huge(stack->data, 2 * stack->capacity * stack->size);
        stack->capacity *= 2;
    }
    return stack_at(stack, stack->count);
}

SlidingSums *sliding_create(MemoryContext context, const SumsKind *kind, int shape, size_t row_size)
{
    SlidingSums *window = MemoryContextAlloc(context, sizeof *window);

    *window = (SlidingSums){kind,
                            shape,
                            stack_create(context, row_size),
                            .block_sums = stack_create(context, kind->bytes(shape)),
                            .row_sums = stack_create(context, kind->bytes(shape)),
                            .newer = MemoryContextAlloc(context, kind->bytes(shape))};
    kind->init(window->newer, shape);
    return window;
}

static void copy_older_sums(const SlidingSums *window, void *sums)
{
    const Stack *stack = window->row_sums.count > 0 ? &window->row_sums : &window->block_sums;

    if (stack->count > 0)
        memcpy(sums, stack_at(stack, stack->count - 1), stack->size);
    else
        window->kind->init(sums, window->shape);
}

static void push_sums(SlidingSums *window, Stack *stack, size_t first, size_t end)
{
    void *sums = stack_above(stack);

    copy_older_sums(window, sums);
    window->kind->add_rows(sums, window->shape, stack_at(&window->rows, first), end - first);
    stack->count++;
    CHECK_FOR_INTERRUPTS();
}

static void make_all_older(SlidingSums *window)
{
    size_t count = window->rows.count - window->first;

    memmove(window->rows.data, stack_at(&window->rows, window->first), count * window->rows.size);
    window->first = 0;
    window->first_newer = window->rows.count = count;
    window->kind->init(window->newer, window->shape);
    for (size_t first = (count - 1) / BLOCK_ROWS * BLOCK_ROWS; first > 0; first -= BLOCK_ROWS)
        push_sums(window, &window->block_sums, first, Min(first + BLOCK_ROWS, count));
}

void sliding_remove_oldest(SlidingSums *window)
{
    if (window->row_sums.count == 0) {
        if (window->first == window->first_newer)
            make_all_older(window);
        else
            window->block_sums.count--;
        for (size_t row = Min(window->first + BLOCK_ROWS, window->first_newer);
             row-- > window->first;)
            push_sums(window, &window->row_sums, row, row + 1);
    }
    window->row_sums.count--;
    window->first++;
}

void sliding_add(SlidingSums *window, const void *row)
{
    memcpy(stack_above(&window->rows), row, window->rows.size);
    window->kind->add_rows(window->newer, window->shape,
                           stack_at(&window->rows, window->rows.count++), 1);
}

void *sliding_total(const SlidingSums *window)
{
    void *all = palloc(window->row_sums.size);

    copy_older_sums(window, all);
    window->kind->merge(all, window->newer, window->shape);
    return all;
}

size_t sliding_memory(const SlidingSums *window)
{
    return window->rows.capacity * window->rows.size +
           (window->block_sums.capacity + window->row_sums.capacity) * window->row_sums.size;
}
