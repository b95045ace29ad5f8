/* Arrays without gaps are summed where they lie. */
#include "pg/functions/fits/fit_rows.h"

#include "pg/common/elements.h"

#define POINTS_PER_COPY 65536

static void add_points(const FitState *state, Points points)
{
    double start = clock_seconds();

    state->header->gpu_launches +=
        (double)fit_add_on_best_device(state->sums, state->degree, points);
    state->header->array_seconds += clock_seconds() - start;
}

/* Copies the points that count, a part at a time. */
static void add_with_gaps(const FitState *state, Elements *coordinates)
{
    size_t room = Min(coordinates[0].count, POINTS_PER_COPY);
    double *copies = palloc(3 * room * sizeof(double));
    Points points = {copies, copies + room, state->coordinates == 3 ? copies + 2 * room : NULL, 0};

    while (coordinates[0].index < coordinates[0].count) {
        bool is_whole = true;

        for (int i = 0; i < state->coordinates; i++) {
            Datum value = 0;

            is_whole &= next_float8(&coordinates[i], &value);
            copies[i * room + points.count] = DatumGetFloat8(value);
        }
        points.count += is_whole && (!points.weights || has_weight(points.weights[points.count]));
        if (points.count == room || coordinates[0].index == coordinates[0].count) {
            add_points(state, points);
            points.count = 0;
        }
    }
}

void fit_add_arrays(FunctionCallInfo fcinfo, const FitState *state)
{
    static const int arguments[] = {X_ARGUMENT, Y_ARGUMENT, WEIGHT_ARGUMENT};
    Elements coordinates[lengthof(arguments)] = {0};
    bool has_gaps = false;

    if (lacks_coordinate(fcinfo))
        return;
    for (int i = 0; i < state->coordinates; i++) {
        coordinates[i] = elements_of(PG_GETARG_ARRAYTYPE_P(arguments[i]));
        has_gaps |= coordinates[i].present != NULL;
        if (coordinates[i].count != coordinates[0].count)
            BAD_ARGUMENT("Give each point an element in every array, NULL if need be.",
                         "the arrays differ in length: %d and %d", coordinates[0].count,
                         coordinates[i].count);
    }

    Points points = {(const double *)coordinates[0].next, (const double *)coordinates[1].next,
                     (const double *)coordinates[2].next, coordinates[0].count};
    for (size_t i = 0; points.weights && !has_gaps && i < points.count; i++)
        has_gaps = points.weights[i] <= 0;
    if (has_gaps)
        add_with_gaps(state, coordinates);
    else
        add_points(state, points);
}
