#include "capture/period.h"

#include "base/alloc.h"
#include "base/json.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PERIOD = 2000, LEAST_ROUNDS = 3, LEAST_STEPS = 16, MAX_OMITTED = 100 };

/* An entry that gives a loop its rhythm. Releases and questions come when they like. */
struct beat {
    uint64_t sound;
    size_t index; /* among the thread's entries */
};

struct rhythm {
    struct beat *beats;
    size_t count;
    size_t period, start, length; /* the longest stretch that repeats */
};

void omit(json_t *omitted, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    size_t count = json_array_size(omitted);
    json_t *sentence = json_text(count < MAX_OMITTED ? text : "More is left out than is listed.");
    bool known = false;
    for (size_t i = 0; i < count; i++)
        known |= json_equal(sentence, json_array_get(omitted, i));
    if (!known)
        json_array_append(omitted, sentence);
    json_decref(sentence);
}

static bool is_beat(entry_pointer entry)
{
    return !(entry->flags & LOG_OFF_BEAT);
}

static uint64_t sound_of(const struct log *log, entry_pointer entry)
{
    entry_pointer kernel = entry->flags & LOG_LAUNCHES ? log_object(log, entry->target) : NULL;
    return (uint64_t)(kernel ? kernel->text : 0) << 32 | (uint64_t)entry->call << 2 |
           (entry->flags & (LOG_FAILED | LOG_ASYNC));
}

static entry_pointer entry_at(const struct log *log, size_t length, size_t index)
{
    return &log->entries[(log->entry_count - length + index) % LOG_ENTRIES];
}

static void gather(struct period *period, struct rhythm *rhythm)
{
    const struct log *log = period->log;
    size_t length = log_length(log);
    size_t *beats = xcalloc(UINT16_MAX + 1, sizeof *beats);
    uint16_t busiest = 0;
    for (size_t i = 0; i < length; i++) {
        entry_pointer entry = entry_at(log, length, i);
        if (is_beat(entry) && ++beats[entry->thread] > beats[busiest])
            busiest = entry->thread;
    }
    for (size_t i = 0; i < length; i++) {
        entry_pointer entry = entry_at(log, length, i);
        if (entry->thread != busiest) {
            if (beats[entry->thread] >= LEAST_STEPS || rhythm->count >= LEAST_STEPS)
                omit(period->omitted,
                     "%s is left out where other threads than the busiest call it.",
                     log_text(log, entry->call));
            continue;
        }
        if (is_beat(entry))
            *ARRAY_APPEND(rhythm->beats, rhythm->count) =
                (struct beat){sound_of(log, entry), period->count};
        *ARRAY_APPEND(period->entries, period->count) = entry;
    }
    free(beats);
}

/* A longer period must explain clearly more, or every multiple of the true one would do. */
static bool find_rhythm(struct rhythm *rhythm)
{
    const struct beat *beats = rhythm->beats;
    for (size_t period = 1; period <= MAX_PERIOD && period * LEAST_ROUNDS <= rhythm->count;
         period++) {
        size_t to_beat = rhythm->length + rhythm->length / 8;
        for (size_t start = 0, end = period; start + to_beat < rhythm->count && end < rhythm->count;
             end++) {
            if (beats[end].sound != beats[end - period].sound) {
                start = end + 1 - period;
            } else if (end + 1 - start > to_beat && end + 1 - start >= period * LEAST_ROUNDS) {
                to_beat = end + 1 - start;
                *rhythm = (struct rhythm){rhythm->beats, rhythm->count, period, start, to_beat};
            }
        }
    }
    return rhythm->length >= LEAST_STEPS;
}

static void match_watch(const struct period *period, struct rhythm *rhythm, uint64_t iterations)
{
    if (!iterations)
        return;
    double rounds = (double)period->log->beat_count / (double)iterations / (double)rhythm->period;
    if (rounds < 1.5 || rounds > MAX_PERIOD)
        return;
    size_t longer = (size_t)(rounds + 0.5) * rhythm->period;
    if (longer <= MAX_PERIOD && longer * LEAST_ROUNDS <= rhythm->length)
        rhythm->period = longer;
}

/* How often an iteration that begins at `first` would use what earlier ones made. */
static size_t crossings(const struct period *period, const size_t *born, size_t before,
                        size_t first, size_t end)
{
    size_t count = 0;
    for (size_t i = first; i < end; i++) {
        entry_pointer entry = period->entries[i];
        size_t items = (size_t)entry->wait_count + entry->argument_count;
        const log_ref own[] = {entry->target, entry->other, entry->home};
        for (size_t n = 0; n < COUNT_OF(own) + items && n < LOG_MAX_ARGUMENTS; n++) {
            log_ref ref = n < COUNT_OF(own)
                              ? own[n]
                              : log_item(period->log, entry, n - COUNT_OF(own))->object;
            size_t at = born[ref % LOG_OBJECTS];
            count += ref % LOG_OBJECTS && at > before && at <= first;
        }
    }
    return count;
}

static bool waits(const struct log *log, entry_pointer entry)
{
    const char *op = log_text(log, entry->op);
    return !strcmp(op, "finish") || !strcmp(op, "wait") ||
           (!strcmp(op, "read") && !(entry->flags & LOG_ASYNC));
}

/* The beat of the second round at which the fewest objects are in the middle of their lives, and
 * if possible after the program has waited. */
static size_t choose_first_beat(const struct period *period, const struct rhythm *rhythm)
{
    size_t *born = xcalloc(LOG_OBJECTS, sizeof *born); /* index + 1 */
    for (size_t i = 0; i < period->count; i++)
        born[period->entries[i]->created % LOG_OBJECTS] =
            born[period->entries[i]->event % LOG_OBJECTS] = i + 1;
    size_t best = 0;
    size_t least = SIZE_MAX;
    for (size_t at = rhythm->start + rhythm->period; at < rhythm->start + 2 * rhythm->period;
         at++) {
        const struct beat *beat = &rhythm->beats[at];
        size_t cost = 4 * crossings(period, born, rhythm->beats[rhythm->start].index, beat->index,
                                    beat[rhythm->period].index) +
                      2 * !waits(period->log, period->entries[beat[-1].index]) +
                      waits(period->log, period->entries[beat->index]);
        if (cost < least) {
            least = cost;
            best = at;
        }
    }
    free(born);
    return best;
}

static bool same_values(const struct log *log, entry_pointer one, entry_pointer other)
{
    bool same = one->size == other->size && one->offset == other->offset &&
                one->text == other->text &&
                !memcmp(one->extent, other->extent, sizeof one->extent) && one->data == other->data;
    for (size_t i = 0; same && i < one->argument_count && i < other->argument_count; i++) {
        const struct log_item *a = log_item(log, one, one->wait_count + i);
        const struct log_item *b = log_item(log, other, other->wait_count + i);
        same = a->size == b->size && a->blob == b->blob &&
               !memcmp(a->bytes, b->bytes, sizeof a->bytes);
    }
    return same;
}

static bool repeats_at(const struct rhythm *rhythm, size_t first, size_t at)
{
    for (size_t i = 0; i < rhythm->period; i++)
        if (at + i >= rhythm->count ||
            rhythm->beats[at + i].sound != rhythm->beats[first + i].sound)
            return false;
    return true;
}

static bool is_in_period(const struct rhythm *rhythm, size_t first, uint64_t sound)
{
    for (size_t i = 0; i < rhythm->period; i++)
        if (rhythm->beats[first + i].sound == sound)
            return true;
    return false;
}

/* Names what other iterations do differently, or besides. */
static void compare_iterations(struct period *period, const struct rhythm *rhythm, size_t first)
{
    const struct log *log = period->log;
    size_t covered = 0; /* the end of the latest iteration */
    for (size_t at = 0; at < rhythm->count; at++) {
        if (!repeats_at(rhythm, first, at))
            continue;
        for (size_t extra = covered; covered && extra < at; extra++)
            if (!is_in_period(rhythm, first, rhythm->beats[extra].sound))
                omit(period->omitted, "%s is left out where it comes only now and then.",
                     log_text(log, period->entries[rhythm->beats[extra].index]->call));
        for (size_t i = 0; i < rhythm->period; i++) {
            entry_pointer entry = period->entries[rhythm->beats[first + i].index];
            if (at > first &&
                !same_values(log, entry, period->entries[rhythm->beats[at + i].index]))
                omit(period->omitted,
                     "%s: its values change between iterations, and the workload keeps those of "
                     "one.",
                     log_text(log, entry->call));
        }
        covered = at + rhythm->period;
        at = covered - 1;
    }
    period->loop_end = rhythm->beats[covered - 1].index + 1;
}

bool period_find(struct period *period, const struct log *log, uint64_t iterations, json_t *omitted)
{
    *period = (struct period){.log = log, .omitted = omitted};
    struct rhythm rhythm = {0};
    gather(period, &rhythm);
    bool found = find_rhythm(&rhythm);
    if (found) {
        match_watch(period, &rhythm, iterations);
        size_t first = choose_first_beat(period, &rhythm);
        period->first = rhythm.beats[first].index;
        period->end = rhythm.beats[first + rhythm.period].index;
        compare_iterations(period, &rhythm, first);
    }
    free(rhythm.beats);
    return found;
}

void period_free(struct period *period)
{
    free(period->entries);
    *period = (struct period){0};
}
