/*
 * Power sums on GPUs, as Janošek and Němec's parallel reduction. The devices take pieces in turn,
 * so with a card listed twice one piece is copied while another is summed.
 */
#include "device/device.h"
#include "polyfit/polyfit.h"

/* A piece's x and y stay in the second cache level between the host's two passes. */
#define POINTS_PER_PIECE (64 * KILOBYTE)

typedef struct Flight {
    bool is_out;
    PointFrame frame;
    const double *sums;
} Flight;

static void land(Worker *owner, Device *device, Flight *flight, FitSums *fit, int degree)
{
    Wide sums[POWER_SUM_COUNT(MAX_POLYNOMIAL_DEGREE)];

    if (!flight->is_out)
        return;
    device_fetch(owner, device, sums, flight->sums, POWER_SUM_COUNT(degree) * sizeof(Wide));
    fit_absorb(fit, degree, &flight->frame, sums);
    flight->is_out = false;
    device->used = 0;
}

static Flight send(Worker *owner, Device *device, Points points, const PointFrame *frame,
                   int degree)
{
    size_t bytes = points.count * sizeof(double);
    size_t sum_bytes = POWER_SUM_COUNT(degree) * sizeof(Wide);
    PowerSumLaunch launch = {.points = points, .frame = *frame, .degree = degree};

    launch.points.x = device_place(owner, device, points.x, bytes);
    launch.points.y = device_place(owner, device, points.y, bytes);
    if (points.weights)
        launch.points.weights = device_place(owner, device, points.weights, bytes);
    launch.partial_sums = device_take(owner, device, POWER_SUM_BLOCKS * sum_bytes);
    launch.sums = device_take(owner, device, sum_bytes);
    device_launch(owner, device, (Launch){KERNEL_POWER_SUMS, .power_sums = launch});
    return (Flight){true, *frame, launch.sums};
}

void fit_add_on_devices(Worker *owner, FitSums *fit, int degree, Points points)
{
    Job *job = owner->job;
    Flight flights[MAX_LISTED_GPUS] = {0};
    int turn = 0;

    devices_reserve(owner, 3 * MIN(points.count, POINTS_PER_PIECE) * sizeof(double) +
                               (POWER_SUM_BLOCKS + 1) * POWER_SUM_COUNT(degree) * sizeof(Wide));
    for (size_t first = 0; first < points.count; first += POINTS_PER_PIECE) {
        Points piece = points_piece(points, first, POINTS_PER_PIECE);
        Device *device = &job->devices[turn];

        job_poll(owner);
        if (!fit_admit(fit, degree, piece, owner->bits->level))
            continue;
        land(owner, device, &flights[turn], fit, degree);
        device->lane.transfer = job->options.transfer;
        flights[turn] = send(owner, device, piece, &fit->frame, degree);
        turn = (turn + 1) % job->device_count;
    }
    for (int i = 0; i < job->device_count; i++)
        land(owner, &job->devices[i], &flights[i], fit, degree);
}
