#include "run/supervisor.h"

#include "base/clock.h"
#include "base/json.h"
#include "run/devices.h"
#include "run/worker.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A driver that never stops printing must not keep the supervisor from its other work. */
enum { OUTPUT_LINES_AT_ONCE = 4096, OUTPUT_LINE_LENGTH = 500 };

static int write_job(const struct supervisor *supervisor, const struct seat *seat)
{
    const struct run_request *request = supervisor->request;
    struct run_options options = supervisor->options;
    options.iterations -= options.iterations ? seat->iterations_before : 0;
    json_t *job = json_pack("{ss sO so so}", "backend", request->backend->name, "device",
                            json_array_get(request->devices, seat->worker.device), "workload",
                            workload_to_json(request->workload), "options",
                            run_options_to_json(&options));
    int fd = memfd_create("soak-job", MFD_CLOEXEC);
    if (fd >= 0 && !json_write_line(fd, job)) {
        close(fd);
        fd = -1;
    }
    json_decref(job);
    return fd;
}

static bool start_process(struct supervisor *supervisor, struct seat *seat, int flight_fd,
                          struct error *error)
{
    const struct run_request *request = supervisor->request;
    struct words environment = {0};
    devices_add_environment(&environment, json_array_get(request->devices, seat->worker.device));
    for (const char *const *each = request->environment; each && *each; each++)
        words_add(&environment, *each);

    int job = write_job(supervisor, seat);
    int messages = line_reader_open(&seat->messages);
    int output = line_reader_open(&seat->output);
    struct child_spec spec = {
        .argv = (const char *const[]){"soak", "worker", NULL},
        .is_self = true,
        .environment = environment.items,
        .fds = {0, output, output, flight_fd, messages, job},
    };
    bool started = job >= 0 && messages >= 0 && output >= 0
                       ? child_start(&seat->child, &spec, error)
                       : error_set(error, STATUS_ERROR, "cannot start a worker: %s", strerror(errno));
    close(job);
    close(messages);
    close(output);
    words_free(&environment);
    return started;
}

bool seat_start(struct supervisor *supervisor, struct seat *seat, struct error *error)
{
    int flight_fd;
    if (!(seat->flight = flight_create(&flight_fd, error)))
        return false;
    bool started = start_process(supervisor, seat, flight_fd, error);
    close(flight_fd);
    if (!started)
        return false;
    seat->state = SEAT_STARTING;
    seat->worker.id = json_array_size(supervisor->workers);
    seat->worker.pid = seat->child.pid;
    seat->summary = json_pack("{si si si sI}", "id", (int)seat->worker.id, "device",
                              (int)seat->worker.device, "pid", (int)seat->child.pid,
                              "first_iteration", (json_int_t)seat->iterations_before + 1);
    json_array_append_new(supervisor->workers, seat->summary);
    return true;
}

static void take_ready(struct supervisor *supervisor, struct seat *seat, const json_t *message)
{
    struct error error;
    seat->state = SEAT_READY;
    seat->monitored = true;
    seat->worker.peers = json_object_get(message, "peers");
    sampling_begin(supervisor, seat);
    if (!monitors_worker_ready(supervisor->monitors, &seat->worker, &error))
        supervisor_fail(supervisor, &error);
    seat->worker.peers = NULL;
}

static void take_message(struct supervisor *supervisor, struct seat *seat, json_t *message)
{
    json_t *value = json_object_get(message, "value");
    const char *key = json_get_text(message, "key");
    if (json_text_is(message, "type", "ready") && seat->state == SEAT_STARTING)
        take_ready(supervisor, seat, message);
    else if (json_text_is(message, "type", "failure") && !seat->failure)
        seat->failure = json_incref(message);
    else if (json_text_is(message, "type", "evidence") && seat->monitored)
        sampling_attach_evidence(supervisor, seat, json_incref(value));
    else if (json_text_is(message, "type", "item"))
        journal_item(supervisor->journal, key, json_incref(value));
    /* What one worker says of a device, the others would only repeat. */
    else if (json_text_is(message, "type", "fact") && seat->worker.id < supervisor->seat_count)
        journal_fact(supervisor->journal, key, json_incref(value));
}

void seat_listen(struct supervisor *supervisor, struct seat *seat)
{
    const char *line;
    for (int n = 0; n < OUTPUT_LINES_AT_ONCE && (line = line_reader_next(&seat->output)); n++) {
        json_array_append_new(supervisor->driver_output,
                              json_textf("%.*s", OUTPUT_LINE_LENGTH, line));
        if (json_array_size(supervisor->driver_output) > OUTPUT_LINES)
            json_array_remove(supervisor->driver_output, 0);
    }
    while ((line = line_reader_next(&seat->messages))) {
        json_t *message = *line ? json_loads(line, 0, NULL) : NULL;
        if (message)
            take_message(supervisor, seat, message);
        json_decref(message);
    }
    if (seat->state == SEAT_RUNNING)
        sampling_read_checkpoints(supervisor, seat);
}

void seat_let_run(struct supervisor *supervisor, struct seat *seat)
{
    if (!supervisor->loop_began)
        supervisor->loop_began = clock_seconds();
    seat->state = SEAT_RUNNING;
    seat->checkpoints_read = 1;
    seat->last_checkpoint = sampling_seat_moment(supervisor, seat);
    flight_mark_sampled(seat->flight, 1);
}

uint64_t seat_completed(const struct supervisor *supervisor, const struct seat *seat)
{
    uint64_t least = seat->flight ? UINT64_MAX : 0;
    for (size_t i = 0; seat->flight && i < supervisor->lane_count; i++) {
        uint64_t verified = FLIGHT_LOAD(seat->flight->lanes[i].verified);
        least = verified < least ? verified : least;
    }
    return seat->iterations_before + least;
}

void seat_vacate(struct supervisor *supervisor, struct seat *seat)
{
    if (!child_end(&seat->child, 0))
        journal_note(supervisor->journal,
                     "The worker (pid %d) could not be killed: it is stuck inside the kernel.",
                     (int)seat->child.pid);
    seat_listen(supervisor, seat);
    if (!FLIGHT_LOAD(seat->flight->loop_ended_ns))
        FLIGHT_STORE(seat->flight->loop_ended_ns, clock_ns());
    seat->state = SEAT_EMPTY;
    if (seat->monitored)
        monitors_worker_ended(supervisor->monitors, &seat->worker,
                              sampling_seat_moment(supervisor, seat));
}

void seat_free(struct seat *seat)
{
    line_reader_close(&seat->messages);
    line_reader_close(&seat->output);
    if (seat->flight)
        flight_detach(seat->flight);
    json_decref(seat->failure);
}
