/* A loop on the stand-in runtime that goes on until the callback of its launches is switched off,
 * or for SECONDS. Then it has its HABIT, and prints its iterations and how many of them were muted.
 * Usage: watched_cuda_steady SECONDS HABIT */
#include "backends/cuda/inject/cupti.h"
#include "cudart.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool (*is_enabled)(int domain, uint32_t id);
static unsigned long iterations, muted;
static bool asks_driver, has_two_ways, leaks;
static void *volatile kept;

static void iterate(void)
{
    int value;
    muted += !is_enabled(DOMAIN_RUNTIME, STAND_IN_LAUNCH);
    cudaFuncGetAttributes(asks_driver);
    cudaLaunchKernel("first");
    cudaLaunchKernel("second");
    if (has_two_ways)
        stand_in_launch_by_driver("second");
    cudaMemcpy(&value, NULL, sizeof value, 2);
    if (leaks)
        kept = malloc(100);
    iterations++;
    usleep(100);
}

int main(int argc, char **argv)
{
    void *memory;
    if (argc != 3 || cudaMalloc(&memory, 4) != 0)
        return 2;
    const char *habit = argv[2];
    has_two_ways = strcmp(habit, "two-ways") == 0;
    leaks = strcmp(habit, "leak-and-ask") == 0;
    is_enabled = dlsym(dlopen("libcupti.so", RTLD_LAZY | RTLD_NOLOAD), "stand_in_is_enabled");
    for (time_t end = time(NULL) + strtol(argv[1], NULL, 10); !muted && time(NULL) < end;)
        iterate();
    if (strcmp(habit, "fault") == 0) {
        cudaLaunchKernel("first");
        stand_in_fault();
        return cudaLaunchKernel("second") != 0;
    }
    if (strcmp(habit, "hang") == 0)
        pause();
    if (strcmp(habit, "refused") == 0)
        stand_in_refuse_launches();
    if (strcmp(habit, "new-kernel") == 0) {
        cudaLaunchKernel("third");
        muted = 0;
        iterate();
    } else if (muted) {
        asks_driver = leaks || strcmp(habit, "ask") == 0;
        for (unsigned long more = iterations; more > 0; more--)
            iterate();
    }
    printf("%lu %lu\n", iterations, muted);
    return 0;
}
