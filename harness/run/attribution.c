#include "run/attribution.h"

void attribution_begin(const struct backend *backend)
{
    (void)backend;
}

void attribution_checkpoint(const struct checkpoint *checkpoint, bool is_last)
{
    (void)checkpoint;
    (void)is_last;
}
