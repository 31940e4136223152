#include "capture/recorder/objects.h"

#include <string.h>

enum { BUCKET_BITS = 15, MAX_ALIVE = LOG_OBJECTS / 4 * 3, MAX_KERNELS = 1024, MAX_SEARCHED = 256 };

static struct {
    struct node nodes[LOG_OBJECTS];
    uint16_t buckets[1 << BUCKET_BITS];
    struct arguments arguments[MAX_KERNELS];
    struct node *shared[MAX_SEARCHED];
    size_t shared_count, alive, cursor;
} table;

void objects_open(void)
{
    /* Touches every page now, so that none shows as growth later. */
    memset(&table, 0, sizeof table);
    for (log_ref slot = 0; slot < LOG_OBJECTS; slot++)
        table.nodes[slot].ref = slot;
}

static uint16_t *bucket_of(const void *handle)
{
    return &table.buckets[(uintptr_t)handle * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS)];
}

static unsigned family_of(unsigned type)
{
    return type == OBJECT_SVM || type == OBJECT_MAPPING ? type : OBJECT_BUFFER;
}

struct node *objects_find(const void *handle, enum object_type type)
{
    for (uint16_t slot = *bucket_of(handle); slot; slot = table.nodes[slot].next)
        if (table.nodes[slot].handle == handle &&
            family_of(table.nodes[slot].type) == family_of(type))
            return &table.nodes[slot];
    return NULL;
}

struct node *objects_find_around(const void *address)
{
    struct node *node = objects_find(address, OBJECT_SVM);
    for (size_t i = 0; !node && i < table.shared_count; i++)
        if ((uintptr_t)address - (uintptr_t)table.shared[i]->handle < table.shared[i]->size)
            node = table.shared[i];
    return node;
}

static void forget(struct node *node)
{
    uint16_t *link = bucket_of(node->handle);
    while (&table.nodes[*link] != node)
        link = &table.nodes[*link].next;
    *link = node->next;
    if (node->arguments)
        node->arguments->taken = false;
    for (size_t i = 0; node->type == OBJECT_SVM && i < table.shared_count; i++)
        if (table.shared[i] == node)
            table.shared[i] = table.shared[--table.shared_count];
    table.alive -= node->type != OBJECT_EVENT;
}

/* A program may release its context, and later get it back by asking a queue. */
static void vacate_if_unneeded(struct node *node)
{
    if (node->references || node->children)
        return;
    forget(node);
    for (size_t i = 0; i < 2; i++) {
        if (node->parents[i]) {
            table.nodes[node->parents[i]].children--;
            vacate_if_unneeded(&table.nodes[node->parents[i]]);
        }
    }
}

void objects_remove(struct node *node)
{
    node->references = 0;
    vacate_if_unneeded(node);
}

static struct node *next_free_node(void)
{
    for (;;) {
        table.cursor = table.cursor % (LOG_OBJECTS - 1) + 1;
        struct node *node = &table.nodes[table.cursor];
        if (node->references && node->type == OBJECT_EVENT)
            objects_remove(node);
        if (!node->references && !node->children)
            return node;
    }
}

static struct arguments *take_arguments(void)
{
    for (struct arguments *each = table.arguments; each < table.arguments + MAX_KERNELS; each++) {
        if (!each->taken) {
            memset(each->items, 0, each->count * sizeof *each->items);
            each->count = 0;
            each->taken = true;
            return each;
        }
    }
    return NULL;
}

static uint16_t adopt(log_ref parent)
{
    uint16_t slot = parent % LOG_OBJECTS;
    table.nodes[slot].children += slot != 0;
    return slot;
}

struct node *objects_add(const void *handle, enum object_type type, size_t size, log_ref home,
                         log_ref other)
{
    if (table.alive == MAX_ALIVE)
        return NULL;
    struct node *node = next_free_node();
    *node = (struct node){.handle = handle,
                          .size = size,
                          .arguments = type == OBJECT_KERNEL ? take_arguments() : NULL,
                          .ref = node->ref + LOG_OBJECTS,
                          .references = 1,
                          .parents = {adopt(home), adopt(other)},
                          .next = *bucket_of(handle),
                          .type = (uint8_t)type};
    *bucket_of(handle) = (uint16_t)table.cursor;
    table.alive += type != OBJECT_EVENT;
    if (type == OBJECT_SVM && table.shared_count < MAX_SEARCHED)
        table.shared[table.shared_count++] = node;
    return node;
}
