/* Growth in a program that may be no leak, or is too recent to tell. It keeps the run from passing.
 */
#include "core/base/units.h"
#include "judge/rules/watch/watch.h"

#include <string.h>

enum { BACKLOG_SHARE = 8 }; /* of a phase: a loop that waits more often shows its floor */
enum { LEAST_LIBRARIES = 3, ITERATIONS_PER_LIBRARY = 8 };
/* The most that a loaded kernel accounts for. One of PoCL's takes 2 KiB, 4 mappings and 16 KiB. */
enum { LIBRARY_HEAP = 8 << 10, LIBRARY_MAPPINGS = 8, LIBRARY_BYTES = 256 << 10 };
/* How many records in a row, and how much, an exact reading must gain at the very end. */
#define JUMP_SHARE 0.02 /* of the heap: so much is a doubt even in the last sample alone */
enum { LEAST_JUMP_BYTES = 4 << 20 };
enum { OBJECTS_RECORDS = 2, LEAST_OBJECTS = 16, HEAP_RECORDS = 3, LEAST_BYTES = 16 << 10 };

/* A heap has teeth if most of its last samples stand this share of its growth above its floor. */
#define TOOTH_SHARE 0.1
enum { LAST_PARTS = 10 };

#define TOOLS_SHARE 0.95 /* of the heap's growth, above which all of it counts as the tool's */
#define RESIDENT_PER_HEAP_BYTE 2.0

/* Samples may catch batches of objects ever fuller by chance, but the sites' records are exact. */
void clear_batched_objects(struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases) {
        struct judged *objects = phase_reading(judge, phase, METRIC_OBJECTS);
        if (objects && !phase->unreleased.count && phase->iterations >= JUDGED_ITERATIONS &&
            !reading_is_clean(objects))
            judge_set_aside(judge, objects, "They are taken and released in batches.");
    }
}

/* Samples may catch teeth ever later by chance, but the floor between them is read far more often.
 */
void clear_heap_over_level_floor(struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases) {
        struct judged *heap = phase_reading(judge, phase, METRIC_HEAP);
        const struct judged *floor = phase_reading(judge, phase, METRIC_HEAP_FLOOR);
        if (!heap || !floor || heap->judgement.verdict == GROWTH_CLEAN ||
            floor->role != ROLE_SUPPORT || floor->judgement.verdict != GROWTH_CLEAN ||
            floor->series->count != heap->series->count)
            continue;
        size_t count = heap->series->count, above = 0;
        for (size_t i = count - count / LAST_PARTS; i < count; i++)
            above += heap->series->points[i].value - floor->series->points[i].value >
                     TOOTH_SHARE * heap->judgement.gained;
        if (2 * above > count / LAST_PARTS)
            judge_overrule(judge, heap, floor->judgement.could_miss,
                           "It is given back between the samples.");
    }
}

/* Sets aside the readings of the leaks that the phase makes doubtful. False if there are none. */
static bool set_aside_leaks(struct judge *judge, const struct watched_phase *phase,
                            const char *reason,
                            bool (*is_doubtful)(const struct judge *, const struct watched_phase *,
                                                const struct finding *))
{
    size_t before = judge->set_aside;
    FOR_EACH (leak, judge->result.findings)
        if (leak->kind == FINDING_LEAK && finding_reading(judge, leak) &&
            is_doubtful(judge, phase, leak))
            judge_set_aside(judge, finding_reading(judge, leak), reason);
    return judge->set_aside > before;
}

static bool is_on_host_of(const struct judge *judge, const struct watched_phase *phase,
                          const struct finding *leak)
{
    return phase_of(judge, &leak->source) == phase && leak->metric->id != METRIC_DEVICE_MEMORY;
}

static bool is_programs_heap(const struct watched_phase *phase, const struct finding *leak)
{
    return finding_shows_in(leak, &metric_table[METRIC_HEAP]) && phase->heap_sites.count &&
           text_is(phase->heap_sites.items[0].call, SITE_OF_PROGRAM);
}

static bool may_fill_array(const struct judge *judge, const struct watched_phase *phase,
                           const struct finding *leak)
{
    const struct judged *heap = phase_reading(judge, phase, METRIC_HEAP);
    return is_on_host_of(judge, phase, leak) && is_resident(leak->metric->id) &&
           reading_is_clean(heap) &&
           reading_is_clean(phase_reading(judge, phase, METRIC_VIRTUAL)) &&
           leak->growth < last_point(heap)->value;
}

/* An array that is allocated whole and filled as the loop goes becomes resident page by page. */
void doubt_filled_array(struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases)
        if (set_aside_leaks(judge, phase, "It may be an array that is being filled.",
                            may_fill_array))
            judge_doubt(
                judge,
                "The resident memory of process %.0f grows, but its heap does not. It may only "
                "be filling an array; in a longer run a leak would outgrow the heap.",
                phase->pid);
}

/* A tracing library may keep some hundred bytes an iteration for good. That is soak's doing and
 * not the program's, but a smaller leak could hide in it, so the bound that is stated rises to its
 * rate. */
void clear_tool_growth(struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases) {
        const struct judged *heap = phase_reading(judge, phase, METRIC_HEAP);
        double tools = 0, all = 0;
        FOR_EACH (site, phase->heap_sites) {
            all += site->bytes;
            tools += is_site_of_tool(site, process_of(judge, phase)) ? site->bytes : 0;
        }
        if (!reading_leaks(heap) || !(tools > TOOLS_SHARE * all))
            continue;
        double most = RESIDENT_PER_HEAP_BYTE * heap->judgement.high;
        FOR_EACH (each, heap->siblings) {
            struct judged *reading = *each;
            bool follows = reading->measure == METRIC_HEAP ||
                           reading->measure == METRIC_HEAP_LIBC ||
                           reading->measure == METRIC_VIRTUAL || is_resident(reading->measure);
            if (follows && reading->judgement.verdict != GROWTH_CLEAN &&
                reading->judgement.rate <= most)
                judge_overrule(judge, reading, reading->judgement.high,
                               "What grows is the library through which soak traces.");
        }
    }
}

static bool may_be_tools(const struct judge *judge, const struct watched_phase *phase,
                         const struct finding *leak)
{
    return leak->unit == UNIT_BYTES && is_on_host_of(judge, phase, leak);
}

void doubt_tool_growth(struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases) {
        const struct watched_process *process = process_of(judge, phase);
        if (phase->heap_sites.count && is_site_of_tool(phase->heap_sites.items, process) &&
            set_aside_leaks(judge, phase, "The library through which soak traces grows.",
                            may_be_tools))
            judge_doubt(judge,
                        "What grows in process %.0f was allocated by %s, through which soak traces "
                        "it. To judge it without, watch it by --pid.",
                        phase->pid, process->tool);
    }
}

static bool may_be_backlog(const struct judge *judge, const struct watched_phase *phase,
                           const struct finding *leak)
{
    if (leak->unit != UNIT_BYTES ||
        (is_known(leak->source.worker) &&
         (phase_of(judge, &leak->source) != phase || is_programs_heap(phase, leak))))
        return false;
    /* The heap, unlike resident memory, shows what is left once the program has waited. */
    const struct judged *heap = finding_reading(judge, leak);
    return !(leak->metric->id == METRIC_HEAP && phase->has_waited &&
             2 * (last_point(heap)->value - heap->series->points[0].value) > leak->growth);
}

/* Commands that wait their turn take memory, and look like a leak in the driver. */
void doubt_backlog(struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases)
        if (phase->queues_commands &&
            BACKLOG_SHARE * phase->longest_without_wait > phase->iterations &&
            set_aside_leaks(judge, phase, "It may hold a backlog of commands.", may_be_backlog))
            judge_doubt(judge,
                        "Process %.0f submitted %s iterations without waiting, so the memory that "
                        "grew may only have held the backlog. Have it wait for the device every "
                        "few hundred iterations.",
                        phase->pid, format_count(phase->longest_without_wait).text);
}

static bool may_be_libraries(const struct judge *judge, const struct watched_phase *phase,
                             const struct finding *leak)
{
    if (!is_on_host_of(judge, phase, leak) || is_programs_heap(phase, leak))
        return false;
    double each = leak->per_iteration * phase->iterations / phase->libraries_gained;
    if (leak->metric->id == METRIC_HEAP)
        return each <= LIBRARY_HEAP;
    if (leak->metric->id == METRIC_MAPPINGS)
        return each <= LIBRARY_MAPPINGS;
    return leak->unit == UNIT_BYTES && each <= LIBRARY_BYTES;
}

/* A driver may compile a kernel anew for each size of launch, and rightly keeps it. That is not so
 * for programs that are built and released, or for a library in nearly every iteration. */
void doubt_loaded_kernels(struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases)
        if (phase->libraries_gained >= LEAST_LIBRARIES && !phase->keeps_building &&
            phase->libraries_gained * ITERATIONS_PER_LIBRARY <= phase->iterations &&
            set_aside_leaks(judge, phase, "The libraries that were loaded account for it.",
                            may_be_libraries))
            judge_doubt(judge,
                        "Process %.0f loaded %s libraries as it went, which would account for what "
                        "grew. PoCL compiles one for each new size of work-group: watch the "
                        "program until its sizes repeat.",
                        phase->pid, format_count(phase->libraries_gained).text);
}

/* What a clean reading gained if its last `records` samples or more each set a record, else 0. */
static double final_rise(const struct judged *reading, unsigned records)
{
    double highest = 0, from = 0;
    unsigned in_a_row = 0;
    for (size_t i = 0; reading_is_clean(reading) && !reading->remark && i < reading->series->count;
         i++) {
        double value = reading->series->points[i].value;
        in_a_row = value > highest ? in_a_row + 1 : 0;
        from = in_a_row == 1 ? highest : from;
        highest = fmax(highest, value);
    }
    return in_a_row >= records ? highest - from : 0;
}

/* The rules for series take a few last samples for one step, but these readings are exact. */
void doubt_late_rise(struct judge *judge)
{
    FOR_EACH (phase, judge->record->phases) {
        const struct judged *objects = phase_reading(judge, phase, METRIC_OBJECTS);
        double held = phase->unreleased.count ? final_rise(objects, OBJECTS_RECORDS) : 0;
        const struct judged *heap = phase_reading(judge, phase, METRIC_HEAP);
        double jump = final_rise(heap, 1);
        double bytes = jump >= LEAST_JUMP_BYTES && jump > JUMP_SHARE * last_point(heap)->value
                           ? jump
                           : final_rise(heap, HEAP_RECORDS);
        if (reading_is_clean(objects) && (held >= LEAST_OBJECTS || bytes >= LEAST_BYTES))
            judge_doubt(judge,
                        "Process %.0f gained %s %s in its last iterations, too few to judge: watch "
                        "it for longer.",
                        phase->pid,
                        (held >= LEAST_OBJECTS ? format_count(held) : format_bytes(bytes)).text,
                        held >= LEAST_OBJECTS ? "API objects" : "of heap");
    }
}
