/* Finds the call that marks an iteration, from how often each signature came since the last review.
 * Counts, unlike a sequence, are the same however threads interleave. */
#include "inject/tracer/internal.h"

#include <stdlib.h>

enum {
    LEAST_WINDOW = 32,
    WINDOW_DIVISOR = 8, /* a window is this share of all calls so far */
    LEAST_RECURRENCES = 3,
    SMALL_WINDOW = 256, /* its edges may have made an occasional call look like the loop's */
};

/* Calls are occasional if the rest come this many times as often as they do together. These are no
 * round numbers, or the edges of a window would decide about a program that uses one. */
#define GAP_TO_WHOLE_LOOP 4.5 /* where the rest both submit and wait */
#define GAP_FROM_WAITS 3.5    /* and the occasional ones only wait, as PyOpenCL's arrays do */
#define GAP_TO_ANY_LOOP 35.5

/* Several extra calls at once are occasional too, if each is this rare and they are few in all. */
#define GAP_FROM_EACH 6.5
#define GAP_FROM_ALL 3.7

/* The variance of the gaps between a call's times, over their squared mean. It is about 1 for a
 * call that comes by chance, and at most 1/3 for a loop whose lengths are evenly spread. */
#define MOST_SPREAD_OF_A_LOOP 0.4

struct tally {
    uint64_t count;
    const struct trace_signature *signature;
};

static struct period {
    struct tally tallies[TRACE_SIGNATURES]; /* rarest first */
    size_t count;
    uint64_t calls;
    double length;
    uint32_t newest_when_chosen; /* a serial */
    uint16_t flags;
    bool has_objected;
} period;

void period_start(void)
{
    period = (struct period){0};
}

double period_length(void)
{
    return period.length;
}

uint16_t period_flags(void)
{
    return period.flags;
}

/* Sorts by insertion, because qsort may allocate. */
static void close_window(struct trace *trace)
{
    period.count = period.calls = 0;
    for (size_t i = 0; i < TRACE_SIGNATURES; i++) {
        struct trace_signature *signature = &trace->signatures[i];
        uint64_t count = FLIGHT_LOAD(signature->count) - signature->reviewed;
        if (!count)
            continue;
        signature->reviewed += count;
        period.calls += count;
        size_t place = period.count++;
        for (; place > 0 && period.tallies[place - 1].count > count; place--)
            period.tallies[place] = period.tallies[place - 1];
        period.tallies[place] = (struct tally){count, signature};
    }
}

static size_t count_occasional(void)
{
    uint64_t rarer = period.calls;
    bool blocks = false;
    size_t waits = 0;
    while (waits < period.count && period.tallies[waits].signature->flags & CALL_ONLY_WAITS)
        waits++;
    for (size_t first = period.count; first-- > 1;) {
        rarer -= period.tallies[first].count;
        blocks |= period.tallies[first].signature->flags & CALL_BLOCKS;
        bool is_whole = blocks && first + 1 < period.count;
        double gap = !is_whole        ? GAP_TO_ANY_LOOP
                     : first <= waits ? GAP_FROM_WAITS
                                      : GAP_TO_WHOLE_LOOP;
        double count = (double)period.tallies[first].count;
        bool are_few = is_whole &&
                       count >= (double)period.tallies[first - 1].count * GAP_FROM_EACH &&
                       (double)(period.calls - rarer) >= (double)rarer * GAP_FROM_ALL;
        if (are_few || count >= (double)rarer * gap)
            return first;
    }
    return 0;
}

static bool marks_better(const struct trace_signature *one, const struct trace_signature *other)
{
    if ((one->flags ^ other->flags) & CALL_BLOCKS)
        return one->flags & CALL_BLOCKS;
    return one->serial > other->serial;
}

/* Of the calls that come once an iteration, the last that blocks. NULL if nothing recurs yet. */
static const struct tally *propose(void)
{
    const struct tally *rarest = &period.tallies[count_occasional()], *best = rarest;
    if (!period.count || rarest->count < LEAST_RECURRENCES)
        return NULL;
    uint64_t as_rare = rarest->count + 1 + rarest->count / 8;
    for (const struct tally *each = rarest;
         each < period.tallies + period.count && each->count <= as_rare; each++)
        best = marks_better(each->signature, best->signature) ? each : best;
    return best;
}

static uint64_t count_in_window(const struct trace_signature *signature)
{
    for (size_t i = 0; i < period.count; i++)
        if (period.tallies[i].signature == signature)
            return period.tallies[i].count;
    return 0;
}

static bool comes_by_chance(const struct trace_signature *signature)
{
    struct trace_gaps gaps = signature->gaps;
    return gaps.squares * gaps.count > gaps.sum * gaps.sum * (1 + MOST_SPREAD_OF_A_LOOP);
}

/* A marker that still recurs gives way only if it has twice proved to be part of an inner loop, an
 * occasional call, or part of a loop that began after it was chosen. It never does to a rarer call
 * that comes by chance: a program whose inputs vary has ever rarer ones. */
static bool should_replace(uint64_t recurrences, const struct tally *proposal)
{
    double gap = period.calls < SMALL_WINDOW ? GAP_FROM_WAITS : 2 * GAP_TO_ANY_LOOP;
    bool objects = 3 * proposal->count < 2 * recurrences ||
                   (double)proposal->count > (double)recurrences * gap ||
                   proposal->signature->serial > period.newest_when_chosen;
    objects &= proposal->count >= recurrences || !comes_by_chance(proposal->signature);
    bool replaces = !recurrences || (objects && period.has_objected);
    period.has_objected = objects && !replaces;
    return replaces;
}

static uint16_t flags_of_loop(uint64_t recurrences)
{
    uint16_t flags = 0;
    for (size_t i = 0; i < period.count; i++)
        if (2 * period.tallies[i].count > recurrences)
            flags |= period.tallies[i].signature->flags;
    return flags;
}

uint64_t period_review(struct trace *trace)
{
    close_window(trace);
    uint64_t recurrences = count_in_window(trace_signature(trace, trace->marker));
    const struct tally *proposal = propose();
    if (getenv(TRACE_MARKER_VARIABLE)) {
        period.flags = flags_of_loop(recurrences);
    } else if (proposal && should_replace(recurrences, proposal)) {
        recurrences = proposal->count;
        for (size_t i = 0; i < period.count; i++)
            if (period.tallies[i].signature->serial > period.newest_when_chosen)
                period.newest_when_chosen = period.tallies[i].signature->serial;
        period.flags = flags_of_loop(recurrences);
        trace->phase++;
        trace->marker = (uint32_t)(proposal->signature - trace->signatures) + 1;
    }
    if (recurrences)
        period.length = (double)period.calls / (double)recurrences;
    uint64_t calls = trace->calls, window = calls / WINDOW_DIVISOR;
    return calls + (window > LEAST_WINDOW ? window : LEAST_WINDOW);
}
