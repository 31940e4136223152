#include "backends/cuda/inject/launches.h"

#include <string.h>

enum { NAME_HASHED = 512, CACHE_BITS = 12, CACHE_PROBES = 4 };

struct kernel {
    _Alignas(8) uint32_t key; /* 0 while unused */
    uint16_t number, call;
};

static _Atomic struct kernel cache[(1 << CACHE_BITS) + CACHE_PROBES];
static _Atomic bool has_two_ways;

static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0, part;
    size_t length = strnlen(name, NAME_HASHED), odd = length % sizeof part;
    for (size_t at = 0; at < odd; at++)
        hash = hash << 8 | (unsigned char)name[at];
    for (size_t at = odd; at < length; at += sizeof part) {
        memcpy(&part, name + at, sizeof part);
        hash = (hash << 7 | hash >> 57) * 0x9E3779B97F4A7C15U + part;
    }
    return (hash ^ hash >> 32) * 0xD6E8FEB86659FD93U;
}

uint64_t launches_identify(struct traced_call *call, const char *kernel, bool may_be_inner)
{
    uint64_t hash = hash_of(kernel);
    uint32_t key = (uint32_t)(hash >> (32 - CACHE_BITS)) | 1;
    _Atomic struct kernel *entry = &cache[hash >> (64 - CACHE_BITS)];
    struct kernel known = FLIGHT_LOAD(*entry);
    for (int n = 1; n < CACHE_PROBES && known.key && known.key != key; n++)
        known = FLIGHT_LOAD(*++entry);
    if (known.key != key) {
        known = (struct kernel){key, tracer_name_kernel(kernel), 0};
        FLIGHT_STORE(*entry, known);
    }
    call->kernel = known.number;
    if (may_be_inner) {
        call->call = known.call ? known.call : call->call;
    } else if (known.call != call->call) {
        if (known.call)
            has_two_ways = true;
        known.call = call->call;
        FLIGHT_STORE(*entry, known);
    }
    return hash;
}

bool launches_have_one_way(void)
{
    return !has_two_ways;
}
