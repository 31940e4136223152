// A user's program on CUDA's runtime. Usage: runtime_loop ITERATIONS [forget]
#include <cstdio>
#include <cstdlib>

struct Parts {
    int count;
    unsigned *sum, *in;
};

__global__ void accumulate(Parts parts, unsigned gain)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < parts.count)
        parts.sum[i] += gain * parts.in[i];
}

int main(int argc, char **argv)
{
    unsigned *arena, *steps, *result, first[64] = {7};
    cudaStream_t stream;
    cudaEvent_t start, end;
    cudaMalloc(&arena, 4096);
    cudaMalloc(&steps, sizeof first);
    cudaMallocHost(&result, 4);
    cudaMemset(arena, 0, 4096);
    cudaMemcpy(steps, first, sizeof first, cudaMemcpyDefault);
    cudaStreamCreate(&stream);
    cudaEventCreate(&start);
    for (long i = 0; i < atol(argv[1]); i++) {
        float milliseconds;
        cudaEventCreate(&end); /* the event */
        cudaEventRecord(start, stream);
        accumulate<<<2, 32, 0, stream>>>(Parts{64, arena + 256, steps}, 3);
        cudaMemcpyAsync(result, arena + 256, 4, cudaMemcpyDeviceToHost, stream);
        cudaEventRecord(end, stream);
        cudaStreamSynchronize(stream);
        cudaEventElapsedTime(&milliseconds, start, end);
        if (argc < 3)
            cudaEventDestroy(end);
    }
    printf("%u\n", *result);
    return cudaGetLastError();
}
