/* Reads a process's trace. No index or string in it is trusted. */
#include "engine/stacks.h"
#include "engine/symbols.h"
#include "engine/watch/watcher.h"

#include <string.h>

/* A site has stopped if it has not gained for this share of the span, and so many of its gaps. */
#define LEAST_PAUSE 0.1
#define PAUSE_OVER_GAP 4.0

enum { LEAST_GROWTH = 2, SITES_OUTDATED_FACTOR = 3 };
enum {
    OUTER_LOOP_FACTOR = 3
}; /* a marker that came so many times as often goes on in another loop */

const char *trace_call_name(const void *trace, unsigned call)
{
    const char *name = ((const struct trace *)trace)->call_names[call % TRACE_CALLS];
    return memchr(name, 0, TRACE_NAME) ? name : "";
}

static struct frame_list stack_of(const struct trace *trace, const uintptr_t *addresses)
{
    struct frame_list frames = {0};
    for (size_t i = 0; i < TRACE_FRAMES && addresses[i]; i++) {
        struct trace_library found = {0};
        for (size_t n = 0; n < trace->library_count && n < TRACE_LIBRARIES; n++)
            if (addresses[i] > trace->libraries[n].begin && addresses[i] <= trace->libraries[n].end)
                found = trace->libraries[n];
        found.path[sizeof found.path - 1] = found.build_id[sizeof found.build_id - 1] = '\0';
        symbols_add_frames(&frames, (struct code_place){found.path, found.build_id,
                                                        addresses[i] - found.bias, true});
    }
    return frames;
}

static int by_rate(const void *a, const void *b)
{
    double left = ((const struct leak_site *)a)->per_iteration,
           right = ((const struct leak_site *)b)->per_iteration;
    return (left < right) - (left > right);
}

/* In the order of how much they look like a leak. */
enum gain_kind { NO_GAIN, ONCE_OR_OVER, GOES_ON };

/* A site that takes and releases objects in batches sets no new records. */
static enum gain_kind kind_of_gain(const struct trace_gain *gain, const struct trace_span *span)
{
    double growth = (double)(gain->sampled.live - gain->long_ago.live);
    if (growth < LEAST_GROWTH || gain->sampled.peak - gain->long_ago.peak < LEAST_GROWTH)
        return NO_GAIN;
    double rises = (double)(gain->sampled.rises - gain->long_ago.rises);
    double length = (double)span->to - (double)span->from;
    double pause = (double)span->to - (double)gain->sampled.rose_at;
    bool is_over = pause > length * fmax(LEAST_PAUSE, PAUSE_OVER_GAP / rises);
    return rises <= 1 || is_over ? ONCE_OR_OVER : GOES_ON;
}

/* The sites that have gained objects since the phase was at most half as long. Beside one that goes
 * on gaining, a cache that has filled or a batch made once is not the leak. */
static struct leak_site_list unreleased_sites(const struct live_phase *phase,
                                              const struct trace *trace)
{
    struct leak_site_list sites = {0};
    size_t slot = phase->first.phase % TRACE_PHASES;
    double span = (double)trace->spans[slot].to - (double)trace->spans[slot].from;
    enum gain_kind wanted = ONCE_OR_OVER;
    for (size_t i = 0; i < trace->site_count && i < TRACE_SITES; i++)
        if (kind_of_gain(&trace->sites[i].gains[slot], &trace->spans[slot]) == GOES_ON)
            wanted = GOES_ON;
    for (size_t i = 0; span > 0 && i < trace->site_count && i < TRACE_SITES; i++) {
        const struct trace_site *traced = &trace->sites[i];
        struct trace_gain gain = traced->gains[slot];
        int64_t growth = gain.sampled.live - gain.long_ago.live;
        if (kind_of_gain(&gain, &trace->spans[slot]) != wanted)
            continue;
        struct leak_site site = leak_site_new();
        text_set(&site.call, trace_call_name(trace, traced->call));
        TEXT_FROM_TRACE(&site.type, traced->type);
        site.live = (double)gain.sampled.live;
        site.per_iteration = (double)growth / span;
        site.stack = stack_of(trace, traced->frames);
        stacks_add_script(&site, &traced->script);
        double each = round((gain.sampled.bytes - gain.long_ago.bytes) / (double)growth);
        site.bytes_each = each > 0 ? each : NAN;
        LIST_ADD(sites, site);
    }
    symbols_close_files();
    if (sites.count)
        qsort(sites.items, sites.count, sizeof *sites.items, by_rate);
    while (sites.count > SITES_REPORTED)
        leak_site_free(&sites.items[--sites.count]);
    return sites;
}

void evidence_update_sites(struct live_phase *phase, const struct trace *trace)
{
    if (trace->spans[phase->first.phase % TRACE_PHASES].phase == phase->first.phase) {
        leak_site_list_free(&phase->seen.unreleased);
        phase->seen.unreleased = unreleased_sites(phase, trace);
    }
    uint32_t version = trace->heap_sites.version;
    const char *names[TRACE_CALLS];
    for (unsigned i = 0; i < TRACE_CALLS; i++)
        names[i] = trace_call_name(trace, i);
    /* One report may lack sites by chance, but those of the warm-up must not stay for good. */
    uint64_t reached = phase->latest.iteration - phase->first.iteration;
    if (version != phase->sites_version && trace->heap_sites_phase == phase->first.phase &&
        (trace->heap_sites.count || reached >= SITES_OUTDATED_FACTOR * phase->sites_reached) &&
        stacks_heap_sites(&trace->heap_sites, names, TRACE_CALLS, &phase->seen.heap_sites)) {
        phase->sites_version = version;
        phase->sites_reached = reached;
    }
}

static bool is_made_late(const struct live_phase *phase, const struct trace_signature *signature)
{
    return signature->count > 1 &&
           signature->latest_call > phase->first.calls / 2 + phase->latest.calls / 2 &&
           signature->first_iteration < phase->latest.iteration;
}

/* What follows a loop that fills a pool, or uploads data, may be too short to be a phase. */
static void review_signatures(struct live_phase *phase, const struct trace *trace)
{
    struct watched_phase *seen = &phase->seen;
    const struct trace_signature *marker = trace_signature(trace, phase->first.marker);
    bool may_fill = seen->calls_per_iteration < 2 && !marker->flags && seen->unreleased.count;
    seen->keeps_building = seen->launches_follow = false;
    seen->was_left = trace->phase != phase->first.phase;
    for (size_t i = 0; i < TRACE_SIGNATURES; i++) {
        const struct trace_signature *each = &trace->signatures[i];
        seen->keeps_building |= each->flags & CALL_BUILDS && is_made_late(phase, each);
        if (!each->count || each->serial <= marker->serial)
            continue;
        seen->launches_follow |= !seen->launches && each->flags & CALL_LAUNCHES &&
                                 (double)each->first_iteration >= seen->completed;
        seen->was_left |= may_fill || seen->launches_follow;
    }
}

static void set_taken(struct taken *taken, const struct live_phase *phase, enum side side)
{
    const int64_t *now = phase->latest.usage[side], *before = phase->long_ago.usage[side];
    taken->bytes = (double)(now[USAGE_BYTES] - before[USAGE_BYTES]);
    taken->mappings = (double)(now[USAGE_MAPPINGS] - before[USAGE_MAPPINGS]);
    taken->threads = (double)(now[USAGE_THREADS] - before[USAGE_THREADS]);
}

void evidence_update(struct live_phase *phase, const struct trace *trace)
{
    struct watched_phase *seen = &phase->seen;
    double marks = (double)trace_signature(trace, phase->first.marker)->count;
    if (phase->has_ended) {
        seen->was_inner = seen->was_left && marks > OUTER_LOOP_FACTOR * seen->completed;
        return;
    }
    seen->completed = trace->phase == phase->first.phase ? marks : (double)phase->latest.iteration;
    seen->iterations = (double)(phase->latest.iteration - phase->first.iteration);
    seen->seconds = (double)(phase->latest.ns - phase->first.ns) / 1e9;
    seen->calls_per_iteration = round(phase->latest.period);
    /* No one kernel need come in most iterations, as when a model generates text. */
    seen->launches |= phase->latest.launches - phase->first.launches >
                      phase->latest.iteration - phase->first.iteration;
    seen->has_waited = phase->latest.has_waited;
    seen->libraries_gained = (double)phase->latest.libraries - (double)phase->first.libraries;
    /* An allocator that we do not count maps for whoever happens to exhaust it. */
    if (trace->counts_heap) {
        seen->taken_since = (double)phase->long_ago.iteration;
        set_taken(&seen->taken_by_program, phase, SIDE_PROGRAM);
        set_taken(&seen->taken_by_driver, phase, SIDE_DRIVER);
    }
    review_signatures(phase, trace);
}

/* A call may be too rare to be among the latest, from which the loop is captured. */
struct text_list evidence_rare_calls(const struct live_phase *phase, const struct trace *trace)
{
    struct text_list names = {0};
    for (size_t i = 0; i < TRACE_SIGNATURES; i++) {
        const struct trace_signature *each = &trace->signatures[i];
        if (is_made_late(phase, each) && (double)each->count < phase->seen.iterations / 2)
            texts_addf(&names, "%s", trace_call_name(trace, each->call));
    }
    return names;
}

void evidence_at_exit(struct holdings *held, const struct trace *trace)
{
    held->heap = trace->at_exit.heap;
    held->rss_anon = trace->at_exit.rss_anon;
    held->memory_files = trace->at_exit.memory_files;
    held->fds = trace->at_exit.fds;
    held->newly_mapped = trace->at_exit.newly_mapped;
    held->objects = 0;
    for (size_t i = 0; i < trace->site_count && i < TRACE_SITES; i++)
        held->objects += (double)trace->sites[i].held.live;
}

#define JSON_FROM_TRACE(field) json_textf("%.*s", (int)sizeof(field), (field))

json_t *evidence_libraries(const struct trace *trace)
{
    json_t *libraries = json_array();
    for (size_t i = 1; i < trace->library_count && i < TRACE_LIBRARIES; i++) {
        const struct trace_library *library = &trace->libraries[i];
        if (memchr(library->path, '/', sizeof library->path))
            json_array_append_new(libraries,
                                  json_pack("{so so}", "path", JSON_FROM_TRACE(library->path),
                                            "build_id", JSON_FROM_TRACE(library->build_id)));
    }
    return libraries;
}

json_t *evidence_device(const struct trace *trace)
{
    const struct trace_device *about = &trace->device;
#define MEMBER(name) #name, JSON_FROM_TRACE(about->name)
    return json_pack("{so so so so so so so sI so* so*}", MEMBER(name), MEMBER(type),
                     MEMBER(vendor), MEMBER(platform), MEMBER(driver_version), MEMBER(api_version),
                     MEMBER(library), "memory", (json_int_t)about->memory, "uuid",
                     *about->uuid ? JSON_FROM_TRACE(about->uuid) : NULL, "pci",
                     *about->pci ? JSON_FROM_TRACE(about->pci) : NULL);
}
