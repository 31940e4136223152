/* A user's program on the stand-in runtime. Usage: watched_cuda_loop ITERATIONS POOL [forget]
 * It first takes POOL allocations, and then replaces the oldest in each iteration. */
#include "cudart.h"

#include <stdlib.h>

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
        if (argc == 3)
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
