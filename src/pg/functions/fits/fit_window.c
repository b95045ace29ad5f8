/* The polynomial aggregates in a moving frame. A row is a point, or the sums of its arrays. */
#include "pg/functions/fits/fit_rows.h"

#include "pg/common/settings.h"
#include "pg/functions/fits/fit_results.h"
#include "pg/functions/fits/sliding_sums.h"
#include "pg/functions/fits/stored_sums.h"

PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_add_row);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_add_arrays);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_remove);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_coefficients);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_model);
PG_FUNCTION_INFO_V1(pg_mine_polyfit_window_sums);

/* A row that is skipped has the weight 0. */
typedef struct Point {
    double x;
    double y;
    double weight;
} Point;

static void init_sums(void *sums, int degree)
{
    fit_init(sums, degree);
}

static void merge_sums(void *sums, const void *other, int degree)
{
    fit_merge(sums, other, degree);
}

static void add_points(void *sums, int degree, const char *rows, size_t row_count)
{
    double x[BLOCK_ROWS];
    double y[BLOCK_ROWS];
    double weights[BLOCK_ROWS];
    size_t count = 0;

    for (const Point *point = (const Point *)rows; row_count > 0; row_count--, point++) {
        x[count] = point->x;
        y[count] = point->y;
        weights[count] = point->weight;
        count += point->weight != 0;
    }
    fit_add(sums, degree, (Points){x, y, weights, count}, current_simd_level());
}

static void add_sums(void *sums, int degree, const char *rows, size_t count)
{
    for (size_t row = 0; row < count; row++)
        merge_sums(sums, rows + row * fit_bytes(degree), degree);
}

static const SumsKind of_points = {fit_bytes, init_sums, add_points, merge_sums};
static const SumsKind of_arrays = {fit_bytes, init_sums, add_sums, merge_sums};

Datum pg_mine_polyfit_window_remove(PG_FUNCTION_ARGS)
{
    sliding_remove_oldest((SlidingSums *)PG_GETARG_POINTER(STATE_ARGUMENT));
    return PG_GETARG_DATUM(STATE_ARGUMENT);
}

static Datum add_row(FunctionCallInfo fcinfo, const SumsKind *kind, int degree, const void *row,
                     size_t size)
{
    SlidingSums *window = PG_ARGISNULL(STATE_ARGUMENT)
                              ? sliding_create(aggregate_memory(fcinfo), kind, degree, size)
                              : (SlidingSums *)PG_GETARG_POINTER(STATE_ARGUMENT);

    if (window->shape != degree)
        fail_on_degrees(window->shape, degree);
    sliding_add(window, row);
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
    return add_row(fcinfo, &of_points, degree, &point, sizeof point);
}

Datum pg_mine_polyfit_window_add_arrays(PG_FUNCTION_ARGS)
{
    FitState state = fit_state_create(degree_argument(fcinfo), coordinate_count(fcinfo));

    fit_add_arrays(fcinfo, &state);
    return add_row(fcinfo, &of_arrays, state.degree, state.sums, fit_bytes(state.degree));
}

static Datum finish(FunctionCallInfo fcinfo, const char *function, FitResult result)
{
    const SlidingSums *window = (SlidingSums *)PG_GETARG_POINTER(STATE_ARGUMENT);
    const FitSums *all = sliding_total(window);

    record_fit(function, all->count, sliding_memory(window));
    return result(fcinfo, all, window->shape);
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
