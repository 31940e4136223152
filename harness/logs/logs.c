/* From a log's bytes to a record: cells, roles, axis, groups and then series. */
#include "logs/logs.h"

#include "base/files.h"
#include "base/json.h"
#include "base/units.h"
#include "logs/groups.h"
#include "logs/number.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_SERIES = 4000,
    MAX_GROUPS_WITH_CONTEXT = 16,
    FLEETING_ROWS = 20, /* a process with fewer is left out, beside one with many more */
    PAGE = 4096,
    MIB = 1 << 20,
    GPU_STEP = 2 * MIB,
};

struct reader {
    struct table table;
    struct axis axis;
    struct groups groups;
    const struct log_options *options;
    struct record *record;
    double start; /* the time of the first row */
    size_t rows;  /* that were used */
};

static bool is_one_of(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static bool check_options(const struct log_options *options, struct error *error)
{
    const char *separator = options->separator;
    if (options->decimal && !is_one_of(options->decimal, "point", "comma"))
        return error_set(error, STATUS_USAGE, "--decimal must be point or comma");
    if (options->dates && !is_one_of(options->dates, "dmy", "mdy"))
        return error_set(error, STATUS_USAGE, "--dates must be dmy or mdy");
    if (options->unit && !(bytes_in(options->unit) > 0))
        return error_set(error, STATUS_USAGE, "--unit must be B, KiB, MiB or GiB");
    if (separator && (strlen(separator) != 1 || strchr("\"\n", *separator)) &&
        !is_one_of(separator, "tab", "space") && strcmp(separator, "\\t") != 0)
        return error_set(error, STATUS_USAGE, "--separator must be one character, tab or space");
    if (options->interval > 0 && (options->iteration || options->time))
        return error_set(error, STATUS_USAGE, "--interval excludes --iteration and --time");
    return true;
}

static bool is_wanted(const json_t *about, const struct words *processes)
{
    const char *name = json_get_text(about, "process");
    size_t length = strcspn(name, " ");
    const char *slash = memrchr(name, '/', length);
    const char *program = slash ? slash + 1 : name;
    length -= (size_t)(program - name);
    for (size_t i = 0; i < processes->count; i++) {
        const char *wanted = processes->items[i];
        char *end;
        double pid = strtod(wanted, &end);
        if (strcasecmp(name, wanted) == 0 || (!*end && pid == json_get_number(about, "pid")) ||
            (strlen(wanted) == length && strncmp(program, wanted, length) == 0))
            return true;
    }
    return !processes->count;
}

/* Orders the groups that are to be judged, and empties the others. */
static bool select_groups(struct reader *reader, struct error *error)
{
    struct groups *groups = &reader->groups;
    size_t longest = 0;
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = &groups->items[i];
        json_t *about = group_describe(group, &reader->table);
        bool wanted = is_wanted(about, &reader->options->processes);
        json_decref(about);
        if (!wanted)
            group->count = 0;
        else if (!group_order(group, &reader->table, &reader->axis, reader->options->part, error))
            return false;
        longest = group->count > longest ? group->count : longest;
    }
    size_t fleeting = 0;
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = &groups->items[i];
        if (group->count && group->count < FLEETING_ROWS && group->count * 4 <= longest) {
            group->count = 0;
            fleeting++;
        }
        reader->rows += group->count;
        if (reader->axis.seconds)
            for (size_t at = 0; at < group->count; at++)
                reader->start = fmin(reader->start, reader->axis.seconds[group->rows[at]]);
    }
    if (fleeting)
        table_note(&reader->table, "Not judged: %zu short-lived process%s, with fewer than %d rows.",
                   fleeting, fleeting == 1 ? "" : "es", FLEETING_ROWS);
    if (longest)
        return true;
    if (groups->count && reader->options->processes.count)
        return error_set(error, STATUS_USAGE, "it has no process that --process names");
    if (groups->count)
        return error_set(error, STATUS_USAGE, "it has fewer runs than --part says");
    return error_set(error, STATUS_USAGE, "it has no rows with a reading");
}

static struct point point_of(const struct reader *reader, const struct group *group, size_t at)
{
    const struct axis *axis = &reader->axis;
    size_t row = group->rows[at];
    struct point point = {axis->iterations ? axis->iterations[row] : NAN, NAN, NAN};
    if (axis->seconds)
        point.seconds = axis->seconds[row] - reader->start;
    else if (!axis->iterations)
        point.seconds = (double)at * reader->options->interval;
    return point;
}

/* The largest unit in a column sets its step: top shows 1.2g where it has no room for KiB. */
struct precision {
    double scale, step;
    bool lacks_unit;
};

static double value_of(const struct number *number, const struct column *column,
                       struct precision *precision)
{
    double scale = 1;
    if (!column->unit && !column->is_count) {
        scale = *number->suffix ? bytes_in(number->suffix) : column->scale;
        if (*number->suffix && !(scale > 0))
            return NAN;
        precision->lacks_unit |= !(scale > 0) && number->value != 0;
        scale = scale > 0 ? scale : 1;
    }
    double step = number->resolution * scale;
    if (scale > precision->scale || (scale == precision->scale && step < precision->step)) {
        precision->scale = scale;
        precision->step = step;
    }
    return number->value * scale;
}

static bool read_series(struct reader *reader, const struct group *group,
                        const struct column *column, struct series *series,
                        struct precision *precision, struct error *error)
{
    for (size_t at = 0; at < group->count; at++) {
        const char *cell = table_cell(&reader->table, group->rows[at], column);
        struct point point = point_of(reader, group, at);
        struct number number;
        if (number_parse(cell, column_decimal(column), &number))
            point.value = value_of(&number, column, precision);
        if (point.value >= 0)
            series_append(series, point);
        else if (isnan(point.value) && is_digit(*cell) && column->role == ROLE_JUDGED)
            return table_bad_cell(&reader->table, group->rows[at], column, "an amount", error);
    }
    if (!precision->lacks_unit || precision->scale == 1 || column->role != ROLE_JUDGED)
        return true;
    error_format(error, STATUS_USAGE, "only some cells in the column \"%s\" have a unit", column->name);
    return error_remedy(error, "Give the unit of the others with --unit, such as --unit KiB.");
}

static void describe_series(struct reader *reader, const struct column *column,
                            struct precision precision, struct series *series)
{
    bool is_bytes = !column->unit && !column->is_count && !precision.lacks_unit;
    bool is_judged = column->role == ROLE_JUDGED;
    json_set_text(series->about, "metric", column->name);
    json_set_text(series->about, "unit",
                  is_bytes ? "bytes" : column->unit && !is_judged ? column->unit : "count");
    json_set_text(series->about, "role", is_judged ? "judged" : "context");
    if (!is_judged)
        return;
    if (precision.lacks_unit)
        table_note(&reader->table, "The column \"%s\" has no unit, so its figures are given as they "
                                   "are. --unit sets one.", column->name);
    else if (column->measures)
        json_set_text(series->about, "measures", column->measures);
    if (is_bytes && table_is(&reader->table, "nvidia-smi"))
        precision.step = fmax(precision.step, GPU_STEP);
    else if (is_bytes && column->measures && strncmp(column->measures, "rss", 3) == 0)
        precision.step = fmax(precision.step, PAGE);
    json_set_number(series->about, "step", precision.step);
    if (is_bytes && reader->options->limit && !json_text_is(series->about, "measures", "virtual"))
        json_set_count(series->limits, "--limit", reader->options->limit);
}

static bool is_all_zero(const struct series *series)
{
    for (size_t i = 0; i < series->count; i++)
        if (series->points[i].value != 0)
            return false;
    return true;
}

/* A GPU's memory.total limits its memory.used. */
static void add_capacity(const struct record *record, size_t first)
{
    for (size_t i = first; i < record->series_count; i++) {
        const struct series *total = &record->series[i];
        if (strncasecmp(json_get_text(total->about, "metric"), "memory.total", 12) != 0)
            continue;
        for (size_t j = first; j < record->series_count; j++)
            if (json_text_is(record->series[j].about, "measures", "device_memory"))
                json_set_number(record->series[j].limits, "memory.total", total->points[0].value);
    }
}

static bool add_group(struct reader *reader, const struct group *group, bool with_context,
                      struct error *error)
{
    struct record *record = reader->record;
    size_t first = record->series_count;
    bool lists_processes = table_is(&reader->table, "top") || table_is(&reader->table, "pidstat");
    json_t *subject = group_describe(group, &reader->table);
    bool is_read = true;
    for (size_t i = 0; is_read && i < reader->table.column_count; i++) {
        const struct column *column = &reader->table.columns[i];
        if (column->role != ROLE_JUDGED && !(column->role == ROLE_CONTEXT && with_context))
            continue;
        struct series series = {.about = json_copy(subject), .limits = json_object()};
        struct precision precision = {0};
        is_read = read_series(reader, group, column, &series, &precision, error);
        /* Kernel threads have no memory of their own, but "0.0g" may be a great deal. */
        if (is_read && series.count && !(lists_processes && precision.step < MIB && is_all_zero(&series))) {
            describe_series(reader, column, precision, &series);
            *ARRAY_APPEND(record->series, record->series_count) = series;
            continue;
        }
        if (!series.count && column->role == ROLE_JUDGED)
            table_note(&reader->table, "The column \"%s\" has no readings for %s.", column->name,
                       json_text_is(subject, "process", "log") ? "any row"
                                                               : json_get_text(subject, "process"));
        series_free(&series);
    }
    json_decref(subject);
    add_capacity(record, first);
    return is_read;
}

static bool add_groups(struct reader *reader, struct error *error)
{
    size_t used = 0;
    for (size_t i = 0; i < reader->groups.count; i++)
        used += reader->groups.items[i].count > 0;
    for (size_t i = 0; i < reader->groups.count; i++) {
        const struct group *group = &reader->groups.items[i];
        if (group->count && !add_group(reader, group, used <= MAX_GROUPS_WITH_CONTEXT, error))
            return false;
        if (reader->record->series_count > MAX_SERIES) {
            error_format(error, STATUS_USAGE, "it has more than the limit of %d series", MAX_SERIES);
            return error_remedy(error, "Choose some with --process NAME or --column NAME.");
        }
    }
    return true;
}

static const char *use_of(const struct column *column)
{
    static const char *const uses[] = {
        [ROLE_UNKNOWN] = "ignored",     [ROLE_JUDGED] = "judged", [ROLE_CONTEXT] = "context",
        [ROLE_ITERATION] = "iteration", [ROLE_TIME] = "time",
    };
    return column->role >= ROLE_PROCESS ? "identity" : uses[column->role];
}

static void add_facts(const struct reader *reader)
{
    const struct record *record = reader->record;
    json_t *log = json_pack("{ss sI}", "format", reader->table.format, "rows", (json_int_t)reader->rows);
    for (size_t i = 0; i < reader->table.column_count; i++) {
        const struct column *column = &reader->table.columns[i];
        json_append(log, "columns",
                    json_pack("{so ss}", "name", json_text(column->name), "use", use_of(column)));
    }
    struct point last = {NAN, NAN, NAN};
    for (size_t i = 0; i < record->series_count; i++) {
        const struct point *end = &record->series[i].points[record->series[i].count - 1];
        last.iteration = fmax(last.iteration, end->iteration);
        last.seconds = fmax(last.seconds, end->seconds);
    }
    json_t *iterations = json_pack("{sn}", "requested");
    json_set_number(iterations, "completed", floor(fmax(last.iteration, 0)));
    json_set_number(iterations, "seconds", last.seconds);
    json_t *facts = json_pack("{ss so so s{ss} sO*}", "kind", "log", "log", log, "iterations",
                              iterations, "end", "reason", "done", "notes", reader->table.notes);
    json_object_update(record->facts, facts);
    json_decref(facts);
}

static bool choose_decimals(struct reader *reader, struct error *error)
{
    for (size_t i = 0; i < reader->table.column_count; i++) {
        struct column *column = &reader->table.columns[i];
        bool is_read = column->role == ROLE_JUDGED || column->role == ROLE_CONTEXT;
        if (!is_read || table_choose_decimal(&reader->table, column, reader->options, error))
            continue;
        if (column->role == ROLE_JUDGED)
            return false;
        column->role = ROLE_UNKNOWN;
    }
    return true;
}

static bool read_text(struct reader *reader, char *text, struct error *error)
{
    struct table *table = &reader->table;
    const struct log_options *options = reader->options;
    bool is_list = !options->header && !options->separator && is_process_list(text);
    if (!(is_list ? read_process_list(table, text, error)
                  : read_delimited(table, text, options, error)))
        return false;
    if (!table->rows)
        return error_set(error, STATUS_USAGE, "it has no rows with a reading");
    if (!table_assign_roles(table, options, error) ||
        !axis_read(&reader->axis, table, options, error) || !choose_decimals(reader, error) ||
        !groups_find(&reader->groups, table, &reader->axis, error) ||
        !select_groups(reader, error) || !add_groups(reader, error))
        return false;
    add_facts(reader);
    return true;
}

static char *text_of_log(const char *bytes, size_t size, struct error *error)
{
    /* A machine that goes down may leave NULs at the end of a file. UTF-16 has some of its own. */
    while (size > 4 && !memchr(bytes, '\0', 4) && bytes[size - 1] == '\0')
        size--;
    char *text = size <= LOG_MAX_BYTES ? text_normalise(bytes, size) : NULL;
    if (size > LOG_MAX_BYTES) {
        error_format(error, STATUS_USAGE, "it is larger than the limit of %s",
                     format_bytes(LOG_MAX_BYTES).text);
    } else if (!text) {
        error_format(error, STATUS_USAGE, "it is not a text file");
        error_format_remedy(error, "Save a workbook as CSV, and unpack an archive.");
    }
    return text;
}

bool log_parse(struct record *record, const char *bytes, size_t size,
               const struct log_options *options, struct error *error)
{
    char *text = check_options(options, error) ? text_of_log(bytes, size, error) : NULL;
    if (!text)
        return false;
    record_init(record);
    struct reader reader = {.options = options, .record = record, .start = INFINITY};
    bool is_read = read_text(&reader, text, error);
    groups_free(&reader.groups);
    axis_free(&reader.axis);
    table_free(&reader.table);
    free(text);
    if (!is_read)
        record_free(record);
    return is_read;
}
