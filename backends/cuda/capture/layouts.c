#include "backends/cuda/capture/layouts.h"

#include "backends/cuda/inject/driver.h"

#include <pthread.h>
#include <string.h>

enum { CACHE_BITS = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cached {
    const void *kernel;
    struct layout layout;
} cache[1 << CACHE_BITS];

static struct cached *place_of(const void *kernel)
{
    return &cache[(uintptr_t)kernel * 0x9e3779b97f4a7c15ULL >> (64 - CACHE_BITS)];
}

void layout_of(const void *kernel, struct layout *layout)
{
    struct cached *cached = place_of(kernel);
    pthread_mutex_lock(&lock);
    bool is_known = cached->kernel == kernel;
    *layout = cached->layout;
    pthread_mutex_unlock(&lock);
    if (is_known)
        return;
    layout->count =
        cuda_list_parameters(kernel, layout->offsets, layout->sizes, LOG_MAX_ARGUMENTS + 1);
    layout->shared_bytes = cuda_static_shared_bytes(kernel);
    pthread_mutex_lock(&lock);
    *cached = (struct cached){kernel, *layout};
    pthread_mutex_unlock(&lock);
}

void layouts_forget_all(void)
{
    pthread_mutex_lock(&lock);
    memset(cache, 0, sizeof cache);
    pthread_mutex_unlock(&lock);
}

void layout_forget(const void *kernel)
{
    pthread_mutex_lock(&lock);
    place_of(kernel)->kernel = NULL;
    pthread_mutex_unlock(&lock);
}
