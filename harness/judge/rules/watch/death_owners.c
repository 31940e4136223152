/* Whose fault the death of a watched process is, and which kernel caused it. */
#include "judge/rules/watch/watch.h"

static const struct watched_process *process_with_pid(const struct judge *judge, double pid)
{
    const struct watched_process *found = NULL;
    FOR_EACH (process, judge->record->processes)
        if (process->pid == pid && *process->api)
            found = process;
    return found;
}

/* A CPU driver names the code that it compiles after the kernel, or gives it no file at all. */
static void find_guilty_kernel(struct finding *death)
{
    const struct frame *top = death->backtrace.items;
    const struct api_call *guilty = NULL;
    FOR_EACH (launch, death->kernels_in_flight)
        if (top && frame_is_of_kernel(top, launch->kernel))
            guilty = launch;
    death->is_kernel_fault |=
        guilty || (top && !*top->library && top->offset > (double)LOWEST_CODE_ADDRESS &&
                   death->kernels_in_flight.count);
    if (!guilty && death->is_kernel_fault && death->kernels_in_flight.count == 1)
        guilty = death->kernels_in_flight.items;
    if (guilty)
        model_fill(api_call_model(), &death->caused_by, guilty);
}

/* The owner that all leaks of memory or objects share, if they do. */
static const struct finding *sole_leaker(const struct judge *judge)
{
    const struct finding *found = NULL;
    FOR_EACH (leak, judge->result.findings) {
        if (leak->kind != FINDING_LEAK)
            continue;
        if (found && found->owner != leak->owner)
            return NULL;
        found = leak;
    }
    return found;
}

/* A fault inside the allocator may come of anybody's bad pointer. */
static void blame_by_backtrace(const struct judge *judge, struct finding *death,
                               const struct watched_process *process)
{
    const struct frame *own = first_own_frame(&death->backtrace);
    if (!own || !*own->library)
        return;
    bool is_in_program = death->between_calls && death->crashed_thread == CRASHED_CALLER;
    for (const struct frame *frame = death->backtrace.items; frame < own; frame++)
        if (frame_is_of_allocator(frame) || (!is_in_program && !text_is(death->signal, "SIGABRT")))
            return;
    if (!is_in_program) {
        death->owner = text_is(own->library, process->executable) ? OWNER_PROGRAM : OWNER_DRIVER;
        return;
    }
    struct site_owner found = owner_of_stack(judge, process, &death->backtrace);
    death->owner = found.owner;
    text_set(&death->library, found.library);
    text_set(&death->entry_point, found.entry_point);
}

void attribute_watched_deaths(struct judge *judge)
{
    FOR_EACH (death, judge->result.findings) {
        const struct watched_process *process = process_with_pid(judge, death->source.pid);
        if (!finding_is_death(death) || !process || death->owner)
            continue;
        find_guilty_kernel(death);
        const struct finding *leak = finding_ran_out_of_memory(death) ? sole_leaker(judge) : NULL;
        if (death->is_kernel_fault || *death->released_use.type) {
            death->owner = OWNER_PROGRAM;
        } else if (leak) {
            death->owner = leak->owner;
            text_set(&death->library, leak->library);
        } else {
            blame_by_backtrace(judge, death, process);
        }
    }
}
