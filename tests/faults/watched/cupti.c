/* A stand-in for CUPTI. With CUPTI_IS_TAKEN it refuses, and with CUPTI_KEEPS_EVERY=N it keeps
 * 24 bytes at every Nth callback. */
#include "backends/cuda/inject/cupti.h"
#include "cudart.h"

#include <stdlib.h>

int cuptiSubscribe(void **subscriber, cupti_callback *callback, void *unused);
int cuptiEnableCallback(uint32_t on, void *subscriber, int domain, uint32_t id);
int cuptiGetCallbackName(int domain, uint32_t id, const char **name);
int cuptiGetResultString(int status, const char **text);
void stand_in_call_back(int domain, uint32_t id, const void *data);
bool stand_in_is_enabled(int domain, uint32_t id);

static cupti_callback *subscribed;
static unsigned long keeps_every, callbacks;
static void *volatile kept;
static bool enabled[DOMAIN_RESOURCE + 1][DRIVER_END];

int cuptiSubscribe(void **subscriber, cupti_callback *callback, void *unused)
{
    *subscriber = unused;
    subscribed = callback;
    const char *every = getenv("CUPTI_KEEPS_EVERY");
    keeps_every = every ? strtoul(every, NULL, 10) : 0;
    return getenv("CUPTI_IS_TAKEN") != NULL;
}

int cuptiEnableCallback(uint32_t on, void *subscriber, int domain, uint32_t id)
{
    (void)subscriber;
    enabled[domain][id] = on;
    return 0;
}

int cuptiGetCallbackName(int domain, uint32_t id, const char **name)
{
#define X(name, symbol) symbol,
    static const char *const symbols[] = {NULL, STAND_IN_CALLS(X)};
#undef X
#define X(call, suffix, version, parameters) #call #suffix,
    static const char *const driver_symbols[] = {NULL, CUDA_CALLS(X)};
#undef X
    if (id >= (domain == DOMAIN_DRIVER ? DRIVER_END : STAND_IN_END))
        return 1;
    *name = domain == DOMAIN_DRIVER ? driver_symbols[id] : symbols[id];
    return 0;
}

int cuptiGetResultString(int status, const char **text)
{
    *text = status ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" : "CUPTI_SUCCESS";
    return 0;
}

void stand_in_call_back(int domain, uint32_t id, const void *data)
{
    if (keeps_every && ++callbacks % keeps_every == 0)
        kept = malloc(24);
    if (enabled[domain][id])
        subscribed(NULL, domain, id, data);
}

bool stand_in_is_enabled(int domain, uint32_t id)
{
    return enabled[domain][id];
}
