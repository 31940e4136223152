/* A user's program on the stand-in runtime. Usage: watched_cuda_loop ITERATIONS POOL [HABIT]
 * It first takes POOL allocations, and then replaces the oldest in each iteration. It may `forget`
 * to free that, `keep` some heap, or `vary` its kernels. */
#include "cudart.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *volatile kept;

/* As for inputs of random lengths: each kernel comes by chance, half as often as the one before. */
static void launch_by_chance(void)
{
    static unsigned short seed[3] = {1, 2, 3};
    char name[32];
    snprintf(name, sizeof name, "for_length_%d", __builtin_clz((unsigned)jrand48(seed) | 1));
    cudaLaunchKernel(name);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    unsigned long iterations = strtoul(argv[1], NULL, 10), size = strtoul(argv[2], NULL, 10);
    const char *habit = argc > 3 ? argv[3] : "";
    void **pool = (void **)calloc(size, sizeof *pool);
    for (unsigned long i = 0; i < size; i++)
        cudaMalloc(&pool[i], 4);
    for (unsigned long i = 0; i < iterations; i++) {
        int value = 0;
        void **oldest = &pool[i % size];
        kept = strcmp(habit, "keep") == 0 ? malloc(200) : NULL; /* the heap */
        if (strcmp(habit, "forget") != 0)
            cudaFree(*oldest);
        cudaMalloc(oldest, sizeof value); /* the allocation */
        cudaMemcpy(*oldest, &value, sizeof value, 1);
        cudaLaunchKernel("a_first_kernel");
        cudaLaunchKernel("a_second_kernel");
        if (strcmp(habit, "vary") == 0)
            launch_by_chance();
        cudaMemcpy(&value, *oldest, sizeof value, 2);
    }
    free((void *)pool);
    return 0;
}
