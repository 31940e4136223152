/* Publishes the heap and the live objects as iterations end, and the sites of a heap that grows. */
#include "inject/heap/heap.h"
#include "inject/heap/site_report.h"
#include "inject/heap/work_clock.h"
#include "inject/tracer/internal.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CHEAP_PERIOD_SECONDS 0.04
#define LONGEST_PERIOD_SECONDS 5.0
#define LIBC_FREE_SECONDS 50e-6 /* a reading that takes longer gets a share of the time */
#define LIBC_TIME_SHARE 0.003
#define TOOL_BYTES 4096.0
#define TOOL_BYTES_PER_CALL 0.004

enum { FIRST_REPORT_ITERATION = 50, LOOKS_PER_SAMPLE = 16 };

static struct sampler {
    uint32_t phase;
    uint64_t first_iteration, first_ns;
    double libc_due;                 /* on the clock of work */
    double report_due, doubling_due; /* in iterations of this phase */
    uint64_t doubled_at, look_stride;
    double heap_floor;
    struct trace_sample look;
} sampler;

static _Atomic uintptr_t tool_code;

/* Not so if the program brings its own allocator, or has dropped LD_PRELOAD. */
static bool is_malloc_ours(void)
{
    enum { PROBE = 64 * 1024, TRIES = 3 }; /* another thread may free as much meanwhile */
    void *program = dlopen(NULL, RTLD_LAZY);
    void *(*allocate)(size_t) = (void *(*)(size_t))dlsym(program, "malloc");
    void (*release)(void *) = (void (*)(void *))dlsym(program, "free");
    bool is_counted = false;
    for (int n = 0; allocate && release && !is_counted && n < TRIES; n++) {
        double before = heap_live_bytes();
        void *block = allocate(PROBE);
        is_counted = heap_live_bytes() - before >= PROBE;
        release(block);
    }
    return is_counted;
}

void samples_start(struct trace *trace)
{
    sampler = (struct sampler){0};
    trace->counts_heap = is_malloc_ours();
    libraries_publish(trace);
    sites_start(python_is_present() ? python_find_place : NULL);
    site_report_prepare(&trace->heap_sites);
}

static int publish_library(struct dl_phdr_info *info, size_t size, void *opaque)
{
    (void)size;
    struct trace *trace = opaque;
    uint32_t count = trace->library_count;
    for (uint32_t i = 0; i < count; i++)
        if (trace->libraries[i].bias == info->dlpi_addr)
            return 0;
    if (count == TRACE_LIBRARIES)
        return 1;
    struct trace_library *library = &trace->libraries[count];
    *library = (struct trace_library){.bias = info->dlpi_addr, .begin = UINTPTR_MAX};
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        if (part->p_type != PT_LOAD)
            continue;
        uintptr_t begin = info->dlpi_addr + part->p_vaddr;
        library->begin = begin < library->begin ? begin : library->begin;
        library->end = begin + part->p_memsz;
    }
    library_build_id(info, library->build_id);
    if (*info->dlpi_name ||
        readlink("/proc/thread-self/exe", library->path, sizeof library->path - 1) < 0)
        snprintf(library->path, sizeof library->path, "%s", info->dlpi_name);
    trace->library_count = count + 1;
    return 0;
}

void libraries_publish(struct trace *trace)
{
    dl_iterate_phdr(publish_library, trace);
    for (uint32_t i = 0; tool_code && !trace->tool && i < trace->library_count; i++) {
        const struct trace_library *library = &trace->libraries[i];
        if (tool_code >= library->begin && tool_code < library->end) {
            heap_count_apart(library->begin, library->end);
            trace->tool = i + 1;
        }
    }
}

static int count_libraries(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_adds - info->dlpi_subs;
    return 1;
}

void tracer_set_tool(const void *code)
{
    tool_code = (uintptr_t)code;
}

/* A tracing library keeps a few bytes now and then. Only so much is taken off that no leak of note
 * could hide, should another library free what it allocates. */
static double heap_without_tool(const struct trace *trace)
{
    double most = TOOL_BYTES + (double)trace->calls * TOOL_BYTES_PER_CALL;
    return heap_live_bytes() - fmin(fmax(heap_apart_bytes(), -TOOL_BYTES), most);
}

static bool publish_heap_sites(struct trace *trace)
{
    trace->heap_sites_phase = sampler.phase;
    return site_report_publish(&trace->heap_sites, (struct code_range){0});
}

static struct libc_heap libc_heap_if_due(const struct trace *trace)
{
    if (!trace->counts_heap || (sampler.libc_due > 0 && work_clock_seconds() < sampler.libc_due))
        return (struct libc_heap){NAN, NAN};
    double began = clock_seconds();
    struct libc_heap heap = heap_of_libc();
    double cost = clock_seconds() - began;
    sampler.libc_due = cost > LIBC_FREE_SECONDS ? work_clock_seconds() + cost / LIBC_TIME_SHARE : 0;
    return heap;
}

/* Strides are uneven, or a program that works in batches could beat with them like a slow rise. */
static uint64_t stride_after(double reached, double seconds)
{
    double rate = seconds > 0 ? reached / seconds : 0;
    double stride = fmin(fmax(rate * CHEAP_PERIOD_SECONDS, reached / 64), fmax(4, reached / 32));
    double unevenness = 0.6 + 0.8 * (double)((uint64_t)reached * 0x9E3779B97F4A7C15U >> 56) / 256;
    return (uint64_t)fmax(1, unevenness * fmin(stride, rate * LONGEST_PERIOD_SECONDS));
}

static void publish(struct trace *trace, const struct trace_sample *sample)
{
    trace->samples[trace->samples_taken % TRACE_SAMPLES] = *sample;
    trace->samples_taken++;
}

uint64_t samples_look(struct trace *trace, uint64_t iteration)
{
    struct trace_sample look = trace->samples[(trace->samples_taken - 1) % TRACE_SAMPLES];
    if (look.phase != trace->phase || look.iteration >= iteration)
        return iteration + 1;
    look.is_look = look.has_waited = true;
    look.iteration = trace->spans[look.phase % TRACE_PHASES].to = iteration;
    look.ns = clock_ns();
    look.calls = trace->calls;
    look.launches = trace->launches_made;
    look.heap = trace->counts_heap ? heap_without_tool(trace) : NAN;
    look.heap_libc = look.heap_size = NAN;
    look.heap_floor = sampler.heap_floor = fmin(sampler.heap_floor, look.heap);
    look.objects = objects_sample(trace, false, false);
    usage_sample(&look);
    /* The very last may come after the loop, as when the program reads its result. */
    trace->look = sampler.look;
    sampler.look = look;
    return iteration + sampler.look_stride;
}

uint64_t samples_take(struct trace *trace, uint64_t iteration, bool has_waited)
{
    uint64_t now = clock_ns();
    bool is_new_phase = sampler.phase != trace->phase;
    if (is_new_phase && trace->look.is_look)
        publish(trace, &trace->look);
    trace->look.is_look = sampler.look.is_look = false;
    if (is_new_phase) {
        sampler = (struct sampler){.phase = trace->phase,
                                   .first_iteration = iteration,
                                   .first_ns = now,
                                   .report_due = FIRST_REPORT_ITERATION,
                                   .heap_floor = NAN};
        sites_restart(); /* what an earlier phase allocated is not this one's growth */
    }
    double reached = (double)(iteration - sampler.first_iteration);
    struct trace_span *span = &trace->spans[sampler.phase % TRACE_PHASES];
    span->phase = sampler.phase;
    span->to = iteration;
    bool has_doubled = reached >= sampler.doubling_due;
    if (has_doubled) {
        sampler.doubling_due = 2 * reached + 1;
        span->from = is_new_phase ? iteration : sampler.doubled_at;
        sampler.doubled_at = iteration;
        libraries_publish(trace);
        ends_catch_faults();
    }
    struct trace_sample sample = {
        .phase = sampler.phase,
        .marker = trace->marker,
        .loop_flags = period_flags(),
        .has_waited = has_waited,
        .iteration = iteration,
        .ns = now,
        .calls = trace->calls,
        .launches = trace->launches_made,
        .period = period_length(),
        .heap = trace->counts_heap ? heap_without_tool(trace) : NAN,
    };
    struct libc_heap libc = libc_heap_if_due(trace);
    sample.heap_libc = libc.used;
    sample.heap_size = libc.size;
    sample.objects = objects_sample(trace, has_doubled, is_new_phase);
    usage_sample(&sample);
    dl_iterate_phdr(count_libraries, &sample.libraries);
    sample.heap_floor = fmin(sampler.heap_floor, sample.heap);
    sampler.heap_floor = NAN;
    publish(trace, &sample);

    if (trace->counts_heap) {
        sites_checkpoint(reached + 1, sample.heap);
        if (reached >= sampler.report_due)
            sampler.report_due = reached * (publish_heap_sites(trace) ? 1.4 : 1.1);
    }
    uint64_t stride = stride_after(reached, (double)(now - sampler.first_ns) / 1e9);
    sampler.look_stride = 1 + stride / LOOKS_PER_SAMPLE;
    return iteration + stride;
}
