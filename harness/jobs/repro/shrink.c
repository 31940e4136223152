#include "jobs/repro/shrink.h"

#include "core/base/alloc.h"
#include "jobs/repro/edits.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How much of a leak must be left for it to be the same leak. The search first follows the greater
 * part, and only then takes apart one to which several operations add alike. */
static const double greater_part = 0.55, fair_part = 0.3, most_growth = 3, tolerance = 0.15;

static const uint64_t divisors[] = {UINT64_MAX, 64, 8, 2};

struct verdict {
    char *key;
    struct sighting sighting;
};

struct search {
    struct shrunk *shrunk;
    const struct shrink_oracle *oracle;
    struct verdict *cache;
    size_t cache_count;
    bool splits_leaks, progressed, stopped;
};

static const struct candidate *best_of(const struct search *search)
{
    return search->shrunk->best;
}

static size_t statements_of(const struct search *search)
{
    return best_of(search)->workload.statement_count;
}

/* Two candidates with one key are the same to a driver. */
static char *key_of(const struct candidate *candidate)
{
    char *key;
    size_t size;
    FILE *out = xmemstream(&key, &size);
    fprintf(out, "%d %" PRIu64 " %" PRIu64 " %" PRIu64, candidate->graph, candidate->depth,
            candidate->threads, candidate->procs);
    for (size_t i = 0; i < candidate->workload.statement_count; i++) {
        const struct step *step = &candidate->plan.steps[i];
        fprintf(out, "\n%d %zu %zu %" PRIu64 " ", (int)step->statement->section,
                step->statement->loop, step->statement->nesting, step->bytes);
        statement_print(out, step->statement);
    }
    fclose(out);
    return key;
}

enum expectation { EXPECTS_NOTHING, EXPECTS_ZEROS, EXPECTS_DATA };

static enum expectation expectation_of(const struct candidate *candidate, int line)
{
    enum expectation most = EXPECTS_NOTHING;
    for (size_t i = 0; most != EXPECTS_DATA && i < candidate->workload.statement_count; i++) {
        const struct statement *statement = &candidate->workload.statements[i];
        const char *expected = statement->operands[KEY_EXPECT];
        if ((!line || statement->line == line) && expected)
            most = strcmp(expected, "0") == 0 ? EXPECTS_ZEROS : EXPECTS_DATA;
    }
    return most;
}

/* A lost store of zeros shows only where the memory happens to hold something else. */
static bool keeps_expectation(const struct search *search, const struct candidate *candidate)
{
    int line = search->oracle->line;
    enum expectation left = expectation_of(candidate, line);
    return left != EXPECTS_NOTHING && left >= expectation_of(best_of(search), line);
}

static double parallel_share(const struct candidate *candidate, const struct candidate *best)
{
    return (double)(candidate->threads * candidate->procs) / (double)(best->threads * best->procs);
}

static bool is_same_fault(const struct search *search, const struct candidate *candidate,
                          double strength, bool removes)
{
    const struct candidate *best = best_of(search);
    double left = strength / search->shrunk->sighting.strength;
    double work = candidate_work_share(candidate, best);
    if (left > most_growth * (double)best->depth / (double)candidate->depth)
        return false;
    left /= parallel_share(candidate, best);
    if (left >= greater_part || fabs(left / work - 1) < tolerance)
        return true;
    return search->splits_leaks && removes && left >= fair_part * work;
}

/* Takes `key`. NULL if the search must end. */
static const struct sighting *sighting_of(struct search *search, const struct candidate *candidate,
                                          char *key)
{
    for (size_t i = 0; i < search->cache_count; i++) {
        if (strcmp(search->cache[i].key, key) == 0) {
            free(key);
            search->shrunk->cache_hits++;
            return &search->cache[i].sighting;
        }
    }
    const struct candidate *best = best_of(search);
    double share = candidate_work_share(candidate, best) * parallel_share(candidate, best);
    struct sighting sighting = {0};
    search->stopped = !search->oracle->run(search->oracle->context, candidate,
                                           &search->shrunk->sighting, share, &sighting);
    struct verdict *verdict = ARRAY_APPEND(search->cache, search->cache_count);
    *verdict = (struct verdict){key, sighting};
    return search->stopped ? NULL : &verdict->sighting;
}

static bool is_worth_running(const struct search *search, const struct candidate *candidate,
                             const char *key)
{
    char *best = key_of(best_of(search));
    bool differs = strcmp(best, key) != 0;
    free(best);
    return differs && !search->stopped &&
           (!search->oracle->is_wrong_result || keeps_expectation(search, candidate));
}

/* Takes the candidate, which may be NULL. True if it is the new best. */
static bool attempt(struct search *search, struct candidate *candidate, const char *change)
{
    if (!candidate)
        return false;
    char *key = key_of(candidate);
    const struct sighting *sighting = NULL;
    if (is_worth_running(search, candidate, key))
        sighting = sighting_of(search, candidate, key);
    else
        free(key);
    bool removes = candidate->workload.statement_count < statements_of(search);
    if (!sighting || !is_same_fault(search, candidate, sighting->strength, removes)) {
        candidate_free(candidate);
        return false;
    }
    candidate_free(search->shrunk->best);
    search->shrunk->best = candidate;
    search->shrunk->sighting = *sighting;
    search->progressed = true;
    if (search->oracle->kept)
        search->oracle->kept(search->oracle->context, candidate, change);
    return true;
}

static struct candidate *edit_count(const struct candidate *parent, size_t field, uint64_t divisor)
{
    struct candidate *draft = candidate_draft(parent);
    uint64_t *count = (uint64_t *)((char *)draft + field);
    *count = *count > divisor ? *count / divisor : 1;
    return draft_finish(draft, parent);
}

/* Tries the deepest cut first, and each one again for as long as it holds. */
static void divide(struct search *search,
                   struct candidate *(*edit)(const struct candidate *, size_t, uint64_t),
                   size_t index, const char *change)
{
    for (size_t i = 0; i < COUNT_OF(divisors); i++)
        while (attempt(search, edit(best_of(search), index, divisors[i]), change))
            if (edit == edit_repeat)
                return; /* the statement may be gone */
}

static void shrink_parallelism(struct search *search)
{
    divide(search, edit_count, offsetof(struct candidate, procs), "fewer processes");
    divide(search, edit_count, offsetof(struct candidate, threads), "fewer threads");
    struct candidate *plain = candidate_draft(best_of(search));
    plain->graph = false;
    attempt(search, draft_finish(plain, best_of(search)), "no graph");
    divide(search, edit_count, offsetof(struct candidate, depth), "less depth");
}

/* Takes the candidate, which may be NULL, and gives it without the set-up that it no longer needs.
 */
static struct candidate *tidied(struct candidate *candidate)
{
    struct candidate *tidy = candidate ? edit_remove_unneeded(candidate) : NULL;
    if (tidy)
        candidate_free(candidate);
    return tidy ? tidy : candidate;
}

/* Everything in the loops but the statement that failed, and what creates and releases its objects.
 */
static struct candidate *edit_keep_line(const struct candidate *parent, int line)
{
    const struct plan *plan = &parent->plan;
    bool *chosen = xcalloc(parent->workload.statement_count, sizeof *chosen);
    for (size_t i = plan->setup.count; i < plan->teardown.first; i++) {
        const struct step *step = &plan->steps[i];
        const struct operand_spec *target = op_operand(step->op, KEY_TARGET);
        chosen[i] = step->statement->line != line && !step->span &&
                    !(target && (target->access == CREATES || target->access == RELEASES));
    }
    struct candidate *candidate = edit_remove(parent, chosen);
    free(chosen);
    return candidate;
}

static void remove_from_loops(struct search *search)
{
    const struct plan *plan = &best_of(search)->plan;
    size_t length = plan->teardown.first - plan->setup.count;
    while (length > 1) {
        length = (length + 1) / 2;
        for (size_t done = 0; !search->stopped;) {
            plan = &best_of(search)->plan;
            size_t first = plan->setup.count + done;
            if (first >= plan->teardown.first)
                break;
            size_t left = plan->teardown.first - first;
            if (!attempt(search,
                         tidied(edit_remove_range(best_of(search), first,
                                                  left < length ? left : length)),
                         "fewer operations in the loop"))
                done += length;
        }
    }
}

static void remove_singly(struct search *search)
{
    for (size_t i = statements_of(search); !search->stopped && i-- > 0;)
        if (i < statements_of(search))
            attempt(search, edit_remove_range(best_of(search), i, 1), "an operation less");
}

static void cut_deeply(struct search *search)
{
    const struct shrink_oracle *oracle = search->oracle;
    if (oracle->is_wrong_result)
        attempt(search, edit_feed_read(best_of(search), oracle->line), "only a write and the read");
    else if (oracle->line)
        attempt(search, tidied(edit_keep_line(best_of(search), oracle->line)),
                "only the failing call");
    remove_from_loops(search);
    attempt(search, edit_remove_unneeded(best_of(search)), "no unused set-up");
    attempt(search, tidied(edit_empty_kernel(best_of(search), EVERY_STATEMENT)), "empty kernels");
}

static void simplify(struct search *search)
{
    int spared = search->oracle->is_wrong_result ? search->oracle->line : 0;
    attempt(search, edit_drop_expectations(best_of(search), spared), "fewer expectations");
    for (size_t i = 0; i < best_of(search)->workload.parameter_count; i++)
        divide(search, edit_parameter, i, "smaller sizes");
    divide(search, edit_sizes, EVERY_STATEMENT, "smaller sizes");
    if (!attempt(search, edit_drop_operand(best_of(search), EVERY_STATEMENT, KEY_TOTAL),
                 "plainer calls"))
        attempt(search, edit_drop_operand(best_of(search), EVERY_STATEMENT, KEY_OVERWRITE),
                "no overwriting");
    for (size_t i = statements_of(search); !search->stopped && i-- > 0;) {
        attempt(search, edit_empty_kernel(best_of(search), i), "an empty kernel");
        attempt(search, edit_sizes(best_of(search), i, UINT64_MAX), "a smaller size");
        for (enum key key = 0; key < KEY_TOTAL; key++)
            if (key_is_variation(key) && step_given(&best_of(search)->plan.steps[i], key))
                attempt(search, edit_drop_operand(best_of(search), i, key), "a plainer call");
        divide(search, edit_repeat, i, "fewer repetitions");
    }
}

static void rewrite(struct search *search)
{
    struct candidate *edited;
    for (size_t i = statements_of(search);
         best_of(search)->language && !search->stopped && i-- > 0;)
        for (size_t number = 0;
             i < statements_of(search) && edit_simulated(best_of(search), i, number, &edited);
             number++)
            attempt(search, edited, "a plainer step");
}

void shrink(struct shrunk *shrunk, const struct shrink_oracle *oracle)
{
    struct search search = {.shrunk = shrunk, .oracle = oracle};
    while (!search.stopped) {
        search.progressed = false;
        shrink_parallelism(&search);
        cut_deeply(&search);
        remove_singly(&search);
        simplify(&search);
        rewrite(&search);
        if (!search.progressed && search.splits_leaks)
            break;
        search.splits_leaks = !search.progressed;
    }
    shrunk->is_minimal = !search.stopped;
    for (size_t i = 0; i < search.cache_count; i++)
        free(search.cache[i].key);
    free(search.cache);
}
