/* Finds CUDA's devices, and tells from a listed one what it can do. */
#pragma once

#include "backends/cuda/api.h"

json_t *cuda_sources(void);
bool cuda_list(json_t *listing, struct error *error);

/* Starts the driver and finds a listed device in it. */
bool cuda_find_device(struct lane *lane, const json_t *listed, CUdevice *device);

enum cuda_feature {
    FEATURE_NONE,
    FEATURE_MAPPED_HOST,
    FEATURE_REGISTERED_HOST,
    FEATURE_MANAGED,
    FEATURE_MIGRATION,
    FEATURE_COOPERATIVE,
    FEATURE_VIRTUAL,
    FEATURE_POOLS,
};

/* Why a listed device cannot do what needs this call and this feature, or NULL. */
const char *cuda_lacks(const json_t *device, enum cuda_call call, enum cuda_feature feature);

/* The compute capability of a listed device, as in sm_90. */
int cuda_architecture(const json_t *device);
