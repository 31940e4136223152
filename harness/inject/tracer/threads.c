/* Tells the program's threads from the driver's, which are those started inside an API call or by
 * another of the driver's. The site tracker takes a thread without a lane for the driver's. */
#include "inject/tracer/internal.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

_Thread_local struct flight_lane *flight_current_lane;
struct flight_lane tracer_idle_lane;

enum side thread_side(void)
{
    return flight_current_lane && !FLIGHT_LOAD(flight_current_lane->in_call) ? SIDE_PROGRAM
                                                                             : SIDE_DRIVER;
}

struct start {
    void *(*routine)(void *);
    void *argument;
};

static void *run_programs_thread(void *opaque)
{
    struct start start = *(struct start *)opaque;
    free(opaque);
    flight_current_lane = &tracer_idle_lane;
    return start.routine(start.argument);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument)
{
    static __typeof__(pthread_create) *_Atomic next;
    if (!next)
        next = (__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create");
    __typeof__(pthread_create) *create = next;
    usage_add(__builtin_return_address(0), USAGE_THREADS, 1);
    struct start *start = thread_side() == SIDE_PROGRAM ? malloc(sizeof *start) : NULL;
    if (!start)
        return create(thread, attributes, routine, argument);
    *start = (struct start){routine, argument};
    int failure = create(thread, attributes, run_programs_thread, start);
    if (failure)
        free(start);
    return failure;
}
