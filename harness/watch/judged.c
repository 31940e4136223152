/* Which of a program's readings get a verdict. The others are only shown. */
#include "base/units.h"
#include "watch/session.h"

enum {
    JUDGED_ITERATIONS = 100,
    JUDGED_ITERATIONS_IF_LEFT = 1000,
    JUDGED_SHARE = 4,  /* of the longest phase of its process */
    BACKLOG_SHARE = 8, /* of a phase: a loop that waits more often shows its floor */
};

static bool is_of(const json_t *about, const struct stretch *stretch)
{
    return json_get_number(about, "worker") == (double)stretch->worker.id;
}

static void only_show(struct session *session, size_t series)
{
    if (!json_text_is(journal_record(session->journal)->series[series].about, "role", "context"))
        journal_amend_series(session->journal, series, json_pack("{ss}", "role", "context"));
}

void judged_forget_all(struct session *session)
{
    for (size_t i = 0; i < journal_record(session->journal)->series_count; i++)
        only_show(session, i);
}

static void only_show_stretch(struct session *session, const struct stretch *stretch)
{
    const struct record *record = journal_record(session->journal);
    for (size_t i = 0; i < record->series_count; i++)
        if (is_of(record->series[i].about, stretch))
            only_show(session, i);
}

/* The first loop, if it keeps only memory and a much longer one follows. It may launch kernels. */
static bool loads_data(struct session *session, const struct stretch *stretch)
{
    bool keeps_memory = json_array_size(stretch->unreleased), longer_follows = false;
    for (size_t i = 0; i < json_array_size(stretch->unreleased); i++)
        keeps_memory &=
            json_object_get(json_array_get(stretch->unreleased, i), "bytes_each") != NULL;
    FOR_EACH_STRETCH (session, other) {
        if (other->process != stretch->process)
            continue;
        keeps_memory &= other >= stretch || stretch_iterations(other) < JUDGED_ITERATIONS;
        longer_follows |=
            other > stretch && stretch_iterations(other) >= 2 * stretch_iterations(stretch);
    }
    return keeps_memory && longer_follows;
}

/* Start-up has loops too, which create and fill things and so rightly take memory. */
static bool is_start_up(struct session *session, const struct stretch *stretch)
{
    if (stretch->was_inner || loads_data(session, stretch))
        return true;
    if (!stretch->was_left || stretch->first.loop_flags & CALL_LAUNCHES)
        return false;
    bool is_first = true, launches_follow = stretch->launches_follow;
    FOR_EACH_STRETCH (session, other) {
        if (other->process != stretch->process)
            continue;
        is_first &= other >= stretch;
        launches_follow |= other > stretch && other->first.loop_flags & CALL_LAUNCHES;
    }
    return round(stretch->latest.period) < 2 ||
           (is_first &&
            (launches_follow || stretch != stretches_longest(session, stretch->process)));
}

const struct stretch *judged_main(struct session *session)
{
    const struct stretch *best = NULL;
    FOR_EACH_STRETCH (session, stretch)
        if (!stretch->by_time && (!best || stretch_seconds(stretch) > stretch_seconds(best)) &&
            !is_start_up(session, stretch))
            best = stretch;
    return best ? best : stretches_longest(session, 0);
}

static bool deserves_judging(struct session *session, const struct stretch *stretch)
{
    if (stretch->by_time || is_start_up(session, stretch))
        return false;
    double longest = 0;
    FOR_EACH_STRETCH (session, other)
        if (other->process == stretch->process && !is_start_up(session, other))
            longest = fmax(longest, stretch_seconds(other));
    return stretch_iterations(stretch) >=
               (stretch->was_left ? JUDGED_ITERATIONS_IF_LEFT : JUDGED_ITERATIONS) &&
           JUDGED_SHARE * stretch_seconds(stretch) >= longest;
}

static bool runs_ahead(const struct stretch *stretch)
{
    return stretch->first.loop_flags & CALL_PILES_UP &&
           BACKLOG_SHARE * (double)stretch->longest_without_wait > stretch_iterations(stretch);
}

/* Commands that wait their turn take memory, and look like a leak in the driver. */
static bool may_be_backlog(const struct stretch *stretch, const json_t *finding)
{
    if (!json_text_is(finding, "kind", "leak") || !json_text_is(finding, "unit", "bytes") ||
        json_text_is(finding, "owner", "program") ||
        (json_object_get(finding, "worker") && !is_of(finding, stretch)))
        return false;
    /* The heap, unlike resident memory, shows what is left once the program has waited. */
    return !(json_text_is(finding, "metric", "heap") && stretch->latest.has_waited &&
             2 * (stretch->latest.heap - stretch->first.heap) > json_get_number(finding, "growth"));
}

static bool may_be_tools(const struct stretch *stretch, const json_t *finding)
{
    return json_text_is(finding, "kind", "leak") && json_text_is(finding, "unit", "bytes") &&
           is_of(finding, stretch) && !json_text_is(finding, "metric", "device_memory");
}

/* Each reading that is set aside may bring forth another that it had explained. */
static bool set_aside(struct session *session, const struct stretch *stretch,
                      bool (*is_doubtful)(const struct stretch *, const json_t *finding))
{
    size_t count = 0, before;
    do {
        before = count;
        json_t *report = session_preview(session), *finding;
        size_t index;
        json_array_foreach (json_object_get(report, "findings"), index, finding) {
            if (is_doubtful(stretch, finding) && json_object_get(finding, "reading")) {
                only_show(session, json_get_count(finding, "reading"));
                count++;
            }
        }
        json_decref(report);
    } while (count > before);
    return count;
}

static void set_tool_aside(struct session *session, const struct stretch *stretch)
{
    if (set_aside(session, stretch, may_be_tools))
        journal_doubt(
            session->journal,
            "What grows in process %d was allocated by CUPTI, through which soak traces it. "
            "To judge it without, watch it by --driver-process.",
            (int)stretch->worker.pid);
}

static void set_backlog_aside(struct session *session, const struct stretch *stretch)
{
    if (set_aside(session, stretch, may_be_backlog))
        journal_doubt(session->journal,
                      "Process %d submitted %s iterations without waiting, so the memory that "
                      "grew may only have held the backlog. Have it wait for the device every few "
                      "hundred iterations.",
                      (int)stretch->worker.pid,
                      format_count((double)stretch->longest_without_wait).text);
}

static const json_t *reading_of(const json_t *report, const struct stretch *stretch,
                                const char *metric, size_t *index)
{
    const json_t *reading;
    for (*index = 0; (reading = json_array_get(json_object_get(report, "readings"), *index));
         ++*index)
        if (is_of(reading, stretch) && json_text_is(reading, "metric", metric))
            break;
    return reading;
}

static bool has_verdict(const json_t *report, const struct stretch *stretch, const char *metric,
                        const char *verdict)
{
    size_t index;
    return json_text_is(reading_of(report, stretch, metric, &index), "verdict", verdict);
}

/* An array that is allocated whole and filled as the loop goes becomes resident page by page. */
static void set_filling_aside(struct session *session, const struct stretch *stretch,
                              const json_t *report)
{
    size_t index;
    const json_t *finding;
    bool may_fill = false;
    json_array_foreach (json_object_get(report, "findings"), index, finding)
        may_fill |= is_of(finding, stretch) && json_text_is(finding, "metric", "rss_anon") &&
                    json_get_number(finding, "growth") < stretch->latest.heap;
    if (!may_fill || !has_verdict(report, stretch, "heap", "clean") ||
        !has_verdict(report, stretch, "virtual", "clean"))
        return;
    for (const char *const *metric = (const char *const[]){"rss_anon", "rss", NULL}; *metric;
         metric++)
        if (reading_of(report, stretch, *metric, &index))
            only_show(session, index);
    journal_doubt(session->journal,
                  "The resident memory of process %d grows, but it allocates no more. It may only "
                  "be filling an array; in a longer run a leak would outgrow the heap.",
                  (int)stretch->worker.pid);
}

/* The analysis takes a few last samples for one step, but these readings are exact. */
static void doubt_late_rise(struct session *session, const struct stretch *stretch,
                            const json_t *report)
{
    enum { OBJECTS_SAMPLES = 2, LEAST_OBJECTS = 16, HEAP_SAMPLES = 3, LEAST_BYTES = 16 << 10 };
    const struct rise *objects = &stretch->objects_rise, *heap = &stretch->heap_rise;
    if (!has_verdict(report, stretch, "objects", "clean"))
        return;
    bool holds_more = json_array_size(stretch->unreleased) && objects->samples >= OBJECTS_SAMPLES &&
                      objects->highest - objects->from >= LEAST_OBJECTS;
    if (holds_more || (has_verdict(report, stretch, "heap", "clean") &&
                       heap->samples >= HEAP_SAMPLES && heap->highest - heap->from >= LEAST_BYTES))
        journal_doubt(session->journal,
                      "Process %d gained %s %s in its last iterations, too few to judge: watch it "
                      "for longer.",
                      (int)stretch->worker.pid,
                      holds_more ? format_count(objects->highest - objects->from).text
                                 : format_bytes(heap->highest - heap->from).text,
                      holds_more ? "API objects" : "of heap");
}

static void set_look_alikes_aside(struct session *session, const struct stretch *stretch,
                                  const json_t *report)
{
    /* Samples may catch batches of objects ever fuller by chance, but the records are exact. */
    if (!json_array_size(stretch->unreleased) && stretch_iterations(stretch) >= JUDGED_ITERATIONS &&
        !has_verdict(report, stretch, "objects", "clean"))
        only_show(session, stretch->series[SERIES_OBJECTS]);
    set_filling_aside(session, stretch, report);
    if (stretch->tool_grows)
        set_tool_aside(session, stretch);
    if (runs_ahead(stretch))
        set_backlog_aside(session, stretch);
}

void judged_choose(struct session *session)
{
    if (!session->has_loop)
        return;
    json_t *report = session_preview(session);
    size_t judged = 0, shown = 0;
    FOR_EACH_STRETCH (session, stretch)
        judged += deserves_judging(session, stretch);
    /* The analysis says how much more it would need of the one that came closest. */
    const struct stretch *closest = judged ? NULL : judged_main(session);
    FOR_EACH_STRETCH (session, stretch) {
        if (deserves_judging(session, stretch) ||
            (stretch == closest && stretch_iterations(stretch) < JUDGED_ITERATIONS)) {
            if (judged < 4)
                journal_note(session->journal, "An iteration of process %d is counted at %s.",
                             (int)stretch->worker.pid, json_string_value(stretch->marker));
            set_look_alikes_aside(session, stretch, report);
            doubt_late_rise(session, stretch, report);
        } else if (!stretch->by_time) {
            only_show_stretch(session, stretch);
            shown++;
        }
    }
    json_decref(report);
    if (shown)
        journal_note(session->journal,
                     "%zu phase%s of the program, short or like start-up, %s shown but not judged.",
                     shown, shown == 1 ? "" : "s", shown == 1 ? "is" : "are");
    if (!judged)
        journal_doubt(session->journal,
                      "No loop of the program, start-up aside, ran for long enough to be judged.");
}
