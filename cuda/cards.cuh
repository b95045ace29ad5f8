/* Which cards this process can use, and what CUDA's errors mean for them. */
#pragma once

#include <cuda_runtime.h>

#include "device/driver.h"

int count_cards(char *message);
void describe_card(int card, CardInfo *info);

/* The first use of a card makes a context, which holds memory until the card is released. */
cudaError_t take_card(int card);
void release_cards();

/* Explains an error in the lane's message, and remembers one that CUDA never recovers from. */
MineStatus status_of(Lane *lane, cudaError_t error);

/* Sets the lane's has_tensor_cores. Fails if this build has no kernels that the card can run. */
cudaError_t find_tensor_cores(Lane *lane);
