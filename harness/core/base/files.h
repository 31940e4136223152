/* Reading and writing whole files. */
#pragma once

#include "core/base/error.h"

#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

/* The file's bytes and a closing NUL. Refuses more than `limit` bytes, with STATUS_USAGE. */
char *file_read(const char *path, size_t limit, size_t *size, struct error *error);

/* As file_read, for text that a person saved: see text_normalise. */
char *file_read_text(const char *path, size_t limit, struct error *error);

/* The text with LF line ends, and without a byte-order mark or the NULs that a crash leaves in a
 * file. UTF-16 with its mark becomes UTF-8. All other bytes stay as they are, and the writers of
 * reports replace those that are not UTF-8. NULL if it begins with control characters. */
char *text_normalise(const char *bytes, size_t size);

/* Reads a small file of /proc or /sys, whose path is formatted, without allocating. */
ssize_t file_peek(char *buffer, size_t size, const char *path_format, ...) PRINTF_LIKE(3);

/* The number that follows `key` at the start of a line, as in /proc/meminfo. NAN if absent. */
double text_field(const char *text, const char *key);

bool fd_write_all(int fd, const void *bytes, size_t size);

/* Replaces the file in one step, so that a reader or a full disk never leaves half of it. */
bool file_replace(const char *path, const void *bytes, size_t size, struct error *error);
bool folder_replace_file(const char *folder, const char *name, const void *bytes, size_t size,
                         struct error *error);

/* The size of a file in a folder, or -1 if it is not there. */
off_t folder_file_size(const char *folder, const char *name);

static inline bool folder_has(const char *folder, const char *name)
{
    return folder_file_size(folder, name) >= 0;
}

/* As `rm -rf`, within one file system. */
void folder_remove(const char *path);

/* As `mkdir -p`. */
bool folder_create(const char *path, struct error *error);

/* Creates the folder for a command's output and returns its path: `requested`, which must be new
 * or empty, or with NULL a new folder under soak-runs/ that is named after the time and `label`. */
char *folder_for_output(const char *requested, const char *label, struct error *error);
