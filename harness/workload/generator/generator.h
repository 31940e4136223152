/* Makes sound, balanced workloads from the descriptors of the operations (docs/hunt.md). What it
 * gives depends only on its seed and on what the device supports. */
#pragma once

#include "workload/generator/simulate.h"

#define GENERATED_TAG "generated"

struct generator {
    /* Set by the caller. */
    uint64_t seed;
    const struct language *language;
    bool (*supports)(const void *context, const struct plan *plan, const struct step *step);
    const void *context;
    bool has_slow_contexts;

    uint64_t count;        /* of workloads so far */
    uint64_t combinations; /* pairs and triples of circumstances that they have had */
    uint16_t *covered;     /* how often, by the hash of each */
};

/* The next workload, with its `depth` and `threads`. False if the device supports next to nothing.
 */
bool generator_next(struct generator *generator, struct workload *workload);
void generator_free(struct generator *generator);
