/* Decides what each column is for. */
#include "jobs/logs/table/table.h"

#include "core/base/units.h"
#include "jobs/logs/table/formats.h"
#include "jobs/logs/text/moment.h"
#include "jobs/logs/text/number.h"

#include <string.h>
#include <strings.h>

enum { SAMPLED_ROWS = 1000, LONGEST_CYCLE = 16 };

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

static bool is_from_nvidia_smi(const struct table *table)
{
    static const char *const fields[] = {"memory.used",   "memory.free",     "memory.total",
                                         "used_memory [", "used_gpu_memory", "utilization.gpu"};
    for (size_t i = 0; i < table->column_count; i++)
        for (size_t field = 0; field < COUNT_OF(fields); field++)
            if (starts_with(table->columns[i].name, fields[field]))
                return true;
    for (size_t i = 0; table->is_headless && i < table->column_count; i++)
        if (table->separator == ',' && strstr(table_example(table, &table->columns[i]), " MiB"))
            return true;
    return false;
}

static bool is_memory(const struct column *column)
{
    return column->role >= USE_JUDGED && column->role <= USE_CONTEXT && !column->unit &&
           !column->is_count;
}

static bool has_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return true;
    return false;
}

static bool is_from_ps(const struct table *table)
{
    return has_column(table, "PID") && (has_column(table, "TTY") || has_column(table, "STAT"));
}

/* They look like times, but say when the process began and how much processor it has used. */
static bool is_process_clock(const struct table *table, const struct column *column)
{
    return is_from_ps(table) && (!strcmp(column->name, "TIME") || !strcmp(column->name, "START") ||
                                 !strcmp(column->name, "STIME"));
}

static void apply_conventions(const struct table *table, struct column *column)
{
    double bare_scale = is_from_ps(table) ? KIB : table->format->bare_scale;
    if (is_memory(column) && !(column->scale > 0))
        column->scale = bare_scale;
    /* dmon's and pmon's "mem" is how busy the memory is. */
    column->may_be_in_use &= !table->format->header;
    column->is_swap = table->format->patterns && starts_with(column->name, "swap");
    if (strcmp(column->name, "VRAM%") == 0) {
        *column = (struct column){
            .name = column->name, .role = USE_JUDGED, .is_count = true, .is_share = true};
    } else if (table->format->is_of_gpus) {
        if (!strcasecmp(column->name, "index") || !strcasecmp(column->name, "name"))
            column->role = USE_DEVICE;
        else if (column->role == USE_ITERATION && column->rank == 1)
            column->role = USE_UNKNOWN;
        if (!strcasestr(column->name, "memory.") && !starts_with(column->name, "used_"))
            return;
        column->measures = "device_memory";
        column->scale = column->scale > 0 ? column->scale : MIB;
        if (starts_with(column->name, "memory.reserved"))
            column->role = USE_CONTEXT;
    }
}

static bool varies(const struct table *table, const struct column *column)
{
    for (size_t row = 1; row < table->rows; row++)
        if (strcmp(table_cell(table, row, column), table_cell(table, 0, column)) != 0)
            return true;
    return false;
}

/* Whether nearly every cell is the one a few rows above it, as a GPU's index is. */
static bool cycles(const struct table *table, const struct column *column)
{
    size_t rows = table->rows < SAMPLED_ROWS ? table->rows : SAMPLED_ROWS;
    for (size_t period = 1; period * 4 <= rows && period <= LONGEST_CYCLE; period++) {
        size_t repeats = 0;
        for (size_t row = period; row < rows; row++)
            repeats +=
                !strcmp(table_cell(table, row, column), table_cell(table, row - period, column));
        if (period == 1 && repeats * 10 > rows)
            return false;
        if (repeats * 10 >= (rows - period) * 9)
            return true;
    }
    return false;
}

/* A unit in the cells, or a date, says more than a name does. */
static void consult_cells(const struct table *table, struct column *column)
{
    const char *example = table_example(table, column);
    struct number number;
    struct moment moment;
    if (number_parse(example, '.', &number) || number_parse(example, ',', &number)) {
        bool is_unclaimed = column->role == USE_UNKNOWN || column->role >= USE_PROCESS;
        if (strcmp(number.suffix, "%") == 0 && (is_unclaimed || is_memory(column))) {
            column->role = USE_CONTEXT;
            column->unit = "percent";
        } else if (*number.suffix && number.suffix[1] && bytes_in(number.suffix) > 0) {
            if (table->is_headless)
                column->role = varies(table, column) ? USE_FALLBACK : USE_CONTEXT;
            else if (column->role == USE_DEVICE || column->role == USE_HOST)
                column->role = USE_JUDGED;
            else if (column->role == USE_UNKNOWN)
                column->role = USE_FALLBACK;
        }
    } else if (moment_parse(example, &moment) && column->role < USE_PROCESS &&
               !table->format->lists_processes) {
        if (column->role != USE_UNKNOWN || moment.has_clock || moment.year > 2000)
            column->role = USE_TIME;
    }
}

static size_t count_role(const struct table *table, enum use role)
{
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        count += table->columns[i].role == role;
    return count;
}

static void change_roles(struct table *table, enum use from, enum use to)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].role == from)
            table->columns[i].role = to;
}

static bool assign_named(struct table *table, const char *option, const char *name, enum use role,
                         struct error *error)
{
    struct column *column = table_find(table, option, name, error);
    if (!column)
        return false;
    if (role == USE_TIME && column->role != USE_TIME)
        column->scale = 0;
    if (role == USE_JUDGED && (column->role == USE_TIME || column->unit))
        column->is_count = true;
    if (role != USE_DEVICE || column->role < USE_PROCESS)
        column->role = role;
    return true;
}

static bool apply_options(struct table *table, const struct log_options *options,
                          struct error *error)
{
    if (options->columns.count) {
        change_roles(table, USE_JUDGED, USE_CONTEXT);
        change_roles(table, USE_FALLBACK, USE_CONTEXT);
    }
    if (options->iteration || options->time || options->interval > 0)
        change_roles(table, USE_ITERATION, USE_UNKNOWN);
    if (options->interval > 0)
        change_roles(table, USE_TIME, USE_UNKNOWN);
    for (size_t i = 0; i < options->columns.count; i++)
        if (!assign_named(table, "column", options->columns.items[i], USE_JUDGED, error))
            return false;
    for (size_t i = 0; i < options->by.count; i++)
        if (!assign_named(table, "by", options->by.items[i], USE_DEVICE, error))
            return false;
    return (!options->iteration ||
            assign_named(table, "iteration", options->iteration, USE_ITERATION, error)) &&
           (!options->time || assign_named(table, "time", options->time, USE_TIME, error));
}

static bool ensure_judged(struct table *table, struct error *error)
{
    static const char name_them[] = "Name them with --header, such as --header "
                                    "'timestamp,index,memory.used' or --header 'iteration,rss_kb'.";
    bool has_memory = false;
    for (size_t i = 0; i < table->column_count; i++)
        has_memory |= table->columns[i].role == USE_JUDGED && is_memory(&table->columns[i]);
    if (table->is_headless && !count_role(table, USE_JUDGED)) {
        if (!count_role(table, USE_FALLBACK) && count_role(table, USE_CONTEXT))
            for (size_t i = 0; i < table->column_count; i++)
                if (is_memory(&table->columns[i]) && !count_role(table, USE_FALLBACK))
                    table->columns[i].role = USE_FALLBACK;
        if (count_role(table, USE_FALLBACK) != 1) {
            error_format(
                error, STATUS_USAGE,
                "it has no header, so nothing says which of its %zu columns is memory in use",
                table->column_count);
            return error_remedy(error, name_them);
        }
        table_note(table, "The file has no header. The column that is judged was taken for memory "
                          "in use; --header says otherwise.");
    }
    for (size_t i = 0; has_memory && i < table->column_count; i++)
        if ((table->columns[i].is_listed = table->columns[i].role == USE_FALLBACK))
            table_leave_out(
                table, json_textf("the column \"%s\"", table->columns[i].name),
                "It may be a peak or a size, and not memory in use. --column judges it.");
    change_roles(table, USE_FALLBACK, has_memory ? USE_CONTEXT : USE_JUDGED);
    return count_role(table, USE_JUDGED) ||
           table_refuse(table, "no column is named like memory in use",
                        table->format->lists_gpus && !table->format->is_of_gpus
                            ? "Log again with -s m, which makes dmon and pmon show memory, or name "
                              "the column to judge with --column NAME."
                            : "Name the one to judge with --column NAME.",
                        error);
}

/* `free` prints no unit. Where only one gives the machine a likely size, from 4 GiB to 256 GiB in
 * MiB or up to 4 TiB otherwise, it is that one. */
static void infer_unit_of_free(struct table *table)
{
    struct column *used = &table->columns[1], *total = &table->columns[2],
                  *swap = &table->columns[3];
    char *suffix;
    double size = strtod(table_example(table, total), &suffix);
    const char *unit = *suffix                            ? NULL
                       : size >= 0x1p32                   ? "B"
                       : size >= 0x1p22                   ? "KiB"
                       : size >= 0x1p12 && size <= 0x1p18 ? "MiB"
                                                          : NULL;
    if (!unit)
        return;
    used->scale = total->scale = swap->scale = bytes_in(unit);
    table_note(table, "By the machine's total, the figures are in %s. --unit says otherwise.",
               unit);
}

bool table_assign_roles(struct table *table, const struct log_options *options, struct error *error)
{
    if (table->format == &delimited_format && is_from_nvidia_smi(table))
        table->format = &nvidia_smi_format;
    for (size_t i = 0; i < table->column_count; i++) {
        apply_conventions(table, &table->columns[i]);
        consult_cells(table, &table->columns[i]);
        if (is_process_clock(table, &table->columns[i]))
            table->columns[i].role = USE_UNKNOWN;
        if (table->is_headless && table->columns[i].role == USE_UNKNOWN &&
            !count_role(table, USE_DEVICE) &&
            !strchr(table_example(table, &table->columns[i]), ' ') &&
            cycles(table, &table->columns[i]))
            table->columns[i].role = USE_DEVICE;
    }
    if (!apply_options(table, options, error) || !ensure_judged(table, error))
        return false;
    if (strcmp(table->format->name, "free") == 0 && !options->unit)
        infer_unit_of_free(table);
    for (size_t i = 0; options->unit && i < table->column_count; i++)
        if (is_memory(&table->columns[i]) && !(table->columns[i].scale > 0))
            table->columns[i].scale = bytes_in(options->unit);
    return true;
}
