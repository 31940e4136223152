/* Tells the recorder of each call of the driver API, as the operation that replays it. The runtime
 * makes its calls through that API, so a program that uses either is captured. */
#pragma once

#include "backends/cuda/inject/cupti.h"

/* `symbol` is CUPTI's name of the call. `is_minor` is for one that only asks or sets. Returns
 * whether the recorder must hear of the call even while it rests. */
bool cuda_capture_learn(uint32_t id, const char *symbol, const char *name, bool is_minor);

/* At both ends of a call that has been learned. */
void cuda_capture_call(uint32_t id, const struct callback_data *data);

void cuda_capture_module(const struct resource_data *data);
