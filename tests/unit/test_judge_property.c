/* A pass is earned: journals composed of episodes, leaks, late onsets, caches and deaths. */
#include "judge/judge.h"
#include "random.h"
#include "unit.h"

enum { JOURNALS = 10000, PAGE = 4096, MIB = 1 << 20, SPACING = 100, MOST_LEAKS = 2 };
enum { HEAP, RESIDENT, SPACE, SHARED, DEVICE, DESCRIPTORS, READINGS };

static const struct {
    enum metric_id metric;
    double level, step, noise;
} kinds[READINGS] = {
    [HEAP] = {METRIC_HEAP, 40.0 * MIB, 8, 200},
    [RESIDENT] = {METRIC_RSS_ANON, 60.0 * MIB, PAGE, 2 * PAGE},
    [SPACE] = {METRIC_VIRTUAL, 900.0 * MIB, PAGE, 0},
    [SHARED] = {METRIC_RSS_SHMEM, 4.0 * MIB, PAGE, 0},
    [DEVICE] = {METRIC_DEVICE_MEMORY, 500.0 * MIB, 2 * MIB, 0},
    [DESCRIPTORS] = {METRIC_FDS, 12, 1, 0},
};

/* Positions are shares of the run. */
struct story {
    size_t points, leak_count, episodes;
    bool dies;
    struct {
        size_t reading;
        double onset, growth; /* in each episode */
    } leaks[MOST_LEAKS];
    size_t cache_reading;
    double cache, cache_full_at, warm_up, noise;
};

static struct story draw_story(void)
{
    struct story story = {.points = (size_t)between(60, 300), .episodes = 1};
    story.dies = between(0, 1) < 0.1;
    story.leak_count = between(0, 1) < 0.4 ? 0 : 1 + (between(0, 1) < 0.4);
    story.episodes += between(0, 1) < 0.25 ? (size_t)between(1, 3) : 0;
    for (size_t i = 0; i < story.leak_count; i++) {
        size_t reading = story.leaks[i].reading = (size_t)between(0, READINGS);
        story.leaks[i].onset = between(0, 1) < 0.5 || story.episodes > 1 ? 0 : between(0.2, 0.97);
        story.leaks[i].growth = kinds[reading].step * in_decades(1, reading == HEAP ? 1e7 : 1e4);
    }
    story.cache_reading = (size_t)between(0, DESCRIPTORS);
    story.cache = between(0, 1) < 0.5 ? in_decades(1e4, 2e7) : 0;
    story.cache_full_at = between(0.05, 0.5);
    story.warm_up = between(0, 1) < 0.5 ? in_decades(1e4, 1e6) : 0;
    story.noise = between(0, 1) < 0.3 ? 0 : between(0, 2);
    return story;
}

/* What is on the heap is also resident, and what is resident has addresses. */
static bool shows_in(size_t cause, size_t reading)
{
    return cause == reading || (reading == SPACE && cause != DEVICE && cause != DESCRIPTORS) ||
           (reading == RESIDENT && cause == HEAP);
}

static double value_of(const struct story *story, size_t reading, double at)
{
    /* Each episode is a job, which gives back what it has leaked. */
    double age = at < 1 ? fmod(at * (double)story->episodes, 1) : 1;
    double value = kinds[reading].level + story->noise * kinds[reading].noise * between(0, 1);
    if (story->episodes > 1 && at > 0.1 && age * (double)story->points < (double)story->episodes)
        return 0;
    if (shows_in(HEAP, reading))
        value += story->warm_up * (1 - exp(-at / 0.02));
    if (shows_in(story->cache_reading, reading) && story->episodes == 1)
        value += story->cache * fmin(at / story->cache_full_at, 1);
    for (size_t i = 0; i < story->leak_count; i++)
        if (shows_in(story->leaks[i].reading, reading))
            value += story->leaks[i].growth * fmax(0, age - story->leaks[i].onset) /
                     (1 - story->leaks[i].onset);
    return kinds[reading].step * floor(value / kinds[reading].step);
}

static struct result judge_story(const struct story *story)
{
    struct record record;
    record_init(&record);
    json_object_set_new(record.facts, "end", json_pack("{ss}", "reason", "done"));
    struct source worker = source_of_kind(PROCESS_WORKER);
    for (size_t reading = 0; reading < READINGS; reading++) {
        struct about about = about_metric(&worker, kinds[reading].metric, ROLE_JUDGED);
        about.step = kinds[reading].step;
        size_t id = record_add_series(&record, about);
        for (size_t i = 1; i <= story->points; i++)
            series_append(
                &record.series[id],
                (struct point){(double)(i * SPACING), (double)i,
                               value_of(story, reading, (double)i / (double)story->points)});
    }
    if (story->dies)
        LIST_ADD(record.findings, finding_of_kind(FINDING_CRASH, &worker));
    struct result result = judge_record(&record);
    source_free(&worker);
    record_free(&record);
    return result;
}

static bool breaks_its_bound(const struct story *story, const struct result *result)
{
    for (size_t i = 0; i < story->leak_count; i++) {
        double bound = result->readings.items[story->leaks[i].reading].could_miss;
        if (!(story->leaks[i].growth <= bound * (double)(story->points * SPACING)))
            return true;
    }
    return false;
}

static void no_death_and_no_growth_above_the_bound_passes(void **state)
{
    (void)state;
    size_t false_passes = 0, clean[VERDICT_COUNT] = {0}, clean_count = 0;
    for (unsigned number = 0; number < JOURNALS; number++) {
        seed_case(number);
        struct story story = draw_story();
        struct result result = judge_story(&story);
        if (result.verdict == VERDICT_PASS && (story.dies || breaks_its_bound(&story, &result))) {
            print_error("Journal %u passes.\n", number);
            false_passes++;
        }
        bool is_clean = !story.dies && !story.leak_count;
        clean[result.verdict] += is_clean;
        clean_count += is_clean;
        result_free(&result);
    }
    print_message("Of %zu clean journals, %zu fail and %zu are inconclusive.\n", clean_count,
                  clean[VERDICT_FAIL], clean[VERDICT_INCONCLUSIVE]);
    assert_int_equal(false_passes, 0);
    assert_true(clean[VERDICT_FAIL] * 200 <= clean_count);
    assert_true(clean[VERDICT_INCONCLUSIVE] * 20 <= clean_count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_death_and_no_growth_above_the_bound_passes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
