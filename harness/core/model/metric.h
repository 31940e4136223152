/* What a series measures, and in which unit. docs/journal.md says what each metric counts. */
#pragma once

#include <stdbool.h>

enum unit {
    UNIT_NONE,
    UNIT_BYTES,
    UNIT_COUNT,
    UNIT_SECONDS,
    UNIT_PER_SECOND,
    UNIT_PERCENT,
    UNIT_CELSIUS,
    UNIT_WATTS,
    UNIT_HERTZ,
    UNIT_FLOPS,
    UNIT_BYTES_PER_SECOND,
};
extern const char *const unit_names[];

/* Its id, its name in JSON, its unit, its name for people, and further members of its row. */
#define METRICS(ROW)                                                                               \
    ROW(HEAP, "heap", BYTES, "heap", .is_host_memory = true)                                       \
    ROW(HEAP_LIBC, "heap_libc", BYTES, "heap (C library's figure)", .is_host_memory = true)        \
    ROW(HEAP_SIZE, "heap_size", BYTES, "heap (with its free space)")                               \
    ROW(RSS_ANON, "rss_anon", BYTES, "resident anonymous memory", .is_host_memory = true)          \
    ROW(RSS, "rss", BYTES, "resident memory", .is_host_memory = true)                              \
    ROW(RSS_SHMEM, "rss_shmem", BYTES, "resident shared memory", .leak_of = "shared memory")       \
    ROW(RSS_FILE, "rss_file", BYTES, "resident memory of mapped files", .leak_of = "mapped files") \
    ROW(MEMORY_FILES, "memory_files", BYTES, "files in memory", .leak_of = "files in memory")      \
    ROW(SWAP, "swap", BYTES, "swapped memory")                                                     \
    ROW(DATA, "data", BYTES, "data segment")                                                       \
    ROW(VIRTUAL, "virtual", BYTES, "address space", .leak_of = "address space")                    \
    ROW(DEVICE_MEMORY, "device_memory", BYTES, "device memory", .leak_of = "device memory")        \
    ROW(FDS, "fds", COUNT, "file descriptors", .counts = "file descriptor")                        \
    ROW(THREADS, "threads", COUNT, "threads", .counts = "thread")                                  \
    ROW(MAPPINGS, "mappings", COUNT, "memory mappings", .counts = "memory mapping")                \
    ROW(OBJECTS, "objects", COUNT, "API objects", .counts = "API object")                          \
    ROW(HEAP_FLOOR, "heap_floor", BYTES, "heap (lowest between samples)")                          \
    ROW(RATE, "rate", PER_SECOND, "iterations a second")                                           \
    ROW(ARITHMETIC, "arithmetic", FLOPS, "verified arithmetic")                                    \
    ROW(BANDWIDTH, "bandwidth", BYTES_PER_SECOND, "verified bandwidth")                            \
    ROW(LATENCY, "latency", SECONDS, "latency")                                                    \
    ROW(LATENCY_MIN, "latency_min", SECONDS, "least latency")                                      \
    ROW(LATENCY_MAX, "latency_max", SECONDS, "greatest latency")                                   \
    ROW(STARTUP, "startup", SECONDS, "startup")                                                    \
    ROW(OTHERS_CPU, "others_cpu", PERCENT, "CPU load of other processes")                          \
    ROW(AVAILABLE, "available", BYTES, "available memory")                                         \
    ROW(SHMEM, "shmem", BYTES, "shared memory")                                                    \
    ROW(SLAB, "slab", BYTES, "kernel slab memory")                                                 \
    ROW(UNACCOUNTED, "unaccounted", BYTES, "memory that no process accounts for")                  \
    ROW(TEMPERATURE, "temperature", CELSIUS, "temperature")                                        \
    ROW(POWER, "power", WATTS, "power")                                                            \
    ROW(CLOCK, "clock", HERTZ, "clock")                                                            \
    ROW(MEMORY_CLOCK, "memory_clock", HERTZ, "memory clock")                                       \
    ROW(UTILIZATION, "utilization", PERCENT, "utilization")                                        \
    ROW(THROTTLED, "throttled", COUNT, "throttled")                                                \
    ROW(ECC_CORRECTED, "ecc_corrected", COUNT, "corrected ECC errors")                             \
    ROW(ECC_UNCORRECTED, "ecc_uncorrected", COUNT, "uncorrected ECC errors")                       \
    ROW(REMAPPED_ROWS, "remapped_rows", COUNT, "remapped rows of memory")                          \
    ROW(PCIE_REPLAYS, "pcie_replays", COUNT, "PCIe replays")                                       \
    ROW(LANES_MISSING, "lanes_missing", COUNT, "missing PCIe lanes")                               \
    ROW(MEMORY_USED, "memory_used", BYTES, "memory in use")                                        \
    ROW(OTHER_PROCESSES, "other_processes", COUNT, "other processes")                              \
    ROW(OTHER_MEMORY, "other_memory", BYTES, "memory of other processes")

#define METRIC_ID(id, ...) METRIC_##id,
enum metric_id { METRIC_OTHER, METRICS(METRIC_ID) METRIC_COUNT };

struct metric {
    enum metric_id id;
    const char *name, *label;
    enum unit unit;
    bool is_host_memory; /* of a process: a leak in one such metric shows in the others */
    const char *counts;  /* the thing that it counts, in the singular, or NULL */
    const char *leak_of; /* "leaks 1 KiB of ...", or NULL for plain memory */
};

extern const struct metric metric_table[METRIC_COUNT];

/* One name has one row, so metrics compare by address. A name that the table lacks, such as that
 * of a log's column, gets a row of its own with the id METRIC_OTHER. */
const struct metric *metric_named(const char *name);
