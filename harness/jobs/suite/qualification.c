/* Keeps every device under verified load for the whole duration, whatever is found on the way. */
#include "jobs/suite/qualification.h"

#include "core/base/json.h"
#include "core/base/units.h"
#include "jobs/suite/turn.h"

#include <math.h>
#include <unistd.h>

#define SHORTEST_LOAD_SECONDS 0.5
/* Past the duration, so that a slow start costs no load its turn. */
#define START_GRACE_SECONDS 3.5

/* A workload that dies at once, again and again, has said all that it can. */
enum { MOST_REPEATS = 20, RESTARTS_PER_DEVICE = 10 };

/* Each worker holds two such buffers on its device and two on the host. A short qualification
 * takes smaller ones, or it would have too few iterations for a verdict. */
static double pattern_bytes(const json_t *devices, double duration)
{
    double host = (double)sysconf(_SC_PHYS_PAGES) * getpagesize();
    double bytes = fmin(fmin(duration, 4096) * MIB, host / 16 / (double)json_array_size(devices));
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        bytes = fmin(bytes, fmin(json_get_number(device, "memory") / 3,
                                 json_get_number(device, "max_allocation")));
    }
    return fmax(floor(bytes / MIB), 4) * MIB;
}

static void tune(json_t *member, const char *first, const char *second)
{
    struct error error;
    struct workload workload;
    if (json_get_flag(member, "tuned") ||
        !workload_from_json(&workload, json_object_get(member, "workload"), &error))
        return;
    if (workload_set(&workload, first, &error) && workload_set(&workload, second, &error))
        json_object_set_new(member, "workload", workload_to_json(&workload));
    workload_free(&workload);
}

void qualification_tune(json_t *members, const json_t *devices, double duration)
{
    if (json_text_is(json_array_get(devices, 0), "type", "cpu"))
        return; /* the defaults fill its cores */
    char size[32];
    snprintf(size, sizeof size, "size=%.0f", pattern_bytes(devices, duration));
    size_t index;
    json_t *member;
    json_array_foreach (members, index, member) {
        const json_t *workload = json_object_get(member, "workload");
        if (json_text_is(workload, "origin", "compute" WORKLOAD_EXTENSION))
            tune(member, "size=16M", "rounds=16384");
        else if (json_text_is(workload, "origin", "memory-pattern" WORKLOAD_EXTENSION))
            tune(member, size, "passes=256");
    }
}

static bool is_waiting(const struct runner *runner, const json_t *member)
{
    return member_can_run(member) && !json_get_count(member, "runs") &&
           !json_object_get(runner->suite->digests, json_get_text(member, "name"));
}

/* Every run stays: each further one of a workload is a member of its own, NAME@2 and so on. */
static bool add_repeats(struct runner *runner, size_t repeat)
{
    json_t *members = suite_members(runner->suite);
    size_t count = json_array_size(members);
    for (size_t i = 0; i < count; i++) {
        json_t *member = json_array_get(members, i);
        const char *name = json_get_text(member, "name");
        if (!member_can_run(member) || json_object_get(member, "repeats") ||
            json_text_is(runner_result(runner, member), "verdict", "error"))
            continue;
        json_t *copy = json_copy(member);
        json_object_del(copy, "runs");
        json_set_text(copy, "repeats", name);
        json_object_set_new(copy, "name", json_textf("%s@%zu", name, repeat));
        json_set_count(copy, "repeat", repeat);
        json_array_append_new(members, copy);
    }
    return json_array_size(members) > count;
}

static void run_waiting(struct runner *runner)
{
    json_t *members = suite_members(runner->suite);
    for (size_t i = 0; i < json_array_size(members) && runner_may_go_on(runner); i++) {
        double waiting = 0;
        for (size_t later = i; later < json_array_size(members); later++)
            waiting += is_waiting(runner, json_array_get(members, later));
        if (!is_waiting(runner, json_array_get(members, i)))
            continue;
        double seconds =
            fmax(runner_seconds_left(runner) / waiting - (waiting > 1 ? runner->overhead : 0),
                 SHORTEST_LOAD_SECONDS);
        runner_take_turn(runner, json_array_get(members, i),
                         (struct turn){INFINITY, INFINITY, seconds, .is_fixed = true});
    }
}

void schedule_for_load(struct runner *runner)
{
    json_t *members = suite_members(runner->suite);
    size_t repeat = json_get_count(json_array_get(members, json_array_size(members) - 1), "repeat");
    repeat = repeat ? repeat : 1;
    /* One device's death must not take the load off the others. */
    size_t devices = json_array_size(json_object_get(runner->suite->state, "devices"));
    if (devices > 1 && !runner->options.restarts)
        runner->options.restarts = RESTARTS_PER_DEVICE * devices;
    runner->grace = START_GRACE_SECONDS;
    run_waiting(runner);
    runner->grace = 0;
    while (runner_may_go_on(runner) && runner_seconds_left(runner) > 1 + runner->duration / 100 &&
           repeat < MOST_REPEATS && add_repeats(runner, ++repeat))
        run_waiting(runner);
    for (size_t i = json_array_size(members); i-- > 0;)
        if (json_object_get(json_array_get(members, i), "repeats") &&
            is_waiting(runner, json_array_get(members, i)))
            json_array_remove(members, i);
}

static void add_to(json_t *object, const char *key, double amount)
{
    json_set_number(object, key, json_number_value(json_object_get(object, key)) + amount);
}

static void add_reading(json_t *load, const json_t *reading, double seconds)
{
    const char *metric = json_get_text(reading, "metric");
    if (!json_object_get(load, metric))
        json_object_set_new(load, metric, json_object());
    json_t *sums = json_object_get(load, metric);
    double before = json_number_value(json_object_get(sums, "seconds"));
    double mean = json_number_value(json_object_get(sums, "mean"));
    json_set_number(sums, "mean",
                    (mean * before + json_get_number(reading, "mean") * seconds) /
                        (before + seconds));
    json_set_number(sums, "peak",
                    fmax(json_get_number(sums, "peak"), json_get_number(reading, "peak")));
    add_to(sums, "seconds", seconds);
}

static json_t *load_of_device(json_t *loads, const json_t *member, const json_t *about)
{
    const json_t *index =
        json_array_get(json_object_get(member, "devices"), json_get_count(about, "device"));
    return json_array_get(loads, (size_t)json_integer_value(index));
}

static void add_run(json_t *loads, const json_t *member, const json_t *digest)
{
    size_t index;
    const json_t *each;
    json_array_foreach (json_object_get(digest, "workers"), index, each) {
        json_t *load = load_of_device(loads, member, each);
        double first = fmax(1, json_get_number(each, "first_iteration"));
        double done = fmax(0, json_get_number(each, "completed") - first + 1);
        double rate = json_get_number(each, "per_second");
        add_to(load, "iterations", done);
        add_to(load, "loaded_seconds", rate > 0 ? done / rate : 0);
    }
    double seconds = json_get_number(json_object_get(digest, "iterations"), "seconds");
    json_array_foreach (json_object_get(digest, "load"), index, each)
        if (seconds > 0 && load_of_device(loads, member, each) &&
            metric_named(json_get_text(each, "metric"))->unit < UNIT_FLOPS)
            add_reading(load_of_device(loads, member, each), each, seconds);
}

json_t *qualification_load(const struct suite *suite)
{
    json_t *loads = json_array();
    size_t index;
    json_t *each;
    json_array_foreach (json_object_get(suite->state, "devices"), index, each)
        json_array_append_new(loads, json_pack("{si ss si si}", "device", (int)index, "name",
                                               json_get_text(each, "name"), "iterations", 0,
                                               "loaded_seconds", 0));
    json_array_foreach (suite_members(suite), index, each)
        add_run(loads, each, json_object_get(suite->digests, json_get_text(each, "name")));
    double procs = fmax(1, json_get_number(json_object_get(suite->state, "options"), "procs"));
    double total = json_get_number(suite->state, "seconds");
    json_array_foreach (loads, index, each) {
        double seconds = json_get_number(each, "loaded_seconds") / procs;
        json_set_number(each, "loaded_seconds", seconds);
        json_set_number(each, "loaded_share", total > 0 ? fmin(1, seconds / total) : 0);
    }
    return loads;
}
