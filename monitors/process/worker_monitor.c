/* Each worker's memory, descriptors, threads and mappings. */
#include "core/base/json.h"
#include "monitors/process/process_watch.h"

struct state {
    const struct monitor_host *host;
    struct process_watch *watches; /* by the worker's id */
    size_t count;
    bool has_read;
};

static void *open_monitor(const struct monitor_host *host)
{
    struct state *state = xcalloc(1, sizeof *state);
    state->host = host;
    return state;
}

static bool worker_ready(void *opaque, const struct monitored_worker *worker, struct error *error)
{
    (void)error;
    struct state *state = opaque;
    while (state->count <= worker->id)
        ARRAY_APPEND(state->watches, state->count)->pid = 0;
    process_watch_stop(&state->watches[worker->id]);
    if (!worker->pid) /* only a driver's processes are being watched */
        return true;
    struct source source = monitor_worker_source(worker);
    bool started =
        process_watch_start(&state->watches[worker->id], state->host, worker->pid, &source, true);
    source_free(&source);
    /* A program's last phase may be over before we learn of it. */
    if (!state->has_read)
        monitor_announce(state->host, "worker process", started ? NULL : "/proc does not show it");
    state->has_read |= started;
    return true;
}

static void sample_worker(void *opaque, const struct monitored_worker *worker, struct moment now)
{
    struct process_watch *watch = &((struct state *)opaque)->watches[worker->id];
    if (watch->began)
        process_watch_sample(watch, now);
}

static void close_monitor(void *opaque)
{
    struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++)
        process_watch_stop(&state->watches[i]);
    free(state->watches);
    free(state);
}

const struct monitor worker_monitor = {
    .name = "worker",
    .open = open_monitor,
    .worker_ready = worker_ready,
    .sample_worker = sample_worker,
    .close = close_monitor,
};
