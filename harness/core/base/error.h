/* Exit statuses, and errors that carry a cause and a remedy up to the command line. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index)                                                                  \
    __attribute__((format(printf, (format_index), (format_index) + 1)))

enum status {
    STATUS_PASS = 0,
    STATUS_FAIL = 1,
    STATUS_USAGE = 2, /* a bad command line or input file */
    STATUS_ERROR = 3, /* could not run */
    STATUS_INCONCLUSIVE = 4,
};

struct error {
    enum status status;
    char cause[4096];
    char remedy[1024];
};

void error_format(struct error *error, enum status status, const char *format, ...) PRINTF_LIKE(3);
void error_format_remedy(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_format_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_false(void)
{
    return false;
}

/* These are false, so that a function can `return error_set(...)`. */
#define error_set(...) (error_format(__VA_ARGS__), error_false())
#define error_remedy(...) (error_format_remedy(__VA_ARGS__), error_false())
#define error_prefix(...) (error_format_prefix(__VA_ARGS__), error_false())

/* Prints the error on standard error and returns its exit status. */
int error_print(const struct error *error);
