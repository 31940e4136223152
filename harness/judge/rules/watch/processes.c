/* What a pass needs of a program's processes: that they used a device, and that all ended well. */
#include "core/base/units.h"
#include "judge/rules/watch/watch.h"

#define DOUBTFUL_STALL_SECONDS 2.0 /* in the call in which a process is ended */
#define ENDED_EARLY 0.95           /* of the watch */

enum { FAILING_SHARE = 10 }; /* one call in so many that fails is a doubt */

static void end_in_error(struct judge *judge, json_t *detail)
{
    judge->end = END_ERROR;
    json_object_set_new(
        judge->result.facts, "end",
        json_pack("{ss so}", "reason", end_reason_names[END_ERROR], "detail", detail));
}

/* Where calls cannot be traced, memory on the device is the only sign that it was used. */
static bool holds_device_memory(const struct judge *judge)
{
    FOR_EACH (reading, judge->readings)
        if (reading->measure == METRIC_DEVICE_MEMORY && reading->series->count &&
            last_point(reading)->value > 0)
            return true;
    return false;
}

static bool rank_used_device(const struct judge *judge, double rank)
{
    FOR_EACH (process, judge->record->processes)
        if (process->rank == rank && process->used_device)
            return true;
    return false;
}

void require_device_use(struct judge *judge)
{
    const struct watched_process *loader = NULL, *user = NULL;
    bool is_as_expected = false;
    FOR_EACH (process, judge->record->processes) {
        loader = *process->api ? process : loader;
        user = process->used_device ? process : user;
        is_as_expected |= process->used_expected_device;
        if (process->used_device && *process->untraced)
            judge_doubt(judge, "The calls of process %.0f were not traced to its end: %s.",
                        process->pid, process->untraced);
    }
    const char *expected = json_string_value(watch_option(judge, "expect_device"));
    if (expected && !is_as_expected && !judge->live && judge->end != END_ERROR)
        end_in_error(judge, json_textf("The program did no work on a device that is \"%s\", as "
                                       "--expect-device demands. It used %s.",
                                       expected, user ? user->device : "none"));
    FOR_EACH (process, judge->record->processes)
        if (user && is_known(process->rank) && *process->api && !process->used_device &&
            !*process->untraced && !rank_used_device(judge, process->rank))
            (expected ? judge_doubt : judge_note)(
                judge, "Rank %.0f loaded %s, but never launched a kernel or copied data.",
                process->rank, process->api);
    if (!loader || user)
        return;
    if (!*loader->untraced)
        judge_doubt(judge,
                    "The program loaded %s, but never launched a kernel or copied data. It may "
                    "have fallen back to the CPU.",
                    loader->api);
    else if (!holds_device_memory(judge))
        judge_doubt(judge, "The program loaded %s, but nothing shows that it used a device: %s.",
                    loader->api, loader->untraced);
}

static bool is_accepted(const struct judge *judge, double status)
{
    size_t index;
    const json_t *accepted;
    json_array_foreach (watch_option(judge, "accept_status"), index, accepted)
        if (json_number_value(accepted) == status)
            return true;
    return status == 0;
}

static void tell_of_failures(struct judge *judge, const struct watched_process *process)
{
    if (process->failed_calls > 0)
        (has_loop(judge) && process->failed_calls * FAILING_SHARE > process->calls ? judge_doubt
                                                                                   : judge_note)(
            judge, "Process %.0f went on after %s of its calls had failed, such as %s with %s.",
            process->pid, format_count(process->failed_calls).text, process->failed_call,
            process->error);
}

static void judge_end(struct judge *judge, const struct watched_process *process)
{
    bool is_program = process->pid == judge->record->processes.items[0].pid;
    if (process->stalled_seconds >= DOUBTFUL_STALL_SECONDS)
        judge_doubt(judge, "Process %.0f was ended inside an API call, at iteration %s.",
                    process->pid, format_count(process->iteration).text);
    else if (process->unseen_seconds >= DOUBTFUL_STALL_SECONDS)
        judge_doubt(judge,
                    "Process %.0f was ended after %s without an API call. It was idle, or it hung "
                    "in one that is traced only in bursts: --hang-timeout traces all.",
                    process->pid, format_duration(process->unseen_seconds).text);
    else
        tell_of_failures(judge, process);
    /* The program's own signal is the reason for which the run ended. */
    if (process->was_asked_to_end || judge->record->findings.count ||
        is_program != process->is_program || (is_program && *process->signal))
        return;
    if (is_program && is_known(process->exit_status))
        (is_accepted(judge, process->exit_status) ? judge_note : judge_doubt)(
            judge, "The program exited with status %.0f.", process->exit_status);
    else if (*process->signal)
        judge_doubt(judge, "Process %.0f (%s) was ended by %s.", process->pid, process->command,
                    process->signal);
    else if (!is_known(process->exit_status))
        judge_doubt(judge, "Process %.0f (%s) has ended, and soak could not learn how.",
                    process->pid, process->command);
    else if (!is_accepted(judge, process->exit_status))
        judge_doubt(judge, "Process %.0f (%s) exited with status %.0f.", process->pid,
                    process->command, process->exit_status);
}

void require_good_ends(struct judge *judge)
{
    FOR_EACH (process, judge->record->processes)
        if (process->has_ended)
            judge_end(judge, process);
}

/* Of a job that was running already, soak learns no child's status. Small ones come and go, but the
 * largest does the work. */
void doubt_lost_child(struct judge *judge)
{
    const struct judged *largest = NULL;
    double end = 0;
    FOR_EACH (phase, judge->record->phases) {
        const struct judged *resident = phase_reading(judge, phase, METRIC_RSS_ANON);
        end = resident ? fmax(end, last_point(resident)->seconds) : end;
        if (resident && (!largest || last_point(resident)->value > last_point(largest)->value))
            largest = resident;
    }
    const struct watched_process *job = judge->record->processes.items;
    if (job && *job->untraced && !*job->api && largest &&
        last_point(largest)->seconds < ENDED_EARLY * end)
        judge_doubt(judge,
                    "Process %.0f, the job's largest, has ended, and soak could not learn how.",
                    largest->about->source.pid);
}

void name_processes(struct judge *judge)
{
    const struct watched_process_list *processes = &judge->record->processes;
    FOR_EACH (finding, judge->result.findings) {
        if (!processes->count || source_kind(&finding->source) != PROCESS_WORKER)
            continue;
        const struct watched_process *found = processes->items;
        FOR_EACH (process, *processes)
            found = process->pid == finding->source.pid ? process : found;
        /* After an exec, one pid has had several commands. */
        const struct watched_process *own = process_of(judge, phase_of(judge, &finding->source));
        if (own && own->pid == finding->source.pid)
            found = own;
        text_set(&finding->source.command, found->command);
        finding->source.rank = found->rank;
    }
}
