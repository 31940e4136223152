/* nvidia-smi lists its GPUs in turn, even if no column tells them apart. */
#include "jobs/logs/rows/groups.h"

#include "jobs/logs/table/formats.h"
#include "jobs/logs/text/number.h"

#include <math.h>

#define LONGEST_TURN_SECONDS 1.5 /* that nvidia-smi takes from one GPU to the next */

/* Of roughness(). */
#define STRONG_PATTERN 0.125
#define WEAK_PATTERN 0.5
#define WAVE 2.0

enum { SAMPLED_ROWS = 2000, ROWS_IN_A_RUN = 200, TOOTH_RISES = 5, TOOTH_RISES_PER_FALL = 3 };
enum { USUAL_MOST_DEVICES = 8 };

static double gap_before(const struct group *group, const double *positions, size_t at)
{
    return fabs(positions[group->rows[at]] - positions[group->rows[at - 1]]);
}

static int compare_gaps(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* A longer gap parts two samples. The longest few are passed over, as they may be pauses. */
static double gap_between_samples(const struct group *group, const double *positions)
{
    double gaps[SAMPLED_ROWS];
    size_t count = 0;
    for (; count + 1 < group->count && count < SAMPLED_ROWS; count++)
        gaps[count] = gap_before(group, positions, count + 1);
    qsort(gaps, count, sizeof *gaps, compare_gaps);
    return gaps[count - 1 - count / (MAX_TURNS + MAX_TURNS / 2)] / 3;
}

static size_t burst_length(const struct group *group, const double *positions, size_t start,
                           double gap)
{
    size_t end = start + 1;
    while (end < group->count && gap_before(group, positions, end) <= gap)
        end++;
    return end - start;
}

/* The number of rows that nearly every sample has, or 1. */
static size_t usual_burst(const struct group *group, const double *positions, double gap)
{
    size_t rows_in[MAX_TURNS + 1] = {0};
    size_t at = 0;
    for (size_t length; at < group->count && at < SAMPLED_ROWS; at += length) {
        length = burst_length(group, positions, at, gap);
        rows_in[length <= MAX_TURNS ? length : 0] += length;
    }
    for (size_t turns = 2; turns <= MAX_TURNS; turns++)
        if (rows_in[turns] * 10 >= at * 8 && rows_in[turns] > 2 * turns)
            return turns;
    return 1;
}

/* 0 if one of the two has no reading. */
static double change(const struct group *group, const struct table *table,
                     const struct column *column, size_t from, size_t to)
{
    struct number one, other;
    char decimal = column_decimal(column);
    return number_parse(table_cell(table, group->rows[from], column), decimal, &one) &&
                   number_parse(table_cell(table, group->rows[to], column), decimal, &other)
               ? other.value - one.value
               : 0;
}

/* A long log is sampled in runs, since single rows may always be of the same device. */
static size_t next_sampled(const struct group *group, size_t at)
{
    return at + 1 + ((at + 1) % ROWS_IN_A_RUN ? 0 : group->count / SAMPLED_ROWS * ROWS_IN_A_RUN);
}

/* The largest difference between neighbours that comes again `turns` rows later. */
static double largest_recurring(const struct group *group, const struct table *table,
                                const struct column *column, size_t turns)
{
    double largest = 0;
    for (size_t at = 0; at + turns + 1 < group->count; at = next_sampled(group, at))
        largest =
            fmax(largest, fmin(fabs(change(group, table, column, at, at + 1)),
                               fabs(change(group, table, column, at + turns, at + turns + 1))));
    return largest;
}

/* How much more rows that are `lag` apart differ than neighbours, in all judged columns. If it is
 * clipped, a job's start or one bad reading counts only as much as the devices differ. */
static double roughness(const struct group *group, const struct table *table, size_t lag,
                        bool is_clipped)
{
    double apart = 0, neighbours = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->role != USE_JUDGED)
            continue;
        double most = is_clipped ? largest_recurring(group, table, column, lag) : INFINITY;
        for (size_t at = 0; at + lag < group->count; at = next_sampled(group, at)) {
            apart += fmin(most, fabs(change(group, table, column, at, at + lag)));
            neighbours += fmin(most, fabs(change(group, table, column, at, at + 1)));
        }
    }
    return neighbours > 0 ? apart / neighbours : 1;
}

/* Teeth repeat as devices in turn do, but they are long and rise from nearly each row to the next.
 */
static bool has_teeth(const struct group *group, const struct table *table, size_t period)
{
    size_t rises = 0, falls = 0;
    for (size_t i = 0; i < table->column_count; i++)
        for (size_t at = 1; table->columns[i].role == USE_JUDGED && at <= period; at++) {
            double step = change(group, table, &table->columns[i], at - 1, at);
            rises += step > 0;
            falls += step < 0;
        }
    return rises >= TOOTH_RISES && rises > TOOTH_RISES_PER_FALL * falls;
}

/* Without times only a strong pattern in the readings shows the turns. */
static size_t turns_by_pattern(const struct group *group, const struct table *table)
{
    for (size_t turns = 2; turns <= MAX_TURNS && turns * 8 <= group->count; turns++)
        if (roughness(group, table, turns, true) < STRONG_PATTERN)
            return has_teeth(group, table, turns) ? 1 : turns;
    return 1;
}

/* Evenly timed rows may still be of devices that are slow to answer. But a long pattern in which
 * neighbours are far more alike than other rows is one device's waves or bursts. */
static size_t turns_despite_times(const struct group *group, const struct table *table)
{
    size_t turns = turns_by_pattern(group, table);
    for (size_t lag = 2; turns > USUAL_MOST_DEVICES && lag <= turns / 2; lag++)
        if (roughness(group, table, lag, false) > WAVE)
            return 1;
    return turns;
}

void group_split_by_turn(struct groups *groups, size_t index, struct table *table,
                         const double *positions)
{
    struct group whole = groups->items[index];
    if (whole.count < 4 || (!positions && (groups->count > 1 || !table->format->is_of_gpus)))
        return;
    double gap = positions ? gap_between_samples(&whole, positions) : 0;
    size_t turns =
        positions ? usual_burst(&whole, positions, gap) : turns_by_pattern(&whole, table);
    if (turns == 1 && positions && groups->count == 1 && table->format->is_of_gpus &&
        fmin(gap_before(&whole, positions, 1), gap_before(&whole, positions, 2)) <=
            LONGEST_TURN_SECONDS)
        groups->mixed_devices = turns_despite_times(&whole, table) - 1;
    if (turns == 1 || roughness(&whole, table, turns, true) >= WEAK_PATTERN)
        return;

    struct group parts[MAX_TURNS] = {0};
    for (size_t at = 0, length; at < whole.count; at += length) {
        length = positions ? burst_length(&whole, positions, at, gap) : turns;
        for (size_t turn = 0; length == turns && turn < turns && at + turn < whole.count; turn++)
            *ARRAY_APPEND(parts[turn].rows, parts[turn].count) = whole.rows[at + turn];
    }
    free(whole.rows);
    for (size_t turn = 0; turn < turns; turn++) {
        parts[turn].turn = turn + 1;
        *(turn ? ARRAY_APPEND(groups->items, groups->count) : &groups->items[index]) = parts[turn];
    }
    table_note(table,
               "Each sample has %zu rows that no column tells apart. They were taken for as many "
               "series, in turn, and incomplete samples were left out.",
               turns);
}
