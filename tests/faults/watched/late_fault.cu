// A loop on CUDA's runtime whose launch goes wrong after SECONDS, by a bad `address` or `shape`.
// Usage: late_fault SECONDS HOW
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <unistd.h>

__global__ void first(int *data)
{
    data[0]++;
}

__global__ void second(int *data, long at)
{
    data[at]++;
}

int main(int, char **argv)
{
    int *data;
    cudaMalloc(&data, sizeof *data);
    bool by_address = strcmp(argv[2], "address") == 0;
    for (time_t due = time(nullptr) + atol(argv[1]);;) {
        bool is_due = time(nullptr) > due;
        second<<<1, is_due && !by_address ? 1 << 20 : 1>>>(data, is_due ? 1L << 40 : 0);
        if (is_due)
            usleep(500000); // so that it is the next launch that learns of the fault
        first<<<1, 1>>>(data);
        if (cudaGetLastError() != cudaSuccess)
            _exit(1);
        cudaDeviceSynchronize();
    }
}
