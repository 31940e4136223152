#include "capture/period.h"

#include "base/alloc.h"
#include "base/json.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PERIOD = 2000, LEAST_ROUNDS = 3, LEAST_STEPS = 16, MAX_OMITTED = 100 };
enum { THREADS = UINT16_MAX + 1 };

/* An entry that gives a loop its rhythm. Releases and questions come when they like. */
struct beat {
    uint64_t sound;
    size_t index; /* among the thread's entries */
};

/* Whose calls make the loop, in the order in which these are tried. The last is for a program that
 * starts a thread for each iteration. */
enum threads { THREADS_IN_TURN, BUSIEST_THREAD, ANY_THREAD };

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
    const uint32_t parts[] = {kernel ? kernel->text : 0,
                              entry->call,
                              entry->op,
                              entry->kind,
                              entry->mode,
                              entry->flags & (LOG_FAILED | LOG_ASYNC)};
    uint64_t sound = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        sound = (sound ^ sound >> 32 ^ parts[i]) * 0x9e3779b97f4a7c15ULL;
    return sound;
}

static entry_pointer entry_at(const struct log *log, size_t length, size_t index)
{
    return &log->entries[(log->entry_count - length + index) % LOG_ENTRIES];
}

static uint16_t busiest_thread(const struct log *log, size_t length)
{
    size_t *beats = xcalloc(THREADS, sizeof *beats);
    uint16_t busiest = 0;
    for (size_t i = 0; i < length; i++) {
        entry_pointer entry = entry_at(log, length, i);
        if (is_beat(entry) && ++beats[entry->thread] > beats[busiest])
            busiest = entry->thread;
    }
    free(beats);
    return busiest;
}

static void gather(struct period *period, struct rhythm *rhythm, enum threads threads)
{
    const struct log *log = period->log;
    size_t length = log_length(log);
    uint16_t busiest = busiest_thread(log, length);
    period->count = 0;
    *rhythm = (struct rhythm){.beats = rhythm->beats};
    for (size_t i = 0; i < length; i++) {
        entry_pointer entry = entry_at(log, length, i);
        if (threads == BUSIEST_THREAD && entry->thread != busiest)
            continue;
        uint64_t voice = threads == THREADS_IN_TURN ? entry->thread : 0;
        if (is_beat(entry))
            rhythm->beats[rhythm->count++] =
                (struct beat){sound_of(log, entry) ^ voice, period->count};
        period->entries[period->count++] = entry;
    }
}

/* A few calls before the loop are set-up. */
static void name_other_threads(const struct period *period)
{
    const struct log *log = period->log;
    bool *takes_part = xcalloc(THREADS, sizeof *takes_part);
    size_t *calls = xcalloc(THREADS, sizeof *calls);
    for (size_t i = period->first; i < period->end; i++)
        takes_part[period->entries[i]->thread] = true;
    size_t length = log_length(log);
    for (size_t i = 0, own_calls = 0; i < length; i++) {
        entry_pointer entry = entry_at(log, length, i);
        if (takes_part[entry->thread])
            own_calls++;
        else if (++calls[entry->thread] >= LEAST_STEPS || own_calls >= LEAST_STEPS)
            omit(period->omitted, "%s is left out where other threads than the loop's call it.",
                 log_text(log, entry->call));
    }
    free(calls);
    free(takes_part);
}

static void name_threads(const struct period *period, enum threads threads)
{
    if (threads != ANY_THREAD)
        name_other_threads(period);
    for (size_t i = period->first; i < period->end; i++)
        if (threads == ANY_THREAD ||
            period->entries[i]->thread != period->entries[period->first]->thread)
            omit(period->omitted,
                 "Calls that the program's threads make in turn are on one thread.");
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

enum { OWN_REFERENCES = 3 };

static size_t reference_count(entry_pointer entry)
{
    size_t count = (size_t)OWN_REFERENCES + entry->wait_count + entry->argument_count;
    return count < LOG_MAX_ARGUMENTS ? count : LOG_MAX_ARGUMENTS;
}

static log_ref reference_at(const struct log *log, entry_pointer entry, size_t n)
{
    const log_ref own[OWN_REFERENCES] = {entry->target, entry->other, entry->home};
    return n < OWN_REFERENCES ? own[n] : log_item(log, entry, n - OWN_REFERENCES)->object;
}

/* By slot, 1 + the index of the entry that created the object, or 0 for one that is older than the
 * entry `since`. The caller frees it. */
static size_t *find_births(const struct period *period, size_t since)
{
    size_t *born = xcalloc(LOG_OBJECTS, sizeof *born);
    for (size_t i = since; i < period->count; i++)
        born[period->entries[i]->created % LOG_OBJECTS] =
            born[period->entries[i]->event % LOG_OBJECTS] = i + 1;
    return born;
}

/* How often an iteration that begins at `first` would use what earlier ones made. */
static size_t crossings(const struct period *period, const size_t *born, size_t before,
                        size_t first, size_t end)
{
    size_t count = 0;
    for (size_t i = first; i < end; i++) {
        entry_pointer entry = period->entries[i];
        for (size_t n = 0; n < reference_count(entry); n++) {
            log_ref ref = reference_at(period->log, entry, n);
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
    size_t *born = find_births(period, 0);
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

/* Objects that iterations create are new each time, which is no difference. */
static bool same_objects(const struct log *log, const size_t *born, entry_pointer one,
                         entry_pointer other)
{
    for (size_t n = 0; n < reference_count(one) && n < reference_count(other); n++) {
        log_ref a = reference_at(log, one, n);
        log_ref b = reference_at(log, other, n);
        if (a != b && a % LOG_OBJECTS && b % LOG_OBJECTS && !born[a % LOG_OBJECTS] &&
            !born[b % LOG_OBJECTS])
            return false;
    }
    return true;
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
    size_t *born = find_births(period, rhythm->beats[rhythm->start].index);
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
            entry_pointer later = period->entries[rhythm->beats[at + i].index];
            if (at > first && !same_objects(log, born, entry, later))
                omit(period->omitted,
                     "%s: its objects change between iterations, and the workload keeps those of "
                     "one.",
                     log_text(log, entry->call));
            if (at > first && !same_values(log, entry, later))
                omit(period->omitted,
                     "%s: its values change between iterations, and the workload keeps those of "
                     "one.",
                     log_text(log, entry->call));
        }
        covered = at + rhythm->period;
        at = covered - 1;
    }
    free(born);
    period->loop_end = rhythm->beats[covered - 1].index + 1;
}

bool period_find(struct period *period, const struct log *log, uint64_t iterations, json_t *omitted)
{
    *period = (struct period){
        .log = log, .omitted = omitted, .entries = xcalloc(LOG_ENTRIES, sizeof(entry_pointer))};
    struct rhythm rhythm = {.beats = xcalloc(LOG_ENTRIES, sizeof *rhythm.beats)};
    enum threads threads = THREADS_IN_TURN;
    bool found;
    for (;; threads++) {
        gather(period, &rhythm, threads);
        /* Threads that run side by side also take turns for a while, when they share a core. */
        found = find_rhythm(&rhythm) &&
                (threads != THREADS_IN_TURN || 2 * rhythm.length > rhythm.count);
        if (found || threads == ANY_THREAD)
            break;
    }
    if (found) {
        match_watch(period, &rhythm, iterations);
        size_t first = choose_first_beat(period, &rhythm);
        period->first = rhythm.beats[first].index;
        period->end = rhythm.beats[first + rhythm.period].index;
        compare_iterations(period, &rhythm, first);
        name_threads(period, threads);
    }
    free(rhythm.beats);
    return found;
}

void period_free(struct period *period)
{
    free(period->entries);
    *period = (struct period){0};
}
