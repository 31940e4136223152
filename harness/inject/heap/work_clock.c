#include "inject/heap/work_clock.h"

#include "core/base/clock.h"

#include <math.h>
#include <time.h>

double work_clock_seconds(void)
{
    static double worked, wall_before, cpu_before;
    double wall = clock_seconds(), cpu = (double)clock() / CLOCKS_PER_SEC;
    /* The process's clock begins anew in the child of a fork. */
    worked += fmax(0, fmin(wall - wall_before, cpu - cpu_before));
    wall_before = wall;
    cpu_before = cpu;
    return worked;
}
