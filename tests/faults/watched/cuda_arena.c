/* A user's program that hands out parts of one allocation, passes them in a struct, and has a
 * second thread take its turn in each iteration. Usage: watched_cuda_arena ITERATIONS PTX_FILE */
#include "cuda_program.h"

#include <pthread.h>

enum { WORDS = 64, PART = 4 * WORDS };

static CUcontext context;
static CUdeviceptr arena;
static pthread_barrier_t turn;
static unsigned long iterations;

static void *copy_in_turn(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    for (unsigned long i = 0; i < iterations; i++) {
        pthread_barrier_wait(&turn);
        CHECK(cuMemcpyDtoDAsync_v2(arena + 2ULL * PART, arena + PART, PART, NULL));
        pthread_barrier_wait(&turn);
    }
    return unused;
}

static CUfunction load(const char *path)
{
    static char image[4096] = "FAT";
    FILE *file = fopen(path, "r");
    CHECK(!file || !fread(image + 3, 1, sizeof image - 4, file) || fclose(file));
    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoadDataEx(&module, image, 0, NULL, NULL));
    CHECK(cuModuleGetFunction(&kernel, module, "accumulate"));
    return kernel;
}

int main(int argc, char **argv)
{
    CHECK(argc < 3);
    iterations = strtoul(argv[1], NULL, 10);
    CHECK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    CUfunction kernel = load(argv[2]);
    CUdeviceptr steps;
    CHECK(cuMemAlloc_v2(&arena, 4ULL * PART) || cuMemAlloc_v2(&steps, PART));
    CHECK(cuMemsetD8Async(arena, 0, 4ULL * PART, NULL));
    unsigned words[WORDS] = {7};
    CHECK(cuMemcpyHtoD_v2(steps, words, PART));

    pthread_t helper;
    pthread_barrier_init(&turn, NULL, 2);
    CHECK(pthread_create(&helper, NULL, copy_in_turn, NULL));
    for (unsigned long i = 0; i < iterations; i++) {
        CUdeviceptr parts[] = {arena + PART, steps, 0};
        CHECK(cuLaunchKernel(kernel, 2, 1, 1, WORDS / 2, 1, 1, 0, NULL, (void *[]){parts}, NULL));
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        CHECK(cuMemcpyDtoH_v2(words, arena + 2ULL * PART, 4));
    }
    pthread_join(helper, NULL);
    printf("%u\n", words[0]);
    return 0;
}
