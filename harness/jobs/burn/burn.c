#include "jobs/burn/burn.h"

#include "core/base/files.h"
#include "core/base/units.h"
#include "jobs/suite/selection.h"
#include "kernels/burn/layout.h"
#include "kernels/descriptors.h"
#include "monitors/monitor.h"
#include "monitors/system/headroom.h"

#include <unistd.h>

/* Shares of the free memory. */
#define USUAL_SHARE 0.98
#define HOST_SHARE 0.25 /* of a device that has the host's memory, at most HOST_BYTES */
#define HOST_BYTES (1 * GIB)
#define FREE_IF_UNKNOWN 0.97    /* of the total */
#define ALIKE_SIZES 0.02        /* devices whose sizes differ by less run together */
#define CONTEXT_BYTES (5 * MIB) /* for each multiprocessor: an H100's context takes 0.5 GiB */
#define LEAST_CONTEXT_BYTES (256 * MIB)
#define KEPT_SHARE (1.0 / 32)
#define SECONDS_PER_LOAD 3.0
#define PEER_LOAD "burn-peer-link"

enum { LEAST_LOADS = 2, LEAST_BLOCKS = 2, USUAL_UNITS = 128 };

/* The most telling first: a short burn runs only so many. */
static const struct load {
    const char *name, *kernel;
    int depth, products; /* on a GPU, for iterations of about a tenth of a second on an H100 */
} loads[] = {
    {"burn-memory", NULL, 0, 0},          {"burn-bf16", "burn_bf16", 16384, 32},
    {"burn-fp32", "burn_fp32", 4096, 8},  {"burn-link", NULL, 0, 0},
    {"burn-transfer", NULL, 0, 0},        {PEER_LOAD, NULL, 0, 0},
    {"burn-fp64", "burn_fp64", 4096, 8},  {"burn-fp8", "burn_fp8", 16384, 48},
    {"burn-tf32", "burn_tf32", 8192, 32}, {"burn-fp16", "burn_fp16", 16384, 32},
};

bool burn_memory_parse(const char *text, struct burn_memory *memory, struct error *error)
{
    char *end;
    double percent = strtod(text, &end);
    if (strcmp(end, "%") != 0)
        return (parse_size(text, &memory->bytes, error) &&
                (memory->bytes >= MIB ||
                 error_set(error, STATUS_USAGE, "it must be at least 1M"))) ||
               error_prefix(error, "--memory");
    memory->share = percent / 100;
    return (percent > 0 && percent <= 100) ||
           error_set(error, STATUS_USAGE, "--memory: a share is above 0%% and at most 100%%");
}

static bool has_host_memory(const json_t *device)
{
    return json_text_is(device, "type", "cpu") || json_get_flag(device, "shares_host_memory");
}

static double units_of(const json_t *device)
{
    return json_get_number(device, "compute_units") > 0 ? json_get_number(device, "compute_units")
                                                        : USUAL_UNITS;
}

/* What is left once our own context is there. */
static double free_memory(const json_t *device, size_t device_count)
{
    double total = json_get_number(device, "memory");
    if (has_host_memory(device)) {
        char meminfo[4096];
        struct cgroups cgroups;
        file_peek(meminfo, sizeof meminfo, "/proc/meminfo");
        cgroups_find(&cgroups, getpid());
        double left = fmin(headroom_ram(meminfo).left, headroom_cgroup_memory(&cgroups).left);
        cgroups_free(&cgroups);
        return fmin(total, left / (double)device_count);
    }
    double measured = monitor_free_memory(device);
    double bytes = is_known(measured) ? measured : FREE_IF_UNKNOWN * total;
    return bytes - fmin(fmax(LEAST_CONTEXT_BYTES, CONTEXT_BYTES * units_of(device)), bytes / 4);
}

/* The size of each of the four buffers, or NAN. */
static double part_bytes(const json_t *device, size_t device_count, struct burn_memory memory,
                         struct error *error)
{
    if (!is_known(json_get_number(device, "memory")))
        return LEAST_BLOCKS * MEMORY_BLOCK_BYTES; /* the null device */
    double available = free_memory(device, device_count);
    double most = fmin(available, MEMORY_PARTS * json_get_number(device, "max_allocation"));
    double wanted = memory.bytes              ? (double)memory.bytes
                    : memory.share > 0        ? memory.share * available
                    : has_host_memory(device) ? fmin(fmin(HOST_SHARE * available, HOST_BYTES), most)
                                              : USUAL_SHARE * available;
    double blocks = wanted / MEMORY_PARTS / MEMORY_BLOCK_BYTES;
    if (wanted <= most && blocks >= LEAST_BLOCKS)
        return (memory.bytes ? ceil(blocks) : floor(blocks)) * MEMORY_BLOCK_BYTES;
    if (wanted <= most && memory.share > 0) {
        error_format(error, STATUS_USAGE, "--memory: that share is only %s, too little to test",
                     format_bytes(wanted).text);
        return NAN;
    }
    error_format(error, STATUS_ERROR, "%s has room for %s, and the burn was to test %s",
                 json_get_text(device, "name"), format_bytes(most).text, format_bytes(wanted).text);
    error_format_remedy(error, "Free the device, or give a smaller --memory.");
    return NAN;
}

/* The tiles fill every multiprocessor a whole number of times. */
static char *product_settings(const struct load *load, const json_t *device)
{
    char *kernel = device_capability(device)
                       ? kernel_variant_for(load->kernel, device_capability(device))
                       : NULL;
    double units = 2 * ceil(units_of(device) / 2);
    bool is_large = json_get_number(device, "memory") >= 4 * GIB && !has_host_memory(device);
    char *settings = is_large ? xasprintf("rows=%.0f columns=4096 depth=%d products=%d period=127",
                                          TILE_ROWS * units, load->depth, load->products)
                              : xasprintf("rows=%.0f columns=512 depth=512", TILE_ROWS * units);
    char *all = kernel ? xasprintf("%s kernel=%s", settings, kernel) : xstrdup(settings);
    free(settings);
    free(kernel);
    return all;
}

static char *memory_settings(double part)
{
    return xasprintf("part=%.0f kept=%.0f", part,
                     ceil(KEPT_SHARE * part / MEMORY_BLOCK_BYTES) * MEMORY_BLOCK_BYTES);
}

/* Assignments between blanks. `parts` has each device's size of buffer. */
static char *settings_for(const struct load *load, const json_t *devices, size_t index,
                          const double *parts)
{
    const json_t *device = json_array_get(devices, index);
    if (load->kernel)
        return product_settings(load, device);
    if (strstr(load->name, "link"))
        return xstrdup(json_get_number(device, "memory") >= 4 * GIB ? "part=128M" : "part=4M");
    if (text_is(load->name, "burn-transfer"))
        return xstrdup(has_host_memory(device) ? "size=16M" : "size=64M");
    double part = parts[index];
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (parts[i] < part && parts[i] > (1 - ALIKE_SIZES) * parts[index])
            part = parts[i];
    return memory_settings(part);
}

static void apply_settings(json_t *member, const char *settings)
{
    struct error error;
    struct workload workload;
    if (!workload_from_json(&workload, json_object_get(member, "workload"), &error))
        return;
    char *copy = xstrdup(settings);
    for (char *rest = copy, *assignment; (assignment = strsep(&rest, " "));)
        workload_set(&workload, assignment, &error);
    free(copy);
    json_object_set_new(member, "workload", workload_to_json(&workload));
    if (workload_parameter(&workload, "kept"))
        json_set_number(member, "tested_bytes",
                        MEMORY_PARTS * strtod(workload_parameter(&workload, "part")->value, NULL));
    workload_free(&workload);
}

/* Returns the members that take its place: one for each different set of values. */
static json_t *fit_member(const json_t *member, const struct load *load, const json_t *devices,
                          const double *parts)
{
    json_t *by_settings = json_object(), *fitted = json_array();
    size_t at;
    json_t *index;
    json_array_foreach (json_object_get(member, "devices"), at, index) {
        char *settings = settings_for(load, devices, (size_t)json_integer_value(index), parts);
        if (!json_object_get(by_settings, settings)) {
            json_t *copy = json_deep_copy(member);
            json_object_del(copy, "devices");
            apply_settings(copy, settings);
            if (json_array_size(fitted))
                json_object_set_new(copy, "name",
                                    json_textf("%s-%zu", load->name, json_array_size(fitted) + 1));
            json_object_set(by_settings, settings, copy);
            json_array_append_new(fitted, copy);
        }
        json_append(json_object_get(by_settings, settings), "devices", json_incref(index));
        free(settings);
    }
    json_decref(by_settings);
    return fitted;
}

static json_t *take_member(json_t *members, const char *name)
{
    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *member = json_array_get(members, i);
        if (!json_text_is(member, "name", name) || !member_has_tag(member, BURN_TAG) ||
            json_get_flag(member, "tuned"))
            continue;
        json_incref(member);
        json_array_remove(members, i);
        return member;
    }
    return NULL;
}

static const char *reason_to_skip(const struct load *load, const json_t *devices, double room)
{
    if (text_is(load->name, PEER_LOAD) &&
        json_get_count(json_array_get(devices, 0), "visible_gpus") > json_array_size(devices))
        return "it would use a GPU that was not chosen";
    return room < 1 ? "the duration leaves no time for it" : NULL;
}

bool burn_fit(json_t *members, const json_t *devices, struct burn_memory memory, double duration,
              struct error *error)
{
    size_t count = json_array_size(devices), others = 0;
    bool tests_memory = false, fits = true;
    for (size_t i = 0; i < json_array_size(members); i++) {
        tests_memory |= json_text_is(json_array_get(members, i), "name", loads[0].name);
        others += !member_has_tag(json_array_get(members, i), BURN_TAG);
    }
    double *parts = xcalloc(count, sizeof *parts);
    for (size_t i = 0; tests_memory && fits && i < count; i++)
        fits = is_known(parts[i] = part_bytes(json_array_get(devices, i), count, memory, error));
    double room = fmax(LEAST_LOADS, duration / SECONDS_PER_LOAD - (double)others);
    for (const struct load *load = loads; fits && load < loads + COUNT_OF(loads); load++) {
        json_t *member = take_member(members, load->name);
        bool can_run = json_array_size(json_object_get(member, "devices"));
        const char *skipped = can_run ? reason_to_skip(load, devices, room) : NULL;
        if (skipped) {
            json_object_set_new(member, "devices", json_array());
            json_set_text(member, "skipped", skipped);
        }
        if (can_run && !skipped) {
            room--;
            json_t *fitted = fit_member(member, load, devices, parts);
            json_array_extend(members, fitted);
            json_decref(fitted);
        } else if (member) {
            json_array_append(members, member);
        }
        json_decref(member);
    }
    free(parts);
    return fits;
}
