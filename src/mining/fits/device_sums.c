/*
 * Power sums on GPUs, as Janošek and Němec's parallel reduction. The devices take pieces in turn,
 * so with a card listed twice one piece is copied while another is summed.
 */
#include "device/device.h"

#include "mining/fits/polyfit.h"

/* A piece's x and y stay in the second cache level between the host's two passes. */
#define POINTS_PER_PIECE (64 * KILOBYTE)

typedef struct SentPiece {
    bool is_pending;
    PointFrame frame;
    PoolOffset sums;
} SentPiece;

static void sum_on_host(Worker *worker, const void *argument)
{
    const PowerSumLaunch *launch = argument;

    memset(AT(launch, sums), 0, POWER_SUM_COUNT(launch->degree) * sizeof(Wide));
    power_sums_add(worker->bits->level, launched_points(launch), &launch->frame, launch->degree,
                   (Wide *)AT(launch, sums));
}

const Kernel power_sums_kernel = {"power_sums", sum_on_host};

static void collect(Worker *owner, Device *device, SentPiece *sent, FitSums *fit, int degree)
{
    Wide sums[POWER_SUM_COUNT(MAX_POLYNOMIAL_DEGREE)];

    if (!sent->is_pending)
        return;
    device_fetch(owner, device, sums, sent->sums, POWER_SUM_COUNT(degree) * sizeof(Wide));
    fit_absorb(fit, degree, &sent->frame, sums);
    sent->is_pending = false;
    device->used = 0;
}

static SentPiece send(Worker *owner, Device *device, Points points, const PointFrame *frame,
                      int degree)
{
    size_t bytes = points.count * sizeof(double);
    size_t sum_bytes = POWER_SUM_COUNT(degree) * sizeof(Wide);
    PowerSumLaunch launch = {.has_weights = points.weights != NULL,
                             .count = points.count,
                             .frame = *frame,
                             .degree = degree};

    launch.x.offset = device_place(owner, device, points.x, bytes);
    launch.y.offset = device_place(owner, device, points.y, bytes);
    if (points.weights)
        launch.weights.offset = device_place(owner, device, points.weights, bytes);
    launch.partial_sums.offset = device_take(owner, device, POWER_SUM_BLOCKS * sum_bytes);
    launch.sums.offset = device_take(owner, device, sum_bytes);
    device_launch(owner, device, &power_sums_kernel, &launch);
    return (SentPiece){true, *frame, launch.sums.offset};
}

void fit_add_on_devices(Worker *owner, FitSums *fit, int degree, Points points)
{
    Job *job = owner->job;
    SentPiece sent[MAX_LISTED_GPUS] = {0};
    int turn = 0;

    /* An OpenCL device may have no doubles. */
    if (!devices_have_kernel(job, &power_sums_kernel)) {
        for (size_t first = 0; first < points.count; first += POINTS_PER_PIECE) {
            fit_add(fit, degree, points_piece(points, first, POINTS_PER_PIECE), owner->bits->level);
            job_poll(owner);
        }
        return;
    }
    devices_reserve(owner, 3 * MIN(points.count, POINTS_PER_PIECE) * sizeof(double) +
                               (POWER_SUM_BLOCKS + 1) * POWER_SUM_COUNT(degree) * sizeof(Wide));
    for (size_t first = 0; first < points.count; first += POINTS_PER_PIECE) {
        Points piece = points_piece(points, first, POINTS_PER_PIECE);
        Device *device = &job->devices[turn];

        job_poll(owner);
        if (!fit_admit(fit, degree, piece, owner->bits->level))
            continue;
        collect(owner, device, &sent[turn], fit, degree);
        device->lane.uploads_directly = true;
        sent[turn] = send(owner, device, piece, &fit->frame, degree);
        turn = (turn + 1) % job->device_count;
    }
    for (int i = 0; i < job->device_count; i++)
        collect(owner, &job->devices[i], &sent[i], fit, degree);
}
