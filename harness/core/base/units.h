/* Counts, sizes and durations as people write and read them. */
#pragma once

#include "core/base/error.h"

#include <stdint.h>

#define KIB 1024.0
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* 1e6, 160K, 2.5M, 1,000,000, 1_000_000. K, M, G and T are powers of 1,000. */
bool parse_count(const char *text, uint64_t *count, struct error *error);

/* As a count, but K, M, G and T (also KB, KiB and so on) are powers of 1,024. 0x10 is hex. */
bool parse_size(const char *text, uint64_t *bytes, struct error *error);

/* 500ms, 90s, 15m, 12h, 3d, 1w, 1h30m, 01:30:00. A bare number is seconds. */
bool parse_duration(const char *text, double *seconds, struct error *error);

/* Returned by value, so that `format_bytes(n).text` can stand in a printf call. */
struct formatted {
    char text[48];
};

struct formatted format_count(double count);      /* 544,000 */
struct formatted format_number(double number);    /* 0.012, 3.5, 1,204 */
struct formatted format_bytes(double bytes);      /* 703 B, 2.0 KiB */
struct formatted format_duration(double seconds); /* 18 µs, 4.2 s, 3 h 05 min */
struct formatted format_signal(int number);       /* SIGSEGV */
