/* Faults planted in a real OpenCL driver, as PLANTED_FAULTS describes them:
 *
 *     ACTION call=NAME [at=N | from=N] [until=N] [every=N] [amount=N] [size=N] [after=MS]
 *            [path=P]; ACTION ...
 *
 * N counts the calls of that name from 1. `size` is the least size of a transfer or buffer that
 * sets the fault off, and `after` the time since the first such call. The actions are the table in
 * faults.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct effect {
    int error;       /* what the call returns without reaching the driver, or 0 */
    int later_error; /* what the next read or wait returns, or 0 */
    long flip_bit;   /* the bit of a read's result to flip, or -1 */
    bool skip;       /* report success without reaching the driver */
};

void faults_configure(const char *description);

/* Carries out whatever is planted in this call. */
struct effect faults_strike(const char *call, size_t size);
