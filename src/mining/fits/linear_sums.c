/* Adds rows and other sums to those of a linear fit, moving its axes as the data moves. */
#include "mining/fits/linear.h"

#include "device/device.h"
#include "mining/fits/frames.h"

/* The ranges and means of some rows, as the first part of a LinearSums has them. */
typedef union Ranges {
    LinearSums sums;
    char room[sizeof(LinearSums) + (MAX_VARIABLES + 1) * sizeof(Axis)];
} Ranges;

/* How each column's numbers change from one frame to another: t becomes t * 2^exponent + shift. */
typedef struct Move {
    int weight_exponent;
    int exponents[MAX_VARIABLES + 2];
    Wide shifts[MAX_VARIABLES + 2];
} Move;

static void plan_move(Move *move, const LinearSums *from, const LinearSums *to, int variables)
{
    move->weight_exponent = exponent_of(to->weight_factor) - exponent_of(from->weight_factor);
    move->exponents[0] = 0;
    move->shifts[0] = wide(0, 0);
    for (int i = 0; i <= variables; i++) {
        Axis old = from->axes[i];
        Axis new = to->axes[i];

        move->exponents[i + 1] = exponent_of(new.factor) - exponent_of(old.factor);
        move->shifts[i + 1] = wide_scale(exact_sum(old.center, -new.center), new.factor);
    }
}

static Wide rescaled(const Move *move, const Wide *products, int i, int j)
{
    return wide_ldexp(products[product_place(i, j)],
                      move->weight_exponent + move->exponents[i] + move->exponents[j]);
}

/* The sum of (a + s)(b + t) is that of ab, plus t times that of a, plus s times that of b + t. */
static Wide moved(const Move *move, const Wide *products, int i, int j)
{
    Wide other = wide_add(rescaled(move, products, j, 0),
                          wide_multiply(move->shifts[j], rescaled(move, products, 0, 0)));
    Wide own = wide_add(rescaled(move, products, i, j),
                        wide_multiply(move->shifts[j], rescaled(move, products, i, 0)));

    return wide_add(own, wide_multiply(move->shifts[i], other));
}

/* Each sum needs the old ones of the first column, which going backwards leaves for the last. */
static void move_axes(LinearSums *sums, int variables)
{
    Wide *products = linear_products(sums, variables);
    Ranges old;
    Move move;

    memcpy(&old, sums, sizeof *sums + (variables + 1) * sizeof(Axis));
    for (Axis *axis = sums->axes; axis <= sums->axes + variables; axis++) {
        axis->center = axis->mean;
        axis->factor = factor_for(reach_from(axis->center, axis->low, axis->high));
    }
    sums->weight_factor = factor_for(sums->weight_max);
    sums->centered_at = sums->count;
    if (old.sums.centered_at == 0)
        return;
    plan_move(&move, &old.sums, sums, variables);
    for (int i = variables + 1; i >= 0; i--)
        for (int j = i; j >= 0; j--)
            products[product_place(i, j)] = moved(&move, products, i, j);
}

/* Extends the ranges to more rows, and moves the axes if they no longer suit them. */
static void widen(LinearSums *sums, const LinearSums *added, int variables)
{
    bool is_first = sums->count == 0;

    sums->count += added->count;
    sums->weight_total += added->weight_total;
    sums->weight_max = MAX(sums->weight_max, added->weight_max);

    bool stays = sums->count < RECENTER_AT_GROWTH * sums->centered_at &&
                 suits(sums->weight_factor, sums->weight_max);
    for (int i = 0; i <= variables; i++) {
        Axis *axis = &sums->axes[i];
        Axis more = added->axes[i];

        axis->low = is_first ? more.low : MIN(axis->low, more.low);
        axis->high = is_first ? more.high : MAX(axis->high, more.high);
        axis->mean = joined_mean(axis->mean, more.mean, added->weight_total / sums->weight_total,
                                 axis->low, axis->high);
        stays &= suits(axis->factor, reach_from(axis->center, axis->low, axis->high));
    }
    if (!stays)
        move_axes(sums, variables);
}

/* Returns false if the rows need no summing. */
static bool admit(LinearSums *sums, Observations rows, SimdLevel level)
{
    const double *weights = observed_column(rows, rows.variables + 1);
    Ranges added;

    if (rows.count == 0)
        return false;
    for (int i = 0; i <= rows.variables && sums->is_poisoned == 0; i++) {
        const double *values = observed_column(rows, i);
        Extent extent;

        sums->is_poisoned =
            !points_measure(level, (Points){values, values, weights, rows.count}, &extent);
        added.sums.axes[i] = (Axis){extent.x_min, extent.x_max, extent.x_mean};
        added.sums.weight_max = extent.weight_max;
        added.sums.weight_total = extent.weight_total;
    }
    added.sums.count = (double)rows.count;
    if (sums->is_poisoned != 0)
        sums->count += added.sums.count;
    else
        widen(sums, &added.sums, rows.variables);
    return sums->is_poisoned == 0;
}

void linear_add(LinearSums *sums, Observations rows, SimdLevel level)
{
    if (admit(sums, rows, level))
        products_add(level, rows, sums->axes, sums->weight_factor,
                     linear_products(sums, rows.variables));
}

void linear_merge(LinearSums *sums, const LinearSums *other, int variables)
{
    Wide *products = linear_products(sums, variables);
    Move move;

    if (sums->is_poisoned != 0 || other->is_poisoned != 0) {
        sums->is_poisoned = 1;
        sums->count += other->count;
    } else if (other->count > 0) {
        widen(sums, other, variables);
        plan_move(&move, other, sums, variables);
        for (int i = 0; i <= variables + 1; i++)
            for (int j = 0; j <= i; j++, products++)
                *products =
                    wide_add(*products, moved(&move, linear_products(other, variables), i, j));
    }
}

static void sum_products_on_host(Worker *worker, const void *argument)
{
    const ProductSumLaunch *launch = argument;

    memset(AT(launch, sums), 0, product_count(launch->variables) * sizeof(Wide));
    products_add(worker->bits->level, launched_rows(launch), AT(launch, axes),
                 launch->weight_factor, (Wide *)AT(launch, sums));
}

const Kernel product_sums_kernel = {"product_sums", sum_products_on_host};

void linear_add_on_device(Worker *owner, LinearSums *sums, Observations rows)
{
    size_t count = product_count(rows.variables);
    size_t value_bytes = ((rows.variables + 1) * rows.stride + rows.count) * sizeof(double);
    size_t axis_bytes = (rows.variables + 1) * sizeof(Axis);

    /* An OpenCL device may have no doubles. */
    if (!devices_have_kernel(owner->job, &product_sums_kernel)) {
        linear_add(sums, rows, owner->bits->level);
        return;
    }
    if (!admit(sums, rows, owner->bits->level))
        return;
    devices_reserve(owner, value_bytes + axis_bytes + count * sizeof(Wide));

    Device *device = &owner->job->devices[0];
    Wide *added = NEW(owner, Wide, count);
    Wide *products = linear_products(sums, rows.variables);
    ProductSumLaunch launch = {.stride = rows.stride,
                               .count = rows.count,
                               .weight_factor = sums->weight_factor,
                               .variables = rows.variables};
    launch.values.offset = device_place(owner, device, rows.values, value_bytes);
    launch.axes.offset = device_place(owner, device, sums->axes, axis_bytes);
    launch.sums.offset = device_take(owner, device, count * sizeof(Wide));
    device_launch(owner, device, &product_sums_kernel, &launch);
    device_fetch(owner, device, added, launch.sums.offset, count * sizeof(Wide));
    for (size_t i = 0; i < count; i++)
        products[i] = wide_add(products[i], added[i]);
}
