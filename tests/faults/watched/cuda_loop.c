/* A user's program on the stand-in runtime. Usage: watched_cuda_loop ITERATIONS POOL [forget|keep]
 * It first takes POOL allocations, and then replaces the oldest in each iteration. It may forget to
 * free that, or keep some heap. */
#include "cudart.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static void *volatile kept;

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    unsigned long iterations = strtoul(argv[1], NULL, 10), size = strtoul(argv[2], NULL, 10);
    void **pool = (void **)calloc(size, sizeof *pool);
    for (unsigned long i = 0; i < size; i++)
        cudaMalloc(&pool[i], 4);
    for (unsigned long i = 0; i < iterations; i++) {
        int value = 0;
        void **oldest = &pool[i % size];
        bool keeps = argc > 3 && strcmp(argv[3], "keep") == 0;
        kept = keeps ? malloc(200) : NULL; /* the heap */
        if (argc == 3 || keeps)
            cudaFree(*oldest);
        cudaMalloc(oldest, sizeof value); /* the allocation */
        cudaMemcpy(*oldest, &value, sizeof value, 1);
        cudaLaunchKernel("a_first_kernel");
        cudaLaunchKernel("a_second_kernel");
        cudaMemcpy(&value, *oldest, sizeof value, 2);
    }
    free((void *)pool);
    return 0;
}
