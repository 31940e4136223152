/* The live objects of a watched process, by handle. Slots are used in turn, so that what the log
 * says of an object outlasts the entries that name it. */
#pragma once

#include "capture/log.h"
#include "workload/op.h"

struct arguments {
    struct log_item items[LOG_MAX_ARGUMENTS];
    uint16_t count;
    bool taken;
};

struct node {
    const char *handle;
    size_t size;
    struct arguments *arguments; /* of a kernel; NULL if there was no room */
    log_ref ref;
    uint32_t references;
    uint16_t children; /* objects that need this one described, even after its release */
    uint16_t parents[2], next;
    uint8_t type;
};

void objects_open(void);

/* NULL if too many objects are alive. Events make room by being forgotten, the oldest first. */
struct node *objects_add(const void *handle, enum object_type type, size_t size, log_ref home,
                         log_ref other);
void objects_remove(struct node *node);

/* Shared memory and mappings may have the same address. Any other type finds all other types. */
struct node *objects_find(const void *handle, enum object_type type);

/* The shared memory in which the address lies. */
struct node *objects_find_around(const void *address);
