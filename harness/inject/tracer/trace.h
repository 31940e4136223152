/* What a watched process shares with soak: one file of fixed size, which it writes and soak polls.
 * The process never waits for soak, and soak trusts no index or string in it. */
#pragma once

#include "inject/flight/flight.h"

#define TRACE_FOLDER_VARIABLE "SOAK_WATCH_FOLDER"
#define TRACE_MARKER_VARIABLE "SOAK_WATCH_MARKER"
#define TRACE_WAIT_VARIABLE "SOAK_WATCH_WAIT_FROM"
#define TRACE_EVERY_CALL_VARIABLE "SOAK_WATCH_EVERY_CALL"

/* Each traced process makes this file in the folder. Whoever reaps the process writes its wait
 * status there, as an int. A process that runs another program writes TRACE_EXECUTED. */
#define TRACE_END_FORMAT "%s/%d.end"
enum { TRACE_EXECUTED = -2 };

/* This file says that the program itself has ended that process. */
#define TRACE_DISMISSED_FORMAT "%s/%d.dismissed"

/* A parent appends the pid and the signal, as two ints, of each child that died untraced. */
#define TRACE_OTHER_DEATHS_FORMAT "%s/other.deaths"

enum {
    TRACE_CALLS = 512,
    TRACE_NAME = 64,
    TRACE_LANES = 64,
    TRACE_SIGNATURES = 4096, /* a power of two */
    TRACE_SAMPLES = 1024,
    TRACE_SITES = 256,
    TRACE_PHASES =
        4, /* the latest, whose gains are kept: soak may come late to one that has ended */
    TRACE_FRAMES = 20,
    TRACE_KERNELS = 512,
    TRACE_KERNEL_NAME = 128,
    TRACE_LAUNCHES = 256,
    TRACE_LIBRARIES = 512,
};

enum call_flag {
    CALL_MINOR = 1,  /* a query, argument or reference count: it says nothing of the period */
    CALL_BLOCKS = 2, /* the work before it is done when it returns, or it asks whether */
    CALL_LAUNCHES = 4,
    CALL_PILES_UP = 8, /* it adds to a queue that has no bound */
    CALL_ONLY_WAITS = 16,
    CALL_BUILDS = 32,
    CALL_USES_DEVICE = 64, /* a launch, copy, fill or mapping */
};

/* One call from one place. */
struct trace_signature {
    _Atomic uint64_t key; /* 0 while unused */
    _Atomic uint64_t count;
    uint64_t reviewed; /* the count at the last review of the period */
    uint64_t first_iteration;
    _Atomic uint64_t latest_call; /* `calls` at that time */
    struct trace_gaps { /* in calls, from one time that it came to the next, in this phase */
        double count, sum, squares;
    } gaps;
    uintptr_t caller;     /* 0 if unknown */
    int64_t failed_after; /* the good calls before its present error first came */
    int status;           /* that error */
    uint32_t serial;      /* in the order of first sight */
    uint16_t call, flags;
};

enum side { SIDE_PROGRAM, SIDE_DRIVER, SIDES };

/* Mapped bytes and mappings, less those given back; and threads ever started. */
enum usage { USAGE_BYTES, USAGE_MAPPINGS, USAGE_THREADS, USAGE_KINDS };

/* Taken as an iteration ends. NAN is a reading that was not taken. */
struct trace_sample {
    uint32_t phase, marker;
    uint16_t loop_flags; /* of all the calls that an iteration makes */
    bool has_waited;     /* so it holds no backlog */
    uint64_t iteration, ns, calls, launches, libraries;
    double period; /* calls an iteration */
    double heap, heap_libc, heap_size, objects;
    double heap_floor; /* the least that it was at a look since the sample before */
    bool is_look;      /* a quick one between two samples */
    int64_t usage[SIDES][USAGE_KINDS];
};

struct trace_holding {
    int64_t live, peak;      /* references: now, and the most in this phase */
    double bytes;            /* of the objects whose size is known */
    uint64_t rises, rose_at; /* the samples that saw a new peak, and the iteration of the latest */
};

/* Where API objects of one type come from, and how much of them the program holds. */
struct trace_site {
    uintptr_t caller, frames[TRACE_FRAMES];
    struct script_place script;
    uint16_t call;
    char type[30];
    int64_t evicted;
    struct trace_holding held, earlier; /* now, and at the last doubling */
    struct trace_gain {
        struct trace_holding sampled, long_ago; /* at the latest sample, and the doubling before */
    } gains[TRACE_PHASES];
};

struct trace_library {
    uintptr_t bias, begin, end;
    char path[FLIGHT_PATH], build_id[BUILD_ID_SIZE];
};

struct trace_device {
    char name[128], vendor[128], platform[128], driver_version[128], api_version[128];
    char type[16], uuid[48], pci[24], library[FLIGHT_PATH];
    uint64_t memory;
};

/* The first of the latest run of failed calls, leaving out errors that the program has survived. */
struct trace_failure {
    uint64_t count;     /* of all failures */
    uint64_t latest_at; /* 1 + `calls` at the latest of the run, or 0 if there is none */
    uint64_t iteration, launches_made, launches_done;
    uint16_t call;
    bool is_kernel_fault; /* the error says that a kernel did something illegal */
    char error[TRACE_NAME];
};

struct trace_launch {
    uint64_t iteration;
    uint16_t call, kernel; /* the kernel is an index into `kernel_names` */
};

/* The latest call that was given an object which the program had released. */
struct trace_misuse {
    uint64_t at; /* 1 + `calls` at that time, or 0 if there is none */
    uint64_t iteration;
    uint16_t call, kernel;
    char type[30];
};

struct trace_holdings {
    double heap, rss_anon, memory_files, fds, newly_mapped;
};

struct trace {
    int pid;
    int rank; /* of MPI or torchrun, or -1 */
    char command[256];
    char backend[16];
    char problem[512]; /* why calls cannot be traced */
    _Atomic bool counts_heap, has_exited, has_used_device;
    _Atomic bool is_muted;           /* some calls are not being traced */
    _Atomic uint32_t device_version; /* 0 while it is unknown */
    struct trace_device device;

    _Atomic int fatal_signal, fatal_lane; /* the lane is its index + 1, or 0 */
    _Atomic int exit_status;
    _Atomic bool has_read_at_exit;
    struct trace_holdings at_exit;
    bool is_fatal_in_driver; /* the signal came inside a call, or on a driver's thread */
    struct flight_stack fatal_stack;
    struct trace_failure failure;
    struct trace_misuse misuse;

    _Alignas(128) _Atomic uint64_t calls; /* minor ones aside */
    _Atomic uint32_t marker;              /* the signature that counts iterations: index + 1 */
    _Atomic uint32_t latest;              /* likewise, that of the latest call */
    _Atomic uint32_t phase;               /* from 1; each has its own marker */

    _Atomic uint64_t launches_made, launches_done;
    _Alignas(128) _Atomic uint64_t samples_taken;
    _Atomic uint32_t site_count, library_count;
    _Atomic uint32_t tool; /* 1 + the index of the library that tracer_set_tool named, or 0 */
    struct trace_span {
        uint32_t phase;
        uint64_t from, to; /* the iterations of its sites' gains */
    } spans[TRACE_PHASES];

    struct flight_sites heap_sites;
    uint32_t heap_sites_phase;

    char call_names[TRACE_CALLS][TRACE_NAME];
    char kernel_names[TRACE_KERNELS][TRACE_KERNEL_NAME]; /* the first is empty */
    struct trace_launch launches[TRACE_LAUNCHES];
    struct flight_lane lanes[TRACE_LANES];
    struct trace_signature signatures[TRACE_SIGNATURES];
    struct trace_sample samples[TRACE_SAMPLES];
    struct trace_sample look; /* the last but one, which is the last sample if the loop ends here */
    struct trace_site sites[TRACE_SITES];
    struct trace_library libraries[TRACE_LIBRARIES];
};

static inline const struct trace_signature *trace_signature(const struct trace *trace,
                                                            uint32_t number)
{
    return number ? &trace->signatures[(number - 1) % TRACE_SIGNATURES] : NULL;
}

/* The iteration of the latest call, or 0 while no period is known. A call that was first seen
 * before the marker comes before it in every iteration. */
static inline uint64_t trace_iteration(const struct trace *trace)
{
    const struct trace_signature *marker = trace_signature(trace, trace->marker);
    const struct trace_signature *latest = trace_signature(trace, trace->latest);
    return marker ? marker->count + (latest && latest->serial < marker->serial) : 0;
}
