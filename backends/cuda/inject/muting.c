#include "backends/cuda/inject/muting.h"

#include "inject/tracer/tracer.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_muted;
static _Atomic unsigned threads_inside;
static _Atomic unsigned switches; /* counted at both ends, so odd during one */

static struct call_id {
    uint16_t domain, id;
} calls[2 * CALLBACK_IDS];
static size_t call_count;

void muting_add(int domain, uint32_t id)
{
    calls[call_count++] = (struct call_id){(uint16_t)domain, (uint16_t)id};
}

/* This counts and then reads the flag, and muting_set does the reverse, so one sees the other. */
bool muting_enter(void)
{
    threads_inside++;
    if (!is_muted)
        return true;
    threads_inside--;
    return false;
}

void muting_leave(void)
{
    threads_inside--;
}

static void switch_callbacks(const struct cupti *cupti, bool on)
{
    for (size_t i = 0; i < call_count; i++)
        cupti->enable(on, cupti->subscriber, calls[i].domain, calls[i].id);
}

void muting_set(const struct cupti *cupti, bool is_wanted)
{
    if (is_wanted == is_muted || (is_wanted && threads_inside) || pthread_mutex_trylock(&lock) != 0)
        return;
    switches++;
    is_muted = is_wanted;
    if (is_wanted && threads_inside)
        is_muted = false;
    switch_callbacks(cupti, !is_muted);
    tracer_set_muted(is_muted);
    switches++;
    pthread_mutex_unlock(&lock);
}

/* After a switch, a thread may still be inside a launch that began before it. */
bool muting_may_hide_launch(void)
{
    static _Thread_local unsigned switches_seen;
    bool is_hidden = is_muted;
    unsigned now = switches;
    is_hidden |= now % 2 || now != switches_seen;
    switches_seen = now;
    return is_hidden;
}

static void unlock_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static __attribute__((constructor)) void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
}

void muting_wait(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}
