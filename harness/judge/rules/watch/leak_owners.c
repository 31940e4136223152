/* Whose leak it is: the program's if it holds ever more objects or allocates what grows, a
 * library's if that allocates it, the driver's if it allocates what no kept object accounts for. */
#include "judge/rules/watch/watch.h"

#include <string.h>

#define MINOR_SHARE 0.1 /* of a heap leak: an owner with less gets no finding of its own */
#define SAME_RATE 0.02  /* the sites' own rates stand if their sum is this close */
#define NEARLY_ALL 0.9
#define OTHERS_SHARE 0.25    /* of that side's, at the most */
#define FEW_ARENAS (4 * MIB) /* so little may fit in the arenas that Python has mapped already */

enum { LEAST_REQUESTS_OF_DRIVER = 4 }; /* fewer may be its warm-up */
enum { MAPPINGS_PER_STACK = 2 };
enum { SITES_KEPT = 8 }; /* with so many, there may be more */

/* Objects in a cache that has filled are not counted against the program. */
bool phase_holds_more(const struct judge *judge, const struct watched_phase *phase)
{
    return phase->unreleased.count &&
           !reading_is_clean(phase_reading(judge, phase, METRIC_OBJECTS));
}

/* Whether kept objects may be what grows here. They are not if they are a finding of their own. */
static bool objects_may_hold(const struct judge *judge, const struct watched_phase *phase)
{
    return phase_holds_more(judge, phase) &&
           !reading_leaks(phase_reading(judge, phase, METRIC_OBJECTS));
}

static void leave_unowned(struct finding *leak, const char *reason)
{
    leak->owner = OWNER_UNKNOWN;
    texts_addf(&leak->explanation, "Whose leak this is, is unknown: %s.", reason);
}

static void add_site(struct finding *leak, const struct leak_site *site,
                     const struct watched_process *process)
{
    struct leak_site copy = leak_site_copy(site);
    if (leak->owner != OWNER_DRIVER)
        locate_site(&copy, process);
    LIST_ADD(leak->sites, copy);
}

/* Only the sum is known at the exit, so other objects must be too few to be what was released. */
static bool are_released_at_end(const struct judge *judge, const struct watched_phase *phase)
{
    const struct judged *objects = phase_reading(judge, phase, METRIC_OBJECTS);
    if (!reading_leaks(objects))
        return false;
    double kept = 0, all = last_point(objects)->value,
           left = process_of(judge, phase)->at_exit.objects;
    FOR_EACH (site, phase->unreleased)
        kept += site->live;
    return left < (1 - NEARLY_ALL) * kept ||
           (all - left > NEARLY_ALL * kept && all - kept < kept / 2);
}

static void blame_objects(const struct judge *judge, const struct watched_phase *phase,
                          struct finding *leak)
{
    const struct watched_process *process = process_of(judge, phase);
    leak->owner = OWNER_PROGRAM;
    double total = 0;
    FOR_EACH (site, phase->unreleased) {
        add_site(leak, site, process);
        total += site->per_iteration;
    }
    /* The sites' own figures are means over a span that may have begun before the leak did. */
    double factor = leak->per_iteration / total;
    if (leak->metric->id == METRIC_OBJECTS && leak->sites.count < SITES_KEPT &&
        fabs(factor - 1) > SAME_RATE)
        FOR_EACH (site, leak->sites)
            site->per_iteration *= factor;
    struct site_owner maker = phase->unreleased.count
                                  ? owner_of_stack(judge, process, &phase->unreleased.items->stack)
                                  : (struct site_owner){0};
    if (maker.owner == OWNER_LIBRARY)
        texts_addf(&leak->explanation,
                   "%s took them%s%s. Either the program keeps that library's objects alive, or "
                   "the library leaks.",
                   maker.library, *maker.entry_point ? " in " : "", maker.entry_point);
    if (leak->metric->id == METRIC_OBJECTS)
        leak->further_heap = further_heap_of_objects(judge, phase);
    if (are_released_at_end(judge, phase))
        texts_addf(&leak->explanation, "The loop never releases them. The program does as it "
                                       "ends, but in a long run they pile up until then.");
    if (is_python(process))
        texts_addf(&leak->explanation,
                   "Python releases these when nothing refers to them any more, so look for "
                   "arrays, tensors or events that the script keeps, as in a list.");
}

static bool creates_kept_objects(const struct judge *judge, const struct watched_phase *phase,
                                 const struct leak_site *site)
{
    FOR_EACH (kept, phase->unreleased)
        if (text_is(kept->call, site->call))
            return reading_leaks(phase_reading(judge, phase, METRIC_OBJECTS));
    return false;
}

static bool owners_agree(struct site_owner a, struct site_owner b)
{
    return a.owner == b.owner && text_is(a.library, b.library);
}

/* The part of a heap leak whose sites have this owner. */
static struct finding part_of_leak(const struct judge *judge, const struct watched_phase *phase,
                                   const struct finding *whole, struct leak_site_list sites,
                                   struct site_owner owner, double *share)
{
    const struct watched_process *process = process_of(judge, phase);
    struct finding part = finding_copy(whole);
    part.owner = owner.owner;
    text_set(&part.library, owner.library);
    text_set(&part.entry_point, owner.entry_point);
    double all = 0, own = 0;
    FOR_EACH (site, sites) {
        all += site->bytes;
        if (creates_kept_objects(judge, phase, site) || is_site_of_tool(site, process) ||
            !owners_agree(owner, owner_of_site(judge, process, site)))
            continue;
        own += site->bytes;
        add_site(&part, site, process);
    }
    *share = own / all;
    if (owner.owner == OWNER_UNKNOWN)
        leave_unowned(&part, "code of both the program and the driver takes part in allocating it");
    else if (owner.owner == OWNER_DRIVER && objects_may_hold(judge, phase))
        leave_unowned(
            &part,
            "it was allocated inside the driver, but the program also holds more and more objects");
    else if (owner.owner == OWNER_DRIVER)
        texts_addf(&part.explanation, "%s, and what grows was allocated inside the driver.",
                   phase_holds_more(judge, phase)
                       ? "The objects that the program keeps are too few to hold this"
                       : "The program's API objects balance");
    return part;
}

static void scale_leak(struct finding *leak, double share)
{
    leak->explained_rate = leak->per_iteration * (1 - share);
    leak->per_iteration *= share;
    leak->growth *= share;
    leak->interval = (struct range){leak->interval.low * share, leak->interval.high * share};
}

/* One finding for each owner that has a share of the heap's growth, the largest site's first. */
static void split_heap_leak(const struct judge *judge, const struct watched_phase *phase,
                            const struct finding *whole, struct finding_list *findings)
{
    const struct watched_process *process = process_of(judge, phase);
    struct leak_site_list sites = sites_of_leak(phase->heap_sites, finding_reading(judge, whole));
    size_t first = findings->count;
    double drivers_share = 0;
    FOR_EACH (site, sites) {
        struct site_owner owner = owner_of_site(judge, process, site);
        bool is_new = true;
        for (const struct leak_site *earlier = sites.items; earlier < site; earlier++)
            is_new &= !owners_agree(owner, owner_of_site(judge, process, earlier));
        double share;
        struct finding part = part_of_leak(judge, phase, whole, sites, owner, &share);
        if (!is_new || !(share > MINOR_SHARE)) {
            finding_free(&part);
            continue;
        }
        drivers_share += owner.owner == OWNER_DRIVER ? share : 0;
        if (share < 1 - MINOR_SHARE)
            scale_leak(&part, share);
        LIST_ADD(*findings, part);
    }
    leak_site_list_free(&sites);
    if (findings->count == first)
        LIST_ADD(*findings, finding_copy(whole));
    for (size_t i = first; drivers_share > 0 && findings->count > first + 1 && i < findings->count;
         i++)
        findings->items[i].drivers_share = drivers_share;
}

double amount_taken(const struct taken *taken, enum metric_id metric)
{
    if (metric == METRIC_MAPPINGS || metric == METRIC_THREADS)
        return metric == METRIC_MAPPINGS ? taken->mappings : taken->threads;
    return is_resident(metric) || metric == METRIC_RSS_SHMEM || metric == METRIC_RSS_FILE ||
                   metric == METRIC_VIRTUAL
               ? taken->bytes
               : NAN;
}

static bool took_it(const struct watched_phase *phase, const struct finding *leak,
                    const struct taken *side, const struct taken *other)
{
    double end = phase->first_iteration + phase->iterations;
    double growth = leak->per_iteration * (end - fmax(phase->taken_since, leak->onset_iteration));
    double own = amount_taken(side, leak->metric->id);
    return growth > 0 && own >= LEAST_TAKEN * growth &&
           fabs(amount_taken(other, leak->metric->id)) < OTHERS_SHARE * fmin(own, growth);
}

/* A thread that has ended keeps its stack and the guard below it until it is joined. */
static bool keeps_stacks(const struct judge *judge, const struct watched_phase *phase)
{
    const struct judged *mappings = phase_reading(judge, phase, METRIC_MAPPINGS);
    double threads = phase->taken_by_program.threads;
    if (!reading_leaks(mappings) || !(phase->taken_by_driver.threads < OTHERS_SHARE * threads))
        return false;
    return fabs(mappings->judgement.rate * taken_span(phase) / (MAPPINGS_PER_STACK * threads) - 1) <
           OTHERS_SHARE;
}

/* Python keeps small objects in arenas of its own, outside the heap. So one list that a script
 * fills makes both grow, and only the heap has a line. */
static const struct script_line *script_line_beside(const struct judge *judge,
                                                    const struct watched_phase *phase,
                                                    const struct finding *leak)
{
    const struct judged *heap = phase_reading(judge, phase, METRIC_HEAP);
    const struct leak_site *site = phase->heap_sites.items;
    return is_resident(leak->metric->id) && reading_leaks(heap) && site && site->script.line > 0 &&
                   owner_of_site(judge, process_of(judge, phase), site).owner == OWNER_PROGRAM &&
                   began_together(&heap->judgement, &finding_reading(judge, leak)->judgement)
               ? &site->script
               : NULL;
}

/* For mappings and threads, which the tracer counts by the side that takes them. */
static void blame_taker(const struct judge *judge, const struct watched_phase *phase,
                        struct finding *leak)
{
    const struct taken *programs = &phase->taken_by_program, *drivers = &phase->taken_by_driver;
    const struct script_line *line = script_line_beside(judge, phase, leak);
    bool is_programs = took_it(phase, leak, programs, drivers);
    if (line && (is_programs || (leak->growth < FEW_ARENAS && drivers->bytes <= 0))) {
        leak->owner = OWNER_PROGRAM;
        texts_addf(&leak->explanation,
                   "Python keeps small objects outside the heap, so this is probably a part of "
                   "the leak at %s:%.0f.",
                   basename(line->file), line->line);
    } else if (is_programs) {
        leak->owner = OWNER_PROGRAM;
        texts_addf(&leak->explanation, "The program took what grows outside any API call%s.",
                   is_python(process_of(judge, phase))
                       ? ", as Python does for the objects that a script keeps"
                       : "");
    } else if (objects_may_hold(judge, phase)) {
        leave_unowned(leak, "the program also holds more and more objects");
    } else if (took_it(phase, leak, drivers, programs) &&
               (leak->metric->id == METRIC_THREADS ? drivers->threads : drivers->mappings) >=
                   LEAST_REQUESTS_OF_DRIVER) {
        leak->owner = OWNER_DRIVER;
        texts_addf(&leak->explanation, "What grows was taken inside the driver, and no object that "
                                       "the program keeps holds it.");
    } else if (finding_shows_in(leak, &metric_table[METRIC_MAPPINGS]) &&
               keeps_stacks(judge, phase)) {
        leak->owner = OWNER_PROGRAM;
        texts_addf(&leak->explanation,
                   "That is a stack for each thread that the program starts. A thread "
                   "keeps its stack until it is joined or detached.");
    } else {
        leave_unowned(leak, "soak did not see who took what grows");
    }
}

/* A leak in a driver's process, on the device or of the system may come from any of the phases. */
static void blame_shared(const struct judge *judge, struct finding *leak)
{
    bool balance = true;
    FOR_EACH (phase, judge->record->phases) {
        if (reading_leaks(phase_reading(judge, phase, METRIC_OBJECTS)) &&
            process_of(judge, phase)) {
            blame_objects(judge, phase, leak);
            return;
        }
        balance &= !phase_holds_more(judge, phase);
    }
    if (!balance || !is_known(leak->source.pid)) {
        leave_unowned(leak, "soak cannot see who allocated it");
        return;
    }
    leak->owner = OWNER_DRIVER;
    texts_addf(&leak->explanation,
               "The program's API objects balance, and it is the driver's own process that grows.");
}

static void blame(const struct judge *judge, const struct watched_phase *phase,
                  struct finding *leak)
{
    enum metric_id metric = leak->metric->id;
    if (!has_loop(judge))
        leave_unowned(leak, "there was no loop of API calls to follow");
    else if (!process_of(judge, phase))
        blame_shared(judge, leak);
    else if (metric == METRIC_OBJECTS ||
             (metric == METRIC_DEVICE_MEMORY && objects_may_hold(judge, phase)))
        blame_objects(judge, phase, leak);
    else
        blame_taker(judge, phase, leak);
}

void attribute_watched_leaks(struct judge *judge)
{
    if (!judge->record->phases.count)
        return;
    struct finding_list findings = {0};
    FOR_EACH (finding, judge->result.findings) {
        const struct watched_phase *phase = phase_of(judge, &finding->source);
        bool is_leak = finding->kind == FINDING_LEAK && finding_reading(judge, finding);
        if (is_leak && finding->metric->id == METRIC_HEAP && process_of(judge, phase) &&
            phase->heap_sites.count) {
            split_heap_leak(judge, phase, finding, &findings);
            continue;
        }
        if (is_leak)
            blame(judge, phase, finding);
        LIST_ADD(findings, finding_copy(finding));
    }
    finding_list_free(&judge->result.findings);
    judge->result.findings = findings;
}
