/* The sums of fits. Double-double arithmetic breaks if the compiler fuses operations. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#include "entry.cl"
#include "mining/fits/sum_kernel.h"

KERNEL(sum_points, PowerSumLaunch, WARP_LANES)
{
    UNPACK(sum_points, PowerSumLaunch);
    LOCAL Wide room[WARP_LANES];

    sum_share_of_points(launch, get_group_id(0), get_group_id(1), room);
}

KERNEL(sum_blocks, PowerSumLaunch, WARP_LANES)
{
    UNPACK(sum_blocks, PowerSumLaunch);
    LOCAL Wide room[WARP_LANES];

    sum_shares(launch, get_group_id(0), room);
}

KERNEL(sum_products, ProductSumLaunch, WARP_LANES)
{
    UNPACK(sum_products, ProductSumLaunch);
    LOCAL Wide room[WARP_LANES];

    sum_product(launch, get_group_id(0), get_group_id(1), room);
}
