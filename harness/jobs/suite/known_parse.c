/* Reads known findings as they are typed, or saved from a spreadsheet. */
#include "jobs/suite/known.h"

#include "core/base/alloc.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "jobs/logs/text/number.h"
#include "reports/words/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { MAX_KNOWN_BYTES = 1 << 20, MAX_CELLS = 32 };

enum column { COLUMN_WORKLOAD, COLUMN_KIND, COLUMN_FACT, COLUMN_REMARK };

struct row {
    char *cells[MAX_CELLS];
    size_t count;
    char separator; /* ' ' for runs of blanks */
};

struct layout {
    enum column columns[MAX_CELLS];
    char separator; /* 0 without a header: each line has its own */
};

/* A comma separates only where it ends the first word: later it may be within a number. */
static char separator_of(const char *line)
{
    size_t length = strcspn(line, "#");
    const char *after_word = line + strcspn(line, " \t,;");
    after_word += strspn(after_word, " ");
    if (*after_word == ',' || *after_word == ';')
        return *after_word;
    return memchr(line, ';', length) ? ';' : ' ';
}

static void cut_row(struct row *row, char *line, char separator)
{
    *row = (struct row){.separator = separator};
    const char ends[] = {separator, separator == ' ' ? '\t' : '\0', '\0'};
    while (row->count < MAX_CELLS) {
        line += strspn(line, separator == '\t' ? " " : " \t");
        if (!*line || *line == '#')
            break;
        char *cell = line;
        char *end = NULL;
        if (*line == '"') {
            for (end = ++cell; *end && (*end != '"' || end[1] == '"'); end += *end == '"' ? 2 : 1)
                continue;
            line = end;
        }
        line += strcspn(line, ends);
        char *comment = end ? NULL : memmem(cell, (size_t)(line - cell), " #", 2);
        end = end ? end : comment ? comment : line;
        line = comment ? strchr(line, '\0') : line + (*line != '\0');
        while (end > cell && isspace((unsigned char)end[-1]))
            end--;
        *end = '\0';
        row->cells[row->count++] = cell;
    }
}

static bool begins_with_any(const char *word, const char *const *words)
{
    for (; *words; words++)
        if (strncasecmp(word, *words, strlen(*words)) == 0)
            return true;
    return false;
}

static bool read_header(struct layout *layout, const char *line, size_t length)
{
    static const char *const facts[] = {"process", "metric", "what", "call",  "signal", "error",
                                        "highest", "max",    "rate", "limit", "unit",   NULL};
    char *copy = xstrndup(line, length);
    struct layout found = {.separator = strchr(copy, '\t') ? '\t' : separator_of(copy)};
    struct row row;
    cut_row(&row, copy, found.separator);
    unsigned seen = 0;
    for (size_t i = 0; i < MAX_CELLS; i++) {
        const char *title = i < row.count ? row.cells[i] : "";
        bool is_fact = begins_with_any(title, facts) || (i >= row.count && found.separator == ' ');
        found.columns[i] = !strcasecmp(title, "workload") ? COLUMN_WORKLOAD
                           : !strcasecmp(title, "kind")   ? COLUMN_KIND
                           : is_fact                      ? COLUMN_FACT
                                                          : COLUMN_REMARK;
        seen |= 1U << found.columns[i];
    }
    free(copy);
    bool is_header = (seen & 1U << COLUMN_WORKLOAD) && (seen & 1U << COLUMN_KIND);
    if (is_header)
        *layout = found;
    return is_header;
}

/* "740", "1.5 KiB" or "0,02"; NAN for anything else. A comma before three digits groups them. */
static double rate_in(const char *cell)
{
    const char *comma = strrchr(cell, ',');
    const char *point = strrchr(cell, '.');
    bool is_decimal =
        comma && (point ? comma > point : strspn(comma + 1, DIGITS) != 3 || cell[0] == '0');
    struct number number;
    if (!number_parse(cell, is_decimal ? ',' : '.', &number))
        return NAN;
    char *unit = xstrndup(number.suffix, strcspn(number.suffix, " /"));
    double scale = *unit ? bytes_in(unit) : 1;
    free(unit);
    return scale > 0 ? number.value * scale : NAN;
}

/* "1.500": where semicolons separate the cells, a point often groups thousands. */
static bool may_group_by_point(const char *cell)
{
    size_t whole = strspn(cell, DIGITS);
    return *cell != '0' && whole >= 1 && whole <= 3 && cell[whole] == '.' &&
           strspn(cell + whole + 1, DIGITS) == 3 && !strchr(cell, ',');
}

static bool take_fact(json_t *entry, const char *cell, char separator, struct error *error)
{
    if (separator == ';' && may_group_by_point(cell))
        return error_set(error, STATUS_USAGE,
                         "the point in '%.40s' may mark decimals or thousands: write 1.5 or 1500",
                         cell);
    double highest = json_get_number(entry, "highest");
    if (!*cell || strcmp(cell, "-") == 0 || strcmp(cell, "*") == 0 || !strcasecmp(cell, "count"))
        return true;
    if (!isnan(highest) && bytes_in(cell) > 0) {
        json_set_number(entry, "highest", highest * bytes_in(cell));
    } else if (!strchr(DIGITS ".,+-", *cell)) {
        json_append(entry, "marks", json_text(cell));
    } else if (rate_in(cell) >= 0 && isfinite(rate_in(cell)) && isnan(highest)) {
        json_set_number(entry, "highest", rate_in(cell));
    } else {
        return error_set(error, STATUS_USAGE, "'%.40s' is %s", cell,
                         isnan(highest) ? "not a rate, such as 740 or 1.5KiB" : "a second rate");
    }
    return true;
}

static bool take_row(json_t *entry, const struct row *row, const struct layout *layout,
                     struct error *error)
{
    for (size_t i = 0; i < row->count; i++) {
        char *cell = row->cells[i];
        if (layout->columns[i] == COLUMN_WORKLOAD)
            json_set_text(entry, "workload", cell);
        if (layout->columns[i] == COLUMN_KIND) {
            for (char *each = cell; *each; each++)
                *each = (char)(strchr(" -", *each) ? '_' : tolower((unsigned char)*each));
            json_set_text(entry, "kind", cell);
        }
        if (layout->columns[i] == COLUMN_FACT && !take_fact(entry, cell, row->separator, error))
            return false;
    }
    if (!*json_get_text(entry, "workload"))
        return error_set(error, STATUS_USAGE, "the workload is missing");
    if (!enum_named(finding_kind_names, json_get_text(entry, "kind")))
        return error_set(error, STATUS_USAGE,
                         "'%.40s' is not a kind of finding, such as leak, crash or hang",
                         json_get_text(entry, "kind"));
    return !json_text_is(entry, "kind", "leak") || json_object_get(entry, "highest") ||
           error_set(error, STATUS_USAGE, "a leak needs its highest rate");
}

/* Returns where the entries begin. What stands above a header is a title. */
static char *find_layout(char *text, struct layout *layout, size_t *lines)
{
    *lines = 0;
    for (char *line = text; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        bool is_header = read_header(layout, line, length);
        ++*lines;
        line += length;
        if (is_header)
            return line + (*line == '\n');
    }
    *lines = 0;
    *layout = (struct layout){{COLUMN_WORKLOAD, COLUMN_KIND}, 0};
    for (size_t i = 2; i < MAX_CELLS; i++)
        layout->columns[i] = COLUMN_FACT;
    return text;
}

/* A spreadsheet quotes a cell of several lines. Joins them, and returns how many ends went. */
static size_t join_quoted_lines(char *line)
{
    size_t joined = 0;
    for (char *at = line; *at && *at != '\n' && *at != '#'; at++) {
        if (*at != '"' || (at > line && !strchr(",;\t", at[-1])))
            continue;
        char *end = at + 1;
        while (*end && (*end != '"' || end[1] == '"'))
            end += *end == '"' ? 2 : 1;
        if (!*end || !strchr(",;\t\r\n", end[1]))
            break;
        for (; at < end; at++) {
            joined += *at == '\n';
            *at = (char)(*at == '\n' ? ' ' : *at);
        }
    }
    return joined;
}

json_t *known_parse(char *text, const char *path, struct error *error)
{
    struct layout layout;
    size_t number;
    json_t *known = json_array();
    size_t joined = 0;
    for (char *rest = find_layout(text, &layout, &number); rest;) {
        number += 1 + joined;
        joined = join_quoted_lines(rest);
        char *line = strsep(&rest, "\n");
        line += strspn(line, " ");
        char first = line[strspn(line, " \t,;\"")];
        if (!first || first == '#' || strncmp(line, "```", 3) == 0)
            continue;
        struct row row;
        cut_row(&row, line, layout.separator ? layout.separator : separator_of(line));
        json_t *entry = json_pack("{sI}", "line", (json_int_t)number);
        json_array_append_new(known, entry);
        if (!take_row(entry, &row, &layout, error)) {
            error_format_prefix(error, "%s:%zu", path, number);
            error_format_remedy(error, "A line reads like 'svm-free leak heap 740' or 'readback "
                                       "crash'. --write-known writes such a file.");
            json_decref(known);
            return NULL;
        }
    }
    return known;
}

json_t *known_read(const char *path, struct error *error)
{
    char *text = file_read_text(path, MAX_KNOWN_BYTES, error);
    json_t *known = text ? known_parse(text, path, error) : NULL;
    free(text);
    return known;
}
