/*
 * The fit aggregates in a moving frame. Subtracting the sums of rows that leave would lose digits,
 * so the frame is a queue of two stacks, which only ever adds. The newer rows have one running sum.
 * When no older row is left, all become older, and get sums from each up to the newest. Those are
 * kept only for the first row of each block, and for every row of the oldest block.
 */
#include "pg/functions/fits/fit_rows.h"

#include "pg/common/settings.h"
#include "pg/functions/fits/fit_results.h"
#include "pg/functions/fits/stored_sums.h"

PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_add_row);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_add_arrays);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_remove);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_coefficients);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_model);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_sums);

#define BLOCK_ROWS 64
#define FIRST_CAPACITY 16

/* A row that is skipped has the weight 0. */
typedef struct Point {
    double x;
    double y;
    double weight;
} Point;

typedef struct Stack {
    char *data;
    size_t size; /* of an element */
    size_t count;
    size_t capacity;
} Stack;

typedef struct FitWindow {
    int degree;
    Stack rows; /* each a Point, or the FitSums of a row of arrays */
    size_t first;
    size_t first_newer;
    Stack block_sums; /* from each later block of older rows on; the nearest is on top */
    Stack row_sums;   /* from each row of the oldest block on */
    FitStorage newer;
} FitWindow;

static Stack stack_create(MemoryContext context, size_t size)
{
    return (Stack){MemoryContextAlloc(context, FIRST_CAPACITY * size), size, 0, FIRST_CAPACITY};
}

static void *stack_at(const Stack *stack, size_t index)
{
    return stack->data + index * stack->size;
}

static void *stack_push(Stack *stack)
{
    if (stack->count == stack->capacity) {
        stack->data = repalloc_huge(stack->data, 2 * stack->capacity * stack->size);
        stack->capacity *= 2;
    }
    return stack_at(stack, stack->count++);
}

static void copy_older_sums(const FitWindow *window, FitSums *sums)
{
    const Stack *stack = window->row_sums.count > 0 ? &window->row_sums : &window->block_sums;

    if (stack->count > 0)
        memcpy(sums, stack_at(stack, stack->count - 1), stack->size);
    else
        fit_init(sums, window->degree);
}

/* At most a block of them. */
static void add_rows(const FitWindow *window, size_t first, size_t end, FitSums *sums)
{
    double x[BLOCK_ROWS];
    double y[BLOCK_ROWS];
    double weights[BLOCK_ROWS];
    size_t count = 0;

    for (size_t row = first; row < end; row++) {
        const Point *point = stack_at(&window->rows, row);

        if (window->rows.size > sizeof *point) {
            fit_merge(sums, stack_at(&window->rows, row), window->degree);
            continue;
        }
        x[count] = point->x;
        y[count] = point->y;
        weights[count] = point->weight;
        count += point->weight != 0;
    }
    fit_add(sums, window->degree, (Points){x, y, weights, count}, current_simd_level());
}

static void push_sums(FitWindow *window, Stack *stack, size_t first, size_t end)
{
    FitStorage sums;

    copy_older_sums(window, &sums.sums);
    add_rows(window, first, end, &sums.sums);
    memcpy(stack_push(stack), &sums, stack->size);
    CHECK_FOR_INTERRUPTS();
}

static void make_all_older(FitWindow *window)
{
    size_t count = window->rows.count - window->first;

    memmove(window->rows.data, stack_at(&window->rows, window->first), count * window->rows.size);
    window->first = 0;
    window->first_newer = window->rows.count = count;
    fit_init(&window->newer.sums, window->degree);
    for (size_t first = (count - 1) / BLOCK_ROWS * BLOCK_ROWS; first > 0; first -= BLOCK_ROWS)
        push_sums(window, &window->block_sums, first, Min(first + BLOCK_ROWS, count));
}

Datum pg_mine_polyfit_window_remove(PG_FUNCTION_ARGS)
{
    FitWindow *window = (FitWindow *)PG_GETARG_POINTER(STATE_ARGUMENT);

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
    PG_RETURN_POINTER(window);
}

/* `row` has the size of the window's rows. */
static Datum add_row(FunctionCallInfo fcinfo, int degree, const void *row, size_t size)
{
    FitWindow *window =
        PG_ARGISNULL(STATE_ARGUMENT) ? NULL : (FitWindow *)PG_GETARG_POINTER(STATE_ARGUMENT);
    MemoryContext frame;

    if (!window) {
        if (!AggCheckCallContext(fcinfo, &frame))
            fail_on_forged_state();
        window = MemoryContextAlloc(frame, sizeof *window);
        *window = (FitWindow){degree, stack_create(frame, size),
                              .block_sums = stack_create(frame, fit_bytes(degree)),
                              .row_sums = stack_create(frame, fit_bytes(degree))};
        fit_init(&window->newer.sums, degree);
    }
    if (window->degree != degree)
        fail_on_degrees(window->degree, degree);
    memcpy(stack_push(&window->rows), row, size);
    add_rows(window, window->rows.count - 1, window->rows.count, &window->newer.sums);
    PG_RETURN_POINTER(window);
}

Datum pg_mine_polyfit_window_add_row(PG_FUNCTION_ARGS)
{
    int degree = degree_argument(fcinfo);
    Point point = {0};

    if (!lacks_coordinate(fcinfo)) {
        double weight = PG_NARGS() > WEIGHT_ARGUMENT ? PG_GETARG_FLOAT8(WEIGHT_ARGUMENT) : 1;

        if (has_weight(weight))
            point = (Point){PG_GETARG_FLOAT8(X_ARGUMENT), PG_GETARG_FLOAT8(Y_ARGUMENT), weight};
    }
    return add_row(fcinfo, degree, &point, sizeof point);
}

Datum pg_mine_polyfit_window_add_arrays(PG_FUNCTION_ARGS)
{
    FitState state = fit_state_create(degree_argument(fcinfo), coordinate_count(fcinfo));

    fit_add_arrays(fcinfo, &state);
    return add_row(fcinfo, state.degree, state.sums, fit_bytes(state.degree));
}

static Datum finish(FunctionCallInfo fcinfo, const char *function, FitResult result)
{
    const FitWindow *window = (FitWindow *)PG_GETARG_POINTER(STATE_ARGUMENT);
    FitStorage all;

    copy_older_sums(window, &all.sums);
    fit_merge(&all.sums, &window->newer.sums, window->degree);
    record_fit(function, all.sums.count,
               window->rows.capacity * window->rows.size +
                   (window->block_sums.capacity + window->row_sums.capacity) *
                       window->row_sums.size);
    return result(fcinfo, &all.sums, window->degree);
}

Datum pg_mine_polyfit_window_coefficients(PG_FUNCTION_ARGS)
{
    return finish(fcinfo, "polyfit", coefficients_of);
}

Datum pg_mine_polyfit_window_model(PG_FUNCTION_ARGS)
{
    return finish(fcinfo, "polyfit_model", model_of);
}

Datum pg_mine_polyfit_window_sums(PG_FUNCTION_ARGS)
{
    return finish(fcinfo, "polyfit_sums", stored_sums_of);
}
